//! Findings that the user has accepted, for a run or by a comment at a line.

use nodesmith_model::{Rule, Sources, Span};

const DIRECTIVE: &str = "# nodesmith: allow ";
/// How far from a finding a comment is looked for, which keeps one long line cheap.
const REACH: usize = 4096;

pub(super) fn covers(
    rule: &Rule,
    span: Option<Span>,
    allowed: &[&Rule],
    sources: &Sources,
) -> bool {
    let by_comment = || span.and_then(|span| is_allowed_at(rule, span, sources)).unwrap_or(false);
    rule.can_be_allowed && (allowed.iter().any(|other| other.name == rule.name) || by_comment())
}

/// A comment counts at the end of the finding's line, or on the lines of comment just above it.
fn is_allowed_at(rule: &Rule, span: Span, sources: &Sources) -> Option<bool> {
    let text = &sources.get(span.source)?.text;
    let start = span.range().start;
    let before = text.get(text.ceil_char_boundary(start.saturating_sub(REACH))..start)?;
    let after = text.get(start..text.floor_char_boundary(start + REACH))?;
    let above = before.rsplit('\n').skip(1).take_while(|line| line.trim_start().starts_with('#'));
    let mut lists =
        after.lines().take(1).chain(above).filter_map(|line| Some(line.split_once(DIRECTIVE)?.1));
    Some(lists.any(|names| names.split([',', ' ', '\r']).any(|name| name == rule.name)))
}
