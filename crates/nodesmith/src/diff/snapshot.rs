//! All of a pool that reaches its nodes or their machines. Nothing is masked here.

use std::collections::BTreeMap;

use nodesmith_model::{Command, Delivery, Details, Node, Report, Settings, Shell};
use serde_json::{Value, json};

use super::facts::{Fact, Facts};
use super::kubelet;
use crate::explain::{Section, view};
use crate::options::Options;
use crate::pipeline::CloudNode;
use crate::render::emit;

const BASH: &str = "#!/bin/bash";

pub(super) struct Snapshot {
    pub(super) name: String,
    pub(super) facts: Facts,
    /// The trees that only some kinds of input state, of those that this one does.
    pub(super) known_trees: Vec<String>,
    /// The user's commands, in running order.
    pub(super) scripts: Vec<Script>,
    /// What is compared as text. Parts of one name keep their order.
    pub(super) texts: BTreeMap<String, Vec<Script>>,
    /// Whether it was read from a payload, where a cluster's fact that is absent is not unknown.
    pub(super) is_payload: bool,
    /// Whether it shows the labels and taints that reach a node outside its payload.
    pub(super) sees_cloud: bool,
    pub(super) derives_max_pods: bool,
    pub(super) digest: Option<String>,
}

/// A text and what runs it.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Script {
    pub(super) interpreter: String,
    pub(super) text: String,
    pub(super) replaces_bootstrap: bool,
}

impl Snapshot {
    pub(super) fn new(node: CloudNode<'_>, options: &Options, report: &mut Report) -> Self {
        let digest = emit(node, options, report).filter(|pool| pool.is_complete());
        let snapshot = match node {
            CloudNode::Eks(node) => {
                Self::of(node, &nodesmith_eks::describe(node), nodesmith_eks::details(node))
            }
            CloudNode::Aks(node, request) => {
                let details = nodesmith_aks::details(node, request);
                Self::of(node, &nodesmith_aks::describe(node), details)
            }
        };
        Self { digest: digest.map(|pool| pool.digest), ..snapshot }
    }

    fn of<Platform>(node: &Node<Platform>, description: &Settings, details: Details) -> Self {
        let mut facts = shared_facts(node);
        kubelet::complete(node, &mut facts);
        facts.add_tree(Section::Node, String::new(), json!(description));
        if let Some(image) = facts.0.get_mut(&(Section::Node, "image".into())) {
            image.is_derived = description.get("image").is_some_and(|it| is_derived(&it.origin));
        }
        let known_trees: Vec<_> = details.where_known.keys().cloned().collect();
        let trees = details.settings.into_iter().chain(details.where_known);
        let trees = trees.map(|(name, tree)| (Section::Node, name, tree));
        let containerd =
            (Section::System, "containerd".into(), json!(node.system.containerd.config));
        for (section, name, tree) in trees.chain([containerd]) {
            if !tree.is_null() && tree != json!({}) {
                facts.add_tree(section, name, tree);
            }
        }
        for ((_, name), fact) in &mut facts.0 {
            fact.is_secret |= details.secret_paths.iter().any(|piece| name.contains(piece));
            if name.starts_with("account.") {
                fact.ignore_order();
            }
        }
        let mut texts: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (name, text) in details.texts {
            let text = text.trim_end_matches('\n').into();
            texts.entry(name).or_default().push(Script { text, ..Script::default() });
        }
        let is_payload = known_trees.is_empty();
        Self {
            name: node.name.to_string(),
            facts,
            known_trees,
            scripts: scripts(&node.commands),
            texts,
            is_payload,
            sees_cloud: !is_payload
                || node.kubelet.iter().any(|(delivery, _)| delivery == Delivery::CloudApi),
            derives_max_pods: details.derives_max_pods,
            digest: None,
        }
    }

    pub(super) fn has(&self, section: Section, name: &str) -> bool {
        self.facts.get(section, name).is_some()
    }

    pub(super) fn os(&self) -> Option<&Value> {
        self.facts.get(Section::Node, "os").map(Fact::meaning)
    }
}

fn is_derived(origin: &nodesmith_model::Origin) -> bool {
    use nodesmith_model::Origin;
    matches!(origin, Origin::Default(_) | Origin::Derived(_))
}

/// What `explain` shows, less what is compared more exactly elsewhere.
fn shared_facts<Platform>(node: &Node<Platform>) -> Facts {
    let mut facts = Facts::default();
    for item in view::items(node, &Settings::new()) {
        let is_derived = is_derived(&item.value.origin);
        let mut fact = Fact {
            delivery: item.delivery,
            is_derived,
            is_secret: item.is_secret,
            ..Fact::new(json!(item.value))
        };
        let mut name = item.name;
        match (item.section, name.as_str()) {
            (Section::Commands, _) => continue,
            (Section::System, _) if name.starts_with("containerd.") => continue,
            // An image may have changed the default unseen, so a setting that repeats it counts.
            (Section::Kubelet, _) if item.delivery.is_none() && is_derived => continue,
            (Section::Node, "machines") => {
                fact.ignore_order();
                name = "machine".into();
            }
            (Section::System, "proxy.exceptions" | "trustedCertificates") => fact.ignore_order(),
            _ => {}
        }
        facts.add(item.section, name, fact);
    }
    facts
}

fn scripts(commands: &[Command]) -> Vec<Script> {
    let mut scripts: Vec<Script> = Vec::new();
    for Command { shell, text, replaces_bootstrap } in commands {
        let text = text.trim_end_matches('\n');
        let interpreter = match shell {
            Shell::Bash => BASH,
            Shell::Shebang => text.split('\n').next().unwrap_or_default(),
            Shell::PowerShell => "PowerShell",
        };
        match scripts.last_mut() {
            // A payload holds all PowerShell commands as one script.
            Some(last) if *shell == Shell::PowerShell && !replaces_bootstrap => {
                last.text.extend(["\n", text]);
            }
            _ => scripts.push(Script {
                interpreter: interpreter.into(),
                text: text.into(),
                replaces_bootstrap: *replaces_bootstrap,
            }),
        }
    }
    scripts
}

impl Script {
    /// What is compared. A payload puts `#!/bin/bash` in front of a command that has none.
    pub(super) fn meaning(&self) -> (&str, &str, bool) {
        let mut text = self.text.as_str();
        while let Some(rest) = text.strip_prefix(BASH).and_then(|rest| rest.strip_prefix('\n')) {
            text = rest;
        }
        (&self.interpreter, text, self.replaces_bootstrap)
    }
}
