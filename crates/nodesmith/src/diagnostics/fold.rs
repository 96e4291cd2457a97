//! Making one finding of all that one mistake causes.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use nodesmith_model::input_rules::UNSAFE_TEXT;
use nodesmith_model::{
    Diagnostic, Link, Rule, Severity, Sources, Span, Strays, plain_spelling, quoted,
};

use super::entries::Entries;
use super::{allow, runs};

/// A message of this many bytes names no further effect.
const LONGEST_MESSAGE: usize = 500;

pub(super) type Placed<'r> = (Option<Span>, Cow<'r, Diagnostic>);

/// A finding's place and index.
type Cause = (Span, usize);

/// For each key, the findings that keep it from being read, in the order of their places.
#[derive(Default)]
struct Causes(HashMap<String, Vec<Cause>>);

impl Causes {
    fn add<'k>(&mut self, keys: impl IntoIterator<Item = &'k String>, cause: Cause) {
        for key in keys {
            self.0.entry(plain_spelling(key)).or_default().push(cause);
        }
    }

    /// Those of each key that are next before and after `place`.
    fn nearest(&self, keys: &[String], place: Span) -> Vec<Cause> {
        let lists = keys.iter().filter_map(|key| self.0.get(&plain_spelling(key)));
        let nearest = lists.flat_map(|causes| {
            let after = causes.partition_point(|(at, _)| *at < place);
            causes.iter().skip(after.saturating_sub(1)).take(2)
        });
        nearest.copied().collect()
    }
}

/// Works on findings that are in the order of their places, and keeps them so.
pub(super) struct Folder<'f> {
    pub(super) sources: &'f Sources,
    pub(super) allowed: &'f [&'f Rule],
    pub(super) entries: Entries<'f>,
}

impl Folder<'_> {
    /// An effect is shown at its cause, so a comment there allows it too.
    pub(super) fn without_allowed<'r>(&mut self, findings: Vec<Placed<'r>>) -> Vec<Placed<'r>> {
        let causes = self.causes(&findings);
        let is_kept = |((span, found), cause): &(Placed<'_>, Option<Cause>)| {
            !self.allows(found, *span) && !cause.is_some_and(|(at, _)| self.allows(found, Some(at)))
        };
        findings.into_iter().zip(causes).filter(is_kept).map(|(finding, _)| finding).collect()
    }

    fn allows(&self, found: &Diagnostic, at: Option<Span>) -> bool {
        allow::covers(found.rule, at, self.allowed, self.sources)
    }

    pub(super) fn fold<'r>(&mut self, findings: Vec<Placed<'r>>) -> Vec<Placed<'r>> {
        let findings = without_moot_values(findings, self.sources);
        let places = findings.chunk_by(|(one, _), (other, _)| one.is_some() && one == other);
        let distinct = places.flat_map(|place| without_restatements(place, self.sources)).collect();
        let joined = runs::join(distinct, self.sources, &mut self.entries);
        self.join_effects(joined)
    }

    /// For each finding that follows from a field's absence, the place and index of the one that
    /// tells why it is absent.
    fn causes(&mut self, findings: &[Placed<'_>]) -> Vec<Option<Cause>> {
        let (mut losses, mut strays) = (Causes::default(), Causes::default());
        for (index, (span, found)) in findings.iter().enumerate() {
            let Some(span) = *span else { continue };
            losses.add(found.link.keys(), (span, index));
            if let Link::Stray(Strays { keys, below, .. }) = &found.link {
                strays.add(keys.iter().chain(below), (span, index));
            }
        }
        let cause_of = |(index, (span, found)): (usize, &Placed<'_>)| {
            let span = (*span)?;
            let candidates = match &found.link {
                Link::Lacks(names) => losses.nearest(names, span),
                Link::Misses(names) => strays.nearest(names, span),
                Link::Emptied => {
                    let (at, next) = findings.get(index + 1)?;
                    let at = at.filter(|at| runs::is_next_key(span, *at, self.sources))?;
                    return matches!(next.link, Link::Stray(_)).then_some((at, index + 1));
                }
                _ => return None,
            };
            candidates.into_iter().find(|(at, _)| self.entries.are_nested(*at, span))
        };
        findings.iter().enumerate().map(cause_of).collect()
    }

    /// Folds each such finding into its cause.
    fn join_effects<'r>(&mut self, mut findings: Vec<Placed<'r>>) -> Vec<Placed<'r>> {
        let links = self.causes(&findings);
        let refuses = |(_, found): &Placed<'_>| {
            found.severity == Severity::Error && matches!(found.link, Link::Loses(_))
        };
        let refusals: Vec<_> = findings.iter().map(refuses).collect();
        for (effect, link) in links.iter().enumerate() {
            let Some((at, cause)) = *link else { continue };
            let is_refusal = refusals.get(cause) == Some(&true);
            let Ok([(_, effect), (_, cause)]) = findings.get_disjoint_mut([effect, cause]) else {
                continue;
            };
            // An input that is refused has no effects. One that is accepted really has this one.
            if !is_refusal && !self.allows(effect, Some(at)) {
                let cause = cause.to_mut();
                if cause.message.len() < LONGEST_MESSAGE {
                    cause.message = format!("{}; {}", cause.message, effect.message);
                }
                if effect.severity > cause.severity || !effect.rule.can_be_allowed {
                    (cause.severity, cause.rule) =
                        (effect.severity.max(cause.severity), effect.rule);
                }
            }
        }
        findings
            .into_iter()
            .zip(links)
            .filter(|(_, cause)| cause.is_none())
            .map(|it| it.0)
            .collect()
    }
}

/// Leaves out what is wrong with the value of a key that is refused itself.
fn without_moot_values<'r>(mut findings: Vec<Placed<'r>>, sources: &Sources) -> Vec<Placed<'r>> {
    let refusals = findings.iter().filter(|(_, found)| {
        found.severity == Severity::Error
            && !matches!(found.link, Link::ValueOf(_) | Link::Lacks(_))
    });
    let refused: HashSet<_> = refusals.filter_map(|(span, _)| *span).collect();
    findings.retain(|(_, found)| match &found.link {
        // All the entries of one flag have the flag's place.
        Link::ValueOf(key) => !sources
            .locate(key)
            .is_some_and(|at| refused.contains(&at) && !written(at, sources).contains(['=', '<'])),
        _ => true,
    });
    findings
}

fn written(place: Span, sources: &Sources) -> &str {
    sources.get(place.source).and_then(|source| source.text.get(place.range())).unwrap_or_default()
}

/// Of several findings at one place, those that do not merely refuse its value once more.
fn without_restatements<'r>(place: &[Placed<'r>], sources: &Sources) -> Vec<Placed<'r>> {
    let mut kept = place.to_vec();
    let Some(((Some(span), _), [_, ..])) = place.split_first() else { return kept };
    let written = written(*span, sources);
    let value = quoted(written.trim_matches(['"', '\'']));
    // A list of pairs may hold several mistakes.
    let is_one_value = !written.contains('=');
    let is_error = |found: &Diagnostic| found.severity == Severity::Error;
    // Higher ranks give way to an error of a lower one.
    let rank = |found: &Diagnostic| match found.link {
        Link::Restates if !is_error(found) => 3,
        Link::Restates if is_one_value || found.message.contains(&value) => 1,
        _ if found.rule.name == UNSAFE_TEXT.name => 2,
        _ if !is_error(found) && found.message.contains(&value) => 3,
        _ => 0,
    };
    let best = kept.iter().filter(|(_, it)| is_error(it)).map(|(_, it)| rank(it)).min();
    if let Some(best) = best {
        kept.retain(|(_, found)| rank(found) <= best);
        kept.dedup_by(|(_, one), (_, other)| rank(one) == 1 && rank(other) == 1);
    }
    kept
}
