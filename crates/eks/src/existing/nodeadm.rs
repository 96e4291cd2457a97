//! `NodeConfig`s that stand in a file of their own.

use nodesmith_formats::Value;
use nodesmith_model::{Node, Origin, Report, Rule, Severity};

use super::Told;
use crate::Context;
use crate::family::Family;
use crate::node::Eks;
use crate::node_config::{NODEADM, NodeConfig, REQUIRED};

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
        Some(version) if version.contains('/') => version.starts_with("node.eks.aws/"),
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
        let configs = documents.iter().filter_map(|one| NODEADM.read(*one, report)).collect();
        let mut told = Told::default();
        told.take_node_configs(configs, Some(Severity::Error), report);
        let family = name.origin.derive("what nodeadm runs on").of(Family::AmazonLinux2023);
        take(told.into_node(name, family, context, report), report);
    }
}

impl Told {
    /// `if_partial` is how bad it is if they leave out the cluster.
    pub(crate) fn take_node_configs(
        &mut self,
        configs: Vec<NodeConfig>,
        if_partial: Option<Severity>,
        report: &mut Report,
    ) {
        let config = NodeConfig::merge_all(configs, &mut self.system, report);
        let details = &config.spec.cluster;
        if let Some(severity) = if_partial {
            report_gaps(&config, severity, report);
        }
        self.cluster = details.to_cluster();
        let id = details.id.clone().filter(|_| is_on_outpost(&config));
        self.outpost_cluster_id = id.map(|id| id.map(|id| id.0));
        self.kubelet = config.kubelet(report);
        self.node_config = Some(Box::new(config));
    }
}

fn is_on_outpost(config: &NodeConfig) -> bool {
    config.spec.cluster.on_outpost.as_ref().is_some_and(|enabled| enabled.value)
}

fn report_gaps(config: &NodeConfig, severity: Severity, report: &mut Report) {
    let details = &config.spec.cluster;
    let required = REQUIRED.into_iter().chain(is_on_outpost(config).then_some("id"));
    let gaps: Vec<_> = required.filter(|key| !details.has(key)).collect();
    let Some(first) = gaps.first() else { return };
    let blank = details.written.key(first).map(|key| &key.origin);
    let origin = blank.or(details.origin.as_ref()).unwrap_or(&config.origin);
    let message = format!("nodeadm needs a value for `{}` in `spec.cluster`", gaps.join("`, `"));
    let copy = "copy it from `aws eks describe-cluster`";
    let help = match details.origin {
        Some(_) => copy.into(),
        None => format!("{copy}; if EKS or Karpenter adds it, pass `--allow incomplete-user-data`"),
    };
    report.add(severity, &INCOMPLETE_USER_DATA, origin, message).help(help);
}
