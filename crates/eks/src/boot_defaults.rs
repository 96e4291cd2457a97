//! What an image and EKS set on a node at boot, beneath the payload's own settings.

use nodesmith_model::{
    Cgroups, Delivery, Kubelet, Layer, Node, Origin, Report, Request, Setting, Settings, Sourced,
    Version,
};

use crate::catalog::{Accelerator, InstanceType, InstanceTypes};
use crate::family::Os;
use crate::node::{Bootstrap, Eks};
use crate::os::bottlerocket;

/// Completes a node whose input has been applied.
pub(crate) fn apply(node: &mut Node<Eks>, request: &Request, report: &mut Report) {
    if let Some(id) = node.platform.custom_image.clone()
        && !request.describe_image(&id, node)
    {
        report.unchecked(
            "a custom image's kubelet, containerd and cgroup versions: state them in nodesmith.toml",
        );
    }
    let os = node.platform.family.os();
    describe_system(node, os);
    let mut image = match os {
        Os::Al2023 => nodeadm(node),
        Os::Al2 | Os::Ubuntu { .. } => amazon_linux(&Origin::Default("bootstrap.sh's default")),
        Os::Bottlerocket { .. } | Os::Windows { .. } | Os::Custom => Kubelet::default(),
    };
    if let ([machine], false) = (&*node.platform.instance_types, os.is_windows()) {
        size_for(machine, node, &mut image.config);
    }
    if node.platform.node_config.as_ref().is_some_and(|config| config.computes_max_pods()) {
        forget_pod_limit(&mut image.config);
        let sets_it =
            |layer: &Kubelet| layer.config.contains("maxPods") || layer.flags.contains("max-pods");
        if !node.kubelet.iter().any(|(_, layer)| sets_it(layer)) {
            image.computed.insert("max-pods".into());
        }
    }
    let dns = Kubelet { config: dns_config(&node.platform), ..Kubelet::default() };
    let dns_delivery = match node.platform.bootstrap {
        _ if os.is_bottlerocket() => Delivery::Image,
        Bootstrap::Payload => Delivery::Payload,
        Bootstrap::MergedByEks | Bootstrap::OwnTemplate => Delivery::CloudApi,
    };
    let layers = [(Delivery::Image, image), (dns_delivery, dns)];
    node.kubelet.below.splice(..0, layers.map(|(delivery, settings)| Layer { delivery, settings }));
}

/// The kubelet's `clusterDNS`, as the bootstrap program writes it.
pub(crate) fn dns_config(platform: &Eks) -> Settings {
    let mut config = Settings::new();
    if let Some(first) = platform.dns.first() {
        let addresses = platform.dns.iter().map(|address| address.origin.of(address.to_string()));
        config.set("clusterDNS", first.origin.of(addresses.collect::<Vec<_>>()));
    }
    config
}

fn describe_system(node: &mut Node<Eks>, os: Os) {
    let (system, family) = (&mut node.system, &node.platform.family);
    system.is_windows = os.is_windows();
    bottlerocket::configure(&node.platform.bottlerocket, system);
    if os == Os::Al2023 {
        let path = ["plugins", "io.containerd.grpc.v1.cri", "registry", "config_path"];
        let folders = "/etc/containerd/certs.d:/etc/docker/certs.d";
        system
            .containerd
            .base_config
            .set_at(&path, Origin::Default("nodeadm's default").of(folders));
    }
    if node.platform.custom_image.is_some() {
        return;
    }
    let (cgroups, containerd) = match os {
        Os::Al2023 => (Cgroups::V2, Some(Version::new(2, 1))),
        Os::Al2 => (Cgroups::V1, Some(Version::new(1, 7))),
        Os::Ubuntu { year: ..22, .. } => (Cgroups::V1, None),
        Os::Ubuntu { .. } | Os::Bottlerocket { .. } => (Cgroups::V2, None),
        Os::Windows { .. } | Os::Custom => return,
    };
    let origin = family.origin.derive(format!("what {family} images have"));
    system.cgroups = Some(origin.of(cgroups));
    system.containerd.version = containerd.map(|version| origin.of(version));
}

/// What nodeadm and `bootstrap.sh` agree on.
fn amazon_linux(origin: &Origin) -> Kubelet {
    let mut kubelet = Kubelet::default();
    let config = &mut kubelet.config;
    config.set("cgroupDriver", origin.of("systemd"));
    config.set("clusterDomain", origin.of("cluster.local"));
    config.set_at(&["evictionHard", "memory.available"], origin.of("100Mi"));
    config.set_at(&["evictionHard", "nodefs.available"], origin.of("10%"));
    config.set_at(&["evictionHard", "nodefs.inodesFree"], origin.of("5%"));
    config.set_at(&["featureGates", "RotateKubeletServerCertificate"], origin.of(true));
    config.set("kubeReservedCgroup", origin.of("/runtime"));
    config.set("protectKernelDefaults", origin.of(true));
    config.set("serializeImagePulls", origin.of(false));
    config.set("serverTLSBootstrap", origin.of(true));
    config.set("systemReservedCgroup", origin.of("/system"));
    kubelet
}

fn nodeadm(node: &Node<Eks>) -> Kubelet {
    let origin = Origin::Default("nodeadm's default");
    let since = |minor| node.kubernetes.as_ref().is_some_and(|version| version.at_least(1, minor));
    let mut kubelet = amazon_linux(&origin);
    let config = &mut kubelet.config;
    kubelet.flags.set("cloud-provider", origin.of("external"));
    if since(33) {
        config.set_at(&["featureGates", "DynamicResourceAllocation"], origin.of(true));
    }
    if since(34) {
        config.set_at(&["featureGates", "MutableCSINodeAllocatableCount"], origin.of(true));
        config.set("shutdownGracePeriod", origin.of("2m30s"));
        config.set("shutdownGracePeriodCriticalPods", origin.of("30s"));
    }
    if since(35)
        && let [InstanceType { accelerator: Some(Accelerator::Nvidia), .. }] =
            *node.platform.instance_types
    {
        kubelet.labels.set("nvidia.com/gpu.present", origin.of("true"));
    }
    kubelet
}

/// Sets the pod limit and the reservations that follow from the machine.
fn size_for(machine: &InstanceType, node: &Node<Eks>, config: &mut Settings) {
    let InstanceType { interfaces, addresses_per_interface: addresses, .. } = *machine;
    let (name, vcpus, pods) = (&machine.machine.name, machine.machine.vcpus, machine.max_pods());
    let because = |reason: String| node.machines.origin.derive(reason);
    let formula = format!("{name}: {interfaces} interfaces × ({addresses} addresses − 1) + 2");
    let cap = if vcpus > 30 { 250 } else { 110 };
    let limit = match node.platform.bootstrap {
        Bootstrap::MergedByEks if pods > cap => {
            because(format!("{formula}, capped by EKS")).of(cap)
        }
        _ => because(formula).of(pods),
    };
    config.set("maxPods", limit);

    // Only Bottlerocket sizes its reservation by the limit that is in force.
    let chosen =
        node.kubelet.iter().rev().find_map(|(_, layer)| layer.config.get("maxPods")?.as_integer());
    let is_bottlerocket = node.platform.family.os().is_bottlerocket();
    let pods = chosen.filter(|_| is_bottlerocket).unwrap_or(pods.into()).clamp(0, i32::MAX.into());
    reserve(pods, vcpus, &node.machines.origin, config);
}

/// The pod limit and the reservations that nodeadm gives an instance type. One that is newer than
/// the built-in table gets 110 pods, and reservations for `vcpus`.
pub fn machine_defaults(instance_type: &str, vcpus: u32) -> Settings {
    let known = InstanceTypes::new(None, &mut Report::default()).find(instance_type);
    let (pods, vcpus) = known.map_or((110, vcpus), |it| (it.max_pods(), it.machine.vcpus));
    let (origin, mut config) = (Origin::Default("nodeadm's default"), Settings::new());
    config.set("maxPods", origin.of(pods));
    reserve(pods.into(), vcpus, &origin, &mut config);
    config
}

fn reserve(pods: i64, vcpus: u32, machine: &Origin, config: &mut Settings) {
    let because = |reason: String| machine.derive(reason);
    let cpu = format!(
        "6% of the first of {vcpus} cores, 1% of the second, 0.5% of the next two, 0.25% of the rest"
    );
    let reserved: [(_, Sourced<Setting>); 3] = [
        ("cpu", because(cpu).of(format!("{}m", reserved_millicores(vcpus)).into())),
        (
            "memory",
            because(format!("11 × {pods} pods + 255")).of(format!("{}Mi", 11 * pods + 255).into()),
        ),
        ("ephemeral-storage", Origin::Default("the image's default").of("1Gi".into())),
    ];
    for (resource, amount) in reserved {
        config.set_at(&["kubeReserved", resource], amount);
    }
}

/// Leaves unknown the pod limit, and the reservation that follows from it.
fn forget_pod_limit(config: &mut Settings) {
    config.remove("maxPods");
    if let Some(Setting::Map(reserved)) = config.get_mut("kubeReserved").map(|all| &mut all.value) {
        reserved.remove("memory");
    }
}

fn reserved_millicores(vcpus: u32) -> u64 {
    const BANDS: [(u32, u32, u64); 4] = [(0, 1, 600), (1, 2, 100), (2, 4, 50), (4, u32::MAX, 25)];
    let band =
        |(from, to, basis_points)| u64::from(vcpus.clamp(from, to) - from) * basis_points / 10;
    BANDS.into_iter().map(band).sum()
}

#[cfg(test)]
mod tests {
    #[test]
    fn reserved_cpu_follows_the_bands() {
        assert_eq!([1, 2, 4, 8, 96].map(super::reserved_millicores), [60, 70, 80, 90, 310]);
    }
}
