"""Where the lab's parts are."""

import os
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
NODESMITH = PROJECT / "target/debug/nodesmith"

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = Path(os.environ.get("NODESMITH_TOOLS") or _CACHE / "nodesmith-ci")
KUBERNETES = TOOLS / "kubernetes/bin"
NODE_ROOT = TOOLS / "node-root"

# These are in memory, and exist only inside the sandbox.
WORK = Path("/run/lab")
LOGS = WORK / "logs"
AGENT_COPY = WORK / "nodesmith-agent"
