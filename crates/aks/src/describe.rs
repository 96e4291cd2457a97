//! What only an AKS node has, as a tree of settings to show.

use nodesmith_model::{Node, Origin, Settings, Sourced};

use crate::platform::Aks;

/// The node's image, mode, network and GPU driver.
pub fn describe(node: &Node<Aks>) -> Settings {
    let aks = &node.platform;
    let mut settings = Settings::new();
    let mut add = |name, value: Option<Sourced<String>>| {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            settings.set(name, value);
        }
    };
    let spelled = |origin: &Origin, word: &dyn ToString| origin.of(word.to_string());
    add("os", Some(spelled(&aks.family.origin, &aks.family)));
    add("image", aks.image.as_ref().map(|image| image.id.clone()));
    add("mode", Some(spelled(&aks.mode.origin, &aks.mode.name())));
    add("cloud", Some(spelled(&aks.azure.cloud.origin, &aks.azure.environment())));
    add("networkPlugin", aks.network.plugin.as_ref().map(|plugin| spelled(&plugin.origin, plugin)));
    add("networkPolicy", aks.network.policy.as_ref().map(|policy| spelled(&policy.origin, policy)));
    add("subnet", Some(aks.network.subnet.clone()));
    let driver = aks.gpu.driver.as_ref().filter(|_| *aks.gpu.nvidia && *aks.gpu.installs_driver);
    add(
        "gpuDriver",
        driver.map(|driver| driver.origin.of(format!("{} {}", driver.kind, driver.version))),
    );
    settings
}
