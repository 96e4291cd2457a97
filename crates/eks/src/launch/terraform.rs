//! The flat map of strings that Terraform's `external` data source takes.

use std::collections::BTreeMap;

use nodesmith_formats::base64;
use nodesmith_model::input_rules::MISSING_FACT;
use nodesmith_model::{Delivery, Effect, Kubelet, Node, Report};
use serde_json::json;

use super::Market;
use crate::node::{Bootstrap, Eks};
use crate::payload::EksPayload;

/// The payload and what `aws_eks_node_group` needs beside it. Lists and maps are JSON text, and a
/// value that does not apply is empty.
pub fn terraform_values(
    node: &Node<Eks>,
    payload: &EksPayload,
    report: &mut Report,
) -> BTreeMap<&'static str, String> {
    let launch = &node.platform.launch;
    let ami_type = match (node.platform.bootstrap, launch.variant) {
        (Bootstrap::Payload, _) => "CUSTOM".into(),
        (_, Some(variant)) => variant.ami_type(),
        (_, None) => {
            report
                .error(
                    &MISSING_FACT,
                    &node.machines.origin,
                    "the AMI type depends on the instance type",
                )
                .help("pass `--machine`, and `--machines` if the type is newer than nodesmith");
            String::new()
        }
    };
    let capacity_type = match launch.market {
        Market::OnDemand | Market::Interruptible => "ON_DEMAND",
        Market::Spot | Market::SpotByGroup => "SPOT",
        Market::CapacityBlock => "CAPACITY_BLOCK",
    };
    let mut asked = Kubelet::default();
    for (delivery, layer) in node.kubelet.iter() {
        if matches!(delivery, Delivery::Payload | Delivery::CloudApi | Delivery::Controller) {
            asked.merge(layer.clone());
        }
    }
    asked.taints.sort();
    let taints = asked.taints.iter().map(|taint| {
        json!({"key": taint.key, "value": taint.value, "effect": api_spelling(taint.effect)})
    });
    BTreeMap::from([
        ("user_data", payload.user_data.as_ref().map(base64::encode).unwrap_or_default()),
        ("image_id", launch.image.as_ref().map(|image| image.reference()).unwrap_or_default()),
        ("ami_type", ami_type),
        ("capacity_type", capacity_type.into()),
        ("instance_types", json!(launch.instance_types).to_string()),
        ("labels", json!(asked.labels).to_string()),
        ("taints", json!(taints.collect::<Vec<_>>()).to_string()),
        ("tags", json!(launch.tags).to_string()),
    ])
}

fn api_spelling(effect: Effect) -> &'static str {
    match effect {
        Effect::NoExecute => "NO_EXECUTE",
        Effect::NoSchedule => "NO_SCHEDULE",
        Effect::PreferNoSchedule => "PREFER_NO_SCHEDULE",
    }
}
