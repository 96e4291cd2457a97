//! nodeadm's `NodeConfig`: reading one, what it means for the node, and writing one.

mod cluster;
mod merge;
mod write;

use nodesmith_formats::{Dialect, Document, KeySpelling, Textual, record, shell, toml};
use nodesmith_model::input_rules::{INVALID_VALUE, UNKNOWN_FIELD, UNSAFE_TEXT};
use nodesmith_model::{Field, Kubelet, Proxy, Report, Secret, Settings};
use nodesmith_model::{Severity, Sourced, System, Table, closest, keywords, quoted};
use nodesmith_rules::flag_arity;

pub(crate) use self::cluster::{ClusterDetails, REQUIRED};

pub(crate) const CONTENT_TYPE: &str = nodesmith_formats::mime::NODE_CONFIG;

/// nodeadm's own feature gates.
const GATES: [&str; 2] = ["FastImagePull", "InstanceIdNodeName"];

/// nodeadm passes over fields that it does not know.
pub(crate) const NODEADM: Dialect =
    Dialect { owner: "nodeadm", keys: KeySpelling::Exact, unknown_fields: Some(Severity::Warning) };

keywords! {
    pub enum ApiVersion as "an `apiVersion` of NodeConfig" {
        V1Alpha1 = "node.eks.aws/v1alpha1",
    }
}

keywords! {
    pub enum Kind as "the `kind` that nodeadm reads" {
        NodeConfig = "NodeConfig",
    }
}

keywords! {
    pub enum StorageStrategy as "a local storage strategy" {
        Raid0 = "RAID0",
        Raid10 = "RAID10",
        Mount = "Mount",
    }
}

keywords! {
    pub enum LocalMount as "a mount that can be disabled" {
        Containerd = "Containerd",
        PodLogs = "PodLogs",
        Soci = "SOCI",
    }
}

impl Textual for ApiVersion {}
impl Textual for Kind {}
impl Textual for StorageStrategy {}
impl Textual for LocalMount {}

record! {
    /// One document for nodeadm, which merges all that the user data holds.
    pub struct NodeConfig {
        api_version: Option<ApiVersion> = "apiVersion",
        kind: Option<Kind> = "kind",
        spec: Spec = "spec",
    }
    required ["apiVersion", "kind"]
    unused { metadata: any }
}

record! {
    pub struct Spec {
        cluster: ClusterDetails = "cluster",
        kubelet: KubeletOptions = "kubelet",
        containerd: ContainerdOptions = "containerd",
        instance: InstanceOptions = "instance",
        feature_gates: Table<Sourced<bool>> = "featureGates",
    }
}

record! {
    pub struct KubeletOptions {
        config: Settings = "config",
        flags: Vec<Sourced<String>> = "flags",
        max_pods_expression: Field<String> = "maxPodsExpression",
    }
}

record! {
    pub struct ContainerdOptions {
        config: Field<String> = "config",
        base_runtime_spec: Settings = "baseRuntimeSpec",
    }
}

record! {
    pub struct InstanceOptions {
        local_storage: LocalStorage = "localStorage",
        environment: Table<Table<Sourced<Secret>>> = "environment",
        network: NetworkOptions = "network",
    }
}

record! {
    pub struct LocalStorage {
        strategy: Option<StorageStrategy> = "strategy",
        mount_path: Option<String> = "mountPath",
        disabled_mounts: Vec<LocalMount> = "disabledMounts",
    }
}

record! {
    pub struct NetworkOptions {
        nameservers: Vec<String> = "nameservers",
        domains: Vec<String> = "domains",
    }
}

impl NodeConfig {
    /// Reads the one document in a string of another file.
    pub(crate) fn read_embedded(
        text: &Sourced<String>,
        dialect: Dialect,
        report: &mut Report,
    ) -> Option<Self> {
        let document = Document::parse_embedded(text, report)?;
        let mut roots = document.roots();
        let first = roots.next()?;
        if let Some(second) = roots.next() {
            report
                .error(&INVALID_VALUE, &second.origin(), "only the first document here is read")
                .help("merge the documents into one NodeConfig");
        }
        dialect.read(first, report)
    }

    /// What the kubelet takes from this document.
    pub(crate) fn kubelet(&self, report: &mut Report) -> Kubelet {
        let KubeletOptions { config, flags, .. } = &self.spec.kubelet;
        let mut kubelet = Kubelet { config: config.clone(), ..Kubelet::default() };
        let mut words = Vec::new();
        for (index, flag) in flags.iter().enumerate() {
            let followed = if index + 1 == flags.len() { flag.trim_end() } else { flag };
            match shell::split(flag).filter(|_| !followed.contains(['\n', '\r'])) {
                Some(split) => words.extend(split.into_iter().map(|word| flag.origin.of(word))),
                None => {
                    let message = "a line break or an open quote here hides the flags after it";
                    let help = "nodeadm writes all flags on one line: give each its own entry";
                    report.error(&UNSAFE_TEXT, &flag.origin, message).help(help);
                }
            }
        }
        kubelet.add_arguments(words, flag_arity, report);
        kubelet
    }

    pub(crate) fn computes_max_pods(&self) -> bool {
        self.spec.kubelet.max_pods_expression.as_ref().is_some_and(|text| !text.is_empty())
    }

    /// Adds this document's containerd settings and proxy to the node's.
    pub(crate) fn configure(&self, system: &mut System, report: &mut Report) {
        let containerd = self.spec.containerd.config.as_ref();
        system
            .containerd
            .config
            .merge(containerd.and_then(|text| toml::read(text, report)).unwrap_or_default());
        for (gate, _) in
            self.spec.feature_gates.iter().filter(|(gate, _)| !GATES.contains(&gate.as_str()))
        {
            let help = match closest(gate, GATES) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => {
                    "a gate of the kubelet belongs in `spec.kubelet.config.featureGates`".into()
                }
            };
            let message = format!("nodeadm has no feature gate {}", quoted(gate));
            report.warning(&UNKNOWN_FIELD, &gate.origin, message).help(help);
        }
        if self.computes_max_pods() {
            report
                .unchecked("max pods and reserved memory: the node works out `maxPodsExpression`");
        }
        let environment = &self.spec.instance.environment;
        let variable = |name: &str| {
            let scopes = ["kubelet", "default"].iter().filter_map(|scope| environment.get(scope));
            let mut set = scopes
                .filter_map(|scope| scope.get(name).or_else(|| scope.get(&name.to_lowercase())));
            set.next().cloned()
        };
        let Proxy { http, https, exceptions } = &mut system.proxy;
        *http = variable("HTTP_PROXY").or(http.take());
        *https = variable("HTTPS_PROXY").or(https.take());
        if let Some(list) = variable("NO_PROXY") {
            *exceptions =
                list.expose().split(',').map(|entry| list.origin.of(entry.trim().into())).collect();
        }
    }
}
