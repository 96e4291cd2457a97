//! Whether the instance type has the network that the pool asks of it.

use nodesmith_model::{Delivery, Node, Origin, Report, Rule, Sourced, node_group_example};

use super::at_fault;
use crate::node::Eks;

pub(crate) static UNKNOWN_INSTANCE_TYPE: Rule = Rule {
    name: "unknown-instance-type",
    reason: "The type is misspelt or newer than nodesmith's catalog. Its image cannot be chosen \
             and its capacity is not checked.",
    example: node_group_example!("1.34", "instanceType: m6i.lagre"),
    can_be_allowed: true,
};

pub(super) static MAX_PODS_OVER_ADDRESSES: Rule = Rule {
    name: "max-pods-over-addresses",
    reason: "The VPC CNI gives each pod an address of one of the instance's network interfaces. \
             Pods past that number are scheduled and never start, unless prefix delegation or \
             another CNI is in use.",
    example: node_group_example!("1.34", "instanceType: t3.medium", "maxPodsPerNode: 110"),
    can_be_allowed: true,
};

pub(super) static NO_EFA: Rule = Rule {
    name: "no-efa",
    reason: "EC2 refuses to launch an instance with an Elastic Fabric Adapter that its type lacks.",
    example: node_group_example!("1.34", "instanceType: m6i.large", "efaEnabled: true"),
    can_be_allowed: true,
};

pub(super) fn check(node: &Node<Eks>, report: &mut Report) {
    if let Some(efa) = &node.platform.launch.efa
        && let Some((machine, origin)) = at_fault(node, |machine| machine.efa_interfaces == 0)
    {
        report
            .error(&NO_EFA, efa, format!("{} has no Elastic Fabric Adapter", machine.machine.name))
            .related(origin, "chosen here")
            .help("choose a type that has one, or turn EFA off")
            .for_lack_of(unwritten_fields(origin));
    }
    // With IPv6 every interface gets a prefix, and Windows counts its addresses differently.
    let is_ipv4 = node.cluster.service_ranges.iter().all(|range| range.addr().is_ipv4());
    if let Some(pods) = chosen_max_pods(node).filter(|_| is_ipv4 && !node.system.is_windows)
        && !node.platform.facts.delegates_prefixes
        && let Some((machine, chosen)) =
            at_fault(node, |machine| pods.value > machine.max_pods().into())
    {
        let (name, most) = (&machine.machine.name, machine.max_pods());
        let message = format!("max pods is {pods}, but {name} has addresses for {most}");
        report
            .warning(&MAX_PODS_OVER_ADDRESSES, &pods.origin, message)
            .help(format!("use at most {most}, or turn on the VPC CNI's prefix delegation"))
            .for_lack_of(unwritten_fields(chosen));
    }
}

/// The limit that the user set, where a flag beats the configuration file.
fn chosen_max_pods(node: &Node<Eks>) -> Option<Sourced<i64>> {
    let layers = || {
        node.kubelet.iter().rev().filter(|(by, _)| *by != Delivery::Image).map(|(_, layer)| layer)
    };
    if let Some(flag) = layers().find_map(|layer| layer.flags.get("max-pods")) {
        return Some(flag.origin.of(flag.parse().ok()?));
    }
    let field = layers().find_map(|layer| layer.config.get("maxPods"))?;
    Some(field.origin.of(field.as_integer()?))
}

/// The fields that would have named the machine, if it is only a default.
fn unwritten_fields(machine: &Origin) -> impl Iterator<Item = &'static str> {
    ["instanceType", "instanceTypes"].into_iter().filter(|_| !machine.is_written())
}
