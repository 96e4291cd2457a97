//! An instance type as a line of the table.

use nodesmith_model::Machine;
use nodesmith_model::catalog::{Row, cell, cell_of};

use super::{Device, InstanceType};

pub(super) const COLUMNS: [&str; 20] = [
    "name",
    "architecture",
    "vcpus",
    "memory_mib",
    "interfaces",
    "addresses_per_interface",
    "network_cards",
    "efa_interfaces",
    "hypervisor",
    "cpu_maker",
    "clock_mhz",
    "network_mbps",
    "ebs_mbps",
    "encrypts_in_transit",
    "local_nvme_gb",
    "device",
    "device_maker",
    "device_name",
    "device_count",
    "device_memory_mib",
];

pub(super) fn read(row: Row) -> Option<InstanceType> {
    let [name, architecture, vcpus, memory, rest @ ..] = row.cells::<{ COLUMNS.len() }>();
    let [interfaces, addresses, cards, efa, hypervisor, cpu_maker, clock, rest @ ..] = rest;
    let [network, ebs, encrypts, nvme, kind, maker, model, count, device_memory] = rest;
    let device = match kind {
        "" => None,
        _ => Some(Device {
            kind: kind.parse().ok()?,
            maker: maker.into(),
            name: model.into(),
            count: cell(count)?,
            memory_mib: cell(device_memory)?,
        }),
    };
    Some(InstanceType {
        machine: Machine {
            name: name.into(),
            architecture: cell(architecture)?,
            vcpus: cell(vcpus)?,
            memory_mib: cell(memory)?,
            gpus: device.as_ref().map_or(0, Device::gpus),
        },
        accelerator: device.as_ref().map(Device::accelerator),
        device,
        interfaces: cell(interfaces)?,
        addresses_per_interface: cell(addresses)?,
        network_cards: cell(cards)?,
        efa_interfaces: cell(efa)?,
        hypervisor: hypervisor.into(),
        cpu_maker: cpu_maker.into(),
        clock_mhz: cell(clock)?,
        network_mbps: cell(network)?,
        ebs_mbps: cell(ebs)?,
        encrypts_in_transit: cell(encrypts)?,
        local_nvme_gb: cell(nvme)?,
    })
}

pub(super) fn write(found: &InstanceType) -> [String; COLUMNS.len()] {
    let device = |cell: fn(&Device) -> String| found.device.as_ref().map(cell).unwrap_or_default();
    [
        found.machine.name.to_string(),
        found.machine.architecture.to_string(),
        cell_of(found.machine.vcpus),
        cell_of(found.machine.memory_mib),
        cell_of(found.interfaces),
        cell_of(found.addresses_per_interface),
        cell_of(found.network_cards),
        cell_of(found.efa_interfaces),
        found.hypervisor.to_string(),
        found.cpu_maker.to_string(),
        cell_of(found.clock_mhz),
        cell_of(found.network_mbps),
        cell_of(found.ebs_mbps),
        cell_of(found.encrypts_in_transit),
        cell_of(found.local_nvme_gb),
        device(|device| device.kind.to_string()),
        device(|device| device.maker.to_string()),
        device(|device| device.name.to_string()),
        device(|device| cell_of(device.count)),
        device(|device| cell_of(device.memory_mib)),
    ]
}
