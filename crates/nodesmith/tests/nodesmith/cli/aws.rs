//! AWS's own models and OpenTofu accept what `render` prints.

use nodesmith_testbed::run;
use serde_json::json;

use super::*;

const EVERY_OPTION: &str = "
  - name: full
    instanceType: p4d.24xlarge
    efaEnabled: true
    ebsOptimized: true
    enableDetailedMonitoring: true
    enclaveEnabled: true
    cpuCredits: standard
    ssh: {publicKeyName: ops}
    additionalVolumes: [{volumeName: /dev/xvdc, volumeType: io2, snapshotID: snap-1}]
    capacityReservation: {capacityReservationTarget: {capacityReservationID: cr-1}}
    instanceMarketOptions: {marketType: capacity-block}

managedNodeGroups:";

#[test]
#[ignore = "needs botocore and moto"]
fn botocore_and_moto_accept_every_launch_template() {
    let folder = Folder::new()
        .with("eksctl.yaml", EXAMPLE.replace("\nmanagedNodeGroups:", EVERY_OPTION))
        .with("karpenter.yaml", include_str!("../../../../../examples/eks/karpenter.yaml"));
    let options = "--cluster cluster.json -o launch-template --security-group sg-1 --instance-profile node --placement-group rack";
    for inputs in
        ["eksctl.yaml --out-dir out", "karpenter.yaml --machine m7i.large --out-dir out/karpenter"]
    {
        let outcome = folder.run(&format!("render {inputs} {options}"));
        assert_eq!(outcome.status, 0, "{}", outcome.said);
    }
    let script = project_root().join("crates/testbed/consumers/create_launch_templates.py");
    let created = run(Command::new("python3").arg(script).arg(folder.0.path("out")), "");
    assert!(
        created.lines().count() > 6 && created.contains("eksctl-shop-nodegroup-full\n"),
        "{created}"
    );
}

#[test]
#[ignore = "needs OpenTofu, and its external provider in TOFU_PLUGINS"]
fn opentofu_runs_nodesmith_as_an_external_data_source() {
    let module = r#"
        data "external" "batch" {
          program = ["PROGRAM", "render", "eksctl.yaml", "--pool", "batch", "-o", "terraform"]
        }
        locals { batch = data.external.batch.result }
        output "node_group" {
          value = {
            ami_type       = local.batch.ami_type
            capacity_type  = local.batch.capacity_type
            instance_types = jsondecode(local.batch.instance_types)
            tier           = jsondecode(local.batch.labels).tier
            taints         = jsondecode(local.batch.taints)
            has_max_pods   = strcontains(base64decode(local.batch.user_data), "maxPods: 40")
          }
        }"#;
    let folder = Folder::new().with("main.tf", module.replace("PROGRAM", PROGRAM));
    let tofu = |line: &str| {
        run(Command::new("tofu").args(line.split(' ')).current_dir(folder.0.path("")), "")
    };
    tofu(&format!("init -plugin-dir={}", std::env::var("TOFU_PLUGINS").unwrap()));
    tofu("apply -auto-approve");
    assert_eq!(
        serde_json::from_str::<Value>(&tofu("output -json node_group")).unwrap(),
        json!({
            "ami_type": "AL2023_x86_64_STANDARD", "capacity_type": "SPOT", "tier": "batch", "has_max_pods": true,
            "instance_types": ["m6i.2xlarge", "m6a.2xlarge"],
            "taints": [{"key": "spot", "value": "true", "effect": "PREFER_NO_SCHEDULE"}],
        })
    );
}
