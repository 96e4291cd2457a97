//! One entry of `nodeGroups` or `managedNodeGroups`, as it is written.

use std::net::IpAddr;
use std::str::FromStr;

use nodesmith_formats::{Content, Read, Reader, Textual, Value, record};
use nodesmith_model::{
    Effect, Field, Invalid, Origin, Settings, Sourced, Table, Taint, keywords, quoted,
};

use super::unused::{ADDON_POLICIES, INSTANCE_SELECTOR, NODE_REPAIR};
use crate::launch::{CpuCredits, ReservationPreference, VolumeType};

/// Fields that eksctl takes only under `nodeGroups`.
pub(super) const SELF_MANAGED_ONLY: &[&str] = &[
    "asgMetricsCollection",
    "classicLoadBalancerNames",
    "clusterDNS",
    "containerRuntime",
    "cpuCredits",
    "enclaveEnabled",
    "instancesDistribution",
    "kubeletExtraConfig",
    "localZones",
    "maxInstanceLifetime",
    "outpostARN",
    "targetGroupARNs",
];

/// Fields that eksctl takes only under `managedNodeGroups`.
pub(super) const MANAGED_ONLY: &[&str] =
    &["instanceTypes", "launchTemplate", "nodeRepairConfig", "releaseVersion", "spot"];

record! {
    pub(super) struct Group {
        name: Field<String> = "name",
        family: Field<String> = "amiFamily",
        ami: Field<String> = "ami",
        release_version: Field<String> = "releaseVersion",
        launch_template: Option<LaunchTemplate> = "launchTemplate",

        labels: Table<Sourced<String>> = "labels",
        taints: Taints = "taints",
        max_pods: Field<u32> = "maxPodsPerNode",
        dns: Field<Addresses> = "clusterDNS",
        kubelet_config: Field<Settings> = "kubeletExtraConfig",
        container_runtime: Field<ContainerRuntime> = "containerRuntime",
        commands: Field<Vec<Sourced<String>>> = "preBootstrapCommands",
        override_command: Field<String> = "overrideBootstrapCommand",
        bottlerocket: Option<Bottlerocket> = "bottlerocket",

        instance_type: Field<String> = "instanceType",
        instance_types: Vec<Sourced<String>> = "instanceTypes",
        distribution: Option<Distribution> = "instancesDistribution",
        selector: Selector = "instanceSelector",
        spot: bool = "spot",
        cpu_credits: Option<CpuCredits> = "cpuCredits",
        reservation: Option<Reservation> = "capacityReservation",
        market: Option<MarketOptions> = "instanceMarketOptions",
        min_size: Field<u32> = "minSize",
        max_size: Field<u32> = "maxSize",
        desired_capacity: Field<u32> = "desiredCapacity",

        volume_name: Option<String> = "volumeName",
        volume_size: Field<u32> = "volumeSize",
        volume_type: Field<VolumeType> = "volumeType",
        volume_iops: Field<u32> = "volumeIOPS",
        volume_throughput: Field<u32> = "volumeThroughput",
        volume_encrypted: Option<bool> = "volumeEncrypted",
        volume_key: Field<String> = "volumeKmsKeyID",
        additional_volumes: Vec<Volume> = "additionalVolumes",
        ebs_optimized: Option<bool> = "ebsOptimized",

        zones: Vec<Sourced<String>> = "availabilityZones",
        subnets: Vec<Sourced<String>> = "subnets",
        is_private: Field<bool> = "privateNetworking",
        outpost: Field<String> = "outpostARN",
        placement: Option<Placement> = "placement",
        efa: Field<bool> = "efaEnabled",
        security_groups: SecurityGroups = "securityGroups",
        ssh: Ssh = "ssh",
        iam: Iam = "iam",
        disable_imds_v1: Field<bool> = "disableIMDSv1",
        disable_pod_imds: Field<bool> = "disablePodIMDS",
        detailed_monitoring: Option<bool> = "enableDetailedMonitoring",
        enclave: Option<bool> = "enclaveEnabled",
        instance_name: Field<String> = "instanceName",
        instance_prefix: Field<String> = "instancePrefix",
        tags: Table<Sourced<String>> = "tags",
    }
    unused {
        asgMetricsCollection: [{ granularity: text, metrics: [text] }], asgSuspendProcesses: [text],
        classicLoadBalancerNames: [text], localZones: [text], maxInstanceLifetime: integer,
        nodeRepairConfig: NODE_REPAIR, propagateASGTags: bool,
        targetGroupARNs: [text],
        updateConfig: { maxUnavailable: integer, maxUnavailablePercentage: integer },
    }
}

impl Group {
    /// Clears the fields whose value eksctl takes for "not set".
    pub(super) fn without_placeholders(mut self) -> Self {
        self.name.take_if(|name| name.is_empty());
        self.family.take_if(|family| family.is_empty());
        self.ami.take_if(|ami| matches!(ami.as_str(), "" | "auto" | "auto-ssm"));
        self.instance_type.take_if(|name| matches!(name.as_str(), "" | "mixed"));
        self.instance_name.take_if(|name| name.is_empty());
        self.instance_prefix.take_if(|prefix| prefix.is_empty());
        self.max_pods.take_if(|count| count.value == 0);
        self.dns.take_if(|addresses| addresses.0.is_empty());
        for key in [&mut self.ssh.key, &mut self.ssh.key_path, &mut self.ssh.key_name] {
            key.take_if(|key| key.is_empty());
        }
        self
    }

    /// The volume that the group's own `volume…` fields describe.
    pub(super) fn main_volume(&self) -> Volume {
        Volume {
            origin: self.origin.clone(),
            name: self.volume_name.clone(),
            size: self.volume_size.clone(),
            kind: self.volume_type.clone(),
            iops: self.volume_iops.clone(),
            throughput: self.volume_throughput.clone(),
            encrypted: self.volume_encrypted,
            key: self.volume_key.clone(),
            snapshot: None,
        }
    }
}

/// Where a field is given.
pub(super) fn given<T>(field: &Field<T>) -> Option<&Origin> {
    field.as_ref().map(|field| &field.origin)
}

/// Where a switch is given as `state`.
pub(super) fn set_to(state: bool, switch: &Field<bool>) -> Option<&Origin> {
    switch.as_ref().filter(|switch| switch.value == state).map(|switch| &switch.origin)
}

keywords! {
    pub(super) enum ContainerRuntime as "a container runtime for Kubernetes 1.24 and later" {
        Containerd = "containerd",
    }
}

keywords! {
    pub(super) enum MarketType as "a market type that eksctl takes" {
        CapacityBlock = "capacity-block",
    }
}

impl Textual for ContainerRuntime {}
impl Textual for MarketType {}

record! {
    pub(super) struct LaunchTemplate {
        id: Field<String> = "id",
    }
    required ["id"]
    unused { version: text }
}

record! {
    pub(super) struct Bottlerocket {
        admin_container: Field<bool> = "enableAdminContainer",
        settings: Settings = "settings",
    }
}

record! {
    pub(super) struct Distribution {
        instance_types: Vec<Sourced<String>> = "instanceTypes",
        on_demand_base: u32 = "onDemandBaseCapacity",
        on_demand_percentage: Option<u8> = "onDemandPercentageAboveBaseCapacity",
    }
    unused {
        capacityRebalance: bool, maxPrice: number, spotAllocationStrategy: text,
        spotInstancePools: integer,
    }
}

/// Whether `instanceSelector` asks for anything. eksctl resolves it against the live account.
#[derive(Clone, Debug, Default)]
pub(super) struct Selector(pub(super) bool);

impl Read for Selector {
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        INSTANCE_SELECTOR.check(value, reader);
        Some(Self(value.entries().len() > 0))
    }
}

record! {
    pub(super) struct Reservation {
        preference: Field<ReservationPreference> = "capacityReservationPreference",
        target: ReservationTarget = "capacityReservationTarget",
    }
}

record! {
    pub(super) struct ReservationTarget {
        id: Field<String> = "capacityReservationID",
        group: Field<String> = "capacityReservationResourceGroupARN",
    }
}

record! {
    pub(super) struct MarketOptions {
        kind: Option<MarketType> = "marketType",
    }
}

record! {
    pub(super) struct Volume {
        name: Option<String> = "volumeName",
        size: Field<u32> = "volumeSize",
        kind: Field<VolumeType> = "volumeType",
        iops: Field<u32> = "volumeIOPS",
        throughput: Field<u32> = "volumeThroughput",
        encrypted: Option<bool> = "volumeEncrypted",
        key: Field<String> = "volumeKmsKeyID",
        snapshot: Option<String> = "snapshotID",
    }
}

record! {
    pub(super) struct Placement {
        group: Option<String> = "groupName",
    }
    required ["groupName"]
    unused { spreadLevel: text }
}

record! {
    pub(super) struct SecurityGroups {
        attached: Vec<Sourced<String>> = "attachIDs",
        local: Field<bool> = "withLocal",
        shared: Field<bool> = "withShared",
    }
}

record! {
    pub(super) struct Ssh {
        allow: Option<bool> = "allow",
        key: Option<String> = "publicKey",
        key_path: Option<String> = "publicKeyPath",
        key_name: Option<String> = "publicKeyName",
    }
    unused { enableSsm: bool, sourceSecurityGroupIds: [text] }
}

impl Ssh {
    pub(super) fn keys(&self) -> usize {
        [&self.key, &self.key_path, &self.key_name].into_iter().flatten().count()
    }

    /// Naming a key allows SSH too.
    pub(super) fn is_allowed(&self) -> bool {
        self.allow.unwrap_or(self.keys() > 0)
    }
}

record! {
    pub(super) struct Iam {
        instance_profile: Field<String> = "instanceProfileARN",
    }
    unused {
        attachPolicy: (map any), attachPolicyARNs: [text], instanceRoleARN: text,
        instanceRoleName: text, instanceRolePermissionsBoundary: text,
        withAddonPolicies: ADDON_POLICIES,
    }
}

/// IP addresses with commas between them.
#[derive(Clone, Debug)]
pub(super) struct Addresses(pub(super) Vec<IpAddr>);

impl Textual for Addresses {}

impl FromStr for Addresses {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let addresses = text.split_terminator(',').map(|address| address.trim().parse());
        addresses.collect::<Result<_, _>>().map(Self).map_err(|_| {
            Invalid::new(
                format!("{} is not an IP address", quoted(text)),
                "write it as in `169.254.20.10`",
            )
        })
    }
}

/// A list of `{key, value, effect}`, or a map of key to `value:Effect`.
#[derive(Clone, Debug, Default)]
pub(super) struct Taints(pub(super) Vec<Taint>);

record! {
    struct ListedTaint {
        key: Field<String> = "key",
        value: Field<String> = "value",
        effect: Option<Effect> = "effect",
    }
    required ["key", "effect"]
}

impl Read for Taints {
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        if value.content() == Content::Map {
            return Some(Self(
                value.entries().filter_map(|entry| mapped_taint(entry, reader)).collect(),
            ));
        }
        let complete = |taint: ListedTaint| {
            let value = taint.value.unwrap_or_else(|| taint.origin.of(String::new()));
            Some(Taint { key: taint.key?, value, effect: taint.effect? })
        };
        Some(Self(Vec::read(value, reader)?.into_iter().filter_map(complete).collect()))
    }
}

fn mapped_taint(entry: Value<'_>, reader: &mut Reader<'_>) -> Option<Taint> {
    let text = reader.text(entry)?;
    let (value, effect) = text.rsplit_once(':').unwrap_or(("", text));
    let effect = reader.report.accept(&entry.origin(), effect.parse())?;
    Some(Taint { key: entry.sourced_key(), value: entry.origin().of(value.into()), effect })
}
