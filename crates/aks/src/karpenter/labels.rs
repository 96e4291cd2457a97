//! The labels that Karpenter gives a node.

use nodesmith_karpenter::labels::{ARCHITECTURE, CAPACITY_TYPE, INSTANCE_TYPE, OS, REGION};
use nodesmith_karpenter::{CapacityType, Fact};
use nodesmith_model::input_rules::CONFLICTING_SETTINGS;
use nodesmith_model::label::may_kubelet_set;
use nodesmith_model::{Delivery, Kubelet, KubeletLayers, Layer, Origin, Table, quoted};

use super::facts::PodNetwork;
use super::{DEFAULT, Lowering, sizes};
use crate::{Aks, Family, Text};

pub(super) const PLACEMENT_SCOPE: &str = "karpenter.azure.com/placement-scope";
pub(super) const ULTRA_DISKS: &str = "karpenter.azure.com/sku-storage-ultra-ssd";
pub(super) const PRIORITIES: [&str; 2] =
    ["kubernetes.azure.com/priority", "kubernetes.azure.com/scalesetpriority"];
const FIPS: &str = "kubernetes.azure.com/fips_enabled";

pub(super) fn placement_scope(has_zone: bool) -> &'static str {
    if has_zone { "zonal" } else { "regional" }
}

pub(super) fn priority(is_spot: bool) -> &'static str {
    if is_spot { "spot" } else { "regular" }
}

impl Lowering<'_> {
    pub(super) fn labels_and_taints(&mut self, aks: &Aks) -> KubeletLayers {
        let (asked, vm) = (&self.pool.requirements, &aks.vm);
        let mut labels = self.base_labels(aks);
        labels.extend(self.pool.labels.clone());
        for key in asked.keys().filter(|key| !self.pool.labels.contains(key)) {
            asked.single(key).into_iter().for_each(|value| labels.set(key, value));
        }
        labels.extend(self.fixed_labels(aks));
        self.add_size_labels(&mut labels, &aks.vm_size);
        let capacity = if *vm.is_spot { CapacityType::Spot } else { CapacityType::OnDemand };
        labels.set(CAPACITY_TYPE, vm.is_spot.origin.of(capacity.as_str()));
        let scope = vm.zone.as_ref().map_or(&DEFAULT, |zone| &zone.origin);
        labels.set(PLACEMENT_SCOPE, scope.of(placement_scope(vm.zone.is_some())));
        labels.set(ULTRA_DISKS, vm.takes_ultra_disks.clone().map(|it| it.to_string()));

        let mut layers = self.pool.kubelet(labels, may_kubelet_set);
        if *vm.is_spot {
            // A spot node registers as a regular one, and Karpenter then corrects that.
            let mut settings = Kubelet::default();
            for key in PRIORITIES {
                settings.labels.set(key, vm.is_spot.origin.of(priority(true)));
            }
            layers.above.push(Layer::new(Delivery::Controller, settings));
        }
        layers
    }

    /// Those that a pool's own labels replace.
    fn base_labels(&self, aks: &Aks) -> Table<Text> {
        let (class, facts, mut labels) = (self.class, self.facts, Table::new());
        for key in PRIORITIES {
            labels.set(key, DEFAULT.of(priority(false)));
        }
        let mut set = |name: &str, origin: &Origin, value: &str| {
            labels.set(["kubernetes.azure.com/", name].concat(), origin.of(value));
        };
        let (identity, dns) = (&aks.identity.assigned_client, &class.local_dns.enabled);
        set("role", &DEFAULT, "agent");
        set("mode", &DEFAULT, "user");
        set("kubelet-identity-client-id", &identity.origin, identity);
        set("os-sku-requested", &class.family.origin, class.family.as_str());
        let release =
            class.family.origin.derive("this family's release for the Kubernetes version");
        set("os-sku-effective", &release, self.release.as_str());
        set("localdns-state", &dns.origin, if dns.value { "enabled" } else { "disabled" });
        if *class.streams_images {
            set("artifactstreaming-enabled", &class.streams_images.origin, "true");
        }
        if *facts.has_cilium {
            set("ebpf-dataplane", &facts.has_cilium.origin, "cilium");
        }
        if *facts.pod_network == PodNetwork::Overlay {
            let (overlay, guid) = (&facts.pod_network.origin, &facts.settings.network_guid);
            set("azure-cni-overlay", overlay, "true");
            set("podnetwork-type", overlay, "overlay");
            set("network-subnet", &aks.network.subnet.origin, &aks.network.subnet);
            set("nodenetwork-vnetguid", &guid.origin, guid);
            if let Some(version) = &self.version {
                let origin = version.origin.derive("Azure CNI is stateless from 1.34");
                set("network-stateless-cni", &origin, &version.at_least(1, 34).to_string());
            }
        }
        labels
    }

    /// Those that the class and the cluster decide. A pool that asks for other values gets no node.
    fn fixed_labels(&mut self, aks: &Aks) -> Table<Text> {
        let (class, asked, mut labels) =
            (self.class, &self.pool.requirements, Table::<Text>::new());
        labels.set(OS, Origin::Default("Karpenter launches only Linux on Azure").of("linux"));
        labels.set(REGION, aks.azure.location.clone());
        let group = &aks.azure.resource_group;
        labels.set("kubernetes.azure.com/cluster", group.origin.of(cluster_label(group)));
        if class.is_known() {
            let sku = if *aks.family == Family::AzureLinux { "AzureLinux" } else { "Ubuntu" };
            labels.set("kubernetes.azure.com/os-sku", class.family.origin.of(sku));
        }
        class.fips.iter().for_each(|origin| labels.set(FIPS, origin.of("true")));
        labels.retain(|_, value| !value.is_empty());

        for (key, value) in labels.iter().filter(|(key, value)| !asked.allows(key, value)) {
            let origin = asked.origin(key).unwrap_or(&value.origin);
            let message = format!("the pool's nodes have {} for `{key}`", quoted(value));
            self.report
                .error(&CONFLICTING_SETTINGS, origin, message)
                .related(&value.origin, "that follows from this")
                .help("allow that value, or remove the requirement");
        }
        if let Some(wanted) =
            asked.values(FIPS).filter(|_| class.is_known() && class.fips.is_none())
        {
            self.report
                .error(&CONFLICTING_SETTINGS, &wanted.origin, "the class's nodes do not use FIPS")
                .help("set the class's `fipsMode` to `FIPS`, or remove the requirement");
        }
        labels
    }

    fn add_size_labels(&self, labels: &mut Table<Text>, name: &Text) {
        let Some(size) = &self.size.facts else { return };
        labels.set(INSTANCE_TYPE, name.clone());
        labels.set(sizes::NAME, name.clone());
        let origin = name.origin.derive(format!("a fact about {name}"));
        labels.set(ARCHITECTURE, origin.of(size.machine.architecture.as_str()));
        for (key, describe) in sizes::LABELS {
            if let Fact::Is(value) = describe(size) {
                labels.set(*key, origin.of(value));
            }
        }
    }
}

/// The nodes' resource group, made a label's value as AKS does it.
fn cluster_label(group: &str) -> String {
    const LONGEST: usize = 63;
    let mut label = group.replace(['(', ')'], "-");
    label.truncate(label.floor_char_boundary(LONGEST));
    if label.ends_with(['-', '_', '.']) {
        label.truncate(label.floor_char_boundary(LONGEST - 1));
        label.push('z');
    }
    label
}
