"""From a user's file, through `render --agent` and cloud-init, to a pod."""

import hashlib
import json
import re
from contextlib import closing

from lab import cluster, inputs, servers
from lab.cluster import EC2_NODE, Json
from lab.commands import eventually
from lab.image import AGENT
from lab.node import NAME, Node
from lab.paths import AGENT_COPY
from lab.tests.support import NodeTest

# What the kubelet and the cluster's own controllers add to any node.
_AUTOMATIC = re.compile(
    r"(beta\.)?kubernetes\.io/(arch|os|hostname)|node\.(\w+\.)?kubernetes\.io/.*"
)
_UNITS = {"m": 1, "Ki": 1024, "": 1}


def _amount(resource: str, quantity: str) -> int:
    """In millicores or bytes."""
    number, unit = re.findall(r"^(\d+)(\D*)$", quantity)[0]
    return int(number) * (1000 if (resource, unit) == ("cpu", "") else _UNITS[unit])


def _downloading_node(url: str, sha256: str) -> Node:
    download = ["--agent", "--agent-url", url, "--agent-sha256", sha256]
    node = Node(inputs.nodesmith("render", *inputs.aks(), *download, "--output=raw"))
    node.path(AGENT).unlink()
    return node


class Boot(NodeTest):
    def assert_as_explained(self, found: Json, arguments: list[str]) -> None:
        pool = json.loads(inputs.nodesmith("explain", *arguments, "--output=json"))["pools"][0]

        def predicted(section: str) -> Json:
            return {it["name"]: it["value"] for it in pool["settings"] if it["section"] == section}

        labels = found["metadata"]["labels"].items()
        self.assertEqual({k: v for k, v in labels if not _AUTOMATIC.match(k)}, predicted("labels"))
        taints = [it for it in found["spec"]["taints"] if not _AUTOMATIC.match(it["key"])]
        taints_by_name = {f"{it['key']}:{it['effect']}": it["value"] for it in taints}
        self.assertEqual(taints_by_name, predicted("taints"))
        self.assertTrue(predicted("labels") and predicted("taints"))

        capacity, allocatable = found["status"]["capacity"], found["status"]["allocatable"]
        self.assertEqual(int(allocatable["pods"]), predicted("kubelet")["maxPods"])
        # The lab's machine is not the pool's, so what is held back must agree.
        for name in ("cpu", "memory"):
            held_back = _amount(name, capacity[name]) - _amount(name, allocatable[name])
            share = pool["resources"][name]
            self.assertEqual(held_back, share["capacity"] - share["allocatable"], name)

    def test_eksctl_with_the_agent_in_the_image(self) -> None:
        arguments = inputs.eksctl()
        with Node(inputs.nodesmith("render", *arguments, "--agent", "--output=raw")) as node:
            node.run("cloud-init", "status", "--wait")
            found = cluster.until_ready(EC2_NODE)
            self.assert_as_explained(found, arguments)
            self.assertEqual(found["spec"]["providerID"], "aws:///us-west-2a/i-0123456789abcdef0")
            self.assertEqual(node.path("/root/ran").read_text(), "it's first\n")
            self.assert_diagnosis_of_serving_request(node)
            self.approve_serving_certificate(node)
            node.run_pod()
            self.assert_healthy(node)

    def assert_diagnosis_of_serving_request(self, node: Node) -> None:
        request = cluster.unanswered_request("kubelet-serving")
        self.assert_diagnosis(node, "certificate-request", request)

    def test_aks_with_the_agent_from_a_url(self) -> None:
        agent = AGENT_COPY.read_bytes()
        wait = json.loads(inputs.nodesmith("render", *inputs.aks(), "--agent"))["pools"][0]["cse"]
        with (
            closing(servers.file_server(agent)) as server,
            _downloading_node(f"{server.url}/a?b=$c&d", hashlib.sha256(agent).hexdigest()) as node,
        ):
            self.assertEqual(json.loads(node.run("sh", "-c", wait))["ExitCode"], "0")
            self.assert_as_explained(cluster.until_ready(NAME), inputs.aks())
            self.assertEqual(node.run("stat", "-c%a", "/etc/kubernetes/azure.json"), "600\n")
            self.assertEqual(node.run("sysctl", "-n", "net.core.somaxconn"), "16384\n")
            self.assertIn("--dport 32526 -j DROP", node.run("iptables", "-S", "FORWARD"))
            node.run_pod()
            self.assert_healthy(node)

    def test_a_download_with_another_hash_is_not_run(self) -> None:
        with (
            closing(servers.file_server(b"#!/bin/sh\ntouch /root/ran\n")) as server,
            _downloading_node(server.url, "0" * 64) as node,
        ):
            self.assertNotEqual(node.attempt("cloud-init", "status", "--wait").returncode, 0)
            eventually("the console says why", lambda: "wrong SHA-256" in node.console())
            self.assertFalse(node.path("/root/ran").exists() or node.path(AGENT).exists())

    def test_a_node_shares_nothing_writable_and_has_no_way_out(self) -> None:
        with Node() as node:
            for mount in ("/proc/sys", "/sys"):
                self.assertRegex(
                    node.run("findmnt", "-no", "OPTIONS", mount), r"(?m)^ro,[^\n]*\n\Z"
                )
            self.assertEqual(node.run("ip", "route", "show", "default"), "")
            self.assertNotRegex(node.run("setpriv", "--dump"), "sys_module|sys_time")
