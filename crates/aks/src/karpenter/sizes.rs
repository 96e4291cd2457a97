//! VM sizes as Karpenter describes them, and which of them a class can use.

use std::borrow::Cow;

use nodesmith_karpenter::{Fact, MachineTypes, labels};
use nodesmith_model::catalog::Catalog;
use nodesmith_model::input_rules::MISSING_FACT;
use nodesmith_model::{Architecture, Machine, Origin, Purpose, keywords, quoted};

use super::Lowering;
use super::class::ImageFamily;
use super::image::Release;
use crate::fit::VM_SIZE_FIT;
use crate::sizes::{Generations, VmSize, VmSizes};

const GPUS: Catalog = Catalog(include_str!("../../data/karpenter-gpus.tsv"));

pub(super) const NAME: &str = "karpenter.azure.com/sku-name";
pub(super) const GENERATION: &str = "karpenter.azure.com/sku-hyperv-generation";

type Describe = for<'s> fn(&'s VmSize) -> Fact<'s>;

/// Each label that follows from the size, its name and architecture aside.
pub(super) const LABELS: &[(&str, Describe)] = &[
    ("karpenter.azure.com/sku-cpu", |size| is(size.machine.vcpus)),
    ("karpenter.azure.com/sku-family", |size| part(Name::of(&size.machine).letters.get(..1))),
    ("karpenter.azure.com/sku-gpu-count", |size| {
        is(Gpus::of(&size.machine).map_or(0, |_| size.machine.gpus))
    }),
    ("karpenter.azure.com/sku-gpu-manufacturer", |size| {
        part(Gpus::of(&size.machine).map(|gpus| gpus.maker.as_str()))
    }),
    ("karpenter.azure.com/sku-gpu-name", |size| {
        part(Gpus::of(&size.machine).and(Name::of(&size.machine).accelerator))
    }),
    (GENERATION, |size| match size.capabilities.map(|known| known.generations) {
        Some(Generations::Both) => Fact::OneOf(&["1", "2"]),
        Some(only) => part(Some(only.as_str())),
        None => Fact::Unknown,
    }),
    ("karpenter.azure.com/sku-memory", |size| is(size.machine.memory_mib)),
    ("karpenter.azure.com/sku-networking-accelerated", |size| {
        size.capabilities.map_or(Fact::Unknown, |known| is(known.accelerated_networking))
    }),
    ("karpenter.azure.com/sku-series", |size| is(Name::of(&size.machine).series())),
    ("karpenter.azure.com/sku-storage-ephemeralos-maxsize", |size| {
        let disk = size.capabilities.map(|known| known.ephemeral_disk);
        disk.map_or(Fact::Unknown, |disk| disk.map_or(Fact::Absent, |disk| is(disk.gb)))
    }),
    ("karpenter.azure.com/sku-storage-premium-capable", |size| {
        size.capabilities.map_or(Fact::Unknown, |known| is(known.premium_storage))
    }),
    ("karpenter.azure.com/sku-version", |size| part(Name::of(&size.machine).version.or(Some("1")))),
    ("kubernetes.azure.com/sku-cpu", |size| is(size.machine.vcpus)),
    ("kubernetes.azure.com/sku-memory", |size| is(size.machine.memory_mib)),
];

fn is(value: impl ToString) -> Fact<'static> {
    Fact::Is(value.to_string().into())
}

fn part(text: Option<&str>) -> Fact<'_> {
    text.map_or(Fact::Absent, |text| Fact::Is(Cow::Borrowed(text)))
}

impl MachineTypes for VmSizes {
    type Type = VmSize;

    const LISTING: &str = "az vm list-skus --location REGION";
    const NAME_LABELS: &[&str] = &[labels::INSTANCE_TYPE, NAME];

    fn find(&self, name: &str) -> Option<VmSize> {
        self.find(name)
    }

    fn all(&self) -> Vec<VmSize> {
        self.all().filter(|size| why_never_launched(&size.machine).is_none()).collect()
    }

    fn machine(of: &VmSize) -> &Machine {
        &of.machine
    }

    fn has_facts_on(label: &str) -> bool {
        LABELS.iter().any(|(known, _)| *known == label)
    }

    fn fact<'t>(of: &'t VmSize, label: &str) -> Fact<'t> {
        let found = LABELS.iter().find(|(known, _)| *known == label);
        found.map_or(Fact::Unknown, |(_, describe)| describe(of))
    }
}

/// The parts of a name such as `Standard_NC16as_T4_v3`.
pub(super) struct Name<'n> {
    /// The family and its subfamily: `NC`.
    letters: &'n str,
    /// Some of the CPUs are turned off, as in `M8-2ms`.
    is_constrained: bool,
    /// `as`.
    features: &'n str,
    /// `T4`.
    accelerator: Option<&'n str>,
    /// `3`.
    version: Option<&'n str>,
}

impl<'n> Name<'n> {
    pub(super) fn of(machine: &'n Machine) -> Self {
        let mut parts = machine.name.split('_').skip(1);
        let size = parts.next().unwrap_or_default();
        let is_count = |it: char| it.is_ascii_digit() || it == '-';
        let (letters, rest) = size.split_once(is_count).unwrap_or((size, ""));
        let version = |part: &'n str| part.strip_prefix(['v', 'V']).filter(|it| it.len() == 1);
        let is_accelerator = |part: &&'n str| {
            part.starts_with(char::is_uppercase)
                && part.contains(is_count)
                && version(part).is_none()
        };
        Self {
            letters,
            is_constrained: rest.contains('-'),
            features: rest.trim_start_matches(is_count),
            accelerator: parts.clone().find(is_accelerator),
            version: parts.find_map(version),
        }
    }

    fn series(&self) -> String {
        let version = self.version.map(|version| format!("_v{version}"));
        [self.letters, self.features, &version.unwrap_or_default()].concat()
    }

    /// Only sizes before version 5 that take no premium disks are apt to lack UEFI.
    pub(super) fn suggests_second_generation(&self) -> bool {
        self.features.contains('s') || self.letters.ends_with('S') || self.version >= Some("5")
    }
}

keywords! { pub(crate) enum Maker as "a maker of GPUs" { Amd = "amd", Nvidia = "nvidia" } }

/// The GPUs of a size that Karpenter knows to have some.
#[derive(Clone, Copy)]
pub(crate) struct Gpus {
    pub maker: Maker,
    runs_azure_linux: bool,
}

impl Gpus {
    pub(crate) fn of(machine: &Machine) -> Option<Self> {
        let [_, maker, azure_linux] = GPUS.find(machine.name.trim_end_matches("_Promo"))?.cells();
        Some(Self { maker: maker.parse().ok()?, runs_azure_linux: azure_linux == "true" })
    }
}

fn why_never_launched(machine: &Machine) -> Option<&'static str> {
    let name = Name::of(machine);
    if machine.vcpus < 2 || machine.memory_mib < 3584 || machine.name.starts_with("Basic") {
        Some("it is too small for a node")
    } else if name.is_constrained {
        Some("its CPUs are constrained")
    } else if ["DC", "EC"].contains(&name.letters) {
        Some("it is a confidential VM")
    } else if machine.gpus > 0 && Gpus::of(machine).is_none() {
        Some("it does not know these GPUs")
    } else {
        None
    }
}

/// A setting of the class that rules a size out.
struct Misfit<'c> {
    setting: &'c Origin,
    needs: &'static str,
    help: &'static str,
}

impl<'l> Lowering<'l> {
    pub(super) fn check_size(&mut self) {
        self.check_fit();
        let (Some(name), Some(size)) = (&self.size.name, &self.size.facts) else { return };
        if let Some(reason) = why_never_launched(&size.machine) {
            let message = format!("Karpenter never launches {}: {reason}", quoted(name));
            self.report.warning(&VM_SIZE_FIT, &name.origin, message).help("choose another size");
        }
        if size.capabilities.is_none() && self.request.purpose == Purpose::Render {
            let message = format!(
                "what {} can do is not known, so it gets a managed disk, no accelerated \
                 networking and no labels for either",
                quoted(name)
            );
            let help = format!("pass the output of `{}` to `--machines`", VmSizes::LISTING);
            self.report.warning(&MISSING_FACT, &name.origin, message).help(help);
        }
    }

    fn check_fit(&mut self) {
        let sizes = &self.size.candidates;
        let Some(first) = sizes.first().filter(|_| self.class.is_known()) else { return };
        if let Some(Misfit { setting, needs, help }) = self.misfit(first)
            && sizes.iter().all(|size| self.misfit(size).is_some())
        {
            let name = quoted(&first.machine.name);
            let message = match sizes.len() {
                1 => format!("{name} does not fit the class: {needs}"),
                all => {
                    format!("none of the pool's {all} sizes fits the class; for {name}, {needs}")
                }
            };
            let pool = &self.size.machines.origin;
            match setting.is_written() {
                true => (self.report.error(&VM_SIZE_FIT, setting, message))
                    .related(pool, "the size is chosen here"),
                false => self.report.error(&VM_SIZE_FIT, pool, message),
            }
            .help(format!("{help}, or choose another size"));
        }
    }

    fn misfit(&self, size: &VmSize) -> Option<Misfit<'l>> {
        let (class, machine) = (self.class, &size.machine);
        let misfit = |setting, needs, help| Some(Misfit { setting, needs, help });
        let (is_arm, gpus) = (machine.architecture == Architecture::Arm64, Gpus::of(machine));
        let lacks_uefi = size.capabilities.is_some_and(|it| it.generations == Generations::First);
        if *class.family == ImageFamily::AzureLinux && gpus.is_some_and(|it| !it.runs_azure_linux) {
            misfit(&class.family.origin, "Azure Linux does not support its GPUs", "use Ubuntu")
        } else if *class.installs_gpu_driver && gpus.is_some_and(|it| it.maker != Maker::Nvidia) {
            let needs = "a node installs only NVIDIA's drivers";
            misfit(&class.installs_gpu_driver.origin, needs, "set `gpu.mode` to `None`")
        } else if *class.local_dns.enabled && machine.vcpus < 4 {
            misfit(&class.local_dns.enabled.origin, "LocalDNS needs 4 CPUs", "turn it off")
        } else if *class.streams_images && is_arm {
            misfit(&class.streams_images.origin, "artifact streaming needs amd64", "turn it off")
        } else if let Some(on) = class.security.trusted_launch().filter(|_| is_arm || lacks_uefi) {
            misfit(&on.origin, "trusted launch needs amd64 and generation 2", "turn it off")
        } else if is_arm && !matches!(self.release, Release::AzureLinux3) {
            misfit(class.fips.as_ref()?, "this FIPS image needs amd64", "use Azure Linux 3")
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_sorted_and_well_formed() {
        assert!(GPUS.is_sorted());
        assert!(GPUS.rows().all(|row| row.cells::<2>()[1].parse::<Maker>().is_ok()));
    }

    #[test]
    fn a_name_gives_its_series_version_and_accelerator() {
        for (name, series, version, accelerator) in [
            ("Standard_NC16as_T4_v3", "NCas_v3", Some("3"), Some("T4")),
            ("Standard_DS2_v2_Promo", "DS_v2", Some("2"), None),
            ("Standard_M8-2ms", "Mms", None, None),
            ("Standard_M96s_1_v3", "Ms_v3", Some("3"), None),
            ("Standard_NV4ads_V710_v5", "NVads_v5", Some("5"), Some("V710")),
            ("Standard_ND128isr_NDR_GB200_v6", "NDisr_v6", Some("6"), Some("GB200")),
            ("Standard_NC36ds_xl_RTXPRO6000BSE_v6", "NCds_v6", Some("6"), Some("RTXPRO6000BSE")),
            ("odd", "", None, None),
        ] {
            let architecture = Architecture::Amd64;
            let machine =
                Machine { name: name.into(), architecture, vcpus: 2, memory_mib: 1, gpus: 0 };
            let name = Name::of(&machine);
            assert_eq!(
                (&*name.series(), name.version, name.accelerator),
                (series, version, accelerator)
            );
        }
    }
}
