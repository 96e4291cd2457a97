//! Asking before anything is changed.

use std::io::{self, IsTerminal};
use std::path::Path;

use clap::Args;
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::terminal;

#[derive(Args)]
pub(super) struct Consent {
    /// Do not ask before changing anything
    #[arg(short, long)]
    yes: bool,
    /// Print the requests that would change something, with secrets masked, and send none
    #[arg(long)]
    dry_run: bool,
}

impl Consent {
    /// Whether to go on. It is false for a dry run, and a failure if the user does not agree.
    pub(super) fn is_given(&self, requests: &[Value]) -> Result<bool, Failure> {
        if self.dry_run {
            return terminal::print_json(&json!({"requests": requests})).map(|()| false);
        }
        if self.yes || requests.is_empty() {
            return Ok(true);
        }
        if !io::stdin().is_terminal() {
            let advice = "there is no terminal to ask on, so nothing was changed: pass `--yes`";
            return Err(Failure::Usage(advice.into()));
        }
        terminal::say("Go ahead? [y/N] ");
        let mut answer = String::new();
        io::stdin()
            .read_line(&mut answer)
            .map_err(Failure::file("read", Path::new("standard input")))?;
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(true),
            _ => Err(Failure::Usage("nothing was changed".into())),
        }
    }
}
