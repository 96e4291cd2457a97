//! A node's VM extensions.

use nodesmith_model::Node;

use super::bodies::{Empty, Extension, ProtectedSettings};
use crate::{Aks, Cloud};

/// The one that runs the command, then the one that marks a Linux VM as AKS's.
pub(super) fn of<W>(node: &Node<Aks>, command: Option<W>) -> Vec<(&'static str, Extension<W>)> {
    let (azure, is_windows) = (&node.platform.azure, node.system.is_windows);
    let extension = |[publisher, kind, version]: [&'static str; 3], command: Option<W>| Extension {
        publisher,
        kind,
        type_handler_version: version,
        auto_upgrade_minor_version: true,
        settings: Empty {},
        protected_settings: command
            .map(|command_to_execute| ProtectedSettings { command_to_execute }),
    };
    let (name, runner) = match is_windows {
        true => {
            ("windows-cse-agent-karpenter", ["Microsoft.Compute", "CustomScriptExtension", "1.10"])
        }
        false => ("cse-agent-karpenter", ["Microsoft.Azure.Extensions", "CustomScript", "2.0"]),
    };
    let script = command.map(|command| (name, extension(runner, Some(command))));
    let is_published = azure.custom_cloud.is_none()
        && matches!(*azure.cloud, Cloud::Public | Cloud::China | Cloud::UsGovernment);
    let billing = (is_published && !is_windows).then(|| {
        let marker = ["Microsoft.AKS", "Compute.AKS.Linux.Billing", "1.0"];
        ("computeAksLinuxBilling", extension(marker, None))
    });
    script.into_iter().chain(billing).collect()
}
