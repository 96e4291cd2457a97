//! Karpenter on AWS. Expected values follow the source of karpenter-provider-aws.

mod consumers;
mod faults;
mod launch;

use nodesmith::{Diagnostics, Input, Options, Pool};
use serde_json::{Value, json};

const CLUSTER: &str = include_str!("../../../../../examples/eks/cluster.json");
const LABELS: &str = "karpenter.k8s.aws/ec2nodeclass=default,karpenter.sh/capacity-type=spot,\
                      karpenter.sh/do-not-sync-taints=true,karpenter.sh/nodepool=web,team=shop";

/// A pool and its class, to be changed before they are rendered.
#[derive(Clone)]
struct Setup {
    pool: Value,
    class: Value,
    options: Options,
}

impl Setup {
    fn new(alias: &str, spec: Value) -> Self {
        let pool = json!({
            "apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "web"},
            "spec": {"template": {
                "metadata": {"labels": {"team": "shop", "node-role.kubernetes.io/web": ""}},
                "spec": {
                    "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
                    "taints": [{"key": "web", "value": "only", "effect": "NoSchedule"}],
                    "requirements": [],
                },
            }},
        });
        let mut class = json!({
            "apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "default"},
            "spec": {
                "instanceProfile": "node",
                "amiSelectorTerms": [{"alias": alias}],
                "subnetSelectorTerms": [{"tags": {"tier": "private"}}],
                "securityGroupSelectorTerms": [{"id": "sg-1"}],
            },
        });
        class["spec"].as_object_mut().unwrap().extend(spec.as_object().unwrap().clone());
        let mut options = Options::default();
        options.cluster = Some(Input::new("cluster.json", CLUSTER));
        options.machine = Some("m5.large".into());
        options.kubernetes_version = alias.starts_with("al2@").then(|| "1.32".parse().unwrap());
        Self { pool, class, options }
    }

    fn on(mut self, machine: &str) -> Self {
        self.options.machine = Some(machine.into());
        self
    }

    fn requiring(mut self, key: &str, values: &[&str]) -> Self {
        let all = self.pool["spec"]["template"]["spec"]["requirements"].as_array_mut().unwrap();
        all.push(json!({"key": key, "operator": "In", "values": values}));
        self
    }

    fn on_ipv6(mut self) -> Self {
        let mut facts: Value = serde_json::from_str(CLUSTER).unwrap();
        facts["cluster"]["kubernetesNetworkConfig"] = json!({"serviceIpv6Cidr": "fd00:1::/108"});
        self.options.cluster = Some(Input::new("cluster.json", facts.to_string()));
        self
    }

    fn inputs(&self) -> [Input; 2] {
        [("pool", &self.pool), ("class", &self.class)]
            .map(|(name, it)| Input::new(name, it.to_string()))
    }

    fn try_render(&self) -> Result<Pool, Diagnostics> {
        Ok(nodesmith::render(&self.inputs(), &self.options)?.pools.remove(0))
    }

    fn render(&self) -> Pool {
        self.try_render().unwrap()
    }

    fn user_data(&self) -> String {
        String::from_utf8(self.render().boot_data().unwrap().to_vec()).unwrap()
    }
}

/// A MIME message of parts, each with its headers.
fn message(parts: &[&str]) -> String {
    let parts: String = parts.iter().map(|part| format!("--B\nContent-Type: {part}\n")).collect();
    format!("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"B\"\n\n{parts}--B--\n")
}

fn node_config(spec: &str) -> String {
    format!("apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  {spec}\n")
}

#[test]
fn the_example_renders_without_a_diagnostic() {
    let example = include_str!("../../../../../examples/eks/karpenter.yaml");
    let options = Setup::new("", json!({})).on("m7i.xlarge").options;
    let rendered = nodesmith::render(&[Input::new("example", example)], &options).unwrap();
    assert!(rendered.diagnostics.is_empty(), "{}", rendered.diagnostics);
    assert!(
        String::from_utf8_lossy(rendered.pools[0].boot_data().unwrap()).contains("maxPods: 58\n")
    );
}

#[test]
fn the_pod_limit_follows_the_interfaces_unless_it_is_given() {
    let efa_only = json!([
        {"networkCardIndex": 0, "deviceIndex": 0, "interfaceType": "interface"},
        {"networkCardIndex": 0, "deviceIndex": 1, "interfaceType": "efa-only"},
    ]);
    for (alias, spec, limit) in [
        ("al2023@latest", json!({}), "maxPods: 29\n"),
        ("al2023@latest", json!({"kubelet": {"podsPerCore": 4}}), "maxPods: 8\n"),
        ("al2023@latest", json!({"kubelet": {"podsPerCore": 4, "maxPods": 20}}), "maxPods: 20\n"),
        ("al2023@latest", json!({"networkInterfaces": efa_only}), "maxPods: 20\n"),
        ("bottlerocket@latest", json!({"kubelet": {"podsPerCore": 4}}), "max-pods = 29\n"),
        ("windows2022@latest", json!({}), "--max-pods=110'"),
    ] {
        let user_data = Setup::new(alias, spec).user_data();
        assert!(user_data.contains(limit), "{limit} in {user_data}");
    }
}

#[test]
fn an_unknown_type_is_an_error_only_where_its_facts_are_needed() {
    let faults = Setup::new("al2023@latest", json!({})).on("m5.lagre").try_render().unwrap_err();
    assert!(faults[0].help.as_ref().unwrap().starts_with("did you mean `m5.large`?"), "{faults}");
    let with_limit = Setup::new("al2023@latest", json!({"kubelet": {"maxPods": 50}}));
    assert!(with_limit.on("m99.large").user_data().contains("maxPods: 50\n"));
}

#[test]
fn a_supplied_description_makes_a_new_type_known() {
    let described = json!({"InstanceTypes": [{
        "InstanceType": "m99.large", "ProcessorInfo": {"SupportedArchitectures": ["x86_64"]},
        "VCpuInfo": {"DefaultVCpus": 2}, "MemoryInfo": {"SizeInMiB": 8192},
        "NetworkInfo": {"MaximumNetworkInterfaces": 4, "Ipv4AddressesPerInterface": 11},
    }]});
    let mut setup = Setup::new("al2023@latest", json!({}));
    setup.options.machines = Some(Input::new("machines.json", described.to_string()));
    setup.options.machine = None;
    assert!(
        setup
            .requiring("karpenter.k8s.aws/instance-family", &["m99"])
            .user_data()
            .contains("maxPods: 42\n")
    );
}

#[test]
fn a_custom_family_gets_its_user_data_unchanged_and_needs_no_cluster() {
    let text = "[anything]\r\né";
    let mut setup = Setup::new("al2023@latest", json!({"amiFamily": "Custom", "userData": text}));
    setup.options.cluster = None;
    assert_eq!(setup.user_data(), text);
}

#[test]
fn v1beta1_keeps_kubelet_settings_in_the_pool() {
    let mut setup = Setup::new("", json!({"amiFamily": "Bottlerocket", "amiSelectorTerms": null}));
    setup.class["apiVersion"] = json!("karpenter.k8s.aws/v1beta1");
    setup.pool["apiVersion"] = json!("karpenter.sh/v1beta1");
    setup.pool["spec"]["template"]["spec"]["nodeClassRef"] = json!({"name": "default"});
    setup.pool["spec"]["template"]["spec"]["kubelet"] = json!({"maxPods": 12});
    assert!(setup.user_data().contains("max-pods = 12\n"));
}

#[test]
fn the_order_of_keys_files_and_taints_changes_no_byte() {
    let kubelet = json!({"kubeReserved": {"cpu": "100m", "memory": "1Gi"}, "cpuCFSQuota": false});
    for alias in ["al2023@latest", "al2@latest", "bottlerocket@latest", "windows2022@latest"] {
        let mut setup = Setup::new(alias, json!({"kubelet": kubelet}));
        let taints =
            json!([{"key": "b", "effect": "NoSchedule"}, {"key": "a", "effect": "NoExecute"}]);
        setup.pool["spec"]["template"]["spec"]["taints"] = taints;
        let first = setup.render().digest;
        setup.pool["spec"]["template"]["spec"]["taints"].as_array_mut().unwrap().reverse();
        for seed in 0..4 {
            let shuffled = |it| Input::new("f", nodesmith_testbed::generate::reordered(it, seed));
            let again =
                nodesmith::render(&[&setup.class, &setup.pool].map(shuffled), &setup.options);
            assert_eq!(again.unwrap().pools[0].digest, first);
        }
    }
}
