//! Karpenter's pools on Azure. Expected values follow from the provider's source.

mod faults;
mod payload;

use nodesmith_model::{Origin, Purpose, Request};
use serde_json::{Value, json};

use crate::support::{Outcome, decoded, example, patched, run_in_cluster};

pub(crate) const IMAGE: &str = "/CommunityGalleries/g/images/mine/versions/1.2.3";

/// A pool, its class and the cluster's facts, each of which a test can change.
#[derive(Clone)]
pub(crate) struct Setup {
    pool: Value,
    class: Value,
    facts: Option<Value>,
    pub request: Request,
}

impl Setup {
    /// An on-demand pool of `Standard_D4s_v3` in the example cluster, with an image of its own.
    pub(crate) fn new() -> Self {
        let class = json!({
            "apiVersion": "karpenter.azure.com/v1beta1", "kind": "AKSNodeClass",
            "metadata": {"name": "default"},
        });
        let reference =
            json!({"group": "karpenter.azure.com", "kind": "AKSNodeClass", "name": "default"});
        let pool = json!({
            "apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "general"},
            "spec": {"template": {"spec": {"nodeClassRef": reference, "requirements": []}}},
        });
        let image = Some(Origin::Argument("--image").of(IMAGE.into()));
        let request = Request { image, ..Request::default() };
        Self { pool, class, facts: Some(example("cluster")), request }
            .on("Standard_D4s_v3")
            .requiring("karpenter.sh/capacity-type", &["on-demand"])
    }

    pub(crate) fn on(mut self, size: &str) -> Self {
        self.request.machine = Some(Origin::Argument("--machine").of(size.into()));
        self
    }

    /// Replaces the requirement on `key`. No values remove it.
    pub(crate) fn requiring(mut self, key: &str, values: &[&str]) -> Self {
        let all = self.pool["spec"]["template"]["spec"]["requirements"].as_array_mut().unwrap();
        all.retain(|requirement| requirement["key"] != key);
        if !values.is_empty() {
            all.push(json!({"key": key, "operator": "In", "values": values}));
        }
        self
    }

    pub(crate) fn class(self, spec: Value) -> Self {
        Self { class: patched(self.class, json!({"spec": spec})), ..self }
    }

    pub(crate) fn facts(self, patch: Value) -> Self {
        Self { facts: self.facts.map(|facts| patched(facts, patch)), ..self }
    }

    pub(crate) fn claimed(self) -> Self {
        let pool = json!({
            "apiVersion": "karpenter.sh/v1", "kind": "NodeClaim",
            "metadata": {"name": "general-x7k2p", "labels": {"karpenter.sh/nodepool": "general"}},
            "spec": self.pool["spec"]["template"]["spec"],
        });
        Self { pool, ..self }
    }

    fn pool(self, patch: Value) -> Self {
        Self { pool: patched(self.pool, patch), ..self }
    }

    fn version(self, version: &str) -> Self {
        self.facts(json!({"KUBERNETES_VERSION": version}))
    }

    /// With Ubuntu's three images in the class's status, and none in the request.
    fn reconciled(mut self) -> Self {
        let image = |(name, arch, generation): (&str, &str, &str)| {
            json!({"id": format!("/CommunityGalleries/g/images/{name}/versions/1"), "requirements": [
                {"key": "kubernetes.io/arch", "operator": "In", "values": [arch]},
                {"key": "karpenter.azure.com/sku-hyperv-generation", "operator": "In", "values": [generation]},
            ]})
        };
        let images = [
            ("2404gen2containerd", "amd64", "2"),
            ("2404containerd", "amd64", "1"),
            ("2404gen2arm64containerd", "arm64", "2"),
        ];
        self.class["status"]["images"] = json!(images.map(image));
        self.request.image = None;
        self
    }

    /// For `check`, with no facts, size or image.
    fn bare(self) -> Self {
        Self {
            facts: None,
            request: Request { purpose: Purpose::Check, ..Request::default() },
            ..self
        }
    }

    pub(crate) fn run(&self) -> Outcome {
        let text = format!("---\n{}\n---\n{}\n", self.pool, self.class);
        let facts = self.facts.as_ref().map(Value::to_string);
        run_in_cluster(&text, facts.as_deref(), &self.request, None)
    }

    fn variables(&self) -> Value {
        decoded(self.run().environment())
    }

    fn flags(&self) -> Value {
        self.pairs("KUBELET_FLAGS", ' ')
    }

    fn labels(&self) -> Value {
        self.pairs("KUBELET_NODE_LABELS", ',')
    }

    fn pairs(&self, variable: &str, separator: char) -> Value {
        let environment = self.run().environment();
        let pairs = environment[variable].split(separator).map(|it| it.split_once('=').unwrap());
        pairs.collect()
    }
}

/// A `localDNS` with the two zones that each list needs.
fn local_dns(mode: &str) -> Value {
    let zone = |name: &str, destination: &str| {
        json!({
            "zone": name, "queryLogging": "Error", "protocol": "PreferUDP",
            "forwardDestination": destination, "forwardPolicy": "Sequential", "maxConcurrent": 1000,
            "cacheDuration": "1h30m", "serveStaleDuration": "30s", "serveStale": "Verify",
        })
    };
    let zones = [zone(".", "VnetDNS"), zone("cluster.local", "ClusterCoreDNS")];
    json!({"localDNS": {"mode": mode, "vnetDNSOverrides": zones, "kubeDNSOverrides": zones}})
}
