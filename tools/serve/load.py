#!/usr/bin/env python3
"""Puts a server of its own, on loopback, under load from wrk. It exits with 1 if a goal is missed.

`throughput` measures each route. `soak` mixes the load with slow and malformed clients, and
watches the server's memory.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from server import HOST, Server, envelope, serving

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent.parent / "examples"
BOOTSTRAP = "/getnodebootstrapdata"
CONNECTIONS = 16
GOAL_RATE, GOAL_P99_MS, GOAL_MIB = 5000, 10, 30
# Resident memory moves by a few pages as the allocator's free lists change.
NOISE_MIB = 1


@dataclass
class Result:
    requests: int
    seconds: float
    failed: int
    p50_ms: float
    p99_ms: float
    cpu_seconds: float

    @property
    def rate(self) -> float:
        return self.requests / self.seconds

    def __str__(self) -> str:
        times = f"p50 {self.p50_ms:.2f} ms, p99 {self.p99_ms:.2f} ms"
        cpu = f"{self.cpu_seconds / self.requests * 1e6:.0f} µs of the server's CPU each"
        cpu += f" on {self.cpu_seconds / self.seconds:.1f} cores"
        return f"{self.rate:.0f} a second, {times}, {cpu}, {self.failed} of {self.requests} failed"


def configurations() -> list[bytes]:
    """600 different pools, in three modes of delivery and on several machines and versions."""
    names = ["agentbaker", "agentbaker-flatcar", "agentbaker-nbc-cmd"]
    sizes = ["Standard_D4s_v5", "Standard_D8s_v3", "Standard_E16s_v5", "Standard_F8s_v2"]
    bodies = []
    for number in range(600):
        request = json.loads((EXAMPLES / f"aks/{names[number % len(names)]}.json").read_text())
        pool, cluster = request["AgentPoolProfile"], request["ContainerService"]["properties"]
        pool["name"] = f"pool{number}"
        if not request.get("EnableNvidia"):
            pool["vmSize"] = sizes[number % len(sizes)]
        pool["customNodeLabels"] |= {f"label{n}": f"value{number}" for n in range(number % 7)}
        cluster["ClusterID"] = str(10_000_000 + number)
        cluster["orchestratorProfile"]["orchestratorVersion"] = f"1.{32 + number % 2}.{number % 5}"
        request["KubeletConfig"]["--max-pods"] = str(30 + number % 80)
        request["KubeletClientTLSBootstrapToken"] = f"sample.{number:016}"
        bodies.append(json.dumps(request).encode())
    return bodies


def formats() -> list[bytes]:
    """One pool in each input format."""
    eks, aks = EXAMPLES / "eks", EXAMPLES / "aks"
    return [
        envelope(eks / "eksctl.yaml", eks / "cluster.json", pool="web"),
        envelope(eks / "karpenter.yaml", eks / "cluster.json", machine="m7i.xlarge"),
        envelope(aks / "karpenter.yaml", aks / "cluster.json"),
        envelope(aks / "agentbaker.json"),
        envelope(aks / "aksnodeconfig.json"),
    ]


def wrk(server: Server, path: str, bodies: list[bytes], seconds: int) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, str(number)) for number in range(len(bodies))]
        for file, body in zip(files, bodies, strict=True):
            file.write_bytes(body)
        command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "10s"]
        command += ["-s", str(HERE / "requests.lua"), f"http://{HOST}:{server.port}{path}", "--"]
        before = cpu_seconds(server)
        printed = subprocess.check_output([*command, *files], text=True, timeout=seconds + 60)
    return Result(**json.loads(printed.splitlines()[-1]), cpu_seconds=cpu_seconds(server) - before)


def cpu_seconds(server: Server) -> float:
    fields = Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def memory_mib(server: Server, field: str) -> float:
    status = Path(f"/proc/{server.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


def throughput(server: Server, seconds: int) -> dict[str, bool]:
    health = wrk(server, "/healthz", [], seconds)
    print(f"/healthz: {health}")
    goals = {}
    for path, bodies in [(BOOTSTRAP, configurations()), ("/v1/render", formats())]:
        result = wrk(server, path, bodies, seconds)
        print(f"{path}: {result}, {result.rate / health.rate:.3f} of the rate of /healthz")
        goals[f"{path}: {GOAL_RATE} a second"] = result.rate >= GOAL_RATE and not result.failed
        goals[f"{path}: p99 under {GOAL_P99_MS} ms"] = result.p99_ms < GOAL_P99_MS
    return goals


def post(body: bytes, length: int | None = None) -> bytes:
    size = len(body) if length is None else length
    head = f"POST {BOOTSTRAP} HTTP/1.1\r\nhost: load\r\ncontent-length: {size}\r\n\r\n"
    return head.encode() + body


def misbehave(server: Server, pieces: list[bytes], seconds: int, *, waits: bool) -> Counter[str]:
    """Sends the pieces a second apart, over and over, and counts the answers."""
    answers: Counter[str] = Counter()
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with socket.create_connection((HOST, server.port), timeout=60) as connection:
            try:
                for number, piece in enumerate(pieces):
                    time.sleep(1 if number else 0.05)
                    connection.sendall(piece)
                status = connection.recv(12)[9:].decode() if waits else "left"
            except ConnectionError:
                status = ""
        answers[status or "closed"] += 1
    return answers


def soak(server: Server, seconds: int) -> dict[str, bool]:
    bodies = configurations()
    good = bodies[0]
    # What each kind of client sends, what it should get, and how many there are of it.
    clients = {
        "slow head": ([b"POST /v1/check HTTP/1.1\r\nx: ", *[b"x"] * 12], "closed", 20),
        "slow body": ([post(b"", len(good)), *[b" "] * 8], "408", 20),
        "silent": ([], "closed", 20),
        "leaves in the body": ([post(good)[:-100]], "left", 1),
        "leaves before the answer": ([post(good)], "left", 1),
        "not HTTP": ([bytes(range(256))], "400", 1),
        "broken JSON": ([post(good[:-100])], "400", 1),
        "faulty pool": ([post(good.replace(b"--max-pods", b"--max-pod"))], "400", 1),
        "too large": ([post(good, 5 << 20)], "413", 1),
    }
    with ThreadPoolExecutor(100) as threads:
        running = {
            name: [
                threads.submit(misbehave, server, pieces, seconds, waits=expected != "left")
                for _ in range(count)
            ]
            for name, (pieces, expected, count) in clients.items()
        }
        load = threads.submit(wrk, server, BOOTSTRAP, bodies, seconds)
        samples = []
        for _ in range(10):
            time.sleep(seconds / 10)
            samples.append(memory_mib(server, "VmRSS"))
    print(f"{BOOTSTRAP}: {load.result()}")
    print("resident MiB after each tenth:", *(f"{sample:.1f}" for sample in samples))
    goals = {
        "no failed good request": load.result().requests > 0 and not load.result().failed,
        "no growth in memory after the first fifth": max(samples) - samples[1] < NOISE_MIB,
    }
    for name, (_pieces, expected, _count) in clients.items():
        answers = sum((client.result() for client in running[name]), Counter[str]())
        goals[f"{name}: {dict(answers)}"] = set(answers) == {expected}
    return goals


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", choices=["throughput", "soak"])
    parser.add_argument("program", help="a release build of nodesmith")
    parser.add_argument("--seconds", type=int, help="8 for each route, or 300 for the soak")
    arguments = parser.parse_args()
    run, seconds = (soak, 300) if arguments.run == "soak" else (throughput, 8)
    with serving(arguments.program) as server:
        goals = run(server, arguments.seconds or seconds)
        peak = memory_mib(server, "VmHWM")
    goals[f"under {GOAL_MIB} MiB: {peak:.1f} at the peak"] = peak < GOAL_MIB
    for goal, is_met in goals.items():
        print("met   " if is_met else "MISSED", goal)
    return 0 if all(goals.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
