use nodesmith_model::{Architecture, Machine, MachineChoice};
use nodesmith_rules::{Allocation, Effective};
use serde_json::json;

use crate::support::*;

fn machine(vcpus: u32) -> Machine {
    let (name, memory_mib) = (format!("size{vcpus}").into(), u64::from(vcpus) * 2048);
    Machine { name, architecture: Architecture::Amd64, vcpus, memory_mib, gpus: 0 }
}

fn on(sizes: &[u32], choice: MachineChoice, flags: &str) -> Bare {
    let mut node = node("1.34", flags, json!({}));
    node.machines.types = sizes.iter().copied().map(machine).collect();
    node.machines.choice = choice;
    node
}

#[test]
fn reservations_are_an_error_only_when_no_machine_fits() {
    let flags = "kube-reserved=memory=3Gi system-reserved=memory=1Gi";
    assert_one(
        &on(&[1, 2], MachineChoice::Fitting, flags),
        "error[reserved-capacity]: the kubelet holds back 4196Mi of memory (`kubeReserved` 3072Mi + \
         `systemReserved` 1024Mi + `evictionHard` 100Mi), but `size2` has 4096Mi, and no other",
    );
    assert_clean(&on(&[2, 4], MachineChoice::Fitting, flags));
    assert_one(&on(&[2, 4], MachineChoice::Blind, flags), "warning[reserved-capacity]…`size2`");
}

#[test]
fn cpus_are_reserved_by_amount_or_by_number() {
    let with = |flags| on(&[2], MachineChoice::Blind, flags);
    assert_one(&with("kube-reserved=cpu=100"), "error[…100000m of cpu…has 2000m");
    assert_clean(&with("kube-reserved=cpu=100 reserved-cpus=0"));
    assert_one(&with("reserved-cpus=0,2"), "error[…names CPU 2, but `size2` has 2");
}

#[test]
fn a_machine_divides_into_reserved_eviction_and_allocatable() {
    let flags = "kube-reserved=memory=1Gi eviction-hard=memory.available<25% reserved-cpus=0-1,1-2";
    let node = node("1.34", flags, json!({}));
    let Allocation { cpu, memory } = Allocation::of(&Effective::of(&node), &machine(4));
    assert_eq!((cpu.allocatable(), memory.allocatable()), (1000, 5 << 30));
    assert_eq!(memory.eviction.unwrap().value, 2 << 30);
}

#[test]
fn the_pod_limit_must_fit_the_pod_range() {
    assert_one(&node("1.34", "pod-cidr=10.0.0.0/26", json!({})), "warning[pod-range]…110…for 61");
    assert_clean(&node("1.34", "pod-cidr=10.0.0.0/24 max-pods=250", json!({})));
}
