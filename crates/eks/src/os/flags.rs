//! Kubelet settings for the bootstrap programs that take only flags.

use nodesmith_model::input_rules::UNSAFE_TEXT;
use nodesmith_model::{Kubelet, Origin, Report, Setting, Sourced};

/// The configuration fields that Karpenter turns into flags.
pub(crate) const TWINS: &[(&str, &str)] = &[
    ("cpuCFSQuota", "cpu-cfs-quota"),
    ("evictionHard", "eviction-hard"),
    ("evictionMaxPodGracePeriod", "eviction-max-pod-grace-period"),
    ("evictionSoft", "eviction-soft"),
    ("evictionSoftGracePeriod", "eviction-soft-grace-period"),
    ("imageGCHighThresholdPercent", "image-gc-high-threshold"),
    ("imageGCLowThresholdPercent", "image-gc-low-threshold"),
    ("kubeReserved", "kube-reserved"),
    ("maxPods", "max-pods"),
    ("podsPerCore", "pods-per-core"),
    ("systemReserved", "system-reserved"),
];

/// Labels, taints, flags and configuration as one line. A value with `<` or a space is in double quotes.
pub(super) fn line(kubelet: &Kubelet, report: &mut Report) -> String {
    let twins = TWINS.iter().filter_map(|(field, flag)| {
        let separator = if matches!(*field, "evictionHard" | "evictionSoft") { '<' } else { '=' };
        let value = kubelet.config.get(field)?;
        Some((*flag, spelled(value, separator, report))).filter(|(_, text)| !text.is_empty())
    });
    let flags = kubelet.command_line().chain(twins).map(|(name, value)| {
        if value.contains(['<', ' ']) {
            format!("--{name}=\"{value}\"")
        } else {
            format!("--{name}={value}")
        }
    });
    flags.collect::<Vec<_>>().join(" ")
}

fn spelled(value: &Sourced<Setting>, separator: char, report: &mut Report) -> String {
    match &value.value {
        Setting::Bool(value) => value.to_string(),
        Setting::Integer(number) => number.to_string(),
        Setting::Float(number) => number.to_string(),
        Setting::Text(text) => plain(text, &value.origin, report).to_owned(),
        Setting::Map(entries) => {
            let entries = entries.iter().map(|(key, value)| {
                let key = plain(key, &key.origin, report);
                format!("{key}{separator}{}", spelled(value, separator, report))
            });
            entries.collect::<Vec<_>>().join(",")
        }
        Setting::Null | Setting::List(_) => String::new(),
    }
}

/// The line is split into words again on the node.
fn plain<'t>(text: &'t str, origin: &Origin, report: &mut Report) -> &'t str {
    if !text.chars().all(|c| c.is_ascii_alphanumeric() || " %+,-._/".contains(c)) {
        report
            .error(&UNSAFE_TEXT, origin, "the node would end a quote at this text, or evaluate it")
            .help("write it with letters, digits, `.` and `%` alone");
    }
    text
}
