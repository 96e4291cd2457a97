//! Bottlerocket: settings in TOML.

pub(super) mod read;

use nodesmith_formats::toml;
use nodesmith_model::input_rules::INVALID_VALUE;
use nodesmith_model::{
    Kubelet, Link, Node, Origin, Report, Setting, Settings, Sourced, System, Table, Taint,
};

pub(crate) use self::read::take_table;
use super::{Connection, Written};
use crate::node::Eks;
use crate::rules::is_mistyped;

/// Keys of `settings.kubernetes`, and the kubelet's configuration field that each becomes.
pub(crate) const KUBELET_FIELDS: &[(&str, &str)] = &[
    ("allowed-unsafe-sysctls", "allowedUnsafeSysctls"),
    ("cluster-dns-ip", "clusterDNS"),
    ("cluster-domain", "clusterDomain"),
    ("container-log-max-files", "containerLogMaxFiles"),
    ("container-log-max-size", "containerLogMaxSize"),
    ("cpu-cfs-quota-enforced", "cpuCFSQuota"),
    ("cpu-manager-policy", "cpuManagerPolicy"),
    ("event-burst", "eventBurst"),
    ("event-qps", "eventRecordQPS"),
    ("eviction-hard", "evictionHard"),
    ("eviction-max-pod-grace-period", "evictionMaxPodGracePeriod"),
    ("eviction-soft", "evictionSoft"),
    ("eviction-soft-grace-period", "evictionSoftGracePeriod"),
    ("image-gc-high-threshold-percent", "imageGCHighThresholdPercent"),
    ("image-gc-low-threshold-percent", "imageGCLowThresholdPercent"),
    ("kube-api-burst", "kubeAPIBurst"),
    ("kube-api-qps", "kubeAPIQPS"),
    ("kube-reserved", "kubeReserved"),
    ("max-pods", "maxPods"),
    ("pod-pids-limit", "podPidsLimit"),
    ("registry-burst", "registryBurst"),
    ("registry-qps", "registryPullQPS"),
    ("shutdown-grace-period", "shutdownGracePeriod"),
    ("shutdown-grace-period-for-critical-pods", "shutdownGracePeriodCriticalPods"),
    ("system-reserved", "systemReserved"),
    ("topology-manager-policy", "topologyManagerPolicy"),
    ("topology-manager-scope", "topologyManagerScope"),
];

pub(super) fn user_data(node: &Node<Eks>, report: &mut Report) -> Written {
    let errors = report.errors();
    node.platform.bottlerocket.iter().for_each(|(_, value)| refuse_nulls(value, report));
    if report.errors() > errors {
        return Ok(None);
    }
    let (connection, kubelet) = (Connection::of(node), &node.kubelet.payload);
    let origin = Origin::default();
    let mut ours = Settings::new();
    ours.set("cluster-name", origin.of(connection.name));
    ours.set("api-server", origin.of(connection.endpoint));
    ours.set("cluster-certificate", origin.of(connection.certificate_authority));
    if !kubelet.labels.is_empty() {
        ours.set("node-labels", origin.of(kubelet.labels.clone()));
    }
    if !kubelet.taints.is_empty() {
        ours.set("node-taints", origin.of(taints_by_key(&kubelet.taints)));
    }
    for (key, field) in KUBELET_FIELDS {
        if let Some(value) = kubelet.config.get(field) {
            let is_karpenters = node.platform.karpenter.is_some();
            ours.set(
                *key,
                if is_karpenters { as_karpenter_writes(field, value) } else { value.clone() },
            );
        }
    }
    let mut settings = node.platform.bottlerocket.clone();
    settings.merge(Table::from_iter([(origin.of("kubernetes".into()), origin.of(ours.into()))]));
    let document = Table::from_iter([(origin.of("settings".into()), settings)]);
    Ok(Some(toml::write(&document)?.into_bytes()))
}

/// The older spellings, which every release of Bottlerocket takes.
fn as_karpenter_writes(field: &str, value: &Sourced<Setting>) -> Sourced<Setting> {
    match &value.value {
        Setting::List(servers) if let [server] = &servers[..] => server.clone(),
        Setting::Integer(number) if field.ends_with("Percent") => {
            value.origin.of(number.to_string().into())
        }
        _ => value.clone(),
    }
}

/// TOML has no null.
fn refuse_nulls(setting: &Sourced<Setting>, report: &mut Report) {
    match &setting.value {
        Setting::Map(section) => section.iter().for_each(|(_, value)| refuse_nulls(value, report)),
        Setting::List(items) => items.iter().for_each(|item| refuse_nulls(item, report)),
        Setting::Null => {
            let message = "a Bottlerocket setting cannot be empty";
            report
                .error(&INVALID_VALUE, &setting.origin, message)
                .help("give it a value, or remove it")
                .link(Link::Emptied);
        }
        _ => {}
    }
}

fn taints_by_key(taints: &[Taint]) -> Settings {
    let mut sorted: Vec<_> = taints.iter().collect();
    sorted.sort_unstable();
    let entry = |same_key: &[&Taint]| {
        let key = same_key.first()?.key.clone();
        let spelled =
            same_key.iter().map(|taint| key.origin.of(format!("{}:{}", taint.value, taint.effect)));
        let list = key.origin.of(Setting::from(spelled.collect::<Vec<_>>()));
        Some((key, list))
    };
    sorted.chunk_by(|a, b| a.key == b.key).filter_map(entry).collect()
}

/// What the kubelet takes from the user's own settings.
pub(crate) fn kubelet(settings: &Settings) -> Kubelet {
    let mut kubelet = Kubelet::default();
    for (key, field) in KUBELET_FIELDS {
        if let Some(value) = settings.at(&["kubernetes", key]).filter(|it| !is_mistyped(key, it)) {
            kubelet.config.set(*field, as_kubelet_takes(field, value));
        }
    }
    kubelet
}

/// Bottlerocket also takes one address for a list of them, and a percentage in quotes.
fn as_kubelet_takes(field: &str, value: &Sourced<Setting>) -> Sourced<Setting> {
    let respelt = value.as_text().and_then(|text| match field {
        "clusterDNS" => Some(Setting::List(vec![value.clone()])),
        _ if field.ends_with("Percent") => text.parse().ok().map(Setting::Integer),
        _ => None,
    });
    respelt.map_or_else(|| value.clone(), |setting| value.origin.of(setting))
}

/// Gives the system the sysctls that the user's settings hold.
pub(crate) fn configure(settings: &Settings, system: &mut System) {
    let text = |value: &Sourced<Setting>| Some(value.origin.of(value.as_text()?.to_owned()));
    let sysctls = settings.at(&["kernel", "sysctl"]).and_then(|sysctls| sysctls.as_map());
    system.sysctls.extend(
        sysctls
            .into_iter()
            .flatten()
            .filter_map(|(name, value)| Some((name.clone(), text(value)?))),
    );
}

/// The user's settings, less those that [`kubelet`] takes.
pub(crate) fn without_kubelet(settings: &Settings) -> Settings {
    let mut rest = settings.clone();
    if let Some(Setting::Map(kubernetes)) =
        rest.get_mut("kubernetes").map(|section| &mut section.value)
    {
        kubernetes.retain(|key, _| KUBELET_FIELDS.iter().all(|(twin, _)| key.as_str() != *twin));
    }
    rest
}
