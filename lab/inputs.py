"""The files that a user would have, for the lab's cluster."""

import base64
import json
import subprocess

from lab import cluster
from lab.cluster import Json
from lab.image import PAUSE_IMAGE
from lab.paths import NODESMITH, PROJECT, WORK
from lab.servers import INSTANCE_TYPE


def _encoded_authority() -> str:
    return base64.b64encode(cluster.authority().encode()).decode()


def example(name: str) -> Json:
    document: Json = json.loads((PROJECT / "examples" / name).read_text())
    return document


def _saved(name: str, document: Json) -> str:
    (WORK / name).write_text(json.dumps(document, indent=1))
    return str(WORK / name)


def nodesmith(*words: str) -> bytes:
    return subprocess.run([NODESMITH, *words], check=True, stdout=subprocess.PIPE).stdout


def plan() -> Json:
    """The least that joins with a bootstrap token."""
    return {
        "kind": "NodePlan",
        "formatVersion": 1,
        "cluster": {"server": cluster.SERVER, "certificateAuthority": cluster.authority()},
        "credentials": {"bootstrapToken": cluster.TOKEN},
        "kubelet": {"flags": {}, "labels": {}, "config": {"rotateCertificates": True}},
        "containerd": {},
        "system": {},
    }


def node_config() -> Json:
    details = {
        "name": "lab",
        "apiServerEndpoint": cluster.SERVER,
        "certificateAuthority": _encoded_authority(),
        "cidr": "10.96.0.0/16",
    }
    spec = {"cluster": details, "kubelet": {"flags": ["--node-labels=from=nodeadm"]}}
    return {"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": spec}


def eksctl() -> list[str]:
    """The arguments that name an eksctl file and its cluster's facts."""
    facts = example("eks/cluster.json")
    facts["cluster"] |= {
        "name": "lab",
        "arn": "arn:aws:eks:us-west-2:111122223333:cluster/lab",
        "endpoint": cluster.SERVER,
        "certificateAuthority": {"data": _encoded_authority()},
    }
    group = {
        "name": "web",
        "instanceType": INSTANCE_TYPE,
        "labels": {"tier": "web"},
        "taints": [{"key": "dedicated", "value": "web", "effect": "NoSchedule"}],
        "kubeletExtraConfig": {"systemReserved": {"cpu": "100m", "memory": "256Mi"}},
        "preBootstrapCommands": ["test ! -e /etc/kubernetes && echo 'it'\\''s first' >/root/ran"],
    }
    config = {
        "apiVersion": "eksctl.io/v1alpha5",
        "kind": "ClusterConfig",
        "metadata": {"name": "lab", "region": "us-west-2", "version": "1.34"},
        "nodeGroups": [group],
    }
    return [_saved("eksctl.json", config), "--cluster", _saved("cluster.json", facts)]


def aksnodeconfig() -> Json:
    config = example("aks/aksnodeconfig.json")
    config["kubernetes_version"] = "1.34.3"
    config["kubernetes_ca_cert"] = _encoded_authority()
    config["api_server_config"]["api_server_name"] = cluster.HOST
    config["bootstrapping_config"]["tls_bootstrapping_token"] = cluster.TOKEN
    config["kube_binary_config"]["pod_infra_container_image_url"] = PAUSE_IMAGE
    # It sets a parameter of the kernel that the lab shares with its host.
    del config["custom_linux_os_config"]
    kubelet = config["kubelet_config"]
    kubelet["kubelet_flags"]["--register-with-taints"] = "dedicated=search:NoSchedule"
    kubelet["kubelet_config_file_config"] |= {"resolv_conf": "/etc/resolv.conf", "max_pods": 45}
    return config


def aks() -> list[str]:
    return [_saved("aksnodeconfig.json", aksnodeconfig())]
