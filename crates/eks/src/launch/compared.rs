//! A launch template in one shape, whoever wrote it, with lists keyed so that order is no difference.

use nodesmith_formats::json;
use nodesmith_model::{Node, Report};
use serde_json::{Map, Value, json};

use super::{AccountValues, Market, launch_template};
use crate::node::Eks;
use crate::payload::EksPayload;

/// The template that a node would be rendered with.
pub(crate) fn of_node(node: &Node<Eks>) -> Value {
    let launch = &node.platform.launch;
    let empty = EksPayload { os: "", image: None, user_data: None };
    let request = launch_template(node, &empty, &AccountValues::default(), &mut Report::default());
    let mut data = of_template(request.get("LaunchTemplateData").cloned().unwrap_or_default());
    let is_known = |name: &str| node.machines.types.iter().any(|machine| machine.name == name);
    let mut unknown: Vec<_> = launch.instance_types.iter().filter(|name| !is_known(name)).collect();
    unknown.sort_unstable();
    if let Value::Object(fields) = &mut data {
        fields.retain(|key, _| key != "InstanceType" && key != "TagSpecifications");
        fields.extend([
            ("Tags".into(), json!(launch.tags)),
            ("InstanceTypes".into(), json!(unknown)),
            ("Managed".into(), json!(node.platform.is_managed.then_some(true))),
            ("SpotByGroup".into(), json!((launch.market == Market::SpotByGroup).then_some(true))),
        ]);
    }
    json::without_empty(data)
}

/// A template as EC2 or Terraform spells it, less its image and user data.
pub(crate) fn of_template(data: Value) -> Value {
    let Value::Object(mut fields) = in_ec2s_spelling(data) else { return Value::Null };
    fields.retain(|key, _| key != "ImageId" && key != "UserData");
    if let Some(groups) = fields.remove("VpcSecurityGroupIds") {
        fields.insert("SecurityGroupIds".into(), groups);
    }
    key_by(&mut fields, "BlockDeviceMappings", "DeviceName");
    key_by(&mut fields, "TagSpecifications", "ResourceType");
    let specifications = fields.get_mut("TagSpecifications").and_then(Value::as_object_mut);
    if let Some(Value::Object(of_instance)) = specifications.and_then(|all| all.remove("instance"))
    {
        fields.extend(of_instance);
    }
    json::without_empty(fields.into())
}

/// Terraform has a list of one for each block, `snake_case` names, and switches as text.
fn in_ec2s_spelling(value: Value) -> Value {
    const LISTS: [&str; 3] = ["BlockDeviceMappings", "NetworkInterfaces", "TagSpecifications"];
    let member = |(key, value): (String, Value)| {
        let key: String = key.split('_').flat_map(capitalised).collect();
        let value = match value {
            Value::Array(tags) if key == "Tags" => {
                let pair = |tag: &Value| {
                    Some((tag.get("Key")?.as_str()?.to_owned(), json!(tag.get("Value"))))
                };
                tags.iter().filter_map(pair).collect()
            }
            tags if key == "Tags" => tags,
            Value::Array(mut blocks)
                if matches!(blocks[..], [Value::Object(_)]) && !LISTS.contains(&key.as_str()) =>
            {
                in_ec2s_spelling(blocks.remove(0))
            }
            other => in_ec2s_spelling(other),
        };
        (key, value)
    };
    match value {
        Value::Object(members) => members.into_iter().map(member).collect(),
        Value::Array(items) => items.into_iter().map(in_ec2s_spelling).collect(),
        Value::String(text) => text.parse::<bool>().map_or(text.into(), Value::Bool),
        scalar => scalar,
    }
}

fn capitalised(word: &str) -> impl Iterator<Item = char> {
    let mut letters = word.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters)
}

/// Turns a list into a map, if each of its items has another text under `key`.
fn key_by(fields: &mut Map<String, Value>, list: &str, key: &str) {
    let Some(Value::Array(items)) = fields.get(list) else { return };
    let keyed = items.iter().filter_map(|item| {
        let mut rest = item.as_object()?.clone();
        Some((rest.remove(key)?.as_str()?.to_owned(), Value::from(rest)))
    });
    let keyed: Map<_, _> = keyed.collect();
    if keyed.len() == items.len() {
        fields.insert(list.into(), keyed.into());
    }
}
