//! Pools that AKS provisions itself: `azurerm` resources, and what `az aks nodepool list` prints.

use std::sync::Arc;

use nodesmith_formats::terraform::{self, Attribute, Side};
use nodesmith_formats::{Content, Value};
use nodesmith_model::{
    Cluster, Delivery, Existing, Kubelet, Layer, Node, Report, Setting, Settings, Sourced, Sources,
    Table, Taint,
};

use crate::sysctls::{self, PORT_RANGE};
use crate::{Aks, Family, Mode, Sysctls, Text, fields};

/// A field's name in Terraform, and in the Azure CLI.
type Key = [&'static str; 2];

/// The fields of `kubelet_config`, and the kubelet's own name for each.
const KUBELET_FIELDS: &[(Key, &str)] = &[
    (["allowed_unsafe_sysctls", "allowedUnsafeSysctls"], "allowedUnsafeSysctls"),
    (["container_log_max_files", "containerLogMaxFiles"], "containerLogMaxFiles"),
    (["container_log_max_line", ""], "containerLogMaxFiles"),
    (["container_log_max_size_mb", "containerLogMaxSizeMb"], "containerLogMaxSize"),
    (["cpu_cfs_quota_enabled", "cpuCfsQuota"], "cpuCFSQuota"),
    (["cpu_cfs_quota_period", "cpuCfsQuotaPeriod"], "cpuCFSQuotaPeriod"),
    (["cpu_manager_policy", "cpuManagerPolicy"], "cpuManagerPolicy"),
    (["", "failSwapOn"], "failSwapOn"),
    (["image_gc_high_threshold", "imageGcHighThreshold"], "imageGCHighThresholdPercent"),
    (["image_gc_low_threshold", "imageGcLowThreshold"], "imageGCLowThresholdPercent"),
    (["pod_max_pid", "podMaxPids"], "podPidsLimit"),
    (["topology_manager_policy", "topologyManagerPolicy"], "topologyManagerPolicy"),
];

/// The fields of a pool that shape no node, or that the node itself holds.
#[rustfmt::skip]
const NOT_THE_NODES: &[&str] = &[
    "auto_scaling_enabled", "count", "eTag", "enableAutoScaling", "enable_auto_scaling", "id",
    "maxCount", "maxPods", "max_count", "max_pods", "minCount", "min_count", "nodeLabels",
    "nodeTaints", "node_count", "node_labels", "node_taints", "powerState", "provisioningState",
    "status", "temporary_name_for_rotation", "timeouts", "upgradeSettings", "upgrade_settings",
];

pub(super) struct Pool<'d> {
    pub(super) name: Text,
    fields: Attribute<'d>,
    /// The cluster's resource, for its default pool.
    cluster: Attribute<'d>,
    is_terraforms: bool,
}

/// The pools in the output of `az aks nodepool list` or `show`.
pub(super) fn listed(document: Value<'_>) -> Vec<Pool<'_>> {
    let entries = document.items().chain([document]).map(Attribute::plain);
    let is_pool = |fields: &Attribute<'_>| {
        fields.get("type").text().is_some_and(|kind| {
            kind.eq_ignore_ascii_case("Microsoft.ContainerService/managedClusters/agentPools")
        })
    };
    let pool = |fields: Attribute<'_>| fields.get("name").text();
    let named = entries.filter(is_pool).filter_map(|fields| Some((pool(fields)?, fields)));
    named
        .map(|(name, fields)| Pool {
            name,
            fields,
            cluster: Attribute::default(),
            is_terraforms: false,
        })
        .collect()
}

pub(super) fn planned<'d>(document: Value<'d>, side: Side, sources: &Sources) -> Vec<Pool<'d>> {
    let resources = terraform::recognises(document).then(|| terraform::resources(document, side));
    let pools = resources.into_iter().flatten().filter_map(|resource| {
        let (fields, cluster) = match resource.kind {
            "azurerm_kubernetes_cluster_node_pool" => (resource.values, Attribute::default()),
            "azurerm_kubernetes_cluster" => {
                (resource.values.block("default_node_pool"), resource.values)
            }
            _ => return None,
        };
        resource.values.mark_sensitive(sources);
        Some(Pool { name: resource.address.map(Into::into), fields, cluster, is_terraforms: true })
    });
    pools.collect()
}

impl<'d> Pool<'d> {
    fn get(&self, within: Attribute<'d>, [terraform, cli]: Key) -> Attribute<'d> {
        within.get(if self.is_terraforms { terraform } else { cli })
    }

    fn section(&self, within: Attribute<'d>, [terraform, cli]: Key) -> Attribute<'d> {
        if self.is_terraforms { within.block(terraform) } else { within.get(cli) }
    }

    /// A state has zero for a number that is not set.
    fn setting(&self, field: Attribute<'_>) -> Option<Sourced<Setting>> {
        let value = field.value()?;
        let setting = match value.content() {
            Content::Integer(0) if self.is_terraforms => return None,
            Content::Integer(number) => number.into(),
            Content::Float(number) => number.into(),
            Content::Bool(is_on) => is_on.into(),
            Content::Text(text) => text.into(),
            _ => Some(field.texts()).filter(|items| !items.is_empty())?.into(),
        };
        Some(value.origin().of(setting))
    }

    pub(super) fn lift(self, report: &mut Report) -> Node<Aks> {
        let field = |key| self.get(self.fields, key);
        let mut version = |field: Attribute<'_>| fields::parsed(&field.text()?, report);
        let cluster = Cluster {
            version: version(self.cluster.get("kubernetes_version")),
            ..Cluster::default()
        };
        let mut node = Node::new(self.name.clone(), Arc::new(cluster), Aks::default());
        node.kubernetes =
            version(field(["orchestrator_version", "orchestratorVersion"])).or(node.kubernetes);

        let aks = &mut node.platform;
        aks.mode = self.name.origin.derive("AKS writes the payload").of(Mode::default());
        aks.vm_size = field(["vm_size", "vmSize"]).text().unwrap_or_default();
        aks.vm.tags = field(["tags", "tags"]).table();
        let (kind, sku) = (field(["os_type", "osType"]).text(), field(["os_sku", "osSku"]).text());
        aks.family = match kind.filter(|kind| kind.value == "Windows") {
            Some(kind) => kind.origin.of(Family::Windows),
            None => sku
                .unwrap_or_default()
                .map(|sku| Family::of_sku(sku.trim_end_matches('3')).unwrap_or_default()),
        };

        let taints = field(["node_taints", "nodeTaints"]).texts();
        let taints = taints
            .iter()
            .filter_map(|text| report.accept(&text.origin, Taint::parse(text.origin.of(text))));
        let (labels, taints) = (field(["node_labels", "nodeLabels"]).table(), taints.collect());
        let settings =
            Kubelet { labels, taints, config: self.kubelet_config(), ..Kubelet::default() };
        node.kubelet.above.push(Layer::new(Delivery::CloudApi, settings));
        if node.platform.family.value != Family::Windows {
            node.system.sysctls = self.sysctls().with_defaults(report);
        }
        let unknown = self.fields.unknown_among(&[
            "vm_size",
            "node_taints",
            "kubelet_config",
            "linux_os_config",
        ]);
        let settings = self.fields.settings(NOT_THE_NODES);
        let settings =
            if self.is_terraforms { terraform::without_zeros(settings) } else { settings };
        let tree = if self.is_terraforms { "node_pool" } else { "nodePool" };
        let attributes = [(tree.into(), settings)].into_iter().collect();
        node.existing = Some(Arc::new(Existing { unknown, attributes, ..Existing::default() }));
        node
    }

    fn kubelet_config(&self) -> Settings {
        let (section, mut config) =
            (self.section(self.fields, ["kubelet_config", "kubeletConfig"]), Settings::new());
        if let Some(count) = self.setting(self.get(self.fields, ["max_pods", "maxPods"])) {
            config.set("maxPods", count);
        }
        for (key, name) in KUBELET_FIELDS {
            if let Some(value) = self.setting(self.get(section, *key)) {
                config.set(*name, value);
            }
        }
        fields::complete_kubelet_settings(&mut config);
        config
    }

    fn sysctls(&self) -> Sysctls {
        let system = self.section(self.fields, ["linux_os_config", "linuxOsConfig"]);
        let section = self.section(system, ["sysctl_config", "sysctls"]);
        // The two spell each name as the kernel does, but for letter case and separators.
        let plain = |name: &str| name.replace(['.', '-', '_'], "").to_ascii_lowercase();
        let mut chosen = Table::new();
        for entry in section.value().into_iter().flat_map(Value::entries) {
            let name = sysctls::node_config_keys()
                .map(|(name, _)| name)
                .find(|name| plain(name) == plain(entry.key()));
            let text = self.setting(Attribute::plain(entry)).and_then(|value| match value.value {
                Setting::Integer(number) => Some(number.to_string()),
                Setting::Bool(is_on) => {
                    (is_on || !self.is_terraforms).then(|| u8::from(is_on).to_string())
                }
                Setting::Text(text) => Some(text),
                _ => None,
            });
            chosen.extend(
                name.zip(text).map(|(name, text)| {
                    (entry.key_origin().of(name.into()), entry.origin().of(text))
                }),
            );
        }
        let end = |key| {
            self.setting(section.get(key)).and_then(|port| Some((port.as_integer()?, port.origin)))
        };
        if let (Some((first, origin)), Some((last, _))) =
            (end("net_ipv4_ip_local_port_range_min"), end("net_ipv4_ip_local_port_range_max"))
        {
            chosen.set(PORT_RANGE, origin.of(format!("{first} {last}")));
        }
        Sysctls(chosen)
    }
}
