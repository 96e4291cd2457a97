//! Amazon Linux 2 in a managed group or under Karpenter: scripts in a MIME message.

pub(crate) mod read;

use nodesmith_formats::mime::Part;
use nodesmith_formats::shell;
use nodesmith_model::{Node, Report};

use super::{Connection, Written, flags, multipart, script_part};
use crate::node::{Eks, KarpenterLayout};

/// A managed group's scripts, to which EKS or the user adds the call of `bootstrap.sh`.
pub(super) fn user_data(node: &Node<Eks>) -> Option<Vec<u8>> {
    let mut parts: Vec<_> = node.commands.iter().map(script_part).collect();
    if let Some(max_pods) = node.kubelet.payload.flags.get("max-pods") {
        let script = include_str!("../../scripts/max-pods.sh").replace("@MAX_PODS@", max_pods);
        parts.push(Part::new("text/x-shellscript", script));
    }
    multipart(&parts)
}

/// The user's own parts, then the call of `bootstrap.sh`.
pub(super) fn with_call(
    node: &Node<Eks>,
    layout: &KarpenterLayout,
    report: &mut Report,
) -> Written {
    let (connection, kubelet) = (Connection::of(node), flags::line(&node.kubelet.payload, report));
    let is_ipv6 = node.platform.dns.first().is_some_and(|server| server.is_ipv6());
    let options = [
        ("apiserver-endpoint", Some(connection.endpoint)),
        ("b64-cluster-ca", Some(&connection.certificate_authority)),
        ("ip-family", is_ipv6.then_some("ipv6")),
        ("dns-cluster-ip", Some(&connection.dns)),
        ("use-max-pods", Some("false")),
        ("kubelet-extra-args", Some(&kubelet)),
        ("local-disks", layout.raid0.then_some("raid0")),
    ];
    let mut script = String::from(include_str!("../../scripts/logged.sh"));
    script.extend(["/etc/eks/bootstrap.sh ", &shell::quote(connection.name)?]);
    for (name, value) in options.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        script.extend([" \\\n  --", name, " ", &shell::quote(value)?]);
    }
    let mut parts = layout.parts.clone();
    parts.push(Part::new("text/x-shellscript", script + "\n"));
    Ok(multipart(&parts))
}
