//! The rules and their tables against real kubelets. `docs/kubelet-facts.md` says how to run them.

mod generate;
mod program;
mod tables;

use nodesmith_model::{Report, Severity};
use nodesmith_testbed::generate::samples;

use crate::support::{check_into, line, parsed, read_node};
use generate::Case;
use program::{RELEASES, RealKubelet, Verdict};

/// Our errors that pass the kubelet's early validation, each with the function in its source that
/// stops it later. A diagnostic matches if it holds every piece between the `…`.
const FATAL_LATER: &[(&str, &str)] = &[
    ("[kubelet-value]: in `…of…`kubeReserved`", "app.parseResourceList"),
    ("[kubelet-value]: in `…of…`systemReserved`", "app.parseResourceList"),
    ("`kubeReserved`…takes no entry named", "app.parseResourceList"),
    ("`systemReserved`…takes no entry named", "app.parseResourceList"),
    ("[kubelet-value]: in `…of…`qosReserved`", "cm.ParseQOSReserved"),
    ("`qosReserved`…takes no entry named", "cm.ParseQOSReserved"),
    ("[kubelet-value]: in `…of…`eviction", "eviction.ParseThresholdConfig"),
    ("`eviction…takes no entry named", "eviction.ParseThresholdConfig"),
    ("has no grace period", "eviction.ParseThresholdConfig"),
    ("[unsafe-sysctl]", "sysctl.NewAllowlist"),
    ("`authorization.mode`…cannot be", "app.BuildAuthz"),
    ("`syncFrequency`…cannot be", "kubelet.NewMainKubelet"),
    ("`configMapAndSecretChangeDetectionStrategy` cannot be", "kubelet.NewMainKubelet"),
    ("`--cloud-provider` is", "app.run to 1.32, then kubelet.NewMainKubelet"),
    ("`--node-ip` cannot be", "util.ParseNodeIPArgument"),
    ("[kubelet-value]: in…`containerLogMaxSize`", "logs.NewContainerLogManager"),
    ("`containerLogMaxFiles`…cannot be", "logs.NewContainerLogManager"),
    ("is not a socket's address", "util.GetAddressAndDialer"),
    ("`cpuManagerPolicy`…cannot be", "cpumanager.NewManager"),
    ("but no CPU is reserved", "cpumanager.NewManager"),
    ("`cpuManagerPolicyOptions", "cpumanager.NewNonePolicy, cpumanager.NewStaticPolicyOptions"),
    ("`topologyManagerPolicyOptions", "app.run, topologymanager.NewPolicyOptions"),
    ("`memoryManagerPolicy`", "memorymanager.NewManager"),
    ("`reservedMemory`…adds up to", "memorymanager.validateReservedMemory"),
    ("[cgroup-version]…`LimitedSwap`", "app.run"),
    ("[taint-syntax]…has no effect", "the API server's validateNodeTaints, at registration"),
    ("[taint-syntax]…is given twice", "the API server's validateNodeTaints, at registration"),
];

fn is_fatal_later(line: &str) -> bool {
    FATAL_LATER.iter().any(|(pattern, _)| pattern.split('…').all(|piece| line.contains(piece)))
}

#[derive(Debug, Default)]
struct Tally {
    accepted: usize,
    refused: usize,
    fatal_later: usize,
    disagreements: Vec<String>,
}

impl Tally {
    fn compare(&mut self, case: &Case, kubelet: &RealKubelet) {
        let mut report = Report::default();
        let flags = case.flags.iter().map(String::as_str);
        let mut node = read_node(kubelet.release, flags, &case.config, &mut report);
        node.system.cgroups = Some(parsed(program::cgroup_version()));
        check_into(&node, &mut report);
        let faults = report.diagnostics().iter();
        let errors: Vec<_> =
            faults.clone().filter(|it| it.severity == Severity::Error).map(line).collect();
        let warns_of_field = faults.clone().any(|it| it.rule.name == "unknown-kubelet-field");

        let verdict = kubelet.judge(&case.flags, &case.config);
        match verdict {
            Verdict::Refused(_) if !errors.is_empty() => self.refused += 1,
            Verdict::Accepted { ignores_field }
                if ignores_field == warns_of_field
                    && errors.iter().all(|it| is_fatal_later(it)) =>
            {
                *if errors.is_empty() { &mut self.accepted } else { &mut self.fatal_later } += 1;
            }
            _ => self.disagreements.push(format!(
                "{} {:?} {}\n  kubelet: {verdict:?}\n  ours: {errors:?}",
                kubelet.release, case.flags, case.config
            )),
        }
    }
}

/// Gives each configuration to one kubelet in turn. With `NODESMITH_KUBELET_CASES=N`, it gives
/// each of `N` configurations to every kubelet.
#[test]
#[ignore = "needs root and the kubelets in NODESMITH_KUBELETS"]
fn the_real_kubelet_agrees() {
    let full = std::env::var("NODESMITH_KUBELET_CASES").ok().map(|count| count.parse().unwrap());
    let kubelets = RELEASES.map(RealKubelet::new);
    let mut tally = Tally::default();
    for (index, case) in samples(generate::case(), full.unwrap_or(500)).iter().enumerate() {
        let one = &kubelets[index % kubelets.len()..][..1];
        for kubelet in if full.is_some() { &kubelets } else { one } {
            tally.compare(case, kubelet);
        }
    }
    let disagreements = std::mem::take(&mut tally.disagreements);
    println!("{tally:?}");
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    let invalid = tally.refused + tally.fatal_later;
    assert!((35..=65).contains(&(100 * invalid / (invalid + tally.accepted))), "{tally:?}");
}
