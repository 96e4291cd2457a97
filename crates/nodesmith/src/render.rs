//! Inputs to payloads.

use nodesmith_model::{Purpose, Report};
use serde::Serialize;
use serde_json::json;

use crate::diagnostics::Diagnostics;
use crate::options::{Export, Input, Options};
use crate::pipeline::{CloudNode, Run};
use crate::pool::{Payload, Pool};

/// The payloads of inputs that have no error.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Rendered {
    /// EKS pools and then AKS pools, each in the order of the inputs.
    pub pools: Vec<Pool>,
    /// Warnings and notes.
    #[serde(skip)]
    pub diagnostics: Diagnostics,
}

/// Renders every pool of the inputs.
///
/// # Errors
///
/// Everything that was found, if any of it is an error. No payload is returned then, not even for
/// the pools that are in order.
pub fn render(inputs: &[Input], options: &Options) -> Result<Rendered, Diagnostics> {
    let mut pools = Vec::new();
    let run = Run::new(inputs, options, Purpose::Render, |node, _, report| {
        pools.extend(emit(node, options, report));
    });
    let diagnostics = run.diagnostics(options);
    if diagnostics.has_errors() { Err(diagnostics) } else { Ok(Rendered { pools, diagnostics }) }
}

pub(crate) fn emit(node: CloudNode<'_>, options: &Options, report: &mut Report) -> Option<Pool> {
    match node {
        CloudNode::Eks(node) => {
            let payload = nodesmith_eks::emit(node, report)?;
            let export = options.export.map(|export| match export {
                Export::LaunchTemplate => {
                    nodesmith_eks::launch_template(node, &payload, &options.account, report)
                }
                Export::Terraform => json!(nodesmith_eks::terraform_values(node, &payload, report)),
            });
            Some(Pool::new(&node.name, Payload::Eks(payload), export))
        }
    }
}
