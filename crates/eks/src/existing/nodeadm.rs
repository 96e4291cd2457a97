//! `NodeConfig`s that stand in a file of their own.

use nodesmith_formats::Value;
use nodesmith_model::{Delivery, Node, Origin, Report, Rule};

use super::{Completion, Instance, Told};
use crate::Context;
use crate::family::Family;
use crate::node::Eks;
use crate::node_config::{NODEADM, NodeConfig, REQUIRED};
use crate::rules::USER_DATA_FORMAT;

pub(crate) static INCOMPLETE_USER_DATA: Rule = Rule {
    name: "incomplete-user-data",
    reason: "The node is not told all that it needs to find its cluster, so its kubelet never \
             starts. Allow this rule for a fragment that EKS or Karpenter completes.",
    example: "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  cluster: {name: shop}\n",
    can_be_allowed: true,
};

pub(crate) fn recognises(document: Value<'_>) -> bool {
    let text = |key| document.get_any_case(key).and_then(Value::as_text);
    match text("apiVersion") {
        // EKS Hybrid Nodes have another program of the same name, with other fields.
        _ if document.get("spec").is_some_and(|spec| spec.get("hybrid").is_some()) => false,
        Some(version) if version.starts_with("node.eks.aws/") => true,
        // Other tools have a NodeConfig too. One that names EKS has a misspelt group.
        Some(version) if version.contains('/') && !version.contains("eks.") => false,
        _ => text("kind") == Some("NodeConfig"),
    }
}

/// The documents of each file make one node.
pub(crate) fn read(
    documents: &[Value<'_>],
    context: &Context<'_>,
    report: &mut Report,
    take: &mut dyn FnMut(Node<Eks>, &mut Report),
) {
    let file = |document: &Value<'_>| match document.origin() {
        Origin::Input(span) => Some(span.source),
        _ => None,
    };
    let ours: Vec<_> = documents.iter().copied().filter(|document| recognises(*document)).collect();
    for documents in ours.chunk_by(|a, b| file(a) == file(b)) {
        let Some(first) = documents.first() else { continue };
        let named = documents.iter().find_map(|one| one.get("metadata")?.get("name")?.as_text());
        let name = first.origin().of(named.unwrap_or("NodeConfig").to_owned());
        if !context.request.wants(&name) {
            continue;
        }
        if let Some(second) = documents.get(1) {
            report
                .note(
                    &USER_DATA_FORMAT,
                    &second.origin(),
                    "these documents are merged as the parts of a MIME message are",
                )
                .help("make each a part of its own on the node: nodeadm reads only a file's first");
        }
        let configs = documents.iter().filter_map(|one| NODEADM.read(*one, report)).collect();
        let family = name.origin.derive("what nodeadm runs on").of(Family::AmazonLinux2023);
        let mut told =
            Told { completion: Completion::Nobody, family: Some(family), ..Told::default() };
        told.take_node_configs(configs, true, &name.origin, report);
        let instance = Instance { name, ..Instance::default() };
        take(instance.into_node(told, Delivery::UserDocument, context, report), report);
    }
}

impl Told {
    /// `is_all` is false if others may exist, so that a gap in these means nothing.
    pub(crate) fn take_node_configs(
        &mut self,
        configs: Vec<NodeConfig>,
        is_all: bool,
        first: &Origin,
        report: &mut Report,
    ) {
        let config = NodeConfig::merge_all(configs, &mut self.system, report);
        let details = &config.spec.cluster;
        if is_all {
            report_gaps(&config, first, self, report);
        }
        self.cluster = details.to_cluster();
        if is_on_outpost(&config) {
            let id = details.id.clone().map(|id| id.map(|id| id.0));
            self.outpost_cluster_id = Some(id.unwrap_or_default());
        }
        self.kubelet = config.kubelet(report);
        self.node_config = Some(Box::new(config));
    }
}

fn is_on_outpost(config: &NodeConfig) -> bool {
    config.spec.cluster.on_outpost.as_ref().is_some_and(|enabled| enabled.value)
}

fn report_gaps(config: &NodeConfig, start: &Origin, told: &Told, report: &mut Report) {
    let details = &config.spec.cluster;
    let required = REQUIRED.into_iter().chain(is_on_outpost(config).then_some("id"));
    let gaps: Vec<_> = required.filter(|key| !details.has(key)).collect();
    let Some(first) = gaps.first() else { return };
    let blank = details.written.key(first).map(|key| &key.origin);
    let origin = blank.or(details.origin.as_ref()).unwrap_or(start);
    let message = format!("nodeadm needs a value for `{}` in `spec.cluster`", gaps.join("`, `"));
    // eksctl writes an empty `cluster` where EKS is to fill it.
    let is_silent = !REQUIRED.iter().any(|key| details.has(key));
    let section = details.origin.is_none().then_some("spec.cluster");
    let fields: Vec<_> = section.into_iter().chain(gaps).collect();
    told.report_gap(origin, message, is_silent, &fields, report);
}
