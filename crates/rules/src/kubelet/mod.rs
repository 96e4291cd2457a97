//! What a kubelet refuses, release by release.
//!
//! Each setting is first judged alone. One that fails is then unknown to the later checks, so that
//! one mistake gives one diagnostic.

mod config;
mod effective;
mod facts;
mod files;
mod flags;
mod gates;
mod host;
mod limits;
mod managers;
mod meaning;
mod relations;
mod resources;
mod values;

use std::collections::HashSet;

use nodesmith_model::{
    Diagnostic, Node, Origin, Report, Rule, Severity, Version, node_config_example,
};

pub use effective::{Applied, Effective};
pub(crate) use facts::release_fact;
pub use facts::{flag_arity, flag_has_twin, flag_takes_value, newest_kubernetes};
pub use meaning::normal_spelling;
pub(crate) use {
    config::UNKNOWN_KUBELET_FIELD,
    flags::{DEPRECATED_KUBELET_FLAG, UNKNOWN_KUBELET_FLAG},
    gates::{FEATURE_GATE, FEATURE_GATE_NEEDED},
    host::CGROUP_VERSION,
    resources::Threshold,
};

pub(crate) static KUBELET_VALUE: Rule = Rule {
    name: "kubelet-value",
    reason: "The kubelet exits at start when a flag or a field of its configuration has the wrong \
             type, is out of range or cannot be parsed.",
    example: node_config_example!("kubelet:", "  config:", "    kubeReserved: {memory: 500MB}"),
    can_be_allowed: true,
};

pub(crate) static KUBELET_CONFLICT: Rule = Rule {
    name: "kubelet-conflict",
    reason: "The kubelet exits at start when its settings contradict each other. Its own defaults \
             and the image's settings count too.",
    example: node_config_example!("kubelet:", "  config:", "    imageGCHighThresholdPercent: 70"),
    can_be_allowed: true,
};

/// Reports what the node's kubelet would refuse, and returns the settings that it would accept.
pub(crate) fn check<'n, Platform>(node: &'n Node<Platform>, report: &mut Report) -> Effective<'n> {
    let Some(version) = &node.kubernetes else {
        let mut found = Report::default();
        let kubelet = check_as(newest_kubernetes(), node, &mut found);
        for fault in in_every_release(found.diagnostics(), node) {
            *report.add(fault.severity, fault.rule, &fault.origin, "") = fault.clone();
        }
        return kubelet;
    };
    if version.value < Version::OLDEST_KUBERNETES {
        return check_as(version.release(), node, &mut Report::default());
    }
    check_as(version.release(), node, report)
}

/// Those of the newest release's faults that each older one has too. A message names a release
/// only if the fault depends on it, so equal messages are the same fault.
fn in_every_release<'d, Platform>(
    newest: &'d [Diagnostic],
    node: &Node<Platform>,
) -> Vec<&'d Diagnostic> {
    let mut common: Vec<_> = newest.iter().collect();
    for minor in Version::OLDEST_KUBERNETES.minor..newest_kubernetes().minor {
        if common.is_empty() {
            break;
        }
        let mut found = Report::default();
        check_as(Version::new(1, minor), node, &mut found);
        let messages: HashSet<_> = found.diagnostics().iter().map(|it| &it.message).collect();
        common.retain(|fault| messages.contains(&fault.message));
    }
    common
}

fn check_as<'n, Platform>(
    release: Version,
    node: &'n Node<Platform>,
    report: &mut Report,
) -> Effective<'n> {
    let mut kubelet = Effective::read(release, node, report);
    let mut unmet = gates::Unmet::default();
    gates::check(&kubelet, &mut unmet, report);
    limits::check(&mut kubelet, &mut unmet, report);
    values::check(&mut kubelet, report);
    resources::check(&mut kubelet, report);
    relations::check(&kubelet, report);
    managers::check(&kubelet, &mut unmet, report);
    unmet.report(report);
    host::check(&node.system, &kubelet, report);
    kubelet
}

/// How bad it is that the tables lack a name: a release newer than they are may have added it.
fn severity_of_unknown(release: Version) -> Severity {
    if release > newest_kubernetes() { Severity::Warning } else { Severity::Error }
}

/// Reports a fault that two values have a part in, at the one that the user can change.
pub(crate) fn blame<'r>(
    report: &'r mut Report,
    rule: &'static Rule,
    [first, second]: [(&Origin, &str); 2],
    message: String,
) -> &'r mut Diagnostic {
    let is_default = |origin: &Origin| matches!(origin, Origin::Default(_));
    let swap = second.0.is_written() && !first.0.is_written() || is_default(first.0);
    let ((origin, _), (other, name)) = if swap { (second, first) } else { (first, second) };
    match other {
        Origin::Default(whose) if swap => {
            report.error(rule, origin, format!("{message} (`{name}` has {whose})"))
        }
        Origin::Default(whose) => report.error(rule, origin, format!("{message} ({whose})")),
        _ => report.error(rule, origin, message).related(other, format!("`{name}` is set here")),
    }
}

/// Reports that two settings contradict each other.
fn conflict(
    report: &mut Report,
    pair: [&Applied<'_>; 2],
    message: String,
    help: impl Into<String>,
) {
    let defaults = pair.iter().filter(|it| !it.origin().is_written());
    let names = defaults.flat_map(|it| [Some(it.field), it.flag]).flatten();
    blame(report, &KUBELET_CONFLICT, pair.map(|it| (it.origin(), it.field)), message)
        .help(help)
        .for_lack_of(names);
}
