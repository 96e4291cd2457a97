//! Each fault gives one diagnostic that names it.

use super::*;

fn findings(setup: &Setup) -> Vec<String> {
    let (inputs, options) = setup.arguments();
    let diagnostics =
        nodesmith::render(&inputs, &options).map_or_else(|errors| errors, |fine| fine.diagnostics);
    let line = |found: &nodesmith::Diagnostic| {
        format!("{}: {}; {}", found.severity, found.message, found.help.as_ref().unwrap())
    };
    diagnostics.iter().map(line).collect()
}

#[test]
fn one_mistake_gives_one_finding() {
    let (unmanaged, managed) = (Setup::unmanaged, Setup::managed);
    let windows = "WindowsServer2022CoreContainer";
    let settings =
        |settings| json!({"amiFamily": "Bottlerocket", "bottlerocket": {"settings": settings}});
    let node_config = |spec: Value| {
        let config =
            json!({"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": spec});
        json!({"overrideBootstrapCommand": config.to_string()})
    };
    let flags = |flags: &[&str]| node_config(json!({"kubelet": {"flags": flags}}));
    let call = |arguments: &str| {
        let script = format!("/etc/eks/bootstrap.sh {arguments}");
        json!({"amiFamily": "Ubuntu2404", "overrideBootstrapCommand": script})
    };
    #[rustfmt::skip]
    let cases = [
        (unmanaged(json!({"amiFamily": "ubuntu1804"})), "error: Ubuntu1804 is no longer offered for any Kubernetes version; use Ubuntu2404"),
        (unmanaged(json!({"amiFamily": "Ubuntu2004"})), "it ends at 1.29; use Ubuntu2204"),
        (unmanaged(json!({"amiFamily": "Ubuntu2604"})), "it starts at 1.35; use Ubuntu2404"),
        (unmanaged(json!({"amiFamily": "Botlerocket"})), "did you mean `Bottlerocket`?"),
        (unmanaged(json!({"amiFamily": 2, "ami": "ami-1"})), "`amiFamily` must be text"),
        (unmanaged(json!({"ami": "ami-1"})), "a custom image needs `amiFamily`"),
        (unmanaged(json!({"ami": "ami-1", "amiFamily": "Ubuntu2404"})), "needs `overrideBootstrapCommand`"),
        (unmanaged(json!({"iam": {"withAddonPolicies": {"autoScalr": true}}})), "did you mean `autoScaler`?"),
        (unmanaged(json!({"instancetype": "m6i.large"})), "warning: `instancetype` is read as `instanceType`"),
        (unmanaged(json!({"instanceType": "m6i.lagre"})), "did you mean `m6i.large`?"),
        (unmanaged(json!({"maxPodsPerNode": -1})), "`maxPodsPerNode` cannot be -1"),
        (unmanaged(json!({"taints": {"a": "b:NO_SCHEDULE"}})), "did you mean `NoSchedule`?"),
        (unmanaged(json!({"kubeletExtraConfig": {"clusterDomain": "x"}})), "`clusterDomain` cannot be set in `kubeletExtraConfig`"),
        (unmanaged(json!({"overrideBootstrapCommand": "#!/bin/bash\nls"})), "a NodeConfig, not a script"),
        (unmanaged(json!({"containerRuntime": "dockerd"})), "use one of `containerd`"),
        (unmanaged(json!({"minSize": 3, "maxSize": 2})), "`minSize` 3 is above `maxSize` 2"),
        (unmanaged(json!({"volumeIOPS": 100})), "use 3000 to 16000"),
        (unmanaged(json!({"spot": true})), "`spot` is only for groups under `managedNodeGroups`"),
        (unmanaged(json!({"amiFamily": windows, "preBootstrapCommands": ["</PowerShell>"]})), "EC2 ends the script"),
        (unmanaged(json!({"amiFamily": windows})).on_ipv6(), "cannot join an IPv6 cluster"),
        (unmanaged(json!({"amiFamily": "Bottlerocket"})).on_outpost(), "takes only Amazon Linux"),
        (unmanaged(json!({"amiFamily": "Ubuntu2404", "instanceType": "inf2.xlarge"})), "no Neuron driver"),
        (unmanaged(settings(json!({"kubernetes": {"max-pods": 20}}))), "use the group's `maxPodsPerNode`"),
        (unmanaged(settings(json!({"kernel": {"sysctl": {"vm.swappiness": 1}}}))), "only as text"),
        (unmanaged(settings(json!({"motd": null}))), "cannot be empty"),
        (unmanaged(settings(json!({"host-containers": {"admin": {"enable": true}}}))), "error: Bottlerocket has no setting `enable`"),
        (unmanaged(settings(json!({"next-year": {"a": 1}}))), "error: Bottlerocket has no setting `next-year`"),
        (unmanaged(settings(json!({"kubernetes": {"kube-api-qps": "20"}}))), "`kube-api-qps` only as a whole number"),
        (unmanaged(settings(json!({"kubernetes": {"eviction-hard": {"memory": {"available": "5%"}}}}))), "`memory.available` only as text"),
        (unmanaged(settings(json!({"kernel": {"lockdown": "on"}}))), "`lockdown` only as one of"),
        (unmanaged(settings(json!({"bootstrap-containers": {"a": {"user-data": "#!/bin/sh"}}}))), "`user-data` only as base64"),
        (unmanaged(flags(&["--fail-swap-on false"])), "error: `--fail-swap-on` is a switch"),
        (unmanaged(flags(&["--root-dir", "-v2"])), "error: `--root-dir` has no value"),
        (unmanaged(flags(&["-max-pods 20"])), "write `--max-pods`"),
        (unmanaged(flags(&["--no-such"])), "has no flag `--no-such`"),
        (unmanaged(flags(&["--register-with-taints=a:NoSchedule", "--register-with-taints=b:NoSchedule"])), "replaces the earlier one"),
        (unmanaged(node_config(json!({"featureGates": {"InstanceIDNodeName": true}}))), "did you mean `InstanceIdNodeName`?"),
        (unmanaged(node_config(json!({"cluster": {"name": "other"}}))), "this is for `other`"),
        (unmanaged(node_config(json!({"cluster": {"certificateAuthority": "-"}}))), "in `certificateAuthority`"),
        (unmanaged(call("shop --kubelet-extra-args \"--node-labels=$NODE_LABELS,k8s.io/a=b\"")), "`k8s.io/a`"),
        (unmanaged(call("shop --kubelet-extra-args --network-plugin=cni")), "error: the kubelet flag `--network-plugin`"),
        (unmanaged(call("other")), "this is for `other`"),
        (unmanaged(json!({"amiFamily": "Ubuntu2404", "taints": {"a": "NoSchedule"}, "overrideBootstrapCommand": "/etc/eks/bootstrap.sh shop"})), "`taints` has no effect"),
        (unmanaged(json!({"preBootstrapCommands": [format!(": {}", "x".repeat(16_000))]})), "the user data of `web` is 17"),
        (unmanaged(json!({})).with_fact("name", json!("other")), "this file is for `shop`, but the facts are of `other`"),
        (unmanaged(json!({})).with_fact("endpoint", Value::Null), "run `aws eks describe-cluster --name shop --region us-west-2"),
        (unmanaged(json!({})).with_fact("endpoint", json!("https://a,b")), "is not an API server's URL"),
        (managed(json!({"labels": {"node-role.kubernetes.io/web": ""}})), "node-role.kubernetes.io/web"),
        (managed(json!({"clusterDNS": "10.100.0.10"})), "`clusterDNS` is only for groups under `nodeGroups`"),
        (managed(json!({"instanceTypes": ["m6i.large", "m7g.large"]})), "m7g.large is arm64, but m6i.large is amd64"),
        (managed(json!({"launchTemplate": {"id": "lt-1"}, "volumeSize": 9})), "cannot be set beside `launchTemplate`"),
        (managed(json!({"amiFamily": windows, "ami": "ami-1"})), "`ami` cannot be set on a managed Windows group"),
        (managed(json!({"preBootstrapCommands": [format!(": {}", "x".repeat(15_000))]})), "warning: the user data of `web`"),
    ];
    for (setup, expected) in cases {
        let found = findings(&setup);
        assert!(
            found.len() == 1 && found[0].contains(expected),
            "wanted {expected:?}, got {found:#?}"
        );
    }
}

#[test]
fn all_of_a_files_faults_come_in_one_run_at_their_lines() {
    let config = EXAMPLE
        .replace("version: \"1.34\"", "version: 1.30")
        .replace("volumeSize: 200", "volumeSize: 200Gi")
        .replace("tier: web", "tier: web!")
        .replace("spot: true", "spto: true");
    let errors = nodesmith::render(&[Input::new("f", config)], &Options::default()).unwrap_err();
    let places = errors.iter().map(|error| (error.location.as_ref().unwrap(), error.code));
    assert_eq!(
        places.map(|(at, code)| (at.line, at.column, code)).collect::<Vec<_>>(),
        [
            (4, 9, "missing-fact"),
            (6, 12, "wrong-type"),
            (11, 20, "label-syntax"),
            (20, 17, "wrong-type"),
            (42, 5, "unknown-field")
        ]
    );
}

#[test]
fn a_fault_in_an_override_is_shown_at_its_own_line() {
    let config = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: shop}\nmanagedNodeGroups:\n\
        - name: web\n  overrideBootstrapCommand: |\n    apiVersion: node.eks.aws/v1alpha1\n    kind: NodeConfig\n\
        \x20   spec:\n      containerd:\n        config: |\n          a = 1\n          b = = 2\n";
    let errors = nodesmith::render(&[Input::new("f", config)], &Options::default()).unwrap_err();
    let at = errors[0].location.as_ref().unwrap();
    assert_eq!((errors.len(), errors[0].code, at.line, at.column), (1, "syntax", 13, 15));
}

#[test]
fn a_fault_that_fifty_pools_inherit_is_reported_once() {
    let heirs: String = (1..50).map(|n| format!("- {{<<: *base, name: pool-{n}}}\n")).collect();
    let config = format!(
        "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {{name: shop}}\nnodeGroups:\n\
         - &base {{name: base, labels: {{k8s.io/a: b}}, volumeSise: 1}}\n{heirs}"
    );
    let checked = nodesmith::check(&[Input::new("f", config)], &Options::default());
    let codes: Vec<_> = checked.diagnostics.iter().map(|found| found.code).collect();
    assert_eq!((checked.pools, codes), (50, vec!["restricted-label", "unknown-field"]));
}

#[test]
fn the_rest_of_the_file_bears_on_its_groups() {
    let codes = |top: &str, group: &str| {
        let config = format!(
            "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\n\
             metadata: {{name: shop, version: '1.33'}}\n{top}\nnodeGroups: [{{name: web, {group}}}]"
        );
        let checked = nodesmith::check(&[Input::new("f", config)], &Options::default());
        checked.diagnostics.iter().map(|found| found.code).collect::<Vec<_>>().join(" ")
    };
    let cni = |state| {
        format!(
            "addons: [{{name: vpc-cni, configurationValues: 'env: {{ENABLE_PREFIX_DELEGATION: \"{state}\"}}'}}]"
        )
    };
    assert_eq!(codes(&cni(true), "maxPodsPerNode: 110"), "");
    assert_eq!(codes(&cni(false), "maxPodsPerNode: 110"), "max-pods-over-addresses");
    let private = "privateCluster: {enabled: true}";
    assert_eq!(codes(private, "privateNetworking: true"), "");
    assert_eq!(codes(private, ""), "conflicting-settings");
    let al2 = "amiFamily: AmazonLinux2, ami: ami-1, overrideBootstrapCommand: join";
    assert_eq!(codes("", al2), "conflicting-settings");
}
