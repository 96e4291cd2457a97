//! Moving node pools from Amazon Linux 2 to Amazon Linux 2023.

mod file;
mod source;
mod verify;

use nodesmith_eks::migrate::{self as eks, Migrator};
use nodesmith_formats::{edit, text};
use nodesmith_model::{Origin, Purpose, Report, Sourced, Sources, Span};

pub use self::file::MigratedFile;
use crate::diagnostics::Diagnostics;
use crate::diff::Secrets;
use crate::documents;
use crate::options::{Input, Options, Role};
use crate::pipeline::{CloudNode, Run};

/// What a migration would do. Nothing is written.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Migration {
    /// The inputs that change.
    pub files: Vec<MigratedFile>,
    /// For the pools whose input cannot be edited, such as a Terraform plan's.
    pub node_configs: Vec<MigratedPool>,
    /// How many node groups, classes and payloads are on Amazon Linux 2.
    pub pools: usize,
    /// Errors for what was not converted, and notes on what the move itself changes.
    pub diagnostics: Diagnostics,
}

/// What to put in the user data of one pool.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MigratedPool {
    /// The resource's address, or the payload's name.
    pub name: String,
    /// A YAML document. It is empty if EKS supplies all that the node needs.
    pub node_config: String,
}

/// Converts the inputs' eksctl node groups, `EC2NodeClass`es and user data from AL2 to AL2023.
/// `secrets` decides whether a `NodeConfig` is made of what Terraform marks as sensitive.
pub fn migrate(inputs: &[Input], options: &Options, secrets: Secrets) -> Migration {
    let (mut sources, mut report) = (Sources::default(), Report::default());
    let facts = options.cluster.as_ref();
    let facts =
        facts.and_then(|input| text::load(&mut sources, &input.name, &input.bytes, &mut report));
    let facts = facts.and_then(|id| Some((id, documents::parse(id, &sources, &mut report)?)));
    let facts = facts.as_ref().and_then(|(id, parsed)| documents::facts(*id, parsed, &mut report));
    let request = options.request(Purpose::Check);
    let migrator = Migrator::new(facts, &request, &mut report);

    let (mut migration, mut pools) = (Migration::default(), Vec::new());
    let mut results = Vec::new();
    for input in inputs {
        let old = text::decode(&input.bytes);
        let is_read = matches!(input.role, Role::Named | Role::Found)
            && input.bytes.len() <= text::MAX_FILE_BYTES;
        let is_user_data = is_read && eks::is_editable(&old);
        let new = if is_user_data {
            let unix = if edit::line_ending(&old) == "\n" {
                old.to_string()
            } else {
                old.replace("\r\n", "\n")
            };
            let script = register(&sources, &input.name, unix);
            pools.push(script.origin.of(input.name.clone()));
            let new = migrator.user_data(&input.name, &script, &mut report);
            new.map(|new| new.replace('\n', edit::line_ending(&old)))
        } else if is_read && !crate::existing::is_payload(input) {
            let file = register(&sources, &input.name, old.to_string());
            source::convert(&file, &migrator, &mut pools, &mut report)
        } else {
            None
        };
        let changed = new.map(|new| MigratedFile::new(input, &new));
        if !is_user_data || changed.is_some() && !eks::is_template(&input.name, &old) {
            results.push((input, changed.as_ref().map(MigratedFile::as_input)));
        }
        migration.files.extend(changed);
    }

    let unedited = results.iter().filter(|(_, new)| new.is_none()).map(|(old, _)| (*old).clone());
    let of_payloads = migration.add_payloads(&unedited.collect::<Vec<_>>(), options, secrets);
    let of_results = verify::results(&results, &pools, options, &mut report);
    migration.pools += pools.len();
    if migration.pools > 0 {
        eks::report_differences(&mut report);
    }
    let own = Diagnostics::collect(&report, &sources, &options.allow);
    // What was left as it is fails a check too, and has had its error.
    let checked = if own.has_errors() || of_payloads.has_errors() {
        Diagnostics::default()
    } else {
        of_results
    };
    let diagnostics = Diagnostics::combine(vec![own, of_payloads, checked], migration.pools);
    Migration { diagnostics, ..migration }
}

fn register(sources: &Sources, name: &str, text: String) -> Sourced<String> {
    let id = sources.add_part(name.into(), text.clone(), None);
    Origin::Input(Span::new(id, 0..text.len())).of(text)
}

impl Migration {
    /// Joins the migrations of several clusters. A file that they share is kept once.
    pub fn combine(parts: impl IntoIterator<Item = Self>) -> Self {
        let (mut all, mut diagnostics) = (Self::default(), Vec::new());
        for part in parts {
            all.files.extend(part.files);
            all.node_configs.extend(part.node_configs);
            all.pools += part.pools;
            diagnostics.push(part.diagnostics);
        }
        let mut seen = std::collections::HashSet::new();
        all.files.retain(|file| seen.insert(file.name.clone()));
        Self { diagnostics: Diagnostics::combine(diagnostics, all.pools), ..all }
    }

    fn add_payloads(
        &mut self,
        inputs: &[Input],
        options: &Options,
        secrets: Secrets,
    ) -> Diagnostics {
        let mut findings = Report::default();
        let run = Run::new(inputs, options, Purpose::Check, |node, _, _| {
            let CloudNode::Eks(node) = node else { return };
            eks::report_leftovers(node, &mut findings);
            let Some(node_config) = eks::node_config(node, &mut findings) else { return };
            self.pools += 1;
            if secrets == Secrets::Masked
                && node.existing.as_ref().is_some_and(|it| it.is_sensitive)
            {
                let message =
                    "Terraform marks this user data as sensitive, so no NodeConfig is shown";
                return eks::leave(
                    &node.name.origin,
                    message,
                    "pass `--show-secrets`",
                    &mut findings,
                );
            }
            self.node_configs.push(MigratedPool { name: node.name.to_string(), node_config });
        });
        run.report.secrets().iter().for_each(|origin| findings.conceal(origin.clone()));
        Diagnostics::collect(&findings, &run.sources, &options.allow)
    }
}
