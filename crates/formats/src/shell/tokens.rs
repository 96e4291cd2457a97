//! Splitting a script into words and operators.

use std::ops::Range;

use nodesmith_model::quoted;

use super::trace::{Reach, Simple};
use super::{Fault, Scan, Stop};

/// Longest first, so that the first match is the right one.
const OPERATORS: &[(&str, Kind)] = &[
    ("<<<", Kind::Redirection),
    ("<<-", Kind::Redirection),
    ("&>>", Kind::Redirection),
    (";;&", Kind::Operator),
    ("<<", Kind::Redirection),
    ("<&", Kind::Redirection),
    ("<>", Kind::Redirection),
    (">>", Kind::Redirection),
    (">&", Kind::Redirection),
    (">|", Kind::Redirection),
    ("&>", Kind::Redirection),
    (";;", Kind::Operator),
    (";&", Kind::Operator),
    ("&&", Kind::Operator),
    ("||", Kind::Operator),
    ("|&", Kind::Operator),
    ("<", Kind::Redirection),
    (">", Kind::Redirection),
    (";", Kind::Operator),
    ("&", Kind::Operator),
    ("|", Kind::Operator),
    ("(", Kind::Operator),
    (")", Kind::Operator),
    ("\n", Kind::Operator),
];

const DEEPEST: u8 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    /// The `2` of `2>`.
    Descriptor,
    Redirection,
    Operator,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    pub(super) kind: Kind,
    pub(super) text: &'t str,
    pub(super) start: usize,
}

impl Token<'_> {
    pub(super) fn place(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }
}

/// A here-document whose lines start after the present one.
pub(super) struct Document<'t> {
    pub(super) marker: Token<'t>,
    pub(super) strips_tabs: bool,
    /// Which of the recorded commands reads it.
    pub(super) reader: Option<usize>,
}

pub(super) struct Scanner<'t> {
    pub(super) text: &'t str,
    pub(super) at: usize,
    peeked: Option<Token<'t>>,
    pub(super) depth: u8,
    pub(super) documents: Vec<Document<'t>>,
    /// Set once something was passed that bash may have read otherwise.
    pub(super) is_in_doubt: bool,
    /// The here-document that runs to the end of the script, if one does.
    pub(super) open_document: Option<Box<Fault>>,
    /// The simple commands so far, if they are wanted.
    pub(super) recorded: Option<Vec<Simple<'t>>>,
    /// How surely the present place is reached.
    pub(super) reach: Reach,
}

pub(super) fn ends_word(byte: u8) -> bool {
    b" \t\n;&|()<>".contains(&byte)
}

impl<'t> Scanner<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        Self {
            text,
            at: 0,
            peeked: None,
            depth: 0,
            documents: Vec::new(),
            is_in_doubt: false,
            open_document: None,
            recorded: None,
            reach: Reach::Always,
        }
    }

    pub(super) fn rest(&self) -> &'t [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    pub(super) fn skip(&mut self, bytes: usize) {
        self.at = self.text.len().min(self.at + bytes);
    }

    pub(super) fn since(&self, start: usize) -> &'t str {
        self.text.get(start..self.at).unwrap_or_default()
    }

    pub(super) fn fault(
        &self,
        place: Range<usize>,
        message: String,
        help: impl Into<String>,
    ) -> Stop {
        match self.is_in_doubt {
            true => Stop::Unsure,
            false => Stop::Fault(Box::new(Fault { place, message, help: help.into() })),
        }
    }

    /// Every recursion goes through here, which bounds the stack.
    pub(super) fn nested<T>(&mut self, scan: impl FnOnce(&mut Self) -> Scan<T>) -> Scan<T> {
        if self.depth == DEEPEST {
            return Err(Stop::Unsure);
        }
        self.depth += 1;
        let result = scan(self);
        self.depth -= 1;
        result
    }

    /// Scans a stretch that is reached no more surely than `reach`.
    pub(super) fn within<T>(
        &mut self,
        reach: Reach,
        scan: impl FnOnce(&mut Self) -> Scan<T>,
    ) -> Scan<T> {
        let outer = self.reach;
        self.reach = outer.max(reach);
        let result = scan(self);
        self.reach = outer;
        result
    }

    pub(super) fn peek(&mut self) -> Scan<Token<'t>> {
        let token = self.take()?;
        self.peeked = Some(token);
        Ok(token)
    }

    /// Takes the next token if it is one of these.
    pub(super) fn take_any(&mut self, texts: &[&str]) -> Scan<Option<Token<'t>>> {
        self.peek()?;
        Ok(self.peeked.take_if(|token| texts.contains(&token.text)))
    }

    pub(super) fn take(&mut self) -> Scan<Token<'t>> {
        if let Some(token) = self.peeked.take() {
            return Ok(token);
        }
        self.skip_blanks();
        let start = self.at;
        let kind = match self.rest() {
            [] => Kind::End,
            [b'<' | b'>', b'(', ..] => self.word().map(|()| Kind::Word)?,
            rest @ [first, ..] if ends_word(*first) => {
                let known = OPERATORS.iter().find(|(text, _)| rest.starts_with(text.as_bytes()));
                let (text, kind) = known.ok_or(Stop::Unsure)?;
                self.skip(text.len());
                // A continued line may hold the operator's other half.
                self.is_in_doubt |= matches!(
                    self.rest(),
                    [b'\\', b'\n', b'&' | b'|' | b';' | b'<' | b'>' | b'(', ..]
                );
                *kind
            }
            _ => {
                self.word()?;
                let word = self.since(start);
                let is_descriptor = word.bytes().all(|byte| byte.is_ascii_digit())
                    || word.len() > 2 && word.starts_with('{') && word.ends_with('}');
                match self.rest() {
                    [b'<' | b'>', ..] if is_descriptor => Kind::Descriptor,
                    _ => Kind::Word,
                }
            }
        };
        let token = Token { kind, text: self.since(start).trim_end_matches("\\\n"), start };
        if token.text == "\n" {
            self.skip_documents()?;
        }
        Ok(token)
    }

    /// Skips a comment too.
    pub(super) fn skip_blanks(&mut self) {
        loop {
            match self.rest() {
                [b' ' | b'\t', ..] => self.skip(1),
                [b'\\', b'\n', ..] => self.skip(2),
                rest @ [b'#', ..] => self.skip(rest.iter().take_while(|it| **it != b'\n').count()),
                _ => return,
            }
        }
    }

    fn skip_documents(&mut self) -> Scan {
        for Document { marker, strips_tabs, reader } in std::mem::take(&mut self.documents) {
            let end = marker.text.replace(['\'', '"', '\\'], "");
            let is_expanded = end == marker.text;
            // Such a marker may keep some of its quoting.
            self.is_in_doubt |= end.contains(['$', '`']) || marker.text.len() > end.len() + 2;
            let (mut is_continued, mut has_near_miss) = (false, false);
            let mut body = self.at..self.at;
            let is_closed =
                self.text.get(self.at..).unwrap_or_default().split_inclusive('\n').any(|line| {
                    body.end = self.at;
                    self.skip(line.len());
                    let line = line.strip_suffix('\n').unwrap_or(line);
                    let line = if strips_tabs { line.trim_start_matches('\t') } else { line };
                    // A continued line or a `$(…)` can end a document in other ways.
                    self.is_in_doubt |= line
                        .strip_prefix(&end)
                        .is_some_and(|rest| is_continued || rest.contains(')'));
                    is_continued = is_expanded && line.ends_with('\\');
                    has_near_miss |= line.trim() == end;
                    line == end
                });
            if let Some(command) = reader.and_then(|index| self.recorded.as_mut()?.get_mut(index)) {
                command.document = Some(body);
            }
            if !is_closed {
                let end = quoted(&end);
                let message =
                    format!("no line {end} ends this here-document, so it takes all that follows");
                let help = match has_near_miss {
                    true => format!("remove the spaces around the closing {end}"),
                    false => format!("end it with a line that holds only {end}"),
                };
                let Stop::Fault(fault) = self.fault(marker.place(), message, help) else {
                    return Err(Stop::Unsure);
                };
                self.open_document.get_or_insert(fault);
            }
        }
        Ok(())
    }
}
