//! From a word as it is written to its value, with variables filled in and nothing run.

use std::collections::{HashMap, HashSet};

use nodesmith_model::{Origin, Sourced};

use super::UNKNOWN;
use super::tokens::{Kind, Scanner};
use super::trace::Reach;

/// All that variables may add to a script, since each line can double a value.
const MOST_EXPANDED: usize = 4 << 20;
const DEEPEST: u8 = 8;

/// The variables of a script. One that it does not set may come from anywhere, so it is unknown.
#[derive(Debug, Default)]
pub struct Variables {
    /// A plain variable is an array of one.
    values: HashMap<String, Vec<Sourced<String>>>,
    /// Those that a function or a loop may change at any time.
    unsteady: HashSet<String>,
    expanded: usize,
    depth: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Quoting {
    None,
    Double,
    Document,
}

/// The words that one written word comes to.
#[derive(Default)]
struct Fields {
    done: Vec<String>,
    open: Option<String>,
    /// Whether unquoted values are split at blanks.
    splits: bool,
    /// The origin of the longest value that a variable gave.
    origin: Option<(usize, Origin)>,
}

impl Fields {
    fn push(&mut self, text: &str) {
        self.open.get_or_insert_default().push_str(text);
    }

    fn push_unknown(&mut self) {
        self.open.get_or_insert_default().push(UNKNOWN);
    }

    fn push_split(&mut self, text: &str) {
        for (index, word) in text.split([' ', '\t', '\n']).enumerate() {
            if index > 0 {
                self.close();
            }
            if !word.is_empty() {
                self.push(word);
            }
        }
    }

    fn close(&mut self) {
        self.done.extend(self.open.take());
    }
}

impl Variables {
    pub fn get(&self, name: &str) -> Option<&Sourced<String>> {
        self.values.get(name)?.first()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Sourced<String>)> {
        self.values.iter().filter_map(|(name, value)| Some((name.as_str(), value.first()?)))
    }

    pub fn set(&mut self, name: &str, value: Sourced<String>) {
        self.set_array(name, vec![value]);
    }

    pub fn set_array(&mut self, name: &str, values: Vec<Sourced<String>>) {
        if !self.unsteady.contains(name) {
            self.values.insert(name.into(), values);
        }
    }

    pub(super) fn forget_all(&mut self) {
        self.values = HashMap::new();
    }

    pub(super) fn assign(
        &mut self,
        name: &str,
        appends: bool,
        written: &str,
        origin: &Origin,
        reach: Reach,
    ) {
        let array = written.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let mut values = match array {
            Some(items) => self.items(items, origin),
            None => vec![self.text(written, origin)],
        };
        let unknown = || vec![origin.of(String::from(UNKNOWN))];
        let earlier = self.values.remove(name).filter(|_| appends);
        if reach != Reach::Always {
            values = unknown();
        }
        if appends {
            let mut all = earlier.unwrap_or_else(unknown);
            match all.first_mut().filter(|_| array.is_none()) {
                Some(text) => text.value.extend(values.iter().map(|more| more.as_str())),
                None => all.append(&mut values),
            }
            values = all;
        }
        if reach == Reach::AnyTime {
            self.unsteady.insert(name.into());
        }
        self.set_array(name, values);
    }

    fn items(&mut self, written: &str, origin: &Origin) -> Vec<Sourced<String>> {
        let (mut scanner, mut items) = (Scanner::new(written), Vec::new());
        while let Some(token) = scanner.take().ok().filter(|token| token.kind != Kind::End) {
            if token.kind == Kind::Word {
                items.extend(self.words(token.text, origin));
            }
        }
        items
    }

    /// A command's word, which may come to none or several.
    pub(super) fn words(&mut self, written: &str, origin: &Origin) -> Vec<Sourced<String>> {
        let mut fields = Fields { splits: true, ..Fields::default() };
        self.expand(written, Quoting::None, &mut fields);
        fields.close();
        let origin = chosen_origin(&fields, written, origin).clone();
        fields.done.into_iter().map(|word| origin.of(word)).collect()
    }

    /// The value of an assignment, which is never split.
    pub(super) fn text(&mut self, written: &str, origin: &Origin) -> Sourced<String> {
        let mut fields = Fields::default();
        self.expand(written, Quoting::None, &mut fields);
        chosen_origin(&fields, written, origin).clone().of(fields.open.unwrap_or_default())
    }

    pub(super) fn document(&mut self, written: &str) -> String {
        let mut fields = Fields::default();
        self.expand(written, Quoting::Document, &mut fields);
        fields.open.unwrap_or_default()
    }

    fn expand(&mut self, written: &str, quoting: Quoting, fields: &mut Fields) {
        let mut scanner = Scanner::new(written);
        while let [first, after @ ..] = scanner.rest() {
            let start = scanner.at;
            let is_bare = quoting == Quoting::None;
            let is_special =
                |byte: &u8| b"\\$`".contains(byte) || is_bare && b"'\"<>".contains(byte);
            let name_length = after.iter().take_while(|byte| is_name_byte(**byte));
            match (first, after.first()) {
                _ if !is_special(first) => {
                    scanner
                        .skip(scanner.rest().iter().take_while(|byte| !is_special(byte)).count());
                    fields.push(scanner.since(start));
                }
                (b'\\', Some(b'\n')) => scanner.skip(2),
                (b'\\', Some(next)) if next.is_ascii() && is_escaped(*next, quoting) => {
                    scanner.skip(2);
                    fields.push(scanner.since(start + 1));
                }
                (b'\\', _) if is_bare => scanner.skip(1),
                (b'$', Some(next)) if is_name_byte(*next) => {
                    scanner.skip(1 + name_length.count());
                    self.parameter(scanner.since(start + 1), quoting, fields);
                }
                (b'$', Some(next)) if b"?$!#*@-".contains(next) => {
                    scanner.skip(2);
                    fields.push_unknown();
                }
                (b'<' | b'>', _) => return fields.push_unknown(),
                (b'\\', _) => {
                    scanner.skip(1);
                    fields.push("\\");
                }
                _ if scanner.piece(!is_bare).is_err() => return fields.push_unknown(),
                _ => self.enclosed(scanner.since(start), quoting, fields),
            }
        }
    }

    /// A quotation or an expansion, with what opens and closes it.
    fn enclosed(&mut self, piece: &str, quoting: Quoting, fields: &mut Fields) {
        let inside = |opener, closer| piece.strip_prefix(opener)?.strip_suffix(closer);
        if let Some(text) = inside("'", '\'') {
            fields.push(text);
        } else if let Some(text) = inside("$'", '\'').filter(|text| !text.contains('\\')) {
            fields.push(text);
        } else if let Some(text) = inside("\"", '"') {
            // An empty array in quotes is no word at all.
            if !text.ends_with("[@]}") {
                fields.push("");
            }
            self.expand(text, Quoting::Double, fields);
        } else if let Some(text) = inside("${", '}').filter(|_| self.depth < DEEPEST) {
            self.depth += 1;
            self.parameter(text, quoting, fields);
            self.depth -= 1;
        } else if piece == "$" {
            fields.push(piece);
        } else {
            fields.push_unknown();
        }
    }

    /// What stands between `${` and `}`.
    fn parameter(&mut self, text: &str, quoting: Quoting, fields: &mut Fields) {
        let length = text.bytes().take_while(|byte| is_name_byte(*byte)).count();
        let (name, operation) = text.split_at_checked(length).unwrap_or_default();
        let Some(values) = self.values.get(name).filter(|_| self.expanded <= MOST_EXPANDED) else {
            return fields.push_unknown();
        };
        let first = values.first().map_or("", |value| value.as_str());
        let is_unsure = !first.is_empty() && first.chars().all(|c| c == UNKNOWN);
        let count = match operation.split_at_checked(2).unwrap_or((operation, "")) {
            ("", _) => 1,
            ("[@" | "[*", "]") => values.len(),
            _ if is_unsure => return fields.push_unknown(),
            (":-", other) if first.is_empty() => return self.alternative(other, quoting, fields),
            (":+", other) if !first.is_empty() => return self.alternative(other, quoting, fields),
            (":+", _) => 0,
            (":-" | ":?", _) => 1,
            _ => return fields.push_unknown(),
        };
        for (index, value) in values.iter().take(count).enumerate() {
            self.expanded += value.len() + 16;
            match (index, fields.splits && operation == "[@]") {
                (0, _) => {}
                (_, true) => fields.close(),
                (_, false) if fields.splits && quoting == Quoting::None => fields.close(),
                (_, false) => fields.push(" "),
            }
            if fields.splits && quoting == Quoting::None {
                fields.push_split(value);
            } else {
                fields.push(value);
            }
            if fields.origin.as_ref().is_none_or(|(longest, _)| *longest < value.len()) {
                fields.origin = Some((value.len(), value.origin.clone()));
            }
        }
    }

    /// The word after `:-` or `:+`, which is split at the blanks that it does not quote.
    fn alternative(&mut self, written: &str, quoting: Quoting, fields: &mut Fields) {
        if !fields.splits || quoting != Quoting::None {
            return self.expand(written, quoting, fields);
        }
        for (index, word) in self.items(written, &Origin::default()).iter().enumerate() {
            if index > 0 {
                fields.close();
            }
            fields.push(word);
        }
    }
}

/// A word that is just a variable is best corrected where that is set.
fn chosen_origin<'o>(fields: &'o Fields, written: &str, own: &'o Origin) -> &'o Origin {
    let is_reference = written.trim_start_matches('"').starts_with('$')
        && written.matches('$').count() == 1
        && written.bytes().all(|byte| is_name_byte(byte) || b"\"${}[@*]".contains(&byte));
    fields.origin.as_ref().filter(|_| is_reference).map_or(own, |(_, origin)| origin)
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Whether a backslash in front of `byte` is dropped.
fn is_escaped(byte: u8, quoting: Quoting) -> bool {
    match quoting {
        Quoting::None => true,
        Quoting::Double => b"\\$`\"".contains(&byte),
        Quoting::Document => b"\\$`".contains(&byte),
    }
}
