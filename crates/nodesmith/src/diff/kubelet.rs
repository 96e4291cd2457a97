//! The kubelet's settings beyond what its tables know, and their equal spellings.

use std::collections::HashSet;

use nodesmith_model::{Node, Setting, Settings};
use nodesmith_rules::{Effective, flag_has_twin, normal_spelling};
use serde_json::json;

use super::facts::{Fact, Facts};
use crate::explain::Section;

const UNORDERED: [&str; 3] = ["allowedUnsafeSysctls", "enforceNodeAllocatable", "tlsCipherSuites"];

/// Adds what the view leaves out, as it is written: the fields and flags that this release does
/// not know or refuses, and the zeros that undo an image's setting.
pub(super) fn complete<Platform>(node: &Node<Platform>, facts: &mut Facts) {
    let (effective, written) = (Effective::of(node), node.kubelet.effective());
    let given: Vec<_> = effective.all_given().collect();
    let mut covered: HashSet<_> = given.iter().map(|applied| applied.field).collect();
    covered.extend(["apiVersion", "kind"]);
    add_fields("", &written.config, &covered, facts);
    for (name, value) in written.flags.iter().filter(|(name, _)| flag_has_twin(name)) {
        if !given.iter().any(|applied| applied.flag == Some(name.as_str())) {
            facts.add(Section::Kubelet, format!("--{name}"), Fact::new(json!(value)));
        }
    }
    for ((_, name), fact) in facts.0.iter_mut().filter(|(key, _)| key.0 == Section::Kubelet) {
        let normal = fact.value.as_str().and_then(|text| normal_spelling(name, text));
        fact.normal = normal.map(Into::into);
        if UNORDERED.contains(&name.as_str()) {
            fact.ignore_order();
        }
    }
}

fn add_fields(prefix: &str, fields: &Settings, covered: &HashSet<&str>, facts: &mut Facts) {
    for (key, value) in fields {
        let path = format!("{prefix}{key}");
        match &value.value {
            _ if covered.contains(path.as_str()) && !key.contains('.') => {}
            Setting::Map(section) => add_fields(&format!("{path}."), section, covered, facts),
            Setting::List(taints) if path == "registerWithTaints" && taints.is_empty() => {}
            leaf => facts.add_tree(Section::Kubelet, path, json!(leaf)),
        }
    }
}
