//! The marks by which Karpenter knows a machine as its own.
//!
//! Karpenter deletes a machine that has its tags and no claim, and only Karpenter lifts its taint.
//! Whoever else launches a node from a pool must leave all of them out.

use nodesmith_model::label::may_kubelet_set;
use nodesmith_model::{Delivery, Effect, Kubelet, KubeletLayers, Origin, Taint};

use crate::{Provider, labels};

const UNREGISTERED: &str = "karpenter.sh/unregistered";

/// Keeps pods off a node until Karpenter has matched it to its claim.
pub(crate) fn unregistered_taint() -> Taint {
    let origin = Origin::Default("Karpenter's taint until it has registered the node");
    let text = |text: &str| origin.of(text.to_owned());
    Taint { key: text(UNREGISTERED), value: text(""), effect: Effect::NoExecute }
}

/// Whether a label or tag ties a machine to Karpenter. Azure's tags have `_` for `/`.
pub fn is_mark(key: &str) -> bool {
    const MARKS: &[&str] = &[
        labels::DO_NOT_SYNC_TAINTS,
        labels::NODE_POOL,
        "karpenter.azure.com/cluster",
        "karpenter.sh/nodeclaim",
        Provider::Aws.class_label(),
        Provider::Azure.class_label(),
    ];
    MARKS.contains(&key.replace('_', "/").as_str())
}

/// Removes Karpenter's labels and its taint, and has the kubelet set those labels that Karpenter
/// would have set and that a kubelet may.
pub fn disown(layers: &mut KubeletLayers) {
    let kubelet = &mut layers.payload;
    for layer in layers.above.extract_if(.., |layer| layer.delivery == Delivery::Controller) {
        let later = layer.settings.into_owned();
        kubelet.labels.extend(later.labels.into_iter().filter(|(key, _)| may_kubelet_set(key)));
        kubelet.taints.extend(later.taints);
    }
    kubelet.labels.retain(|key, _| !is_mark(key));
    lift_taint(kubelet);
}

/// Removes the taint, as Karpenter does when it has registered a node.
pub fn lift_taint(kubelet: &mut Kubelet) {
    kubelet.taints.retain(|taint| *taint.key != UNREGISTERED);
}
