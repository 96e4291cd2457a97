//! From a file's bytes to its text.

use std::borrow::Cow;

use memchr::memchr;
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
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    let fault =
        if malformed { text.find(char::REPLACEMENT_CHARACTER) } else { memchr(0, text.as_bytes()) };
    let id = sources.add(name.into(), text.into_owned());
    let Some(offset) = fault else { return Some(id) };
    let place = Origin::Input(Span::new(id, offset..offset));
    report
        .error(&SYNTAX, &place, format!("the file is not {} text", encoding.name()))
        .help("save it as UTF-8, or as UTF-16 with a byte order mark");
    None
}

/// A file's text as [`load`] reads it, with what is malformed replaced.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
