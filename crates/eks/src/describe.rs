//! What only an EKS node has, as a tree of settings to show.

use nodesmith_model::{Node, Setting, Settings};

use crate::node::Eks;
use crate::node_config::NodeConfig;

/// The node's image, and the settings that the shared types have no place for. They may hold
/// secrets.
pub fn describe(node: &Node<Eks>) -> Settings {
    let platform = &node.platform;
    let mut settings = Settings::new();
    settings.set("os", platform.family.origin.of(platform.family.as_str()));
    let published = || platform.family.origin.derive("the family's newest image for this machine");
    let origin = platform.custom_image.as_ref().map_or_else(published, |id| id.origin.clone());
    let by_eks =
        platform.launch.variant.filter(|_| platform.is_managed).map(|build| build.ami_type());
    if let Some(image) = platform.launch.image.as_ref().map(|image| image.reference()).or(by_eks) {
        settings.set("image", origin.of(image));
    }
    if let Some(id) = &platform.facts.id {
        settings.set("outpostClusterId", id.clone());
    }
    let bottlerocket = crate::os::bottlerocket::without_kubelet(&platform.bottlerocket);
    if !bottlerocket.is_empty() {
        settings.set("bottlerocket", platform.family.origin.of(bottlerocket));
    }
    if let Some(config) = platform.node_config.as_deref()
        && let Some(rest) = beyond_shared_types(config.clone())
    {
        settings.set("nodeadm", config.spec.origin.of(rest));
    }
    settings
}

/// What a `NodeConfig` sets beside the cluster, the kubelet and containerd's file.
pub(crate) fn beyond_shared_types(mut config: NodeConfig) -> Option<Setting> {
    let spec = &mut config.spec;
    spec.cluster = Default::default();
    spec.kubelet.config = Settings::new();
    spec.kubelet.flags.clear();
    spec.containerd.config = None;
    config.spec_as_setting()
}
