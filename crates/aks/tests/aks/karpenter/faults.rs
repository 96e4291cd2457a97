//! What is refused, and where.

use serde_json::json;

use super::*;

#[test]
fn check_needs_no_facts_size_or_image() {
    let outcome = Setup::new().bare().run();
    assert_eq!(outcome.faults(), [""; 0]);
    let unchecked = outcome.report.all_unchecked().collect::<Vec<_>>().join("\n");
    for option in ["--cluster", "--image", "--kubernetes-version"] {
        assert!(unchecked.contains(option), "{option}");
    }
    assert!(outcome.node.unwrap().machines.types.len() > 500);
}

#[test]
fn render_names_every_absent_fact_at_once() {
    let outcome = Setup::new()
        .facts(json!({"LOCATION": null, "VNET_GUID": "", "CLUSTER_CA_BUNDLE": null}))
        .run();
    let messages: Vec<_> = outcome.report.diagnostics().iter().map(|it| &it.message).collect();
    assert_eq!(messages, ["the payload needs `CLUSTER_CA_BUNDLE`, `LOCATION`, `VNET_GUID`"]);
    let of_eks = Setup { facts: Some(json!({"cluster": {"name": "shop"}})), ..Setup::new() };
    assert!(of_eks.run().faults().iter().all(|fault| fault.starts_with("error missing-fact")));
}

#[test]
fn each_fault_of_a_class_is_one_diagnostic() {
    let sysctls = |sysctls: Value| json!({"linuxOSConfig": {"sysctls": sysctls}});
    let zone = |field: &str, value: &str| {
        let mut spec = local_dns("Disabled");
        spec["localDNS"]["vnetDNSOverrides"][0][field] = json!(value);
        spec
    };
    let many: serde_json::Map<_, _> = (10..58).map(|n| (format!("t{n}"), json!(""))).collect();
    for (spec, fault) in [
        (json!({"imageFamily": "ubuntu"}), "error invalid-value ubuntu"),
        (json!({"osDiskSize": 64}), "error unknown-field osDiskSize"),
        (json!({"osDiskSizeGB": 29}), "error invalid-value 29"),
        (json!({"maxPods": 251}), "error invalid-value 251"),
        (json!({"vnetSubnetID": "nodes"}), "error invalid-value nodes"),
        (
            json!({"fipsMode": "FIPS", "imageFamily": "Ubuntu2404"}),
            "error conflicting-settings FIPS",
        ),
        (
            json!({"fipsMode": "FIPS", "imageFamily": "Ubuntu2204"}),
            "error conflicting-settings FIPS",
        ),
        (json!({"linuxOSConfig": {"swapFileSize": "1Gi"}}), "error conflicting-settings 1Gi"),
        (
            json!({"kubelet": {"failSwapOn": false}, "linuxOSConfig": {"swapFileSize": "1GB"}}),
            "error invalid-value 1GB",
        ),
        (sysctls(json!({"vmSwappiness": 101})), "error invalid-value 101"),
        (sysctls(json!({"vmSwappiness": "1"})), "error wrong-type 1"),
        (sysctls(json!({"netIpv4TcpFinTimeout": 30})), "error unknown-field netIpv4TcpFinTimeout"),
        (
            sysctls(json!({"netCoreRmemDefault": 400000, "netCoreRmemMax": 300000})),
            "error conflicting-settings 400000",
        ),
        (sysctls(json!({"netIPv4IPLocalPortRange": "80 60999"})), "error invalid-value 80 60999"),
        (
            sysctls(json!({"netIPv4IPLocalPortRange": "1024-60999"})),
            "error invalid-value 1024-60999",
        ),
        (zone("cacheDuration", "1d"), "error invalid-value 1d"),
        (zone("protocol", "ForceTCP"), "error conflicting-settings Verify"),
        (zone("forwardDestination", "ClusterCoreDNS"), "error conflicting-settings ClusterCoreDNS"),
        (json!({"tags": {"R&D": "x"}}), "error azure-tag R&D"),
        (json!({"tags": {"a": "é".repeat(257)}}), &format!("error azure-tag {}", "é".repeat(257))),
        (json!({"tags": {"Team": "a", "team": "b"}}), "warning azure-tag team"),
        (json!({"tags": {"a/b": "1", "a_b": "2"}}), "warning ineffective-setting a/b"),
        (
            json!({"tags": {"karpenter.sh/nodepool": "x"}}),
            "warning ineffective-setting karpenter.sh/nodepool",
        ),
        (json!({"tags": many}), "error azure-tag t57"),
    ] {
        assert_eq!(Setup::new().class(spec).bare().run().faults(), [fault]);
    }
    let longest = json!({"tags": {"k".repeat(512): "é".repeat(256)}});
    assert_eq!(Setup::new().class(longest).run().faults(), [""; 0]);
}

#[test]
fn each_fault_of_the_facts_is_one_diagnostic() {
    for (key, value, rule) in [
        ("CLUSTER_ENDPOINT", "shop.example.com", "invalid-value"),
        ("CLUSTER_ENDPOINT", "https://shop.example.com:6443", "invalid-value"),
        ("VNET_SUBNET_ID", "nodes", "invalid-value"),
        ("LOCATION", "westeurope.", "invalid-value"),
        ("VNET_GUID", "1234", "invalid-value"),
        ("DNS_SERVICE_IP", "10.0.0", "invalid-value"),
        ("NETWORK_PLUGIN", "kubenet", "invalid-value"),
        ("NETWORK_PLUGIN", "none", "conflicting-settings"),
        ("LINUX_ADMIN_USERNAME", "1st", "invalid-value"),
        ("PROVISION_MODE", "scriptless", "invalid-value"),
        ("ARM_CLOUD", "Mars", "invalid-value"),
        ("ADDITIONAL_TAGS", "team", "invalid-value"),
        ("ADDITIONAL_TAGS", "a/b=c", "azure-tag"),
    ] {
        let faults = Setup::new().facts(json!({key: value})).run().faults();
        assert_eq!(faults, [format!("error {rule} {value}")]);
    }
}

#[test]
fn a_class_is_at_fault_only_if_no_size_of_the_pool_fits_it() {
    const NAME: &str = "karpenter.azure.com/sku-name";
    for (spec, misfit, place) in [
        (json!({"artifactStreaming": {"enabled": true}}), "Standard_D16plds_v5", "true"),
        (json!({"security": {"trustedLaunch": {"secureBoot": true}}}), "Standard_D2_v3", "true"),
        (json!({"imageFamily": "AzureLinux"}), "Standard_NV12s_v3", "AzureLinux"),
        (json!({"gpu": {"mode": "Driver"}}), "Standard_NV4ads_V710_v5", "Driver"),
        (json!({"fipsMode": "FIPS"}), "Standard_D16plds_v5", "FIPS"),
        (local_dns("Required"), "Standard_D2s_v3", "Required"),
    ] {
        let faults = |sizes: &[&str]| {
            Setup::new().class(spec.clone()).requiring(NAME, sizes).bare().run().faults()
        };
        assert_eq!(faults(&[misfit]), [format!("error vm-size-fit {place}")]);
        assert_eq!(faults(&[misfit, "Standard_D4s_v3"]), [""; 0]);
    }
}

#[test]
fn a_requirement_that_no_node_can_meet_is_an_error() {
    for (key, value) in [
        ("kubernetes.io/os", "windows"),
        ("kubernetes.azure.com/os-sku", "AzureLinux"),
        ("kubernetes.azure.com/fips_enabled", "true"),
        ("topology.kubernetes.io/region", "eastus"),
        ("topology.kubernetes.io/zone", "eastus-1"),
        ("topology.kubernetes.io/zone", "1"),
        ("karpenter.sh/capacity-type", "reserved"),
        ("karpenter.azure.com/sku-family", "E"),
    ] {
        let faults = Setup::new().requiring(key, &[value]).run().faults();
        assert_eq!(faults, ["error conflicting-settings values"], "{key}={value}");
    }
}

#[test]
fn an_image_must_be_for_the_sizes_architecture() {
    let mut setup = Setup::new().on("Standard_D16plds_v5");
    setup.request.image.as_mut().unwrap().value = IMAGE.replace("mine", "2404gen2containerd");
    assert_eq!(setup.run().faults(), ["error vm-size-fit "]);
}
