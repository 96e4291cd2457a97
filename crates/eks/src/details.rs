//! What a comparison must see of an EKS node beyond its description.

use nodesmith_formats::json;
use nodesmith_model::{Details, Node, Origin, Report, System};
use serde_json::{Value, json};

use crate::launch::{AccountValues, Market, launch_template};
use crate::node::{Eks, KarpenterLayout};
use crate::node_config::{CONTENT_TYPE, NODEADM, NodeConfig, StorageStrategy};
use crate::payload::EksPayload;

/// The node's launch template, and the parts of its user data that no setting stands for.
pub fn details(node: &Node<Eks>) -> Details {
    let platform = &node.platform;
    let mut details = Details {
        secret_paths: &["instance.environment.", ".user-data", ".process.env"],
        derives_max_pods: platform.karpenter.is_some(),
        ..Details::default()
    };
    if let Some(lookups) = &platform.launch.lookups {
        details.where_known.insert("launch".into(), launch(node));
        details.where_known.insert("account".into(), Value::clone(lookups));
    }
    if let Some(layout) = &platform.karpenter {
        add_user_data(layout, platform, &mut details);
    }
    // eksctl's reader takes only the kubelet's settings and containerd's from an override.
    if let Some(config) = platform.node_config.as_ref() {
        let own = config.spec.cluster.to_cluster();
        let cluster = &node.cluster;
        let overridden = json!({
            "name": own.name.filter(|name| Some(name) != cluster.name.as_ref()),
            "endpoint": own.endpoint.filter(|url| Some(url) != cluster.endpoint.as_ref()),
            "certificateAuthority": (own.certificate_authority)
                .filter(|pem| Some(pem) != cluster.certificate_authority.as_ref())
                .map(|pem| String::from_utf8_lossy(&pem).into_owned()),
            "cidr": (own.service_ranges.first())
                .filter(|range| !cluster.service_ranges.contains(range))
                .map(ToString::to_string),
            "id": (config.spec.cluster.id.as_ref().map(|id| &id.0))
                .filter(|id| Some(*id) != platform.facts.id.as_deref()),
            "enableOutpost": (config.spec.cluster.on_outpost.as_deref())
                .filter(|is_on| **is_on != platform.facts.outpost.is_some()),
        });
        details.settings.insert("clusterOverride".into(), json::without_empty(overridden));
    }
    details
}

/// The launch template's data, with its lists keyed so that their order is no difference.
fn launch(node: &Node<Eks>) -> Value {
    let launch = &node.platform.launch;
    let empty = EksPayload { os: "", image: None, user_data: None };
    let request = launch_template(node, &empty, &AccountValues::default(), &mut Report::default());
    let mut data = request.get("LaunchTemplateData").cloned().unwrap_or_default();
    let Value::Object(fields) = &mut data else { return data };
    for described_elsewhere in ["ImageId", "InstanceType", "TagSpecifications"] {
        fields.remove(described_elsewhere);
    }
    let volumes = launch.volumes.iter().map(|volume| (&volume.device_name, json!(volume.ebs)));
    let is_known = |name: &str| node.machines.types.iter().any(|machine| machine.name == name);
    let mut unknown: Vec<_> = launch.instance_types.iter().filter(|name| !is_known(name)).collect();
    unknown.sort_unstable();
    fields.extend([
        ("BlockDeviceMappings".into(), Value::from_iter(volumes)),
        ("Tags".into(), json!(launch.tags)),
        ("InstanceTypes".into(), json!(unknown)),
        ("Managed".into(), json!(node.platform.is_managed.then_some(true))),
        ("SpotByGroup".into(), json!((launch.market == Market::SpotByGroup).then_some(true))),
    ]);
    json::without_empty(data)
}

/// Scripts are among the node's commands already, and so are a `NodeConfig`'s kubelet settings.
fn add_user_data(layout: &KarpenterLayout, platform: &Eks, details: &mut Details) {
    let (mut configs, unreported) = (Vec::new(), &mut Report::default());
    for part in &layout.parts {
        let media_type = part.content_type.split(';').next().unwrap_or_default().trim();
        let text = Origin::default().of(part.body.to_string());
        let config = (media_type.eq_ignore_ascii_case(CONTENT_TYPE))
            .then(|| NodeConfig::read_embedded(&text, NODEADM, unreported));
        match config.flatten() {
            Some(config) => configs.push(config),
            None if media_type.eq_ignore_ascii_case("text/x-shellscript") => {}
            None => details.texts.push((media_type.to_lowercase(), text.value)),
        }
        for header in &part.headers {
            details.texts.push((format!("{media_type} header"), header.clone()));
        }
    }
    let mut merged = NodeConfig::merge_all(configs, &mut System::default(), unreported);
    if layout.raid0 && !platform.family.os().is_bottlerocket() {
        merged.spec.instance.local_storage.strategy = Some(StorageStrategy::Raid0);
    }
    if let Some(rest) = crate::describe::beyond_shared_types(merged) {
        details.settings.insert("nodeadm".into(), json!(rest));
    }
    if let Some(text) = &layout.user_data
        && platform.family.os() == crate::family::Os::Custom
    {
        details.texts.push(("user data".into(), text.value.clone()));
    }
}
