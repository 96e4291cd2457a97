//! The labels that mean something to Karpenter on every cloud.

pub use nodesmith_model::label::is_under;

pub const ARCHITECTURE: &str = "kubernetes.io/arch";
pub const CAPACITY_TYPE: &str = "karpenter.sh/capacity-type";
/// Tells Karpenter that the kubelet registers the taints itself.
pub const DO_NOT_SYNC_TAINTS: &str = "karpenter.sh/do-not-sync-taints";
pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
pub const NODE_POOL: &str = "karpenter.sh/nodepool";
pub const OS: &str = "kubernetes.io/os";
pub const REGION: &str = "topology.kubernetes.io/region";
pub const WINDOWS_BUILD: &str = "node.kubernetes.io/windows-build";
pub const ZONE: &str = "topology.kubernetes.io/zone";

pub(crate) const WELL_KNOWN: &[&str] =
    &[ARCHITECTURE, CAPACITY_TYPE, INSTANCE_TYPE, OS, REGION, WINDOWS_BUILD, ZONE];

/// The key that Karpenter reads an older one as.
pub(crate) fn normalised(key: &str) -> &str {
    match key {
        "beta.kubernetes.io/arch" => ARCHITECTURE,
        "beta.kubernetes.io/instance-type" => INSTANCE_TYPE,
        "beta.kubernetes.io/os" => OS,
        "failure-domain.beta.kubernetes.io/region" => REGION,
        "failure-domain.beta.kubernetes.io/zone" | "topology.disk.csi.azure.com/zone" => ZONE,
        _ => key,
    }
}
