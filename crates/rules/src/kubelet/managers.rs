//! The CPU, memory and topology managers, which read their settings after the kubelet's
//! validation and stop it then.

use std::borrow::Cow;

use nodesmith_model::{Report, one_of, quoted};

use super::effective::{Applied, Effective};
use super::facts::{Field, Kind};
use super::gates::Unmet;
use super::limits::is_within;
use super::resources::{Threshold, quantity};
use super::{KUBELET_CONFLICT, KUBELET_VALUE, conflict, severity_of_unknown};
use crate::capacity::mebibytes;

/// Options of the static CPU policy that cannot both be on.
const EXCLUSIVE_OPTIONS: [[&str; 2]; 4] = [
    ["full-pcpus-only", "distribute-cpus-across-cores"],
    ["distribute-cpus-across-numa", "distribute-cpus-across-cores"],
    ["prefer-align-cpus-by-uncorecache", "distribute-cpus-across-cores"],
    ["prefer-align-cpus-by-uncorecache", "distribute-cpus-across-numa"],
];

pub(super) fn check(kubelet: &Effective<'_>, unmet: &mut Unmet, report: &mut Report) {
    // Windows has these managers only behind an alpha gate.
    if !kubelet.is_windows {
        cpu_options(kubelet, unmet, report);
        static_cpus(kubelet, report);
        topology_options(kubelet, unmet, report);
        static_memory(kubelet, report);
    }
}

fn cpu_options(kubelet: &Effective<'_>, unmet: &mut Unmet, report: &mut Report) -> Option<()> {
    let (options, policy) =
        (kubelet.given("cpuManagerPolicyOptions")?, kubelet.get("cpuManagerPolicy")?);
    options.entries().next()?;
    if policy.text() != "static" {
        let message = format!("{options} cannot be used while {policy} is {}", policy.shown());
        conflict(report, [&options, &policy], message, "set `cpuManagerPolicy` to `static`");
        return None;
    }
    let on = options_turned_on(&options, kubelet, unmet, report);
    let [one, other] =
        EXCLUSIVE_OPTIONS.iter().find(|pair| pair.iter().all(|it| on.contains(it)))?;
    let message = format!("{options} turns on both `{one}` and `{other}`");
    report.error(&KUBELET_CONFLICT, options.origin(), message).help("keep one of the two");
    Some(())
}

fn topology_options(kubelet: &Effective<'_>, unmet: &mut Unmet, report: &mut Report) -> Option<()> {
    let options = kubelet.given("topologyManagerPolicyOptions")?;
    kubelet.given("topologyManagerPolicy").filter(|policy| policy.text() != "none")?;
    options_turned_on(&options, kubelet, unmet, report);
    Some(())
}

/// Reports each option that the manager refuses, and returns those of the rest that are true.
fn options_turned_on<'o>(
    options: &'o Applied<'_>,
    kubelet: &Effective<'_>,
    unmet: &mut Unmet,
    report: &mut Report,
) -> Vec<&'o str> {
    let parent = format!("{}.", options.field);
    let mut on = Vec::new();
    for (name, value) in options.entries() {
        let field = match Field::policy_option(&format!("{parent}{name}"), kubelet.release) {
            Ok(field) => field,
            Err(Some(absence)) => {
                let message = format!("in {options}, `{name}` {}", absence.phrase());
                report.error(&KUBELET_VALUE, &name.origin, message).help(absence.help());
                continue;
            }
            Err(None) => {
                let message = format!("{options} takes no entry named {}", quoted(name));
                report
                    .add(
                        severity_of_unknown(kubelet.release),
                        &KUBELET_VALUE,
                        &name.origin,
                        message,
                    )
                    .help(one_of(name, &Field::names_under(&parent).collect::<Vec<_>>()));
                continue;
            }
        };
        let Some(text) = value.as_text() else { continue };
        let Some(value) = field.value(text, value.origin.clone()) else {
            let help = if field.kind == Kind::Bool {
                "write \"true\" or \"false\""
            } else {
                "write a number"
            };
            let message = format!("in {options}, `{name}` cannot be {}", quoted(text));
            report.error(&KUBELET_VALUE, &value.origin, message).help(help);
            continue;
        };
        let option = Applied { field: field.path, flag: None, value: Cow::Owned(value) };
        if is_within(field, &option, kubelet, unmet, report) && option.is_on() {
            on.push(name.as_str());
        }
    }
    on
}

/// What `kubeReserved` and `systemReserved` hold back of a resource, in thousandths, if known.
fn reserved(resource: &str, kubelet: &Effective<'_>) -> Option<i64> {
    // Without this entry, the image may work one out from a machine that is not known here.
    kubelet.given("kubeReserved")?.value.as_map()?.get(resource)?;
    ["kubeReserved", "systemReserved"].into_iter().try_fold(0_i64, |sum, field| {
        let map = kubelet.given(field);
        match map.as_ref().and_then(|map| map.value.as_map()?.get(resource)) {
            Some(amount) => Some(sum.saturating_add(quantity(amount)?.thousandths())),
            None => (!kubelet.is_refused(field)).then_some(sum),
        }
    })
}

fn static_cpus(kubelet: &Effective<'_>, report: &mut Report) -> Option<()> {
    let policy = kubelet.given("cpuManagerPolicy").filter(|policy| policy.text() == "static")?;
    let has_list =
        kubelet.text("reservedSystemCPUs").is_some() || kubelet.is_refused("reservedSystemCPUs");
    (!has_list && reserved("cpu", kubelet)? == 0).then(|| {
        report
            .error(
                &KUBELET_CONFLICT,
                policy.origin(),
                format!("{policy} is `static`, but no CPU is reserved"),
            )
            .help("set `cpu` in `kubeReserved`, or list CPUs in `reservedSystemCPUs`");
    })
}

fn static_memory(kubelet: &Effective<'_>, report: &mut Report) -> Option<()> {
    let policy = kubelet.given("memoryManagerPolicy").filter(|policy| policy.text() != "None")?;
    if policy.text() != "Static" {
        let message = format!("{policy} can be {} only on Windows", policy.shown());
        report.error(&KUBELET_VALUE, policy.origin(), message).help("use `Static` or `None`");
        return None;
    }
    let help = "make `reservedMemory` add up to the memory in `kubeReserved`, `systemReserved` \
                and `evictionHard`";
    let Some(pinned) = kubelet.given("reservedMemory") else {
        return (!kubelet.is_refused("reservedMemory")).then(|| {
            let message = format!("{policy} is `Static`, but `reservedMemory` is not set");
            report.error(&KUBELET_CONFLICT, policy.origin(), message).help(help);
        });
    };
    let threshold = kubelet.hard_threshold("memory.available");
    let evicted = match threshold.map(|it| Threshold::parse(it.as_text().unwrap_or_default())) {
        Some(Ok(Threshold::Amount(amount))) => amount.units(),
        Some(Ok(Threshold::Off)) | None => 0,
        Some(_) => return None,
    };
    let needed = (reserved("memory", kubelet)? / 1000).saturating_add(evicted);
    let sizes = pinned.items().iter().filter_map(|item| item.as_map()?.at(&["limits", "memory"]));
    let total = sizes
        .filter_map(|size| quantity(size))
        .fold(0_i64, |sum, it| sum.saturating_add(it.units()));
    (total != needed).then(|| {
        let (total, needed) = (mebibytes(total), mebibytes(needed));
        let message = format!("{pinned} adds up to {total}, but the node holds back {needed}");
        report.error(&KUBELET_CONFLICT, pinned.origin(), message).help(help);
    })
}
