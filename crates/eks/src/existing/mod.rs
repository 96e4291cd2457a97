//! User data that already exists, lifted into the node that it makes.

mod aws_cli;
mod cluster;
mod instance;
pub(crate) mod nodeadm;
mod terraform;
mod told;

use nodesmith_formats::unpack::Payloads;
use nodesmith_formats::{Inputs, Value};
use nodesmith_model::{Node, Report};

pub(crate) use self::cluster::compare as compare_clusters;
use self::instance::Instance;
pub(crate) use self::told::{Completion, Parameter, Told};
use crate::Context;
use crate::node::Eks;

/// Whether `document` is some program's output that may hold user data.
pub fn holds_payloads(document: Value<'_>) -> bool {
    nodesmith_formats::terraform::recognises(document) || aws_cli::recognises(document)
}

/// Hands `take` the node of each file among `payloads`, and of each payload in the documents.
pub fn read_payloads(
    inputs: Inputs<'_>,
    payloads: Payloads<'_, '_>,
    report: &mut Report,
    take: &mut dyn FnMut(Node<Eks>, &mut Report),
) {
    let Payloads { files, unpacker, side } = payloads;
    let mut instances = Vec::new();
    for document in inputs.documents {
        instances.extend(aws_cli::instances(*document));
        instances.extend(terraform::instances(*document, side, unpacker.sources(), report));
    }
    if files.is_empty() && instances.is_empty() {
        return;
    }
    let context = Context::new(inputs, report);
    for (name, existing) in files {
        let node = Instance { name, ..Instance::default() }.lift(existing, &context, report);
        take(node, report);
    }
    for instance in instances.into_iter().filter(|instance| inputs.request.wants(&instance.name)) {
        if let Some(existing) =
            unpacker.strings(&instance.name, instance.user_data.as_slice(), report)
        {
            let node = instance.lift(existing, &context, report);
            take(node, report);
        }
    }
}
