//! The rules that hold only on EKS.

mod bottlerocket;
mod image;
mod machine;
mod scripts;
mod tags;

use nodesmith_model::{MachineChoice, Node, Origin, Report, Rule};

pub(crate) use self::bottlerocket::is_mistyped;
pub(crate) use self::machine::UNKNOWN_INSTANCE_TYPE;
pub(crate) use self::scripts::{BOOTSTRAP_SH_ON_AL2023, bootstrap_sh_call};
use crate::catalog::InstanceType;
use crate::node::Eks;

pub static RULES: &[&Rule] = &[
    &WRONG_CLUSTER,
    &crate::existing::nodeadm::INCOMPLETE_USER_DATA,
    &crate::migrate::AL2023_DIFFERENCE,
    &crate::migrate::NOT_CONVERTED,
    &bottlerocket::BOTTLEROCKET_SETTING,
    &image::FAMILY_NOT_OFFERED,
    &image::IMAGE_DOES_NOT_FIT,
    &machine::MAX_PODS_OVER_ADDRESSES,
    &machine::NO_EFA,
    &UNKNOWN_INSTANCE_TYPE,
    &BOOTSTRAP_SH_ON_AL2023,
    &USER_DATA_FORMAT,
    &tags::EC2_TAG,
];

pub(crate) static WRONG_CLUSTER: Rule = Rule {
    name: "wrong-cluster",
    reason: "The input and the facts given to `--cluster` are of different clusters. A node would \
             ask one cluster's API server to admit it under the other's name, and be refused.",
    example: "",
    can_be_allowed: true,
};

pub(crate) static USER_DATA_FORMAT: Rule = Rule {
    name: "user-data-format",
    reason: "Each image family reads its own format of user data. Given another, the node ignores \
             it or never joins.",
    example: "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata: {name: default}\n\
              spec:\n  role: shop-node\n  amiSelectorTerms: [{alias: bottlerocket@latest}]\n  \
              subnetSelectorTerms: [{tags: {tier: private}}]\n  \
              securityGroupSelectorTerms: [{name: shop-node}]\n  \
              userData: |\n    #!/bin/bash\n    echo hello\n",
    can_be_allowed: false,
};

/// Checks a node against the rules that hold only on EKS.
pub fn check(node: &Node<Eks>, report: &mut Report) {
    bottlerocket::check(node, report);
    image::check(node, report);
    machine::check(node, report);
    scripts::check(node, report);
    tags::check(node, report);
}

/// The first of a pool's types that has a fault, if that is a fault of the pool: a scheduler
/// needs only one type without it.
fn at_fault(
    node: &Node<Eks>,
    is_faulty: impl Fn(&InstanceType) -> bool,
) -> Option<(&InstanceType, &Origin)> {
    let types = &node.platform.instance_types;
    if node.machines.choice == MachineChoice::Fitting && !types.iter().all(&is_faulty) {
        return None;
    }
    let faulty = types.iter().find(|machine| is_faulty(machine))?;
    let named =
        node.platform.launch.instance_types.iter().find(|name| name.value == faulty.machine.name);
    Some((faulty, named.map_or(&node.machines.origin, |name| &name.origin)))
}
