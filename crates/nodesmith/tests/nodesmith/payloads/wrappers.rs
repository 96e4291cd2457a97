//! What the clouds' command lines print.

use nodesmith_formats::base64;
use serde_json::json;

use super::*;

#[test]
fn each_version_of_a_launch_template_is_a_pool() {
    let version = |number: u8, data: Value| json!({"LaunchTemplateName": "web", "VersionNumber": number, "LaunchTemplateData": data});
    let partial = base64::encode(multipart(&[(NODE_CONFIG, &node_config("kubelet: {}"))]));
    let output = json!({"LaunchTemplateVersions": [
        version(1, json!({"UserData": base64::encode(complete_node_config()), "InstanceType": "m6i.large"})),
        version(2, json!({"UserData": partial, "ImageId": "ami-1"})),
        version(3, json!({"UserData": partial})),
        version(4, json!({"UserData": base64::encode("#!/bin/sh\nid")})),
        version(5, json!({"UserData": "#!/bin/sh"})),
    ]});
    let checked = check(output.to_string());
    let expected = [
        "error invalid-value input:1",
        "error incomplete-user-data input › web:2 › part 1:1",
        "warning incomplete-user-data input › web:3 › part 1:1",
    ];
    assert_eq!(findings(&checked), expected);
    assert_eq!((checked.pools, checked.passed_over.len()), (3, 1));
    assert_eq!(settings(output.to_string())["kubelet maxPods"], 29);
}

#[test]
fn an_instances_user_data_is_read_however_it_was_queried() {
    let data = base64::encode(complete_node_config());
    let whole = json!({"InstanceId": "i-1", "UserData": {"Value": data}});
    for output in [
        format!("{whole:#}"),
        format!("\"{data}\"\n"),
        format!("{} \r\n", data.replacen("", " \n", 9)),
    ] {
        assert_eq!(settings(output)["cluster name"], "shop");
    }
}

#[test]
fn aks_pools_are_checked_as_the_azure_cli_lists_them() {
    let pool = |name: &str, high: u8| {
        json!({
            "name": name, "type": "Microsoft.ContainerService/managedClusters/agentPools",
            "vmSize": "Standard_D4s_v5", "orchestratorVersion": "1.33", "osType": "Linux", "osSku": "AzureLinux",
            "maxPods": 50, "nodeLabels": {"tier": "web"}, "nodeTaints": ["a=b:NoSchedule"], "tags": null,
            "kubeletConfig": {"imageGcHighThreshold": high, "containerLogMaxSizeMb": 20, "podMaxPids": null},
            "linuxOsConfig": {"sysctls": {"netIpv4TcpkeepaliveIntvl": 30, "netIpv4TcpTwReuse": false, "vmSwappiness": null}},
        })
    };
    let output = json!([pool("good", 90), pool("bad", 70)]).to_string();
    assert_eq!(findings(&check(output.clone())), ["error kubelet-conflict input:1"]);
    let node = settings(output);
    let names = [
        "node os",
        "kubelet maxPods",
        "kubelet containerLogMaxSize",
        "labels tier",
        "taints a:NoSchedule",
        "system sysctl.net.ipv4.tcp_keepalive_intvl",
        "system sysctl.net.ipv4.tcp_tw_reuse",
    ];
    assert_eq!(
        json!(names.map(|name| &node[name])),
        json!(["azure-linux", 50, "20M", "web", "b", "30", "0"])
    );
}
