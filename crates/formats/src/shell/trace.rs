//! The commands of a script with their words, as far as reading it tells them.

use std::ops::Range;
use std::sync::Arc;

use nodesmith_model::{Origin, Sourced};

use super::expand::Variables;
use super::tokens::{Kind, Scanner, Token};
use super::words::is_name;
use super::{LONGEST_TRACED, UNKNOWN};

/// How surely a place in a script is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    Always,
    /// Under a condition, or in a shell whose variables are its own.
    Maybe,
    /// In a function or a loop, so also after what follows it.
    AnyTime,
}

impl Reach {
    pub(super) fn inside(keyword: &str) -> Self {
        match keyword {
            "{" => Self::Always,
            "while" | "until" => Self::AnyTime,
            _ => Self::Maybe,
        }
    }
}

/// A simple command as it is written.
pub(super) struct Simple<'t> {
    pub(super) tokens: Vec<Token<'t>>,
    pub(super) reach: Reach,
    pub(super) document: Option<Range<usize>>,
    pub(super) is_piped: bool,
}

/// One command. Its text holds [`UNKNOWN`] wherever a value is computed.
#[derive(Debug, Default)]
pub struct Call {
    /// The program and its arguments.
    pub words: Vec<Sourced<String>>,
    /// Where each word is written in the script.
    pub places: Vec<Range<usize>>,
    /// The assignments in front of it or after `export`, each with its place. A command may be
    /// nothing else.
    pub environment: Vec<(String, Sourced<String>, Range<usize>)>,
    /// A here-document or here-string, with its place.
    pub input: Option<(Sourced<String>, Range<usize>)>,
    pub output: Output,
    /// Whether it runs whenever the script gets that far.
    pub is_certain: bool,
}

/// Where a command's output goes.
#[derive(Debug, Default, PartialEq, Eq)]
pub enum Output {
    #[default]
    Inherited,
    Pipe,
    File {
        path: String,
        appends: bool,
    },
}

impl Call {
    /// The words from the program on, without those that only start it, such as `sudo`.
    pub fn command(&self) -> &[Sourced<String>] {
        const STARTERS: &[&str] = &["bash", "command", "env", "exec", "nohup", "sh", "sudo"];
        let is_starter = |word: &str| STARTERS.contains(&word.rsplit('/').next().unwrap_or(word));
        let start = self.words.iter().position(|word| !is_starter(word) && !word.starts_with('-'));
        start.and_then(|start| self.words.get(start..)).unwrap_or_default()
    }

    /// The program's name without its folder.
    pub fn program(&self) -> &str {
        self.command().first().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
    }
}

fn simple_commands(script: &str) -> (Vec<Simple<'_>>, bool) {
    if script.len() > LONGEST_TRACED {
        return (Vec::new(), false);
    }
    let mut scanner = Scanner::new(script);
    scanner.recorded = Some(Vec::new());
    let is_whole = scanner.script().is_ok() && scanner.open_document.is_none();
    (scanner.recorded.unwrap_or_default(), is_whole)
}

/// Where a script's assignments start, in order.
pub fn assignment_starts(script: &str) -> Vec<usize> {
    let tokens = simple_commands(script).0.into_iter().flat_map(|command| command.tokens);
    tokens.filter(|token| assignment(token.text).is_some()).map(|token| token.start).collect()
}

/// Hands each command to `visit` in the order of the text, and keeps `variables` up to date.
/// Returns whether the script could be followed to its end.
pub fn trace(
    script: &Sourced<String>,
    variables: &mut Variables,
    mut visit: impl FnMut(Call, &mut Variables),
) -> bool {
    let host = Arc::new(script.clone());
    let (commands, is_whole) = simple_commands(script);
    for command in commands {
        let call = Tracer { host: &host, variables, reach: command.reach }.call(&command);
        visit(call, variables);
    }
    is_whole
}

struct Tracer<'t> {
    host: &'t Arc<Sourced<String>>,
    variables: &'t mut Variables,
    reach: Reach,
}

impl Tracer<'_> {
    fn origin(&self, place: Range<usize>) -> Origin {
        Origin::embedded(Arc::clone(self.host), place)
    }

    fn call(mut self, command: &Simple<'_>) -> Call {
        let output = if command.is_piped { Output::Pipe } else { Output::Inherited };
        let mut call = Call { output, is_certain: self.reach == Reach::Always, ..Call::default() };
        let (mut tokens, mut descriptor) = (command.tokens.iter(), "");
        let mut assignments = Vec::new();
        while let Some(token) = tokens.next() {
            let declares = call.words.first().is_none_or(|program| {
                matches!(program.as_str(), "export" | "readonly" | "declare" | "local" | "typeset")
            });
            match (token.kind, assignment(token.text).filter(|_| declares)) {
                (Kind::Descriptor, _) => descriptor = token.text,
                (Kind::Redirection, _) => {
                    let is_standard = matches!(std::mem::take(&mut descriptor), "" | "1");
                    if let Some(target) = tokens.next().filter(|_| is_standard) {
                        self.redirect(token.text, *target, command, &mut call);
                    }
                }
                (_, Some(parts)) => assignments.push((*token, parts, call.words.is_empty())),
                (_, None) => {
                    let words = self.variables.words(token.text, &self.origin(token.place()));
                    call.places.extend(words.iter().map(|_| token.place()));
                    call.words.extend(words);
                }
            }
        }
        for (token, (name, appends, written), is_prefix) in assignments {
            let place = token.place().end - written.len()..token.place().end;
            let origin = self.origin(place);
            let value = if is_prefix && !call.words.is_empty() {
                self.variables.text(written, &origin)
            } else {
                self.variables.assign(name, appends, written, &origin, self.reach);
                let is_told = !appends && !written.starts_with('(');
                let value = self.variables.get(name).filter(|_| is_told).cloned();
                value.unwrap_or_else(|| origin.of(UNKNOWN.into()))
            };
            call.environment.push((name.into(), value, token.place()));
        }
        self.forget_what_is_changed_by(&call);
        call
    }

    fn redirect(
        &mut self,
        operator: &str,
        target: Token<'_>,
        command: &Simple<'_>,
        call: &mut Call,
    ) {
        let word = self.variables.text(target.text, &self.origin(target.place()));
        match (operator, command.document.clone()) {
            (">" | ">>" | ">|", _) if word.value != "/dev/null" => {
                call.output = Output::File { path: word.value, appends: operator == ">>" };
            }
            ("<<<", _) => call.input = Some((word.map(|text| text + "\n"), target.place())),
            ("<<" | "<<-", Some(place)) => {
                let lines = self.host.get(place.clone()).unwrap_or_default().split_inclusive('\n');
                let tabs: &[char] = if operator == "<<-" { &['\t'] } else { &[] };
                let mut text: String = lines.map(|line| line.trim_start_matches(tabs)).collect();
                if !target.text.contains(['\'', '"', '\\']) {
                    text = self.variables.document(&text);
                }
                call.input = Some((self.origin(place.clone()).of(text), place));
            }
            _ => {}
        }
    }

    fn forget_what_is_changed_by(&mut self, call: &Call) {
        let Some((program, arguments)) = call.words.split_first() else { return };
        let changed = match program.as_str() {
            "eval" => return self.variables.forget_all(),
            "for" | "select" | "read" | "mapfile" | "readarray" | "unset" | "let" | "getopts" => {
                arguments
            }
            "printf" if arguments.first().is_some_and(|option| option.value == "-v") => arguments,
            _ => return,
        };
        for word in changed {
            let name = word.split(['=', '+', '[']).next().unwrap_or_default();
            self.variables.set(name, word.origin.of(UNKNOWN.into()));
        }
    }
}

/// The name, whether it is added to, and the value as written.
fn assignment(word: &str) -> Option<(&str, bool, &str)> {
    let (target, value) = word.split_once('=')?;
    let name = target.strip_suffix('+').unwrap_or(target);
    match name.split_once('[') {
        // One element changes, and which one is not followed.
        Some((array, _)) if is_name(array) => Some((array, false, "$?")),
        _ => is_name(name).then_some((name, name != target, value)),
    }
}
