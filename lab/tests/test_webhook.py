"""The manifests in deploy/, and `kubectl apply` through the admission webhook."""

import base64
import json
import subprocess
import unittest
from collections.abc import Iterator
from contextlib import contextmanager

from lab import cluster
from lab.cluster import Json
from lab.commands import Result, attempt, eventually, run
from lab.paths import LOGS, NODESMITH, PROJECT, WORK

_FOLDER = WORK / "webhook"
_OURS = "--namespace=nodesmith"
_KINDS = {
    "NodePool": ("karpenter.sh/v1", "nodepools"),
    "EC2NodeClass": ("karpenter.k8s.aws/v1", "ec2nodeclasses"),
    "AKSNodeClass": ("karpenter.azure.com/v1beta1", "aksnodeclasses"),
}
_BAD_KUBELET = {"imageGCHighThresholdPercent": 50, "imageGCLowThresholdPercent": 60}
_BAD_EDIT = {"spec": {"template": {"metadata": {"labels": {"owner": "a b"}}}}}


def _definition(kind: str) -> Json:
    """Its `spec` is free, so that nothing but the webhook refuses a resource."""
    api, plural = _KINDS[kind]
    group, name = api.split("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": name, "served": True, "storage": True, "schema": schema}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Cluster",
            "names": {"kind": kind, "plural": plural},
            "versions": [version | {"subresources": {"status": {}}}],
        },
    }


def _resource(kind: str, name: str, **spec: object) -> Json:
    return {"apiVersion": _KINDS[kind][0], "kind": kind, "metadata": {"name": name}, "spec": spec}


def _pool(name: str, team: str) -> Json:
    reference = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "absent"}
    spec = {"nodeClassRef": reference, "requirements": []}
    template = {"metadata": {"labels": {"team": team}}, "spec": spec}
    return _resource("NodePool", name, template=template)


def _ec2_class(name: str, image: str = "al2023", **more: object) -> Json:
    terms = {f"{what}SelectorTerms": [{"tags": {"a": "b"}}] for what in ("subnet", "securityGroup")}
    images = [{"alias": f"{image}@latest"}]
    return _resource("EC2NodeClass", name, role="node", amiSelectorTerms=images, **terms, **more)


def _apply(resource: Json, *flags: str) -> Result:
    return attempt("kubectl", "apply", "--filename=-", *flags, stdin=json.dumps(resource))


def _patch(pool: str, patch: Json, *flags: str) -> Result:
    change = ("--type=merge", f"--patch={json.dumps(patch)}")
    return attempt("kubectl", "patch", f"nodepool/{pool}", *change, *flags)


def _install_certificate() -> None:
    _FOLDER.mkdir()
    request = f"""req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=nodesmith
        -addext subjectAltName=DNS:nodesmith.nodesmith.svc
        -out {_FOLDER}/tls.crt -keyout {_FOLDER}/tls.key"""
    run("openssl", *request.split())
    bundle = base64.b64encode((_FOLDER / "tls.crt").read_bytes()).decode()
    patch = json.dumps(
        [{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": bundle}]
    )
    run("kubectl", "patch", "validatingwebhookconfiguration/nodesmith", "--type=json", "-p", patch)


@contextmanager
def _serving() -> Iterator[None]:
    """Stands in for the pods: the program, with the deployment's arguments."""
    pod = cluster.get("deployment/nodesmith", _OURS)["spec"]["template"]["spec"]
    arguments = [word.replace("=/tls/", f"={_FOLDER}/") for word in pod["containers"][0]["args"]]
    with (
        (LOGS / "webhook.log").open("a") as log,
        subprocess.Popen([NODESMITH, *arguments], stderr=log) as server,
    ):
        try:
            probe = _pool("probe", "a b")
            eventually("it refuses", lambda: "denied" in _apply(probe, "--dry-run=server").stderr)
            yield
        finally:
            server.terminate()


class WebhookTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cluster.apply(*map(_definition, _KINDS))
        run("kubectl", "wait", "--for=condition=Established", "--all", "customresourcedefinitions")
        manifests = f"--kustomize={PROJECT}/deploy"
        run("kubectl", "apply", "--warnings-as-errors", manifests)
        cls.addClassCleanup(run, "kubectl", "delete", "--wait=false", manifests)
        _install_certificate()
        address = cluster.get("service/nodesmith", _OURS)["spec"]["clusterIP"]
        run("ip", "address", "add", f"{address}/32", "dev", "lo")

    def assert_admitted(self, result: Result, warning: str = "") -> None:
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertRegex(result.stderr, f"^Warning: {warning}" if warning else "^$")

    def assert_refused(self, result: Result, reason: str) -> None:
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, f"denied the request: {reason}")

    def test_the_restricted_standard_admits_two_pods(self) -> None:
        pods = eventually("there are pods", lambda: cluster.get("pods", _OURS).get("items", [])[1:])
        self.assertTrue(pods[0]["spec"]["securityContext"]["runAsNonRoot"])

    def test_a_good_resource_is_admitted_and_a_doubtful_one_warns(self) -> None:
        with _serving():
            self.assert_admitted(_apply(_pool("good", "storefront")))
            self.assert_admitted(_apply(_ec2_class("good")))
            self.assert_admitted(_apply(_resource("AKSNodeClass", "good", imageFamily="Ubuntu")))
            unnamed = json.dumps(_pool("", "storefront") | {"metadata": {"generateName": "pool-"}})
            self.assert_admitted(attempt("kubectl", "create", "--filename=-", stdin=unnamed))
            doubtful = _ec2_class("doubtful", "bottlerocket", kubelet={"podsPerCore": 4})
            self.assert_admitted(_apply(doubtful), "spec.kubelet.podsPerCore: Bottlerocket has no")

    def test_a_bad_resource_is_refused_unless_it_has_the_label(self) -> None:
        with _serving():
            self.assert_refused(_apply(_pool("bad", "a b")), r".*labels\.team: .*\[label-syntax]")
            azure = _resource("AKSNodeClass", "bad", kubelet=_BAD_KUBELET)
            self.assert_refused(_apply(azure, "--server-side"), "spec.kubelet.imageGC")
            amazon = _ec2_class("bad", kubelet=_BAD_KUBELET)
            self.assert_refused(_apply(amazon), "spec.kubelet.imageGC")
            amazon["metadata"]["labels"] = {"nodesmith/ignore": "true"}
            self.assert_admitted(_apply(amazon))

    def test_an_outage_blocks_nothing_and_what_got_in_can_be_managed(self) -> None:
        with _serving():
            self.assert_refused(_apply(_pool("old", "a b")), "")
        self.assert_admitted(_apply(_pool("old", "a b")))
        with _serving():
            self.assert_admitted(_patch("old", {"spec": {"weight": 5}}), ".*before this change")
            self.assert_refused(_patch("old", _BAD_EDIT), r".*labels\.owner")
            self.assert_admitted(_patch("old", {"status": {"nodes": 3}}, "--subresource=status"))
            self.assert_admitted(_patch("old", {"metadata": {"finalizers": ["karpenter.sh/a"]}}))
            self.assert_admitted(attempt("kubectl", "delete", "nodepool/old", "--wait=false"))
            self.assert_admitted(_patch("old", {"metadata": {"finalizers": None}}))
        self.assertEqual(cluster.get("nodepool/old"), {})
