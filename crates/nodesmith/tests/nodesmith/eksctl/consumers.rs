//! The payloads, as the programs on a node read them.

use std::fs;
use std::process::Command;

use nodesmith_testbed::{Stubs, consumers, run};

use super::*;

const KUBELET_CONFIG: &str = "/etc/kubernetes/kubelet/kubelet-config.json";
const NODE_LABELS: &str = "node-lifecycle=spot,alpha.eksctl.io/instance-id=i-1";

/// Does what cloud-init does with a cloud-config, in a folder that has the image's programs as stubs.
pub(super) fn boot(cloud_config: &Value, bootstrap_sh: &str) -> (Stubs, bool) {
    let stubs = Stubs::default();
    let rooted = |text: &str| {
        let folders = ["/etc/", "/var/lib/cloud/"];
        folders.iter().fold(text.to_owned(), |text, folder| {
            text.replace(folder, &format!("{}{folder}", stubs.path("").display()))
        })
    };
    for program in ["/bin/systemctl", "/bin/snap", "/bin/record"] {
        stubs.program(program, "");
    }
    stubs.program("/etc/eks/bootstrap.sh", bootstrap_sh);
    let metadata = r#"case $* in
        *'-X PUT'*api/token) echo T;;
        *'token: T'*instance-id) echo i-1;;
        *'token: T'*instance-life-cycle) echo spot;;
        *'token: T'*placement/region) echo us-west-2;;
        *) exit 22;;
    esac"#;
    stubs.write("/bin/curl", 0o755, format!("#!/bin/bash\n{metadata}\n"));
    stubs.write(
        KUBELET_CONFIG,
        0o644,
        r#"{"maxPods": 29, "kubeReserved": {"cpu": "70m", "memory": "574Mi"}}"#,
    );
    for file in cloud_config["write_files"].as_array().unwrap() {
        let text = |key| file[key].as_str().unwrap();
        let mode = u32::from_str_radix(text("permissions"), 8).unwrap();
        stubs.write(
            text("path"),
            mode,
            if mode == 0o755 { rooted(text("content")) } else { text("content").into() },
        );
    }
    let succeeded = cloud_config["runcmd"].as_array().unwrap().iter().all(|step| {
        let words: Vec<_> =
            step.as_array().unwrap().iter().map(|word| rooted(word.as_str().unwrap())).collect();
        let path = format!("{}:/usr/bin:/bin", stubs.path("bin").display());
        Command::new("bash")
            .args(["-c", "\"$@\"", "-"])
            .args(words)
            .env("PATH", path)
            .status()
            .unwrap()
            .success()
    });
    (stubs, succeeded)
}

pub(super) fn merged_config(stubs: &Stubs) -> Value {
    serde_json::from_slice(&fs::read(stubs.path(KUBELET_CONFIG)).unwrap()).unwrap()
}

fn cloud_config(setup: &Setup) -> Value {
    let document = consumers::cloud_init(&[setup.user_data()]).remove(0).remove(0).document;
    let files = document["write_files"].as_array().unwrap().iter();
    for script in files.filter(|file| file["permissions"] == "0755") {
        consumers::shellcheck(script["content"].as_str().unwrap());
    }
    document
}

#[test]
#[ignore = "needs cloud-init, bash, jq and shellcheck"]
fn al2_runs_commands_then_bootstrap_sh_then_merges_and_restarts() {
    let setup = Setup::unmanaged(json!({
        "amiFamily": "AmazonLinux2", "maxPodsPerNode": 20, "taints": {"a": "b:NoSchedule"},
        "preBootstrapCommands": ["record first", "record \"it's\" second"],
        "kubeletExtraConfig": {"kubeReserved": {"cpu": "250m"}},
    }));
    let (stubs, succeeded) = boot(&cloud_config(&setup), "");
    let flags = format!(
        "--node-labels={OWN_LABELS},{NODE_LABELS} --register-with-taints=a=b:NoSchedule --max-pods=20"
    );
    #[rustfmt::skip]
    assert_eq!(stubs.calls(), [
        vec!["/bin/record", "first"],
        vec!["/bin/record", "it's", "second"],
        vec![
            "/etc/eks/bootstrap.sh", "shop",
            "--apiserver-endpoint", setup.endpoint(), "--b64-cluster-ca", setup.authority(),
            "--dns-cluster-ip", "10.100.0.10", "--container-runtime", "containerd",
            "--kubelet-extra-args", &flags,
        ],
        vec!["/bin/systemctl", "daemon-reload"],
        vec!["/bin/systemctl", "restart", "kubelet"],
    ]);
    assert!(succeeded);
    assert_eq!(
        merged_config(&stubs),
        json!({"maxPods": 29, "kubeReserved": {"cpu": "250m", "memory": "574Mi"}})
    );
}

#[test]
#[ignore = "needs cloud-init, bash, jq and shellcheck"]
fn al2_tells_bootstrap_sh_of_ipv6_and_outposts() {
    let al2 = || Setup::unmanaged(json!({"amiFamily": "AmazonLinux2"}));
    for (setup, arguments) in [
        (
            al2().on_ipv6(),
            "fd00:1::a --container-runtime containerd --ip-family ipv6 --service-ipv6-cidr fd00:1::/108 --",
        ),
        (al2().on_outpost(), "containerd --enable-local-outpost true --cluster-id id-1 --"),
    ] {
        let call = boot(&cloud_config(&setup), "").0.calls()[0].join(" ");
        assert!(call.contains(arguments), "{call}");
    }
}

#[test]
#[ignore = "needs cloud-init, bash, jq and shellcheck"]
fn ubuntu_restarts_its_snap_unless_bootstrap_sh_fails() {
    let config = cloud_config(&Setup::managed(json!({"amiFamily": "UbuntuPro2404"})));
    let flags = format!("--node-labels={OWN_LABELS},{NODE_LABELS}");
    let call = vec![
        "/etc/eks/bootstrap.sh",
        "shop",
        "--dns-cluster-ip",
        "10.100.0.10",
        "--kubelet-extra-args",
        &flags,
    ];
    assert_eq!(
        boot(&config, "").0.calls(),
        [call.clone(), vec!["/bin/snap", "restart", "kubelet-eks"]]
    );
    let (stubs, succeeded) = boot(&config, "exit 3");
    assert_eq!(
        (stubs.calls(), succeeded),
        (vec![call.into_iter().map(String::from).collect()], false)
    );
}

#[test]
#[ignore = "needs cloud-init, bash, jq and shellcheck"]
fn an_override_finds_the_helpers_variables() {
    let script = "source /var/lib/cloud/scripts/eksctl/bootstrap.helper.sh\n\
        record \"$CLUSTER_NAME\" \"$CLUSTER_DNS\" \"$NODE_TAINTS\" \"$MAX_PODS\" \"$CONTAINER_RUNTIME\"\n\
        record \"$INSTANCE_ID\" \"$INSTANCE_LIFECYCLE\" \"$TOKEN\" \"$(get_metadata placement/region)\"\n\
        record \"${KUBELET_ARGS[@]}\" \"$(cat \"$KUBELET_EXTRA_CONFIG\")\"\n\
        cp \"$KUBELET_CONFIG\" \"$TMP_KUBE_CONF\"";
    let setup = Setup::unmanaged(
        json!({"amiFamily": "Ubuntu2204", "ami": "ami-1", "overrideBootstrapCommand": script}),
    );
    let (stubs, succeeded) = boot(&cloud_config(&setup), "");
    assert_eq!(
        stubs.calls(),
        [
            vec!["/bin/record", "shop", "10.100.0.10", "", "", "dockerd"],
            vec!["/bin/record", "i-1", "spot", "T", "us-west-2"],
            vec!["/bin/record", &format!("--node-labels={OWN_LABELS},{NODE_LABELS}"), "{}"],
        ]
    );
    assert!(succeeded);
}

#[test]
#[ignore = "needs cloud-init, bash and shellcheck"]
fn managed_al2_adds_max_pods_to_the_call_that_eks_makes() {
    let commands = ["echo a", "#!/usr/bin/python3\nprint(1)"];
    let setup = Setup::managed(
        json!({"amiFamily": "AmazonLinux2", "maxPodsPerNode": 20, "preBootstrapCommands": commands}),
    );
    let parts = consumers::cloud_init(&[setup.user_data()]).remove(0);
    assert_eq!([&parts[0].text, &parts[1].text], ["#!/bin/bash\necho a", commands[1]]);
    consumers::shellcheck(&parts[2].text);

    let stubs = Stubs::default();
    let script = stubs.path("bootstrap.sh").display().to_string();
    stubs.write("bootstrap.sh", 0o644, "  KUBELET_EXTRA_ARGS=$2\nKUBELET_EXTRA_ARGS=\"${KUBELET_EXTRA_ARGS:-}\"\necho \"$KUBELET_EXTRA_ARGS\"\n");
    run(&mut Command::new("bash"), parts[2].text.replace("/etc/eks/bootstrap.sh", &script));
    let printed =
        run(Command::new("bash").args([&script, "--kubelet-extra-args", "--max-pods=29"]), "");
    assert_eq!(printed, "--max-pods=29 --max-pods=20\n");
}

#[test]
#[ignore = "needs cloud-init"]
fn al2023_has_scripts_then_our_node_config_then_the_users() {
    let own =
        "ApiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {Kubelet: {flags: [--v=3]}}";
    let setup = Setup::unmanaged(json!({
        "preBootstrapCommands": ["echo é"], "overrideBootstrapCommand": own,
        "kubeletExtraConfig": {"clusterDNS": ["169.254.20.10"]}, "taints": [{"key": "a", "effect": "NoExecute"}],
    }))
    .on_outpost();
    let parts = consumers::cloud_init(&[setup.user_data()]).remove(0);
    assert_eq!(parts[0].text, "#!/bin/bash\necho é");
    assert_eq!(
        parts[1].document["spec"],
        json!({
            "cluster": {
                "name": "shop", "apiServerEndpoint": setup.endpoint(), "certificateAuthority": setup.authority(),
                "cidr": "10.100.0.0/16", "enableOutpost": true, "id": "id-1",
            },
            "kubelet": {
                "config": {"clusterDNS": ["169.254.20.10"]},
                "flags": [format!("--node-labels={OWN_LABELS}"), "--register-with-taints=a=:NoExecute"],
            },
        })
    );
    assert_eq!(parts[2].document["spec"], json!({"kubelet": {"flags": ["--v=3"]}}));
}

#[test]
#[ignore = "needs Python"]
fn bottlerocket_keeps_types_dotted_keys_and_repeated_taints() {
    let setup = Setup::unmanaged(json!({
        "amiFamily": "BottlerocketFips", "clusterDNS": "169.254.20.10", "ssh": {"publicKeyName": "ops"},
        "taints": [{"key": "a.b/c", "effect": "NoSchedule"}, {"key": "a.b/c", "effect": "NoExecute"}],
        "bottlerocket": {"settings": {"kubernetes": {"kube-api-qps": 30}}},
    }));
    assert_eq!(
        consumers::toml(&[setup.user_data()])[0]["settings"],
        json!({
            "host-containers": {"admin": {"enabled": true}},
            "kubernetes": {
                "api-server": setup.endpoint(), "cluster-certificate": setup.authority(), "cluster-name": "shop",
                "cluster-dns-ip": ["169.254.20.10"], "kube-api-qps": 30,
                "node-labels": {"alpha.eksctl.io/cluster-name": "shop", "alpha.eksctl.io/nodegroup-name": "web"},
                "node-taints": {"a.b/c": [":NoExecute", ":NoSchedule"]},
            },
        })
    );
}

/// What PowerShell prints for user data whose bootstrap script prints its parameters.
fn run_on_windows(setup: &Setup) -> Value {
    let stubs = Stubs::default();
    let parameters = "$EKSClusterName, $APIServerEndpoint, $Base64ClusterCA, $ServiceCIDR, $DNSClusterIP, $ContainerRuntime, $KubeletExtraArgs";
    let stub =
        format!("[CmdletBinding()] param({parameters})\n$PSBoundParameters | ConvertTo-Json");
    stubs.write("Amazon/EKS/Start-EKSBootstrap.ps1", 0o644, stub);
    let user_data = String::from_utf8(setup.user_data()).unwrap();
    let script =
        user_data.strip_prefix("<powershell>").unwrap().strip_suffix("</powershell>\n").unwrap();
    let mut powershell = consumers::powershell("& ([scriptblock]::Create(($input | Out-String)))");
    serde_json::from_str(&run(powershell.env("ProgramFiles", stubs.path("")), script)).unwrap()
}

#[test]
#[ignore = "needs PowerShell"]
fn windows_calls_the_images_script_or_gives_an_override_its_variables() {
    let mut group = json!({"amiFamily": "WindowsServer2022CoreContainer", "maxPodsPerNode": 14, "preBootstrapCommands": ["$before = 1"]});
    let setup = Setup::unmanaged(group.clone());
    assert_eq!(
        run_on_windows(&setup),
        json!({
            "EKSClusterName": "shop", "APIServerEndpoint": setup.endpoint(), "Base64ClusterCA": setup.authority(),
            "ServiceCIDR": "10.100.0.0/16", "DNSClusterIP": "10.100.0.10", "ContainerRuntime": "containerd",
            "KubeletExtraArgs": format!("--node-labels={OWN_LABELS} --max-pods=14"),
        })
    );
    group["overrideBootstrapCommand"] =
        "$before, $DNSClusterIP, $KubeletExtraArgsMap | ConvertTo-Json".into();
    assert_eq!(
        run_on_windows(&Setup::unmanaged(group)),
        json!([1, "10.100.0.10", {"node-labels": OWN_LABELS, "max-pods": "14"}])
    );
}
