//! Rendering and reading back gives the same node.

use nodesmith::Section;
use nodesmith_testbed::generate::{awkward_text, seeded};
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::eksctl::Setup;

/// The settings that a payload decides, with its secrets.
fn decided(inputs: &[Input], options: &Options) -> Vec<(Section, String, Value)> {
    let mut inspected = nodesmith::inspect(inputs, options, Secrets::Shown);
    assert!(!inspected.diagnostics.has_errors(), "{}", inspected.diagnostics);
    let entries = inspected.pools.remove(0).node.settings.into_iter();
    let kept = entries.filter(|entry| {
        let by_cloud = entry.section != Section::Kubelet
            && entry.delivered_by.is_some_and(|by| by.as_str() == "cloud API");
        // A payload does not name its image, and on AKS it holds no more of the cluster than this.
        !by_cloud
            && match entry.section {
                Section::Node => !matches!(entry.name.as_str(), "image" | "gpuDriver"),
                Section::Cluster => {
                    !matches!(entry.name.as_str(), "name" | "serviceRanges" | "podRanges")
                        || inputs[0].name.starts_with("eks")
                }
                _ => entry.name != "containerd",
            }
    });
    kept.map(|entry| (entry.section, entry.name, entry.value)).collect()
}

fn assert_round_trip(inputs: &[Input], options: &Options) {
    let rendered = nodesmith::render(inputs, options).unwrap_or_else(|faults| panic!("{faults}"));
    let payload = Input::new(&inputs[0].name, json!(rendered).to_string());
    let (before, after) = (decided(inputs, options), decided(&[payload], options));
    let only_in = |one: &[_], other: &[_]| {
        one.iter().filter(|entry| !other.contains(*entry)).cloned().collect::<Vec<_>>()
    };
    assert_eq!(
        only_in(&before, &after),
        only_in(&after, &before),
        "{}",
        String::from_utf8_lossy(&inputs[0].bytes)
    );
}

fn labels() -> impl Strategy<Value = BTreeMap<String, String>> {
    prop::collection::btree_map(
        "(example\\.com/)?k[a-z.]{0,4}[0-9]",
        "([a-z0-9][a-z_.-]{0,4}[0-9])?",
        0..4,
    )
}

fn taints() -> impl Strategy<Value = Vec<(String, String, &'static str)>> {
    let effect = prop::sample::select(&["NoSchedule", "NoExecute", "PreferNoSchedule"][..]);
    let by_key = prop::collection::btree_map("t[a-z]{0,4}", ("[a-z]{0,3}", effect), 0..3);
    by_key.prop_map(|all| {
        all.into_iter().map(|(key, (value, effect))| (key, value, effect)).collect()
    })
}

fn taint_objects(taints: &[(String, String, &str)]) -> Value {
    taints
        .iter()
        .map(|(key, value, effect)| json!({"key": key, "value": value, "effect": effect}))
        .collect()
}

fn example(path: &str) -> String {
    std::fs::read_to_string(format!("{}/../../examples/{path}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn every_eksctl_family(labels in labels(), taints in taints(), pods in 8..29, text in awkward_text()) {
        let word = nodesmith_formats::shell::quote(&text.replace(['\0', '\r'], "")).unwrap().into_owned();
        for family in ["AmazonLinux2023", "AmazonLinux2", "Ubuntu2404", "Bottlerocket", "WindowsServer2022CoreContainer"] {
            let mut group = json!({"amiFamily": family, "labels": labels, "taints": taint_objects(&taints), "maxPodsPerNode": pods});
            match family {
                "Bottlerocket" => group["bottlerocket"] = json!({"settings": {"motd": text}}),
                "WindowsServer2022CoreContainer" => group["preBootstrapCommands"] = json!([format!("echo {}", nodesmith_formats::powershell::quote(&text))]),
                _ => group["preBootstrapCommands"] = json!([format!("echo {word}"), "cat >/etc/motd <<EOF\nhi\nEOF"]),
            }
            let mut own = group.clone();
            if family.starts_with("Amazon") || family.starts_with("Ubuntu") {
                own["kubeletExtraConfig"] = json!({"systemReserved": {"cpu": format!("{pods}m")}});
            }
            let managed = (!family.starts_with("Windows")).then(|| Setup::managed(group));
            for mut setup in [Setup::unmanaged(own)].into_iter().chain(managed) {
                setup.options.machine = Some("m6i.large".into());
                setup.options.kubernetes_version = "1.32".parse().ok();
                let (inputs, options) = setup.arguments();
                assert_round_trip(&inputs, &options);
            }
        }
    }

    #[test]
    fn every_family_under_karpenter(labels in labels(), taints in taints(), pods in 8..29) {
        for alias in ["al2023", "al2", "bottlerocket", "windows2022"] {
            let selector = json!([{"tags": {"a": "b"}}]);
            let class = json!({"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "c"}, "spec": {
                "role": "r", "amiSelectorTerms": [{"alias": format!("{alias}@latest")}],
                "subnetSelectorTerms": selector, "securityGroupSelectorTerms": selector,
                "kubelet": {"maxPods": pods, "evictionHard": {"memory.available": format!("{pods}Mi")}},
            }});
            let pool = json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "p"}, "spec": {"template": {
                "metadata": {"labels": labels},
                "spec": {"requirements": [], "taints": taint_objects(&taints), "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "c"}},
            }}});
            let mut options = options();
            (options.machine, options.kubernetes_version) = (Some("m6i.large".into()), "1.32".parse().ok());
            assert_round_trip(&[Input::new("eks.yaml", format!("{class}\n{pool}"))], &options);
        }
    }

    #[test]
    fn every_linux_mode_on_aks(labels in labels()) {
        let mut options = Options::default();
        for name in ["agentbaker", "agentbaker-flatcar", "agentbaker-nbc-cmd", "aksnodeconfig"] {
            let mut input: Value = serde_json::from_str(&example(&format!("aks/{name}.json"))).unwrap();
            match name {
                "aksnodeconfig" => input["kubelet_config"]["kubelet_node_labels"] = json!(labels),
                _ => input["AgentPoolProfile"]["customNodeLabels"] = json!(labels),
            }
            // A payload does not show its machine.
            let size = input.pointer("/AgentPoolProfile/vmSize").or(input.get("vm_size"));
            options.machine = Some(size.unwrap().as_str().unwrap().into());
            assert_round_trip(&[Input::new("aks.json", input.to_string())], &options);
        }
        options.machine = Some("Standard_D4s_v3".into());
        options.cluster = Some(Input::new("cluster.json", example("aks/cluster.json")));
        assert_round_trip(&[Input::new("aks.yaml", example("aks/karpenter.yaml"))], &options);
    }
}

#[test]
fn a_windows_setup_script_gives_its_values() {
    let archive = nodesmith_formats::base64::encode(
        nodesmith_formats::zip::write(&[("a.ps1", "exit")]).unwrap(),
    );
    let script = format!(
        "<# setup #>\n$MasterIP = \"shop.example.com\"\n$global:KubeBinariesVersion = \"1.34.1\"\n\
         $global:KubeletNodeLabels = \"a=1\"\n$global:KubeletConfigArgs = @( '--max-pods=40', \"--cert-dir=c:\\k\" )\n\
         $zippedFiles = \"{archive}\"\n"
    );
    let node = settings(script.clone());
    let names = [
        "node os",
        "node kubernetes",
        "cluster endpoint",
        "labels a",
        "kubelet maxPods",
        "kubelet --cert-dir",
    ];
    assert_eq!(
        json!(names.map(|name| &node[name])),
        json!(["windows", "1.34.1", "shop.example.com", "1", 40, "c:\\k"])
    );
    assert_eq!(inspect(script, Secrets::Masked).pools[0].parts[0].parts[0].parts[0].name, "a.ps1");
}
