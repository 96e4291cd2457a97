"""Assertions that the lab's tests share."""

import json
import time
import unittest
from hashlib import sha256
from pathlib import Path

from lab import cluster
from lab.cluster import Json
from lab.commands import eventually, run
from lab.image import AGENT
from lab.node import NAME, Node
from lab.paths import NODE_ROOT

DOCTORS_LIMIT = 10

Snapshot = dict[str, tuple[int, str]]


def snapshot(node: Node) -> Snapshot:
    """The mode and content of each setting and record that has changed on the node's disk."""
    folders = ("etc", "opt", "usr", "var/lib/nodesmith")
    paths = (path for folder in folders for path in (node.changes / folder).rglob("*"))
    return {
        f"/{path.relative_to(node.changes)}": (path.lstat().st_mode, _content(path))
        for path in paths
        if path.is_symlink() or path.is_file()
    }


def as_installed(path: str) -> tuple[int, str] | None:
    """A file's entry in a snapshot if it is as Debian installed it."""
    file = NODE_ROOT / path[1:]
    return (file.lstat().st_mode, _content(file)) if file.is_symlink() or file.is_file() else None


def _content(path: Path) -> str:
    return str(path.readlink()) if path.is_symlink() else sha256(path.read_bytes()).hexdigest()


class NodeTest(unittest.TestCase):
    maxDiff = None

    def join(self, node: Node, document: Json, name: str = NAME) -> Json:
        result = node.provision(document)
        self.assertEqual(result.returncode, 0, result.stderr)
        return cluster.until_ready(name)

    def approve_serving_certificate(self, node: Node) -> None:
        """Does what EKS does."""
        run("kubectl", "certificate", "approve", cluster.unanswered_request("kubelet-serving"))
        issued = ("test", "-e", "/var/lib/kubelet/pki/kubelet-server-current.pem")
        eventually("the certificate arrives", lambda: not node.attempt(*issued).returncode)

    def assert_healthy(self, node: Node) -> None:
        result = node.attempt(AGENT, "doctor")
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertIn("the node is Ready", result.stdout)

    def assert_diagnosis(self, node: Node, cause: str, evidence: str) -> None:
        before, start = snapshot(node), time.monotonic()
        result = node.attempt(AGENT, "doctor", "--output=json")
        seconds = time.monotonic() - start
        finding = json.loads(result.stdout)["finding"] or {}
        self.assertEqual((finding.get("cause"), result.returncode), (cause, 1), result.stdout)
        self.assertIn(evidence, " ".join(finding["evidence"]))
        self.assertLess(seconds, DOCTORS_LIMIT)
        self.assertEqual(snapshot(node), before)
        print(f"[{cause} in {seconds:.1f} s]", end=" ", flush=True)
