//! Whether there is an image for the Kubernetes version and the machine.

use nodesmith_model::{MachineChoice, Node, Report, Rule, node_group_example};

use super::at_fault;
use crate::catalog::{Accelerator, InstanceType};
use crate::family::Family;
use crate::image::Variant;
use crate::node::{Bootstrap, Eks};

pub(super) static FAMILY_NOT_OFFERED: Rule = Rule {
    name: "family-not-offered",
    reason: "No image of this family is published for the Kubernetes version, so there is nothing \
             to launch. An image of your own is not judged.",
    example: node_group_example!("1.33", "amiFamily: AmazonLinux2"),
    can_be_allowed: true,
};

pub(super) static IMAGE_DOES_NOT_FIT: Rule = Rule {
    name: "image-does-not-fit",
    reason: "An image boots only on its own processor architecture, and a GPU or Neuron device \
             stays unused unless the image has its driver.",
    example: node_group_example!(
        "1.34",
        "amiFamily: WindowsServer2022CoreContainer",
        "instanceType: m7g.large"
    ),
    can_be_allowed: true,
};

pub(super) fn check(node: &Node<Eks>, report: &mut Report) {
    if node.machines.choice == MachineChoice::Blind {
        check_architectures(node, report);
    }
    if node.platform.custom_image.is_none() && node.platform.bootstrap != Bootstrap::OwnTemplate {
        check_offer(node, report);
        check_builds(node, report);
    }
}

fn check_offer(node: &Node<Eks>, report: &mut Report) {
    let (family, Some(version)) = (&node.platform.family, &node.kubernetes) else { return };
    let Some(offer) = family.offer().filter(|offer| !offer.covers(version.value)) else { return };
    let bound = if version.minor < offer.first {
        format!("it starts at 1.{}", offer.first)
    } else {
        format!("it ends at 1.{}", offer.last)
    };
    let others = std::iter::successors(Some(offer.instead), |other| Some(other.offer()?.instead));
    let fits = |other: &Family| other.offer().is_none_or(|offer| offer.covers(version.value));
    let instead = others.take(Family::ALL.len()).find(fits).unwrap_or(Family::AmazonLinux2023);
    let message = format!("{family} is not offered for Kubernetes {}: {bound}", version.release());
    report.error(&FAMILY_NOT_OFFERED, &family.origin, message).help(format!("use {instead}"));
}

fn check_architectures(node: &Node<Eks>, report: &mut Report) {
    let Some(first) = node.machines.types.first() else { return };
    if let Some((other, origin)) =
        at_fault(node, |other| other.machine.architecture != first.architecture)
    {
        let [other, first] = [&other.machine, first]
            .map(|machine| format!("{} is {}", machine.name, machine.architecture));
        report
            .error(&IMAGE_DOES_NOT_FIT, origin, format!("{other}, but {first}"))
            .help("give each architecture a group of its own");
    }
}

fn check_builds(node: &Node<Eks>, report: &mut Report) {
    const WITH_DRIVERS: &str = "use AmazonLinux2023 or Bottlerocket";
    let (family, os) = (&node.platform.family, node.platform.family.os());
    let lacking_driver = |accelerator| {
        at_fault(node, move |machine: &InstanceType| {
            machine.accelerator == Some(accelerator)
                && !Variant::new(os, machine).is_some_and(Variant::has_drivers)
        })
    };
    let lacks = |what, machine: &InstanceType| {
        format!("{family} has no {what} for {}", machine.machine.name)
    };
    if let Some((machine, origin)) = at_fault(node, |machine| Variant::new(os, machine).is_none()) {
        report
            .error(&IMAGE_DOES_NOT_FIT, origin, lacks("arm64 image", machine))
            .help("choose an x86 instance type");
    // Bottlerocket's standard build has the Neuron driver.
    } else if let Some((machine, origin)) =
        lacking_driver(Accelerator::Neuron).filter(|_| !os.is_bottlerocket())
    {
        report
            .error(&IMAGE_DOES_NOT_FIT, origin, lacks("Neuron driver", machine))
            .help(WITH_DRIVERS);
    } else if let Some((machine, origin)) = lacking_driver(Accelerator::Nvidia) {
        let help = format!("{WITH_DRIVERS}, or install the driver yourself");
        report.warning(&IMAGE_DOES_NOT_FIT, origin, lacks("NVIDIA driver", machine)).help(help);
    }
}
