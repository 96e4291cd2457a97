//! TOML both ways. Text is never passed through, because a node may read only TOML 1.0.

use std::ops::Range;
use std::sync::Arc;

use ::toml::Spanned;
use ::toml::de::{DeTable, DeValue};
use nodesmith_model::input_rules::{INVALID_VALUE, SYNTAX};
use nodesmith_model::{Origin, Report, Setting, Settings, Sourced, quoted};
use serde::Serialize;

use crate::EncodeError;

pub fn write(value: &impl Serialize) -> Result<String, EncodeError> {
    Ok(::toml::to_string(value)?)
}

/// Reads TOML that stands in a string of another document.
pub fn read(text: &Sourced<String>, report: &mut Report) -> Option<Settings> {
    let mut reader = TomlReader { host: Arc::new(text.clone()), report };
    match DeTable::parse(text) {
        Ok(table) => Some(reader.table(table.into_inner())),
        Err(error) => {
            let place = reader.origin(error.span().unwrap_or_default());
            let (message, help) = match repeated_table(text, &error) {
                Some(header) => (
                    format!("the table {} is defined twice", quoted(header)),
                    "TOML takes each table once: move these keys under its first header",
                ),
                None => (
                    format!("this is not valid TOML: {}", error.message()),
                    "correct the TOML at this place",
                ),
            };
            report.error(&SYNTAX, &place, message).help(help);
            None
        }
    }
}

fn repeated_table<'t>(text: &'t str, error: &::toml::de::Error) -> Option<&'t str> {
    let at = error.span().filter(|_| error.message().contains("duplicate key"))?.start;
    let line_start = text.get(..at)?.rfind('\n').map_or(0, |newline| newline + 1);
    Some(text.get(line_start..)?.lines().next()?.trim_start().strip_prefix('[')?.split_once(']')?.0)
}

struct TomlReader<'r> {
    host: Arc<Sourced<String>>,
    report: &'r mut Report,
}

impl TomlReader<'_> {
    fn origin(&self, range: Range<usize>) -> Origin {
        Origin::embedded(Arc::clone(&self.host), range)
    }

    fn table(&mut self, table: DeTable<'_>) -> Settings {
        let entries = table.into_iter().filter_map(|(key, value)| {
            Some((self.origin(key.span()).of(key.into_inner().into_owned()), self.value(value)?))
        });
        entries.collect()
    }

    fn value(&mut self, value: Spanned<DeValue<'_>>) -> Option<Sourced<Setting>> {
        let origin = self.origin(value.span());
        let setting = match value.into_inner() {
            DeValue::String(text) => Some(Setting::Text(text.into_owned())),
            DeValue::Boolean(value) => Some(Setting::Bool(value)),
            DeValue::Integer(number) => {
                i64::from_str_radix(number.as_str(), number.radix()).ok().map(Setting::Integer)
            }
            DeValue::Float(number) => number.as_str().parse().ok().map(Setting::Float),
            DeValue::Array(items) => {
                Some(Setting::List(items.into_iter().filter_map(|item| self.value(item)).collect()))
            }
            DeValue::Table(table) => Some(Setting::Map(self.table(table))),
            DeValue::Datetime(_) => None,
        };
        if setting.is_none() {
            self.report
                .error(&INVALID_VALUE, &origin, "no setting takes a date or a number this large")
                .help("put it in quotes if it is meant as text");
        }
        setting.map(|value| Sourced { value, origin })
    }
}
