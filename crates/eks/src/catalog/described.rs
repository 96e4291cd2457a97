//! What `aws ec2 describe-instance-types` prints.

use nodesmith_formats::{Content, Dialect, KeySpelling, Value, record};
use nodesmith_model::{Architecture, Machine, Report};

use super::{Device, DeviceKind, InstanceType};

const AWS_CLI: Dialect =
    Dialect { owner: "the AWS CLI", keys: KeySpelling::AnyCase, unknown_fields: None };

record! {
    struct Output { types: Vec<Described> = "InstanceTypes" }
    required ["InstanceTypes"]
}

record! {
    struct Described {
        name: String = "InstanceType",
        processor: Processor = "ProcessorInfo",
        vcpus: Vcpus = "VCpuInfo",
        memory: Memory = "MemoryInfo",
        network: Network = "NetworkInfo",
        hypervisor: String = "Hypervisor",
        ebs: Ebs = "EbsInfo",
        storage: Storage = "InstanceStorageInfo",
        gpus: Gpus = "GpuInfo",
        neuron: Neuron = "NeuronInfo",
        inference: Inference = "InferenceAcceleratorInfo",
    }
    required ["InstanceType", "ProcessorInfo", "VCpuInfo", "MemoryInfo", "NetworkInfo"]
}

record! {
    struct Processor {
        architectures: Vec<String> = "SupportedArchitectures",
        maker: String = "Manufacturer",
        clock_ghz: f64 = "SustainedClockSpeedInGhz",
    }
    required ["SupportedArchitectures"]
}

record! {
    struct Vcpus { count: u32 = "DefaultVCpus" }
    required ["DefaultVCpus"]
}

record! {
    struct Memory { mib: u64 = "SizeInMiB" }
    required ["SizeInMiB"]
}

record! {
    struct Network {
        interfaces: u32 = "MaximumNetworkInterfaces",
        addresses_per_interface: u32 = "Ipv4AddressesPerInterface",
        card_count: u32 = "MaximumNetworkCards",
        default_card: u32 = "DefaultNetworkCardIndex",
        cards: Vec<Card> = "NetworkCards",
        efa: Efa = "EfaInfo",
        encrypts_in_transit: bool = "EncryptionInTransitSupported",
    }
    required ["Ipv4AddressesPerInterface"]
}

record! {
    struct Card {
        index: u32 = "NetworkCardIndex",
        interfaces: u32 = "MaximumNetworkInterfaces",
        baseline_gbps: f64 = "BaselineBandwidthInGbps",
    }
}

record! { struct Efa { interfaces: u32 = "MaximumEfaInterfaces" } }

record! {
    struct Ebs { support: String = "EbsOptimizedSupport", limits: EbsLimits = "EbsOptimizedInfo" }
}

record! { struct EbsLimits { mbps: u32 = "MaximumBandwidthInMbps" } }

record! { struct Storage { gb: u32 = "TotalSizeInGB", nvme: String = "NvmeSupport" } }

record! { struct Gpus { devices: Vec<DescribedDevice> = "Gpus" } }

record! { struct Neuron { devices: Vec<DescribedDevice> = "NeuronDevices" } }

record! { struct Inference { devices: Vec<DescribedDevice> = "Accelerators" } }

record! {
    struct DescribedDevice {
        name: String = "Name",
        maker: Option<String> = "Manufacturer",
        count: u32 = "Count",
        memory: Memory = "MemoryInfo",
    }
}

/// The types that can be nodes. A bare list, as `--query InstanceTypes` prints it, is read too.
pub(super) fn read(output: Value<'_>, report: &mut Report) -> Vec<InstanceType> {
    let errors = report.errors();
    let described = match output.content() {
        Content::List => AWS_CLI.read(output, report),
        _ => AWS_CLI.read(output, report).map(|output: Output| output.types),
    };
    // A figure that could not be read would count as zero.
    let intact = described.filter(|_| report.errors() == errors);
    intact.into_iter().flatten().filter_map(Described::into_type).collect()
}

impl Described {
    fn into_type(self) -> Option<InstanceType> {
        let (device, network) = (self.device(), &self.network);
        let default_card = network.cards.iter().find(|card| card.index == network.default_card);
        Some(InstanceType {
            machine: Machine {
                architecture: self.processor.architecture()?,
                name: self.name.into(),
                vcpus: self.vcpus.count,
                memory_mib: self.memory.mib,
                gpus: device.as_ref().map_or(0, Device::gpus),
            },
            accelerator: device.as_ref().map(Device::accelerator),
            device,
            interfaces: default_card.map_or(network.interfaces, |card| card.interfaces),
            addresses_per_interface: network.addresses_per_interface,
            network_cards: network.card_count.max(1),
            efa_interfaces: network.efa.interfaces,
            hypervisor: self.hypervisor.into(),
            cpu_maker: hyphenated(&self.processor.maker).into(),
            clock_mhz: thousandths(self.processor.clock_ghz),
            network_mbps: thousandths(network.cards.iter().map(|card| card.baseline_gbps).sum()),
            ebs_mbps: if self.ebs.support == "default" { self.ebs.limits.mbps } else { 0 },
            encrypts_in_transit: network.encrypts_in_transit,
            local_nvme_gb: if self.storage.nvme == "unsupported" { 0 } else { self.storage.gb },
        })
    }

    fn device(&self) -> Option<Device> {
        let gpu = self.gpus.devices.first().map(|gpu| (DeviceKind::Gpu, gpu, gpu.memory.mib));
        let chip = self.neuron.devices.first().or(self.inference.devices.first());
        let (kind, device, memory_mib) = gpu.or(chip.map(|chip| (DeviceKind::Chip, chip, 0)))?;
        // Only AWS's own Neuron devices are listed without a maker.
        let maker = hyphenated(device.maker.as_deref().unwrap_or("AWS")).into();
        let name = hyphenated(&device.name).into();
        Some(Device { kind, maker, name, count: device.count, memory_mib })
    }
}

impl Processor {
    /// Macs have architectures of their own, and no node image.
    fn architecture(&self) -> Option<Architecture> {
        self.architectures.iter().find_map(|name| match name.as_str() {
            "x86_64" => Some(Architecture::Amd64),
            "arm64" => Some(Architecture::Arm64),
            _ => None,
        })
    }
}

fn hyphenated(name: &str) -> String {
    name.to_lowercase().replace(' ', "-")
}

#[expect(clippy::cast_possible_truncation, reason = "the cast saturates")]
fn thousandths(figure: f64) -> u32 {
    (figure * 1000.0).round() as u32
}
