"""Runs `nodesmith serve` on loopback, for the scripts beside this one."""

import http.client
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

HOST = "127.0.0.1"


@dataclass
class Server:
    pid: int
    port: int

    def request(self, method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
        with closing(http.client.HTTPConnection(HOST, self.port, timeout=30)) as connection:
            connection.request(method, path, body)
            response = connection.getresponse()
            return response.status, response.read()


@contextmanager
def serving(program: str, *arguments: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        command = [program, "serve", "--listen", f"{HOST}:0", *arguments]
        with subprocess.Popen(command, stderr=log) as process:
            try:
                yield Server(process.pid, logged_port(Path(log.name)))
            finally:
                process.terminate()
        if process.returncode:
            raise SystemExit(f"the server exited with {process.returncode}")


def logged_port(log: Path) -> int:
    for _ in range(1000):
        line, end, _rest = log.read_text().partition("\n")
        if end and line.startswith("{"):
            return int(json.loads(line)["address"].rpartition(":")[2])
        time.sleep(0.01)
    raise SystemExit(f"the server did not start: {log.read_text()}")


def envelope(source: Path, cluster: Path | None = None, **options: str) -> bytes:
    """A request to /v1/render for these files."""

    def file(path: Path) -> dict[str, str]:
        return {"name": str(path), "content": path.read_text()}

    request = {"inputs": [file(source)], "cluster": cluster and file(cluster), **options}
    return json.dumps(request).encode()
