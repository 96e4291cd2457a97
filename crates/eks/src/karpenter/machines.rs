//! The labels by which a pool's requirements choose among instance types.

use nodesmith_karpenter::{Fact, MachineTypes};
use nodesmith_model::Machine;

use crate::catalog::{DeviceKind, InstanceType, InstanceTypes};

const PREFIX: &str = "karpenter.k8s.aws/instance-";

impl MachineTypes for InstanceTypes {
    type Type = InstanceType;

    const LISTING: &str = "aws ec2 describe-instance-types";

    fn find(&self, name: &str) -> Option<InstanceType> {
        self.find(name)
    }

    fn all(&self) -> Vec<InstanceType> {
        self.all().collect()
    }

    fn machine(of: &InstanceType) -> &Machine {
        &of.machine
    }

    fn has_facts_on(label: &str) -> bool {
        label.starts_with(PREFIX)
    }

    fn fact<'t>(of: &'t InstanceType, label: &str) -> Fact<'t> {
        let (family, size) = of.machine.name.split_once('.').unwrap_or_default();
        let device = |kind| of.device.as_ref().filter(|device| device.kind == kind);
        let (gpu, chip) = (|| device(DeviceKind::Gpu), || device(DeviceKind::Chip));
        let stated = |figure: u32| (figure > 0).then(|| figure.to_string().into());
        let value = match label.strip_prefix(PREFIX).unwrap_or_default() {
            "accelerator-count" => chip().map(|chip| chip.count.to_string().into()),
            "accelerator-manufacturer" => chip().map(|chip| chip.maker.clone()),
            "accelerator-name" => chip().map(|chip| chip.name.clone()),
            "capability-flex" => Some(family.contains("-flex").to_string().into()),
            "category" => category_and_generation(family).map(|(category, _)| category.into()),
            "cpu" => stated(of.machine.vcpus),
            "cpu-manufacturer" => Some(of.cpu_maker.clone()),
            "cpu-sustained-clock-speed-mhz" => Some(of.clock_mhz.to_string().into()),
            "ebs-bandwidth" => stated(of.ebs_mbps),
            "encryption-in-transit-supported" => Some(of.encrypts_in_transit.to_string().into()),
            "family" => Some(family.into()),
            "generation" => category_and_generation(family).map(|(_, number)| number.into()),
            "gpu-count" => gpu().map(|gpu| gpu.count.to_string().into()),
            "gpu-manufacturer" => gpu().map(|gpu| gpu.maker.clone()),
            "gpu-memory" => gpu().map(|gpu| gpu.memory_mib.to_string().into()),
            "gpu-name" => gpu().map(|gpu| gpu.name.clone()),
            "hypervisor" => Some(of.hypervisor.clone()),
            "local-nvme" => stated(of.local_nvme_gb),
            "memory" => Some(of.machine.memory_mib.to_string().into()),
            "network-bandwidth" => stated(of.network_mbps),
            "size" => Some(size.into()),
            "tenancy" => return Fact::OneOf(&["dedicated", "default"]),
            _ => return Fact::Unknown,
        };
        value.map_or(Fact::Absent, Fact::Is)
    }
}

/// `m7i` is generation 7 of `m`, and `u-6tb1` generation 1 of `u`.
fn category_and_generation(family: &str) -> Option<(&str, &str)> {
    let (category, rest) =
        family.split_at_checked(family.find(|c: char| !c.is_ascii_lowercase())?)?;
    let rest =
        rest.strip_prefix('-').and_then(|rest| rest.split_once("tb")).map_or(rest, |it| it.1);
    let generation = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    (!generation.is_empty()).then_some((category, generation))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_have_the_values_in_karpenters_reference() {
        for (name, label, value) in [
            ("g4dn.xlarge", "category", Some("g")),
            ("g4dn.xlarge", "gpu-name", Some("t4")),
            ("g4dn.xlarge", "local-nvme", Some("125")),
            ("g4dn.xlarge", "accelerator-count", None),
            ("g6f.large", "gpu-count", Some("0")),
            ("inf2.xlarge", "accelerator-manufacturer", Some("aws")),
            ("m7i-flex.large", "capability-flex", Some("true")),
            ("m7i-flex.large", "family", Some("m7i-flex")),
            ("m5.large", "gpu-count", None),
            ("u-6tb1.56xlarge", "generation", Some("1")),
            ("u7i-12tb.224xlarge", "generation", Some("7")),
        ] {
            let found = InstanceTypes::default().find(name).unwrap();
            let expected = value.map_or(Fact::Absent, |value| Fact::Is(value.into()));
            assert_eq!(
                InstanceTypes::fact(&found, &format!("{PREFIX}{label}")),
                expected,
                "{name}"
            );
        }
    }
}
