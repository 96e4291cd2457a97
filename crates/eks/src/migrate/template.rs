//! The `${…}` of a Terraform or CloudFormation template, hidden from the shell's reader.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use nodesmith_formats::shell::UNKNOWN;
use regex_lite::Regex;

const EXTENSIONS: [&str; 4] = [".tftpl", ".tpl", ".tmpl", ".template"];
/// Each placeholder becomes one character of Unicode's private area, and filler.
const PRIVATE: std::ops::Range<u32> = 0xe000..0xf900;
const FILLER: char = '\u{1}';

static ASSIGNED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?m)(?:^|[\s;(&|])(?:(\w+)\+?=|(?:for|read(?:\s+-\w+)*)\s+(\w+))").ok()
});
static SOURCES: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?m)(?:^|[;&|])\s*(?:source|eval|\.)\s").ok());

/// A text whose placeholders are literal text to a shell. Every byte keeps its offset.
pub(super) struct Template<'t> {
    pub(super) masked: String,
    placeholders: Vec<&'t str>,
}

impl<'t> Template<'t> {
    /// A text in which every `${…}` is the shell's.
    pub(super) fn none(text: &str) -> Self {
        Self { masked: text.into(), placeholders: Vec::new() }
    }

    /// Unless its name or syntax shows a template, a placeholder is a name that nothing sets.
    pub(super) fn of_file(name: &str, text: &'t str) -> Self {
        if text.contains(|it: char| it == FILLER || PRIVATE.contains(&it.into())) {
            return Self::none(text);
        }
        let is_sure =
            EXTENSIONS.iter().any(|ending| name.ends_with(ending)) || text.contains("$${");
        let assignments = ASSIGNED.iter().flat_map(|pattern| pattern.captures_iter(text));
        let assigned: HashSet<_> =
            assignments.filter_map(|it| Some(it.get(1).or(it.get(2))?.as_str())).collect();
        let may_be_sourced = SOURCES.as_ref().is_some_and(|pattern| pattern.is_match(text));
        let is_placeholder = |inside: &str| {
            let end = inside.find(|it: char| !it.is_ascii_alphanumeric() && it != '_');
            match inside.split_at_checked(end.unwrap_or(inside.len())) {
                Some((name, "")) => {
                    // Names in capitals are, by custom, the environment's.
                    !assigned.contains(name) && !may_be_sourced && name.contains(char::is_lowercase)
                }
                Some((name, rest)) => {
                    !name.is_empty() && rest.starts_with(['.', '(']) || name == "AWS"
                }
                None => false,
            }
        };
        let (mut template, mut numbers) = (Self::none(""), HashMap::new());
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('{') {
            let start = before.len().saturating_sub(1);
            let closed = before.ends_with(['$', '%']).then(|| closing(after)).flatten();
            let written = closed.and_then(|length| rest.get(start..before.len() + length + 2));
            let inside = closed.and_then(|length| after.get(..length)).unwrap_or_default();
            let mask = match written {
                Some(_) if before.ends_with('%') => directive(inside),
                Some(_) if before.ends_with("$$") => None,
                Some(written) if !inside.is_empty() && (is_sure || is_placeholder(inside)) => {
                    let number = *numbers.entry(written).or_insert_with(|| {
                        template.placeholders.push(written);
                        template.placeholders.len() - 1
                    });
                    let mark = PRIVATE.clone().nth(number).and_then(char::from_u32);
                    Some((mark.unwrap_or(UNKNOWN).into(), FILLER))
                }
                _ => None,
            };
            let masked = &mut template.masked;
            match written.zip(mask) {
                Some((written, (mask, filler))) => {
                    masked.extend([before.get(..start).unwrap_or_default(), &mask]);
                    masked.extend(std::iter::repeat_n(filler, written.len() - mask.len()));
                    rest = rest.get(start + written.len()..).unwrap_or_default();
                }
                None => {
                    // Terraform's escape for the shell's own `${`.
                    match before.strip_suffix("$$") {
                        Some(before) => masked.extend([before, "\u{1}${"]),
                        None => masked.extend([before, "{"]),
                    }
                    rest = after;
                }
            }
        }
        template.masked.push_str(rest);
        template
    }

    /// Makes a document of masked values with `write`, and puts the placeholders back into it as
    /// they were written. `write` sees plain words in their place, which need no escapes.
    pub(super) fn restore(
        &self,
        values: &serde_json::Value,
        write: impl FnOnce(&serde_json::Value) -> Option<String>,
    ) -> Option<String> {
        const WORD: &str = "nodesmithplaceholder";
        let spelled = |character: char| match u32::from(character).checked_sub(PRIVATE.start) {
            Some(number) if (number as usize) < self.placeholders.len() => {
                format!("{WORD}{number}x")
            }
            _ => character.into(),
        };
        let json: String = values.to_string().chars().map(spelled).collect();
        let document = write(&serde_json::from_str(&json).ok()?)?;
        let mut pieces = document.split(WORD);
        let first = pieces.next()?.to_owned();
        pieces.try_fold(first, |restored, piece| {
            let (number, rest) = piece.split_once('x')?;
            Some(restored + self.placeholders.get(number.parse::<usize>().ok()?)? + rest)
        })
    }
}

/// A masked value with one character for each placeholder.
pub(super) fn without_filler(value: &str) -> String {
    value.replace(FILLER, "")
}

pub(super) fn has_placeholder(value: &str) -> bool {
    value.contains(|it| PRIVATE.contains(&u32::from(it)))
}

/// The length of the text before the brace that closes an open one.
fn closing(text: &str) -> Option<usize> {
    const LONGEST: usize = 1024;
    let mut depth = 1_usize;
    text.bytes().take(LONGEST).position(|byte| {
        depth = depth + usize::from(byte == b'{') - usize::from(byte == b'}');
        depth == 0
    })
}

/// Terraform's `%{ if }` and `%{ for }` as a subshell, so that what they hold counts as unsure.
fn directive(inside: &str) -> Option<(String, char)> {
    let mut words = inside.trim_matches('~').split_whitespace();
    let mask = match (words.next()?, words.next()) {
        ("if" | "for", Some(_)) => format!("(: {UNKNOWN};"),
        ("else", None) => String::new(),
        ("endif" | "endfor", None) => ")".into(),
        _ => return None,
    };
    Some((mask, ' '))
}
