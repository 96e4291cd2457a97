//! Plans for `nodesmith-agent`, and the payloads that carry them.

use nodesmith_aks::{Aks, AksPayload};
use nodesmith_eks::{Eks, EksPayload};
use nodesmith_formats::text;
use nodesmith_model::input_rules::DUPLICATE;
use nodesmith_model::{Node, Origin, Purpose, Report, Sources, Version};
use nodesmith_plan::{AgentSource, Plan, user_data};

use crate::diagnostics::Diagnostics;
use crate::documents;
use crate::options::{Export, Input, Options};
use crate::pipeline::{CloudNode, Run};

/// The plan of an input that has no error.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Planned {
    /// What the agent sets up.
    pub plan: Plan,
    /// Warnings and notes.
    pub diagnostics: Diagnostics,
}

/// Reads a stored plan, or checks a file that describes one node and makes its plan.
///
/// `installed` tells the kubelet's version. It is asked only if that is needed.
///
/// # Errors
///
/// Everything that was found, if any of it is an error.
pub fn plan(
    input: Input,
    mut options: Options,
    installed: impl FnOnce() -> Option<Version>,
) -> Result<Planned, Diagnostics> {
    let (plan, diagnostics) = stored_plan(&input, &options).unwrap_or_else(|| {
        options.kubernetes_version = options.kubernetes_version.or_else(installed);
        let (mut plan, mut pools) = (None, 0);
        let run = Run::new(&[input], &options, Purpose::Render, |node, _, report| {
            pools += 1;
            match pools {
                1 => plan = lower(node, report),
                2 => drop(
                    report
                        .error(&DUPLICATE, name_of(node), "a machine can belong to only one pool")
                        .help("give the agent the plan of one: `nodesmith render --pool NAME -o plan`"),
                ),
                _ => {}
            }
        });
        (plan, run.diagnostics(&options))
    });
    match plan.filter(|_| !diagnostics.has_errors()) {
        Some(plan) => Ok(Planned { plan, diagnostics }),
        None => Err(diagnostics),
    }
}

/// `None` if the input is not a plan.
fn stored_plan(input: &Input, options: &Options) -> Option<(Option<Plan>, Diagnostics)> {
    let (mut sources, mut report) = (Sources::default(), Report::default());
    let id = text::load(&mut sources, &input.name, &input.bytes, &mut report)?;
    let document = documents::parse(id, &sources, &mut report)?;
    let mut roots = document.roots();
    let first = roots.next().filter(|root| Plan::recognises(*root))?;
    if let Some(second) = roots.next() {
        report
            .error(&DUPLICATE, &second.origin(), "a plan's file holds only one document")
            .help("remove the others");
    }
    let plan = Plan::read(first, &mut report);
    Some((plan, Diagnostics::collect(&report, &sources, &options.allow)))
}

fn lower(node: CloudNode<'_>, report: &mut Report) -> Option<Plan> {
    match node {
        CloudNode::Eks(node) => nodesmith_plan::from_eks(node, report),
        CloudNode::Aks(node, _) => nodesmith_plan::from_aks(node, report),
    }
}

fn name_of(node: CloudNode<'_>) -> &Origin {
    match node {
        CloudNode::Eks(node) => &node.name.origin,
        CloudNode::Aks(node, _) => &node.name.origin,
    }
}

/// Where the agent comes from, if the payload is to start it.
pub(crate) fn source(options: &Options) -> Option<&AgentSource> {
    let implied = (options.export == Some(Export::Plan)).then_some(&AgentSource::Image);
    options.agent.as_ref().or(implied)
}

pub(crate) fn eks_payload(
    node: &Node<Eks>,
    source: &AgentSource,
    report: &mut Report,
) -> Option<(EksPayload, Plan)> {
    let plan = nodesmith_plan::from_eks(node, report)?;
    let written = user_data(&plan, &node.commands, source, nodesmith_eks::USER_DATA_LIMIT);
    Some((nodesmith_eks::carry(node, written.map(Some), report)?, plan))
}

pub(crate) fn aks_payload(
    node: &Node<Aks>,
    source: &AgentSource,
    report: &mut Report,
) -> Option<(AksPayload, Plan)> {
    let plan = nodesmith_plan::from_aks(node, report)?;
    let written = user_data(&plan, &node.commands, source, AksPayload::CUSTOM_DATA_LIMIT);
    let mut payload = AksPayload::new(node);
    payload.mode = "agent";
    payload.custom_data = Some(written.map_err(|it| it.report(&node.name.origin, report)).ok()?);
    payload.cse = Some(nodesmith_plan::wait_command());
    payload.check_size(node, report);
    Some((payload, plan))
}
