//! The settings that an image has on any machine. They are built once, and all nodes share them.

use std::sync::LazyLock;

use nodesmith_model::{Kubelet, Origin, Settings, Version};

use crate::family::Os;

pub(crate) const NODEADM: Origin = Origin::Default("nodeadm's default");

/// What the image's bootstrap program tells the kubelet, where that is known.
pub(crate) fn kubelet(os: Os, kubernetes: Option<Version>) -> Option<&'static Kubelet> {
    static BOOTSTRAP_SH: LazyLock<Kubelet> =
        LazyLock::new(|| amazon_linux(&Origin::Default("bootstrap.sh's default")));
    static UNTIL_32: LazyLock<Kubelet> = LazyLock::new(nodeadm);
    static IN_33: LazyLock<Kubelet> = LazyLock::new(nodeadm_in_33);
    static SINCE_34: LazyLock<Kubelet> = LazyLock::new(nodeadm_since_34);
    let since = |minor| kubernetes.is_some_and(|version| version.at_least(1, minor));
    match os {
        Os::Al2023 if since(34) => Some(&SINCE_34),
        Os::Al2023 if since(33) => Some(&IN_33),
        Os::Al2023 => Some(&UNTIL_32),
        Os::Al2 | Os::Ubuntu { .. } => Some(&BOOTSTRAP_SH),
        Os::Bottlerocket { .. } | Os::Windows { .. } | Os::Custom => None,
    }
}

/// The part of nodeadm's `config.toml` that the user's can collide with.
pub(crate) static CONTAINERD: LazyLock<Settings> = LazyLock::new(|| {
    let path = ["plugins", "io.containerd.grpc.v1.cri", "registry", "config_path"];
    let mut config = Settings::new();
    config.set_at(&path, NODEADM.of("/etc/containerd/certs.d:/etc/docker/certs.d"));
    config
});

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

fn nodeadm() -> Kubelet {
    let mut kubelet = amazon_linux(&NODEADM);
    kubelet.flags.set("cloud-provider", NODEADM.of("external"));
    kubelet
}

fn nodeadm_in_33() -> Kubelet {
    let mut kubelet = nodeadm();
    kubelet.config.set_at(&["featureGates", "DynamicResourceAllocation"], NODEADM.of(true));
    kubelet
}

fn nodeadm_since_34() -> Kubelet {
    let mut kubelet = nodeadm_in_33();
    let config = &mut kubelet.config;
    config.set_at(&["featureGates", "MutableCSINodeAllocatableCount"], NODEADM.of(true));
    config.set("shutdownGracePeriod", NODEADM.of("2m30s"));
    config.set("shutdownGracePeriodCriticalPods", NODEADM.of("30s"));
    kubelet
}
