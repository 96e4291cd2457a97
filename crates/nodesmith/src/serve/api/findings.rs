//! A resource's diagnostics by field. The API server sends no file, so a line would mean nothing.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use nodesmith_model::input_rules::{MISSING_FACT, UNKNOWN_FIELD};
use serde_json::Value;

use crate::{Diagnostic, Input, Options, Severity};

pub(super) struct Finding {
    pub(super) diagnostic: Diagnostic,
    /// Such as `spec.template.spec.taints[0].key`.
    path: String,
    /// The hash of what the field holds.
    value: u64,
}

impl Finding {
    pub(super) fn is_error(&self) -> bool {
        self.diagnostic.severity == Severity::Error
    }

    pub(super) fn sentence(&self) -> String {
        super::sentence(Some(self.path.as_str()).filter(|path| !path.is_empty()), &self.diagnostic)
    }
}

pub(super) fn findings(resource: &Value, options: &Options) -> Vec<Finding> {
    let checked = crate::check(&[Input::new("resource", format!("{resource:#}"))], options);
    let mut lines = Vec::new();
    list_lines(resource, None, Step::Root, &mut lines);
    let finding = |diagnostic: &Diagnostic| {
        let line = diagnostic.location.as_ref().and_then(|at| at.line.checked_sub(1));
        let mut hasher = DefaultHasher::new();
        line.and_then(|index| lines.get(index)).map(|line| line.value).hash(&mut hasher);
        let path = path(&lines, line);
        let mut diagnostic = diagnostic.clone();
        if diagnostic.code == UNKNOWN_FIELD.name && has_schema(&path) {
            // The API server has let it through, so the cluster's Karpenter is newer than nodesmith.
            diagnostic.severity = diagnostic.severity.min(Severity::Warning);
        }
        Finding { diagnostic, path, value: hasher.finish() }
    };
    checked.diagnostics.iter().filter(|it| it.code != MISSING_FACT.name).map(finding).collect()
}

/// Whether Karpenter's CRDs list the fields at this place.
fn has_schema(path: &str) -> bool {
    !["spec.userData", "spec.kubelet"].iter().any(|free| path.starts_with(free))
}

/// Turns each error of `found` that is one of those `before` into a warning.
pub(super) fn excuse(found: &mut [Finding], before: &[Finding]) {
    let mut before: Vec<_> = before.iter().filter(|it| it.is_error()).collect();
    for likeness in [Likeness::Words, Likeness::Value, Likeness::WordsWithoutSizes] {
        let mut unclaimed: HashMap<_, Vec<_>> = HashMap::new();
        for old in before {
            unclaimed.entry(likeness.of(old)).or_default().push(old);
        }
        for new in found.iter_mut().filter(|it| it.is_error()) {
            if unclaimed.get_mut(&likeness.of(new)).and_then(Vec::pop).is_some() {
                new.diagnostic.severity = Severity::Warning;
                new.diagnostic.message.insert_str(0, "an error from before this change: ");
            }
        }
        before = unclaimed.into_values().flatten().collect();
    }
}

/// The ways in which two errors of one rule at one field are the same error.
#[derive(Clone, Copy)]
enum Likeness {
    /// They say the same.
    Words,
    /// The field is untouched, though other fields have changed the message.
    Value,
    /// They differ in a figure, as when a payload shrinks and is still too large.
    WordsWithoutSizes,
}

impl Likeness {
    fn of(self, finding: &Finding) -> (&'static str, String, String) {
        let Finding { diagnostic, path, value } = finding;
        let without_digits = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
        let detail = match self {
            Self::Words => diagnostic.message.clone(),
            Self::Value => value.to_string(),
            Self::WordsWithoutSizes => {
                // What stands in backticks is the user's text, in which a digit matters.
                let parts = diagnostic.message.split('`').zip([false, true].into_iter().cycle());
                parts
                    .map(|(it, quoted)| if quoted { it.into() } else { without_digits(it) })
                    .collect()
            }
        };
        // An item of a list stays the same when others are added before it.
        let field = path.split('[').map(|part| part.split_once(']').map_or(part, |(_, rest)| rest));
        (diagnostic.code, field.collect(), detail)
    }
}

/// One line of a value in indented JSON.
#[derive(Clone, Copy)]
struct Line<'v> {
    parent: Option<usize>,
    step: Step<'v>,
    value: &'v Value,
}

#[derive(Clone, Copy)]
enum Step<'v> {
    Root,
    Key(&'v str),
    Index(usize),
}

fn list_lines<'v>(
    value: &'v Value,
    parent: Option<usize>,
    step: Step<'v>,
    lines: &mut Vec<Line<'v>>,
) {
    let (line, index) = (Line { parent, step, value }, lines.len());
    lines.push(line);
    for (key, entry) in value.as_object().into_iter().flatten() {
        list_lines(entry, Some(index), Step::Key(key), lines);
    }
    for (position, item) in value.as_array().into_iter().flatten().enumerate() {
        list_lines(item, Some(index), Step::Index(position), lines);
    }
    // A map or list that holds anything closes on a line of its own.
    if lines.len() > index + 1 {
        lines.push(line);
    }
}

fn path(lines: &[Line<'_>], index: Option<usize>) -> String {
    const LONGEST_KEY: usize = 320;
    let Some(line) = index.and_then(|index| lines.get(index)) else { return String::new() };
    let parent = path(lines, line.parent);
    match line.step {
        Step::Root => parent,
        Step::Index(position) => format!("{parent}[{position}]"),
        Step::Key(key) => {
            let dot = if parent.is_empty() { "" } else { "." };
            format!("{parent}{dot}{key:.LONGEST_KEY$}")
        }
    }
}
