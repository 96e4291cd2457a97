//! Findings as the workflow commands of GitHub Actions.

use nodesmith::{Checked, Diagnostic, Location, Severity};

/// The summary is a command too, because a file's name in a plain line could spell one.
pub(super) fn annotations(checked: &Checked, summary: &str) -> String {
    let findings: String = checked.diagnostics.iter().map(annotation).collect();
    format!("{findings}::notice title=nodesmith::{}\n", data(summary.trim_end()))
}

fn annotation(diagnostic: &Diagnostic) -> String {
    let command = match diagnostic.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };
    let place = diagnostic.location.as_ref().map(Location::in_input).map(|at| {
        format!(
            "file={},line={},col={},endColumn={},",
            property(&at.file),
            at.line,
            at.column,
            at.end_column
        )
    });
    let message = data(&super::with_help(diagnostic));
    format!("::{command} {}title={}::{message}\n", place.unwrap_or_default(), diagnostic.code)
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
