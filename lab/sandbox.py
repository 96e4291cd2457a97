"""Private network, mount and pid namespaces with no route out, and cgroups below the caller's.

The lab is the first process in them, so when it ends, every process and mount goes too.
"""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from lab.commands import attempt, eventually, run
from lab.paths import KUBERNETES, LOGS, NODE_ROOT, PROJECT, TOOLS, WORK

CONTROL_ADDRESS = "10.77.0.1"
BRIDGE = "lab0"


def is_inside() -> bool:
    return os.getpid() == 1 and "LAB_CGROUPS" in os.environ


def cgroups() -> list[Path]:
    return [Path(path) for path in os.environ["LAB_CGROUPS"].split(":")]


def make_cgroup(path: Path) -> Path:
    path.mkdir()
    # A new cpuset of cgroup v1 is empty, and takes no process.
    for name in ("cpuset.cpus", "cpuset.mems"):
        if (path / name).exists():
            (path / name).write_text((path.parent / name).read_text())
    return path


def _own_cgroups() -> list[Path]:
    found = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controller, path = line.split(":", 2)
        found.append(
            Path("/sys/fs/cgroup", controller.removeprefix("name=") or "unified", path[1:])
        )
    return [path for path in found if path.is_dir()]


def _remove_cgroups(paths: list[Path]) -> None:
    def is_removed() -> bool:
        attempt("find", *paths, "-depth", "-type", "d", "-delete")
        return not any(path.exists() for path in paths)

    eventually("the lab's cgroups are gone", is_removed)


def _obstacle() -> str | None:
    if os.geteuid():
        return "it needs root"
    if not Path("/sys/fs/cgroup/memory").is_dir():
        return "it needs cgroup v1 or the hybrid layout"
    if not ((KUBERNETES / "kubelet").exists() and (NODE_ROOT / ".complete").exists()):
        return "its programs are not installed: use lab/run"
    return None


def run_inside(arguments: list[str], logs: Path | None) -> int:
    if obstacle := _obstacle():
        print(f"the lab cannot run: {obstacle}", file=sys.stderr)
        return 2
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with tempfile.TemporaryDirectory() as temporary:
        logs = logs or Path(temporary)
        logs.mkdir(parents=True, exist_ok=True)
        made = [make_cgroup(path / f"nodesmith-lab-{os.getpid()}") for path in _own_cgroups()]
        environment = {
            "PATH": f"{KUBERNETES}:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": str(WORK),
            "TERM": os.environ.get("TERM", "dumb"),
            "PYTHONPATH": str(PROJECT),
            "PYTHONUNBUFFERED": "1",
            "NODESMITH_TOOLS": str(TOOLS),
            "LAB_CGROUPS": ":".join(map(str, made)),
            "LAB_LOGS": str(logs.resolve()),
        }
        unshare = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        lab = subprocess.Popen([*unshare, sys.executable, "-m", "lab", *arguments], env=environment)
        try:
            return lab.wait()
        finally:
            lab.kill()
            lab.wait()
            _remove_cgroups(made)


def prepare() -> None:
    run("mount", "-t", "tmpfs", "tmpfs", "/run")
    WORK.mkdir()
    LOGS.symlink_to(os.environ["LAB_LOGS"])
    links = f"""
        link set lo up
        link add {BRIDGE} address 02:00:00:00:00:01 type bridge
        addr add {CONTROL_ADDRESS}/24 dev {BRIDGE}
        link set {BRIDGE} up
    """
    run("ip", "-batch", "-", stdin=links)
