//! Images and launch templates.

use nodesmith::Export;

use super::*;

fn template(mut setup: Setup) -> Value {
    setup.options.export = Some(Export::LaunchTemplate);
    setup.render().export.unwrap()["LaunchTemplateData"].take()
}

#[test]
fn an_alias_names_the_parameter_of_the_build_for_the_machine() {
    let al2023 = "eks/optimized-ami/1.34/amazon-linux-2023";
    for (alias, machine, path) in [
        ("al2023@latest", "m7g.large", format!("{al2023}/arm64/standard/recommended")),
        (
            "al2023@v20260209",
            "g5.xlarge",
            format!("{al2023}/x86_64/nvidia/amazon-eks-node-al2023-x86_64-nvidia-1.34-v20260209"),
        ),
        (
            "al2@v20250101",
            "m6g.large",
            "eks/optimized-ami/1.32/amazon-linux-2-arm64/amazon-eks-arm64-node-1.32-v20250101"
                .into(),
        ),
        (
            "bottlerocket@v1.50.0",
            "g5.xlarge",
            "bottlerocket/aws-k8s-1.34-nvidia/x86_64/1.50.0".into(),
        ),
        (
            "windows2022@latest",
            "m5.large",
            "ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1.34".into(),
        ),
    ] {
        let image = &template(Setup::new(alias, json!({})).on(machine))["ImageId"];
        assert_eq!(*image, format!("resolve:ssm:/aws/service/{path}/image_id"));
    }
}

#[test]
fn defaults_are_karpenters() {
    let mut data = template(Setup::new("bottlerocket@latest", json!({"tags": {"cost": "42"}})));
    let disk = |name, size| json!({"DeviceName": name, "Ebs": {"Encrypted": true, "VolumeSize": size, "VolumeType": "gp3"}});
    assert_eq!(data["BlockDeviceMappings"], json!([disk("/dev/xvda", 4), disk("/dev/xvdb", 20)]));
    let metadata =
        json!({"HttpEndpoint": "enabled", "HttpPutResponseHopLimit": 1, "HttpTokens": "required"});
    assert_eq!(data["MetadataOptions"], metadata);
    assert_eq!(data["InstanceMarketOptions"], json!({"MarketType": "spot"}));
    let tags: Vec<Value> =
        serde_json::from_value(data["TagSpecifications"][0]["Tags"].take()).unwrap();
    let tags: Vec<_> = tags
        .iter()
        .map(|tag| format!("{}={}", tag["Key"], tag["Value"]).replace('"', ""))
        .collect();
    assert_eq!(
        tags.join(" "),
        "cost=42 eks:eks-cluster-name=shop kubernetes.io/cluster/shop=owned"
    );
}

#[test]
fn the_classs_settings_carry_over() {
    let spec = json!({
        "associatePublicIPAddress": false,
        "blockDeviceMappings": [{"deviceName": "/dev/xvda", "ebs": {"volumeSize": "100G", "iops": 4000}}],
        "connectionTracking": {"udpTimeout": 45},
        "cpuOptions": {"nestedVirtualization": "enabled"},
        "ipPrefixCount": 2,
        "networkInterfaces": [
            {"networkCardIndex": 0, "deviceIndex": 0, "interfaceType": "interface"},
            {"networkCardIndex": 1, "deviceIndex": 0, "interfaceType": "efa-only"},
        ],
        "placementGroupSelector": {"id": "pg-1"},
    });
    let setup = Setup::new("al2023@latest", spec).on("p5.48xlarge").on_ipv6();
    let data = template(setup.requiring("karpenter.k8s.aws/instance-tenancy", &["dedicated"]));
    assert_eq!(data["BlockDeviceMappings"][0]["Ebs"], json!({"VolumeSize": 94, "Iops": 4000}));
    assert_eq!(data["CpuOptions"], json!({"NestedVirtualization": "enabled"}));
    assert_eq!(data["Placement"], json!({"GroupId": "pg-1", "Tenancy": "dedicated"}));
    let interfaces = json!([
        {
            "NetworkCardIndex": 0, "DeviceIndex": 0, "InterfaceType": "interface", "Groups": ["sg-1"],
            "AssociatePublicIpAddress": false, "ConnectionTrackingSpecification": {"UdpTimeout": 45},
            "Ipv6AddressCount": 1, "Ipv6PrefixCount": 2, "PrimaryIpv6": true,
        },
        {"NetworkCardIndex": 1, "DeviceIndex": 0, "InterfaceType": "efa-only", "Groups": ["sg-1"]},
    ]);
    assert_eq!(data["NetworkInterfaces"], interfaces);
}

#[test]
fn what_only_the_account_knows_comes_from_the_status_or_is_asked_for() {
    let spec = json!({
        "instanceProfile": null, "role": "node", "amiFamily": "AL2023",
        "amiSelectorTerms": [{"name": "own-*"}], "securityGroupSelectorTerms": [{"name": "node"}],
    });
    let mut setup = Setup::new("", spec).on("m7g.large");
    setup.options.export = Some(Export::LaunchTemplate);
    let asked = setup.try_render().unwrap_err();
    assert_eq!(asked.iter().map(|it| it.code).collect::<Vec<_>>(), ["missing-fact"; 3]);

    let image = |id, architecture| {
        let without_gpu =
            json!({"key": "karpenter.k8s.aws/instance-gpu-count", "operator": "DoesNotExist"});
        json!({"id": id, "requirements": [without_gpu, {"key": "kubernetes.io/arch", "operator": "In", "values": [architecture]}]})
    };
    setup.class["status"] = json!({
        "amis": [image("ami-1", "amd64"), image("ami-2", "arm64")],
        "capacityReservations": [{"id": "cr-1", "instanceType": "m7g.large", "reservationType": "capacity-block"}],
        "instanceProfile": "shop_123",
        "securityGroups": [{"id": "sg-9", "name": "node"}],
    });
    let data = template(setup.clone());
    assert_eq!(
        (&data["ImageId"], &data["IamInstanceProfile"]["Name"]),
        (&json!("ami-2"), &json!("shop_123"))
    );
    assert_eq!(data["NetworkInterfaces"][0]["Groups"], json!(["sg-9"]));
    assert_eq!(
        data["CapacityReservationSpecification"]["CapacityReservationTarget"]["CapacityReservationId"],
        "cr-1"
    );
    assert_eq!(data["InstanceMarketOptions"]["MarketType"], "capacity-block");
    assert!(setup.user_data().contains("karpenter.sh/capacity-type=reserved"));
    setup.options.export = None;
    assert_eq!(setup.on("g5.xlarge").try_render().unwrap_err()[0].code, "conflicting-settings");
}

#[test]
fn a_launched_claim_brings_its_type_image_and_efa() {
    let mut setup = Setup::new("al2023@latest", json!({}));
    let mut spec = setup.pool["spec"]["template"]["spec"].take();
    spec["resources"] = json!({"requests": {"cpu": 1, "vpc.amazonaws.com/efa": "4"}});
    let labels = json!({"node.kubernetes.io/instance-type": "p4d.24xlarge", "karpenter.sh/capacity-type": "on-demand"});
    setup.pool = json!({
        "apiVersion": "karpenter.sh/v1", "kind": "NodeClaim", "metadata": {"name": "web-1", "labels": labels},
        "spec": spec, "status": {"imageID": "ami-7"},
    });
    setup.options.machine = None;
    let data = template(setup);
    assert_eq!(
        (&data["InstanceType"], &data["ImageId"]),
        (&json!("p4d.24xlarge"), &json!("ami-7"))
    );
    assert_eq!(data["NetworkInterfaces"].as_array().unwrap().len(), 4);
    assert_eq!(data["InstanceMarketOptions"], Value::Null);
}

#[test]
fn a_template_has_nothing_by_which_karpenter_would_claim_its_instance() {
    let mut setup = Setup::new("al2023@latest", json!({}));
    setup.options.export = Some(Export::LaunchTemplate);
    let user_data = setup.user_data();
    assert!(user_data.contains("--node-labels=karpenter.sh/capacity-type=spot,team=shop\n"));
    assert!(user_data.contains("key: web") && !user_data.contains("unregistered"));
    assert!(!setup.render().export.unwrap().to_string().contains("karpenter"));
}
