use nodesmith_model::{Origin, Setting};
use nodesmith_rules::Effective;
use proptest::prelude::*;
use serde_json::json;

use crate::support::*;

#[test]
fn flags_are_judged_by_release() {
    let with = |version, flags| node(version, flags, json!({}));
    assert_one(
        &with("1.31.2", "keep-terminated-pod-volumes=false"),
        "error[unknown-kubelet-flag]…`--keep-terminated-pod-volumes` was removed in Kubernetes 1.31",
    );
    assert_one(&with("1.30", "keep-terminated-pod-volumes=false"), "note[…1.31 removes it");
    assert_one(&with("1.27", "config-dir=/etc"), "error[…does not exist before Kubernetes 1.28");
    assert_one(&with("1.34", "max-pod=5"), "error[…did you mean `--max-pods`?");
    assert_one(&with("1.34", "kube-api-qps=fast"), "error[kubelet-value]…`kubeAPIQPS`…`fast`");
    assert_one(&with("1.34", "shutdown-grace-period=1m"), "error[…set `shutdownGracePeriod`");
    assert_one(&with("1.34", "eviction-hard=memory.available=1Gi"), "error[…has no `<`");
    assert_one(&with("1.34", "cpu-manager-policy-options=a=1,b=2"), "error[…repeat the flag");
    assert_one(&with("1.34", "windows-service=true"), "error[…only on Windows");
    assert_clean(&with("1.34", "max_pods=5 resolv-conf=\"\" enforce-node-allocatable=\"\""));
}

#[test]
fn without_a_version_only_what_every_release_refuses_is_reported() {
    let some_accept =
        json!({"featureGates": {"KubeletCredentialProviders": true}, "runOnce": true});
    assert_clean(&node("", "pod-infra-container-image=pause cloud-provider=aws", some_accept));
    let critical_only = || json!({"shutdownGracePeriodCriticalPods": "20s"});
    assert_clean(&on_image(node("", "", critical_only()), json!({})));
    assert_one(&on_image(node("1.33", "", critical_only()), json!({})), "error[…is zero");
    assert_one(&node("", "network-plugin=cni", json!({})), "error[…removed in Kubernetes 1.24");
    assert_one(&node("", "", json!({"maxPods": -1})), "error[…`maxPods` cannot be -1");
}

#[test]
fn a_release_beyond_the_facts_may_have_new_names() {
    let faults = diagnostics(&node("1.99", "brand-new=1 feature-gates=BrandNew=true", json!({})));
    let lines: Vec<_> = faults.iter().map(line).collect();
    assert!(lines.len() == 3 && lines.iter().all(|line| line.starts_with("warning")), "{lines:#?}");
    assert_one(&node("1.23", "network-plugin=cni", json!({})), "error[kubernetes-version]");
}

#[test]
fn one_mistake_in_the_configuration_gives_one_diagnostic() {
    for (config, expected) in [
        (json!({"maxpods": 5}), "warning[unknown-kubelet-field]…did you mean `maxPods`?"),
        (json!({"node-labels": "a=b"}), "warning[…as the flag `--node-labels`"),
        (json!({"logging": {"verbosty": 2}}), "warning[…`logging.verbosty`…`verbosity`"),
        (json!({"imageGCHighThresholdPercent": "70"}), "error[…but is the text `70`"),
        (json!({"imageGCHighThresholdPercent": 70}), "error[…80 (the kubelet's default)"),
        (json!({"imageGCLowThresholdPercent": 101}), "error[…from 0 to 100"),
        (json!({"kubeReserved": {"cpu": 1}}), "error[…`kubeReserved.cpu` must be text…quotes"),
        (json!({"kubeReserved": {"memory": "1GB"}}), "error[…did you mean `1Gi`?"),
        (json!({"systemReserved": {"pids": "100"}}), "error[…did you mean `pid`?"),
        (json!({"evictionHard": {"memory.available": "0"}}), "error[…write `0%`"),
        (json!({"evictionSoft": {"nodefs.available": "15%"}}), "error[…has no grace period"),
        (json!({"evictionSoft": {"memory.availble": "1Gi"}}), "error[…`memory.available`?"),
        (
            json!({"evictionSoft": {"pid.available": "5%"}, "evictionSoftGracePeriod": "1m"}),
            "a map",
        ),
        (json!({"shutdownGracePeriod": "1", "shutdownGracePeriodCriticalPods": "5s"}), "duration"),
        (json!({"featureGates": {"NodeSwap": false}}), "error[feature-gate]…locked to true"),
        (json!({"featureGates": {"MemoryQOS": true}}), "error[…did you mean `MemoryQoS`?"),
        (json!({"cpuCFSQuotaPeriod": "5ms"}), "error[…`CustomCPUCFSQuotaPeriod`, which is off"),
        (json!({"cgroupDriver": "sytemd"}), "warning[…did you mean `systemd`?"),
        (json!({"cpuManagerPolicyOptions": {"full-pcpus-only": "true"}}), "error[…`static`"),
        (json!({"cpuManagerPolicy": "static", "kubeReserved": {"cpu": "0"}}), "no CPU is reserved"),
        (json!({"memoryManagerPolicy": "Static"}), "error[…`reservedMemory` is not set"),
    ] {
        assert_one(&node("1.34", "", config), expected);
    }
}

#[test]
fn policy_options_follow_their_gates() {
    let with = |version, options| {
        node(version, "cpu-manager-policy=static", json!({"cpuManagerPolicyOptions": options}))
    };
    assert_one(&with("1.32", json!({"strict-cpu-reservation": "true"})), "AlphaOptions`");
    assert_clean(&with("1.33", json!({"strict-cpu-reservation": "true"})));
    assert_one(&with("1.31", json!({"strict-cpu-reservation": "true"})), "before Kubernetes 1.32");
    assert_one(&with("1.34", json!({"full-pcpus-only": "yes"})), "cannot be `yes`");
}

#[test]
fn pinned_memory_must_equal_what_is_held_back() {
    let pinning = |size: &str| {
        let flags = format!("memory-manager-policy=Static reserved-memory=0:memory={size}");
        node("1.34", &flags, json!({"kubeReserved": {"memory": "1Gi"}}))
    };
    assert_clean(&pinning("1124Mi"));
    assert_one(&pinning("1Gi"), "error[…adds up to 1024Mi, but the node holds back 1124Mi");
}

#[test]
fn the_images_settings_count_and_the_users_line_is_blamed() {
    let image = || json!({"shutdownGracePeriod": "150s", "shutdownGracePeriodCriticalPods": "30s"});
    for (config, expected) in [
        (json!({"shutdownGracePeriod": "20s"}), "error[kubelet-conflict]…`30s`, longer than"),
        (json!({"shutdownGracePeriod": "0s"}), "error[kubelet-conflict]…is zero"),
        (json!({"shutdownGracePeriodByPodPriority": [{"priority": 0}]}), "cannot be used while"),
    ] {
        let node = on_image(node("1.34", "", config), image());
        assert_one(&node, expected);
        assert!(diagnostics(&node)[0].origin.is_written());
    }
    let without_gate =
        node("1.34", "feature-gates=RotateKubeletServerCertificate=false", json!({}));
    assert_one(&on_image(without_gate, json!({"serverTLSBootstrap": true})), "gate-needed]");
}

#[test]
fn a_flag_overrides_its_field_and_zero_means_the_default() {
    assert_clean(&node("1.34", "max-pods=5", json!({"maxPods": -1, "port": 0})));
    assert_one(&node("1.34", "port=0", json!({"port": 10250})), "`--port` (`port`) cannot be 0");
}

#[test]
fn gates_depend_on_each_other_from_1_35() {
    let with =
        |version| node(version, "", json!({"featureGates": {"GracefulNodeShutdown": false}}));
    assert_clean(&with("1.34"));
    assert_one(&with("1.35"), "the gate `GracefulNodeShutdownBasedOnPodPriority` and the gate");
    assert!(diagnostics(&with("1.35"))[0].origin.is_written());
    for version in ["1.35", "1.36"] {
        assert_clean(&node(version, "feature-gates=AllAlpha=false", json!({})));
    }
}

#[test]
fn a_gate_in_a_flag_comes_too_late_for_a_default_without_a_file() {
    let flag = "feature-gates=KubeletCrashLoopBackOffMax=true";
    assert_one(&node("1.34", flag, json!({})), "error[…too late");
    assert_clean(&node("1.34", flag, json!({"kind": "KubeletConfiguration"})));
}

#[test]
fn host_settings_are_judged() {
    let with = |version, flags| node(version, flags, json!({}));
    assert_clean(&with("1.26", "cloud-provider=aws"));
    assert_one(&with("1.27", "cloud-provider=aws"), "error[…use `external`");
    assert_one(&with("1.29", "cloud-provider=azure"), "error[…use `external`");
    assert_clean(&with("1.29", "cloud-provider=azure feature-gates=DisableCloudProviders=false"));
    assert_one(&with("1.34", "node-ip=banana"), "warning[…ignores `banana`");
    assert_one(&with("1.34", "node-ip=10.0.0.1,10.0.0.2"), "error[…one address");

    let on_v1 = |version, config| {
        let mut node = node(version, "", config);
        node.system.cgroups = Some(parsed("v1"));
        node
    };
    assert_clean(&on_v1("1.34", json!({})));
    assert_one(&on_v1("1.35", json!({})), "error[cgroup-version]…`failCgroupV1` is true");
    assert_clean(&on_v1("1.35", json!({"failCgroupV1": false})));
}

#[test]
fn effective_values_say_where_they_come_from() {
    let config = json!({"kubeReserved": {"cpu": "1"}, "maxPods": 20, "featureGates": {"A": true}});
    let image = json!({"kubeReserved": {"cpu": "70m", "memory": "1Gi"}});
    let node = on_image(node("1.26", "max-pods=30 feature-gates=B=true", config), image);
    let kubelet = Effective::of(&node);
    let as_json = |field| serde_json::to_value(&*kubelet.get(field).unwrap().value).unwrap();
    assert_eq!(as_json("kubeReserved"), json!({"cpu": "1", "memory": "1Gi"}));
    assert_eq!(as_json("featureGates"), json!({"A": true, "B": true}));
    assert_eq!(kubelet.get("maxPods").unwrap().flag, Some("max-pods"));
    let qps = kubelet.get("kubeAPIQPS").unwrap();
    assert!(qps.value.value == Setting::Integer(5) && matches!(qps.origin(), Origin::Default(_)));
    let given: Vec<_> = kubelet.all_given().map(|setting| setting.field).collect();
    assert_eq!(given, ["featureGates", "kubeReserved", "maxPods"]);
}

proptest! {
    #![proptest_config(nodesmith_testbed::generate::seeded(30))]

    #[test]
    fn any_text_in_any_flag_gives_help_and_no_panic(text in nodesmith_testbed::generate::awkward_text()) {
        let mut node = node("1.34", "", json!({}));
        for row in include_str!("../../data/flags.tsv").lines().skip(1) {
            node.kubelet.payload.flags.set(row.split('\t').next().unwrap(), written::<String>(&text));
        }
        prop_assert!(!diagnostics(&node).is_empty());
    }
}
