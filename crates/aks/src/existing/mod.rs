//! Custom data and CSE commands that already exist, and pools as AKS's API describes them.

mod linux;
mod payload;
mod pool;
mod values;
mod windows;

use nodesmith_formats::terraform::{self, Attribute};
use nodesmith_formats::unpack::{Packed, Payloads};
use nodesmith_formats::{Inputs, Value};
use nodesmith_model::{Existing, Field, Node, Report, Sourced};

use crate::sizes::VmSizes;
use crate::{Aks, Distro, Family, Image, add_image_settings};

/// Whether `document` is some program's output that may describe AKS nodes.
pub fn holds_payloads(document: Value<'_>) -> bool {
    terraform::recognises(document)
        || !rendered(document).is_empty()
        || !pool::listed(document).is_empty()
}

/// Whether a payload is for an AKS image.
pub fn is_payload(existing: &Existing) -> bool {
    const SIGNS: [&str; 3] =
        ["/opt/azure/containers/", "$global:KubeletConfigArgs", r"\AzureData\CustomData"];
    let mut pieces = existing.payloads.iter().flat_map(|whole| whole.contents());
    pieces.any(|piece| {
        SIGNS.iter().any(|sign| piece.name.contains(sign) || piece.text.contains(sign))
    })
}

/// Hands `take` the node of each file among `payloads`, and of each pool in the documents.
pub fn read_payloads(
    inputs: Inputs<'_>,
    payloads: Payloads<'_, '_>,
    report: &mut Report,
    take: &mut dyn FnMut(Node<Aks>, &mut Report),
) {
    let Payloads { files, unpacker, side } = payloads;
    let (request, mut sizes) = (inputs.request, None);
    let mut complete = |mut node: Node<Aks>, report: &mut Report| {
        node.kubernetes =
            request.kubernetes.clone().or(node.kubernetes).or(request.cluster_version.clone());
        node.platform.vm_size = request.machine.clone().unwrap_or(node.platform.vm_size);
        let sizes = sizes.get_or_insert_with(|| VmSizes::new(inputs.machines, report));
        node.machines = sizes.machines(&node.platform.vm_size);
        add_image_settings(&mut node);
        take(node, report);
    };
    for (name, existing) in files {
        complete(payload::lift(name, existing, request, report), report);
    }
    for document in inputs.documents {
        for pool in rendered(*document).into_iter().filter(|pool| request.wants(&pool.name)) {
            if let Some(existing) = unpacker.strings(&pool.name, &pool.parts, report) {
                let mut node = payload::lift(pool.name.clone(), existing, request, report);
                pool.describe(&mut node.platform);
                complete(node, report);
            }
        }
        let pools = pool::listed(*document).into_iter().chain(pool::planned(
            *document,
            side,
            unpacker.sources(),
        ));
        for pool in pools.filter(|pool| request.wants(&pool.name)) {
            complete(pool.lift(report), report);
        }
    }
}

/// A pool as `nodesmith render` prints it, or as AgentBaker's service answers.
struct Rendered {
    name: Sourced<String>,
    parts: Vec<Packed>,
    os: Field<String>,
    image: Field<String>,
}

fn rendered(document: Value<'_>) -> Vec<Rendered> {
    let pool = |pool: Value<'_>| {
        let part = |key| pool.get_any_case(key).map(Attribute::plain);
        let (custom_data, command) = (part("customData").or(part("custom_data"))?, part("cse")?);
        let parts = [custom_data.packed("custom data", true), command.packed("CSE command", false)];
        let fields = Attribute::plain(pool);
        Some(Rendered {
            name: fields.get("name").text().unwrap_or_else(|| pool.origin().of("payload".into())),
            parts: parts.into_iter().flatten().collect(),
            os: fields.get("os").text(),
            image: fields.get("image").get("id").text(),
        })
    };
    document
        .get("pools")
        .into_iter()
        .flat_map(Value::items)
        .chain([document])
        .filter_map(pool)
        .collect()
}

impl Rendered {
    /// Adds what stands beside the payload.
    fn describe(self, aks: &mut Aks) {
        let named = self.os.as_ref().and_then(|os| {
            let family = os.parse::<Distro>().map(|distro| distro.family).or(os.parse::<Family>());
            Some(os.origin.of(family.ok()?))
        });
        let of_image =
            || self.image.as_ref().and_then(|id| Some(id.origin.of(Distro::of_image(id)?.family)));
        if let Some(family) = named.or_else(of_image) {
            aks.family = family;
        }
        aks.image = self.image.map(|id| Image { id });
    }
}
