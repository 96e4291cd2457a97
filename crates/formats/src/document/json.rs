//! Feeds JSON to the builder.

use jiter::{Jiter, JiterError, Peek};
use nodesmith_model::input_rules::SYNTAX;

use super::builder::{Builder, Collection};
use super::{Data, Fault};

/// YAML would accept most broken JSON with another meaning, so the opening decides for good.
pub(super) fn is_json(text: &str) -> bool {
    let opening = text.trim_start_matches(|c: char| c == '[' || c.is_ascii_whitespace());
    ["//", "/*"].iter().any(|comment| text.trim_ascii_start().starts_with(comment))
        || opening
            .strip_prefix('{')
            .is_some_and(|rest| rest.trim_ascii_start().starts_with(['"', '/']))
}

/// Reads every value in `text`. They may follow one another directly or after `---`.
pub(super) fn parse<'t>(text: &'t str, builder: &mut Builder<'t>) -> Result<(), Fault> {
    let mut rest = text;
    while !rest.is_empty() {
        let base = text.len() - rest.len();
        let mut parser = Parser { json: Jiter::new(rest.as_bytes()), text: rest, base, builder };
        let first = parser.json.peek().map_err(|error| fault(base, &error))?;
        parser.value(first)?;
        rest = rest.get(parser.json.current_index()..).unwrap_or_default().trim_ascii_start();
        rest = rest.strip_prefix("---").unwrap_or(rest).trim_ascii_start();
    }
    Ok(())
}

struct Parser<'t, 'b> {
    json: Jiter<'t>,
    text: &'t str,
    /// Where `text` starts in the file.
    base: usize,
    builder: &'b mut Builder<'t>,
}

impl Parser<'_, '_> {
    fn offset(&self) -> usize {
        self.base + self.json.current_index()
    }

    /// Recursion is bounded by the builder's limit on nesting.
    fn value(&mut self, peek: Peek) -> Result<(), Fault> {
        let (start, base) = (self.offset(), self.base);
        let data = match peek {
            Peek::Array => return self.array(),
            Peek::Object => return self.object(),
            Peek::Null => self.json.known_null().map(|()| Data::Null),
            Peek::True | Peek::False => self.json.known_bool(peek).map(Data::Bool),
            Peek::String => self.json.known_str().map(|text| self.builder.store(text)),
            _ => self.json.known_number_bytes(peek).map(number),
        };
        let data = data.map_err(|error| fault(base, &error))?;
        self.builder.scalar(start..self.offset(), data).map(drop)
    }

    fn array(&mut self) -> Result<(), Fault> {
        self.builder.open(self.offset()..self.offset() + 1, Collection::List)?;
        let mut next = self.json.known_array();
        while let Some(peek) = next.map_err(|error| fault(self.base, &error))? {
            self.value(peek)?;
            next = self.json.array_step();
        }
        self.builder.close().map(drop)
    }

    fn object(&mut self) -> Result<(), Fault> {
        self.builder.open(self.offset()..self.offset() + 1, Collection::Map)?;
        let base = self.base;
        let mut before = self.json.current_index();
        let mut next = self.json.known_object();
        while let Some(key) = next.map_err(|error| fault(base, &error))? {
            let key = self.builder.store(key);
            // The parser has passed a comma and a colon too; the key is between the outer quotes.
            let passed = self.text.as_bytes().get(before..self.json.current_index());
            let mut passed = passed.unwrap_or_default().iter();
            let start = passed.clone().position(|byte| *byte == b'"').unwrap_or_default();
            let end = passed.rposition(|byte| *byte == b'"').unwrap_or_default() + 1;
            self.builder.scalar(base + before + start..base + before + end, key)?;
            let peek = self.json.peek().map_err(|error| fault(base, &error))?;
            self.value(peek)?;
            before = self.json.current_index();
            next = self.json.next_key();
        }
        self.builder.close().map(drop)
    }
}

fn number(digits: &[u8]) -> Data {
    let digits = str::from_utf8(digits).unwrap_or_default();
    digits.parse().map_or_else(|_| Data::float(digits.parse().unwrap_or(f64::NAN)), Data::integer)
}

fn fault(base: usize, error: &JiterError) -> Fault {
    Fault {
        rule: &SYNTAX,
        range: base + error.index..base + error.index,
        message: format!("this is not valid JSON: {}", error.error_type),
        help: "JSON needs double quotes and a comma between values, and allows no comment or final comma",
    }
}
