#!/usr/bin/env python3
"""Rewrites the list of functions that the linker puts side by side. Needs valgrind."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LIST = ROOT / "crates/nodesmith/hot-code.txt"
HEADER = "# Written by tools/hot_code.py. A name that is out of date only slows the start.\n"

ON_EKS = "--cluster eks/cluster.json"
COMMANDS = [
    f"render eks/eksctl.yaml {ON_EKS}",
    f"check eks/eksctl.yaml {ON_EKS}",
    f"render eks/karpenter.yaml --machine m7i.large {ON_EKS}",
    f"check eks/karpenter.yaml {ON_EKS}",
    "render aks/karpenter.yaml --cluster aks/cluster.json",
    "render aks/agentbaker.json",
    "render aks/agentbaker-flatcar.json",
    "render aks/agentbaker-nbc-cmd.json",
    "render aks/aksnodeconfig.json",
    "render aks/agentbaker-windows.json",
]

# These parts of a mangled name change with every compiler and dependency.
HASHES = re.compile(r"(?<=17h)[0-9a-f]{16}E.*|(?<=Cs)[0-9A-Za-z]{9,11}_|\.(llvm\.)?\d+$")


def build() -> str:
    """Returns the path of a release build that keeps its symbols."""
    line = "cargo build --release --package nodesmith --message-format json-render-diagnostics"
    environment = os.environ | {"CARGO_PROFILE_RELEASE_STRIP": "false"}
    messages = subprocess.check_output(line.split(), cwd=ROOT, env=environment).splitlines()
    return next(str(path) for it in messages if (path := json.loads(it).get("executable")))


def functions_run(command: list[str], scratch: Path) -> Iterator[str]:
    calls = scratch / "calls"
    options = ["--tool=callgrind", "--demangle=no", f"--callgrind-out-file={calls}"]
    subprocess.run(
        ["valgrind", *options, *command], cwd=ROOT / "examples", check=True, capture_output=True
    )
    for name in re.findall(r"^c?fn=\(\d+\) (_(?:ZN|R)[^'\s]+)", calls.read_text(), re.MULTILINE):
        yield HASHES.sub("*", name)


def main() -> None:
    program = build()
    commands = [[program, *command.split()] for command in COMMANDS]
    users: dict[str, set[int]] = {}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        rendered = json.loads(subprocess.check_output(commands[0], cwd=ROOT / "examples"))
        payload = scratch / "payload"
        payload.write_text(next(it["userData"] for it in rendered["pools"] if it["userData"]))
        for number, command in enumerate([*commands, [program, "inspect", str(payload)]]):
            for name in functions_run(command, scratch):
                users.setdefault(name, set()).add(number)
    # Functions that the same commands run come together.
    names = sorted(users, key=lambda name: (sorted(users[name]), name))
    LIST.write_text(HEADER + "".join(f"{name}\n" for name in names))


if __name__ == "__main__":
    main()
