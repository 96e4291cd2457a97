//! What a node will really run, and why.

mod text;
pub(crate) mod view;

use nodesmith_model::{Delivery, Field, Node, Origin, Purpose, Secret, Setting, Settings, Sources};
use nodesmith_rules::{Allocation, Effective, Share};
use serde::Serialize;

pub use self::view::Section;
use crate::diagnostics::{Diagnostics, mask};
use crate::diff::Secrets;
use crate::options::{Input, Options};
use crate::pipeline::{CloudNode, Run};

/// Every pool's settings. It serialises to `nodesmith explain -o json`, and prints as text.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Explained {
    /// In the order of the inputs. With errors, they show what could be read.
    pub pools: Vec<Explanation>,
    /// What `check` finds.
    #[serde(skip)]
    pub diagnostics: Diagnostics,
    /// What is not known for want of a fact, each with the way to supply it.
    pub unchecked: Vec<String>,
}

/// What the nodes of one pool run. Secrets are masked.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The pool's name.
    pub name: String,
    /// Its settings, section by section.
    pub settings: Vec<Entry>,
    /// How the machine divides, if the pool has exactly one known machine type.
    pub resources: Option<Resources>,
}

/// One setting.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Entry {
    /// The part of the node that it belongs to.
    pub section: Section,
    /// A path such as `kubeReserved.cpu`, a flag, a label's key, or a taint's `key:Effect`.
    pub name: String,
    /// Its value.
    pub value: serde_json::Value,
    /// The default or formula that gives the value, unless the user wrote it.
    pub reason: Option<String>,
    /// The input that holds the value, or the one that it follows from.
    pub file: Option<String>,
    /// The line in that input.
    pub line: Option<usize>,
    /// Who brings it to the node, where that can vary.
    pub delivered_by: Option<Delivery>,
}

/// How a machine divides between the system and pods.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Resources {
    /// The machine type.
    pub machine: String,
    /// In thousandths of a CPU.
    pub cpu: Division,
    /// In bytes. The kernel keeps a few percent of the capacity before the kubelet counts it.
    pub memory: Division,
}

/// How one resource divides.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Division {
    /// What the machine type has.
    pub capacity: i64,
    /// For the kubelet and containerd.
    pub kube_reserved: i64,
    /// For the operating system.
    pub system_reserved: i64,
    /// The hard eviction threshold.
    pub eviction: i64,
    /// What is left for pods.
    pub allocatable: i64,
}

/// Explains every pool of the inputs, as far as the facts at hand allow.
pub fn explain(inputs: &[Input], options: &Options) -> Explained {
    let mut pools = Vec::new();
    let run = Run::new(inputs, options, Purpose::Check, |node, sources, _| {
        pools.push(Explanation::of(node, sources, Secrets::Masked));
    });
    let unchecked = run.report.all_unchecked().map(str::to_owned).collect();
    Explained { pools, diagnostics: run.diagnostics(options), unchecked }
}

impl Explained {
    /// Joins the explanations of several clusters.
    pub fn combine(parts: impl IntoIterator<Item = Self>) -> Self {
        let (mut all, mut diagnostics) = (Self::default(), Vec::new());
        for part in parts {
            all.pools.extend(part.pools);
            all.unchecked.extend(part.unchecked);
            diagnostics.push(part.diagnostics);
        }
        Self { diagnostics: Diagnostics::combine(diagnostics, all.pools.len()), ..all }
    }
}

impl Explanation {
    pub(crate) fn of(node: CloudNode<'_>, sources: &Sources, secrets: Secrets) -> Self {
        match node {
            CloudNode::Eks(node) => {
                Self::new(node, &nodesmith_eks::describe(node), sources, secrets)
            }
            CloudNode::Aks(node, _) => {
                Self::new(node, &nodesmith_aks::describe(node), sources, secrets)
            }
        }
    }

    fn new<Platform>(
        node: &Node<Platform>,
        platform: &Settings,
        sources: &Sources,
        secrets: Secrets,
    ) -> Self {
        let resources = match &*node.machines.types {
            [machine] => {
                let Allocation { cpu, memory } = Allocation::of(&Effective::of(node), machine);
                Some(Resources {
                    machine: machine.name.to_string(),
                    cpu: divide(&cpu),
                    memory: divide(&memory),
                })
            }
            _ => None,
        };
        let settings =
            view::items(node, platform).into_iter().map(|item| Entry::new(item, sources, secrets));
        Self { name: node.name.to_string(), settings: settings.collect(), resources }
    }
}

fn divide(share: &Share) -> Division {
    let amount = |part: &Field<i64>| part.as_ref().map_or(0, |part| part.value);
    Division {
        capacity: share.capacity,
        kube_reserved: amount(&share.kube_reserved),
        system_reserved: amount(&share.system_reserved),
        eviction: amount(&share.eviction),
        allocatable: share.allocatable(),
    }
}

impl Entry {
    fn new(item: view::Item, sources: &Sources, secrets: Secrets) -> Self {
        let origin = &item.value.origin;
        let place = sources.locate(origin).and_then(|span| Some((sources.get(span.source)?, span)));
        let is_sensitive = secrets == Secrets::Masked && sources.is_sensitive(origin);
        let is_users_name = !matches!(item.section, Section::Cluster | Section::Commands);
        Self {
            section: item.section,
            value: match secrets {
                Secrets::Shown => serde_json::json!(item.value),
                Secrets::Masked if item.is_secret || is_sensitive => Secret::MASK.into(),
                Secrets::Masked => masked(&item.value),
            },
            reason: reason(origin).filter(|_| !is_sensitive),
            file: place.map(|(source, _)| source.name.clone()),
            line: place.map(|(source, span)| source.position(span.range().start).line),
            delivered_by: item.delivery,
            name: if is_sensitive && is_users_name { Secret::MASK.into() } else { item.name },
        }
    }
}

fn reason(origin: &Origin) -> Option<String> {
    match origin {
        Origin::Input(_) | Origin::Embedded { .. } => None,
        Origin::Argument(option) => Some(format!("from `{option}`")),
        Origin::Default(whose) => Some((*whose).into()),
        Origin::Derived(derivation) => Some(derivation.reason.clone()),
    }
}

pub(crate) fn masked(setting: &Setting) -> serde_json::Value {
    match setting {
        Setting::Text(text) => mask::in_text(text).into(),
        Setting::List(items) => items.iter().map(|item| masked(item)).collect(),
        Setting::Map(entries) => {
            let shown = |key, value| {
                if Secret::is_named_by(key) { Secret::MASK.into() } else { masked(value) }
            };
            entries.iter().map(|(key, value)| (key.as_str(), shown(key, value))).collect()
        }
        plain => serde_json::json!(plain),
    }
}
