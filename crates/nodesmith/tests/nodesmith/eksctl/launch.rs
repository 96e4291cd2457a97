//! Launch templates and Terraform values.

use nodesmith::Export;
use nodesmith_formats::base64;

use super::*;

fn export(mut setup: Setup, export: Export) -> Result<Value, Diagnostics> {
    setup.options.export = Some(export);
    Ok(setup.try_render()?.export.unwrap())
}

fn template_data(mut setup: Setup) -> Value {
    setup.options.account.security_groups = vec!["sg-2".into()];
    setup.options.account.instance_profile = Some("node".into());
    export(setup, Export::LaunchTemplate).unwrap()["LaunchTemplateData"].take()
}

#[test]
fn a_self_managed_group_has_eksctls_defaults() {
    let setup = Setup::unmanaged(
        json!({"tags": {"team": "shop"}, "securityGroups": {"attachIDs": ["sg-1"]}}),
    );
    let tags = json!([
        {"Key": "Name", "Value": "shop-web-Node"},
        {"Key": "kubernetes.io/cluster/shop", "Value": "owned"},
        {"Key": "team", "Value": "shop"},
    ]);
    let tagged = ["instance", "volume", "network-interface"]
        .map(|kind| json!({"ResourceType": kind, "Tags": tags}));
    assert_eq!(
        template_data(setup.clone()),
        json!({
            "ImageId": "resolve:ssm:/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id",
            "InstanceType": "m5.large",
            "IamInstanceProfile": {"Name": "node"},
            "NetworkInterfaces": [{"DeviceIndex": 0, "NetworkCardIndex": 0, "Groups": ["sg-1", "sg-2"]}],
            "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 80, "VolumeType": "gp3", "Iops": 3000, "Throughput": 125}}],
            "MetadataOptions": {"HttpTokens": "required", "HttpPutResponseHopLimit": 2},
            "TagSpecifications": tagged,
            "UserData": base64::encode(setup.user_data()),
        })
    );
}

#[test]
fn a_managed_group_leaves_image_type_role_and_spot_to_eks() {
    let data = template_data(Setup::managed(json!({"spot": true, "disablePodIMDS": true})));
    let keys: Vec<_> = data.as_object().unwrap().keys().collect();
    assert_eq!(
        keys,
        ["BlockDeviceMappings", "MetadataOptions", "SecurityGroupIds", "TagSpecifications"]
    );
    assert_eq!(data["SecurityGroupIds"], json!(["sg-0a1b2c3d4e5f60000", "sg-2"]));
    assert_eq!(data["MetadataOptions"]["HttpPutResponseHopLimit"], 1);
}

#[test]
fn each_family_and_machine_has_its_image() {
    #[rustfmt::skip]
    let cases = [
        ("AmazonLinux2023", "g5g.xlarge", "eks/optimized-ami/1.34/amazon-linux-2023/arm64/nvidia/recommended/image_id", "AL2023_ARM_64_NVIDIA"),
        ("AmazonLinux2023", "inf2.xlarge", "eks/optimized-ami/1.34/amazon-linux-2023/x86_64/neuron/recommended/image_id", "AL2023_x86_64_NEURON"),
        ("AmazonLinux2", "g5.xlarge", "eks/optimized-ami/1.32/amazon-linux-2-gpu/recommended/image_id", "AL2_x86_64_GPU"),
        ("AmazonLinux2", "m7g.large", "eks/optimized-ami/1.32/amazon-linux-2-arm64/recommended/image_id", "AL2_ARM_64"),
        ("BottlerocketFips", "g5.xlarge", "bottlerocket/aws-k8s-1.34-nvidia-fips/x86_64/latest/image_id", "BOTTLEROCKET_x86_64_NVIDIA_FIPS"),
        ("WindowsServer2019FullContainer", "m5.large", "ami-windows-latest/Windows_Server-2019-English-Full-EKS_Optimized-1.34/image_id", "WINDOWS_FULL_2019_x86_64"),
        ("Ubuntu2204", "m5.large", "canonical/ubuntu/eks/22.04/1.34/stable/current/amd64/hvm/ebs-gp2/ami-id", "CUSTOM"),
        ("UbuntuPro2404", "m7g.large", "canonical/ubuntu/eks-pro/24.04/1.34/stable/current/arm64/hvm/ebs-gp3/ami-id", "CUSTOM"),
    ];
    for (family, machine, parameter, ami_type) in cases {
        let group = json!({"amiFamily": family, "instanceType": machine});
        assert_eq!(
            template_data(Setup::unmanaged(group.clone()))["ImageId"],
            format!("resolve:ssm:/aws/service/{parameter}")
        );
        assert_eq!(export(Setup::managed(group), Export::Terraform).unwrap()["ami_type"], ami_type);
    }
}

#[test]
fn efa_takes_every_card_and_a_capacity_block_its_reservation() {
    let data = template_data(Setup::unmanaged(json!({
        "instanceType": "p4d.24xlarge", "efaEnabled": true, "placement": {"groupName": "rack"},
        "capacityReservation": {"capacityReservationTarget": {"capacityReservationID": "cr-1"}},
        "instanceMarketOptions": {"marketType": "capacity-block"},
    })));
    let interface = |card, device| json!({"NetworkCardIndex": card, "DeviceIndex": device, "InterfaceType": "efa", "Groups": ["sg-2"]});
    assert_eq!(
        data["NetworkInterfaces"],
        json!([interface(0, 0), interface(1, 1), interface(2, 1), interface(3, 1)])
    );
    assert_eq!(
        data["CapacityReservationSpecification"],
        json!({"CapacityReservationTarget": {"CapacityReservationId": "cr-1"}})
    );
    assert_eq!(
        (&data["InstanceMarketOptions"]["MarketType"], &data["Placement"]["GroupName"]),
        (&json!("capacity-block"), &json!("rack"))
    );
}

#[test]
fn encrypting_bottlerocket_covers_both_disks() {
    let group = json!({"amiFamily": "Bottlerocket", "volumeType": "gp2", "volumeEncrypted": true, "volumeKmsKeyID": "k"});
    assert_eq!(
        template_data(Setup::unmanaged(group))["BlockDeviceMappings"],
        json!([
            {"DeviceName": "/dev/xvdb", "Ebs": {"VolumeSize": 80, "VolumeType": "gp2", "Encrypted": true, "KmsKeyId": "k"}},
            {"DeviceName": "/dev/xvda", "Ebs": {"VolumeType": "gp2", "Encrypted": true, "KmsKeyId": "k"}},
        ])
    );
}

#[test]
fn what_only_the_account_knows_is_asked_for_by_name() {
    let group = json!({"instanceType": "c5n.18xlarge", "efaEnabled": true, "ssh": {"allow": true}});
    let errors = export(Setup::unmanaged(group), Export::LaunchTemplate).unwrap_err();
    let mut options: Vec<_> = errors
        .iter()
        .map(|error| error.help.as_ref().unwrap().split('`').nth(1).unwrap())
        .collect();
    options.sort_unstable();
    assert_eq!(
        options,
        ["--instance-profile", "--key-pair", "--placement-group", "--security-group"]
    );
}
