//! The payloads, as the programs on a node read them.

use std::process::Command;

use nodesmith_testbed::generate::{awkward_text, samples};
use nodesmith_testbed::{Stubs, consumers, run};

use super::*;

const SCRIPT: &str = "#!/bin/bash\necho 'héllo'\n";

fn kubelet() -> Value {
    json!({
        "cpuCFSQuota": false,
        "evictionHard": {"memory.available": "5%", "nodefs.available": "10%"},
        "imageGCHighThresholdPercent": 90,
        "kubeReserved": {"cpu": "200m"},
    })
}

fn flags(max_pods: u32) -> String {
    format!(
        "--node-labels={LABELS} \
         --register-with-taints=karpenter.sh/unregistered=:NoExecute,web=only:NoSchedule \
         --cpu-cfs-quota=false --eviction-hard=\"memory.available<5%,nodefs.available<10%\" \
         --image-gc-high-threshold=90 --kube-reserved=cpu=200m --max-pods={max_pods}"
    )
}

#[test]
#[ignore = "needs cloud-init"]
fn al2023_has_the_users_parts_and_then_a_node_config() {
    let own = node_config("kubelet: {flags: [--v=4]} # kept");
    let parts =
        [format!("application/node.eks.aws\n\n{own}"), format!("text/x-shellscript\n\n{SCRIPT}")];
    let payloads = [message(&[&parts[0], &parts[1]]), own.clone(), SCRIPT.into()].map(|user_data| {
        let spec = json!({"userData": user_data, "kubelet": {"maxParallelImagePulls": 3}, "instanceStorePolicy": "RAID0"});
        Setup::new("al2023@latest", spec).user_data()
    });
    let expected = [&[own.as_str(), SCRIPT][..], &[&own], &[SCRIPT]];
    for (parts, texts) in consumers::cloud_init(&payloads).iter().zip(expected) {
        let (ours, users) = parts.split_last().unwrap();
        assert_eq!(users.iter().map(|part| &part.text).collect::<Vec<_>>(), texts);
        assert!(
            users
                .iter()
                .all(|part| (part.content_type == "text/x-shellscript") == (part.text == SCRIPT))
        );
        let spec = &ours.document["spec"];
        assert_eq!(
            (&spec["cluster"]["name"], &spec["cluster"]["cidr"]),
            (&json!("shop"), &json!("10.100.0.0/16"))
        );
        assert_eq!(spec["instance"], json!({"localStorage": {"strategy": "RAID0"}}));
        let config = json!({
            "clusterDNS": ["10.100.0.10"], "maxParallelImagePulls": 3, "maxPods": 29,
            "registerWithTaints": [
                {"key": "karpenter.sh/unregistered", "effect": "NoExecute"},
                {"key": "web", "value": "only", "effect": "NoSchedule"},
            ],
        });
        assert_eq!(
            spec["kubelet"],
            json!({"config": config, "flags": [format!("--node-labels={LABELS}")]})
        );
    }
}

#[test]
#[ignore = "needs cloud-init, bash and shellcheck"]
fn al2_runs_the_users_script_and_then_bootstrap_sh() {
    let spec = json!({"userData": SCRIPT, "kubelet": kubelet(), "instanceStorePolicy": "RAID0"});
    let parts =
        consumers::cloud_init(&[Setup::new("al2@latest", spec).on_ipv6().user_data()]).remove(0);
    assert_eq!((parts.len(), parts[0].text.as_str()), (2, SCRIPT));
    consumers::shellcheck(&parts[1].text);

    let stubs = Stubs::default();
    stubs.program("/etc/eks/bootstrap.sh", "");
    stubs.write("/var/log/user-data.log", 0o644, "");
    let rooted = |script: String, path| script.replace(path, stubs.path(path).to_str().unwrap());
    let script = ["/etc/eks/bootstrap.sh", "/var/log/user-data.log"]
        .into_iter()
        .fold(parts[1].text.clone(), rooted);
    run(&mut Command::new("bash"), script);
    let facts = &serde_json::from_str::<Value>(CLUSTER).unwrap()["cluster"];
    #[rustfmt::skip]
    assert_eq!(stubs.calls(), [[
        "/etc/eks/bootstrap.sh", "shop",
        "--apiserver-endpoint", facts["endpoint"].as_str().unwrap(),
        "--b64-cluster-ca", facts["certificateAuthority"]["data"].as_str().unwrap(),
        "--ip-family", "ipv6",
        "--dns-cluster-ip", "fd00:1::a",
        "--use-max-pods", "false",
        "--kubelet-extra-args", &flags(29),
        "--local-disks", "raid0",
    ]]);
}

#[test]
#[ignore = "needs cloud-init"]
fn al2_keeps_a_parts_headers_and_undoes_its_encoding() {
    let part = "text/x-shellscript\nContent-Disposition: attachment;\n filename=\"first.sh\"\n\
                Content-Transfer-Encoding: base64\n\nIyEvYmluL3NoCmlkCg==";
    let user_data = Setup::new("al2@latest", json!({"userData": message(&[part])})).user_data();
    assert!(user_data.contains("\nContent-Disposition: attachment; filename=\"first.sh\"\n"));
    assert_eq!(consumers::cloud_init(&[user_data])[0][0].text, "#!/bin/sh\nid\n");
}

#[test]
#[ignore = "needs Python"]
fn bottlerocket_lays_karpenters_settings_over_the_users() {
    let user_data = "[settings.kubernetes]\ncluster-name = 'other'\nkube-api-qps = 30\nmax-pods = 5\nunheard-of = 1\n\
                     [settings.kubernetes.node-labels]\nteam = 'other'\n'example.com/own' = 'kept'\n\
                     [settings.kubernetes.node-taints]\nold = ['x:NoSchedule']\n\
                     [settings.kubernetes.kube-reserved]\nmemory = '1Gi'\n\
                     [settings.kubernetes.system-reserved]\nmemory = '100Mi'\n\
                     [settings.kernel.sysctl]\n'vm.swappiness' = '1'\n";
    let spec = json!({"userData": user_data, "kubelet": kubelet(), "instanceStorePolicy": "RAID0"});
    let payloads = ["bottlerocket@latest", "bottlerocket@v1.45.0"]
        .map(|it| Setup::new(it, spec.clone()).user_data());
    let [new, old] = &consumers::toml(&payloads)[..] else { panic!() };
    let facts = &serde_json::from_str::<Value>(CLUSTER).unwrap()["cluster"];
    let mut labels: serde_json::Map<_, _> = LABELS
        .split(',')
        .map(|it| it.split_once('=').unwrap())
        .map(|(k, v)| (k.into(), v.into()))
        .collect();
    labels.insert("example.com/own".into(), "kept".into());
    let commands = json!([
        ["apiclient", "ephemeral-storage", "init"],
        ["apiclient", "ephemeral-storage", "bind"]
    ]);
    let settings = json!({
        "bootstrap-commands": {"000-mount-instance-storage": {"commands": commands, "essential": true, "mode": "always"}},
        "kernel": {"sysctl": {"vm.swappiness": "1"}},
        "kubernetes": {
            "api-server": facts["endpoint"],
            "cluster-certificate": facts["certificateAuthority"]["data"],
            "cluster-dns-ip": "10.100.0.10",
            "cluster-name": "shop",
            "cpu-cfs-quota-enforced": false,
            "eviction-hard": {"memory.available": "5%", "nodefs.available": "10%"},
            "image-gc-high-threshold-percent": "90",
            "kube-api-qps": 30,
            "kube-reserved": {"cpu": "200m"},
            "max-pods": 29,
            "node-labels": labels,
            "node-taints": {"karpenter.sh/unregistered": [":NoExecute"], "web": ["only:NoSchedule"]},
            "system-reserved": {"memory": "100Mi"},
        },
    });
    assert_eq!(new["settings"], settings);
    assert_eq!(
        old["settings"]["bootstrap-commands"]["000-mount-instance-storage"]["commands"][1][3],
        "--dirs"
    );
}

#[test]
#[ignore = "needs PowerShell"]
fn windows_runs_the_users_commands_and_then_the_bootstrap_script() {
    let spec = json!({"userData": "Write-Output 'first'", "kubelet": kubelet()});
    let user_data = Setup::new("windows2022@latest", spec).user_data();
    let script =
        user_data.strip_prefix("<powershell>").unwrap().strip_suffix("</powershell>\n").unwrap();
    let stubs = Stubs::default();
    stubs.write("/Amazon/EKS/Start-EKSBootstrap.ps1", 0o644, "$args");
    let printed = run(consumers::powershell(script).env("ProgramFiles", stubs.path("/")), "");
    let lines: Vec<_> = printed.lines().collect();
    assert_eq!(lines[..3], ["first", "-EKSClusterName", "shop"]);
    assert_eq!(lines[7..], ["-DNSClusterIP", "10.100.0.10", "-KubeletExtraArgs", &flags(110)]);
}

#[test]
#[ignore = "needs cloud-init"]
fn any_script_arrives_as_written_but_for_carriage_returns() {
    let scripts = samples(awkward_text(), 150)
        .into_iter()
        .map(|text| format!("#!/bin/sh\n: <<'END'\n{text}\nEND\n"));
    let rendered = scripts.filter_map(|script| {
        let user_data = message(&[&format!("text/x-shellscript\n\n{script}")]);
        let pool = Setup::new("al2023@latest", json!({"userData": user_data})).try_render().ok()?;
        Some((script.replace('\r', ""), pool.boot_data()?.to_vec()))
    });
    let (scripts, payloads): (Vec<_>, Vec<_>) = rendered.unzip();
    assert!(scripts.len() > 130);
    for (script, parts) in scripts.iter().zip(consumers::cloud_init(&payloads)) {
        assert_eq!((&parts[0].text, parts.len()), (script, 2));
    }
}
