//! Inputs of any size.

use nodesmith::{Input, Options};
use nodesmith_formats::base64;
use serde_json::json;

pub(crate) const CLUSTER: &str = include_str!("../../../../examples/eks/cluster.json");
pub(crate) const KARPENTER: &str = include_str!("../../../../examples/eks/karpenter.yaml");

/// Self-managed groups with labels and taints, in the families by turns.
pub(crate) fn eksctl(pools: usize, families: &[&str]) -> String {
    let group = |(index, family)| {
        format!(
            "  - name: pool-{index}\n    amiFamily: {family}\n    instanceType: m6i.large\n    desiredCapacity: 3\n    \
             labels:\n      role: workers\n      example.com/team: team-{index}\n    taints:\n      \
             - {{key: dedicated, value: team-{index}, effect: NoSchedule}}\n      \
             - {{key: example.com/starting, effect: NoExecute}}\n"
        )
    };
    let groups: String = families.iter().cycle().enumerate().take(pools).map(group).collect();
    format!(
        "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata:\n  name: shop\n  \
         region: us-west-2\n  version: \"1.32\"\nnodeGroups:\n{groups}"
    )
}

/// The example's class, and many copies of its pool.
pub(crate) fn karpenter(pools: usize) -> String {
    let is_pool = |document: &&str| document.contains("\nkind: NodePool");
    let (pool, class): (Vec<_>, Vec<_>) = KARPENTER.split("\n---\n").partition(is_pool);
    let copy = |index| pool.concat().replacen("  name: ", &format!("  name: copy-{index}-"), 1);
    (0..pools).map(copy).chain([class.concat()]).collect::<Vec<_>>().join("\n---\n")
}

/// One group with this many commands. 130 of them take it to the size limit.
pub(crate) fn with_commands(count: usize) -> String {
    let commands: String =
        (0..count).map(|n| format!("      - mkdir -p /data/{n} && sync\n")).collect();
    format!("{}    preBootstrapCommands:\n{commands}", eksctl(1, &["AmazonLinux2023"]))
}

/// The user data of an eksctl file's only group, in base64.
pub(crate) fn user_data(config: &str) -> String {
    let mut options = Options::default();
    options.cluster = Some(Input::new("cluster", CLUSTER));
    let rendered = nodesmith::render(&[Input::new("input", config)], &options).expect("no error");
    base64::encode(rendered.pools.first().and_then(|pool| pool.boot_data()).expect("user data"))
}

/// A Terraform plan that creates this many launch templates, of about 6 KB each.
pub(crate) fn terraform_plan(templates: usize) -> String {
    let values = json!({"instance_type": "m6i.large", "user_data": user_data(&with_commands(1))});
    let resource = |n, key: &str, content: &serde_json::Value| {
        json!({
            "address": format!("aws_launch_template.pool_{n}"), "mode": "managed",
            "type": "aws_launch_template", "name": format!("pool_{n}"), key: content,
        })
    };
    let each = |key, content| (0..templates).map(|n| resource(n, key, content)).collect::<Vec<_>>();
    let change = json!({"actions": ["create"], "before": null, "after": values, "after_unknown": {"id": true}});
    let plan = json!({
        "format_version": "1.2", "terraform_version": "1.9.0",
        "planned_values": {"root_module": {"resources": each("values", &values)}},
        "resource_changes": each("change", &change),
    });
    plan.to_string()
}

/// Stands in for each of AgentBaker's scripts, at about their average size.
pub(crate) fn script() -> String {
    (0..400)
        .map(|n| format!("# step {n}\nstep_{n}() {{ retry {} run \"$1\"; }}\n", n * n))
        .collect()
}
