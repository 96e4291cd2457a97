//! Text in POSIX shell scripts.

use std::borrow::Cow;

use crate::EncodeError;

/// One word that a shell reads back as exactly `text`.
pub fn quote(text: &str) -> Result<Cow<'_, str>, EncodeError> {
    shlex::try_quote(text).map_err(|_| EncodeError::Nul)
}
