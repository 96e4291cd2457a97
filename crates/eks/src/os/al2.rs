//! Managed Amazon Linux 2: scripts in a MIME message, to which EKS or the user adds the call of
//! `bootstrap.sh`.

use nodesmith_formats::mime::Part;
use nodesmith_model::Node;

use super::{multipart, script_part};
use crate::node::Eks;

pub(super) fn user_data(node: &Node<Eks>) -> Option<Vec<u8>> {
    let mut parts: Vec<_> = node.commands.iter().map(script_part).collect();
    if let Some(max_pods) = node.kubelet.payload.flags.get("max-pods") {
        let script = include_str!("../../scripts/max-pods.sh").replace("@MAX_PODS@", max_pods);
        parts.push(Part::new("text/x-shellscript", script));
    }
    multipart(&parts)
}
