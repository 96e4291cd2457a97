//! What `az vm list-skus` prints.

use std::str::FromStr;

use nodesmith_formats::{Dialect, KeySpelling, Value, record};
use nodesmith_model::{Architecture, Invalid, Machine, Report, Sourced, quoted};

use super::{Capabilities, EphemeralDisk, Generations, Placement, VmSize};

/// How the output of `az` is read.
pub const AZURE_CLI: Dialect =
    Dialect { owner: "the Azure CLI", keys: KeySpelling::AnyCase, unknown_fields: None };

record! {
    struct Sku {
        resource_type: String = "resourceType",
        name: String = "name",
        capabilities: Vec<Capability> = "capabilities",
    }
    required ["resourceType", "name"]
}

record! { struct Capability { name: String = "name", value: Sourced<String> = "value" } }

/// The VM sizes among the SKUs. The REST API's reply, which has them under `value`, is read too.
pub(super) fn read(output: Value<'_>, report: &mut Report) -> Vec<VmSize> {
    let list = output.get("value").unwrap_or(output);
    let skus: Vec<Sku> = AZURE_CLI.read(list, report).unwrap_or_default();
    let sizes = skus.iter().filter(|sku| sku.resource_type == "virtualMachines");
    sizes.filter_map(|sku| sku.size(report)).collect()
}

impl Sku {
    fn size(&self, report: &mut Report) -> Option<VmSize> {
        let is_arm = self.has("CpuArchitectureType", "Arm64");
        let machine = Machine {
            name: self.name.clone().into(),
            architecture: if is_arm { Architecture::Arm64 } else { Architecture::Amd64 },
            vcpus: self.number("vCPUs", report)?,
            memory_mib: mebibytes(self.number("MemoryGB", report)?),
            gpus: self.number("GPUs", report).unwrap_or(0),
        };
        let capabilities = Capabilities {
            generations: match ["V1", "V2"].map(|word| self.has("HyperVGenerations", word)) {
                [true, true] => Generations::Both,
                [false, true] => Generations::Second,
                [_, false] => Generations::First,
            },
            ephemeral_disk: self.ephemeral_disk(report),
            premium_storage: self.has("PremiumIO", "True"),
            accelerated_networking: self.has("AcceleratedNetworkingEnabled", "True"),
            spot: self.has("LowPriorityCapable", "True"),
        };
        Some(VmSize { machine, capabilities: Some(capabilities) })
    }

    fn ephemeral_disk(&self, report: &mut Report) -> Option<EphemeralDisk> {
        const MIB: u64 = 1 << 20;
        let takes_nvme = self.has("SupportedEphemeralOSDiskPlacements", Placement::Nvme.as_str());
        let disks = [
            (Placement::Nvme, "NvmeDiskSizeInMiB", if takes_nvme { MIB } else { 0 }),
            (Placement::Cache, "CachedDiskBytes", 1),
            (Placement::Resource, "MaxResourceVolumeMB", MIB),
        ];
        let first = disks.into_iter().find_map(|(placement, capability, unit)| {
            let bytes = self.number::<u64>(capability, report)?.saturating_mul(unit);
            (bytes > 0).then_some(EphemeralDisk { placement, gb: bytes / 1_000_000_000 })
        });
        first.filter(|_| self.has("EphemeralOSDiskSupported", "True"))
    }

    fn capability(&self, name: &str) -> Option<&Sourced<String>> {
        let found = self.capabilities.iter().find(|it| it.name.eq_ignore_ascii_case(name));
        found.map(|capability| &capability.value)
    }

    /// Whether a capability is `word`, or a list that holds it.
    fn has(&self, name: &str, word: &str) -> bool {
        let mut words = self.capability(name).into_iter().flat_map(|list| list.split(','));
        words.any(|listed| listed.trim().eq_ignore_ascii_case(word))
    }

    fn number<T: FromStr>(&self, name: &str, report: &mut Report) -> Option<T> {
        let text = self.capability(name)?;
        let parsed = text.parse().map_err(|_| {
            let message = format!("{} is not a number for `{name}`", quoted(text));
            Invalid::new(message, "pass what `az vm list-skus` prints, unchanged")
        });
        report.accept(&text.origin, parsed)
    }
}

/// `MemoryGB` counts GiB.
#[expect(clippy::cast_possible_truncation, reason = "the cast saturates")]
fn mebibytes(gibibytes: f64) -> u64 {
    (gibibytes * 1024.0) as u64
}
