//! User data that cannot be edited, because it is encoded or stands in some program's output.

use nodesmith_model::{Form, Node, Piece, Report};
use serde_json::json;

use super::arguments::{Arguments, spell};
use super::script::{self, Split};
use super::template::Template;
use super::{AL2023_DIFFERENCE, hazards, leave, leave_image};
use crate::family::Os;
use crate::node::{Bootstrap, Eks};
use crate::os::al2::read::patched_max_pods;

/// The `NodeConfig` for a node that was read from AL2 user data. It is empty if EKS supplies all
/// of it, and `None` for any other node.
pub fn node_config(node: &Node<Eks>, report: &mut Report) -> Option<String> {
    let (platform, origin) = (&node.platform, &node.name.origin);
    let existing = node.existing.as_ref()?;
    let pieces = existing.payloads.iter().flat_map(Piece::contents).filter(|piece| is_users(piece));
    match platform.family.os() {
        Os::Al2 => {}
        // A fragment that EKS completes shows no family, but it may show that it is for AL2.
        Os::Custom => {
            let errors = report.errors();
            pieces.for_each(|piece| hazards::report(&piece.text, &[], report));
            return (report.errors() > errors).then(String::new);
        }
        _ => return None,
    }
    if existing.unknown.contains(&"user_data") {
        let message = "this resource's user data is not known before apply";
        leave(origin, message, "migrate the template that it is made from, or the state", report);
    }
    if let Some(image) = platform.custom_image.as_ref().filter(|image| !image.is_empty()) {
        leave_image(&image.origin, report);
    } else if platform.family.origin.is_written() {
        let message = "a NodeConfig does not choose the image";
        report
            .warning(&AL2023_DIFFERENCE, &platform.family.origin, message)
            .help("set an `AL2023_` type here");
    }
    let mut arguments = Arguments::default();
    for piece in pieces {
        if piece.form != Form::Shell {
            hazards::report(&piece.text, &[], report);
            continue;
        }
        let edits = match script::split(&piece.text, report) {
            Split::Done(parts) => {
                (arguments.storage, arguments.config) =
                    (parts.arguments.storage, parts.arguments.config);
                parts.edits
            }
            Split::NoCall | Split::Unclear => Vec::new(),
        };
        if script::rest(&piece.text, edits).is_some() {
            let message =
                format!("{} holds commands, which a NodeConfig has no place for", piece.name);
            report
                .warning(&AL2023_DIFFERENCE, &piece.text.origin_of(0..0), message)
                .help("keep them in their order as `text/x-shellscript` parts, without the call of `bootstrap.sh`");
        }
    }
    let kubelet = &node.kubelet.payload;
    let is_in_config = |name: &str| name == "max-pods" && arguments.config.contains_key("maxPods");
    let flags = kubelet.command_line().filter(|(name, _)| !is_in_config(name));
    arguments.flags = flags.map(|(name, value)| spell(&format!("--{name}"), &value)).collect();
    arguments
        .config
        .extend(kubelet.config.iter().map(|(key, value)| (key.to_string(), json!(value))));
    let written = platform.dns.iter().filter(|server| server.origin.is_written());
    let servers: Vec<_> = written.map(ToString::to_string).collect();
    arguments.dns = (!servers.is_empty()).then(|| servers.join(","));
    if platform.bootstrap == Bootstrap::Payload {
        arguments.outpost_id =
            platform.facts.outpost.as_ref().and(platform.facts.id.as_deref().cloned());
        arguments.complete(&node.cluster, origin, report);
    }
    Some(arguments.node_config(&Template::none("")).unwrap_or_default())
}

/// Whether a piece is the user's own, and not one by which eksctl passes the node's settings.
fn is_users(piece: &Piece) -> bool {
    let is_eksctls = |path: &str| {
        ["/etc/eksctl/", "/var/lib/cloud/scripts/eksctl/"]
            .iter()
            .any(|folder| path.starts_with(folder))
    };
    !is_eksctls(&piece.name)
        && !is_eksctls(piece.text.trim())
        && patched_max_pods(&piece.text).is_none()
}
