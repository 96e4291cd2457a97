//! What is wrong with an input. Printing it is someone else's job.

use std::collections::BTreeSet;

use crate::input_rules::INVALID_VALUE;
use crate::{Budget, Field, Origin, Rule, Sourced, keywords};

keywords! {
    /// How much a fault matters.
    pub enum Severity as "a severity" {
        /// Anything else worth knowing.
        Note = "note",
        /// The node joins misconfigured, or the outcome depends on something the input does not show.
        Warning = "warning",
        /// The input is refused, or the node never joins.
        Error = "error",
    }
}

/// One fault. Its text names no pool unless it must, so that a fault that many pools inherit is
/// shown once.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub origin: Origin,
    /// What is wrong, starting in lower case and without a full stop.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// Another place that has a part in it, and what part.
    pub related: Option<(Origin, String)>,
    pub link: Link,
}

/// How a fault bears on others, so that all that one mistake causes can be shown as one.
#[derive(Clone, Debug, Default)]
pub enum Link {
    #[default]
    None,
    /// It keeps the field of this name from being read.
    Loses(String),
    /// It is about keys that do not belong in their map and are no typos of any that do.
    Stray(Strays),
    /// It may be there only because a field of one of these names is absent.
    Lacks(Vec<String>),
    /// Its map lacks these keys, which may have strayed elsewhere.
    Misses(Vec<String>),
    /// Its key has no value, so strays right after it were meant for that.
    Emptied,
    /// It is about the value of the key at this place, and is moot if that key is refused.
    ValueOf(Origin),
    /// It refuses a copy of a value, which another fault may refuse where it is written.
    Restates,
}

/// Keys that are out of place. Those that follow one another are one mistake.
#[derive(Clone, Debug, Default)]
pub struct Strays {
    pub keys: Vec<String>,
    /// The keys below them. A key that is indented too little takes those after it along.
    pub below: Vec<String>,
    /// A map or list in which all strays are one mistake, wherever they stand.
    pub group: Option<Origin>,
    /// The list whose entry has them. The same key in its next entry is the same mistake.
    pub list: Option<Origin>,
}

impl Link {
    pub fn stray(key: &str, group: Option<Origin>) -> Self {
        Self::Stray(Strays { keys: vec![key.into()], group, ..Strays::default() })
    }

    /// The keys that the fault keeps from being read.
    pub fn keys(&self) -> &[String] {
        if let Self::Loses(key) = self { std::slice::from_ref(key) } else { self.stray_keys() }
    }

    /// The keys that the fault finds out of place.
    pub fn stray_keys(&self) -> &[String] {
        if let Self::Stray(strays) = self { &strays.keys } else { &[] }
    }
}

impl Diagnostic {
    pub fn help(&mut self, help: impl Into<String>) -> &mut Self {
        self.help = Some(help.into());
        self
    }

    pub fn related(&mut self, origin: &Origin, label: impl Into<String>) -> &mut Self {
        self.related = Some((origin.clone(), label.into()));
        self
    }

    pub fn link(&mut self, link: Link) -> &mut Self {
        self.link = link;
        self
    }

    /// For an unknown `key`, with the field that it looks like a typo of.
    pub fn unknown(&mut self, key: &str, meant: Option<&str>) -> &mut Self {
        self.link(meant.map_or_else(|| Link::stray(key, None), |meant| Link::Loses(meant.into())))
    }

    /// Says that the fault follows from the absence of one of the fields at `paths`, as in `a.b`.
    pub fn for_lack_of<'p>(&mut self, paths: impl IntoIterator<Item = &'p str>) -> &mut Self {
        let names = paths.into_iter().flat_map(|path| path.split('.'));
        self.link(Link::Lacks(names.map(str::to_owned).collect()))
    }
}

/// Why a piece of text is not a value of some type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    pub message: String,
    pub help: String,
}

impl Invalid {
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), help: help.into() }
    }
}

impl std::fmt::Display for Invalid {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}; {}", self.message, self.help)
    }
}

impl std::error::Error for Invalid {}

/// A user's text as a message shows it: in backticks, on one line, and cut if it is long.
pub fn quoted(text: &str) -> String {
    const LONGEST: usize = 100;
    let mut shown = String::from("`");
    for (index, character) in text.chars().enumerate().take(LONGEST + 1) {
        match character {
            _ if index == LONGEST => shown.push('…'),
            ' ' => shown.push(character),
            _ if character.is_control() || character.is_whitespace() => {
                shown.extend(character.escape_default())
            }
            _ => shown.push(character),
        }
    }
    shown + "`"
}

/// Collects everything that a run finds, so that no stage stops at its first fault.
#[derive(Default)]
pub struct Report {
    diagnostics: Vec<Diagnostic>,
    budget: Option<Budget>,
    errors: usize,
    secrets: Vec<Origin>,
    unchecked: BTreeSet<String>,
}

impl Report {
    /// A report that holds at most one diagnostic more than the budget's: each further one takes
    /// the place of the last. Its owner must treat a report that is past the budget as an error.
    pub fn within(budget: Option<Budget>) -> Self {
        Self { budget, ..Self::default() }
    }

    pub fn budget(&self) -> Option<Budget> {
        self.budget
    }

    pub fn add(
        &mut self,
        severity: Severity,
        rule: &'static Rule,
        origin: &Origin,
        message: impl Into<String>,
    ) -> &mut Diagnostic {
        self.errors += usize::from(severity == Severity::Error);
        let (origin, message) = (origin.clone(), message.into());
        let (help, related, link) = Default::default();
        let diagnostic = Diagnostic { rule, severity, origin, message, help, related, link };
        self.diagnostics.truncate(self.budget.map_or(usize::MAX, |budget| budget.diagnostics));
        self.diagnostics.push_mut(diagnostic)
    }

    pub fn error(
        &mut self,
        rule: &'static Rule,
        origin: &Origin,
        message: impl Into<String>,
    ) -> &mut Diagnostic {
        self.add(Severity::Error, rule, origin, message)
    }

    pub fn warning(
        &mut self,
        rule: &'static Rule,
        origin: &Origin,
        message: impl Into<String>,
    ) -> &mut Diagnostic {
        self.add(Severity::Warning, rule, origin, message)
    }

    pub fn note(
        &mut self,
        rule: &'static Rule,
        origin: &Origin,
        message: impl Into<String>,
    ) -> &mut Diagnostic {
        self.add(Severity::Note, rule, origin, message)
    }

    /// Keeps a parsed value, or reports why the text at `origin` is not one.
    pub fn accept<T>(&mut self, origin: &Origin, parsed: Result<T, Invalid>) -> Option<T> {
        parsed
            .map_err(|invalid| {
                self.error(&INVALID_VALUE, origin, invalid.message).help(invalid.help)
            })
            .ok()
    }

    /// What `convert` makes of `text`, with the same origin. A refusal is reported there.
    pub fn convert<T>(
        &mut self,
        text: &Sourced<String>,
        convert: impl FnOnce(&str) -> Result<T, Invalid>,
    ) -> Field<T> {
        self.accept(&text.origin, convert(text)).map(|value| text.origin.of(value))
    }

    /// How many errors there are so far. Comparing two counts tells whether a step went well.
    pub fn errors(&self) -> usize {
        self.errors
    }

    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The diagnostics that were added when there were `count` or more.
    pub fn since(&mut self, count: usize) -> &mut [Diagnostic] {
        self.diagnostics.get_mut(count..).unwrap_or_default()
    }

    /// Keeps the text at `origin` out of every excerpt.
    pub fn conceal(&mut self, origin: Origin) {
        self.secrets.push(origin);
    }

    pub fn secrets(&self) -> &[Origin] {
        &self.secrets
    }

    /// Records something that could not be checked and why, as in "capacity: the machine type is
    /// not known". A pass lists these, so that it is not mistaken for a full one.
    pub fn unchecked(&mut self, what: &str) {
        if !self.unchecked.contains(what) {
            self.unchecked.insert(what.to_owned());
        }
    }

    pub fn all_unchecked(&self) -> impl Iterator<Item = &str> {
        self.unchecked.iter().map(String::as_str)
    }
}
