//! The cluster that a node joins.

use ipnet::IpNet;

use crate::{Field, Sourced, Version};

/// What is known about a cluster on any cloud. An absent value is unknown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cluster {
    pub name: Field<String>,
    /// The control plane's version.
    pub version: Field<Version>,
    /// The API server, as a URL or a bare host.
    pub endpoint: Field<String>,
    /// Whether the API server can be reached from outside the cluster's network.
    pub endpoint_is_public: Option<bool>,
    /// The CA bundle as the node stores it: PEM, if all is well.
    pub certificate_authority: Field<Vec<u8>>,
    /// What the input calls the CA, for messages.
    pub authority_field: Option<&'static str>,
    pub service_ranges: Vec<Sourced<IpNet>>,
    /// Ranges kept for pods alone. Empty where pods take addresses from the nodes' network.
    pub pod_ranges: Vec<Sourced<IpNet>>,
    /// The network that the nodes are in.
    pub node_ranges: Vec<Sourced<IpNet>>,
}
