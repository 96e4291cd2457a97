//! From a document's values to typed ones, reporting every fault on the way.

mod misfit;
mod record;
mod shape;
mod values;

use std::str::FromStr;

use nodesmith_model::input_rules::{INVALID_VALUE, WRONG_TYPE};
use nodesmith_model::{Invalid, Link, Report, Severity};

pub use record::{Schema, camel_case};
pub use shape::Shape;
pub(crate) use values::whole_if_possible;

use crate::{Content, Value};

const FILL_IN: &str = "fill in the template first, as in `envsubst < FILE | nodesmith check -`";

/// A type that can be read from a document. As in Go, null is an empty string, list or map.
pub trait Read: Sized {
    /// Whether it is written as a map whose keys are the user's to choose.
    const IS_TABLE: bool = false;

    /// `None` means that the fault has been reported.
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self>;
}

/// Marks a type that is written as a string and read by its `FromStr`.
pub trait Textual: FromStr<Err = Invalid> {}

/// How a format's owner reads its files.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    /// The owner's name, for messages.
    pub owner: &'static str,
    pub keys: KeySpelling,
    /// An error if the owner refuses an unknown field, a warning if it ignores one, and `None`
    /// for a program's output, which gains fields all the time.
    pub unknown_fields: Option<Severity>,
}

/// Which spellings of a field's name count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeySpelling {
    Exact,
    /// As Go's `encoding/json` matches them.
    AnyCase,
    /// Any letter case is understood, with a warning: the owner accepts the file but may drop the
    /// field.
    PreferExact,
    /// `snake_case` as declared, or its `camelCase`. Numbers may be in quotes too.
    Protobuf,
}

/// The state of reading one document.
pub struct Reader<'r> {
    pub dialect: Dialect,
    pub report: &'r mut Report,
}

impl Dialect {
    pub fn read<T: Read>(self, value: Value<'_>, report: &mut Report) -> Option<T> {
        T::read(value, &mut Reader { dialect: self, report })
    }
}

impl Reader<'_> {
    /// The string that `value` must be.
    pub fn text<'d>(&mut self, value: Value<'d>) -> Option<&'d str> {
        match value.content() {
            Content::Text(text) => Some(text),
            Content::Null => Some(""),
            Content::List | Content::Map => self.wrong_type(
                value,
                "text",
                "write one value; quote it if it starts with `{` or `[`",
            ),
            _ => {
                let help = format!("put it in quotes: \"{}\"", value.as_written());
                self.wrong_type(value, "text", &help)
            }
        }
    }

    /// The items of the list that `value` must be.
    pub fn items<'d>(
        &mut self,
        value: Value<'d>,
    ) -> Option<impl Iterator<Item = Value<'d>> + use<'d>> {
        match value.content() {
            Content::List | Content::Null => Some(value.items()),
            _ => {
                self.wrong_type(value, "a list", "start each entry with `- `, or put them in `[…]`")
            }
        }
    }

    /// The entries of the map that `value` must be.
    pub fn entries<'d>(
        &mut self,
        value: Value<'d>,
    ) -> Option<impl Iterator<Item = Value<'d>> + use<'d>> {
        match value.content() {
            Content::Map | Content::Null => Some(value.entries()),
            _ => self.wrong_type(
                value,
                "a map",
                "write each entry as `key: value`, with no `- ` in front",
            ),
        }
    }

    /// Hands `take` each entry of a map whose keys are the user's to choose.
    fn each_entry(
        &mut self,
        map: Value<'_>,
        holds_maps: bool,
        take: &mut dyn FnMut(Value<'_>, &mut Self),
    ) -> Option<()> {
        let mut refused = Vec::new();
        for entry in self.entries(map)? {
            let earlier = self.report.diagnostics().len();
            take(entry, self);
            if let [found] = self.report.since(earlier)
                && found.link.keys() == [entry.key()]
            {
                refused.push((earlier, entry));
            }
        }
        misfit::join_refused(map, &refused, holds_maps, self.report);
        Some(())
    }

    /// Reports that `value` is not `expected`. It does not quote the value, which may be secret.
    pub fn wrong_type<T>(&mut self, value: Value<'_>, expected: &str, help: &str) -> Option<T> {
        let found = match value.content() {
            Content::Null => "empty",
            Content::Bool(_) => "a boolean",
            Content::Integer(_) | Content::Float(_) => "a number",
            Content::Text(_) => "text",
            Content::List => "a list",
            Content::Map => "a map",
        };
        let message = format!("{} must be {expected}, but is {found}", value.name());
        let lost = Link::Loses(value.key().into());
        self.report.error(&WRONG_TYPE, &value.origin(), message).help(help).link(lost);
        None
    }

    /// Keeps what `value` was parsed as, or reports why it is lost.
    pub fn accept<T>(&mut self, value: Value<'_>, parsed: Result<T, Invalid>) -> Option<T> {
        let refuse = |Invalid { message, help }| {
            let is_placeholder =
                value.as_text().is_some_and(|text| text.starts_with('$') || text.contains("${"));
            let help = if is_placeholder { FILL_IN.into() } else { help };
            let lost = Link::Loses(value.key().into());
            self.report.error(&INVALID_VALUE, &value.origin(), message).help(help).link(lost);
        };
        parsed.map_err(refuse).ok()
    }
}
