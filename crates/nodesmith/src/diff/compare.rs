//! Two snapshots of one pool, side by side.

use std::collections::BTreeSet;

use nodesmith_model::Delivery;

use super::facts::{Fact, Key};
use super::snapshot::Snapshot;
use super::{Change, PoolDiff, Secrets, Status, lines};
use crate::explain::Section;

pub(super) fn pools(old: &Snapshot, new: &Snapshot, secrets: Secrets) -> PoolDiff {
    let (mut changes, mut consequences) = (Vec::new(), Vec::new());
    let mut not_compared = BTreeSet::new();
    let os_differs = old.os() != new.os();
    for key in old.facts.0.keys().chain(new.facts.0.keys()).collect::<BTreeSet<_>>() {
        let [before, after] = [old, new].map(|side| side.facts.0.get(key));
        let unknown = match (before, after) {
            (Some(before), Some(after)) if before.meaning() == after.meaning() => continue,
            (Some(fact), None) => unknown_to(new, key, fact, old),
            (None, Some(fact)) => unknown_to(old, key, fact, new),
            _ => None,
        };
        let change = || Change::of_facts(key, [before, after], secrets);
        let is_the_images = before.iter().chain(&after).all(|fact| is_the_images(key, fact));
        match unknown {
            _ if os_differs && is_the_images => consequences.push(change()),
            Some(what) => drop(not_compared.insert(what)),
            None => changes.push(change()),
        }
    }
    if let Some(os) = changes.iter_mut().find(|it| it.section == Section::Node && it.name == "os") {
        os.consequences = consequences;
    }
    let command = |position| format!("command {position}");
    changes.extend(lines::changes(
        [&old.scripts, &new.scripts],
        command,
        Section::Commands,
        secrets,
    ));
    for name in old.texts.keys().chain(new.texts.keys()).collect::<BTreeSet<_>>() {
        let sides = [old, new].map(|side| side.texts.get(name).map_or(&[][..], Vec::as_slice));
        let is_one = sides.iter().all(|side| side.len() <= 1);
        let part = |position| if is_one { name.clone() } else { format!("{name} {position}") };
        changes.extend(lines::changes(sides, part, Section::Parts, secrets));
    }
    PoolDiff {
        name: new.name.clone(),
        status: if changes.is_empty() { Status::Same } else { Status::Changed },
        changes,
        not_compared: not_compared.into_iter().collect(),
        bytes_differ: (old.digest.as_ref().zip(new.digest.as_ref()))
            .map(|(old, new)| old != new)
            .filter(|_| same_facts_known(old, new)),
    }
}

/// A payload that is made without the cluster's facts has gaps in their places.
fn same_facts_known(old: &Snapshot, new: &Snapshot) -> bool {
    let knows_cluster = |side: &Snapshot| side.is_payload || side.has(Section::Cluster, "endpoint");
    knows_cluster(old) == knows_cluster(new)
}

/// Whether the choice of image alone decides a value.
fn is_the_images((section, name): &Key, fact: &Fact) -> bool {
    match (section, name.as_str()) {
        (Section::Node, "image") | (Section::System, "cgroups" | "containerd") => fact.is_derived,
        _ => fact.delivery == Some(Delivery::Image),
    }
}

/// What to call a fact that `blind` lacks because its input cannot tell. `None` if it can, and the
/// node really has no such setting.
fn unknown_to(blind: &Snapshot, key: &Key, fact: &Fact, other: &Snapshot) -> Option<String> {
    let (section, name) = (key.0, key.1.as_str());
    let tree = name.split('.').next().unwrap_or_default().to_owned();
    if section == Section::Node && other.known_trees.contains(&tree) {
        return (!blind.known_trees.contains(&tree)).then(|| format!("{tree}.*"));
    }
    let lacks_machine =
        !blind.facts.get(Section::Node, "machine").is_some_and(|machine| machine.value.is_string());
    let is_alike = blind.is_payload == other.is_payload;
    let is_unknown = match (section, name, fact.delivery) {
        (Section::Node, "kubernetes", _) => true,
        (Section::Node, "machine" | "image", _) => !is_alike || fact.is_derived && name == "image",
        (Section::System, "cgroups" | "containerd", _) => fact.is_derived,
        (Section::Cluster, "bootstrapToken", _) => false,
        (Section::Cluster, "podRanges", _) => true,
        (Section::Cluster, ..) => !(blind.is_payload && other.is_payload),
        (Section::Kubelet, "clusterDNS", _) => {
            !blind.has(Section::Cluster, "serviceRanges") && (fact.is_derived || !is_alike)
        }
        (Section::Kubelet, "maxPods", _) if blind.derives_max_pods && lacks_machine => {
            fact.is_derived || !is_alike
        }
        (.., Some(Delivery::Image)) => lacks_machine || !blind.has(Section::Node, "kubernetes"),
        (.., Some(Delivery::CloudApi | Delivery::Controller)) => !blind.sees_cloud,
        _ => false,
    };
    is_unknown.then(|| super::text::title(section, name))
}

impl Status {
    pub(super) fn between<T>(old: Option<T>, new: Option<T>) -> Self {
        match (old, new) {
            (None, _) => Self::Added,
            (_, None) => Self::Removed,
            _ => Self::Changed,
        }
    }
}

impl Change {
    pub(super) fn new(section: Section, name: String, status: Status) -> Self {
        let (lines, consequences) = (Vec::new(), Vec::new());
        Self { section, name, status, old: None, new: None, lines, consequences }
    }

    fn of_facts((section, name): &Key, facts: [Option<&Fact>; 2], secrets: Secrets) -> Self {
        let is_secret = facts.iter().flatten().any(|fact| fact.is_secret);
        let [old, new] = facts.map(|fact| Some(fact?.shown(secrets, is_secret)));
        let status = Status::between(old.as_ref(), new.as_ref());
        Self { old, new, ..Self::new(*section, name.clone(), status) }
    }
}
