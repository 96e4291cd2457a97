//! The cluster-wide part of an eksctl `ClusterConfig`.

use std::str::FromStr;

use ipnet::IpNet;
use nodesmith_formats::{Textual, record};
use nodesmith_model::{Field, Invalid, Sourced, Table, Version, keywords};

use super::unused::*;
use crate::facts::ClusterName;

keywords! {
    pub(super) enum ApiVersion as "an `apiVersion` that eksctl reads" {
        V1Alpha5 = "eksctl.io/v1alpha5",
    }
}

keywords! {
    pub(super) enum Kind as "the `kind` that eksctl reads" {
        ClusterConfig = "ClusterConfig",
    }
}

keywords! {
    pub(super) enum IpFamily as "an IP family" in any_case {
        V4 = "IPv4",
        V6 = "IPv6",
    }
}

impl Textual for ApiVersion {}
impl Textual for Kind {}
impl Textual for IpFamily {}

record! {
    /// The node groups are read one at a time, so that a large file is never held twice.
    pub(super) struct ClusterConfig {
        _api_version: Option<ApiVersion> = "apiVersion",
        _kind: Option<Kind> = "kind",
        metadata: Metadata = "metadata",
        network: Network = "kubernetesNetworkConfig",
        outpost: Outpost = "outpost",
        vpc: Vpc = "vpc",
        private: PrivateCluster = "privateCluster",
    }
    required ["apiVersion", "kind", "metadata"]
    unused {
        nodeGroups: [any], managedNodeGroups: [any],
        accessConfig: ACCESS,
        addons: [ADDON],
        addonsConfig: { autoApplyPodIdentityAssociations: bool, disableDefaultAddons: bool },
        autoModeConfig: {
            enabled: bool, nodePools: [text], nodeRoleARN: text, permissionsBoundaryARN: text,
        },
        availabilityZones: [text],
        capabilities: [CAPABILITY],
        cloudWatch: { clusterLogging: { enableTypes: [text], logRetentionInDays: integer } },
        controlPlaneScalingConfig: { tier: text },
        deletionProtection: bool,
        fargateProfiles: [FARGATE_PROFILE],
        gitops: { flux: { flags: (map text), gitProvider: text } },
        iam: CLUSTER_IAM,
        iamIdentityMappings: [IDENTITY_MAPPING],
        identityProviders: [IDENTITY_PROVIDER],
        karpenter: {
            createServiceAccount: bool, defaultInstanceProfile: text, version: text,
            withSpotInterruptionQueue: bool,
        },
        kubeAPIServerConfig: {
            eventTTL: text, serviceNodePortRange: { maxPort: integer, minPort: integer },
        },
        kubeControllerManagerConfig: {
            horizontalPodAutoscalerControllerConfig: { horizontalPodAutoscalerSyncPeriod: text },
        },
        kubeSchedulerConfig: {
            nodeResourcesFit: {
                scoringStrategy: { resources: [{ name: text, weight: integer }], type: text },
            },
        },
        localZones: [text],
        remoteNetworkConfig: REMOTE_NETWORKS,
        secretsEncryption: { keyARN: text },
        upgradePolicy: { supportType: text },
        zonalShiftConfig: { enabled: bool },
    }
}

record! {
    pub(super) struct Metadata {
        name: Field<ClusterName> = "name",
        region: Field<String> = "region",
        version: Field<WantedVersion> = "version",
        tags: Table<Sourced<String>> = "tags",
    }
    required ["name"]
    unused {
        annotations: (map text), forceUpdateVersion: bool,
        rollbackConfig: { timeoutMinutes: integer },
    }
}

/// A Kubernetes version, or `None` for a word that leaves it to the cluster.
#[derive(Clone, Debug)]
pub(super) struct WantedVersion(pub(super) Option<Version>);

impl Textual for WantedVersion {}

impl FromStr for WantedVersion {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text {
            "" | "auto" | "default" | "latest" => Ok(Self(None)),
            _ => text.parse().map(Some).map(Self),
        }
    }
}

record! {
    pub(super) struct Network {
        family: Field<IpFamily> = "ipFamily",
        ipv4: Field<IpNet> = "serviceIPv4CIDR",
        ipv6: Field<IpNet> = "serviceIPv6CIDR",
    }
}

record! {
    pub(super) struct Outpost {
        arn: Field<String> = "controlPlaneOutpostARN",
    }
    unused {
        controlPlaneInstanceType: text, etcdInstanceType: text,
        controlPlanePlacement: { groupName: text, spreadLevel: text },
        etcdPlacement: { groupName: text, spreadLevel: text },
    }
}

record! {
    pub(super) struct Vpc {
        range: Field<IpNet> = "cidr",
        shared_security_group: Option<String> = "sharedNodeSecurityGroup",
    }
    unused {
        autoAllocateIPv6: bool, clusterEndpoints: { privateAccess: bool, publicAccess: bool },
        controlPlaneEgressMode: text, controlPlaneOnPrivateSubnets: bool,
        controlPlaneSecurityGroupIDs: [text], controlPlaneSubnetIDs: [text], extraCIDRs: [text],
        extraIPv6CIDRs: [text], hostnameType: text, id: text, ipv6Cidr: text, ipv6Pool: text,
        manageSharedNodeSecurityGroupRules: bool, nat: { gateway: text }, publicAccessCIDRs: [text],
        securityGroup: text, subnets: VPC_SUBNETS,
    }
}

record! {
    pub(super) struct PrivateCluster {
        enabled: bool = "enabled",
    }
    unused { additionalEndpointServices: [text], skipEndpointCreation: bool }
}
