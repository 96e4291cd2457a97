//! The webhook and the manifests, with a real API server.

use std::process::Command;

use nodesmith_testbed::{Stubs, run};
use serde_json::{Value, json};

use super::admission::{aks_class, ec2_class, pool};
use super::{PROGRAM, ROOT};

/// A resource with a free `spec`, so that nothing but the webhook refuses one.
fn definition(group: &str, version: &str, kind: &str, plural: &str) -> Value {
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group, "scope": "Cluster", "names": {"kind": kind, "plural": plural},
            "versions": [{
                "name": version, "served": true, "storage": true,
                "subresources": {"status": {}}, "schema": {"openAPIV3Schema": schema},
            }],
        },
    })
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kubectl, jq, openssl and root"]
fn kubectl_apply_is_refused_warned_or_admitted() {
    let folder = Stubs::default();
    let definitions = [
        definition("karpenter.sh", "v1", "NodePool", "nodepools"),
        definition("karpenter.k8s.aws", "v1", "EC2NodeClass", "ec2nodeclasses"),
        definition("karpenter.azure.com", "v1beta1", "AKSNodeClass", "aksnodeclasses"),
    ];
    let list = json!({"apiVersion": "v1", "kind": "List", "items": definitions});
    folder.write("definitions.json", 0o644, list.to_string());
    let thresholds = json!({"imageGCHighThresholdPercent": 50, "imageGCLowThresholdPercent": 60});
    let unused = json!({
        "amiSelectorTerms": [{"alias": "bottlerocket@latest"}], "kubelet": {"podsPerCore": 4},
    });
    for (name, mut resource) in [
        ("good-pool", pool(json!({"team": "storefront"}))),
        ("good-ec2", ec2_class(json!({}))),
        ("good-aks", aks_class(json!({"imageFamily": "AzureLinux"}))),
        ("doubtful-ec2", ec2_class(unused)),
        ("bad-pool", pool(json!({"team": "store front"}))),
        ("bad-ec2", ec2_class(json!({"kubelet": thresholds}))),
        ("bad-aks", aks_class(json!({"kubelet": thresholds}))),
    ] {
        resource["metadata"] = json!({"name": name});
        folder.write(&format!("{name}.json"), 0o644, resource.to_string());
    }
    // The script's processes end with it, since it is the first of their namespace.
    let mut command = Command::new("unshare");
    command.args(["--net", "--pid", "--fork", "--kill-child", "bash"]);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/nodesmith/serve/kubernetes.sh"));
    run(command.args([PROGRAM, &format!("{ROOT}/deploy")]).current_dir(folder.path("")), "");
}
