"""What `provision` promises on a running node."""

import base64
import json
import signal
from contextlib import closing
from pathlib import PurePath

from lab import cluster, inputs, servers
from lab.cluster import EC2_NODE, Json
from lab.commands import eventually
from lab.image import AGENT
from lab.node import NAME, PLAN, Node
from lab.tests.support import NodeTest, Snapshot, as_installed, snapshot

_RESULT = "/var/log/azure/aks/provision.json"
_MARKER = "/opt/azure/containers/provision.complete"
_RECORD = "/var/lib/nodesmith/state.json"


def _full_plan() -> Json:
    """A plan that gives every step something to do."""
    plan = inputs.plan()
    plan["system"] = {
        "trustedCertificates": [cluster.authority()],
        "environment": {"containerd": {"TEXT": "a \"b\" $c `d` %h \\ 'e'"}},
        "sysctls": {"net.core.somaxconn": "5000"},
        "blockedForPods": ["192.0.2.1:80"],
    }
    plan["kubelet"]["flags"]["provider-id"] = 'lab://a "b" $c ${d} %h \\ ;'
    plan["containerd"]["mirrors"] = {"docker.io": [{"url": "https://mirror.lab.test"}]}
    plan["files"] = {"/etc/lab-note": {"content": "text"}}
    return plan


def _invocations(node: Node) -> str:
    return node.run("systemctl", "show", "--property=InvocationID", "containerd", "kubelet")


def _killed_at_file(path: str, time: int = 1) -> list[str]:
    """Kills the agent when the file's new content is ready, and not yet in its place."""
    draft = PurePath(path).with_name(f".{PurePath(path).name}.nodesmith")
    inject = f"--inject=/^rename:signal=KILL:when={time}"
    return ["strace", "-fqqq", "--detach-on=execve", f"--trace-path={draft}", inject]


def _killed_at_systemctl(moment: str) -> list[str]:
    return ["env", f"KILL_AT={moment}", "PATH=/opt/lab/killing:/usr/sbin:/usr/bin"]


class Provision(NodeTest):
    def test_settings_arrive_and_a_second_run_changes_nothing(self) -> None:
        plan = _full_plan()
        with Node() as node:
            before = snapshot(node)
            self.assertIn("restart kubelet.service", node.provision(plan, "--dry-run").stdout)
            self.assertEqual(snapshot(node), before)

            found = self.join(node, plan)
            self.assertEqual(found["spec"]["providerID"], plan["kubelet"]["flags"]["provider-id"])
            pid = node.run("systemctl", "show", "--value", "-pMainPID", "containerd").strip()
            text = plan["system"]["environment"]["containerd"]["TEXT"]
            self.assertIn(f"TEXT={text}", node.run("cat", f"/proc/{pid}/environ").split("\0"))
            node.run("curl", "--silent", f"{cluster.SERVER}/version")

            def state() -> object:
                paths = [*snapshot(node), _RESULT]
                return _invocations(node), [node.path(it).lstat().st_ctime_ns for it in paths]

            first = state()
            self.join(node, plan)
            self.assertEqual(state(), first)
            self.assertEqual(node.provision(plan, "--dry-run").stdout, "nothing to change\n")

            self.join(node, inputs.plan())
            self.assertFalse(node.path("/etc/lab-note").exists())
            self.assertNotIn("DROP", node.run("iptables", "-S", "FORWARD"))
            self.assertEqual(node.attempt("curl", "--silent", cluster.SERVER).returncode, 60)
            self.assert_healthy(node)

    def test_a_node_config_is_sized_by_the_metadata(self) -> None:
        with Node() as node:
            found = self.join(node, inputs.node_config(), EC2_NODE)
            self.assertEqual(found["metadata"]["labels"]["from"], "nodeadm")
            self.assertEqual(found["status"]["allocatable"]["pods"], "29")

    def test_an_aksnodeconfig_joins_unless_it_asks_for_a_gpu_driver(self) -> None:
        with Node() as node:
            before = snapshot(node)
            refused = node.provision(
                inputs.aksnodeconfig() | {"gpu_config": {"enable_nvidia": True}}
            )
            self.assertEqual(refused.returncode, 1)
            self.assertIn("does not implement GPU driver installation", refused.stderr)
            self.assertEqual(set(snapshot(node)) - set(before), {_MARKER})
            waited = node.attempt(AGENT, "provision-wait")
            self.assertEqual((waited.returncode, json.loads(waited.stdout)["ExitCode"]), (1, "240"))

            self.join(node, inputs.aksnodeconfig())
            node.run(AGENT, "provision-wait")

    def test_a_node_joins_through_a_proxy_with_a_password(self) -> None:
        plan, authorization = inputs.plan(), "Basic " + base64.b64encode(b"me:p@ss").decode()
        with closing(servers.proxy(authorization)) as proxy, Node() as node:
            node.run("iptables", "-A", "OUTPUT", "-p", "tcp", "--dport", "443", "-j", "DROP")
            url = proxy.url.replace("://", "://me:p%40ss@")
            plan["system"]["environment"] = {"default": {"HTTPS_PROXY": url}}
            self.join(node, plan)
            self.assert_healthy(node)

    def test_a_node_is_not_moved_to_another_cluster_in_silence(self) -> None:
        plan = inputs.plan()
        with Node() as node:
            self.join(node, plan)
            plan["cluster"]["server"] = "https://other.lab.test"
            self.assertIn("belongs to the cluster at", node.provision(plan).stderr)

    def test_an_image_made_with_root_joins_when_it_boots(self) -> None:
        node = Node()
        node.provision_image(_full_plan())
        with node:
            cluster.until_ready(NAME)
            node.run("curl", "--silent", f"{cluster.SERVER}/version")
            self.assertEqual(node.run("sysctl", "-n", "net.core.somaxconn"), "5000\n")
            self.assertEqual(
                node.provision(_full_plan(), "--dry-run").stdout, "nothing to change\n"
            )

    def kill(self, node: Node, plan: Json, killer: list[str]) -> None:
        node.write(PLAN, json.dumps(plan))
        result = node.attempt(*killer, AGENT, "provision", PLAN)
        self.assertIn(result.returncode, (-signal.SIGKILL, 128 + signal.SIGKILL), result.stderr)

    def outcome(self, killer: list[str] | None) -> Snapshot:
        with Node() as node:
            before = snapshot(node)
            if killer:
                self.kill(node, _full_plan(), killer)
            result = node.provision(_full_plan())
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertEqual(json.loads(node.path(_RESULT).read_text())["ExitCode"], "0")
            self.assertEqual(node.run("iptables", "-S", "FORWARD").count("192.0.2.1"), 1)
            after = snapshot(node).items()
            # A store that is rebuilt has its other links written again, just as they were.
            return {path: it for path, it in after if before.get(path, as_installed(path)) != it}

    def test_a_run_killed_at_any_step_is_completed_by_the_next(self) -> None:
        undisturbed = self.outcome(None)
        killers = {
            "record": _killed_at_file(_RECORD),
            "trust": _killed_at_file("/usr/local/share/ca-certificates/nodesmith-1.crt"),
            "trust store": ["env", "PATH=/opt/lab/rehashing:/usr/sbin:/usr/bin"],
            "kernel": _killed_at_file("/etc/sysctl.d/999-zz-nodesmith.conf"),
            "environment": _killed_at_file("/etc/nodesmith/environment/containerd"),
            "containerd": _killed_at_file("/etc/containerd/config.toml"),
            "credentials": _killed_at_file("/var/lib/kubelet/bootstrap-kubeconfig"),
            "kubelet": _killed_at_file("/etc/systemd/system/kubelet.service"),
            "files": _killed_at_file("/etc/lab-note"),
            "units": _killed_at_systemctl("before daemon-reload"),
            "services": _killed_at_systemctl("before restart"),
            "registration": _killed_at_systemctl("after restart"),
            "last record": _killed_at_file(_RECORD, time=2),
            "result": _killed_at_file(_RESULT),
            "marker": _killed_at_file(_MARKER),
        }
        for step, killer in killers.items():
            with self.subTest(step):
                self.assertEqual(self.outcome(killer), undisturbed)

    def test_a_restart_that_a_killed_run_owed_is_made_up(self) -> None:
        plan = inputs.plan()
        with Node() as node:
            self.join(node, plan)
            plan["kubelet"]["config"]["maxPods"] = 17
            self.kill(node, plan, _killed_at_systemctl("before restart"))
            self.join(node, plan)
            eventually(
                "the new limit is in force",
                lambda: cluster.get(f"node/{NAME}")["status"]["capacity"]["pods"] == "17",
            )
