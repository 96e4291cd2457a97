//! What an AKS image and its provisioning scripts add to a payload's settings.

use nodesmith_model::{Cgroups, Delivery, Kubelet, Layer, Node, Origin};

use crate::{Aks, Family};

/// Completes a node whose platform is filled in, so that the shared rules see all that it runs:
/// the flags that the image gives the kubelet, and the CAs that it trusts.
pub(crate) fn add_image_settings(node: &mut Node<Aks>) {
    let linux = &node.platform.linux;
    let authorities = linux.proxy_authority.iter().chain(&linux.authorities);
    node.system.trusted_certificates = authorities.cloned().collect();
    node.system.is_windows = node.platform.family.value == Family::Windows;

    let mut image = Kubelet::default();
    let mut set = |name: &str, value: &str| {
        image.flags.set(name, Origin::Default("the AKS image's setting").of(value));
    };
    if node.kubernetes.as_ref().is_some_and(|version| !version.at_least(1, 27)) {
        set("container-runtime", "remote");
    }
    if node.system.is_windows {
        set("container-runtime-endpoint", "npipe://./pipe/containerd-containerd");
        set("volume-plugin-dir", r"c:\k\volumeplugins");
        node.kubelet.above.push(Layer::new(Delivery::Image, image));
        return;
    }
    set("container-runtime-endpoint", "unix:///run/containerd/containerd.sock");
    set("enable-server", "true");
    set("runtime-request-timeout", "15m");
    set("v", "2");
    set("volume-plugin-dir", "/etc/kubernetes/volumeplugins");
    if node.system.cgroups.as_deref() == Some(&Cgroups::V2) {
        set("cgroup-driver", "systemd");
    }
    if node.bootstrap_token.is_some() {
        set("bootstrap-kubeconfig", "/var/lib/kubelet/bootstrap-kubeconfig");
        set("kubeconfig", "/var/lib/kubelet/kubeconfig");
    }
    node.kubelet.below.push(Layer::new(Delivery::Image, image));
}
