//! Which machine type a pool gets.

use std::sync::Arc;

use nodesmith_karpenter::{Choice, Chooser, Fact, MachineTypes};
use nodesmith_model::{Architecture, Machine, MachineChoice, Origin};

use super::*;

struct Five;

impl MachineTypes for Five {
    type Type = Machine;

    const LISTING: &str = "list-types";

    fn find(&self, name: &str) -> Option<Machine> {
        self.all().into_iter().find(|machine| machine.name == name)
    }

    fn all(&self) -> Vec<Machine> {
        let machine = |(name, vcpus): (&'static str, u32)| {
            let architecture =
                if name == "arm" { Architecture::Arm64 } else { Architecture::Amd64 };
            Machine { name: name.into(), architecture, vcpus, memory_mib: 1024, gpus: 0 }
        };
        [("arm", 2), ("small", 2), ("medium", 4), ("large", 8), ("huge", 64)].map(machine).into()
    }

    fn machine(of: &Machine) -> &Machine {
        of
    }

    fn has_facts_on(label: &str) -> bool {
        label == "cpu"
    }

    fn fact<'t>(of: &'t Machine, _: &str) -> Fact<'t> {
        Fact::Is(of.vcpus.to_string().into())
    }
}

fn choose(requirements: &[&str], request: &Request) -> (Choice<Machine>, Outcome) {
    let mut outcome = read_as(Provider::Aws, &[&requiring("", requirements)], request);
    (Chooser::new(&Five, request).choose(&outcome.pools[0].0, &mut outcome.report), outcome)
}

fn on(machine: &str) -> Request {
    Request {
        machine: Some(Origin::Argument("--machine").of(machine.into())),
        ..Request::default()
    }
}

fn help(outcome: &Outcome) -> &str {
    outcome.report.diagnostics()[0].help.as_deref().unwrap()
}

#[test]
fn a_pinned_type_comes_before_the_option_and_need_not_be_known() {
    let (choice, outcome) = choose(&["beta.kubernetes.io/instance-type In new"], &on("small"));
    assert_eq!((choice.name.unwrap().as_str(), choice.facts), ("new", None));
    assert_eq!(
        outcome.faults(),
        ["note ineffective-setting: the pool keeps to `new`, not `small`"]
    );
}

#[test]
fn the_option_must_meet_the_requirements() {
    let (choice, outcome) = choose(&["cpu Gt 4"], &on("large"));
    assert_eq!((choice.facts.unwrap().vcpus, outcome.report.errors()), (8, 0));
    let (_, outcome) = choose(&["cpu Gt 4"], &on("small"));
    assert_eq!(
        outcome.faults(),
        ["error conflicting-settings: `small` does not meet the requirement on `cpu`"]
    );
    assert_eq!(
        help(&outcome),
        "choose with `--machine` among `large`, `huge`, or another pool with `--pool`"
    );
    let (_, outcome) = choose(&["node.kubernetes.io/instance-type In small large"], &on("new"));
    assert_eq!(outcome.report.errors(), 1);
}

#[test]
fn render_needs_one_type_and_check_takes_all_that_fit() {
    let (choice, _) = choose(&["kubernetes.io/arch In arm64"], &Request::default());
    assert_eq!(choice.name.unwrap().as_str(), "arm");
    let (_, outcome) = choose(&[], &Request::default());
    assert_eq!(
        help(&outcome),
        "choose with `--machine` among `medium`, `arm`, `small`, `large` and 1 more"
    );
    let (choice, outcome) = choose(&["cpu Lte 4"], &checking());
    assert_eq!((choice.machines.types.len(), choice.machines.choice), (3, MachineChoice::Fitting));
    assert_eq!(outcome.faults(), [""; 0]);
}

#[test]
fn no_fit_is_an_error_unless_the_types_may_be_new() {
    let severity = |requirements| choose(requirements, &checking()).1.faults().join("\n");
    assert!(
        severity(&["cpu Gt 2", "kubernetes.io/arch In arm64"]).starts_with("error no-machine-fits")
    );
    assert!(severity(&["kubernetes.io/arch In x86_64"]).starts_with("error no-machine-fits"));
    assert!(
        severity(&["node.kubernetes.io/instance-type In new newer"])
            .starts_with("warning no-machine-fits")
    );
}

#[test]
fn pools_that_ask_the_same_of_machines_share_one_search() {
    let request = checking();
    let mut chooser = Chooser::new(&Five, &request);
    let [first, second] = ["team In a", "team In b"].map(|own| {
        let mut outcome = check(&[&requiring("", &["cpu Gt 2", own])]);
        chooser.choose(&outcome.pools[0].0, &mut outcome.report).machines.types
    });
    assert!(Arc::ptr_eq(&first, &second));
}
