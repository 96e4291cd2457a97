//! The files that a script carries in its own text.

use std::ops::Range;

use nodesmith_model::{Encoding, PieceRole, Sourced};

use super::{Found, GZIP, ZIP};
use crate::shell::{self, Call, Output, UNKNOWN, Variables};
use crate::{base64, powershell};

/// What a pipeline has made of some data in the script so far.
struct Stream {
    found: Found,
    place: Range<usize>,
}

/// The files of pipelines such as `cat <<EOF >path` and `echo DATA | base64 -d | gzip -d >path`.
pub(super) fn written_files(script: &Sourced<String>) -> Vec<Found> {
    let (mut files, mut piped) = (Vec::new(), None);
    shell::trace(script, &mut Variables::default(), |call, _| {
        let Some(stream) = pass_through(&call, piped.take()) else { return };
        let arguments = call.command().iter().skip(1).map(|word| word.as_str());
        let (path, appends) = match &call.output {
            _ if call.program() == "tee" => {
                let path = arguments.clone().find(|word| !word.starts_with('-'));
                (
                    path.unwrap_or_default(),
                    arguments.clone().any(|word| matches!(word, "-a" | "--append")),
                )
            }
            Output::File { path, appends } => (path.as_str(), *appends),
            Output::Pipe => return piped = Some(stream),
            Output::Inherited => return,
        };
        // A line that `echo` logs is better read where it stands.
        let is_remark = call.program() == "echo";
        if path.starts_with('/') && !path.contains(UNKNOWN) && !is_remark {
            let role = PieceRole::File { mode: None, appends, written_by: Some(stream.place) };
            files.push(Found { name: path.into(), role, ..stream.found });
        }
    });
    files
}

/// What a command prints, if that is known.
fn pass_through(call: &Call, piped: Option<Stream>) -> Option<Stream> {
    let start = |text: &Sourced<String>, place: &Range<usize>| {
        let found = Found::file("", None, text.clone().map(String::into_bytes));
        Stream { found: Found { is_literal: true, ..found }, place: place.clone() }
    };
    let arguments: Vec<_> = call.command().iter().skip(1).map(|word| word.as_str()).collect();
    let input = || call.input.as_ref().map(|(text, place)| start(text, place)).or(piped);
    match (call.program(), &arguments[..]) {
        ("echo", [_]) => {
            Some(start(&call.words.last()?.clone().map(|text| text + "\n"), call.places.last()?))
        }
        ("echo", ["-n", _]) => Some(start(call.words.last()?, call.places.last()?)),
        ("cat", []) | ("tee", _) => input(),
        ("base64", ["-d" | "--decode"]) => {
            let mut stream = input()?;
            let bytes = base64::decode(str::from_utf8(&stream.found.content).ok()?).ok()?;
            stream.found.decoded(Encoding::Base64, bytes);
            Some(stream)
        }
        // It is decompressed with every other piece, within the limit.
        ("gzip", ["-d" | "-dc" | "--decompress"]) | ("gunzip" | "zcat", []) => {
            input().filter(|stream| stream.found.content.starts_with(GZIP))
        }
        _ => None,
    }
}

/// The zip archives that a PowerShell script keeps in variables.
pub(super) fn embedded_archives(script: &Sourced<String>) -> Vec<Found> {
    let archives = powershell::trace(script).into_iter().filter_map(|statement| {
        let (name, word) = (statement.target?, statement.words.into_iter().next()?);
        let bytes = base64::decode(&word.text).ok().filter(|bytes| bytes.starts_with(ZIP))?;
        let role = PieceRole::File { mode: None, appends: false, written_by: Some(word.place) };
        let found = Found::new(format!("${name}"), role, word.text.origin.of(bytes));
        Some(Found { encodings: vec![Encoding::Base64], ..found })
    });
    archives.collect()
}
