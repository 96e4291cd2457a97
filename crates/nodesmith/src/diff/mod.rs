//! What differs between two sets of nodes, whatever formats describe them.

mod compare;
mod facts;
mod kubelet;
mod lines;
mod snapshot;
mod text;

use std::collections::{HashMap, VecDeque};

use nodesmith_model::{Purpose, keywords};
use serde::Serialize;
use serde_json::Value;

use self::snapshot::Snapshot;
use crate::diagnostics::Diagnostics;
use crate::explain::Section;
use crate::options::{Input, Options};
use crate::pipeline::Run;

/// The outcome of a comparison. It serialises to `nodesmith diff -o json`, and prints as text.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The old side's pools in their order, then those that only the new side has.
    pub pools: Vec<PoolDiff>,
    /// What `check` finds on either side. With an error, only what could be read is compared.
    #[serde(skip)]
    pub diagnostics: Diagnostics,
}

/// How one pool differs.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PoolDiff {
    /// Its name on the new side, or else on the old.
    pub name: String,
    /// What became of it.
    pub status: Status,
    /// What differs, section by section.
    pub changes: Vec<Change>,
    /// What only one side states, and the other cannot.
    pub not_compared: Vec<String>,
    /// Whether the payload's bytes differ, if both are known. If they do, the cloud replaces the
    /// nodes even when nothing has changed.
    pub bytes_differ: Option<bool>,
}

keywords! {
    /// What became of a pool or a setting.
    pub enum Status as "a status" {
        /// It means what it did.
        Same = "same",
        /// Both sides have it, and it differs.
        Changed = "changed",
        /// Only the new side has it.
        Added = "added",
        /// Only the old side has it.
        Removed = "removed",
    }
}

/// One setting, command or part that differs. Secrets are masked unless they were asked for.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Change {
    /// The part of the node that it belongs to.
    pub section: Section,
    /// As `explain` names it.
    pub name: String,
    /// Never [`Status::Same`].
    pub status: Status,
    /// The old value. A text has `lines` instead.
    pub old: Option<Value>,
    /// The new value.
    pub new: Option<Value>,
    /// Where a command or an uninterpreted part differs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<Hunk>,
    /// For a change of operating system: what follows from the new image alone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub consequences: Vec<Change>,
}

/// Lines of a text that others took the place of. Either side may have none.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Hunk {
    /// The first and last old line, counted from 1.
    pub old: Option<[usize; 2]>,
    /// The first and last new line.
    pub new: Option<[usize; 2]>,
    /// The lines, each after `-` or `+`. Empty unless secrets are shown.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub text: Vec<String>,
}

/// Whether a result shows secrets, and the text that may hold some.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Secrets {
    /// Fit for a pull request.
    #[default]
    Masked,
    /// Everything as it is.
    Shown,
}

/// One side of a comparison.
#[derive(Default)]
pub struct Nodes {
    pools: Vec<Snapshot>,
    diagnostics: Vec<Diagnostics>,
}

impl Nodes {
    /// Reads every pool of the inputs, as far as the facts at hand allow.
    pub fn read(inputs: &[Input], options: &Options) -> Self {
        let mut pools = Vec::new();
        let run = Run::new(inputs, options, Purpose::Check, |node, _, report| {
            pools.push(Snapshot::new(node, options, report));
        });
        Self { pools, diagnostics: vec![run.diagnostics(options)] }
    }

    /// Joins the pools of several clusters.
    pub fn combine(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.pools.extend(part.pools);
            all.diagnostics.extend(part.diagnostics);
        }
        all
    }

    /// Compares pools of the same name. Two sides of one pool each are compared whatever the names.
    pub fn compare(self, new: Self, secrets: Secrets) -> Diff {
        let pools = match (self.pools.as_slice(), new.pools.as_slice()) {
            ([old], [new]) => vec![compare::pools(old, new, secrets)],
            (old, new) => by_name(old, new, secrets),
        };
        let sides =
            [self, new].map(|side| Diagnostics::combine(side.diagnostics, side.pools.len()));
        Diff { pools, diagnostics: Diagnostics::combine(sides.into(), 0) }
    }
}

fn by_name(old: &[Snapshot], new: &[Snapshot], secrets: Secrets) -> Vec<PoolDiff> {
    let mut unpaired: HashMap<&str, VecDeque<_>> = HashMap::new();
    for (position, pool) in new.iter().enumerate() {
        unpaired.entry(&pool.name).or_default().push_back((position, pool));
    }
    let alone = |pool: &Snapshot, status| PoolDiff {
        name: pool.name.clone(),
        status,
        changes: Vec::new(),
        not_compared: Vec::new(),
        bytes_differ: None,
    };
    let mut pools = Vec::new();
    for pool in old {
        pools.push(match unpaired.get_mut(pool.name.as_str()).and_then(VecDeque::pop_front) {
            Some((_, new)) => compare::pools(pool, new, secrets),
            None => alone(pool, Status::Removed),
        });
    }
    let mut added: Vec<_> = unpaired.into_values().flatten().collect();
    added.sort_unstable_by_key(|(position, _)| *position);
    pools.extend(added.into_iter().map(|(_, pool)| alone(pool, Status::Added)));
    pools
}

impl Diff {
    /// Whether both sides give the same nodes. Inputs with an error never do.
    pub fn is_same(&self) -> bool {
        !self.diagnostics.has_errors() && self.pools.iter().all(|pool| pool.status == Status::Same)
    }
}

/// Compares the meaning of two sets of inputs, with secrets masked. [`Nodes`] offers more control.
pub fn diff(old: &[Input], new: &[Input], options: &Options) -> Diff {
    Nodes::read(old, options).compare(Nodes::read(new, options), Secrets::Masked)
}
