//! The difference between a node and its plan, and the record that lets a killed run be resumed.
//!
//! What a change calls for, such as a restart, is recorded before the change is made and struck
//! out after it has been done. So a run finishes what an earlier one owed.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::render::{Effect, Setup, Step};
use crate::root::{Content, Root, SECRET};

const RECORD: &str = "/var/lib/nodesmith/state.json";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Record {
    /// The files that the agent has written, with what a change of each calls for.
    files: BTreeMap<String, Vec<Effect>>,
    owed: BTreeSet<Effect>,
}

struct Change<'s> {
    step: Step,
    path: String,
    old: Option<Content>,
    new: Option<&'s Content>,
}

pub(super) struct Changes<'s> {
    root: &'s Root,
    list: Vec<Change<'s>>,
    /// The record as it was found, as it is while the changes are made, and as it ends.
    before: Record,
    during: Record,
    after: Record,
}

impl<'s> Changes<'s> {
    pub(super) fn find(setup: &'s Setup, root: &'s Root) -> Result<Self, String> {
        let before: Record = match root.read(RECORD)? {
            Some(Content::File { bytes, .. }) => serde_json::from_slice(&bytes)
                .map_err(|error| format!("{RECORD} is damaged, so remove it: {error}"))?,
            _ => Record::default(),
        };
        let (mut during, mut after, mut list) = (before.clone(), Record::default(), Vec::new());
        for file in &setup.files {
            if after.files.insert(file.path.clone(), file.effects.clone()).is_some() {
                return Err(format!("the plan asks for two contents of {}", file.path));
            }
            let old = root.read(&file.path)?;
            if old.as_ref() != Some(&file.content) {
                during.owed.extend(file.effects.iter().cloned());
                let (step, path) = (file.step, file.path.clone());
                list.push(Change { step, path, old, new: Some(&file.content) });
            }
        }
        for (path, effects) in before.files.iter().filter(|it| !after.files.contains_key(it.0)) {
            during.owed.extend(effects.iter().cloned());
            let step = if effects.contains(&Effect::Trust) { Step::Trust } else { Step::Files };
            list.push(Change { step, path: path.clone(), old: None, new: None });
        }
        during.files.extend(after.files.clone());
        Ok(Self { root, list, before, during, after })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.list.is_empty() && self.during.owed.is_empty()
    }

    pub(super) fn is_resumed(&self) -> bool {
        !self.before.owed.is_empty()
    }

    pub(super) fn owes_trust(&self) -> bool {
        self.during.owed.contains(&Effect::Trust)
    }

    pub(super) fn owed_restarts(&self) -> impl Iterator<Item = &str> {
        self.during.owed.iter().filter_map(|effect| match effect {
            Effect::Restart(unit) => Some(unit.as_str()),
            Effect::Trust => None,
        })
    }

    pub(super) fn begin(&self) -> Result<(), String> {
        self.advance(&self.before, &self.during)
    }

    /// Records that nothing is owed any more.
    pub(super) fn end(&self) -> Result<(), String> {
        self.advance(&self.during, &self.after)
    }

    fn advance(&self, from: &Record, to: &Record) -> Result<(), String> {
        if from == to {
            return Ok(());
        }
        self.root.write(RECORD, &Content::file(format!("{:#}\n", serde_json::json!(to)), SECRET))
    }

    /// Makes the changes of one step.
    pub(super) fn write(&self, step: Step, done: &mut Vec<String>) -> Result<(), String> {
        for Change { path, new, .. } in self.list.iter().filter(|change| change.step == step) {
            match new {
                Some(content) => self.root.write(path, content)?,
                None => self.root.remove(path)?,
            }
            done.push(format!("{} {path}", if new.is_some() { "wrote" } else { "removed" }));
        }
        Ok(())
    }

    /// What `--dry-run` prints. `others` are the changes that are not to files.
    pub(super) fn describe(&self, others: &[String]) -> String {
        let mut lines: Vec<_> = self.list.iter().flat_map(Change::describe).collect();
        lines.extend_from_slice(others);
        lines.extend(self.owes_trust().then(|| "update the trust store".into()));
        if self.root.image().is_none() {
            lines.extend(self.owed_restarts().map(|unit| format!("restart {unit}")));
        }
        if lines.is_empty() { "nothing to change".into() } else { lines.join("\n") }
    }
}

impl Change<'_> {
    fn describe(&self) -> Vec<String> {
        let (path, verb) = (&self.path, if self.old.is_some() { "change" } else { "create" });
        let (new, mode) = match self.new {
            None => return vec![format!("remove {path}")],
            Some(Content::Link(target)) => {
                return vec![format!("link {path} to {}", target.display())];
            }
            Some(Content::File { mode: SECRET, .. }) => {
                return vec![format!("{verb} {path} ({SECRET:04o}, content not shown)")];
            }
            Some(Content::File { bytes, mode }) => (String::from_utf8_lossy(bytes), mode),
        };
        let old = match &self.old {
            Some(Content::File { bytes, mode }) if *mode != SECRET => {
                String::from_utf8_lossy(bytes)
            }
            _ => "".into(),
        };
        let only_in = |text: &str, other: &str, sign: char| -> Vec<_> {
            let shared: HashSet<_> = other.lines().collect();
            let lines = text.lines().filter(|line| !shared.contains(line));
            lines.map(|line| format!("  {sign} {}", nodesmith::mask_secrets(line))).collect()
        };
        let title = vec![format!("{verb} {path} ({mode:04o})")];
        [title, only_in(&old, &new, '-'), only_in(&new, &old, '+')].concat()
    }
}
