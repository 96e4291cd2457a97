//! A launch template's data as the flat parameters that EC2 takes, which also makes it comparable.

use std::collections::BTreeMap;

use serde_json::Value;

/// Values by names such as `BlockDeviceMapping.1.Ebs.VolumeSize`.
pub(super) type Fields = BTreeMap<String, String>;

/// A list's name in the AWS CLI's JSON, in an answer and in a request.
const LISTS: [(&str, &str, &str); 6] = [
    ("BlockDeviceMappings", "blockDeviceMappingSet", "BlockDeviceMapping"),
    ("Groups", "groupSet", "SecurityGroupId"),
    ("NetworkInterfaces", "networkInterfaceSet", "NetworkInterface"),
    ("SecurityGroupIds", "securityGroupIdSet", "SecurityGroupId"),
    ("Tags", "tagSet", "Tag"),
    ("TagSpecifications", "tagSpecificationSet", "TagSpecification"),
];

/// Flattens the AWS CLI's JSON or an answer's XML.
pub(super) fn flatten(value: &Value) -> Fields {
    let mut fields = Fields::new();
    add(&mut fields, "", value);
    fields
}

fn add(fields: &mut Fields, path: &str, value: &Value) {
    let below = |name: String| if path.is_empty() { name } else { format!("{path}.{name}") };
    match value {
        Value::Null => {}
        Value::Array(items) => {
            items
                .iter()
                .zip(1_u32..)
                .for_each(|(item, n)| add(fields, &below(n.to_string()), item));
        }
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| add(fields, &below(in_request(key)), member));
        }
        Value::String(text) => drop(fields.insert(path.into(), text.clone())),
        scalar => drop(fields.insert(path.into(), scalar.to_string())),
    }
}

fn in_request(key: &str) -> String {
    if let Some((.., name)) = LISTS.iter().find(|(json, xml, _)| [*json, *xml].contains(&key)) {
        return (*name).into();
    }
    let mut letters = key.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}
