//! Findings as a SARIF 2.1.0 log.

use nodesmith::{Checked, Diagnostic, Location};
use nodesmith_formats::json::without_empty;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const ESCAPED_IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) fn log(checked: &Checked, summary: &str) -> Value {
    let rules = nodesmith::rules()
        .into_iter()
        .map(|rule| json!({"id": rule.name, "shortDescription": {"text": rule.reason}}));
    json!({
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "nodesmith",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.collect::<Value>(),
            }},
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                "executionSuccessful": true,
                "toolExecutionNotifications": [{"level": "note", "message": {"text": summary}}],
            }],
            "results": checked.diagnostics.iter().map(result).collect::<Value>(),
        }],
    })
}

fn result(diagnostic: &Diagnostic) -> Value {
    let related = diagnostic
        .related
        .iter()
        .map(|related| location(&related.location, Some(&related.message)));
    without_empty(json!({
        "ruleId": diagnostic.code,
        "level": diagnostic.severity,
        "message": {"text": super::with_help(diagnostic)},
        "locations": diagnostic.location.iter().map(|at| location(at, None)).collect::<Value>(),
        "relatedLocations": related.collect::<Value>(),
    }))
}

fn location(at: &Location, message: Option<&str>) -> Value {
    let at = at.in_input();
    json!({
        "message": {"text": message},
        "physicalLocation": {
            "artifactLocation": {"uri": utf8_percent_encode(&at.file, ESCAPED_IN_URI).to_string()},
            "region": {"startLine": at.line, "startColumn": at.column, "endColumn": at.end_column},
        },
    })
}
