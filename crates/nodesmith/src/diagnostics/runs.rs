//! Keys that are out of place one after another have lost a line above them, or their indentation.

use std::borrow::Cow;
use std::collections::HashSet;

use nodesmith_model::{Link, Origin, Sources, Span, Strays, quoted};

use super::entries::Entries;
use super::fold::Placed;

/// How far apart two keys of a run may stand, in bytes. It keeps the work linear.
const REACH: usize = 1 << 16;
/// How many further findings one stands for.
const LONGEST_RUN: usize = 12;
const QUESTION: &str = "is a line missing above these keys? If not, ";

/// Makes one finding of each such run.
pub(super) fn join<'r>(
    findings: Vec<Placed<'r>>,
    sources: &Sources,
    entries: &mut Entries<'_>,
) -> Vec<Placed<'r>> {
    let are_same = |one: &Option<Origin>, other: &Option<Origin>| {
        let place = |origin: &Option<Origin>| sources.locate(origin.as_ref()?);
        place(one).is_some_and(|place_of_one| Some(place_of_one) == place(other))
    };
    let in_maps = join_by(&findings, Extent::Map, |one, next| {
        are_same(&one.strays.group, &next.strays.group)
            || one.rule == next.rule && are_neighbours(one.place, next.place, sources)
    });
    join_by(&in_maps, Extent::List, |one, next| {
        are_same(&one.strays.list, &next.strays.list)
            && one.strays.keys.iter().any(|key| next.strays.keys.contains(key))
            && entries.are_adjacent(one.place, next.place)
    })
}

/// What a run's keys have in common.
#[derive(Clone, Copy)]
enum Extent {
    Map,
    List,
}

/// A finding about keys that are out of place.
struct Stray<'f> {
    place: Span,
    rule: &'static str,
    strays: &'f Strays,
}

impl<'f> Stray<'f> {
    fn of((place, found): &'f Placed<'_>) -> Option<Self> {
        let Link::Stray(strays) = &found.link else { return None };
        Some(Self { place: (*place)?, rule: found.rule.name, strays })
    }
}

fn join_by<'r>(
    findings: &[Placed<'r>],
    extent: Extent,
    mut continues: impl FnMut(Stray<'_>, Stray<'_>) -> bool,
) -> Vec<Placed<'r>> {
    let runs = findings.chunk_by(|one, next| {
        one.1.severity == next.1.severity
            && Stray::of(one).zip(Stray::of(next)).is_some_and(|(one, next)| continues(one, next))
    });
    runs.flat_map(|run| run.chunks(LONGEST_RUN + 1)).filter_map(|run| as_one(run, extent)).collect()
}

fn as_one<'r>(run: &[Placed<'r>], extent: Extent) -> Option<Placed<'r>> {
    let ((span, first), others) = run.split_first()?;
    let (Link::Stray(own), Some((_, last))) = (&first.link, others.last()) else {
        return Some((*span, first.clone()));
    };
    let mut seen: HashSet<_> = own.keys.iter().collect();
    let further = others.iter().flat_map(|(_, found)| found.link.stray_keys());
    let further: Vec<_> = further.filter(|key| seen.insert(key)).cloned().collect();
    let mut joined = first.clone().into_owned();
    let named = further.iter().map(|key| quoted(key)).collect::<Vec<_>>().join(", ");
    let count = others.len();
    joined.message += &match extent {
        _ if further.is_empty() => format!(" (and {count} more below)"),
        Extent::Map => format!(" (likewise {named})"),
        Extent::List => format!(" (and {count} more below, also with {named})"),
    };
    if let Extent::List = extent {
        joined.related(&last.origin, "the last of them");
    }
    let help = joined.help.take().unwrap_or_default();
    joined.help([QUESTION, help.trim_start_matches(QUESTION)].concat());
    let below = run.iter().filter_map(Stray::of).flat_map(|it| &it.strays.below).cloned().collect();
    let keys = [&*own.keys, &further].concat();
    joined.link(Link::Stray(Strays { keys, below, ..own.clone() }));
    Some((*span, Cow::Owned(joined)))
}

/// The text from the start of the earlier place's line up to the later place, and the earlier
/// place's offset in it.
fn between(one: Span, other: Span, sources: &Sources) -> Option<(&str, usize)> {
    let text = &sources.get(one.source).filter(|_| one.source == other.source)?.text;
    let (start, end) = (one.min(other).range().start, one.max(other).range().start);
    let before = text.get(text.ceil_char_boundary(start.saturating_sub(REACH))..start)?;
    let offset = before.rsplit('\n').next()?.len();
    Some((text.get(start - offset..end).filter(|_| end - start <= REACH)?, offset))
}

/// Where a line's content starts, behind the dashes of a list too.
fn depth(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t', '-']).len()
}

/// Whether the second key is on the next line with any content.
pub(super) fn is_next_key(one: Span, other: Span, sources: &Sources) -> bool {
    let is_blank = |line: &str| line.trim_start().chars().next().is_none_or(|it| it == '#');
    between(one, other, sources).is_some_and(|(text, _)| text.split('\n').skip(1).all(is_blank))
}

/// Whether the second key is the next one in the map of the first.
fn are_neighbours(one: Span, other: Span, sources: &Sources) -> bool {
    let Some((text, column)) = between(one, other, sources) else { return false };
    let Some((above, indentation)) = text.rsplit_once('\n') else {
        return text.get(column..).is_some_and(|it| it.matches(':').count() == 1);
    };
    let is_inside = |line: &str| {
        depth(line) > column || line.trim_start().chars().next().is_none_or(|it| "#]}".contains(it))
    };
    indentation.len() == column
        && indentation.trim().is_empty()
        && above.split('\n').skip(1).all(is_inside)
}
