//! Reporting the keys that a map should not have, and those that it lacks.

use nodesmith_model::input_rules::{MISSING_FIELD, UNKNOWN_FIELD};
use nodesmith_model::{Link, Origin, Report, Secret, Severity, Strays, quoted};

use super::Reader;
use crate::{Content, Value};

/// How many unknown keys one message names.
const MOST_NAMED: usize = 12;

/// How a map differs from its schema.
pub(super) struct Misfit<'d> {
    pub(super) map: Value<'d>,
    /// Each unknown entry, with the field that it looks like a typo of.
    pub(super) unknown: Vec<(Value<'d>, Option<&'static str>)>,
    /// The required fields that it lacks.
    pub(super) absent: Vec<&'static str>,
}

impl Misfit<'_> {
    /// `earlier` is how many diagnostics there were before the map was read.
    pub(super) fn report(mut self, earlier: usize, reader: &mut Reader<'_>) {
        for (entry, meant) in &self.unknown {
            // Nothing tells that the text of a field with no known twin is not a secret.
            if meant.is_none_or(Secret::is_named_by) && entry.as_text().is_some() {
                reader.report.conceal(entry.origin());
            }
        }
        // One error stands for both the typo of a required field and its absence.
        let is_misspelt = |key: &&str| {
            self.map.get(key).is_none() && self.unknown.iter().any(|(_, it)| *it == Some(key))
        };
        let (misspelt, absent): (Vec<_>, _) = self.absent.iter().copied().partition(is_misspelt);
        self.absent = absent;
        let has_stray = self.unknown.iter().any(|(_, meant)| meant.is_none());
        let can_be_named = self.unknown.len() <= MOST_NAMED;
        let is_foreign = has_stray && misspelt.is_empty() && !self.absent.is_empty();
        if self.map.is_item() && is_foreign && can_be_named {
            return self.report_foreign_item(reader.report);
        }
        for (entry, meant) in &self.unknown {
            let is_required = meant.is_some_and(|key| misspelt.contains(&key));
            self.report_unknown(*entry, *meant, is_required, reader);
        }
        if !self.absent.is_empty() {
            self.report_absent(earlier, reader.report);
        }
    }

    fn report_unknown(
        &self,
        entry: Value<'_>,
        meant: Option<&str>,
        is_required: bool,
        reader: &mut Reader<'_>,
    ) {
        let Some(severity) = reader.dialect.unknown_fields else { return };
        let owner = reader.dialect.owner;
        let help = match (meant, severity) {
            (Some(key), _) => format!("did you mean `{key}`?"),
            (None, Severity::Error) => {
                format!("check its indentation, or remove it: {owner} refuses it")
            }
            (None, _) => format!("check where it belongs, or remove it: {owner} ignores it"),
        };
        let message = format!("unknown field {} in {}", quoted(entry.key()), self.map.name());
        let (severity, rule) = if is_required {
            (Severity::Error, &MISSING_FIELD)
        } else {
            (severity, &UNKNOWN_FIELD)
        };
        let stray = || Strays {
            keys: vec![entry.key().into()],
            below: keys_below(entry),
            group: None,
            list: self.list(),
        };
        let link = meant.map_or_else(|| Link::Stray(stray()), |key| Link::Loses(key.into()));
        reader.report.add(severity, rule, &entry.key_origin(), message).help(help).link(link);
    }

    fn report_absent(&self, earlier: usize, report: &mut Report) {
        // Where a key's line is missing, what stood under it has strayed into the entry above.
        let mut strays = report.since(earlier).iter().map(|found| found.link.stray_keys());
        let mut keys = strays.find(|keys| !keys.is_empty()).unwrap_or_default().to_vec();
        keys.extend(self.absent.iter().map(|key| (*key).to_owned()));
        let message = format!("{} has {}", self.map.name(), self.lacking());
        report
            .error(&MISSING_FIELD, &self.map.origin(), message)
            .help(self.remedy())
            .link(Link::Misses(keys));
    }

    /// An entry with other keys in place of the required ones was meant for another list.
    fn report_foreign_item(&self, report: &mut Report) {
        let Some((first, _)) = self.unknown.first() else { return };
        let keys: Vec<_> = self.unknown.iter().map(|(entry, _)| entry.key().to_owned()).collect();
        let named: Vec<_> = keys.iter().map(|key| quoted(key)).collect();
        let (named, name) = (named.join(", "), self.map.name());
        let fields = if keys.len() == 1 { "field" } else { "fields" };
        let message = format!("unknown {fields} {named} in {name}, which has {}", self.lacking());
        report
            .error(&MISSING_FIELD, &first.key_origin(), message)
            .help(format!("move the entry to its own list, or {}", self.remedy()))
            .link(Link::Stray(Strays { keys, list: self.list(), ..Strays::default() }));
    }

    /// The list that the map is an entry of.
    fn list(&self) -> Option<Origin> {
        self.map.is_item().then(|| self.map.key_origin())
    }

    fn lacking(&self) -> String {
        format!("no `{}`", self.absent.join("` and no `"))
    }

    fn remedy(&self) -> String {
        format!("add `{}`", self.absent.join("` and `"))
    }
}

/// The keys that a map, or a list's last entry, may have taken from the map around it.
fn keys_below(value: Value<'_>) -> Vec<String> {
    let map = value.items().last().unwrap_or(value);
    map.entries().map(|entry| entry.key().into()).collect()
}

/// Links those `refused` entries of a free-form map that are strays or at the wrong depth: several
/// of them belong under a line that is missing. Each comes with the number of its diagnostic.
pub(super) fn join_refused(
    map: Value<'_>,
    refused: &[(usize, Value<'_>)],
    holds_maps: bool,
    report: &mut Report,
) {
    let is_astray = |(number, entry): &(usize, Value<'_>)| {
        matches!(entry.content(), Content::List | Content::Map) != holds_maps
            || report.diagnostics().get(*number).is_some_and(|it| matches!(it.link, Link::Stray(_)))
    };
    let astray: Vec<_> = refused.iter().filter(|entry| is_astray(entry)).collect();
    for (number, entry) in astray.iter().filter(|_| astray.len() > 1) {
        if let Some(found) = report.since(*number).first_mut() {
            found.link(Link::stray(entry.key(), Some(map.origin())));
        }
    }
}
