"""The lab's command line. `lab/run` installs and builds what it needs."""

import argparse
import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from lab import bench, cluster, inputs, sandbox
from lab.image import build_layer
from lab.node import Node
from lab.paths import AGENT_COPY, PROJECT


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="lab/run")
    parser.add_argument("--agent", type=Path, default=PROJECT / "target/debug/nodesmith-agent")
    parser.add_argument("--logs", type=Path, help="keep the logs in this folder")
    parser.add_argument("--containerd", type=Path, help="a folder with another containerd release")
    commands = parser.add_subparsers(dest="command", required=True)
    test = commands.add_parser("test", help="run the tests")
    test.add_argument("words", nargs="*", help="only tests whose names hold one of these")
    timing = commands.add_parser("bench", help="time the agent, `kubeadm join` and the floor")
    timing.add_argument("--rounds", type=int, default=9)
    commands.add_parser("shell", help="open a shell on a node that the agent has set up")
    return parser.parse_args()


def run_tests(words: list[str]) -> int:
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{word}*" for word in words] or None
    suite = loader.discover(str(PROJECT / "lab/tests"), top_level_dir=str(PROJECT))
    result = unittest.TextTestRunner(verbosity=2).run(suite)
    return 0 if result.wasSuccessful() and result.testsRun else 1


def open_shell() -> int:
    with Node() as node:
        print(node.provision(inputs.plan()).stderr)
        node.write("/root/.kube/config", Path(os.environ["KUBECONFIG"]).read_text())
        return subprocess.call(node.enter("bash"))


def main() -> int:
    options = parse()
    if not sandbox.is_inside():
        return sandbox.run_inside(sys.argv[1:], options.logs)
    sandbox.prepare()
    shutil.copy(options.agent, AGENT_COPY)
    build_layer(options.containerd)
    cluster.start()
    if options.command == "test":
        return run_tests(options.words)
    if options.command == "bench":
        return bench.run_rounds(options.rounds)
    return open_shell()


if __name__ == "__main__":
    sys.exit(main())
