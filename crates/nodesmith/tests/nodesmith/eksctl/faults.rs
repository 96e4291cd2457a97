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
        (unmanaged(settings(json!({"next-year": {"a": 1}}))), "warning: Bottlerocket has no setting `next-year`"),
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
