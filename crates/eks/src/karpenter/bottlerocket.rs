//! What Karpenter keeps of a user's Bottlerocket settings, and what it adds.

use nodesmith_formats::toml;
use nodesmith_model::input_rules::{INEFFECTIVE_SETTING, UNKNOWN_FIELD, WRONG_TYPE};
use nodesmith_model::{Kubelet, Report, Setting, Settings, Sourced, Version, closest, quoted};

use super::Class;
use super::user_data::is_overwritten;
use crate::facts::Facts;
use crate::os::bottlerocket::take_table;
use crate::os::bottlerocket::{KUBELET_FIELDS, kubelet};
use crate::rules::is_mistyped;

/// The keys of `settings.kubernetes` that Karpenter knows, beside those in [`KUBELET_FIELDS`].
const OTHER_KEYS: &[&str] = &[
    "api-server",
    "cloud-provider",
    "cluster-certificate",
    "cluster-name",
    "container-log-max-workers",
    "container-log-monitor-interval",
    "cpu-manager-policy-options",
    "cpu-manager-reconcile-period",
    "credential-providers",
    "device-ownership-from-security-context",
    "hostname-override-source",
    "ids-per-pod",
    "log-level",
    "memory-manager-policy",
    "memory-manager-reserved-memory",
    "node-labels",
    "node-taints",
    "seccomp-default",
    "server-tls-bootstrap",
    "single-process-oom-kill",
    "static-pods",
    "topology-manager-policy-options",
];

/// The settings that reach the node, and what the kubelet takes from them.
pub(super) fn read(
    text: &Sourced<String>,
    class: &Class,
    facts: &Facts,
    report: &mut Report,
) -> (Settings, Kubelet) {
    let mut document = toml::read(text, report).unwrap_or_default();
    let mut settings = take_table(&mut document, "settings", report);
    for (key, _) in &document {
        let message = format!("Karpenter drops {}, which is outside `settings`", quoted(key));
        let help = "put it under a heading such as `[settings.kubernetes]`";
        report.warning(&UNKNOWN_FIELD, &key.origin, message).help(help);
    }
    let mut kubernetes = take_table(&mut settings, "kubernetes", report);
    kubernetes.retain(|key, value| is_kept(key, value, report));
    let labels = take_table(&mut kubernetes, "node-labels", report);
    settings.set("kubernetes", text.origin.of(kubernetes));

    let mut kubelet = kubelet(&settings);
    kubelet.config.retain(|field, value| !is_overwritten(field, value, class, facts, report));
    if let Some(Setting::Map(kubernetes)) = settings.get_mut("kubernetes").map(|it| &mut it.value) {
        let is_lost = |key: &str| {
            KUBELET_FIELDS.iter().any(|it| it.0 == key && !kubelet.config.contains(it.1))
        };
        kubernetes.retain(|key, value| !is_lost(key) || is_mistyped(key, value));
    }
    for (key, value) in labels {
        if let Some(text) = value.as_text() {
            settings.set_at(&["kubernetes", "node-labels", &key], value.clone());
            kubelet.labels.insert(key, value.origin.of(text.into()));
        } else {
            report
                .error(&WRONG_TYPE, &key.origin, format!("the label {} must be text", quoted(&key)))
                .help("put the value in quotes, and the whole key too if it has a dot");
        }
    }
    (settings, kubelet)
}

fn is_kept(key: &Sourced<String>, value: &Sourced<Setting>, report: &mut Report) -> bool {
    let known = || KUBELET_FIELDS.iter().map(|(key, _)| *key).chain(OTHER_KEYS.iter().copied());
    let is_textual = key.starts_with("image-gc-") || key.value == "cluster-dns-ip";
    if !known().any(|known| known == key.value) {
        let help = closest(key, known()).map_or_else(
            || "remove it, or set `amiFamily: Custom` and write all settings yourself".to_owned(),
            |meant| format!("did you mean `{meant}`?"),
        );
        let message = format!("Karpenter does not know {}, and drops it", quoted(key));
        report.warning(&UNKNOWN_FIELD, &key.origin, message).help(help);
    } else if key.value == "node-taints" {
        report
            .warning(&INEFFECTIVE_SETTING, &key.origin, "Karpenter replaces `node-taints`")
            .help("put the taints in the NodePool");
    } else if is_textual && value.as_text().is_none() {
        report
            .error(
                &WRONG_TYPE,
                &value.origin,
                format!("Karpenter takes {} only as text", quoted(key)),
            )
            .help("write one value, in quotes");
    } else {
        return true;
    }
    false
}

/// Adds the commands of `instanceStorePolicy: RAID0`.
pub(super) fn mount_instance_store(class: &Class, settings: &mut Settings) {
    let Some(Sourced { origin, .. }) = &class.spec.store_policy else { return };
    let bind = if binds_by_default(class) {
        "apiclient ephemeral-storage bind"
    } else {
        "apiclient ephemeral-storage bind --dirs /var/lib/containerd /var/lib/kubelet /var/log/pods"
    };
    let words = |line: &'static str| {
        origin.of(line.split(' ').map(|word| origin.of(word)).collect::<Vec<_>>())
    };
    let mut command = Settings::new();
    command
        .set("commands", origin.of(vec![words("apiclient ephemeral-storage init"), words(bind)]));
    command.set("essential", origin.of(true));
    command.set("mode", origin.of("always"));
    settings.set_at(&["bootstrap-commands", "000-mount-instance-storage"], origin.of(command));
}

/// From 1.46, Bottlerocket knows which folders to bind. An image's name holds its release.
fn binds_by_default(class: &Class) -> bool {
    let selected = class.spec.image_terms().iter().filter_map(|term| term.name.as_deref());
    let found = class.status.images.iter().flat_map(|images| images.iter().map(|it| &it.name));
    let mut words = selected.chain(found).flat_map(|name| name.split('-'));
    let release = match class.spec.alias().map(|alias| alias.release.as_deref()) {
        Some(None) => return true,
        Some(pinned) => pinned,
        None => words.find(|word| word.starts_with('v') && word.contains('.')),
    };
    release.and_then(|it| it.parse::<Version>().ok()).is_some_and(|it| it.at_least(1, 46))
}
