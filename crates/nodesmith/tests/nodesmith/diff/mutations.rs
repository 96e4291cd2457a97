//! Any one edit that changes what is rendered is a difference.

use nodesmith::{Export, Input, Options, Secrets, Status};
use nodesmith_formats::Document;
use nodesmith_model::{Origin, Report};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Value, json};

use super::{compare, eks_options, example};

fn parse(text: &str) -> Value {
    let text = Origin::default().of(text.to_owned());
    let document = Document::parse_embedded(&text, &mut Report::default()).unwrap();
    json!({"apiVersion": "v1", "kind": "List", "items": document.roots().collect::<Vec<_>>()})
}

fn leaves(value: &Value, pointer: String, found: &mut Vec<String>) {
    match value {
        Value::Object(members) => members.iter().for_each(|(key, member)| {
            leaves(member, format!("{pointer}/{}", key.replace('/', "~1")), found);
        }),
        Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| {
            leaves(item, format!("{pointer}/{index}"), found);
        }),
        _ => found.push(pointer),
    }
}

/// Another value of the same kind: in a text, the letter or digit that `choice` picks moves on.
fn altered(value: &Value, choice: usize) -> Value {
    match value {
        Value::Bool(is_on) => json!(!is_on),
        Value::Number(number) => json!(number.as_i64().map_or(1, |number| number + 1)),
        Value::String(text) if text == "true" || text == "false" => {
            json!((text == "false").to_string())
        }
        Value::String(text) => {
            let mut bytes = text.clone().into_bytes();
            let mut movable: Vec<_> = (bytes.iter_mut().rev())
                .filter(|byte| matches!(byte, b'0'..=b'8' | b'a'..=b'y'))
                .collect();
            let count = movable.len().max(1);
            movable.get_mut(choice % count).into_iter().for_each(|byte| **byte += 1);
            json!(String::from_utf8(bytes).unwrap())
        }
        other => other.clone(),
    }
}

/// The payloads, and the launch templates where they can be made.
fn rendered(input: &Value, options: &Options) -> Option<Vec<Value>> {
    let inputs = [Input::new("input", input.to_string())];
    let mut with_template = options.clone();
    with_template.export = Some(Export::LaunchTemplate);
    with_template.account.instance_profile = Some("profile".into());
    with_template.account.security_groups = vec!["sg-1".into()];
    let templates =
        options.cluster.as_ref().and_then(|_| nodesmith::render(&inputs, &with_template).ok());
    let pools = templates.or_else(|| nodesmith::render(&inputs, options).ok())?.pools;
    Some(pools.iter().map(|pool| json!([pool, pool.export])).collect())
}

fn digests(pools: &[Value]) -> Vec<&Value> {
    pools.iter().map(|pool| &pool[0]["digest"]).collect()
}

/// Edits every leaf at its last character, and then leaves at places that a seed chooses.
fn every_change_shows(text: &str, options: &Options) {
    let original = parse(text);
    let before = rendered(&original, options).unwrap();
    let mut pointers = Vec::new();
    leaves(&original, String::new(), &mut pointers);
    let shows = |pointer: &str, choice| {
        let mut edited = original.clone();
        let leaf = edited.pointer_mut(pointer).unwrap();
        *leaf = altered(leaf, choice);
        let shown = leaf.to_string();
        let after = rendered(&edited, options).filter(|after| *after != before);
        if let Some(after) = &after {
            let diff = compare(original.to_string(), edited.to_string(), options, Secrets::Masked);
            let is_shown = diff.pools.iter().any(|pool| pool.status != Status::Same);
            assert!(is_shown, "{pointer} = {shown} is missed");
            // The payloads alone must tell it too, and so must a payload beside the other source.
            if digests(after) != digests(&before) {
                let [old, new] = [&before, after].map(|pools| {
                    json!({"pools": pools.iter().map(|it| &it[0]).collect::<Vec<_>>()}).to_string()
                });
                for old in [old, original.to_string()] {
                    let diff = compare(old, &new, options, Secrets::Masked);
                    let is_shown = diff.pools.iter().any(|pool| pool.status != Status::Same);
                    assert!(is_shown, "{pointer} = {shown} is missed in the payload");
                }
            }
        }
        after.is_some()
    };
    assert!(pointers.iter().filter(|pointer| shows(pointer, 0)).count() >= 5);
    let config = ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let edits = (proptest::sample::select(pointers), 0..400_usize);
    let outcome = TestRunner::new(config).run(&edits, |(pointer, choice)| {
        shows(&pointer, choice);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn in_an_eksctl_file() {
    every_change_shows(&example("eks/eksctl.yaml"), &eks_options());
}

#[test]
fn in_karpenters_resources_for_each_family() {
    let mut options = eks_options();
    options.machine = Some("m7i.xlarge".into());
    options.kubernetes_version = "1.32".parse().ok();
    let original = example("eks/karpenter.yaml");
    every_change_shows(&original, &options);
    let (head, _) = original.split_once("  userData:").unwrap();
    let parts = "Content-Type: multipart/mixed; boundary=B\n\n--B\nContent-Type: text/cloud-config\n\n\
                 packages: [htop]\n--B--\n";
    for (alias, user_data) in [
        ("al2", parts),
        ("al2023", parts),
        (
            "al2023",
            "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {instance: {network: {domains: [a]}}}",
        ),
        ("bottlerocket", "[settings]\nmotd = 'hello'"),
        ("windows2022", "Write-Host hello"),
    ] {
        let head = head.replace("al2023@", &format!("{alias}@"));
        every_change_shows(&format!("{head}  userData: {}\n", json!(user_data)), &options);
    }
}

#[test]
fn in_each_aks_mode() {
    for name in ["agentbaker-flatcar", "agentbaker-nbc-cmd", "agentbaker-windows", "aksnodeconfig"]
    {
        every_change_shows(&example(&format!("aks/{name}.json")), &Options::default());
    }
}

#[test]
fn in_an_agentbaker_file_that_sets_everything() {
    let mut options = Options::default();
    options.allow = nodesmith::rules().into_iter().filter(|rule| rule.can_be_allowed).collect();
    let mut input = serde_json::from_str(&example("aks/agentbaker.json")).unwrap();
    let rest = include_str!("../../../../aks/tests/aks/everything.json");
    merge(&mut input, serde_json::from_str(rest).unwrap());
    every_change_shows(&input.to_string(), &options);
}

fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.into_iter()
                .for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (base, over) => *base = over,
    }
}
