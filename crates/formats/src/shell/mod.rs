//! POSIX shell scripts: quoting text for one, and reading one without running it.
//!
//! Reading follows bash's grammar just far enough to pair quotes and keywords and to find simple
//! commands. It builds no tree, reads each byte once, and gives up rather than guess.

mod expand;
mod grammar;
mod kubelet;
mod tokens;
mod trace;
mod words;

use std::borrow::Cow;
use std::ops::Range;

pub use self::expand::Variables;
pub use self::kubelet::add_kubelet_arguments;
use self::tokens::Scanner;
pub use self::trace::{Call, Output, assignment_starts, trace};
use crate::{EncodeError, all_bytes};

/// Stands in a script's text for what only running the script would tell.
pub const UNKNOWN: char = '\u{fffc}';

/// A longer script is not followed: no cloud takes one, and its commands would fill the memory.
pub(crate) const LONGEST_TRACED: usize = 1 << 20;

/// What bash makes of a script's syntax.
#[derive(Debug)]
pub enum Syntax {
    Sound,
    Broken(Box<Fault>),
    /// A here-document runs to the end. Bash only warns of this, and runs what came before.
    OpenDocument(Box<Fault>),
    /// Only bash itself can tell.
    Unsure,
}

#[derive(Debug)]
pub struct Fault {
    pub place: Range<usize>,
    pub message: String,
    pub help: String,
}

/// Why a scan ended early.
#[derive(Debug)]
enum Stop {
    Fault(Box<Fault>),
    /// Bash may read the text in a way that the scanner does not follow.
    Unsure,
}

type Scan<T = ()> = Result<T, Stop>;

/// Judges a script with Unix line ends.
pub fn syntax(script: &str) -> Syntax {
    let mut scanner = Scanner::new(script);
    match (scanner.script(), scanner.open_document) {
        (Err(Stop::Unsure), _) => Syntax::Unsure,
        (_, Some(fault)) => Syntax::OpenDocument(fault),
        (Ok(()), None) => Syntax::Sound,
        (Err(Stop::Fault(fault)), None) => Syntax::Broken(fault),
    }
}

/// One word that a shell reads back as exactly `text`.
pub fn quote(text: &str) -> Result<Cow<'_, str>, EncodeError> {
    // A CA in base64 is the longest word of most payloads, and shlex goes byte by byte.
    let bare = text.trim_end_matches('=');
    if !bare.is_empty()
        && all_bytes(bare, |it| it.is_ascii_alphanumeric() | (it == b'+') | (it == b'/'))
    {
        return Ok(if bare == text { text.into() } else { ["'", text, "'"].concat().into() });
    }
    shlex::try_quote(text).map_err(|_| EncodeError::Nul)
}

/// The words of a line, unquoted and unexpanded, or `None` if a quote is left open.
pub fn split(line: &str) -> Option<Vec<String>> {
    shlex::split(line)
}

#[cfg(test)]
mod tests {
    use nodesmith_testbed::generate::samples;

    #[test]
    fn base64_is_quoted_as_any_other_word() {
        for word in samples("[a-cA-C0-2+/ ]{0,6}={0,2}", 500) {
            assert_eq!(super::quote(&word).unwrap(), shlex::try_quote(&word).unwrap());
        }
    }
}
