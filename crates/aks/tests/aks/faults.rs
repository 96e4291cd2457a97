//! Each mistake in AgentBaker's configuration gives one diagnostic, at its place.

use nodesmith_formats::base64;
use serde_json::{Value, json};

use crate::support::*;

fn file_flag(name: &str, value: &str) -> Value {
    json!({"EnableKubeletConfigFile": true, "KubeletConfig": {name: value}})
}

fn linux(settings: Value) -> Value {
    in_pool(json!({"customLinuxOSConfig": settings}))
}

fn gpu(size: &str, profile: &str) -> Value {
    json!({"EnableNvidia": true, "GPUInstanceProfile": profile, "AgentPoolProfile": {"vmSize": size}})
}

#[test]
fn sizes_that_fit_or_are_unknown_pass() {
    for patch in [
        gpu("Standard_ND96asr_v4", "MIG7g"),
        gpu("standard_nc40ads_h100_v5", "MIG2g"),
        gpu("Standard_NV6ads_A10_v5", ""),
        gpu("Standard_NC8_X9_v9", "MIG1g"),
        in_pool(json!({"vmSize": "Standard_D2_v3", "distro": "aks-azurelinux-v3"})),
        in_pool(json!({"vmSize": "Standard_D4ps_v5", "distro": "CustomizedImage"})),
    ] {
        assert_eq!(run(&plain(patch.clone())).faults(), [""; 0], "{patch}");
    }
}

#[test]
fn each_mistake_is_reported_once_where_it_is() {
    let zone = json!({"maxConcurrent": 1, "cacheDurationInSeconds": 1});
    let zones = |zones: Value| {
        in_pool(json!({"localDNSProfile": {"enableLocalDNS": true, "kubeDNSOverrides": zones}}))
    };
    #[rustfmt::skip]
    let mistakes = [
        (json!({"KubeletConfig": {"--feature-gates": "A=yes"}}), "error invalid-value A=yes"),
        (json!({"KubeletConfig": {"--feature-gates": "Bare"}}), "error invalid-value Bare"),
        (json!({"KubeletConfig": {"max-pods": "30"}}), "error invalid-value max-pods"),
        (json!({"KubeletConfig": {"--max-pods": 30}}), "error wrong-type 30"),
        (json!({"KubeletConfig": {"--root-dir": "/a b"}}), "error unsafe-text /a b"),
        (file_flag("--max-pods", "lots"), "error invalid-value lots"),
        (file_flag("--anonymous-auth", "no"), "error invalid-value no"),
        (file_flag("--eviction-hard", "memory.available=1Gi"), "error invalid-value memory.available=1Gi"),
        (file_flag("--eviction-hard", "memory.availble<1Gi"), "warning ineffective-setting memory.availble<1Gi"),
        (in_pool(json!({"customNodeLabels": {"team": "a,b"}})), "error unsafe-text a,b"),
        (in_pool(json!({"distro": "aks-ubuntu-containerd-18.04"})), "error invalid-value aks-ubuntu-containerd-18.04"),
        (in_pool(json!({"distro": "aks-windows-2025"})), "error conflicting-settings aks-windows-2025"),
        (in_pool(json!({"distro": 7})), "error wrong-type 7"),
        (in_pool(json!({"distro": null})), "error missing-field AgentPoolProfile"),
        (in_pool(json!({"vnetSubnetID": "nodes"})), "error invalid-value nodes"),
        (in_pool(json!({"vmSise": "x"})), "warning unknown-field vmSise"),
        (linux(json!({"sysctls": {"netIpv4IpLocalPortRange": "1024-2048"}})), "error invalid-value 1024-2048"),
        (linux(json!({"transparentHugePageEnabled": "defer"})), "error invalid-value defer"),
        (linux(json!({"swapFileSizeMB": 512})), "warning ineffective-setting 512"),
        (linux(json!({"ulimitConfig": {"noFile": "4096"}})), "warning ineffective-setting 4096"),
        (zones(json!({"a {": zone})), "error unsafe-text a {"),
        (zones(json!({"b": {"maxConcurrent": 1}})), "error missing-field b"),
        (in_properties(json!({"hostedMasterProfile": null})), "error missing-field properties"),
        (in_properties(json!({"certificateProfile": null})), "error aks-credentials apps"),
        (in_version("latest"), "error invalid-value latest"),
        (json!({"KubeletClientTLSBootstrapToken": null}), "warning aks-credentials apps"),
        (json!({"ResourceGroupName": "a\"b"}), "error unsafe-text a\\\"b"),
        (json!({"RuncPackageURL": "https://example.com/$(id)"}), "error unsafe-text https://example.com/$(id)"),
        (json!({"CustomCATrustConfig": {"customCATrustCerts": ["-----BEGIN"]}}), "error invalid-value -----BEGIN"),
        (json!({"SIGConfig": {"galleries": {"AKSUbuntu": null}}}), "error missing-field SIGConfig"),
        (json!({"CloudSpecConfig": {"cloudName": "AzureCloud"}}), "error invalid-value AzureCloud"),
        (json!({"IsARM64": true}), "warning conflicting-settings aks-ubuntu-containerd-24.04-gen2"),
        (in_pool(json!({"vmSize": "Standard_D4ps_v5"})), "error vm-size-fit aks-ubuntu-containerd-24.04-gen2"),
        (in_pool(json!({"vmSize": "Standard_D2_v3"})), "error vm-size-fit aks-ubuntu-containerd-24.04-gen2"),
        (in_pool(json!({"vmSize": "Standard_D2as_v6", "distro": "aks-azurelinux-v3"})), "error vm-size-fit aks-azurelinux-v3"),
        (gpu("Standard_D4s_v3", ""), "error vm-size-fit true"),
        (gpu("Standard_NV4ads_V710_v5", ""), "error vm-size-fit true"),
        (gpu("Standard_NC4as_T4_v3", "MIG1g"), "warning vm-size-fit MIG1g"),
        (gpu("Standard_NC24ads_A100_v4", "MIG9g"), "warning ineffective-setting MIG9g"),
        (json!({"GPUInstanceProfile": "MIG1g"}), "warning ineffective-setting MIG1g"),
        (in_properties(json!({"hostedMasterProfile": {"fqdn": "https://shop.example.com"}})), "error invalid-value https://shop.example.com"),
        (json!({"KubeletConfig": {"--cluster-dns": "169.254.10.11"}}), "warning conflicting-settings 169.254.10.11"),
        (file_flag("--cluster-dns", "169.254.10.11"), "warning conflicting-settings 169.254.10.11"),
        (linux(json!({"ulimitConfig": {"maxLockedMemory": "unlimited"}})), "warning ineffective-setting unlimited"),
        (json!({"CSETimeout": 99999}), "warning ineffective-setting 99999"),
        (json!({"EnabledFeatures": {"HOTFIX": "true"}}), "warning ineffective-setting HOTFIX"),
        (json!({"EnableScriptlessCSECmd": false}), "error missing-fact {"),
    ];
    for (patch, expected) in mistakes {
        assert_eq!(run(&plain(patch.clone())).faults(), [expected], "{patch}");
    }
}

#[test]
fn all_mistakes_come_in_one_run() {
    let patch = json!({"SSHStatus": "off", "ResourceGroupName": "a\\b", "KubeletConfig": {"--feature-gates": "A"}});
    assert_eq!(run(&plain(patch)).report.errors(), 3);
}

#[test]
fn keys_match_in_any_case_and_nulls_are_absent() {
    let text = example("agentbaker").to_string();
    let respelt = text
        .replace("\"AgentPoolProfile\"", "\"agentpoolprofile\"")
        .replace("\"vmSize\"", "\"localDNSProfile\":null,\"VMSIZE\"");
    assert_eq!(
        run(&serde_json::from_str(&respelt).unwrap()).payload(),
        run(&example("agentbaker")).payload()
    );
}

#[test]
fn a_command_that_linux_would_not_start_is_refused() {
    let authorities = json!({"customCATrustCerts": [base64::encode([b'x'; 100_000])]});
    let outcome = run(&plain(json!({"CustomCATrustConfig": authorities})));
    assert_eq!(outcome.faults(), ["error payload-size apps"]);
}

#[test]
fn secrets_are_concealed_and_never_printed() {
    let outcome = run(&everything());
    let printed = format!("{:?} {:?}", outcome.node, outcome.payload);
    let secrets = [
        "sample.0123456789abcdef",
        "principal-secret",
        "client-private-key",
        "realm-password",
        "proxy-password",
    ];
    for secret in secrets {
        assert!(
            !printed.contains(secret) && !printed.contains(&base64::encode(secret)),
            "{secret}"
        );
    }
    assert!(outcome.report.secrets().len() >= secrets.len());
}
