//! Karpenter's variables, and the script that carries them without an extension.

use nodesmith_formats::EncodeError;

use super::environment::Writer;
use super::paths::{COMMAND_LOG, MAIN, START};
use super::{Use, Variables};
use crate::Cloud;

/// How the names start of AgentBaker's variables that no node class has a setting for.
const LEFT_OUT: &[&str] = &[
    "BLOCK_OUTBOUND_NETWORK",
    "CONTAINERD_CONFIG_NO_GPU_CONTENT",
    "CSE_TIMEOUT",
    "DHCPV6_",
    "DISABLE_PUBKEY_AUTH",
    "ENABLE_MANAGED_GPU",
    "KUBENET_TEMPLATE",
    "MANAGED_GPU_",
    "NETWORK_ISOLATED_",
    "PRE_PROVISION_ONLY",
    "SECURE_TLS_BOOTSTRAPPING_",
    "SERVICE_ACCOUNT_IMAGE_PULL_",
    "SHOULD_CONFIG_CONTAINERD_ULIMITS",
    "SHOULD_ENABLE_HOSTS_PLUGIN",
    "SKIP_WAAGENT_HOLD",
    "STANDARD_SECONDARY_NIC_COUNT",
];

/// What Karpenter sets for the scripts of older images.
const ADDED: [(&str, &str); 7] = [
    ("CONTAINER_RUNTIME", "containerd"),
    ("CSE_TIMEOUT", "15m"),
    ("ENABLE_TLS_BOOTSTRAPPING", "true"),
    ("IS_KRUSTLET", "false"),
    ("NEEDS_CONTAINERD", "true"),
    ("NEEDS_DOCKER_LOGIN", "false"),
    ("TELEPORT_ENABLED", "false"),
];

impl Writer<'_> {
    /// Turns AgentBaker's variables into Karpenter's, and those of the features that are on.
    pub(super) fn keep_to_karpenter(&mut self) {
        let aks = &self.node.platform;
        self.variables.retain(|(name, _)| match &**name {
            "ARM_RESOURCE_ENDPOINT" => *aks.azure.cloud != Cloud::Public,
            "ARTIFACT_STREAMING_ENABLED" => *aks.linux.runtime.streams_images,
            _ if name.contains("LOCALDNS") => *aks.linux.local_dns.enabled,
            _ => !LEFT_OUT.iter().any(|start| name.starts_with(start)),
        });
        ADDED.into_iter().for_each(|(name, value)| self.safe(name, value));
        self.text("CNI_PLUGINS_URL", &aks.downloads.reference_cni, Use::Download);
    }
}

/// The image's scripts wait for the mark in the manifest, and log to the extension's folder.
pub(super) fn script(variables: &Variables) -> Result<String, EncodeError> {
    let mut script = format!(
        r#"#!/bin/bash
echo '#EOF' >>/opt/azure/manifest.json
mkdir -p /var/log/azure/Microsoft.Azure.Extensions.CustomScript/events
echo "$(date),$(hostname)" >{COMMAND_LOG}

waited=0
until grep -Fq EOF {MAIN}; do
  ((++waited < 1200)) || exit 100
  sleep 1
done

set -a
"#
    );
    variables.assign(&mut script, "\n")?;
    script.extend(["/usr/bin/nohup /bin/bash ", START, "\n"]);
    Ok(script)
}
