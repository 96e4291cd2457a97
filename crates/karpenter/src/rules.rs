//! The faults that only Karpenter's resources can have.

use nodesmith_model::Rule;

pub static RULES: &[&Rule] = &[&RESERVED_LABEL, &NO_MACHINE_FITS, &UNUSED_NODE_CLASS];

/// A rule's example: a `NodePool` with one requirement.
macro_rules! pool_example {
    ($requirement:literal) => {
        concat!(
            "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: general}\n",
            "spec:\n  template:\n    spec:\n",
            "      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}\n",
            "      requirements:\n        - ",
            $requirement,
            "\n"
        )
    };
}

pub(crate) static RESERVED_LABEL: Rule = Rule {
    name: "karpenter-reserved-label",
    reason: "Karpenter keeps its own label domains to itself, and the API server refuses a \
             NodePool that sets or requires any but their well-known labels.",
    example: pool_example!("{key: karpenter.k8s.aws/instance-famly, operator: In, values: [m7i]}"),
    can_be_allowed: true,
};

pub(crate) static NO_MACHINE_FITS: Rule = Rule {
    name: "no-machine-fits",
    reason: "No known machine type meets all of the pool's requirements, so Karpenter launches \
             nothing. It is a warning where they name a type or family that may just be new.",
    example: pool_example!("{key: karpenter.k8s.aws/instance-cpu, operator: Gt, values: ['9000']}"),
    can_be_allowed: true,
};

pub(crate) static UNUSED_NODE_CLASS: Rule = Rule {
    name: "unused-node-class",
    reason: "A node's labels and taints come from a NodePool or NodeClaim, so a node class that \
             none of the inputs refers to has no payload. `check` examines it alone.",
    example: "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata: {name: default}\n\
              spec:\n  role: shop-node\n  amiSelectorTerms: [{alias: al2023@latest}]\n  \
              subnetSelectorTerms: [{tags: {tier: private}}]\n  \
              securityGroupSelectorTerms: [{name: shop-node}]\n",
    can_be_allowed: true,
};
