//! Which bodies Resource Manager accepts.

use nodesmith_formats::base64;
use serde_json::Value;

use super::{State, error};
use crate::server::Answer;

/// Each property's path, with `[]` for a list's items and `*` for any key. `!` marks a required one.
const COMMON: &str = "!location tags.* extendedLocation.name extendedLocation.type";
const INTERFACE: &str = "properties.enableAcceleratedNetworking properties.enableIPForwarding \
    properties.networkSecurityGroup.id !properties.ipConfigurations[].name \
    properties.ipConfigurations[].properties.primary \
    properties.ipConfigurations[].properties.privateIPAllocationMethod \
    properties.ipConfigurations[].properties.privateIPAddressVersion \
    !properties.ipConfigurations[].properties.subnet.id \
    properties.ipConfigurations[].properties.loadBalancerBackendAddressPools[].id";
const MACHINE: &str = "zones[] identity.type identity.userAssignedIdentities.* properties.priority \
    properties.evictionPolicy properties.billingProfile.maxPrice !properties.hardwareProfile.vmSize \
    !properties.networkProfile.networkInterfaces[].id \
    properties.networkProfile.networkInterfaces[].properties.primary \
    properties.networkProfile.networkInterfaces[].properties.deleteOption \
    !properties.osProfile.computerName !properties.osProfile.adminUsername \
    properties.osProfile.adminPassword properties.osProfile.customData \
    properties.osProfile.linuxConfiguration.disablePasswordAuthentication \
    properties.osProfile.linuxConfiguration.ssh.publicKeys[].path \
    properties.osProfile.linuxConfiguration.ssh.publicKeys[].keyData \
    properties.storageProfile.imageReference.id \
    properties.storageProfile.imageReference.communityGalleryImageId \
    !properties.storageProfile.osDisk.createOption properties.storageProfile.osDisk.name \
    properties.storageProfile.osDisk.deleteOption properties.storageProfile.osDisk.diskSizeGB \
    properties.storageProfile.osDisk.caching properties.storageProfile.osDisk.diffDiskSettings.option \
    properties.storageProfile.osDisk.diffDiskSettings.placement";
const EXTENSION: &str = "!properties.publisher !properties.type !properties.typeHandlerVersion \
    properties.autoUpgradeMinorVersion properties.settings properties.protectedSettings.commandToExecute";

/// Each value that has no members, with its path.
fn leaves<'v>(path: String, value: &'v Value, found: &mut Vec<(String, &'v Value)>) {
    match value {
        Value::Array(items) => {
            items.iter().for_each(|item| leaves(format!("{path}[]"), item, found))
        }
        Value::Object(members) if !members.is_empty() => {
            let is_map = path == ".tags" || path.ends_with("userAssignedIdentities");
            for (key, member) in members {
                leaves(format!("{path}.{}", if is_map { "*" } else { key }), member, found);
            }
        }
        _ => found.push((path.trim_start_matches('.').into(), value)),
    }
}

impl State {
    /// The refusal of a `PUT` of this kind of resource, if it earns one.
    pub(super) fn fault_in(&self, kind: &str, id: &str, body: &Value) -> Option<Answer> {
        let schema = match kind {
            "networkinterfaces" => INTERFACE,
            "virtualmachines" => MACHINE,
            "extensions" => EXTENSION,
            _ => return Some(error(405, "MethodNotAllowed", kind)),
        };
        let known: Vec<_> = COMMON.split(' ').chain(schema.split(' ')).collect();
        let mut found = Vec::new();
        leaves(String::new(), body, &mut found);
        let mut required = known.iter().filter_map(|path| path.strip_prefix('!'));
        if let Some(path) =
            required.find(|path| found.iter().all(|(given, value)| given != path || *value == ""))
        {
            return Some(error(400, "InvalidParameter", &format!("{path} is missing")));
        }
        let tags = body["tags"].as_object().into_iter().flat_map(|tags| tags.keys());
        if let Some(name) =
            tags.into_iter().find(|name| name.contains(['<', '>', '%', '&', '\\', '?', '/']))
        {
            return Some(error(400, "InvalidTagNameCharacters", name));
        }
        let parent = id.rsplitn(3, '/').last().unwrap();
        if kind == "extensions" && !self.is_ready(parent) {
            return Some(error(409, "OperationNotAllowed", "the VM is not running"));
        }
        found.iter().find_map(|(path, value)| {
            let text = value.as_str().unwrap_or_default();
            let is_valid = match path.rsplit('.').take(2).collect::<Vec<_>>()[..] {
                _ if known.iter().all(|it| it.trim_start_matches('!') != path) => false,
                ["id", "networkInterfaces[]"] => {
                    self.is_ready(text) && self.user_of(text).is_none_or(|user| user == id)
                }
                ["id", "imageReference"] => text.contains("/galleries/"),
                ["id", _] => self
                    .resources
                    .values()
                    .any(|it| it.to_string().contains(&format!("\"{text}\""))),
                ["customData", _] => base64::decode(text).is_ok_and(|bytes| bytes.len() <= 65_535),
                ["computerName", _] => text.len() <= 64,
                _ => true,
            };
            (!is_valid).then(|| error(400, "InvalidParameter", &format!("{path} is not valid")))
        })
    }

    fn is_ready(&self, id: &str) -> bool {
        let found = self.resources.get(&id.to_lowercase());
        found.is_some_and(|it| it["properties"]["provisioningState"] == "Succeeded")
    }

    /// The VM that an interface is attached to.
    pub(super) fn user_of(&self, interface: &str) -> Option<&str> {
        let uses = |machine: &Value| {
            let attached = &machine["properties"]["networkProfile"]["networkInterfaces"][0]["id"];
            attached.as_str().is_some_and(|id| id.eq_ignore_ascii_case(interface))
        };
        self.resources.iter().find(|(_, it)| uses(it)).map(|(id, _)| id.as_str())
    }
}
