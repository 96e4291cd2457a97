//! Why a value cannot be written in some format.

use nodesmith_model::input_rules::UNSAFE_TEXT;
use nodesmith_model::{Origin, Report};

/// A value that an encoder cannot carry.
#[derive(Debug, thiserror::Error)]
pub enum EncodeError {
    #[error("a shell cannot hold a NUL character")]
    Nul,
    #[error("YAML cannot hold this: {0}")]
    Yaml(#[from] serde_saphyr::ser::Error),
    #[error("JSON cannot hold this: {0}")]
    Json(#[from] serde_json::Error),
    #[error("TOML cannot hold this: {0}")]
    Toml(#[from] toml::ser::Error),
    #[error("compressing failed: {0}")]
    Gzip(#[from] std::io::Error),
}

impl EncodeError {
    /// Reports that what was written at `origin` cannot reach the node.
    pub fn report(&self, origin: &Origin, report: &mut Report) {
        report.error(&UNSAFE_TEXT, origin, self.to_string()).help("remove or replace the value");
    }
}
