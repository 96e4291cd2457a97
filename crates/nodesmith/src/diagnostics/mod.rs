//! Findings with their places in the input, ready to be shown.

mod allow;
mod entries;
mod excerpt;
mod fold;
pub(crate) mod mask;
mod runs;
mod text;

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::ops::Deref;

use nodesmith_model::{Origin, Report, Rule, Severity, Sources, Span};
use serde::Serialize;

use self::entries::Entries;
use self::excerpt::Excerpt;
use self::fold::Folder;
pub use self::mask::in_text as mask_secrets;
use crate::rules::NO_POOL;

/// One finding. Nothing in it shows a secret.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "serve", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Diagnostic {
    /// How much it matters.
    #[cfg_attr(feature = "serve", schemars(schema_with = "crate::serve::severity_schema"))]
    pub severity: Severity,
    /// The name of the [`Rule`] that found it.
    pub code: &'static str,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// Where it is. `None` for a value that no file holds, such as an option's.
    #[serde(flatten)]
    pub location: Option<Location>,
    /// Another place that has a part in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub related: Option<Related>,
    /// Whether it, or a finding folded into it, may have kept some of an input from being read.
    #[serde(skip)]
    leaves_input_unread: bool,
}

/// A place in an input.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "serve", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Location {
    /// The input's name, followed by the way to a decoded part, as in `plan.json › web › part 2`.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// The column after the last character on that line.
    pub end_column: usize,
    /// For a decoded part, where its encoded form stands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decoded_from: Option<Box<Location>>,
    #[serde(skip)]
    excerpt: Excerpt,
}

impl Location {
    /// The place in the input file itself, which an editor can open.
    pub fn in_input(&self) -> &Self {
        self.decoded_from.as_deref().map_or(self, Self::in_input)
    }
}

/// A second place in a diagnostic.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "serve", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Related {
    /// What part the place has.
    pub message: String,
    /// The place.
    #[serde(flatten)]
    pub location: Location,
}

/// All findings of a run in the order of their places, each once. It prints as text with excerpts.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "serve", derive(schemars::JsonSchema))]
pub struct Diagnostics(Vec<Diagnostic>);

fn leaves_input_unread(found: &nodesmith_model::Diagnostic) -> bool {
    found.severity == Severity::Error
        && (!found.rule.can_be_allowed || found.rule.name == NO_POOL.name)
}

impl Diagnostics {
    /// Whether any of them is an error.
    pub fn has_errors(&self) -> bool {
        self.count(Severity::Error) > 0
    }

    /// Whether an error may have kept some of an input from being read.
    pub(crate) fn leave_input_unread(&self) -> bool {
        self.iter().any(|diagnostic| diagnostic.leaves_input_unread)
    }

    /// Only such errors, and those that `earlier` does not have.
    pub(crate) fn errors_since(mut self, earlier: &Self) -> Self {
        let known: HashSet<_> = earlier.iter().map(|diagnostic| &diagnostic.message).collect();
        self.0.retain(|it| {
            it.leaves_input_unread || it.severity == Severity::Error && !known.contains(&it.message)
        });
        self
    }

    /// How many of them have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.iter().filter(|diagnostic| diagnostic.severity == severity).count()
    }

    /// The same text as `to_string`, with a terminal's colours.
    pub fn to_coloured_string(&self) -> String {
        text::render(self, &annotate_snippets::Renderer::styled())
    }

    /// Joins the findings of several runs. One that found no pool is no fault if another found some.
    pub(crate) fn combine(runs: Vec<Self>, pools: usize) -> Self {
        let mut all: Vec<_> = runs.into_iter().flat_map(|run| run.0).collect();
        all.retain(|diagnostic| pools == 0 || diagnostic.code != NO_POOL.name);
        let mut seen = HashSet::new();
        all.retain(|diagnostic| {
            let place =
                diagnostic.location.as_ref().map(|at| (at.file.clone(), at.line, at.column));
            seen.insert((place, diagnostic.message.clone()))
        });
        Self(all)
    }

    pub(crate) fn collect(report: &Report, sources: &Sources, allowed: &[&Rule]) -> Self {
        let located =
            report.diagnostics().iter().map(|found| (sources.locate(&found.origin), found));
        let mut all: Vec<_> = located.collect();
        all.sort_by_key(|(span, found)| (*span, found.rule.name, &found.message));
        all.dedup_by_key(|(span, found)| (*span, found.rule.name, &found.message));
        let all = all.into_iter().map(|(span, found)| (span, Cow::Borrowed(found))).collect();
        let entries = Entries::new(sources, report.budget());
        let mut folder = Folder { sources, allowed, entries };
        let kept = folder.without_allowed(all);
        if kept.is_empty() {
            return Self::default();
        }
        let is_unread = kept.iter().any(|(_, found)| leaves_input_unread(found));
        let (folded, locator) = (folder.fold(kept), Locator::new(report, sources));
        let mut shown =
            Self(folded.iter().map(|(span, found)| locator.diagnostic(*span, found)).collect());
        // An error is folded only into another error, which then has to stand for it.
        if is_unread && !shown.leave_input_unread() {
            shown
                .0
                .iter_mut()
                .for_each(|it| it.leaves_input_unread = it.severity == Severity::Error);
        }
        shown
    }
}

impl Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::render(self, &annotate_snippets::Renderer::plain()))
    }
}

impl std::error::Error for Diagnostics {}

/// Turns spans into locations whose excerpts show no secret.
struct Locator<'s> {
    sources: &'s Sources,
    /// Sorted.
    secrets: Vec<Span>,
}

impl<'s> Locator<'s> {
    fn new(report: &Report, sources: &'s Sources) -> Self {
        let mut secrets: Vec<_> =
            report.secrets().iter().filter_map(|origin| sources.locate(origin)).collect();
        secrets.extend(sources.sensitive());
        secrets.sort_unstable();
        secrets.dedup();
        Self { sources, secrets }
    }

    fn diagnostic(&self, span: Option<Span>, found: &nodesmith_model::Diagnostic) -> Diagnostic {
        let leaves_input_unread = leaves_input_unread(found);
        let related = found.related.iter().map(|(origin, _)| origin);
        if related.chain([&found.origin]).any(|origin| self.sources.is_sensitive(origin)) {
            // A message quotes the values that it takes for harmless.
            return Diagnostic {
                severity: found.severity,
                code: found.rule.name,
                message: "this rule finds a fault in a value that Terraform marks as sensitive"
                    .into(),
                help: Some(format!(
                    "{} For the details, check the value itself as a file.",
                    found.rule.reason
                )),
                location: span.and_then(|span| self.location(span)),
                related: None,
                leaves_input_unread,
            };
        }
        let message = mask::in_message(&found.message);
        let related = found.related.as_ref().and_then(|(origin, message)| {
            let other = self.sources.locate(origin).filter(|other| Some(*other) != span)?;
            Some(Related { message: mask::in_message(message), location: self.location(other)? })
        });
        Diagnostic {
            severity: found.severity,
            code: found.rule.name,
            message: match option_of(&found.origin) {
                Some(option) => format!("{message} (from `{option}`)"),
                None => message,
            },
            help: found.help.as_deref().map(mask::in_message),
            location: span.and_then(|span| self.location(span)),
            related,
            leaves_input_unread,
        }
    }

    fn location(&self, span: Span) -> Option<Location> {
        let source = self.sources.get(span.source)?;
        let start = source.position(span.range().start);
        let (excerpt, width) = Excerpt::new(&source.text, span, &self.secrets);
        let file = source.name.clone();
        let container = source.container.as_ref().and_then(|outer| self.sources.locate(outer));
        Some(Location {
            file,
            line: start.line,
            column: start.column,
            end_column: start.column + width,
            decoded_from: container.and_then(|outer| self.location(outer)).map(Box::new),
            excerpt,
        })
    }
}

fn option_of(origin: &Origin) -> Option<&'static str> {
    match origin {
        Origin::Argument(option) => Some(option),
        Origin::Derived(derivation) => option_of(&derivation.from),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use nodesmith_model::input_rules::{MISSING_FIELD, UNKNOWN_FIELD};

    use super::*;

    #[test]
    fn a_fold_keeps_the_fact_that_input_was_left_unread() {
        let mut sources = Sources::default();
        let id = sources.add("f".into(), "nmae: a\nb: c\n".into());
        let at = |range| Origin::Input(Span::new(id, range));
        let mut report = Report::default();
        report.error(&UNKNOWN_FIELD, &at(0..4), "typo").unknown("nmae", Some("name"));
        assert!(!Diagnostics::collect(&report, &sources, &[]).leave_input_unread());
        report.error(&MISSING_FIELD, &at(8..9), "gap").for_lack_of(["name"]);
        let shown = Diagnostics::collect(&report, &sources, &[]);
        assert!(shown.len() == 1 && shown.leave_input_unread());
    }
}
