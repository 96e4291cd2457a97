//! An EKS node's user data, and the limit on its size.

use std::fmt;

use nodesmith_formats::{EncodeError, base64};
use nodesmith_model::input_rules::{PAYLOAD_SIZE, UNSAFE_TEXT};
use nodesmith_model::{Node, Payload, Report};
use serde::{Serialize, Serializer};

use crate::image::Image;
use crate::node::{Bootstrap, Eks};
use crate::os;

/// EC2's limit, before base64.
pub const LIMIT: usize = 16_384;
/// About what EKS adds to a managed group's user data, most of it the cluster's CA.
const EKS_OWN_PART: usize = 2_500;

/// What an EC2 instance needs to join its cluster.
#[derive(Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct EksPayload {
    /// The image family, such as `AmazonLinux2023`.
    pub os: &'static str,
    /// The image to start. `None` if EKS chooses it, or if the input does not decide it.
    pub image: Option<Image>,
    /// The user data before base64. `None` if EKS supplies all that the node needs.
    #[serde(serialize_with = "in_base64")]
    pub user_data: Option<Vec<u8>>,
}

fn in_base64<S: Serializer>(bytes: &Option<Vec<u8>>, serializer: S) -> Result<S::Ok, S::Error> {
    bytes.as_ref().map(base64::encode).serialize(serializer)
}

/// Leaves out the user data, in which commands may hold secrets.
impl fmt::Debug for EksPayload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut debug = f.debug_struct("EksPayload");
        debug.field("os", &self.os).field("image", &self.image).finish_non_exhaustive()
    }
}

impl Payload for EksPayload {
    fn limit(&self) -> usize {
        LIMIT
    }

    fn boot_data(&self) -> Option<&[u8]> {
        self.user_data.as_deref()
    }

    fn files(&self) -> Vec<(&'static str, &[u8])> {
        vec![("user-data", self.boot_data().unwrap_or_default())]
    }
}

/// Writes a node's user data.
pub fn emit(node: &Node<Eks>, report: &mut Report) -> Option<EksPayload> {
    let written = match node.platform.bootstrap {
        Bootstrap::OwnTemplate => Ok(None),
        Bootstrap::Payload | Bootstrap::MergedByEks => os::user_data(node, report),
    };
    carry(node, written, report)
}

/// The payload that carries `written` as the node's user data, once its size has been checked.
pub fn carry(
    node: &Node<Eks>,
    written: Result<Option<Vec<u8>>, EncodeError>,
    report: &mut Report,
) -> Option<EksPayload> {
    for command in node.commands.iter().filter(|command| command.text.contains('\0')) {
        let message = "a script cannot hold a NUL character";
        report
            .error(&UNSAFE_TEXT, &command.text.origin, message)
            .help("write it as `\\0` for `printf`");
    }
    let user_data = written.map_err(|error| error.report(&node.name.origin, report)).ok()?;
    check_size(node, user_data.as_ref().map_or(0, Vec::len), report);
    let image = node.platform.launch.image.clone();
    Some(EksPayload { os: node.platform.family.as_str(), image, user_data })
}

fn check_size(node: &Node<Eks>, size: usize, report: &mut Report) {
    let is_merged = node.platform.bootstrap == Bootstrap::MergedByEks;
    if size + if is_merged { EKS_OWN_PART } else { 0 } <= LIMIT {
        return;
    }
    let largest = node.commands.iter().map(|command| &command.text).max_by_key(|text| text.len());
    let largest = largest.filter(|text| text.len() > LIMIT / 10);
    let origin = largest.map_or(&node.name.origin, |text| &text.origin);
    let stated = format!("the user data of `{}` is {size} bytes", node.name);
    let own = node.platform.karpenter.as_ref().and_then(|layout| layout.user_data.as_ref());
    let diagnostic = if let Some(own) = own.filter(|text| text.len() > LIMIT / 10) {
        // The class's pools differ in size, and share this one diagnostic.
        let message =
            format!("`userData` takes the payload over EC2's limit of {LIMIT} bytes (16 KiB)");
        report.error(&PAYLOAD_SIZE, &own.origin, message).related(&node.name.origin, stated)
    } else if size > LIMIT {
        report.error(
            &PAYLOAD_SIZE,
            origin,
            format!("{stated}, over EC2's limit of {LIMIT} (16 KiB)"),
        )
    } else {
        let message = format!("{stated}, and the part that EKS adds may take it over {LIMIT}");
        report.warning(&PAYLOAD_SIZE, origin, message)
    };
    diagnostic.help("put large files in the image, or have a short command download them");
}
