"""A real etcd, API server, controller manager and scheduler."""

import json
import os
import subprocess
from typing import Any

from lab.commands import attempt, eventually, run
from lab.paths import LOGS, WORK
from lab.sandbox import CONTROL_ADDRESS

Json = dict[str, Any]

HOST = "api.lab.test"
SERVER = f"https://{HOST}"
TOKEN = "labtok.0123456789abcdef"
# What EKS would make of the role of the machine that the lab's metadata service describes.
EC2_NODE = "ip-10-77-0-2.us-west-2.compute.internal"

_FOLDER = WORK / "control"
PKI = _FOLDER / "pki"


def start() -> None:
    _FOLDER.mkdir()
    os.environ["KUBECONFIG"] = str(_FOLDER / "super-admin.conf")
    _kubeadm_phase("certs", "all", own_pki=True)
    for user in ("super-admin", "controller-manager", "scheduler"):
        _kubeadm_phase("kubeconfig", user, f"--kubeconfig-dir={_FOLDER}", own_pki=True)
    (_FOLDER / "tokens.csv").write_text(f"k8s-aws-v1.known,system:node:{EC2_NODE},1,system:nodes\n")

    _serve("etcd", "--data-dir=etcd")
    _serve(
        "kube-apiserver",
        f"""--etcd-servers=http://127.0.0.1:2379 --advertise-address={CONTROL_ADDRESS}
        --secure-port=443 --service-cluster-ip-range=10.96.0.0/16 --client-ca-file=pki/ca.crt
        --tls-cert-file=pki/apiserver.crt --tls-private-key-file=pki/apiserver.key
        --service-account-key-file=pki/sa.pub --service-account-signing-key-file=pki/sa.key
        --service-account-issuer=https://kubernetes.default.svc
        --kubelet-client-certificate=pki/apiserver-kubelet-client.crt
        --kubelet-client-key=pki/apiserver-kubelet-client.key
        --kubelet-preferred-address-types=InternalIP
        --authorization-mode=Node,RBAC --enable-admission-plugins=NodeRestriction
        --enable-bootstrap-token-auth --token-auth-file=tokens.csv""",
    )
    _until_succeeds("get", "--raw=/readyz")

    # The token, the approval of its requests, and what `kubeadm join` reads.
    admin = f"--kubeconfig={os.environ['KUBECONFIG']}"
    _kubeadm_phase("upload-config", "all", admin, own_pki=False)
    _kubeadm_phase("bootstrap-token", admin, own_pki=False)
    bind("system:kubelet-api-admin", "--user=kube-apiserver-kubelet-client")
    _serve(
        "kube-controller-manager",
        """--kubeconfig=controller-manager.conf --leader-elect=false --secure-port=0
        --use-service-account-credentials --controllers=*,bootstrapsigner
        --cluster-signing-cert-file=pki/ca.crt --cluster-signing-key-file=pki/ca.key
        --root-ca-file=pki/ca.crt --service-account-private-key-file=pki/sa.key""",
    )
    _serve("kube-scheduler", "--kubeconfig=scheduler.conf --leader-elect=false --secure-port=0")
    _until_succeeds("get", "serviceaccount/default")
    eventually(
        "the cluster's details are signed",
        lambda: "jws-kubeconfig" in str(get("configmap/cluster-info", "--namespace=kube-public")),
    )


def _kubeadm_phase(*words: str, own_pki: bool) -> None:
    """Nodes look for the CA where the uploaded configuration says, so that names no folder."""
    version = {"apiVersion": "kubeadm.k8s.io/v1beta4"}
    node = {
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": CONTROL_ADDRESS, "bindPort": 443},
        "nodeRegistration": {"name": "control", "criSocket": "unix:///run/none.sock"},
        "bootstrapTokens": [{"token": TOKEN}],
    }
    cluster = {
        "kind": "ClusterConfiguration",
        "kubernetesVersion": run("kubeadm", "version", "--output=short").strip(),
        "apiServer": {"certSANs": [HOST]},
        "encryptionAlgorithm": "ECDSA-P256",
        **({"certificatesDir": str(PKI)} if own_pki else {}),
    }
    config = _FOLDER / "kubeadm.yaml"
    config.write_text("\n---\n".join(json.dumps(version | part) for part in (node, cluster)))
    run("kubeadm", "init", "phase", *words, f"--config={config}")


def _serve(program: str, flags: str) -> None:
    with (LOGS / f"{program}.log").open("w") as log:
        _servers.append(
            subprocess.Popen([program, *flags.split()], cwd=_FOLDER, stdout=log, stderr=log)
        )


_servers: list[subprocess.Popen[bytes]] = []


def _until_succeeds(*words: str) -> None:
    eventually(
        f"kubectl {' '.join(words)} works", lambda: not attempt("kubectl", *words).returncode
    )


def authority() -> str:
    return (PKI / "ca.crt").read_text()


def get(*words: str) -> Json:
    """An object, or nothing if there is none."""
    found: Json = json.loads(run("kubectl", "get", "--ignore-not-found", "-ojson", *words) or "{}")
    return found


def apply(*objects: Json) -> None:
    run("kubectl", "apply", "--filename=-", stdin="\n".join(map(json.dumps, objects)))


def bind(role: str, subject: str) -> None:
    run("kubectl", "create", "clusterrolebinding", f"lab:{role}", f"--clusterrole={role}", subject)


def add_token(token: str, **fields: str) -> None:
    name, secret = token.split(".")
    data = {"token-id": name, "token-secret": secret, "usage-bootstrap-authentication": "true"}
    apply(
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "type": "bootstrap.kubernetes.io/token",
            "metadata": {"name": f"bootstrap-token-{name}", "namespace": "kube-system"},
            "stringData": data | fields,
        }
    )


def readiness(name: str) -> Json:
    conditions = get(f"node/{name}").get("status", {}).get("conditions", [])
    return next((condition for condition in conditions if condition["type"] == "Ready"), {})


def until_ready(name: str) -> Json:
    eventually(f"{name} is Ready", lambda: readiness(name).get("status") == "True")
    return get(f"node/{name}")


def unanswered_request(kind: str) -> str:
    """Waits for a certificate request to this signer that nobody has answered, and names it."""

    def look() -> str | None:
        requests = get("csr", f"--field-selector=spec.signerName=kubernetes.io/{kind}")
        waiting = (item for item in requests.get("items", []) if not item["status"])
        return next((item["metadata"]["name"] for item in waiting), None)

    return eventually("a certificate is asked for", look)
