//! What `overrideBootstrapCommand` does to a node.

use std::collections::HashSet;

use nodesmith_formats::{Dialect, KeySpelling, mime};
use nodesmith_model::input_rules::{INEFFECTIVE_SETTING, INVALID_VALUE};
use nodesmith_model::{Delivery, Layer, Node, Report, Sourced};

use crate::existing::compare_clusters;
use crate::node::Eks;
use crate::node_config::{NODEADM, NodeConfig};
use crate::os::al2::read::told_by;
use crate::os::cloud_init::HELPER;
use crate::rules::bootstrap_sh_call;

/// On AL2023 the override is a `NodeConfig`, which eksctl reads in any letter case.
fn read_node_config(text: &Sourced<String>, report: &mut Report) -> Option<NodeConfig> {
    let call = bootstrap_sh_call(text);
    let other = match call {
        Some(_) => Some("a call of `bootstrap.sh`"),
        None if mime::is_message(text) => Some("a MIME message"),
        None => text.starts_with("#!").then_some("a script"),
    };
    if let Some(other) = other {
        let message =
            format!("on Amazon Linux 2023 `overrideBootstrapCommand` is a NodeConfig, not {other}");
        report.error(&INVALID_VALUE, call.as_ref().unwrap_or(&text.origin), message).help(
            "write a NodeConfig here, with kubelet arguments under `spec.kubelet.flags`, and move \
             other commands to `preBootstrapCommands`",
        );
        return None;
    }
    NodeConfig::read_embedded(text, Dialect { keys: KeySpelling::AnyCase, ..NODEADM }, report)
}

pub(super) fn merge_node_config(text: &Sourced<String>, node: &mut Node<Eks>, report: &mut Report) {
    let earlier = report.diagnostics().len();
    let Some(config) = read_node_config(text, report) else {
        // It may be right for the family that the group was meant to have.
        for fault in report.since(earlier) {
            fault.for_lack_of(["amiFamily"]);
        }
        return;
    };
    config.configure(&mut node.system, report);
    compare_clusters(&config.spec.cluster.to_cluster(), &node.cluster, report);
    let settings = config.kubelet(report);
    if let Some(first) = settings.taints.first() {
        let kept: HashSet<_> = settings.taints.iter().map(|taint| taint.key.as_str()).collect();
        let mut own = node.kubelet.payload.taints.iter().map(|taint| &taint.key);
        if let Some(lost) = own.find(|key| !kept.contains(key.as_str())) {
            let message = "this `--register-with-taints` replaces the group's `taints`";
            report
                .warning(&INEFFECTIVE_SETTING, &first.key.origin, message)
                .related(&lost.origin, "this one is lost")
                .help("put all taints in the group's `taints`");
        }
    }
    node.kubelet.above.push(Layer::new(Delivery::UserDocument, settings));
    node.platform.node_config = Some(Box::new(config));
}

/// On AL2 and Ubuntu the override is a script, whose call of `bootstrap.sh` sets up the kubelet.
pub(super) fn follow_script(script: &Sourced<String>, node: &mut Node<Eks>, report: &mut Report) {
    let mentions = |names: &[&str]| names.iter().any(|name| script.contains(name));
    let payload = &node.kubelet.payload;
    if let Some((field, _)) = payload.config.iter().next()
        && !mentions(&["KUBELET_EXTRA_CONFIG", "kubelet-extra.json"])
    {
        let message = "`kubeletExtraConfig` has no effect: the override does not apply it";
        let help = "have it merge `$KUBELET_EXTRA_CONFIG` into `$KUBELET_CONFIG` with `jq`";
        report.warning(&INEFFECTIVE_SETTING, &field.origin, message).help(help);
    }
    let has_helper = !node.platform.is_managed || node.platform.family.os().is_ubuntu();
    if let Some(start) = script.find(HELPER).filter(|_| !has_helper) {
        let message = "a managed Amazon Linux 2 group has no `bootstrap.helper.sh`";
        report
            .warning(&INEFFECTIVE_SETTING, &script.origin_of(start..start + HELPER.len()), message)
            .help("remove this line, and write out the values that it would set");
    }
    let Some(told) = told_by(script, report) else { return };
    if let Some(taint) = payload.taints.first()
        && !mentions(&["NODE_TAINTS", "KUBELET_EXTRA_ARGS", "KUBELET_ARGS", "register-with-taints"])
    {
        let message = "`taints` has no effect: `overrideBootstrapCommand` does not pass them on";
        report
            .warning(&INEFFECTIVE_SETTING, &taint.key.origin, message)
            .help("source the helper, and add `--kubelet-extra-args \"$KUBELET_EXTRA_ARGS\"`");
    }
    compare_clusters(&told.cluster, &node.cluster, report);
    node.kubelet.above.push(Layer::new(Delivery::UserDocument, told.kubelet));
}
