//! The flat map of strings that Terraform's `external` data source takes.

use std::collections::BTreeMap;

use nodesmith_formats::base64;
use nodesmith_model::Node;
use serde_json::json;

use crate::{Aks, AksPayload};

/// The payload and what a VM needs beside it. Maps are JSON text, and a value that is not known is
/// empty.
pub fn terraform_values(node: &Node<Aks>, payload: &AksPayload) -> BTreeMap<&'static str, String> {
    fn text(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    let (aks, vm) = (&node.platform, &node.platform.vm);
    let admin = if payload.is_windows { &vm.windows_admin } else { &aks.linux.admin };
    BTreeMap::from([
        ("admin_username", admin.to_string()),
        ("cse", text(payload.cse.as_ref())),
        ("custom_data", payload.custom_data.as_ref().map(base64::encode).unwrap_or_default()),
        ("image_id", text(payload.image.as_ref().map(|image| &image.id))),
        ("location", aks.azure.location.to_string()),
        ("os_disk_placement", text(vm.disk.placement)),
        ("os_disk_size_gb", text(vm.disk.gibibytes.as_ref())),
        ("os_type", if payload.is_windows { "Windows" } else { "Linux" }.into()),
        ("priority", if *vm.is_spot { "Spot" } else { "Regular" }.into()),
        ("resource_group", aks.azure.resource_group.to_string()),
        ("storage_profile", payload.storage_profile.into()),
        ("subnet_id", text(payload.subnet_id.as_ref())),
        ("tags", json!(payload.tags).to_string()),
        ("vm_size", aks.vm_size.to_string()),
        ("zone", text(vm.zone.as_ref())),
    ])
}
