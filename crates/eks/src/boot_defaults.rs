//! What an image and EKS set on a node at boot, beneath the payload's own settings.

use std::borrow::Cow;
use std::net::IpAddr;

use nodesmith_model::{
    Cgroups, Delivery, Kubelet, Layer, Node, Origin, Report, Request, Setting, Settings, Sourced,
    Version,
};

use crate::catalog::{Accelerator, InstanceType, InstanceTypes};
use crate::family::Os;
use crate::image_defaults::{self, NODEADM};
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
    let shared = image_defaults::kubelet(os, node.kubernetes.as_deref().copied())
        .map(|settings| Layer { delivery: Delivery::Image, settings: Cow::Borrowed(settings) });
    let mut dns = Kubelet::default();
    set_dns(&node.platform, &mut dns.config);
    let dns_delivery = match node.platform.bootstrap {
        _ if os.is_bottlerocket() => Delivery::Image,
        Bootstrap::Payload => Delivery::Payload,
        Bootstrap::MergedByEks | Bootstrap::OwnTemplate => Delivery::CloudApi,
    };
    let own = [Layer::new(Delivery::Image, for_machine(node, os)), Layer::new(dns_delivery, dns)];
    node.kubelet.below.splice(..0, shared.into_iter().chain(own));
}

/// Sets the kubelet's `clusterDNS` as the bootstrap program writes it.
pub(crate) fn set_dns(platform: &Eks, config: &mut Settings) {
    if let Some(first) = platform.dns.first() {
        let spelled = |address: &Sourced<IpAddr>| address.origin.of(address.to_string().into());
        let addresses = Setting::List(platform.dns.iter().map(spelled).collect());
        config.set("clusterDNS", first.origin.of(addresses));
    }
}

fn describe_system(node: &mut Node<Eks>, os: Os) {
    let (system, family) = (&mut node.system, &node.platform.family);
    system.is_windows = os.is_windows();
    bottlerocket::configure(&node.platform.bottlerocket, system);
    if os == Os::Al2023 {
        system.containerd.base_config = Cow::Borrowed(&image_defaults::CONTAINERD);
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

/// What the image works out from the machine that it starts on.
fn for_machine(node: &Node<Eks>, os: Os) -> Kubelet {
    let mut kubelet = Kubelet::default();
    if let ([machine], false) = (&*node.platform.instance_types, os.is_windows()) {
        size_for(machine, node, &mut kubelet.config);
        if os == Os::Al2023
            && machine.accelerator == Some(Accelerator::Nvidia)
            && node.kubernetes.as_ref().is_some_and(|version| version.at_least(1, 35))
        {
            kubelet.labels.set("nvidia.com/gpu.present", NODEADM.of("true"));
        }
    }
    if node.platform.node_config.as_ref().is_some_and(|config| config.computes_max_pods()) {
        forget_pod_limit(&mut kubelet.config);
        let sets_it =
            |layer: &Kubelet| layer.config.contains("maxPods") || layer.flags.contains("max-pods");
        if !node.kubelet.iter().any(|(_, layer)| sets_it(layer)) {
            kubelet.computed.insert("max-pods".into());
        }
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
    let mut config = Settings::new();
    config.set("maxPods", NODEADM.of(pods));
    reserve(pods.into(), vcpus, &NODEADM, &mut config);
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
