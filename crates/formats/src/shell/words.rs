//! What one word can hold: quotes, expansions and whole commands.

use super::tokens::{Kind, Scanner, Token, ends_word};
use super::{Scan, Stop};

pub(super) fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

impl<'t> Scanner<'t> {
    pub(super) fn word(&mut self) -> Scan {
        let start = self.at;
        let mut has_bracket = false;
        loop {
            match self.rest() {
                [b'<' | b'>', b'(', ..] => self.substitution()?,
                // A pattern under `extglob`, or else a function's name.
                [b'?' | b'*' | b'+' | b'@' | b'!', b'(', ..] => {
                    self.is_in_doubt |=
                        self.rest().starts_with(b"!(") || self.rest().get(2) == Some(&b')');
                    self.skip(1);
                    self.balanced(b'(', b')')?;
                }
                [b'=', b'(', ..] => self.array()?,
                [b'[', ..] if !has_bracket => {
                    has_bracket = true;
                    if is_name(self.since(start)) {
                        self.subscript()?;
                    } else {
                        self.skip(1);
                    }
                }
                [b'\\', b'\n', next, ..] if !ends_word(*next) || *next == b'(' => {
                    // The continued line may complete a keyword or a `$(`.
                    self.is_in_doubt = true;
                    self.skip(2);
                }
                [byte, ..] if !ends_word(*byte) => self.piece(false)?,
                _ => return Ok(()),
            }
        }
    }

    /// In a command's place, `name[…]` is one word whatever it holds. Elsewhere `[` is text.
    fn subscript(&mut self) -> Scan {
        let near = self.rest().get(..200).unwrap_or(self.rest());
        let length = near.iter().take_while(|byte| !b"]\n".contains(byte)).count();
        let (index, after) = near.split_at(length);
        if after.starts_with(b"]=") || after.starts_with(b"]+=") {
            return self.balanced(b'[', b']');
        }
        self.is_in_doubt |= index.iter().any(|byte| ends_word(*byte)) || !after.starts_with(b"]");
        self.skip(1);
        Ok(())
    }

    /// Passes one byte, or the whole quotation or expansion that it opens.
    pub(super) fn piece(&mut self, is_quoted: bool) -> Scan {
        match self.rest() {
            [b'\\', ..] | [b'$', b'$', ..] => self.skip(2),
            [b'\'', ..] if !is_quoted => self.literal(1, b'\'', false)?,
            [b'$', b'\'', ..] if !is_quoted => self.literal(2, b'\'', true)?,
            [b'`', ..] => self.literal(1, b'`', true)?,
            [b'"', ..] => self.nested(|it| it.expanded(1, b'"', true))?,
            [b'$', b'{', next @ ..] => {
                // Bash 5.3 runs a command in these, and `sh` reads their apostrophes as text.
                let start = self.at;
                self.is_in_doubt |= matches!(next, [b' ' | b'\t' | b'\n' | b'|', ..]);
                let scan = self.nested(|it| it.expanded(2, b'}', false));
                if is_quoted && self.since(start).contains('\'') {
                    self.is_in_doubt = true;
                    return scan.map_err(|_| Stop::Unsure);
                }
                scan?;
            }
            [b'$', b'(', b'(', ..] => {
                self.skip(1);
                self.arithmetic()?;
            }
            [b'$', b'(', ..] => self.substitution()?,
            [b'$', b'[', ..] => {
                self.skip(1);
                self.balanced(b'[', b']')?;
            }
            _ => self.skip(1),
        }
        Ok(())
    }

    fn open(&mut self, length: usize) -> Token<'t> {
        let start = self.at;
        self.skip(length);
        Token { kind: Kind::Operator, text: self.since(start), start }
    }

    pub(super) fn unclosed(&self, opener: Token<'_>, closer: &str) -> Stop {
        let (message, help) = match closer {
            "`" => ("a backtick".to_owned(), "add the other backtick".to_owned()),
            "\"" | "'" => {
                let help =
                    format!("add the closing `{closer}`, or look for a stray one further up");
                (format!("the quote `{closer}`"), help)
            }
            _ => (format!("`{}`", opener.text), format!("end it with `{closer}`")),
        };
        self.fault(opener.place(), format!("in this command, {message} is never closed"), help)
    }

    /// A quotation in which nothing is expanded.
    fn literal(&mut self, opener: usize, closer: u8, has_escapes: bool) -> Scan {
        self.until(opener, closer, |it| {
            it.skip(if has_escapes && it.rest().starts_with(b"\\") { 2 } else { 1 });
            Ok(())
        })
    }

    fn expanded(&mut self, opener: usize, closer: u8, is_quoted: bool) -> Scan {
        self.until(opener, closer, |it| it.piece(is_quoted))
    }

    fn until(&mut self, opener: usize, closer: u8, step: impl Fn(&mut Self) -> Scan) -> Scan {
        let opener = self.open(opener);
        while self.rest().first() != Some(&closer) {
            if self.rest().is_empty() {
                return Err(self.unclosed(opener, &char::from(closer).to_string()));
            }
            step(self)?;
        }
        self.skip(1);
        Ok(())
    }

    /// Passes from an opening bracket to its partner. What is between them has a grammar of its
    /// own, so nothing in it is a sure fault.
    fn balanced(&mut self, opener: u8, closer: u8) -> Scan {
        let mut open = 0_usize;
        loop {
            match self.rest().first() {
                None => return Err(Stop::Unsure),
                Some(byte) if *byte == opener => open += 1,
                Some(byte) if *byte == closer => open = open.saturating_sub(1),
                Some(_) => {}
            }
            self.nested(|it| it.piece(false)).map_err(|_| Stop::Unsure)?;
            if open == 0 {
                return Ok(());
            }
        }
    }

    /// Passes `((…))` from its first bracket. Two nested subshells start the same way.
    pub(super) fn arithmetic(&mut self) -> Scan {
        self.skip(1);
        self.balanced(b'(', b')')?;
        if !self.rest().starts_with(b")") {
            return Err(Stop::Unsure);
        }
        self.skip(1);
        Ok(())
    }

    /// `$(…)`, `<(…)` or `>(…)`.
    fn substitution(&mut self) -> Scan {
        let opener = self.open(2);
        let outer = std::mem::take(&mut self.documents);
        let recorded = self.recorded.take();
        let scan = self.commands().and_then(|_| self.close(opener, &[")"]));
        self.recorded = recorded;
        scan?;
        self.is_in_doubt |= !std::mem::replace(&mut self.documents, outer).is_empty();
        Ok(())
    }

    /// The `=(…)` of an assignment.
    fn array(&mut self) -> Scan {
        self.skip(1);
        let opener = self.open(1);
        loop {
            let token = self.nested(Self::take)?;
            match (token.kind, token.text) {
                (Kind::Word, _) | (_, "\n") => {}
                (_, ")") => return Ok(()),
                (Kind::End, _) => return Err(self.unclosed(opener, ")")),
                // An index or a regular expression can hold an operator.
                _ => return Err(Stop::Unsure),
            }
        }
    }

    /// Passes the rest of `[[ … ]]`.
    pub(super) fn condition(&mut self, opener: Token<'_>) -> Scan {
        let mut has_pattern = false;
        loop {
            // In a regular expression, `#` is text.
            self.is_in_doubt |= has_pattern && matches!(self.rest(), [b'#', ..] | [b' ', b'#', ..]);
            self.skip_blanks();
            match self.rest() {
                [b';', ..] if has_pattern => return Err(Stop::Unsure),
                [] | [b';', ..] => {
                    let message = "in this command, `[[` is never closed".to_owned();
                    return Err(self.fault(
                        opener.place(),
                        message,
                        "end it with ` ]]`, after a space",
                    ));
                }
                [byte, ..] if ends_word(*byte) => self.skip(1),
                _ => match self.take()?.text {
                    "]]" => return Ok(()),
                    word => has_pattern |= word == "=~",
                },
            }
        }
    }
}
