//! JSON for the clouds' APIs.

use serde_json::Value;

/// `value` without the members that are null, `[]` or `{}`, which an API takes as not set or refuses.
pub fn without_empty(value: Value) -> Value {
    let is_set = |value: &Value| match value {
        Value::Null => false,
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => !members.is_empty(),
        _ => true,
    };
    match value {
        Value::Array(items) => items.into_iter().map(without_empty).collect(),
        Value::Object(members) => {
            let members = members.into_iter().map(|(key, value)| (key, without_empty(value)));
            Value::Object(members.filter(|(_, value)| is_set(value)).collect())
        }
        scalar => scalar,
    }
}
