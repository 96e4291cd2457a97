//! What an existing payload holds.

mod shown;
mod text;

use std::collections::HashSet;

use nodesmith_model::{Form, Piece, PieceRole, Purpose, Sources, Span};
use serde::Serialize;

use self::shown::Display;
use crate::diagnostics::Diagnostics;
use crate::diff::Secrets;
use crate::explain::Explanation;
use crate::options::{Input, Options};
use crate::pipeline::Run;

/// The payloads of an input. It serialises to `nodesmith inspect -o json`, and prints as text.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Inspected {
    /// In the order of the input.
    pub pools: Vec<Inspection>,
    /// What `check` finds.
    #[serde(skip)]
    pub diagnostics: Diagnostics,
    /// What could not be interpreted, or is not known for want of a fact.
    pub unchecked: Vec<String>,
}

/// One machine's payload, and the node that it makes.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// Its name and settings, as `explain` gives them.
    #[serde(flatten)]
    pub node: Explanation,
    /// The user data, or the custom data and the CSE command.
    pub parts: Vec<Part>,
}

/// A payload, or a part, file or command within one.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Part {
    /// Such as `part 2`, `runcmd 1` or a file's path.
    pub name: String,
    /// What it looks like, such as `MIME`, `cloud-config`, `shell` or `text`.
    pub form: &'static str,
    /// What was undone to get at it, outermost first.
    pub encodings: Vec<&'static str>,
    /// A MIME part's type.
    pub media_type: Option<String>,
    /// A file's permissions in octal, where they are stated.
    pub mode: Option<String>,
    /// False if its meaning is not known, so that no setting stands for it.
    pub interpreted: bool,
    /// True if Terraform marks it so. Unless secrets are shown, nothing within it is then.
    pub sensitive: bool,
    /// Its content, unless that is binary or nothing but its parts.
    pub text: Option<String>,
    /// What it holds.
    pub parts: Vec<Part>,
}

/// Takes apart each payload of the inputs. Nothing in them is run.
///
/// ```
/// use nodesmith::{Input, Options, Secrets};
///
/// let script = "#!/bin/bash\nexport API_TOKEN=hunter2\n/etc/eks/bootstrap.sh shop\n";
/// let inputs = [Input::new("user-data", script)];
/// let shown = nodesmith::inspect(&inputs, &Options::default(), Secrets::Masked).to_string();
/// assert!(shown.contains("shop") && !shown.contains("hunter2"));
/// ```
pub fn inspect(inputs: &[Input], options: &Options, secrets: Secrets) -> Inspected {
    let (mut pools, mut display) = (Vec::new(), Display::new(secrets));
    let run = Run::new(inputs, options, Purpose::Inspect, |node, sources, report| {
        display.learn(report, sources);
        let existing = node.existing().into_iter();
        let unread = existing.clone().flat_map(|existing| &existing.uninterpreted);
        let unread =
            unread.map(|kept| (kept.name.as_str(), sources.locate(&kept.text.origin))).collect();
        let viewer = Viewer { display: &display, unread, sources, secrets };
        let parts =
            existing.flat_map(|existing| &existing.payloads).map(|whole| viewer.part(whole));
        pools.push(Inspection {
            node: Explanation::of(node, sources, secrets),
            parts: parts.collect(),
        });
    });
    let unchecked = run.report.all_unchecked().map(str::to_owned).collect();
    Inspected { pools, diagnostics: run.diagnostics(options), unchecked }
}

struct Viewer<'v> {
    display: &'v Display,
    unread: HashSet<(&'v str, Option<Span>)>,
    sources: &'v Sources,
    secrets: Secrets,
}

impl Viewer<'_> {
    fn part(&self, piece: &Piece) -> Part {
        let sensitive = self.sources.is_sensitive(&piece.text.origin);
        let is_open = !sensitive || self.secrets == Secrets::Shown;
        let has_text =
            !piece.is_container() && !matches!(piece.form, Form::Binary | Form::Zip | Form::Tar);
        Part {
            name: piece.name.clone(),
            form: piece.form.as_str(),
            encodings: piece.encodings.iter().map(|encoding| encoding.as_str()).collect(),
            media_type: piece.media_type().map(|kind| kind.value.into()),
            mode: match piece.role {
                PieceRole::File { mode, .. } => mode.map(|mode| format!("{mode:04o}")),
                _ => None,
            },
            interpreted: !self
                .unread
                .contains(&(&piece.name, self.sources.locate(&piece.text.origin))),
            sensitive,
            text: (is_open && has_text).then(|| self.display.text(piece)),
            parts: piece.inner.iter().filter(|_| is_open).map(|inner| self.part(inner)).collect(),
        }
    }
}
