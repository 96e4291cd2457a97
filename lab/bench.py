"""Times the agent, `kubeadm join` and the floor, in turn, each on fresh nodes.

Every case begins with containerd and the kubelet stopped. The clock starts before the command, and
stops at the watch event of the node's registration.
"""

import json
import os
import re
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable

from lab import cluster, inputs, kubeadm
from lab.commands import PATIENCE, attempt
from lab.image import AGENT
from lab.node import NAME, PLAN, Node
from lab.paths import AGENT_COPY

Figures = dict[str, float]


def _floor(node: Node) -> str:
    """The agent's own files are in place before the node boots."""
    node.provision_image(inputs.plan())
    node.path("/etc/systemd/system/multi-user.target.wants/kubelet.service").unlink()
    return "systemctl start containerd kubelet"


def _agent(node: Node) -> str:
    node.write(PLAN, json.dumps(inputs.plan()))
    return f"{AGENT} provision {PLAN}"


def _kubeadm(node: Node) -> str:
    kubeadm.install(node)
    return f"systemctl start containerd && {kubeadm.join_command()}"


def _measure(prepare: Callable[[Node], str]) -> Figures:
    node = Node()
    command = prepare(node)
    with node:
        node.run("systemctl", "stop", "containerd")
        query = f"watch=1&resourceVersion=0&timeoutSeconds={PATIENCE}"
        watch = ["kubectl", "get", "--raw", f"/api/v1/nodes?{query}"]
        with subprocess.Popen(watch, stdout=subprocess.PIPE) as events:
            assert events.stdout
            time.sleep(0.5)  # Until the watch stands and the boot has died down.
            start = time.monotonic()
            joining = subprocess.Popen(
                node.enter("sh", "-c", command), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            event = events.stdout.readline()
            registered = time.monotonic()
            events.kill()
        said = joining.communicate()[0].decode()
        if joining.returncode or b'"ADDED"' not in event:
            raise RuntimeError(f"{command} failed:\n{said}")
        show = ["systemctl", "show", "--value", "--property=ExecMainStartTimestampMonotonic"]
        kubelet = int(node.run(*show, "kubelet")) / 1e6
        figures = {"registered": (registered - start) * 1e3, "kubelet": (kubelet - start) * 1e3}
        if prepare is _agent:
            figures["own share"] = float(re.findall(r"prepared +([\d.]+) ms", said)[0])
        return figures


def _peak_kib(node: Node, *arguments: str) -> int:
    """The agent's own resident memory. It is held at its exit, so that the last reading is whole."""
    hold = ["strace", "-qqq", "--trace=exit_group", "--inject=exit_group:delay_enter=1s"]
    command, peaks = node.enter(*hold, AGENT, *arguments), []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as agent:
        while agent.poll() is None:
            pid = attempt("pgrep", "--oldest", "-x", "nodesmith-agent").stdout.strip()
            peaks += re.findall(r"VmHWM:\s+(\d+)", attempt("cat", f"/proc/{pid}/status").stdout)
            time.sleep(0.1)
    if agent.returncode:
        raise RuntimeError(f"{arguments} gave {agent.returncode}")
    return max(map(int, peaks))


def _report_memory() -> None:
    with Node() as node:
        node.write(PLAN, json.dumps(inputs.aksnodeconfig()))
        print(f"Peak memory of `provision`: {_peak_kib(node, 'provision', PLAN)} KiB")
        cluster.until_ready(NAME)
        print(f"Peak memory of `doctor --bundle`: {_peak_kib(node, 'doctor', '--bundle')} KiB")


def run_rounds(rounds: int) -> int:
    cases = {"floor": _floor, "agent": _agent, "kubeadm": _kubeadm}
    seen: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _ in range(rounds):
        for case, prepare in cases.items():
            for name, figure in _measure(prepare).items():
                seen[case, name].append(figure)

    def spread(case: str, name: str) -> str:
        figures = seen[case, name]
        return f"{statistics.median(figures):.0f} ({min(figures):.0f}-{max(figures):.0f})"

    print(
        f"Milliseconds: the median (and range) of {rounds} rounds. Load {os.getloadavg()[0]:.1f}."
    )
    print(f"{'':10}{'kubelet started':20}{'registered':20}against the floor")
    floor = statistics.median(seen["floor", "registered"])
    for case in cases:
        ratio = statistics.median(seen[case, "registered"]) / floor
        print(f"{case:10}{spread(case, 'kubelet'):20}{spread(case, 'registered'):20}{ratio:.2f}")
    print(f"The agent's own share: {spread('agent', 'own share')}")
    print(f"The agent's size: {AGENT_COPY.stat().st_size} bytes")
    _report_memory()
    return 0
