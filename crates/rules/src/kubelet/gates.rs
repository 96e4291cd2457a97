//! Feature gates.

use nodesmith_model::{
    Origin, Report, Rule, Setting, Settings, Sourced, node_config_example, node_group_example,
    quoted,
};

use super::effective::Effective;
use super::facts::{Absence, Gate};
use super::severity_of_unknown;

pub(crate) static FEATURE_GATE: Rule = Rule {
    name: "feature-gate",
    reason: "The kubelet exits at start on a feature gate that its release does not have, and on \
             a locked gate that is set against its value. Gates are removed a few releases after \
             their feature becomes stable.",
    example: node_group_example!(
        "1.34",
        "kubeletExtraConfig:",
        "  featureGates: {KubeletCredentialProviders: true}",
    ),
    can_be_allowed: true,
};

pub(crate) static FEATURE_GATE_NEEDED: Rule = Rule {
    name: "feature-gate-needed",
    reason: "The kubelet exits at start when a setting, or from 1.35 another gate, needs a \
             feature gate that is off.",
    example: node_config_example!(
        "kubelet:",
        "  config:",
        "    serverTLSBootstrap: true",
        "    featureGates: {RotateKubeletServerCertificate: false}",
    ),
    can_be_allowed: true,
};

/// Fields that get their default only if a gate is on when the configuration is loaded.
const GATED_DEFAULTS: [(&str, &str); 2] = [
    ("KubeletCrashLoopBackOffMax", "crashLoopBackOff.maxContainerRestartPeriod"),
    ("KubeletEnsureSecretPulledImages", "imagePullCredentialsVerificationPolicy"),
];

impl Effective<'_> {
    fn gates_in_flags(&self) -> Option<&Settings> {
        self.twins.iter().find(|twin| twin.field == "featureGates")?.value.as_map()
    }

    fn gate_in_config(&self, name: &str) -> Option<&Sourced<Setting>> {
        self.layers.iter().rev().find_map(|(_, layer)| layer.config.at(&["featureGates", name]))
    }

    fn gate_as_set(&self, name: &str) -> Option<&Sourced<Setting>> {
        self.gates_in_flags()
            .and_then(|gates| gates.get(name))
            .or_else(|| self.gate_in_config(name))
    }

    /// Why a gate is off. One that this release lacks or locks on stands in nobody's way.
    pub(super) fn gate_is_off(&self, name: &str) -> Option<Origin> {
        let state = self.gate_state(Gate::at(name, self.release).ok()?);
        (!state.value && !self.is_refused("featureGates")).then_some(state.origin)
    }

    fn gate_state(&self, gate: Gate) -> Sourced<bool> {
        let set = match gate.stage {
            "locked" => None,
            "alpha" => self.gate_as_set(gate.name).or_else(|| self.gate_as_set("AllAlpha")),
            "beta" => self.gate_as_set(gate.name).or_else(|| self.gate_as_set("AllBeta")),
            _ => self.gate_as_set(gate.name),
        };
        match set {
            Some(set) => set.origin.of(is_on(set)),
            None => Origin::Default("the kubelet's default").of(gate.is_on),
        }
    }
}

/// What needs a gate that is off, gathered so that each such gate is reported once.
#[derive(Default)]
pub(super) struct Unmet(Vec<Need>);

struct Need {
    gate: &'static str,
    off: Origin,
    /// What needs the gate, as a message names it.
    subjects: Vec<Sourced<String>>,
}

impl Unmet {
    /// Says whether `gate` is on, and keeps the subject for the report if not.
    pub(super) fn require(
        &mut self,
        gate: &'static str,
        kubelet: &Effective<'_>,
        subject: impl FnOnce() -> Sourced<String>,
    ) -> bool {
        let Some(off) = kubelet.gate_is_off(gate) else { return true };
        match self.0.iter_mut().find(|need| need.gate == gate) {
            Some(need) => need.subjects.push(subject()),
            None => self.0.push(Need { gate, off, subjects: vec![subject()] }),
        }
        false
    }

    pub(super) fn report(self, report: &mut Report) {
        for Need { gate, off, subjects } in self.0 {
            let written = subjects.iter().map(|it| &it.origin).find(|it| it.is_written());
            let names: Vec<_> = subjects.iter().map(|subject| subject.as_str()).collect();
            let verb = if names.len() == 1 { "needs" } else { "need" };
            let by = if matches!(off, Origin::Default(_)) { " by default" } else { "" };
            let names = names.join(" and ");
            let message = format!("{names} {verb} the feature gate `{gate}`, which is off{by}");
            let fault = report.error(&FEATURE_GATE_NEEDED, written.unwrap_or(&off), message);
            fault.help(format!(
                "set `{gate}: true` under `featureGates`, or turn off what needs it"
            ));
            if written.is_some() && off.is_written() {
                fault.related(&off, "the gate is turned off here");
            }
        }
    }
}

/// Go reads null as false. A value of another type is reported elsewhere.
fn is_on(value: &Setting) -> bool {
    !matches!(value, Setting::Bool(false) | Setting::Null)
}

pub(super) fn check(kubelet: &Effective<'_>, unmet: &mut Unmet, report: &mut Report) {
    let in_config = kubelet.in_config("featureGates");
    let in_config = in_config.as_ref().and_then(|gates| gates.as_map());
    let in_flags = kubelet.gates_in_flags();
    // From 1.32 the file's gates are applied once before the flags override them.
    let counts = |name: &str| {
        kubelet.release.at_least(1, 32) || !in_flags.is_some_and(|flags| flags.contains(name))
    };
    let from_file = in_config.into_iter().flatten().filter(|(name, _)| counts(name));

    let (mut turned_on, mut any_may_lack) = (Vec::new(), false);
    for (name, value) in from_file.chain(in_flags.into_iter().flatten()) {
        if let Some(gate) = check_one(name, value, kubelet, report) {
            any_may_lack |= !is_on(value) || matches!(gate.name, "AllAlpha" | "AllBeta");
            turned_on.extend(Some(gate).filter(|gate| !gate.needs.is_empty()));
        }
    }
    let dependent = if any_may_lack && kubelet.release.at_least(1, 35) {
        Gate::dependent(kubelet.release).collect()
    } else {
        turned_on
    };
    for gate in dependent {
        let state = kubelet.gate_state(gate);
        for needed in gate.needs.split_terminator(',').filter(|_| state.value) {
            unmet.require(needed, kubelet, || state.origin.of(format!("the gate `{}`", gate.name)));
        }
    }
    if let Some(in_flags) = in_flags {
        check_gated_defaults(in_flags, kubelet, report);
    }
}

fn check_one(
    name: &Sourced<String>,
    value: &Sourced<Setting>,
    kubelet: &Effective<'_>,
    report: &mut Report,
) -> Option<Gate> {
    match Gate::at(name, kubelet.release) {
        Ok(gate) if gate.stage == "locked" && gate.is_on != is_on(value) => {
            let message = format!(
                "the feature gate `{name}` is locked to {} in Kubernetes {}",
                gate.is_on, kubelet.release
            );
            report.error(&FEATURE_GATE, &value.origin, message).help("delete the gate");
        }
        Ok(gate) => return Some(gate),
        Err(Some(absence)) => {
            let help = match absence {
                Absence::Removed(_) => {
                    "delete it: the feature is now always on, or gone".to_owned()
                }
                Absence::Added(_) => absence.help(),
            };
            let message = format!("the feature gate `{name}` {}", absence.phrase());
            report.error(&FEATURE_GATE, &name.origin, message).help(help);
        }
        Err(None) => {
            let help = Gate::closest_to(name).map(|meant| format!("did you mean `{meant}`?"));
            let message = format!("the kubelet has no feature gate {}", quoted(name));
            report
                .add(severity_of_unknown(kubelet.release), &FEATURE_GATE, &name.origin, message)
                .help(help.unwrap_or_else(|| "delete it".to_owned()));
        }
    }
    None
}

/// A flag can switch a gate after the default that depends on it was, or was not, filled in.
fn check_gated_defaults(in_flags: &Settings, kubelet: &Effective<'_>, report: &mut Report) {
    for (name, field) in GATED_DEFAULTS {
        let Some(flag) = in_flags.get(name) else { continue };
        let Ok(gate) = Gate::at(name, kubelet.release) else { continue };
        let when_loaded = match kubelet.gate_in_config(name) {
            Some(set) => is_on(set),
            None if kubelet.has_config_file() => continue,
            None => gate.is_on,
        };
        if when_loaded != is_on(flag) && kubelet.given(field).is_none() && gate.stage != "locked" {
            let message = format!(
                "`--feature-gates` switches `{name}` too late for the default of `{field}`, so \
                 the kubelet refuses its own configuration"
            );
            report
                .error(&FEATURE_GATE_NEEDED, &flag.origin, message)
                .help("set the gate in the configuration file and not in the flag");
        }
    }
}
