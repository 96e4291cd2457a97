//! Ubuntu and self-managed Amazon Linux 2: a cloud-config that writes eksctl's files and runs
//! `bootstrap.sh`. Users' overrides rely on these paths and variable names.

pub(super) mod read;

use nodesmith_formats::cloud_config::{CloudConfig, File};
use nodesmith_formats::{EncodeError, gzip, shell};
use nodesmith_model::{Node, Taint};

use super::{Connection, Written};
use crate::family::Os;
use crate::node::Eks;

pub(crate) const ENVIRONMENT: &str = "/etc/eksctl/kubelet.env";
const EXTRA_CONFIG: &str = "/etc/eksctl/kubelet-extra.json";
pub(crate) const HELPER: &str = "/var/lib/cloud/scripts/eksctl/bootstrap.helper.sh";
const BOOTSTRAP: &str = "/var/lib/cloud/scripts/eksctl/bootstrap.sh";

pub(super) fn user_data(node: &Node<Eks>) -> Written {
    let mut config = CloudConfig {
        files: vec![
            File::text(ENVIRONMENT, 0o644, environment(node)?),
            File::text(EXTRA_CONFIG, 0o644, serde_json::to_string(&node.kubelet.payload.config)?),
            File::text(HELPER, 0o755, include_str!("../../scripts/helper.sh")),
        ],
        commands: node
            .commands
            .iter()
            .map(|command| vec!["/bin/bash", "-c", &command.text])
            .collect(),
        ..CloudConfig::default()
    };
    if !node.commands.iter().any(|command| command.replaces_bootstrap) {
        let script = match node.platform.family.os() {
            Os::Al2 => include_str!("../../scripts/al2.sh"),
            _ => include_str!("../../scripts/ubuntu.sh"),
        };
        config.files.push(File::text(BOOTSTRAP, 0o755, script));
        config.commands.push(vec![BOOTSTRAP]);
    }
    gzip::compress(config.write()?.as_bytes()).map(Some)
}

fn environment(node: &Node<Eks>) -> Result<String, EncodeError> {
    let (connection, facts) = (Connection::of(node), &node.platform.facts);
    let kubelet = &node.kubelet.payload;
    let (labels, taints) = (kubelet.labels.to_pairs(), Taint::join(&kubelet.taints));
    let is_al2 = node.platform.family.os() == Os::Al2;
    let is_ipv6 = node.cluster.service_ranges.iter().any(|range| range.addr().is_ipv6());
    let variables = [
        ("CLUSTER_NAME", Some(connection.name)),
        ("API_SERVER_URL", Some(connection.endpoint)),
        ("B64_CLUSTER_CA", Some(&connection.certificate_authority)),
        ("CLUSTER_DNS", Some(&connection.dns)),
        ("NODE_LABELS", Some(&labels)),
        ("NODE_TAINTS", Some(&taints)),
        ("MAX_PODS", kubelet.flags.get("max-pods").map(|count| count.as_str())),
        ("CLUSTER_ID", facts.id.as_ref().map(|id| id.as_str())),
        ("ENABLE_LOCAL_OUTPOST", facts.outpost.as_ref().map(|_| "true")),
        ("SERVICE_IPV6_CIDR", is_ipv6.then_some(&connection.service_range)),
        ("CONTAINER_RUNTIME", is_al2.then_some("containerd")),
    ];
    let mut file = String::new();
    for (name, value) in variables {
        if let Some(value) = value {
            file.extend([name, "=", &shell::quote(value)?, "\n"]);
        }
    }
    Ok(file)
}
