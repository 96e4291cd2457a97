//! Amazon Linux 2023: scripts and `NodeConfig`s in a MIME message.

pub(super) mod read;

use nodesmith_formats::mime::Part;
use nodesmith_model::{Node, Origin, Settings, Sourced, Taint};

use super::{Written, multipart, script_part};
use crate::facts::{ClusterName, Endpoint, Pem};
use crate::node::{Bootstrap, Eks};
use crate::node_config::{CONTENT_TYPE, ClusterDetails, NodeConfig, StorageStrategy};

pub(super) fn user_data(node: &Node<Eks>) -> Written {
    let mut parts = match &node.platform.karpenter {
        Some(layout) => layout.parts.clone(),
        None => node.commands.iter().map(script_part).collect(),
    };
    for config in generated(node).iter().chain(node.platform.node_config.as_deref()) {
        parts.push(Part::new(CONTENT_TYPE, config.write()?));
    }
    Ok(multipart(&parts))
}

fn generated(node: &Node<Eks>) -> Option<NodeConfig> {
    let kubelet = &node.kubelet.payload;
    let mut config = NodeConfig::default();
    let options = &mut config.spec.kubelet;
    let flag =
        |(name, value): (_, String)| Origin::default().of(["--", name, "=", &value].concat());
    let karpenter = node.platform.karpenter.as_deref();
    let is_flag = |(name, _): &(_, _)| karpenter.is_none() || *name != "register-with-taints";
    options.flags = kubelet.command_line().filter(is_flag).map(flag).collect();
    options.config = kubelet.config.clone();
    if let Some(layout) = karpenter {
        let taints: Vec<_> = kubelet.taints.iter().map(as_setting).collect();
        options.config.set("registerWithTaints", Origin::default().of(taints));
        config.spec.instance.local_storage.strategy =
            layout.raid0.then_some(StorageStrategy::Raid0);
    }
    if node.platform.bootstrap == Bootstrap::MergedByEks {
        return (!options.flags.is_empty() || !options.config.is_empty()).then_some(config);
    }
    add_dns(&mut options.config, &node.platform);
    config.spec.cluster = cluster_details(node);
    Some(config)
}

fn as_setting(Taint { key, value, effect }: &Taint) -> Sourced<Settings> {
    let mut fields = Settings::new();
    fields.set("key", key.clone());
    fields.set("effect", key.origin.of(effect.as_str()));
    if !value.is_empty() {
        fields.set("value", value.clone());
    }
    key.origin.of(fields)
}

fn add_dns(config: &mut Settings, platform: &Eks) {
    if config.get("clusterDNS").and_then(|dns| dns.as_list()).is_none_or(<[_]>::is_empty) {
        crate::boot_defaults::set_dns(platform, config);
    }
}

fn cluster_details(node: &Node<Eks>) -> ClusterDetails {
    let (cluster, facts) = (&node.cluster, &node.platform.facts);
    let outpost = facts.outpost.as_ref();
    ClusterDetails {
        name: cluster.name.clone().map(|name| name.map(ClusterName)),
        endpoint: cluster.endpoint.clone().map(|url| url.map(Endpoint)),
        certificate_authority: cluster.certificate_authority.clone().map(|pem| pem.map(Pem)),
        service_range: cluster.service_ranges.first().cloned(),
        on_outpost: outpost.map(|outpost| outpost.origin.of(true)),
        id: outpost.and(facts.id.clone()).map(|id| id.map(ClusterName)),
        ..ClusterDetails::default()
    }
}
