//! `explain` gives the values that a node ends up with.

use nodesmith::{Delivery, Explanation};
use serde_json::{Value, json};

use crate::eksctl::Setup;

fn explained(setup: &Setup) -> Explanation {
    let (inputs, options) = setup.arguments();
    nodesmith::explain(&inputs, &options).pools.remove(0)
}

fn entry<'e>(pool: &'e Explanation, name: &str) -> (&'e Value, Option<&'e str>, Option<Delivery>) {
    let entry = pool.settings.iter().find(|entry| entry.name == name).unwrap();
    (&entry.value, entry.reason.as_deref(), entry.delivered_by)
}

#[test]
fn the_images_formulas_and_the_users_values_are_told_apart() {
    let pool = explained(&Setup::unmanaged(
        json!({"kubeletExtraConfig": {"kubeReserved": {"cpu": "250m"}}}),
    ));
    let formula = "m5.large: 3 interfaces × (10 addresses − 1) + 2";
    assert_eq!(entry(&pool, "maxPods"), (&json!(29), Some(formula), Some(Delivery::Image)));
    assert_eq!(
        entry(&pool, "kubeReserved.memory"),
        (&json!("574Mi"), Some("11 × 29 pods + 255"), Some(Delivery::Image))
    );
    assert_eq!(entry(&pool, "kubeReserved.cpu"), (&json!("250m"), None, Some(Delivery::Payload)));
    let resources = pool.resources.as_ref().unwrap();
    assert_eq!(
        (resources.cpu.allocatable, resources.memory.allocatable >> 20),
        (1750, 8192 - 574 - 100)
    );
    assert!(
        pool.to_string().contains("[KKKKKKK.....................................................")
    );
}

#[test]
fn eks_delivers_a_managed_groups_labels_and_caps_its_pods() {
    let pool = explained(&Setup::managed(
        json!({"instanceType": "m5.4xlarge", "labels": {"a": "b"}, "taints": {"c": "d:NoExecute"}}),
    ));
    assert_eq!(entry(&pool, "a"), (&json!("b"), None, Some(Delivery::CloudApi)));
    assert_eq!(entry(&pool, "c:NoExecute"), (&json!("d"), None, Some(Delivery::CloudApi)));
    assert_eq!(entry(&pool, "maxPods").0, 110);
}

#[test]
fn a_flag_in_the_users_document_beats_the_payloads_field() {
    let own = "{apiVersion: node.eks.aws/v1alpha1, kind: NodeConfig, spec: {kubelet: {flags: [--max-pods 12]}}}";
    let pool = explained(&Setup::unmanaged(
        json!({"maxPodsPerNode": 20, "overrideBootstrapCommand": own}),
    ));
    assert_eq!(entry(&pool, "maxPods"), (&json!(12), None, Some(Delivery::UserDocument)));
}
