//! Text in POSIX shell scripts.

use std::borrow::Cow;

use crate::EncodeError;

/// One word that a shell reads back as exactly `text`.
pub fn quote(text: &str) -> Result<Cow<'_, str>, EncodeError> {
    shlex::try_quote(text).map_err(|_| EncodeError::Nul)
}

/// The words of a line, unquoted and unexpanded, or `None` if a quote is left open.
pub fn split(line: &str) -> Option<Vec<String>> {
    shlex::split(line)
}
