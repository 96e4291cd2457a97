"""Running programs, and waiting."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
Result = subprocess.CompletedProcess[str]

# Generous, because a loaded machine is slow. Nothing waits this long unless it is broken.
PATIENCE = 120


def attempt(*words: str | Path, stdin: str = "") -> Result:
    return subprocess.run(
        words, check=False, input=stdin, capture_output=True, text=True, timeout=PATIENCE
    )


def run(*words: str | Path, stdin: str = "") -> str:
    result = attempt(*words, stdin=stdin)
    if result.returncode:
        said = result.stdout + result.stderr
        raise RuntimeError(f"{' '.join(map(str, words))} gave {result.returncode}:\n{said}")
    return result.stdout


def eventually(what: str, look: Callable[[], T | None]) -> T:
    """The first true value that `look` gives."""
    deadline = time.monotonic() + PATIENCE
    while not (seen := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain until {what}")
        time.sleep(0.05)
    return seen
