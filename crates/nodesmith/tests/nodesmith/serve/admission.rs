//! The webhook's decisions.

use serde_json::{Value, json};

use super::Server;

fn resource(version: &str, kind: &str, spec: Value) -> Value {
    let metadata = json!({"name": "general", "uid": "1", "generation": 1, "managedFields": [{}]});
    json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec})
}

fn pool_of(group: &str, kind: &str, labels: Value) -> Value {
    let class = json!({"group": group, "kind": kind, "name": "absent"});
    let spec = json!({"nodeClassRef": class, "requirements": []});
    let template = json!({"metadata": {"labels": labels}, "spec": spec});
    resource("karpenter.sh/v1", "NodePool", json!({"template": template}))
}

fn pool(labels: Value) -> Value {
    pool_of("karpenter.k8s.aws", "EC2NodeClass", labels)
}

fn ec2_class(more: Value) -> Value {
    let mut spec = json!({
        "role": "node",
        "amiSelectorTerms": [{"alias": "al2023@latest"}],
        "subnetSelectorTerms": [{"tags": {"tier": "private"}}],
        "securityGroupSelectorTerms": [{"name": "node"}],
    });
    spec.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    resource("karpenter.k8s.aws/v1", "EC2NodeClass", spec)
}

fn aks_class(spec: Value) -> Value {
    resource("karpenter.azure.com/v1beta1", "AKSNodeClass", spec)
}

fn bad_pool() -> Value {
    pool(json!({"team": "store front"}))
}

fn review(operation: &str, object: &Value, old: &Value) -> Value {
    let request = json!({"uid": "u-1", "operation": operation, "object": object, "oldObject": old});
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
}

pub(super) fn sample_reviews() -> Vec<Value> {
    [pool(json!({})), bad_pool()].map(|object| review("CREATE", &object, &Value::Null)).into()
}

#[derive(Debug, Default, PartialEq)]
struct Decision {
    refusal: Option<String>,
    warnings: Vec<String>,
}

impl Decision {
    #[track_caller]
    fn refuses(&self, words: &str) {
        assert!(self.refusal.as_ref().is_some_and(|it| it.contains(words)), "{self:?}");
    }

    #[track_caller]
    fn only_warns(&self, words: &str) {
        let warns = self.warnings.iter().any(|warning| warning.contains(words));
        assert!(self.refusal.is_none() && warns, "{self:?}");
    }
}

impl Server {
    fn decide(&self, review: &Value) -> Decision {
        let reviewed = self.post("/v1/admit", review).json(200);
        let response = &reviewed["response"];
        assert_eq!([&reviewed["kind"], &response["uid"]], ["AdmissionReview", "u-1"]);
        let refusal = response["status"]["message"].as_str().map(str::to_owned);
        assert_eq!(response["allowed"], refusal.is_none());
        Decision {
            refusal,
            warnings: serde_json::from_value(response["warnings"].clone()).unwrap(),
        }
    }

    fn create(&self, object: &Value) -> Decision {
        self.decide(&review("CREATE", object, &Value::Null))
    }

    fn update(&self, old: &Value, new: &Value) -> Decision {
        self.decide(&review("UPDATE", new, old))
    }
}

#[test]
fn a_good_resource_is_admitted_without_its_counterpart_or_any_fact() {
    let mut stale = aks_class(json!({"imageFamily": "AzureLinux"}));
    stale["status"] = json!({"kubernetesVersion": "1.20.1", "images": 7});
    let selecting = |family| json!({"amiFamily": family, "amiSelectorTerms": [{"name": "ours-*"}]});
    let aliased = |alias| json!({"amiSelectorTerms": [{"alias": alias}]});
    let good = [
        pool(json!({"team": "storefront"})),
        pool_of("karpenter.azure.com", "AKSNodeClass", json!({})),
        pool_of("eks.amazonaws.com", "NodeClass", json!({})),
        ec2_class(json!({})),
        ec2_class(selecting("AL2023")),
        ec2_class(aliased("bottlerocket@latest")),
        ec2_class(aliased("windows2022@latest")),
        ec2_class(json!({"kubelet": {"kubeReserved": {"cpu": "4", "memory": "32Gi"}}})),
        aks_class(json!({})),
        stale,
    ];
    for server in ["", "--kubernetes-version 1.33"].map(Server::start) {
        for object in &good {
            assert_eq!(server.create(object), Decision::default(), "{object}");
        }
    }
}

#[test]
fn a_bad_resource_is_refused_with_the_field_and_the_diagnostic() {
    let server = Server::start("");
    server.create(&bad_pool()).refuses("spec.template.metadata.labels.team: ");
    let mut tainted = pool(json!({}));
    tainted["spec"]["template"]["spec"]["taints"] =
        json!([{"key": "a", "effect": "NoSchedule"}, {"key": "b", "effect": "Never"}]);
    server.create(&tainted).refuses("spec.template.spec.taints[1].effect: `Never`");
    let thresholds = json!({"imageGCHighThresholdPercent": 50, "imageGCLowThresholdPercent": 60});
    server.create(&ec2_class(json!({"kubelet": thresholds}))).refuses("spec.kubelet.imageGC");
    server.create(&aks_class(json!({"kubelet": thresholds}))).refuses("spec.kubelet.imageGC");
    let script = "#!/bin/bash\n/etc/eks/bootstrap.sh shop\n";
    server.create(&ec2_class(json!({"userData": script}))).refuses("spec.userData: ");
}

#[test]
fn the_servers_kubernetes_version_counts() {
    let class = ec2_class(json!({"amiSelectorTerms": [{"alias": "al2@latest"}]}));
    assert_eq!(Server::start("--kubernetes-version 1.31").create(&class).refusal, None);
    Server::start("--kubernetes-version 1.34").create(&class).refuses("1.3");
    assert_eq!(Server::start("").create(&class).refusal, None);
}

#[test]
fn a_field_of_a_newer_karpenter_only_warns() {
    let decision = Server::start("").create(&ec2_class(json!({"quantumLink": true})));
    decision.only_warns("spec.quantumLink: ");
}

#[test]
fn deletions_and_updates_of_status_or_metadata_are_never_blocked() {
    let (server, bad, good) = (Server::start(""), bad_pool(), pool(json!({})));
    let with_metadata = |key: &str, value: Value| {
        let mut object = bad.clone();
        object["metadata"][key] = value;
        object
    };
    let mut of_status = review("UPDATE", &bad, &good);
    of_status["request"]["subResource"] = "status".into();
    for review in [
        review("DELETE", &Value::Null, &bad),
        review("UPDATE", &with_metadata("finalizers", json!(["karpenter.sh/termination"])), &bad),
        review("UPDATE", &with_metadata("deletionTimestamp", json!("2027-01-01T00:00:00Z")), &good),
        of_status,
    ] {
        assert_eq!(server.decide(&review), Decision::default());
    }
}

#[test]
fn an_edit_is_refused_only_for_a_new_error() {
    const OLD: &str = "an error from before this change";
    let (server, bad) = (Server::start(""), bad_pool());
    server.update(&pool(json!({})), &bad).refuses("store front");
    server.update(&bad, &pool(json!({"a": "b", "team": "store front"}))).only_warns(OLD);
    server.update(&bad, &pool(json!({"team": "back office"}))).refuses("back office");
    let worse = server.update(&bad, &pool(json!({"owner": "store front", "team": "store front"})));
    worse.refuses("labels.owner");
    assert!(!worse.refusal.unwrap().contains("labels.team"));

    let tainted = |keys: &[&str]| {
        let mut object = pool(json!({}));
        let taints = keys.iter().map(|key| json!({"key": key, "effect": "NoSchedule"}));
        object["spec"]["template"]["spec"]["taints"] = taints.collect();
        object
    };
    server.update(&tainted(&["a b1"]), &tainted(&["first", "a b1"])).only_warns(OLD);
    server.update(&tainted(&["a b1"]), &tainted(&["a b2"])).refuses("a b2");

    let oversized = |lines| {
        ec2_class(json!({"userData": format!("#!/bin/bash\n{}", "echo filler\n".repeat(lines))}))
    };
    server.create(&oversized(2000)).refuses("[payload-size]");
    server.update(&oversized(2000), &oversized(1900)).only_warns(OLD);
}

#[test]
fn many_errors_make_a_short_message() {
    let labels = (0..50).map(|n| (format!("key{n}"), "a b")).collect();
    let refusal = Server::start("").create(&pool(labels)).refusal.unwrap();
    assert_eq!((refusal.lines().count(), refusal.lines().last()), (11, Some("and 40 more")));
}

#[test]
fn what_is_no_review_gets_400() {
    Server::start("").post("/v1/admit", bad_pool()).refuses(400, "missing field `request`");
}
