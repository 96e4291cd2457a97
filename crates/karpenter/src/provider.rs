//! Karpenter's cloud providers: which documents are theirs, and which labels they reserve.

use nodesmith_formats::Value;
use nodesmith_model::closest;

use crate::labels::{self, is_under};
use crate::resources::{Kind, at, text_at};

/// The cloud that a node class is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Aws,
    Azure,
}

const AWS_LABELS: &[&str] = &[
    "karpenter.k8s.aws/capacity-reservation-id",
    "karpenter.k8s.aws/capacity-reservation-interruptible",
    "karpenter.k8s.aws/capacity-reservation-type",
    "karpenter.k8s.aws/instance-accelerator-count",
    "karpenter.k8s.aws/instance-accelerator-manufacturer",
    "karpenter.k8s.aws/instance-accelerator-name",
    "karpenter.k8s.aws/instance-capability-flex",
    "karpenter.k8s.aws/instance-category",
    "karpenter.k8s.aws/instance-cpu",
    "karpenter.k8s.aws/instance-cpu-manufacturer",
    "karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz",
    "karpenter.k8s.aws/instance-ebs-bandwidth",
    "karpenter.k8s.aws/instance-encryption-in-transit-supported",
    "karpenter.k8s.aws/instance-family",
    "karpenter.k8s.aws/instance-generation",
    "karpenter.k8s.aws/instance-gpu-count",
    "karpenter.k8s.aws/instance-gpu-manufacturer",
    "karpenter.k8s.aws/instance-gpu-memory",
    "karpenter.k8s.aws/instance-gpu-name",
    "karpenter.k8s.aws/instance-hypervisor",
    "karpenter.k8s.aws/instance-local-nvme",
    "karpenter.k8s.aws/instance-memory",
    "karpenter.k8s.aws/instance-network-bandwidth",
    "karpenter.k8s.aws/instance-size",
    "karpenter.k8s.aws/instance-tenancy",
    "karpenter.k8s.aws/nitro-sandbox",
    "karpenter.k8s.aws/placement-group-id",
    "karpenter.k8s.aws/placement-group-partition",
    "topology.k8s.aws/zone-id",
];

const AZURE_LABELS: &[&str] = &[
    "karpenter.azure.com/placement-scope",
    "karpenter.azure.com/sku-cpu",
    "karpenter.azure.com/sku-family",
    "karpenter.azure.com/sku-gpu-count",
    "karpenter.azure.com/sku-gpu-manufacturer",
    "karpenter.azure.com/sku-gpu-name",
    "karpenter.azure.com/sku-memory",
    "karpenter.azure.com/sku-name",
    "karpenter.azure.com/sku-networking-accelerated",
    "karpenter.azure.com/sku-series",
    "karpenter.azure.com/sku-storage-ephemeralos-maxsize",
    "karpenter.azure.com/sku-storage-premium-capable",
    "karpenter.azure.com/sku-storage-ultra-ssd",
    "karpenter.azure.com/sku-version",
    "kubernetes.azure.com/cluster",
    "kubernetes.azure.com/fips_enabled",
    "kubernetes.azure.com/mode",
    "kubernetes.azure.com/os-sku",
    "kubernetes.azure.com/priority",
    "kubernetes.azure.com/scalesetpriority",
    "kubernetes.azure.com/sku-cpu",
    "kubernetes.azure.com/sku-memory",
];

/// AKS's labels that a pool may set although Karpenter does not work them out.
const AZURE_OPEN_LABELS: &[&str] = &[
    "kubernetes.azure.com/ebpf-dataplane",
    "kubernetes.azure.com/ebpf-host-routing",
    "kubernetes.azure.com/hostedvm",
    "kubernetes.azure.com/network-policy",
];

impl Provider {
    pub(crate) const ALL: [Self; 2] = [Self::Aws, Self::Azure];

    pub const fn group(self) -> &'static str {
        match self {
            Self::Aws => "karpenter.k8s.aws",
            Self::Azure => "karpenter.azure.com",
        }
    }

    pub const fn class_kind(self) -> &'static str {
        match self {
            Self::Aws => "EC2NodeClass",
            Self::Azure => "AKSNodeClass",
        }
    }

    /// The label that names a node's class.
    pub const fn class_label(self) -> &'static str {
        match self {
            Self::Aws => "karpenter.k8s.aws/ec2nodeclass",
            Self::Azure => "karpenter.azure.com/aksnodeclass",
        }
    }

    /// Whether the document is this provider's node class, or a pool or claim that refers to one.
    pub fn recognises(self, document: Value<'_>) -> bool {
        self.kind_of(document).is_some()
    }

    /// Whether the document is a pool or claim that shows no sign of its provider. AWS recognises
    /// those, and either provider reads them.
    pub fn is_undecided(document: Value<'_>) -> bool {
        Self::ALL.into_iter().all(|provider| provider.readable_kind(document).is_some())
    }

    pub(crate) fn kind_of(self, document: Value<'_>) -> Option<Kind> {
        self.readable_kind(document).filter(|_| self == Self::Aws || !Self::is_undecided(document))
    }

    pub(crate) fn readable_kind(self, document: Value<'_>) -> Option<Kind> {
        let (group, _) = text_at(document, &["apiVersion"])?.split_once('/')?;
        let kinds: &[Kind] = match group {
            "karpenter.sh" => &[Kind::Pool, Kind::Claim],
            _ if group == self.group() => &[Kind::Class],
            _ => return None,
        };
        // A misspelt kind counts, so that it is reported and not passed over.
        let written = text_at(document, &["kind"])?;
        let meant = closest(written, kinds.iter().map(|kind| kind.name(self)))?;
        let kind = *kinds.iter().find(|kind| kind.name(self) == meant)?;
        let spec: &[&str] = match kind {
            Kind::Class => return Some(kind),
            Kind::Pool => &["spec", "template", "spec"],
            Kind::Claim => &["spec"],
        };
        let reference = |key| text_at(at(document, spec)?, &["nodeClassRef", key]);
        let is_ours = match (reference("kind"), reference("group")) {
            // v1beta1 may name the class alone, and a faulty pool may hold its name anywhere.
            (None, None) => Self::ALL
                .into_iter()
                .rfind(|it| it.is_mentioned(document))
                .is_none_or(|it| it == self),
            (kind, group) => {
                let is_named =
                    |it: &Self| kind == Some(it.class_kind()) || group == Some(it.group());
                Self::ALL.into_iter().find(is_named) == Some(self)
            }
        };
        is_ours.then_some(kind)
    }

    /// The labels whose values follow from the machine that is launched.
    pub(crate) fn well_known_labels(self) -> impl Iterator<Item = &'static str> {
        let own = match self {
            Self::Aws => AWS_LABELS,
            Self::Azure => AZURE_LABELS,
        };
        labels::WELL_KNOWN.iter().chain(own).copied()
    }

    pub(crate) fn is_well_known(self, key: &str) -> bool {
        self.well_known_labels().any(|known| known == key)
    }

    /// Whether a `NodePool` is refused for having this key in its labels or requirements.
    pub(crate) fn reserves(self, key: &str) -> bool {
        let by_aks = || {
            ["accelerator", "agentpool", "storageprofile", "storagetier"].contains(&key)
                || is_under(key, "kubernetes.azure.com") && !AZURE_OPEN_LABELS.contains(&key)
        };
        let is_reserved = key == labels::HOSTNAME
            || is_under(key, "karpenter.sh")
            || is_under(key, self.group())
            || self == Self::Azure && by_aks();
        is_reserved && key != self.class_label() && !self.is_well_known(key)
    }

    fn is_mentioned(self, value: Value<'_>) -> bool {
        let domains: &[_] = match self {
            Self::Aws => &["k8s.aws", "amazonaws.com"],
            Self::Azure => &["azure.com"],
        };
        let names_it =
            |text| text == self.class_kind() || domains.iter().any(|domain| is_under(text, domain));
        let is_key = |entry: Value<'_>| domains.iter().any(|domain| is_under(entry.key(), domain));
        value.as_text().is_some_and(names_it)
            || value.entries().any(is_key)
            || value.items().chain(value.entries()).any(|inner| self.is_mentioned(inner))
    }
}
