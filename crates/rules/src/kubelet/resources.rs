//! The amounts in reservations and eviction thresholds. The kubelet reads most of them only once
//! it has reached the container runtime, and exits then.

use std::collections::HashSet;

use nodesmith_model::{Invalid, Link, Quantity, Report, Setting, go, quoted};

use super::effective::{Applied, Effective, shown};
use super::facts::Field;
use super::flags::{DURATION_HELP, is_not};
use super::limits::{check_key, is_among};
use super::{KUBELET_CONFLICT, KUBELET_VALUE};

/// The level at which the kubelet evicts pods.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Threshold {
    /// Spelled `0%` or `100%`.
    Off,
    Percent(f64),
    Amount(Quantity),
}

impl Threshold {
    pub(crate) fn parse(text: &str) -> Result<Self, Invalid> {
        match percentage(text)? {
            _ if matches!(text, "0%" | "100%") => Ok(Self::Off),
            Some(percent) if (0.0..=100.0).contains(&percent) => Ok(Self::Percent(percent)),
            Some(_) => Err(is_not(text, "from 0% to 100%", "write it as in `10%`")),
            None => match text.parse::<Quantity>()? {
                amount if amount.thousandths() > 0 => Ok(Self::Amount(amount)),
                _ => Err(is_not(text, "above zero", "write `0%` to turn the threshold off")),
            },
        }
    }
}

fn percentage(text: &str) -> Result<Option<f64>, Invalid> {
    let number = text.ends_with('%').then(|| text.trim_end_matches('%').parse());
    number.transpose().map_err(|_| is_not(text, "a percentage", "write it as in `10%`"))
}

fn threshold(text: &str) -> Result<(), Invalid> {
    Threshold::parse(text).map(drop)
}

fn amount(text: &str) -> Result<(), Invalid> {
    match text.parse::<Quantity>()?.thousandths() {
        0.. => Ok(()),
        _ => Err(is_not(text, "zero or more", "remove the minus sign")),
    }
}

fn reclaim(text: &str) -> Result<(), Invalid> {
    match percentage(text)? {
        Some(percent) if percent <= 0.0 => Err(is_not(text, "above 0%", "delete the entry")),
        Some(_) => Ok(()),
        None => amount(text),
    }
}

fn grace_period(text: &str) -> Result<(), Invalid> {
    match go::duration(text) {
        Some(0..) => Ok(()),
        _ => Err(is_not(text, "a duration of zero or more", DURATION_HELP)),
    }
}

fn qos_share(text: &str) -> Result<(), Invalid> {
    match text.strip_suffix('%').map(str::parse::<i64>) {
        Some(Ok(0..=100)) => Ok(()),
        _ => Err(is_not(text, "a whole percentage up to 100%", "write it as in `50%`")),
    }
}

type Check = fn(&str) -> Result<(), Invalid>;

const MAPS: &[(&str, Check)] = &[
    ("evictionHard", threshold),
    ("evictionMinimumReclaim", reclaim),
    ("evictionSoft", threshold),
    ("evictionSoftGracePeriod", grace_period),
    ("kubeReserved", amount),
    ("qosReserved", qos_share),
    ("systemReserved", amount),
];

pub(super) fn check(kubelet: &mut Effective<'_>, report: &mut Report) {
    for (field, check) in MAPS {
        let Some(map) = kubelet.given(field) else { continue };
        for (key, value) in map.entries() {
            // The table lists the signals once, for `evictionHard`.
            if field.starts_with("eviction") && *field != "evictionHard" {
                check_key(signals(kubelet), &map, key, &key.origin, report);
            }
            let text = value.as_text().or((value.value == Setting::Null).then_some(""));
            if let Some(Err(invalid)) = text.map(check) {
                let message = format!("in {} of {map}, {}", quoted(key), invalid.message);
                report
                    .error(&KUBELET_VALUE, &value.origin, message)
                    .help(invalid.help)
                    .link(Link::ValueOf(key.origin.clone()));
            }
        }
    }
    if let Some(soft) = kubelet.given("evictionSoft") {
        check_grace_periods(&soft, kubelet, report);
    }
    if kubelet.given("reservedMemory").is_some_and(|it| !is_reservation_valid(&it, report)) {
        kubelet.refused.push("reservedMemory");
    }
}

fn signals(kubelet: &Effective<'_>) -> &'static str {
    let field = Field::at("evictionHard", kubelet.release);
    field.ok().and_then(|field| field.allowed).unwrap_or_default()
}

fn check_grace_periods(soft: &Applied<'_>, kubelet: &Effective<'_>, report: &mut Report) {
    const PERIODS: &str = "evictionSoftGracePeriod";
    let (periods, signals) = (kubelet.given(PERIODS), signals(kubelet));
    let periods = periods.as_ref().and_then(|periods| periods.value.as_map());
    let is_misspelt = periods.into_iter().flatten().any(|(key, _)| !is_among(signals, key));
    let is_nested = soft.entries().any(|(key, _)| key.as_str() == PERIODS);
    if is_misspelt || is_nested || kubelet.is_refused(PERIODS) {
        return;
    }
    for (signal, value) in soft.entries().filter(|(signal, _)| is_among(signals, signal)) {
        let is_off = matches!(value.as_text().map(Threshold::parse), Some(Ok(Threshold::Off)));
        if !is_off && !periods.is_some_and(|periods| periods.contains(signal)) {
            let message = format!("the threshold for `{signal}` in {soft} has no grace period");
            report
                .error(&KUBELET_CONFLICT, &signal.origin, message)
                .help(format!("add `{signal}` to `{PERIODS}`, with a time such as `1m30s`"))
                .link(Link::Lacks(vec![PERIODS.into(), signal.to_string()]));
        }
    }
}

/// A quantity that the file may spell as text or as a number.
pub(super) fn quantity(value: &Setting) -> Option<Quantity> {
    value.as_text().map_or_else(|| shown(value).parse(), |text| text.trim().parse()).ok()
}

fn is_reservation_valid(reserved: &Applied<'_>, report: &mut Report) -> bool {
    let (errors, mut seen) = (report.errors(), HashSet::new());
    for item in reserved.items().iter().filter_map(|item| item.as_map()) {
        let node = item.get("numaNode").and_then(|node| node.as_integer()).unwrap_or_default();
        for (kind, size) in item.get("limits").and_then(|it| it.as_map()).into_iter().flatten() {
            let (fault, help) = if kind.value != "memory" && !kind.starts_with("hugepages-") {
                ("is not a kind of memory", "use `memory`, or a size as in `hugepages-1Gi`")
            } else if quantity(size) == Some(Quantity::default()) {
                ("is zero", "delete the entry")
            } else if !seen.insert((node, kind.as_str())) {
                ("is given twice", "keep one")
            } else {
                continue;
            };
            let message = format!("in {reserved}, {} of NUMA node {node} {fault}", quoted(kind));
            report.error(&KUBELET_VALUE, &kind.origin, message).help(help);
        }
    }
    report.errors() == errors
}
