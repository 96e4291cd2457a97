//! The arguments of `bootstrap.sh`, as the fields of a `NodeConfig`.

use nodesmith_formats::shell::{self, UNKNOWN};
use nodesmith_formats::{base64, json, yaml};
use nodesmith_model::{Cluster, Origin, Report, Sourced, quoted};
use serde_json::json;

use super::leave;
use super::template::{Template, has_placeholder, without_filler};
use crate::node_config::{ApiVersion, Kind, StorageStrategy};
use crate::os::al2::read::{BootstrapCall, stands_for_option};

/// The kubelet's own limit, which `--use-max-pods false` leaves in force.
pub(crate) const KUBELET_MAX_PODS: u32 = 110;

/// Values are text, because a template's are not known yet.
#[derive(Default)]
pub(super) struct Arguments {
    pub(super) name: Option<String>,
    pub(super) endpoint: Option<String>,
    pub(super) authority: Option<String>,
    pub(super) service_range: Option<String>,
    pub(super) outpost_id: Option<String>,
    pub(super) dns: Option<String>,
    pub(super) flags: Vec<String>,
    pub(super) config: serde_json::Map<String, serde_json::Value>,
    pub(super) storage: Option<StorageStrategy>,
}

impl Arguments {
    /// Takes what has a field, and reports the rest.
    pub(super) fn of(call: &BootstrapCall, report: &mut Report) -> Self {
        let mut arguments = Self::default();
        if let Some(word) = call.ignored.iter().find(|word| !without_filler(word).is_empty()) {
            let message = match word.contains(UNKNOWN) || has_placeholder(word) {
                true => "these arguments of `bootstrap.sh` are not known until it runs",
                false => "`bootstrap.sh` has no such argument",
            };
            leave(&word.origin, message, FINISH, report);
        }
        for (name, value, _) in &call.call.environment {
            if !stands_for_option(name) {
                let message = format!("a NodeConfig cannot pass on the variable {}", quoted(name));
                leave(&value.origin, message, "set it in the units that need it", report);
            }
        }
        arguments.name =
            call.cluster_name.as_ref().and_then(|name| known(name, "the cluster's name", report));
        let option = |name| call.options.get(name).map(|value| without_filler(value));
        let is_on_outpost = option("--enable-local-outpost").is_some_and(|it| it == "true");
        if let Some(line) = call.options.get("--kubelet-extra-args") {
            arguments.flags = flags(line, report);
        }
        for (name, written) in
            call.options.iter().filter(|(name, _)| name.value != "--kubelet-extra-args")
        {
            let Some(value) = known(written, &quoted(name), report) else { continue };
            match (name.as_str(), value.as_str()) {
                ("--apiserver-endpoint", _) => arguments.endpoint = Some(value),
                ("--b64-cluster-ca", _) => arguments.authority = Some(value),
                ("--dns-cluster-ip", _) => arguments.dns = Some(value),
                ("--service-ipv4-cidr" | "--service-ipv6-cidr", _) => {
                    arguments.service_range = Some(value)
                }
                ("--cluster-id", _) => arguments.outpost_id = is_on_outpost.then_some(value),
                ("--local-disks", mode) if let Some(strategy) = storage_strategy(mode) => {
                    arguments.storage = Some(strategy);
                }
                ("--use-max-pods", "false") => arguments.limit_pods(),
                // The service range decides the family, and nothing is looked up any more.
                ("--ip-family" | "--aws-api-retry-attempts", _)
                | ("--container-runtime", "containerd")
                | ("--enable-docker-bridge", "false")
                | ("--enable-local-outpost", "true" | "false")
                | ("--mount-bpf-fs" | "--use-max-pods", "true") => {}
                ("--containerd-config-file", _) => {
                    let message =
                        "a NodeConfig cannot name a file that replaces containerd's configuration";
                    let help = "put the settings that differ from the defaults under \
                                `spec.containerd.config`, then remove the call";
                    leave(&name.origin, message, help, report);
                }
                _ => {
                    let message =
                        format!("{} with this value has no equal in a NodeConfig", quoted(name));
                    leave(
                        &name.origin,
                        message,
                        "if the node can do without it, remove the call",
                        report,
                    );
                }
            }
        }
        arguments
    }

    /// nodeadm always works out a pod limit, so the one in force has to be stated.
    pub(super) fn limit_pods(&mut self) {
        let given = self.flags.iter().rev().find_map(|flag| flag.strip_prefix("--max-pods="));
        if let Ok(count) = given.map_or(Ok(KUBELET_MAX_PODS), str::parse) {
            self.flags.retain(|flag| !flag.starts_with("--max-pods="));
            self.config.insert("maxPods".into(), count.into());
        }
    }

    /// Adds the facts that `bootstrap.sh` looks up and nodeadm does not, and reports those that
    /// are still missing.
    pub(super) fn complete(&mut self, cluster: &Cluster, origin: &Origin, report: &mut Report) {
        let known_name = cluster.name.as_ref().map(ToString::to_string);
        let is_other = |name: &&String| {
            !has_placeholder(name) && known_name.as_ref().is_some_and(|known| known != *name)
        };
        if let Some(name) = self.name.as_ref().filter(is_other) {
            let message = format!(
                "this node joins {}, and `--cluster` describes another cluster",
                quoted(name)
            );
            return leave(origin, message, "pass the facts of this node's cluster", report);
        }
        let pem = cluster.certificate_authority.as_deref();
        let fields = [
            ("name", &mut self.name, known_name),
            ("apiServerEndpoint", &mut self.endpoint, cluster.endpoint.as_deref().cloned()),
            ("certificateAuthority", &mut self.authority, pem.map(base64::encode)),
            (
                "cidr",
                &mut self.service_range,
                cluster.service_ranges.first().map(ToString::to_string),
            ),
        ];
        let gaps = fields.into_iter().filter_map(|(key, field, fact)| {
            *field = field.take().or(fact);
            field.is_none().then_some(key)
        });
        let gaps = gaps.collect::<Vec<_>>().join("`, `");
        if !gaps.is_empty() {
            let message =
                format!("nodeadm needs `{gaps}` in `spec.cluster`, which it does not look up");
            leave(
                origin,
                message,
                "pass `--cluster` what `aws eks describe-cluster` prints",
                report,
            );
        }
    }

    /// The document, or `None` if it would set nothing.
    pub(super) fn node_config(mut self, template: &Template<'_>) -> Option<String> {
        if let Some(servers) = &self.dns {
            self.config.entry("clusterDNS").or_insert(servers.split(',').collect());
        }
        let spec = json::without_empty(json!({
            "cluster": {
                "name": self.name,
                "apiServerEndpoint": self.endpoint,
                "certificateAuthority": self.authority,
                "cidr": self.service_range,
                "enableOutpost": self.outpost_id.as_ref().map(|_| true),
                "id": self.outpost_id,
            },
            "kubelet": {"config": self.config, "flags": self.flags},
            "instance": {"localStorage": {"strategy": self.storage}},
        }));
        let spec = Some(spec).filter(|spec| *spec != json!({}))?;
        let document =
            json!({"apiVersion": ApiVersion::V1Alpha1, "kind": Kind::NodeConfig, "spec": spec});
        template.restore(&document, |document| yaml::write(document).ok())
    }
}

pub(crate) fn storage_strategy(mode: &str) -> Option<StorageStrategy> {
    StorageStrategy::ALL.iter().copied().find(|known| known.as_str().to_lowercase() == mode)
}

const FINISH: &str = "put what they set in the NodeConfig, or have the script write one to \
                      `/etc/eks/nodeadm.d/`, then remove the call";

fn is_computed(value: &str) -> bool {
    value.contains(UNKNOWN) || value.contains("${") || value.contains("$(")
}

/// The value, unless it is empty or computed.
fn known(value: &Sourced<String>, what: &str, report: &mut Report) -> Option<String> {
    if is_computed(value) {
        leave(&value.origin, format!("the script computes {what}"), FINISH, report);
        return None;
    }
    Some(without_filler(value)).filter(|value| !value.is_empty())
}

/// One entry for each flag. Of a list of labels or taints, the items that are known are kept.
fn flags(line: &Sourced<String>, report: &mut Report) -> Vec<String> {
    let Some(words) = shell::split(&without_filler(line)) else {
        leave(&line.origin, "a quote in the kubelet's arguments is never closed", FINISH, report);
        return Vec::new();
    };
    let (mut words, mut flags) = (words.into_iter().peekable(), Vec::new());
    while let Some(mut flag) = words.next() {
        if flag.starts_with('-')
            && !flag.contains('=')
            && let Some(value) =
                words.next_if(|next| !next.starts_with('-') || next.parse::<i64>().is_ok())
        {
            flag = format!("{flag}={value}");
        }
        let (name, value) = flag.split_once('=').unwrap_or((&flag, ""));
        if !is_computed(&flag) {
            flags.push(if flag.contains('=') { spell(name, value) } else { flag });
            continue;
        }
        let what =
            if is_computed(name) { "some of the kubelet's arguments".into() } else { quoted(name) };
        leave(&line.origin, format!("the script computes {what}"), FINISH, report);
        let items: Vec<_> = value.split(',').filter(|item| !is_computed(item)).collect();
        if matches!(name, "--node-labels" | "--register-with-taints") && !items.is_empty() {
            flags.push(spell(name, &items.join(",")));
        }
    }
    flags
}

/// nodeadm joins all flags on one line, which systemd splits again.
pub(super) fn spell(name: &str, value: &str) -> String {
    match value.contains([' ', '\t', '"', '\'', '\\']) {
        true => format!("{name}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"")),
        false => format!("{name}={value}"),
    }
}
