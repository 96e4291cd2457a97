//! A piece's text as it is shown.

use std::collections::HashSet;

use nodesmith_formats::shell;
use nodesmith_model::{Form, Piece, Report, Secret, Sources};

use crate::diagnostics::mask;
use crate::diff::Secrets;

/// A line is masked from its first secret on, so one this long is broken up first.
const LONG_LINE: usize = 2_000;

pub(super) struct Display {
    secrets: Secrets,
    /// The words and lines that the readers know to be secret.
    known: HashSet<String>,
    /// How many of the report's secrets are among them.
    learned: usize,
}

impl Display {
    pub(super) fn new(secrets: Secrets) -> Self {
        Self { secrets, known: HashSet::new(), learned: 0 }
    }

    pub(super) fn learn(&mut self, report: &Report, sources: &Sources) {
        for span in
            report.secrets().iter().skip(self.learned).filter_map(|origin| sources.locate(origin))
        {
            let text = sources.get(span.source).and_then(|source| source.text.get(span.range()));
            let lines = text.unwrap_or_default().lines().map(bare);
            self.known.extend(lines.filter(|line| !line.is_empty()).map(Into::into));
        }
        self.learned = report.secrets().len();
    }

    pub(super) fn text(&self, piece: &Piece) -> String {
        if self.secrets == Secrets::Shown {
            return piece.text.value.clone();
        }
        let masked = mask::in_text(&broken_up(piece));
        masked.split('\n').map(|line| self.without_known(line)).collect::<Vec<_>>().join("\n")
    }

    /// Hides the value of a `key: value` line, or a whole line of a longer value.
    fn without_known(&self, line: &str) -> String {
        let value = line.split_once(':').map_or(line, |(_, value)| value);
        let items = value.split([',', '{', '}', ' ']).map(bare);
        match [bare(line), bare(value)]
            .into_iter()
            .chain(items)
            .find(|text| self.known.contains(*text))
        {
            Some(secret) => {
                [line.split_once(secret).map_or("", |(before, _)| before), Secret::MASK].concat()
            }
            None => line.into(),
        }
    }
}

fn bare(text: &str) -> &str {
    text.trim().trim_matches(['"', '\'', ','])
}

/// A script with each assignment on a line of its own, or JSON with each member on its own.
fn broken_up(piece: &Piece) -> String {
    let text = piece.text.as_str();
    if text.lines().all(|line| line.len() < LONG_LINE) && !text.starts_with("{\"") {
        return text.into();
    }
    if piece.form != Form::Shell {
        let json = serde_json::from_str::<serde_json::Value>(text);
        return json.map_or_else(|_| text.into(), |json| format!("{json:#}"));
    }
    let (mut broken, mut done) = (String::new(), 0);
    for start in shell::assignment_starts(text) {
        let before = text.get(done..start).unwrap_or_default();
        broken.extend([before, if before.ends_with(' ') { "\\\n" } else { "" }]);
        done = done.max(start);
    }
    broken + text.get(done..).unwrap_or_default()
}
