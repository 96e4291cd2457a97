"""Small servers that stand in for what a node finds around it. All listen inside the sandbox."""

import ctypes
import json
import select
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from lab.cluster import HOST, PKI
from lab.commands import run
from lab.paths import WORK
from lab.sandbox import CONTROL_ADDRESS

METADATA_PORT = 8169
INSTANCE_TYPE = "m5.large"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass

    def answer(self, body: bytes | None, otherwise: int = 404) -> None:
        self.send_response(otherwise if body is None else 200)
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        self.wfile.write(body or b"")


class Server(ThreadingHTTPServer):
    def __init__(self, address: tuple[str, int], handler: type[Handler]) -> None:
        super().__init__(address, handler)
        self.url = f"http://{address[0]}:{self.server_port}"

    def server_bind(self) -> None:
        """Leaves out the look-up of the server's own name."""
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def start(self) -> "Server":
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def close(self) -> None:
        self.shutdown()
        self.server_close()


def metadata_service(namespace: str, address: str) -> Server:
    """EC2's and Azure's metadata, on the loopback interface of a node's network namespace."""
    identity = {
        "instanceId": "i-0123456789abcdef0",
        "instanceType": INSTANCE_TYPE,
        "region": "us-west-2",
        "availabilityZone": "us-west-2a",
        "privateIp": address,
    }
    ec2 = {
        "/latest/dynamic/instance-identity/document": json.dumps(identity).encode(),
        "/latest/meta-data/local-hostname": f"ip-{address.replace('.', '-')}.corp.test".encode(),
    }
    network = {"interface": [{"ipv4": {"ipAddress": [{"privateIpAddress": address}]}}]}
    azure = {"/metadata/instance/network?api-version=2021-02-01": json.dumps(network).encode()}

    class Metadata(Handler):
        def do_PUT(self) -> None:
            has_lifetime = "X-aws-ec2-metadata-token-ttl-seconds" in self.headers
            self.answer(b"session" if has_lifetime and self.path == "/latest/api/token" else None)

        def do_GET(self) -> None:
            if self.headers["X-aws-ec2-metadata-token"] == "session":
                self.answer(ec2.get(self.path))
            else:
                self.answer(azure.get(self.path) if self.headers["Metadata"] else None, 401)

    def listen() -> Server:
        with Path("/run/netns", namespace).open() as handle:
            if ctypes.CDLL(None).setns(handle.fileno(), 0):
                raise OSError(f"cannot enter the network namespace {namespace}")
        return Server(("127.0.0.1", METADATA_PORT), Metadata)

    # Only this one thread enters the namespace. The socket stays in it.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(listen).result().start()


def file_server(content: bytes) -> Server:
    class File(Handler):
        def do_GET(self) -> None:
            self.answer(content)

    return Server((CONTROL_ADDRESS, 0), File).start()


def proxy(authorization: str) -> Server:
    """Leads a client that sends this `Proxy-Authorization` to the API server."""

    class Tunnel(Handler):
        def do_CONNECT(self) -> None:
            if self.headers["Proxy-Authorization"] != authorization:
                return self.answer(None, 407)
            with socket.create_connection((CONTROL_ADDRESS, 443)) as server:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                _relay(self.connection, server)

    return Server((CONTROL_ADDRESS, 0), Tunnel).start()


def _relay(one: socket.socket, other: socket.socket) -> None:
    try:
        while True:
            source = select.select([one, other], [], [])[0][0]
            if not (data := source.recv(65536)):
                return
            (other if source is one else one).sendall(data)
    except ConnectionError:
        return


def server_from_the_future() -> Server:
    """What the API server is to a node whose clock is behind: its certificate is not yet valid."""
    folder = WORK / "future"
    folder.mkdir()
    (folder / "index").touch()
    settings = f"database={folder}/index\nrand_serial=yes\ncopy_extensions=copy\npolicy=any\n"
    (folder / "ca.cnf").write_text(f"[ca]\ndefault_ca=lab\n[lab]\n{settings}[any]\nCN=supplied\n")
    request = f"""req -new -newkey rsa:2048 -nodes -subj /CN={HOST}
        -addext subjectAltName=DNS:{HOST} -keyout {folder}/key -out {folder}/request"""
    signing = f"""ca -batch -config {folder}/ca.cnf -cert {PKI}/ca.crt -keyfile {PKI}/ca.key
        -md sha256 -startdate 20900101000000Z -enddate 20910101000000Z -outdir {folder}
        -in {folder}/request -out {folder}/certificate"""
    for command in (request, signing):
        run("openssl", *command.split())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "certificate", folder / "key")
    server = Server((CONTROL_ADDRESS, 0), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    return server.start()
