//! What keeps a command from doing its work.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("cannot {action} {}: {cause}", path.display())]
    File { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("{0}")]
    Usage(String),
    #[cfg(feature = "serve")]
    #[error(transparent)]
    Serve(#[from] nodesmith::serve::Error),
    #[cfg(feature = "cloud")]
    #[error(transparent)]
    Cloud(#[from] nodesmith::cloud::Error),
}

impl Failure {
    /// The same as for the usage errors that clap reports.
    pub(crate) const EXIT_CODE: u8 = 2;

    pub(crate) fn file<E: Into<io::Error>>(
        action: &'static str,
        path: &Path,
    ) -> impl FnOnce(E) -> Self {
        move |cause| Self::File { action, path: path.into(), cause: cause.into() }
    }
}
