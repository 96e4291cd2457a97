"""A throwaway node: real systemd, cloud-init, containerd and kubelet under systemd-nspawn."""

import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Self

from lab import cluster, sandbox
from lab.commands import Result, attempt, eventually, run
from lab.image import AGENT, LAYER, PAUSE_ARCHIVE, PAUSE_IMAGE
from lab.paths import AGENT_COPY, KUBERNETES, LOGS, NODE_ROOT, WORK
from lab.servers import METADATA_PORT, metadata_service

NAME = "node"
ADDRESS = "10.77.0.2"
PLAN = "/root/plan.json"

_numbers = itertools.count(1)


class Node:
    """Only one runs at a time, so all have the same name and address."""

    def __init__(self, user_data: bytes | None = None) -> None:
        """Makes the node's disk. Without user data, cloud-init does not run."""
        self._id = f"node{next(_numbers)}"
        self._folder = WORK / self._id
        self.root = self._folder / "root"
        self.changes = self._folder / "upper"
        for name in ("root", "upper", "scratch", "containerd", "kubelet"):
            (self._folder / name).mkdir(parents=True)
        layers = f"lowerdir={LAYER}:{NODE_ROOT},upperdir={self.changes}"
        options = f"{layers},workdir={self._folder}/scratch"
        run("mount", "-t", "overlay", "overlay", "-o", options, self.root)

        hosts = f"127.0.0.1 localhost\n{ADDRESS} {NAME}\n{sandbox.CONTROL_ADDRESS} {cluster.HOST}\n"
        self.write("/etc/hosts", hosts)
        self.write("/etc/hostname", NAME)
        if user_data is None:
            self.write("/etc/cloud/cloud-init.disabled", "")
        else:
            seed = "/var/lib/cloud/seed/nocloud"
            self.write(f"{seed}/meta-data", f"instance-id: lab\nlocal-hostname: {NAME}\n")
            self.path(f"{seed}/user-data").write_bytes(user_data)

    def __enter__(self) -> Self:
        self._connect()
        self._metadata = metadata_service(self._id, ADDRESS)
        with self._console_log.open("w") as log:
            self._nspawn = subprocess.Popen(
                self._boot_command(), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self._pid = eventually("systemd starts", self._find_systemd)
        eventually("the node has booted", self._has_booted)
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        journal = self.attempt("journalctl", "--no-pager", "--output=short-monotonic").stdout
        (LOGS / f"{self._id}-journal.log").write_text(journal)
        if failure:
            print(f"\n{self._id} said last:", *journal.splitlines()[-25:], sep="\n")
        self._nspawn.terminate()
        self._nspawn.wait()
        self._metadata.close()
        run("kubectl", "delete", "pods,nodes,csr", "--all", "--force", "--wait=false")
        run("ip", "link", "delete", self._id)
        run("ip", "netns", "delete", self._id)
        run("umount", self.root)
        shutil.rmtree(self._folder)

    def _connect(self) -> None:
        run("ip", "netns", "add", self._id)
        outside = f"""
            link add {self._id} type veth peer name eth0 netns {self._id}
            link set {self._id} master {sandbox.BRIDGE} up
            neigh flush dev {sandbox.BRIDGE}
        """
        run("ip", "-batch", "-", stdin=outside)
        inside = f"link set lo up\nlink set eth0 up\naddr add {ADDRESS}/24 dev eth0\n"
        run("ip", "-netns", self._id, "-batch", "-", stdin=inside)

    def _boot_command(self) -> list[str]:
        groups = [sandbox.make_cgroup(path / self._id) for path in sandbox.cgroups()]
        join = "".join(f"echo $$ >{path}/cgroup.procs; " for path in groups)
        # The snapshotter cannot put an overlay on an overlay, so it gets a folder in memory.
        nspawn = f"""env SYSTEMD_NSPAWN_API_VFS_WRITABLE=network SYSTEMD_NSPAWN_LOCK=0
            SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=0
            systemd-nspawn --quiet --register=no --keep-unit --machine={NAME}
            --directory={self.root} --network-namespace-path=/run/netns/{self._id}
            --capability=all --drop-capability=CAP_SYS_MODULE,CAP_SYS_TIME
            --system-call-filter=@keyring --system-call-filter=bpf
            --resolv-conf=off --timezone=off --link-journal=no --console=read-only
            --kill-signal=SIGKILL --bind={self._folder}/containerd:/var/lib/containerd
            --bind={self._folder}/kubelet:/var/lib/kubelet"""
        programs = f"--bind-ro={KUBERNETES}:/opt/kubernetes"
        return ["sh", "-c", join + 'exec "$@"', "sh", *nspawn.split(), programs, "/opt/lab/init.sh"]

    def _find_systemd(self) -> str:
        if self._nspawn.poll() is not None:
            raise RuntimeError(f"the node did not boot:\n{self.console()}")
        return attempt("pgrep", "--parent", str(self._nspawn.pid), "-x", "systemd").stdout.strip()

    def _has_booted(self) -> bool:
        return self.attempt("systemctl", "is-active", "multi-user.target").returncode == 0

    @property
    def _console_log(self) -> Path:
        return LOGS / f"{self._id}-console.log"

    def console(self) -> str:
        return self._console_log.read_text(errors="replace")

    def path(self, path: str) -> Path:
        return self.root / path.lstrip("/")

    def write(self, path: str, text: str) -> None:
        self.path(path).parent.mkdir(parents=True, exist_ok=True)
        self.path(path).write_text(text)

    def enter(self, *words: str) -> list[str]:
        """A command that runs `words` on the node, as unable to change the host as its systemd."""
        return [
            *("nsenter", f"--target={self._pid}", "--all"),
            *("setpriv", "--bounding-set=-sys_module,-sys_time"),
            *("env", "--ignore-environment", "HOME=/root", f"TERM={os.environ['TERM']}"),
            "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin",
            f"NODESMITH_METADATA_ENDPOINT=http://127.0.0.1:{METADATA_PORT}",
            *words,
        ]

    def attempt(self, *words: str) -> Result:
        return attempt(*self.enter(*words))

    def run(self, *words: str) -> str:
        return run(*self.enter(*words))

    def provision(self, document: cluster.Json, *flags: str) -> Result:
        self.write(PLAN, json.dumps(document, indent=1))
        return self.attempt(AGENT, "provision", PLAN, *flags)

    def provision_image(self, document: cluster.Json) -> None:
        """Applies a plan to the node's disk before it boots."""
        self.write(PLAN, json.dumps(document))
        # The kubelet's link leads to a mount that only the running node has.
        self.write("/opt/kubernetes/kubelet", "")
        run(AGENT_COPY, "provision", self.path(PLAN), "--root", self.root)
        # A mount hides this folder once the node runs.
        shutil.copytree(self.path("/var/lib/kubelet"), self._folder / "kubelet", dirs_exist_ok=True)

    def run_pod(self) -> None:
        """Has the scheduler put a pod here, and reads its log through the API server."""
        self.run("ctr", "--namespace=k8s.io", "images", "import", PAUSE_ARCHIVE)
        container = {
            "name": "main",
            "image": PAUSE_IMAGE,
            "imagePullPolicy": "Never",
            "command": ["sh", "-c", "echo pod-ran; sleep 600"],
        }
        spec = {"containers": [container], "tolerations": [{"operator": "Exists"}]}
        cluster.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": spec})
        eventually("the pod speaks", lambda: "pod-ran" in attempt("kubectl", "logs", "p").stdout)
