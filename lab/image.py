"""The files that lie over Debian's root on every node."""

import hashlib
import json
import shutil
from pathlib import Path

from lab.commands import run
from lab.paths import AGENT_COPY, NODE_ROOT, PROJECT, WORK

LAYER = WORK / "layer"
AGENT = "/opt/nodesmith/bin/nodesmith-agent"
PAUSE_IMAGE = "lab.invalid/pause:1"
PAUSE_ARCHIVE = "/opt/lab/pause.tar"

_LINKS = {
    "usr/local/bin/aws": "/opt/lab/aws.sh",
    "usr/local/bin/kubeadm": "/opt/kubernetes/kubeadm",
    "usr/local/bin/kubectl": "/opt/kubernetes/kubectl",
    "usr/local/bin/kubelet": "/opt/kubernetes/kubelet",
    "usr/local/bin/nodesmith-agent": AGENT,
    "opt/lab/rehashing/openssl": "/opt/lab/killing-openssl.sh",
    "opt/lab/killing/systemctl": "/opt/lab/killing-systemctl.sh",
}


def build_layer(containerd: Path | None) -> None:
    shutil.copytree(PROJECT / "lab/rootfs", LAYER)
    for path, target in _LINKS.items():
        (LAYER / path).parent.mkdir(parents=True, exist_ok=True)
        (LAYER / path).symlink_to(target)
    for path in ("etc/machine-id", "etc/resolv.conf"):
        (LAYER / path).touch()
    run("install", "-D", AGENT_COPY, LAYER / AGENT[1:])
    if containerd:
        shutil.copytree(containerd, LAYER / "usr/bin")
    _build_pause_image(LAYER / PAUSE_ARCHIVE[1:])


def _build_pause_image(archive: Path) -> None:
    """One layer of busybox, laid out as `docker save` does it, is pause image and workload."""
    folder = WORK / "pause"
    run("install", "-D", NODE_ROOT / "bin/busybox", folder / "bin/busybox")
    for name in ("sh", "sleep"):
        (folder / "bin" / name).symlink_to("busybox")
    run("tar", "-C", folder, "-cf", folder / "layer.tar", "bin")
    digest = hashlib.sha256((folder / "layer.tar").read_bytes()).hexdigest()
    config = {
        "architecture": run("dpkg", "--print-architecture").strip(),
        "os": "linux",
        "config": {"Env": ["PATH=/bin"], "Cmd": ["sleep", "86400"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [PAUSE_IMAGE], "Layers": ["layer.tar"]}]
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "manifest.json").write_text(json.dumps(manifest))
    run("tar", "-C", folder, "-cf", archive, "manifest.json", "config.json", "layer.tar")
