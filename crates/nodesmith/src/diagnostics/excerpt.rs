//! The piece of a line that a diagnostic shows.

use std::ops::Range;

use nodesmith_model::Span;

use super::mask;

/// A line that reaches further from the place than this is cut down to the place itself.
const REACH: usize = 160;

/// One line with its secrets masked, and the bytes of it that are at fault.
#[derive(Clone, Debug, Default)]
pub(super) struct Excerpt {
    pub(super) text: String,
    pub(super) marked: Range<usize>,
}

impl Excerpt {
    /// Also returns how many characters of the line the span covers. `secrets` is sorted.
    pub(super) fn new(text: &str, span: Span, secrets: &[Span]) -> (Self, usize) {
        let start = text.floor_char_boundary(span.range().start);
        let near = text.ceil_char_boundary(start.saturating_sub(REACH))
            ..text.floor_char_boundary(start + REACH);
        let slice = |range: Range<usize>| text.get(range).unwrap_or_default();
        let line_start =
            slice(near.start..start).rfind('\n').map(|newline| near.start + newline + 1);
        let line_end =
            slice(start..near.end).find(['\r', '\n']).map_or(near.end, |length| start + length);
        // An empty span is a syntax error, after which a damaged key no longer names its secret.
        let value_start = slice(start..line_end).find(':').filter(|_| span.range().is_empty());
        let line_end = value_start.map_or(line_end, |colon| start + colon + 1);
        let line = line_start.unwrap_or(near.start)..line_end;
        let marked = start..text.floor_char_boundary(span.range().end).clamp(start, line.end);

        // Without the line's start, nothing tells whether the text before the place is a secret.
        let is_whole = line_start.is_some() || near.start == 0;
        let shown = if is_whole { line.clone() } else { marked.clone() };
        let suspected = mask::in_line(slice(line.clone()))
            .map(|range| line.start + range.start..line.start + range.end);
        let first = secrets.partition_point(|secret| {
            (secret.source, secret.range().end) <= (span.source, line.start)
        });
        let on_line =
            |secret: &&Span| secret.source == span.source && secret.range().start < line.end;
        let known = secrets.iter().skip(first).take_while(on_line).map(|secret| secret.range());
        let hidden: Vec<_> = suspected.chain(known).collect();

        let masked = |range: Range<usize>| mask::hide(text, range, &hidden);
        let (before, through) =
            (masked(shown.start..marked.start), masked(shown.start..marked.end));
        let excerpt = Self { text: masked(shown), marked: before.len()..through.len() };
        (excerpt, slice(marked).chars().count())
    }
}
