//! The values that a Linux node gets from AgentBaker's configuration.

use nodesmith_aks::{Distro, Family, Trait};
use nodesmith_formats::base64;
use nodesmith_model::{Origin, Request};
use nodesmith_testbed::consumers;
use serde_json::{Value, json};

use crate::support::*;

fn flags(input: &Value) -> String {
    format!("{} ", variables(input)["KUBELET_FLAGS"].as_str().unwrap())
}

fn with_flags(version: &str, flags: Value) -> Value {
    let mut input = plain(in_version(version));
    input["KubeletConfig"] = flags;
    input
}

#[test]
fn the_example_is_clean_and_complete() {
    let outcome = run(&example("agentbaker"));
    assert!(outcome.report.diagnostics().is_empty());
    let image = outcome.payload().image.as_ref().unwrap();
    assert!(image.id.ends_with(
        "/resourceGroups/AKS-Ubuntu/providers/Microsoft.Compute/galleries/AKSUbuntu/images\
         /2404gen2containerd/versions/202608.14.0"
    ));
    let expected = json!({
        "API_SERVER_NAME": "shop.hcp.westeurope.example.com",
        "CLOUDPROVIDER_BACKOFF": "false",
        "KUBELET_FLAGS": "--cloud-provider=external --register-with-taints=dedicated=web:NoSchedule",
        "KUBELET_NODE_LABELS":
            "agentpool=apps,kubernetes.azure.com/agentpool=apps,kubernetes.azure.com/mode=user,team=storefront",
        "NEEDS_CGROUPV2": "true",
        "NETWORK_SECURITY_GROUP": "aks-agentpool-41725093-nsg",
        "SUBNET": "nodes",
        "VIRTUAL_NETWORK": "shop",
        "VIRTUAL_NETWORK_RESOURCE_GROUP": "network",
        "VM_TYPE": "vmss",
    });
    assert_has(&decoded(outcome.environment()), expected);
}

#[test]
fn names_follow_the_cluster_id_without_a_network_of_ones_own() {
    let pools = json!([{"name": "old", "availabilityProfile": "AvailabilitySet"}]);
    let patch = json!({"ClusterID": null, "agentPoolProfiles": pools, "hostedMasterProfile": {"dnsPrefix": "shop-dns"}});
    let expected = json!({
        "PRIMARY_AVAILABILITY_SET": "old-availabilitySet-16778980",
        "SUBNET": "aks-subnet",
        "VIRTUAL_NETWORK": "aks-vnet-16778980",
        "VM_TYPE": "standard",
    });
    assert_has(&variables(&plain(in_properties(patch))), expected);
}

#[test]
fn flags_and_gates_follow_the_version() {
    let given = json!({
        "--feature-gates": "Zed=t, DynamicKubeletConfig=false",
        "--network-plugin": "cni",
        "--node-status-report-frequency": "5m",
        "--resolv-conf": "\"\"",
        "--rotate-server-certificates": "true",
        "--streaming-connection-idle-timeout": "4h",
    });
    let rest = "RotateKubeletServerCertificate=true,Zed=true --resolv-conf= --rotate-server-certificates=true";
    let timeout = "--streaming-connection-idle-timeout=4h";
    for (version, expected) in [
        (
            "1.24.9",
            format!("--feature-gates=DisableAcceleratorUsageMetrics=false,{rest} {timeout} "),
        ),
        ("1.33.0", format!("--feature-gates={rest} {timeout} ")),
        ("1.34.0", format!("--feature-gates={rest} ")),
    ] {
        assert_eq!(flags(&with_flags(version, given.clone())), expected);
    }
}

#[test]
fn no_flag_is_lost_on_its_way_into_the_configuration_file() {
    let given = json!({
        "--allowed-unsafe-sysctls": "net.*,kernel.shm*", "--authentication-token-webhook": "false",
        "--container-log-max-files": "3", "--cpu-cfs-quota": "false", "--cpu-cfs-quota-period": "100ms",
        "--cpu-manager-policy": "static", "--fail-swap-on": "false", "--topology-manager-policy": "restricted",
        "--enforce-node-allocatable": "pods,kube-reserved,system-reserved",
        "--eviction-hard": "memory.available<1Gi", "--node-status-report-frequency": "5m", "--v": "4",
    });
    let input = patched(with_flags("1.33.2", given), json!({"EnableKubeletConfigFile": true}));
    let file = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
        "allowedUnsafeSysctls": ["net.*", "kernel.shm*"], "authentication": {"webhook": {"enabled": false}},
        "containerLogMaxFiles": 3, "cpuCFSQuota": false, "cpuCFSQuotaPeriod": "100ms",
        "cpuManagerPolicy": "static", "failSwapOn": false, "topologyManagerPolicy": "restricted",
        "enforceNodeAllocatable": ["pods", "kube-reserved", "system-reserved"],
        "kubeReservedCgroup": "/kubereserved.slice", "systemReservedCgroup": "/system.slice",
        "evictionHard": {"memory.available": "1Gi"}, "nodeStatusReportFrequency": "5m",
    });
    assert_has(
        &variables(&input),
        json!({"KUBELET_FLAGS": "--v=4", "KUBELET_CONFIG_FILE_CONTENT": file}),
    );
}

#[test]
fn an_override_keeps_every_flag_on_the_command_line() {
    let overrides =
        json!({"KubernetesConfigurations": {"kubelet": {"Config": {"--max-pods": "50"}}}});
    let input = with_flags("1.33.2", json!({"--max-pods": "30", "--pod-max-pids": "100"}));
    let input = patched(input, in_properties(json!({"customConfiguration": overrides})));
    let outcome =
        run(&patched(input, in_pool(json!({"customKubeletConfig": {"podMaxPids": 4096}}))));
    let variables = decoded(outcome.environment());
    assert_eq!(variables["KUBELET_FLAGS"], "--max-pods=50 --pod-max-pids=100");
    assert_has(
        &variables["KUBELET_CONFIG_FILE_CONTENT"],
        json!({"maxPods": 30, "podPidsLimit": 4096}),
    );
    assert_eq!(outcome.faults(), ["warning ineffective-setting 4096"]);
}

#[test]
fn the_operating_system_gets_its_settings() {
    let variables = variables(&everything());
    let expected = json!({
        "CONTAINERD_ULIMITS": "[Service] LimitMEMLOCK=75000 LimitNOFILE=1048576 ",
        "CSE_TIMEOUT": "1200", "DISABLE_PUBKEY_AUTH": "true", "DISABLE_SSH": "false",
        "CUSTOM_CA_CERT_1": "second CA", "CUSTOM_CA_TRUST_COUNT": "2", "HTTP_PROXY_TRUSTED_CA": "proxy CA",
        "GPU_DRIVER_TYPE": "cuda-lts", "GPU_NEEDS_FABRIC_MANAGER": "true", "MIG_NODE": "true",
        "LOCALDNS_CPU_LIMIT": "150.5%", "SHOULD_CONFIG_SWAP_FILE": "true", "THP_DEFRAG": "defer+madvise",
        "CLOUDPROVIDER_RATELIMIT_QPS": "7.5", "SERVICE_PRINCIPAL_FILE_CONTENT": "principal-secret",
    });
    assert_has(&variables, expected);
    let sysctls = variables["SYSCTL_CONTENT"].as_str().unwrap();
    for line in [
        "tcp_tw_reuse=0\n",
        "ip_local_reserved_ports=65330\n",
        "somaxconn=4096\n",
        "tcp_retries2=8\n",
    ] {
        assert!(sysctls.contains(line), "{line}");
    }
    let from_go =
        in_pool(json!({"customLinuxOSConfig": {"ulimitConfig": {"maxLockedMemory ": "9"}}}));
    assert_eq!(self::variables(&plain(from_go))["CONTAINERD_ULIMITS"], "[Service] LimitMEMLOCK=9 ");
}

#[test]
fn local_dns_zones_go_to_the_right_servers() {
    let variables = variables(&everything());
    let words = |name: &str| {
        variables[name].as_str().unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let base = words("LOCALDNS_COREFILE_BASE");
    for part in [
        ".:53 { errors bind 169.254.10.10 forward . 168.63.129.16 { prefer_udp policy sequential",
        "serve_stale 600s verify servfail 0 } loop nsid localdns prometheus :9253 template",
        "cluster.local:53 { log bind 169.254.10.11 forward . 10.0.0.10 { force_tcp policy round_robin \
         max_concurrent 1000 health_check 5s no_rec domain probe.example.com \
         failfast_all_unhealthy_upstreams } ready 169.254.10.11:8181 cache 3600 { success 9984 denial \
         9984 servfail 0 } loop nsid localdns-pod prometheus :9253 }",
    ] {
        assert!(base.contains(part), "{part}\n{base}");
    }
    let hosts = "hosts /etc/localdns/hosts { ttl 5 reload 5s fallthrough } ";
    assert_eq!(
        words("LOCALDNS_COREFILE_WITH_HOSTS").split(hosts).collect::<Vec<_>>().concat(),
        base
    );
    assert_eq!(words("LOCALDNS_COREFILE_WITH_HOSTS").matches(hosts).count(), 1);
}

#[test]
fn each_cloud_has_its_endpoints() {
    let china = json!({"ContainerService": {"location": "China North 3"}, "CloudSpecConfig": {"cloudName": "AzureChinaCloud"}});
    let expected = json!({
        "ARM_RESOURCE_ENDPOINT": "https://management.chinacloudapi.cn/",
        "OUTBOUND_COMMAND": "curl -v --insecure --proxy-insecure https://gcr.azk8s.cn/v2/",
        "TARGET_CLOUD": "AzureChinaCloud",
    });
    assert_has(&variables(&plain(china)), expected);

    let cloud = json!({"Name": "akscustom", "mcrURL": "images.example.org", "GraphEndpoint": "g", "galleryEndpoint": ""});
    let expected = json!({
        "AZURE_ENVIRONMENT_FILEPATH": "/etc/kubernetes/akscustom.json",
        "CUSTOM_ENV_JSON": {
            "Name": "AzureStackCloud", "name": "AzureStackCloud", "graphEndpoint": "g",
            "mcrURL": "images.example.org", "resourceIdentifiers": {},
        },
        "OUTBOUND_COMMAND": "curl -v --insecure --proxy-insecure https://images.example.org/v2/",
        "TARGET_CLOUD": "AzureStackCloud",
        "TARGET_ENVIRONMENT": "akscustom",
    });
    assert_has(&variables(&plain(in_properties(json!({"customCloudEnv": cloud})))), expected);
    let isolated = json!({"OUTBOUND_COMMAND": "", "BLOCK_OUTBOUND_NETWORK": "true"});
    assert_has(&variables(&plain(json!({"OutboundType": "none"}))), isolated);
}

#[test]
fn the_request_overrides_version_machine_and_image() {
    let given = |text: &str| Some(Origin::Argument("--option").of(text.to_owned()));
    let request = Request {
        kubernetes: Some(Origin::default().of("1.34.1".parse().unwrap())),
        machine: given("Standard_DC2s"),
        image: given("202701.01.0"),
        gpu_driver: given("590.1.2-20270101000000"),
        ..Request::default()
    };
    let outcome = run_with(&plain(json!({})).to_string(), &request, None);
    assert!(
        outcome.payload().image.as_ref().unwrap().id.ends_with("containerd/versions/202701.01.0")
    );
    assert_has(
        &decoded(outcome.environment()),
        json!({"KUBERNETES_VERSION": "1.34.1", "SGX_NODE": "true", "GPU_DRIVER_VERSION": "590.1.2"}),
    );

    let request = Request { image: given("/CommunityGalleries/g/Images/i"), ..Request::default() };
    let outcome = run_with(&plain(json!({"SIGConfig": null})).to_string(), &request, None);
    assert_eq!(
        outcome.payload().image.as_ref().unwrap().id.value,
        "/CommunityGalleries/g/Images/i"
    );
}

#[test]
#[ignore = "needs Python"]
fn every_distro_gets_a_containerd_configuration_that_another_parser_reads() {
    let distros: Vec<_> = Distro::all().filter(|distro| distro.family != Family::Windows).collect();
    let files = distros.iter().flat_map(|distro| {
        let is_arm = distro.has(Trait::Arm64);
        let size = if is_arm { "Standard_ND128isr_NDR_GB200_v6" } else { "Standard_ND96asr_v4" };
        let pool = in_pool(json!({"distro": distro.name, "vmSize": size}));
        let outcome = run(&patched(everything(), pool));
        assert_eq!(outcome.payload().image.is_some(), distro.listing.is_some());
        assert_eq!(outcome.custom_data().starts_with('{'), distro.family.takes_ignition());
        let environment = outcome.environment();
        ["CONTAINERD_CONFIG_CONTENT", "CONTAINERD_CONFIG_NO_GPU_CONTENT"]
            .map(|name| base64::decode(&environment[name]).unwrap())
    });
    let files = consumers::toml(&files.collect::<Vec<_>>());
    for (distro, pair) in distros.iter().zip(files.chunks(2)) {
        let is_v2 = distro.has(Trait::Containerd2);
        let plugin =
            if is_v2 { "io.containerd.cri.v1.runtime" } else { "io.containerd.grpc.v1.cri" };
        for (file, runtime) in pair.iter().zip(["nvidia-container-runtime", "runc"]) {
            let containerd = &file["plugins"][plugin]["containerd"];
            assert_eq!(containerd["default_runtime_name"], runtime, "{}", distro.name);
            let uses_systemd = containerd["runtimes"][runtime]["options"]["SystemdCgroup"] == true;
            assert_eq!(uses_systemd, distro.has(Trait::CgroupV2));
            assert_eq!(containerd["runtimes"]["kata"].is_object(), distro.has(Trait::Kata));
            assert_eq!(file["proxy_plugins"]["overlaybd"]["type"], "snapshot");
            assert_eq!(file["root"], "/mnt/containers");
        }
    }
}
