//! How commands are put together.

use nodesmith_model::quoted;

use super::tokens::{Document, Kind, Scanner, Token};
use super::trace::{Reach, Simple};
use super::{Scan, Stop};

/// What ends a list of commands when it stands in a command's place.
const CLOSERS: &[&str] =
    &[")", "}", ";;", ";&", ";;&", "then", "elif", "else", "fi", "do", "done", "esac"];

impl<'t> Scanner<'t> {
    pub(super) fn script(&mut self) -> Scan {
        // An alias can stand for any piece of syntax.
        self.is_in_doubt = self.text.contains("expand_aliases") || self.text.contains("\nalias ");
        self.commands()?;
        match self.take()? {
            Token { kind: Kind::End, .. } => Ok(()),
            token => Err(self.unexpected(token, "delete it, or add what it belongs to")),
        }
    }

    fn unexpected(&self, token: Token<'_>, help: &str) -> Stop {
        // A word is not shown, because it may be a secret.
        let what = match token.kind {
            Kind::End => "the end".to_owned(),
            _ if token.text == "\n" => "the end of the line".to_owned(),
            Kind::Word if !CLOSERS.contains(&token.text) => "this word".to_owned(),
            _ => quoted(token.text),
        };
        let help = match token.text {
            "(" | ")" => format!("{help}; put quotes around it if it is text"),
            _ => help.to_owned(),
        };
        self.fault(
            token.place(),
            format!("in this command, bash does not expect {what} here"),
            help,
        )
    }

    /// Takes one of the tokens that can follow `opener`. The last of them is the one to advise.
    pub(super) fn close(&mut self, opener: Token<'_>, closers: &[&str]) -> Scan<Token<'t>> {
        let (token, closer) = (self.take()?, closers.last().copied().unwrap_or_default());
        match token.kind {
            _ if closers.contains(&token.text) => Ok(token),
            Kind::End => Err(self.unclosed(opener, closer)),
            _ => {
                let help = format!("the `{}` before it needs `{closer}` first", opener.text);
                Err(self.unexpected(token, &help))
            }
        }
    }

    fn skip_lines(&mut self) -> Scan {
        while self.take_any(&["\n"])?.is_some() {}
        Ok(())
    }

    /// Passes a list of commands, and says whether there was one.
    pub(super) fn commands(&mut self) -> Scan<bool> {
        self.nested(|it| {
            let mut has_any = false;
            loop {
                it.skip_lines()?;
                let next = it.peek()?;
                if next.kind == Kind::End || CLOSERS.contains(&next.text) {
                    return Ok(has_any);
                }
                has_any = true;
                it.command()?;
                let mut reach = Reach::Always;
                while let Some(operator) = it.take_any(&["&&", "||", "|", "|&"])? {
                    match (operator.text, it.recorded.as_mut().and_then(|all| all.last_mut())) {
                        ("&&" | "||", _) => reach = Reach::Maybe,
                        (_, Some(previous)) => previous.is_piped = true,
                        (_, None) => {}
                    }
                    it.skip_lines()?;
                    it.within(reach, Self::command)?;
                }
                if it.take_any(&[";", "&", "\n"])?.is_none() {
                    return Ok(true);
                }
            }
        })
    }

    /// Passes at least one command, and one of the tokens that can end them.
    fn body(&mut self, opener: Token<'_>, closers: &[&str]) -> Scan<Token<'t>> {
        let has_any = self.commands()?;
        let closer = self.close(opener, closers)?;
        if !has_any {
            return Err(self.unexpected(closer, "put a command before it; `:` does nothing"));
        }
        Ok(closer)
    }

    fn command(&mut self) -> Scan {
        let mut has_prefix = false;
        while let Some(prefix) = self.take_any(&["!", "time"])? {
            has_prefix = true;
            while prefix.text == "time" && self.take_any(&["-p", "--"])?.is_some() {}
        }
        let first = self.peek()?;
        match first.kind {
            _ if first.text == "coproc" => Err(Stop::Unsure),
            _ if self.within(Reach::inside(first.text), Self::compound)? => self.redirections(None),
            Kind::Word | Kind::Descriptor | Kind::Redirection if !CLOSERS.contains(&first.text) => {
                self.simple()
            }
            _ if has_prefix => Ok(()),
            _ => Err(self.unexpected(first, "put a command here, or delete the operator")),
        }
    }

    fn simple(&mut self) -> Scan {
        let first = self.peek()?;
        if first.kind == Kind::Word {
            self.take()?;
            if let Some(bracket) = self.take_any(&["("])? {
                return match self.take_any(&[")"])? {
                    Some(_) => self.function_body(),
                    None => Err(self.unexpected(bracket, "write `$(` to run a command")),
                };
            }
        }
        let index = self.record(first);
        self.redirections(index)?;
        while self.peek()?.kind == Kind::Word {
            let word = self.take()?;
            self.add_to(index, word);
            self.redirections(index)?;
        }
        // Bash reads no further than it runs, so what follows may be data.
        self.is_in_doubt |=
            self.depth == 1 && matches!(first.text, "exit" | "exec") && self.ends_script(first);
        Ok(())
    }

    /// Whether an `exit`, or an `exec` of a program, stands alone at the start of its line.
    fn ends_script(&self, first: Token<'_>) -> bool {
        let (before, command) = self.text.split_at_checked(first.start).unwrap_or_default();
        let only_redirects = command.strip_prefix("exec ").is_some_and(|rest| {
            rest.trim_start_matches(|it: char| it == ' ' || it == '&' || it.is_ascii_digit())
                .starts_with(['<', '>'])
        });
        !only_redirects && !before.trim_end().ends_with(['&', '|'])
    }

    /// Starts the record of a command, and gives its index.
    fn record(&mut self, first: Token<'t>) -> Option<usize> {
        let recorded = self.recorded.as_mut()?;
        let tokens = Vec::from_iter((first.kind == Kind::Word).then_some(first));
        recorded.push(Simple { tokens, reach: self.reach, document: None, is_piped: false });
        Some(recorded.len() - 1)
    }

    fn add_to(&mut self, index: Option<usize>, token: Token<'t>) {
        if let Some(command) = index.and_then(|index| self.recorded.as_mut()?.get_mut(index)) {
            command.tokens.push(token);
        }
    }

    fn redirections(&mut self, reader: Option<usize>) -> Scan {
        while matches!(self.peek()?.kind, Kind::Descriptor | Kind::Redirection) {
            let operator = self.take()?;
            self.add_to(reader, operator);
            if operator.kind == Kind::Descriptor {
                continue;
            }
            let target = self.take()?;
            if !matches!(target.kind, Kind::Word | Kind::Descriptor) {
                let help = format!(
                    "name what `{}` redirects, or put quotes around it if it is text",
                    operator.text
                );
                return Err(self.unexpected(target, &help));
            }
            self.add_to(reader, target);
            if matches!(operator.text, "<<" | "<<-") {
                self.documents.push(Document {
                    marker: target,
                    strips_tabs: operator.text == "<<-",
                    reader,
                });
            }
        }
        Ok(())
    }

    /// Passes a compound command or a `function`, if one starts here.
    fn compound(&mut self) -> Scan<bool> {
        let openers = ["(", "{", "[[", "if", "while", "until", "for", "select", "case", "function"];
        let Some(opener) = self.take_any(&openers)? else { return Ok(false) };
        match opener.text {
            "(" if self.rest().starts_with(b"(") => {
                self.at = opener.start;
                self.arithmetic()?;
            }
            "(" => drop(self.body(opener, &[")"])?),
            "{" => drop(self.body(opener, &["}"])?),
            "[[" => self.condition(opener)?,
            "if" => self.branches(opener)?,
            "while" | "until" => {
                self.body(opener, &["do"])?;
                self.body(opener, &["done"])?;
            }
            "case" => self.cases(opener)?,
            "function" => {
                self.name(opener)?;
                // Brackets with something in them are already the body.
                if self.take_any(&["("])?.is_some() && self.take_any(&[")"])?.is_none() {
                    return Err(Stop::Unsure);
                }
                self.function_body()?;
            }
            _ => self.for_loop(opener)?,
        }
        Ok(true)
    }

    fn name(&mut self, after: Token<'_>) -> Scan {
        match self.take()? {
            Token { kind: Kind::Word, .. } => Ok(()),
            token => Err(self.unexpected(token, &format!("`{}` needs a word here", after.text))),
        }
    }

    fn function_body(&mut self) -> Scan {
        self.skip_lines()?;
        if self.within(Reach::AnyTime, |it| it.nested(Self::compound))? {
            return self.redirections(None);
        }
        let next = self.take()?;
        Err(self.unexpected(next, "start the function's body with `{` and a space"))
    }

    fn branches(&mut self, opener: Token<'_>) -> Scan {
        loop {
            self.body(opener, &["then"])?;
            match self.body(opener, &["elif", "else", "fi"])?.text {
                "elif" => {}
                "else" => return self.body(opener, &["fi"]).map(drop),
                _ => return Ok(()),
            }
        }
    }

    fn for_loop(&mut self, opener: Token<'t>) -> Scan {
        self.skip_blanks();
        if self.rest().starts_with(b"((") {
            self.arithmetic()?;
        } else {
            let (index, variable) = (self.record(opener), self.peek()?);
            self.add_to(index, variable);
            self.name(opener)?;
            self.skip_lines()?;
            if self.take_any(&["in"])?.is_some() {
                while self.peek()?.kind == Kind::Word {
                    self.take()?;
                }
            }
        }
        self.take_any(&[";"])?;
        self.skip_lines()?;
        let closer = if self.close(opener, &["{", "do"])?.text == "do" { "done" } else { "}" };
        self.body(opener, &[closer]).map(drop)
    }

    fn cases(&mut self, opener: Token<'_>) -> Scan {
        self.name(opener)?;
        self.skip_lines()?;
        self.close(opener, &["in"])?;
        loop {
            self.skip_lines()?;
            if self.peek()?.kind == Kind::End || self.peek()?.text == "esac" {
                return self.close(opener, &["esac"]).map(drop);
            }
            self.take_any(&["("])?;
            self.name(opener)?;
            while self.close(opener, &["|", ")"])?.text == "|" {
                self.name(opener)?;
            }
            self.commands()?;
            if self.take_any(&[";;", ";&", ";;&"])?.is_none() {
                return match self.peek()?.text {
                    ")" => self.close(opener, &[";;"]),
                    _ => self.close(opener, &["esac"]),
                }
                .map(drop);
            }
        }
    }
}
