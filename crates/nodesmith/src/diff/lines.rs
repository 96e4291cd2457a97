//! Commands and uninterpreted parts, compared as text.

use std::hash::Hash;
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::snapshot::Script;
use super::{Change, Hunk, Secrets, Status};
use crate::explain::Section;

/// Aligns two lists of texts, so that one more at the start is one change. `name` is given a
/// text's position, counted from 1.
pub(super) fn changes(
    [old, new]: [&[Script]; 2],
    name: impl Fn(usize) -> String,
    section: Section,
    secrets: Secrets,
) -> Vec<Change> {
    let meanings = [old, new].map(|side| side.iter().map(Script::meaning).collect::<Vec<_>>());
    let [old_meanings, new_meanings] = &meanings;
    let mut changes = Vec::new();
    for (mut removed, mut added) in differing(old_meanings, new_meanings) {
        loop {
            let (before, after) = (removed.next(), added.next());
            let Some(position) = after.or(before) else { break };
            let (before, after) =
                (before.and_then(|at| old.get(at)), after.and_then(|at| new.get(at)));
            let lines = hunks([before, after].map(|it| it.map_or("", |it| &it.text)), secrets);
            let status = Status::between(before, after);
            changes.push(Change { lines, ..Change::new(section, name(position + 1), status) });
        }
    }
    changes
}

fn hunks(texts: [&str; 2], secrets: Secrets) -> Vec<Hunk> {
    let [old, new] = texts.map(|text| text.split_terminator('\n').collect::<Vec<_>>());
    let hunks = differing(&old, &new).map(|(removed, added)| {
        let sides = [('-', &old, removed), ('+', &new, added)];
        let shown = sides.iter().filter(|_| secrets == Secrets::Shown);
        let text = shown.flat_map(|(sign, lines, range)| {
            lines.get(range.clone()).into_iter().flatten().map(move |line| format!("{sign}{line}"))
        });
        let text = text.collect();
        let [old, new] =
            sides.map(|(_, _, range)| (!range.is_empty()).then_some([range.start + 1, range.end]));
        Hunk { old, new, text }
    });
    hunks.collect()
}

/// Each run of old items, with the run of new ones that takes its place.
fn differing<T: Ord + Hash>(
    old: &[T],
    new: &[T],
) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    let operations = capture_diff_slices(Algorithm::Patience, old, new).into_iter();
    let changed = operations.filter(|operation| operation.tag() != DiffTag::Equal);
    changed.map(|operation| (operation.old_range(), operation.new_range()))
}
