//! The one-line command that starts provisioning. The extension runs it with `/bin/sh`.

use nodesmith_formats::{EncodeError, shell};
use nodesmith_model::Node;

use super::Variables;
use super::paths::{CLOUD_INIT_CHECK, CLOUD_SETUP, COMMAND_LOG, PROVISION_LOG, START};
use crate::Aks;

pub(super) fn write(
    node: &Node<Aks>,
    variables: &Variables,
    waits_for_cloud_init: bool,
) -> Result<String, EncodeError> {
    let mut line = String::with_capacity(16 * 1024);
    line.extend([r#"echo "$(date),$(hostname)" >"#, COMMAND_LOG, "; "]);
    if waits_for_cloud_init {
        line.push_str(&format!(
            "if [ -f {CLOUD_INIT_CHECK} ]; then /bin/bash -c \
             'source {CLOUD_INIT_CHECK}; handleCloudInitStatus {COMMAND_LOG}' >>{COMMAND_LOG} 2>&1; \
             else cloud-init status --wait >/dev/null 2>&1; fi; \
             status=$?; echo \"cloud-init ended with status $status\" >>{COMMAND_LOG}; \
             [ \"$status\" -eq 0 ] || exit \"$status\"; "
        ));
    }
    let azure = &node.platform.azure;
    let depot = shell::quote(azure.custom_cloud.as_ref().map_or("", |cloud| &cloud.package_depot))?;
    let location = shell::quote(&azure.location)?;
    line.push_str(&format!(
        "if [ -f {CLOUD_SETUP} ]; then LOCATION={location} REPO_DEPOT_ENDPOINT={depot} \
         {CLOUD_SETUP} >>{PROVISION_LOG} 2>&1; fi; "
    ));
    variables.assign(&mut line, " ")?;
    line.extend(["/usr/bin/nohup /bin/bash ", START]);
    Ok(line)
}
