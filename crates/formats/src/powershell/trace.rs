//! The statements of a PowerShell script with their words, as far as reading it tells them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use nodesmith_model::{Origin, Sourced};

use crate::shell::{LONGEST_TRACED, UNKNOWN};

/// All that variables may add to a script, since each line can double a value.
const MOST_EXPANDED: usize = 4 << 20;

/// A command, or an assignment.
#[derive(Debug, Default)]
pub struct Statement {
    /// The variable that is set to the words, without its scope.
    pub target: Option<String>,
    /// The items of `@(…)` are words too. A value that is computed is one word of [`UNKNOWN`].
    pub words: Vec<Word>,
    /// Whether it stands outside every block.
    pub is_certain: bool,
}

#[derive(Debug)]
pub struct Word {
    pub text: Sourced<String>,
    pub place: Range<usize>,
    /// Whether it is written without quotes or variables, as a parameter's name is.
    pub is_bare: bool,
}

/// Every statement, in the order of the text.
pub fn trace(script: &Sourced<String>) -> Vec<Statement> {
    if script.len() > LONGEST_TRACED {
        return Vec::new();
    }
    let host = Arc::new(script.clone());
    let mut tracer =
        Tracer { rest: script, host, variables: HashMap::new(), blocks: 0, expanded: 0 };
    let mut statements = Vec::new();
    while !tracer.rest.is_empty() {
        statements.extend(Some(tracer.statement()).filter(|found| !found.words.is_empty()));
    }
    statements
}

struct Tracer<'t> {
    rest: &'t str,
    host: Arc<Sourced<String>>,
    /// By name in lower case.
    variables: HashMap<String, Sourced<String>>,
    blocks: usize,
    expanded: usize,
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == ':'
}

fn without_scope(name: &str) -> &str {
    match name.split_once(':') {
        Some((scope, bare)) if !scope.eq_ignore_ascii_case("env") => bare,
        _ => name,
    }
}

impl<'t> Tracer<'t> {
    fn at(&self) -> usize {
        self.host.len() - self.rest.len()
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let next = characters.next();
        self.rest = characters.as_str();
        next
    }

    fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'t str {
        let length = self.rest.find(|c| !keep(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at_checked(length).unwrap_or_default();
        self.rest = rest;
        taken
    }

    fn take_through(&mut self, end: &str) -> &'t str {
        let (taken, rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    /// Skips comments and continued lines too.
    fn skip_blanks(&mut self) {
        loop {
            self.take_while(|c| c != '\n' && c.is_whitespace());
            if self.eat("<#") {
                self.take_through("#>");
            } else if self.eat("#") {
                self.take_while(|c| c != '\n');
            } else if !self.eat("`\n") && !self.eat("`\r\n") {
                return;
            }
        }
    }

    /// Takes `[type]$name =` if it is next, and says whether the operator was a plain `=`.
    fn target(&mut self) -> Option<(&'t str, bool)> {
        let start = self.rest;
        if self.eat("[") {
            self.take_while(|c| c.is_ascii_alphanumeric() || ".[] ".contains(c));
        }
        let name = if self.eat("$") { self.take_while(is_name_character) } else { "" };
        self.take_while(|c| c == ' ' || c == '\t');
        let is_plain = self.eat("=");
        if name.is_empty() || !is_plain && !self.eat("+=") {
            self.rest = start;
            return None;
        }
        Some((without_scope(name), is_plain))
    }

    fn statement(&mut self) -> Statement {
        self.skip_blanks();
        let is_certain = self.blocks == 0;
        let target = self.target();
        self.skip_blanks();
        let start = self.at();
        let is_list = self.eat("@(");
        let mut words = self.words(is_list);
        let Some((name, is_plain)) = target else {
            return Statement { target: None, words, is_certain };
        };
        let is_literal = |word: &Word| !word.is_bare || word.text.parse::<i64>().is_ok();
        if !is_plain || !words.iter().all(is_literal) || !is_list && words.len() != 1 {
            let place = start..words.last().map_or(start, |last| last.place.end);
            let text = Origin::embedded(Arc::clone(&self.host), place.clone()).of(UNKNOWN.into());
            words = vec![Word { text, place, is_bare: false }];
        }
        match &words[..] {
            [word] if is_certain => self.variables.insert(name.to_lowercase(), word.text.clone()),
            _ => self.variables.remove(&name.to_lowercase()),
        };
        Statement { target: Some(name.into()), words, is_certain }
    }

    /// The words up to the statement's end, which is taken too.
    fn words(&mut self, mut is_in_list: bool) -> Vec<Word> {
        let mut words = Vec::new();
        loop {
            self.skip_blanks();
            if is_in_list && self.eat(")") {
                is_in_list = false;
            } else if is_in_list && (self.eat(",") || self.eat("\n")) {
            } else if self.eat("{") {
                self.blocks += 1;
                return words;
            } else if self.eat("}") {
                self.blocks = self.blocks.saturating_sub(1);
                return words;
            } else if self.rest.is_empty() || self.eat("\n") || self.eat(";") || self.eat("|") {
                return words;
            } else {
                words.push(self.word(is_in_list));
            }
        }
    }

    fn word(&mut self, is_in_list: bool) -> Word {
        let ends =
            |c: char| c.is_whitespace() || "{};|".contains(c) || is_in_list && ",)".contains(c);
        let (start, mut text, mut is_bare) = (self.at(), String::new(), true);
        let mut origin = None;
        while !self.rest.starts_with(ends)
            && !self.rest.starts_with("`\n")
            && !self.rest.starts_with("`\r\n")
        {
            let is_first = self.at() == start;
            let Some(next) = self.next() else { break };
            is_bare &= !"'\"$(".contains(next);
            origin = None;
            match next {
                '@' if self.eat("'") => text.push_str(self.take_through("\n'@")),
                '@' if self.eat("\"") => {
                    self.take_through("\n\"@");
                    text.push(UNKNOWN);
                }
                '\'' => self.single_quoted(&mut text),
                '"' => self.double_quoted(&mut text),
                '$' => origin = self.variable(&mut text).filter(|_| is_first),
                '(' => self.skip_group(&mut text),
                '`' => text.extend(self.next()),
                // A member or an element of a variable.
                '.' | '[' if !is_bare => text.extend([UNKNOWN, next]),
                _ => text.push(next),
            }
        }
        let place = start..self.at();
        let origin =
            origin.unwrap_or_else(|| Origin::embedded(Arc::clone(&self.host), place.clone()));
        Word { text: origin.of(text), place, is_bare }
    }

    fn single_quoted(&mut self, text: &mut String) {
        text.push_str(self.take_through("'"));
        while self.eat("'") {
            text.extend(["'", self.take_through("'")]);
        }
    }

    fn double_quoted(&mut self, text: &mut String) {
        while let Some(next) = self.next() {
            match next {
                '"' if !self.eat("\"") => return,
                '$' => drop(self.variable(text)),
                '`' => text.extend(self.next().map(|escaped| match escaped {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    other => other,
                })),
                _ => text.push(next),
            }
        }
    }

    /// What follows a `$`. Returns where the variable was set.
    fn variable(&mut self, text: &mut String) -> Option<Origin> {
        if self.eat("([char]0x") {
            let mut units = Vec::new();
            while units.is_empty() || self.eat("$([char]0x") {
                units.push(u16::from_str_radix(self.take_through(")"), 16).unwrap_or(0xfffc));
            }
            text.push_str(&String::from_utf16_lossy(&units));
            return None;
        }
        if self.eat("(") {
            self.skip_group(text);
            return None;
        }
        let name =
            if self.eat("{") { self.take_through("}") } else { self.take_while(is_name_character) };
        let name = without_scope(name).to_lowercase();
        let value = self.variables.get(&name).filter(|_| self.expanded <= MOST_EXPANDED);
        match (value, name.as_str()) {
            (Some(value), _) => text.push_str(value),
            (None, "") => text.push('$'),
            (None, "true" | "false") => text.push_str(&name),
            (None, _) => text.push(UNKNOWN),
        }
        self.expanded += value.map_or(0, |value| value.len());
        value.map(|value| value.origin.clone())
    }

    /// Passes the rest of `(…)`, whose value is computed.
    fn skip_group(&mut self, text: &mut String) {
        text.push(UNKNOWN);
        let mut open = 1_usize;
        while open > 0
            && let Some(next) = self.next()
        {
            match next {
                '(' => open += 1,
                ')' => open -= 1,
                '\'' => drop(self.take_through("'")),
                '"' => drop(self.take_through("\"")),
                _ => {}
            }
        }
    }
}
