//! eksctl inputs. Expected values follow the source of eksctl and nodeadm.

mod consumers;
mod faults;
mod launch;
mod properties;

use nodesmith::{Diagnostics, Input, Options, Pool};
use serde_json::{Value, json};

pub(crate) const CLUSTER: &str = include_str!("../../../../../examples/eks/cluster.json");
pub(crate) const EXAMPLE: &str = include_str!("../../../../../examples/eks/eksctl.yaml");
const OWN_LABELS: &str = "alpha.eksctl.io/cluster-name=shop,alpha.eksctl.io/nodegroup-name=web";

/// A file with one node group, and its cluster's facts.
#[derive(Clone)]
pub(crate) struct Setup {
    config: Value,
    facts: Value,
    pub(crate) options: Options,
}

impl Setup {
    fn new(list: &str, mut group: Value) -> Self {
        group["name"] = "web".into();
        let version = if group["amiFamily"] == "AmazonLinux2" { "1.32" } else { "1.34" };
        let config = json!({
            "apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig",
            "metadata": {"name": "shop", "region": "us-west-2", "version": version},
            list: [group],
        });
        let facts = serde_json::from_str::<Value>(CLUSTER).unwrap()["cluster"].take();
        Self { config, facts, options: Options::default() }
    }

    pub(crate) fn unmanaged(group: Value) -> Self {
        Self::new("nodeGroups", group)
    }

    pub(crate) fn managed(group: Value) -> Self {
        Self::new("managedNodeGroups", group)
    }

    fn with_fact(mut self, key: &str, value: Value) -> Self {
        self.facts[key] = value;
        self
    }

    fn on_ipv6(self) -> Self {
        self.with_fact("kubernetesNetworkConfig", json!({"serviceIpv6Cidr": "fd00:1::/108"}))
    }

    fn on_outpost(self) -> Self {
        self.with_fact("id", json!("id-1"))
            .with_fact("outpostConfig", json!({"outpostArns": ["arn"]}))
    }

    pub(crate) fn arguments(&self) -> ([Input; 1], Options) {
        let mut options = self.options.clone();
        options.cluster = Some(Input::new("cluster.json", self.facts.to_string()));
        ([Input::new("eksctl.json", format!("{:#}", self.config))], options)
    }

    fn try_render(&self) -> Result<Pool, Diagnostics> {
        let (inputs, options) = self.arguments();
        Ok(nodesmith::render(&inputs, &options)?.pools.remove(0))
    }

    fn user_data(&self) -> Vec<u8> {
        self.try_render().unwrap().boot_data().unwrap().to_vec()
    }

    fn endpoint(&self) -> &str {
        self.facts["endpoint"].as_str().unwrap()
    }

    fn authority(&self) -> &str {
        self.facts["certificateAuthority"]["data"].as_str().unwrap()
    }
}

/// A changed payload replaces a fleet, so a change here needs an entry in the changelog.
#[test]
fn the_examples_payloads_do_not_change() {
    let mut options = Options::default();
    options.cluster = Some(Input::new("cluster.json", CLUSTER));
    let rendered = nodesmith::render(&[Input::new("eksctl.yaml", EXAMPLE)], &options).unwrap();
    let digests: Vec<_> =
        rendered.pools.iter().map(|pool| format!("{} {:.19}", pool.name, pool.digest)).collect();
    assert_eq!(
        digests,
        [
            "web sha256:7e1be9d51538",
            "search sha256:5ff4986f0982",
            "edge sha256:77544604d0c2",
            "reports sha256:f59a19d22f82",
            "batch sha256:ff0d38e113b0",
        ]
    );
    assert_eq!(rendered.diagnostics.to_string(), "");
}

#[test]
fn a_managed_group_without_extras_needs_no_user_data_and_no_facts() {
    for family in ["AmazonLinux2023", "amazonlinux2", "WindowsServer2022FullContainer"] {
        let mut setup = Setup::managed(json!({"amiFamily": family, "labels": {"a": "b"}}));
        setup.config["metadata"]["version"] = "1.32".into();
        let rendered = nodesmith::render(&setup.arguments().0, &Options::default()).unwrap();
        assert_eq!(rendered.pools[0].boot_data(), None, "{family}");
    }
}
