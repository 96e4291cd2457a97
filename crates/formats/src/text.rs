//! From a file's bytes to its text.

use std::borrow::Cow;

use nodesmith_model::input_rules::{INPUT_LIMIT, SYNTAX};
use nodesmith_model::{Origin, Report, SourceId, Sources, Span};

/// The size of the largest file that is read.
pub const MAX_FILE_BYTES: usize = 64 << 20;

/// Adds a file to `sources` as UTF-8, or as UTF-16 if a byte order mark says so.
pub fn load(
    sources: &mut Sources,
    name: &str,
    bytes: &[u8],
    report: &mut Report,
) -> Option<SourceId> {
    if bytes.len() > MAX_FILE_BYTES {
        let start = Origin::Input(Span::new(sources.add(name.into(), String::new()), 0..0));
        let message = format!("the file is over the limit of {} MiB", MAX_FILE_BYTES >> 20);
        report.error(&INPUT_LIMIT, &start, message).help("split it into several files");
        return None;
    }
    let (text, encoding, malformed) = decode_checked(bytes);
    let fault = text.find(if malformed { char::REPLACEMENT_CHARACTER } else { '\0' });
    let id = sources.add(name.into(), text.into_owned());
    let Some(offset) = fault else { return Some(id) };
    let place = Origin::Input(Span::new(id, offset..offset));
    report
        .error(&SYNTAX, &place, format!("the file is not {encoding} text"))
        .help("save it as UTF-8, or as UTF-16 with a byte order mark");
    None
}

/// A file's text as [`load`] reads it, with what is malformed replaced.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    decode_checked(bytes).0
}

/// The text, its encoding's name and whether it is malformed. A general decoder would put the
/// tables of every legacy encoding into the agent.
fn decode_checked(bytes: &[u8]) -> (Cow<'_, str>, &'static str, bool) {
    let (name, rest, unit): (_, _, fn([u8; 2]) -> u16) = match bytes {
        [0xFF, 0xFE, rest @ ..] => ("UTF-16LE", rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => ("UTF-16BE", rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => {
            let valid = str::from_utf8(rest).map(Cow::Borrowed);
            let is_malformed = valid.is_err();
            return (
                valid.unwrap_or_else(|_| String::from_utf8_lossy(rest)),
                "UTF-8",
                is_malformed,
            );
        }
    };
    const UNPAIRED: u16 = 0xD800;
    let (pairs, odd_byte) = rest.as_chunks();
    let units: Vec<_> =
        pairs.iter().copied().map(unit).chain(odd_byte.iter().map(|_| UNPAIRED)).collect();
    let valid = String::from_utf16(&units);
    let is_malformed = valid.is_err();
    (valid.unwrap_or_else(|_| String::from_utf16_lossy(&units)).into(), name, is_malformed)
}
