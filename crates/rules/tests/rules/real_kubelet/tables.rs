//! Every flag, gate and field that the tables name, against each kubelet.

use std::collections::BTreeSet;

use nodesmith_model::{Diagnostic, Report};
use serde_json::{Value, json};

use super::generate::{FIELDS, FLAGS, GATES, nested, rows, sound_flag_value};
use super::program::{HARNESS_FLAGS, RELEASES, RealKubelet, Verdict};
use crate::support::{diagnostics, read_node};

/// Later patches of these releases have the gate, so the table has it too.
const ADDED_IN_A_PATCH: &[(&str, &str)] =
    &[("1.30", "OrderedNamespaceDeletion"), ("1.31", "OrderedNamespaceDeletion")];

fn ours(kubelet: &RealKubelet, flag: Option<&str>, config: &Value, rule: &str) -> Vec<Diagnostic> {
    let mut faults = diagnostics(&read_node(kubelet.release, flag, config, &mut Report::default()));
    faults.retain(|fault| fault.rule.name == rule);
    faults
}

#[test]
#[ignore = "needs root and the kubelets in NODESMITH_KUBELETS"]
fn each_kubelet_has_the_flags_of_the_table_and_no_others() {
    for kubelet in RELEASES.map(RealKubelet::new) {
        let is_known =
            |flag: &str| ours(&kubelet, Some(flag), &json!({}), "unknown-kubelet-flag").is_empty();
        let help = kubelet.run(&["--help".to_owned()]);
        let listed: BTreeSet<_> = help
            .lines()
            .filter_map(|line| line.get(6..)?.strip_prefix("--")?.split(' ').next())
            .collect();
        assert!(listed.len() > 100);
        for name in &listed {
            assert!(is_known(&format!("{name}=")), "{} has --{name}", kubelet.release);
        }
        for row in
            rows(FLAGS).filter(|row| !listed.contains(row[0]) && !HARNESS_FLAGS.contains(&row[0]))
        {
            let flag = format!("{}={}", row[0], sound_flag_value(row[1]));
            let has_it = !kubelet.run(&[format!("--{flag}")]).contains("unknown flag");
            assert_eq!(is_known(&flag), has_it, "{} --{flag}", kubelet.release);
        }
    }
}

#[test]
#[ignore = "needs root and the kubelets in NODESMITH_KUBELETS"]
fn each_kubelet_has_the_gates_of_the_table_and_their_locks() {
    for (kubelet, value) in
        RELEASES.map(RealKubelet::new).iter().flat_map(|it| [(it, true), (it, false)])
    {
        let flag = |names: &[&str]| {
            let pairs: Vec<_> = names.iter().map(|name| format!("{name}={value}")).collect();
            format!("feature-gates={}", pairs.join(","))
        };
        let is_refused = |name: &&str| {
            !ours(kubelet, Some(&flag(&[name])), &json!({}), "feature-gate").is_empty()
        };
        let help = kubelet.run(&["--help".to_owned()]);
        let listed = help.lines().filter_map(|line| Some(line.trim().split_once("=true|false")?.0));
        let names: BTreeSet<_> = rows(GATES).map(|row| row[0]).chain(listed).collect();
        let names =
            names.into_iter().filter(|name| !ADDED_IN_A_PATCH.contains(&(kubelet.release, name)));
        let (refused, taken): (Vec<_>, Vec<_>) = names.partition(is_refused);

        let said = kubelet.run(&[format!("--{}", flag(&taken))]);
        assert!(!said.contains("failed to set feature gates"), "{}: {said}", kubelet.release);
        // A kubelet names one unknown gate a run, so a quick run tries a share of them.
        let stride = if std::env::var_os("NODESMITH_KUBELET_CASES").is_some() { 1 } else { 25 };
        for name in refused.into_iter().step_by(stride) {
            let said = kubelet.run(&[format!("--{}", flag(&[name]))]);
            assert!(said.contains("failed to set feature gates"), "{} {name}", kubelet.release);
        }
    }
}

#[test]
#[ignore = "needs root and the kubelets in NODESMITH_KUBELETS"]
fn each_kubelet_has_the_fields_of_the_table() {
    for kubelet in RELEASES.map(RealKubelet::new) {
        // Nothing takes a list of lists, so a field that is known refuses it.
        let probes = rows(FIELDS)
            .filter(|row| row[1].contains(" 1."))
            .map(|row| nested(row[0], json!([[]])));
        for config in probes {
            let is_known = ours(&kubelet, None, &config, "unknown-kubelet-field").is_empty();
            let verdict = kubelet.judge(&[], &config);
            let has_it =
                matches!(&verdict, Verdict::Refused(why) if why.contains("failed to decode"));
            assert_eq!(is_known, has_it, "{} {config}: {verdict:?}", kubelet.release);
        }
    }
}
