//! Amazon EKS: its input formats, and the user data of each operating system.

mod boot_defaults;
pub mod catalog;
mod describe;
mod details;
mod eksctl;
mod existing;
mod facts;
mod family;
mod image;
mod image_defaults;
mod karpenter;
mod launch;
mod machines;
pub mod migrate;
mod node;
mod node_config;
mod os;
mod payload;
mod rules;

use nodesmith_formats::{Inputs, Value};
use nodesmith_model::{Node, Report, Request};

pub use boot_defaults::machine_defaults;
pub use describe::describe;
pub use details::details;
pub use existing::{holds_payloads, read_payloads};
pub use family::Os;
pub use image::Image;
pub use karpenter::disown;
pub use launch::{AccountValues, Selector, Selectors, launch_template, terraform_values};
pub use node::{Bootstrap, Eks};
pub use node_config::NodeConfig;
pub use payload::{EksPayload, LIMIT as USER_DATA_LIMIT, carry, emit};
pub use rules::{RULES, check};

/// What every reader of one run shares.
struct Context<'r> {
    request: &'r Request,
    facts: facts::Facts,
    instance_types: catalog::InstanceTypes,
}

impl<'r> Context<'r> {
    fn new(inputs: Inputs<'r>, report: &mut Report) -> Self {
        Self {
            request: inputs.request,
            facts: facts::Facts::read(inputs.cluster, inputs.request, report),
            instance_types: catalog::InstanceTypes::new(inputs.machines, report),
        }
    }
}

/// Whether `document` is in one of the formats that describe EKS nodes.
pub fn recognises(document: Value<'_>) -> bool {
    eksctl::recognises(document)
        || karpenter::recognises(document)
        || existing::nodeadm::recognises(document)
}

/// Hands `take` the node of each pool, one at a time.
pub fn read(inputs: Inputs<'_>, report: &mut Report, take: &mut dyn FnMut(Node<Eks>, &mut Report)) {
    let context = Context::new(inputs, report);
    existing::nodeadm::read(inputs.documents, &context, report, take);
    for document in inputs.documents.iter().filter(|document| eksctl::recognises(**document)) {
        eksctl::read(*document, &context, report, take);
    }
    if inputs.documents.iter().copied().any(karpenter::recognises) {
        karpenter::read(inputs, &context, report, take);
    }
}

/// Whether `document` is a nodeadm `NodeConfig`.
pub fn is_node_config(document: Value<'_>) -> bool {
    existing::nodeadm::recognises(document)
}

/// Reads the `NodeConfig`s of one file, without linking the other readers.
pub fn read_node_config(
    documents: &[Value<'_>],
    request: &Request,
    report: &mut Report,
) -> Option<Node<Eks>> {
    let context =
        Context::new(Inputs { documents, cluster: None, machines: None, request }, report);
    let mut found = None;
    existing::nodeadm::read(documents, &context, report, &mut |node, _| found = Some(node));
    found
}
