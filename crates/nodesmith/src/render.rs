//! Inputs to payloads.

use std::borrow::Cow;

use nodesmith_aks::{Aks, arm};
use nodesmith_eks::Eks;
use nodesmith_model::input_rules::UNSUPPORTED_SETTING;
use nodesmith_model::{Node, Origin, Purpose, Report, Request};
use serde::Serialize;
use serde_json::json;

use crate::agent;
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
    Rendered { pools, diagnostics }.unless_faulty()
}

impl Rendered {
    /// Joins the renderings of several clusters.
    ///
    /// # Errors
    ///
    /// Everything that any of them found, if one has an error.
    pub fn combine(
        parts: impl IntoIterator<Item = Result<Self, Diagnostics>>,
    ) -> Result<Self, Diagnostics> {
        let (mut pools, mut diagnostics) = (Vec::new(), Vec::new());
        for part in parts {
            let part = part.unwrap_or_else(|diagnostics| Self { pools: Vec::new(), diagnostics });
            pools.extend(part.pools);
            diagnostics.push(part.diagnostics);
        }
        Self { diagnostics: Diagnostics::combine(diagnostics, pools.len()), pools }.unless_faulty()
    }

    fn unless_faulty(self) -> Result<Self, Diagnostics> {
        if self.diagnostics.has_errors() { Err(self.diagnostics) } else { Ok(self) }
    }
}

pub(crate) fn emit(node: CloudNode<'_>, options: &Options, report: &mut Report) -> Option<Pool> {
    match node {
        _ if node.existing().is_some() => None,
        CloudNode::Eks(node) => emit_eks(node, options, report),
        CloudNode::Aks(node, request) => emit_aks(node, request, options, report),
    }
}

fn emit_eks(node: &Node<Eks>, options: &Options, report: &mut Report) -> Option<Pool> {
    // Whoever launches from an export is not Karpenter, which would delete a node with its marks.
    let mut node = Cow::Borrowed(node);
    if options.export.is_some() && node.platform.karpenter.is_some() {
        nodesmith_eks::disown(node.to_mut());
    }
    let node = &*node;
    let (payload, plan) = match agent::source(options) {
        Some(source) => agent::eks_payload(node, source, report).unzip(),
        None => (nodesmith_eks::emit(node, report), None),
    };
    let payload = payload?;
    let export = options.export.and_then(|export| match export {
        Export::LaunchTemplate => {
            Some(nodesmith_eks::launch_template(node, &payload, &options.account, report))
        }
        Export::Terraform => Some(json!(nodesmith_eks::terraform_values(node, &payload, report))),
        Export::Plan => plan.map(|plan| plan.to_json()),
        Export::AksNodeConfig => no_such_export(&node.name.origin, report),
    });
    Some(Pool::new(&node.name, Payload::Eks(payload), export))
}

fn emit_aks(
    node: &Node<Aks>,
    request: &Request,
    options: &Options,
    report: &mut Report,
) -> Option<Pool> {
    let node = match options.export {
        Some(Export::LaunchTemplate | Export::Terraform) => &*arm::to_be_created(node, report),
        _ => node,
    };
    let source = agent::source(options);
    let mut payload = || match source {
        Some(source) => Some(agent::aks_payload(node, source, report)?.0),
        None => nodesmith_aks::emit(node, request, options.aks_scripts.as_ref(), report),
    };
    let (payload, export, parameters) = match options.export {
        None => (payload()?, None, None),
        Some(Export::LaunchTemplate) => {
            let payload = payload()?;
            let deployment = arm::deployment(node, &payload, report);
            (payload, Some(deployment.template), Some(deployment.parameters))
        }
        Some(Export::Terraform) => {
            let payload = payload()?;
            let values = json!(arm::terraform_values(node, &payload));
            (payload, Some(values), None)
        }
        Some(Export::Plan) => {
            let (payload, plan) = agent::aks_payload(node, source?, report)?;
            (payload, Some(plan.to_json()), None)
        }
        Some(Export::AksNodeConfig) if source.is_some() => {
            let message = "an aksnodeconfig's payload starts aks-node-controller, not the agent";
            report.error(&UNSUPPORTED_SETTING, &node.name.origin, message).help("use `-o plan`");
            return None;
        }
        Some(Export::AksNodeConfig) => {
            let (payload, document) = nodesmith_aks::to_node_config(node, request, report)?;
            (payload, Some(document), None)
        }
    };
    Some(Pool { parameters, ..Pool::new(&node.name, Payload::Aks(payload), export) })
}

fn no_such_export<T>(pool: &Origin, report: &mut Report) -> Option<T> {
    report
        .error(&UNSUPPORTED_SETTING, pool, "this output is not for this pool's cloud")
        .help("choose another output, or another pool with `--pool`");
    None
}
