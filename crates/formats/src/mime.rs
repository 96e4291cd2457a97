//! MIME multipart messages, as cloud-init, nodeadm and EKS read them.

mod read;

use std::borrow::Cow;
use std::collections::HashSet;

use crate::{all_bytes, base64};

pub use read::{NODE_CONFIG, ReadPart, is_message, read, read_as_node};

const BOUNDARY_STEM: &str = "nodesmith-part-";
const BASE64_LINE: usize = 76;
/// Room for the headers and boundaries around a part.
const FRAME: usize = 256;

/// One part of a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part<'a> {
    pub content_type: Cow<'a, str>,
    /// Further header lines, each without its line break.
    pub headers: Vec<String>,
    pub body: Cow<'a, str>,
}

impl<'a> Part<'a> {
    pub fn new(content_type: &'a str, body: impl Into<Cow<'a, str>>) -> Self {
        Self { content_type: content_type.into(), headers: Vec::new(), body: body.into() }
    }
}

pub fn write(parts: &[Part<'_>]) -> String {
    // cloud-init damages other characters in a part that is not encoded.
    write_with(parts, |body| all_bytes(body, |byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')))
}

/// A message for a person to go on editing, in which no part is encoded.
pub fn write_verbatim(parts: &[Part<'_>]) -> String {
    write_with(parts, |_| true)
}

fn write_with(parts: &[Part<'_>], stays_plain: impl Fn(&str) -> bool) -> String {
    let boundary = unused_boundary(parts);
    let mut message = String::with_capacity(parts.iter().map(|part| part.body.len() + FRAME).sum());
    message.extend([
        "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"",
        &boundary,
        "\"\n",
    ]);
    for Part { content_type, headers, body } in parts {
        message.extend(["\n--", &boundary, "\nContent-Type: ", content_type, "\n"]);
        message.extend(headers.iter().flat_map(|header| [header, "\n"]));
        if stays_plain(body) {
            message.extend(["\n", body]);
        } else {
            message.push_str("Content-Transfer-Encoding: base64\n");
            for line in body.as_bytes().chunks(BASE64_LINE / 4 * 3) {
                message.extend(["\n", &base64::encode(line)]);
            }
        }
    }
    message.extend(["\n--", &boundary, "--\n"]);
    message
}

/// The first numbered boundary that no part contains. Fixed width keeps one from starting another.
fn unused_boundary(parts: &[Part<'_>]) -> String {
    let bodies = parts.iter().map(|part| &part.body).filter(|body| body.contains(BOUNDARY_STEM));
    let after_stems = bodies.flat_map(|body| body.split(BOUNDARY_STEM).skip(1));
    let taken: HashSet<u32> = after_stems.filter_map(|rest| rest.get(..8)?.parse().ok()).collect();
    let free = (0..).find(|number| !taken.contains(number)).unwrap_or_default();
    format!("{BOUNDARY_STEM}{free:08}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_that_holds_the_boundary_gets_another() {
        let inner = write(&[Part::new("text/plain", "a")]);
        let outer = write(&[Part::new("text/plain", &inner)]);
        assert!(inner.ends_with("\n\na\n--nodesmith-part-00000000--\n"));
        assert!(outer.ends_with("--\n\n--nodesmith-part-00000001--\n"));
    }
}
