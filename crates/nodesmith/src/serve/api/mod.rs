//! The handlers: functions from a body to a reply, which know nothing of connections.

pub(super) mod admission;
pub(super) mod agentbaker;
mod findings;
pub(super) mod v1;

use nodesmith_formats::text;
use serde::de::DeserializeOwned;

use super::Settings;
use super::reply::{Reply, one_line};
use crate::diagnostics::mask;
use crate::rules::NO_POOL;
use crate::{Budget, Diagnostic, Options};

const BUDGET: Budget =
    Budget { pools: 1000, diagnostics: 10_000, values: 500_000, unpacked_mebibytes: 1 };
/// The most diagnostics in a message that a person reads.
const SHOWN: usize = 10;

/// What the handlers take from the server's settings.
pub(super) struct Api {
    options: Options,
    for_webhook: Options,
}

impl Api {
    pub(super) fn new(settings: &Settings) -> Self {
        let options = Options {
            aks_scripts: settings.aks_scripts.clone(),
            allow: settings.allow.clone(),
            budget: Some(BUDGET),
            ..Options::default()
        };
        let mut for_webhook = options.clone();
        for_webhook.kubernetes_version = settings.kubernetes_version;
        // A pool of another provider is none of nodesmith's business.
        for_webhook.allow.push(&NO_POOL);
        Self { options, for_webhook }
    }
}

/// Reads the JSON around the users' files. The library reads the files themselves.
fn envelope<T: DeserializeOwned>(body: &[u8], what: &str) -> Result<T, Reply> {
    const LONGEST: usize = 400;
    serde_json::from_str(&text::decode(body)).map_err(|error| {
        let reason: String = error.to_string().chars().take(LONGEST).collect();
        Reply::bad_request(format!("the body is not {what} in JSON: {}", mask::in_text(&reason)))
    })
}

/// A diagnostic on one line, after its place if it has one.
fn sentence(place: Option<&str>, diagnostic: &Diagnostic) -> String {
    let Diagnostic { code, message, help, .. } = diagnostic;
    let place = place.map(|place| format!("{place}: ")).unwrap_or_default();
    let help = help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
    one_line(format_args!("{place}{message}{help} [{code}]"))
}

/// The first few sentences, and one that counts the others.
fn first_few(mut sentences: impl Iterator<Item = String>) -> Vec<String> {
    let mut shown: Vec<_> = sentences.by_ref().take(SHOWN).collect();
    let others = sentences.count();
    shown.extend((others > 0).then(|| format!("and {others} more")));
    shown
}
