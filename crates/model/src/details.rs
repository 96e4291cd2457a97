//! The rest of what a comparison must see of a node.

use serde_json::{Map, Value};

/// All that reaches a node or its machine, beyond the shared types and its cloud's description.
/// Any of it may be secret.
#[derive(Default)]
pub struct Details {
    /// Trees of settings. One that an input leaves out is empty on the node.
    pub settings: Map<String, Value>,
    /// Trees of settings. One that an input leaves out is unknown, as a payload's disks are.
    pub where_known: Map<String, Value>,
    /// Files and parts that are compared as text, by name.
    pub texts: Vec<(String, String)>,
    /// Pieces of the paths whose values are secrets, although their names do not say so.
    pub secret_paths: &'static [&'static str],
    /// Whether the payload will state a pod limit that follows from the machine.
    pub derives_max_pods: bool,
}
