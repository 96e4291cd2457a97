//! What an input leaves for a search of the AWS account.

use std::collections::BTreeMap;

use nodesmith_karpenter::Requirements;
use nodesmith_karpenter::labels::ZONE;

/// One term: a resource must match all that it gives.
#[derive(Clone, Debug, Default)]
pub struct Selector {
    pub id: Option<String>,
    pub name: Option<String>,
    /// `*` stands for any value.
    pub tags: BTreeMap<String, String>,
    /// The account that an image belongs to.
    pub owner: Option<String>,
    /// The SSM parameter that holds an image's id.
    pub parameter: Option<String>,
}

/// A pool's terms. A resource may match any term of its kind.
#[derive(Clone, Debug, Default)]
pub struct Selectors {
    pub images: Vec<Selector>,
    pub security_groups: Vec<Selector>,
    pub subnets: Vec<Selector>,
    /// The role whose instance profile is wanted.
    pub role: Option<String>,
    pub(crate) requirements: Requirements,
}

impl Selectors {
    /// Whether a node may be in the zone of this name and id.
    pub fn allow_zone(&self, name: &str, id: &str) -> bool {
        self.requirements.allows(ZONE, name)
            && self.requirements.allows("topology.k8s.aws/zone-id", id)
    }
}
