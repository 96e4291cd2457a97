"""A node that kubeadm joins, with no part of nodesmith."""

import hashlib
import ssl

from lab import cluster
from lab.commands import run
from lab.node import Node

# The variables and files are those that kubeadm's packages use.
_UNIT = """\
[Service]
Environment="KUBELET_KUBECONFIG_ARGS=--kubeconfig=/etc/kubernetes/kubelet.conf \
--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf"
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml \
$KUBELET_KUBECONFIG_ARGS $KUBELET_KUBEADM_ARGS
Restart=always
"""
_RUNTIME = """
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = { SystemdCgroup = true }
"""


def install(node: Node) -> None:
    """Adds to a node's disk what kubeadm expects of an image."""
    node.write("/usr/lib/systemd/system/kubelet.service", _UNIT)
    node.write("/etc/sysctl.d/kubeadm.conf", "net.ipv4.ip_forward = 1\n")
    own = node.path("/etc/nodesmith/containerd.toml").read_text()
    node.write("/etc/containerd/config.toml", own + _RUNTIME)


def join_command() -> str:
    key = run("openssl", "x509", "-pubkey", "-noout", stdin=cluster.authority())
    digest = hashlib.sha256(ssl.PEM_cert_to_DER_cert(key.replace("PUBLIC KEY", "CERTIFICATE")))
    return (
        f"kubeadm join {cluster.HOST}:443 --token {cluster.TOKEN}"
        f" --discovery-token-ca-cert-hash sha256:{digest.hexdigest()}"
    )
