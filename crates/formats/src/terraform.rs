//! What `terraform show -json` prints for a plan or a state. OpenTofu prints the same.

use std::collections::{BTreeMap, HashMap};

use nodesmith_model::{Existing, Sourced, Sources, Table};

use crate::unpack::Packed;
use crate::{Content, Value};

/// Which side of a plan is read. A state has only one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Side {
    /// What exists now.
    Before,
    /// What will exist once the plan is applied.
    #[default]
    After,
}

pub fn recognises(document: Value<'_>) -> bool {
    document.get("format_version").is_some() && document.get("terraform_version").is_some()
}

pub fn is_plan(document: Value<'_>) -> bool {
    recognises(document)
        && document.get("planned_values").or(document.get("resource_changes")).is_some()
}

/// One instance of a managed resource.
#[derive(Clone)]
pub struct Resource<'d> {
    /// Such as `module.eks.aws_launch_template.web[0]`.
    pub address: Sourced<&'d str>,
    /// The address of its module's instance, which is empty for the root.
    pub module: &'d str,
    pub kind: &'d str,
    pub name: &'d str,
    /// Its `count` or `for_each` key, as written.
    pub index: &'d str,
    pub values: Attribute<'d>,
}

/// A value of a resource, with what Terraform says about it.
#[derive(Clone, Copy, Default)]
pub struct Attribute<'d> {
    value: Option<Value<'d>>,
    unknown: Option<Value<'d>>,
    sensitive: Option<Value<'d>>,
}

fn is_true(mark: Option<Value<'_>>) -> bool {
    mark.is_some_and(|mark| mark.content() == Content::Bool(true))
}

impl<'d> Attribute<'d> {
    /// A value of some other document, of which nothing is unknown or sensitive.
    pub fn plain(value: Value<'d>) -> Self {
        Self { value: Some(value), ..Self::default() }
    }

    pub fn get(self, key: &str) -> Self {
        self.step(|map| map.get(key))
    }

    /// The first block of this name.
    pub fn block(self, key: &str) -> Self {
        self.get(key).step(|list| list.items().next())
    }

    /// A mark on a whole covers each of its parts.
    fn step(self, step: impl Fn(Value<'d>) -> Option<Value<'d>>) -> Self {
        let mark = |mark: Option<Value<'d>>| if is_true(mark) { mark } else { step(mark?) };
        Self {
            value: self.value.and_then(&step),
            unknown: mark(self.unknown),
            sensitive: mark(self.sensitive),
        }
    }

    /// `None` if it is unknown or not set.
    pub fn value(self) -> Option<Value<'d>> {
        self.value.filter(|value| !value.is_null() && value.as_text() != Some(""))
    }

    pub fn text(self) -> Option<Sourced<String>> {
        self.value().and_then(|value| Some(value.origin().of(value.as_text()?.to_owned())))
    }

    /// Whether any of it is not known before apply.
    pub fn is_unknown(self) -> bool {
        fn is_marked(mark: Value<'_>) -> bool {
            is_true(Some(mark)) || mark.items().chain(mark.entries()).any(is_marked)
        }
        self.unknown.is_some_and(is_marked)
    }

    pub fn is_sensitive(self) -> bool {
        is_true(self.sensitive)
    }

    /// The payload that this string holds.
    pub fn packed(self, name: &'static str, is_base64: bool) -> Option<Packed> {
        Some(Packed { name, content: self.text()?, is_base64, is_sensitive: self.is_sensitive() })
    }

    /// The strings of a list.
    pub fn texts(self) -> Vec<Sourced<String>> {
        self.value
            .into_iter()
            .flat_map(Value::items)
            .filter_map(|item| Self::plain(item).text())
            .collect()
    }

    /// The strings of a map.
    pub fn table(self) -> Table<Sourced<String>> {
        let pair = |entry: Value<'_>| {
            Some((entry.sourced_key(), entry.origin().of(entry.as_text()?.into())))
        };
        self.value.into_iter().flat_map(Value::entries).filter_map(pair).collect()
    }

    /// All that a map sets, but for the keys in `skipped`.
    pub fn settings(self, skipped: &[&str]) -> serde_json::Value {
        let mut all = self.to_json();
        all.as_object_mut()
            .into_iter()
            .for_each(|all| all.retain(|key, _| !skipped.contains(&key.as_str())));
        crate::json::without_empty(all)
    }

    fn to_json(self) -> serde_json::Value {
        let marks = self.unknown.into_iter();
        match self.value.map(Value::content) {
            _ if is_true(self.unknown) => Existing::PENDING.into(),
            Some(Content::Map) => {
                let entries = self.value.into_iter().flat_map(Value::entries);
                let mut members: BTreeMap<_, _> =
                    entries.map(|it| (it.key(), Self::plain(it))).collect();
                for mark in marks.flat_map(Value::entries) {
                    members.entry(mark.key()).or_default().unknown = Some(mark);
                }
                members.into_iter().map(|(key, member)| (key, member.to_json())).collect()
            }
            Some(Content::List) => {
                let mut marks = marks.flat_map(Value::items);
                let items = self.value.into_iter().flat_map(Value::items);
                items
                    .map(|item| Self { unknown: marks.next(), ..Self::plain(item) }.to_json())
                    .collect()
            }
            _ => serde_json::json!(self.value()),
        }
    }

    /// Those of `keys` that are not known before apply.
    pub fn unknown_among(self, keys: &[&'static str]) -> Vec<&'static str> {
        keys.iter().copied().filter(|key| self.get(key).is_unknown()).collect()
    }

    /// Keeps every sensitive value within it out of all output.
    pub fn mark_sensitive(self, sources: &Sources) {
        let (Some(value), Some(marks)) = (self.value, self.sensitive) else { return };
        let descend = |value, mark| {
            Self { value: Some(value), unknown: None, sensitive: Some(mark) }
                .mark_sensitive(sources)
        };
        match value.content() {
            Content::Null => {}
            Content::List | Content::Map if self.is_sensitive() => {
                value.entries().for_each(|entry| sources.mark_sensitive(&entry.key_origin()));
                value.items().chain(value.entries()).for_each(|part| descend(part, marks));
            }
            Content::List => {
                value.items().zip(marks.items()).for_each(|(item, mark)| descend(item, mark))
            }
            Content::Map => {
                let marks: HashMap<_, _> = marks.entries().map(|mark| (mark.key(), mark)).collect();
                let marked =
                    value.entries().filter_map(|entry| Some((entry, *marks.get(entry.key())?)));
                marked.for_each(|(entry, mark)| descend(entry, mark));
            }
            _ if self.is_sensitive() => sources.mark_sensitive(&value.origin()),
            _ => {}
        }
    }
}

/// The resources that exist on one side of a plan, or in a state.
pub fn resources(document: Value<'_>, side: Side) -> Vec<Resource<'_>> {
    let mut found = Vec::new();
    if let Some(root) = document.get("values").and_then(|values| values.get("root_module")) {
        add_module(root, &mut found);
    }
    let (values, unknown, sensitive) = match side {
        Side::Before => ("before", "", "before_sensitive"),
        Side::After => ("after", "after_unknown", "after_sensitive"),
    };
    for entry in items(document, "resource_changes").filter(|entry| entry.get("deposed").is_none())
    {
        let Some(change) = entry.get("change") else { continue };
        let values = Attribute {
            value: change.get(values),
            unknown: change.get(unknown),
            sensitive: change.get(sensitive),
        };
        found.extend(resource(entry, text(entry, "module_address"), values));
    }
    found
}

fn add_module<'d>(module: Value<'d>, found: &mut Vec<Resource<'d>>) {
    for entry in items(module, "resources").filter(|entry| entry.get("deposed_key").is_none()) {
        let values = Attribute {
            value: entry.get("values"),
            unknown: None,
            sensitive: entry.get("sensitive_values"),
        };
        found.extend(resource(entry, text(module, "address"), values));
    }
    items(module, "child_modules").for_each(|child| add_module(child, found));
}

fn resource<'d>(entry: Value<'d>, module: &'d str, values: Attribute<'d>) -> Option<Resource<'d>> {
    let address = entry.get("address").filter(|_| text(entry, "mode") != "data")?;
    values.value()?;
    Some(Resource {
        address: address.origin().of(address.as_text()?),
        module,
        kind: text(entry, "type"),
        name: text(entry, "name"),
        index: entry.get("index").map_or("", Value::as_written),
        values,
    })
}

/// The expressions of a plan's resources, which tell what an unknown value will come from.
#[derive(Default)]
pub struct Configuration<'d>(HashMap<String, Value<'d>>);

impl<'d> Configuration<'d> {
    pub fn of(document: Value<'d>) -> Self {
        let mut configuration = Self::default();
        if let Some(root) = document.get("configuration").and_then(|all| all.get("root_module")) {
            configuration.add("", root);
        }
        configuration
    }

    fn add(&mut self, prefix: &str, module: Value<'d>) {
        for resource in items(module, "resources") {
            self.0.insert(format!("{prefix}{}", text(resource, "address")), resource);
        }
        for call in module.get("module_calls").into_iter().flat_map(Value::entries) {
            if let Some(inner) = call.get("module") {
                self.add(&format!("{prefix}module.{}.", call.key()), inner);
            }
        }
    }

    /// What the fields of a resource's block refer to, as addresses within its module.
    pub fn references(&self, resource: &Resource<'_>, block: &str) -> Vec<&'d str> {
        let declared = self.0.get(&without_keys(&resource.address));
        let blocks = declared.and_then(|declared| declared.get("expressions")?.get(block));
        let fields = blocks.into_iter().flat_map(Value::items).flat_map(Value::entries);
        fields.flat_map(|field| items(field, "references")).filter_map(Value::as_text).collect()
    }
}

/// An address without its `[0]` and `["key"]`.
fn without_keys(address: &str) -> String {
    let mut pieces = address.split('[');
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.filter_map(|piece| Some(piece.rsplit_once(']')?.1));
    std::iter::once(first).chain(rest).collect()
}

fn items<'d>(map: Value<'d>, key: &str) -> impl Iterator<Item = Value<'d>> + use<'d> {
    map.get(key).into_iter().flat_map(Value::items)
}

fn text<'d>(map: Value<'d>, key: &str) -> &'d str {
    map.get(key).and_then(Value::as_text).unwrap_or_default()
}

/// Settings without the `false` and `0` that a state has where a plan has nothing.
pub fn without_zeros(settings: serde_json::Value) -> serde_json::Value {
    use serde_json::Value::{Array, Null, Object};
    crate::json::without_empty(match settings {
        Object(members) => members.into_iter().map(|(key, it)| (key, without_zeros(it))).collect(),
        Array(items) => items.into_iter().map(without_zeros).collect(),
        scalar if scalar == false || scalar == 0 => Null,
        scalar => scalar,
    })
}
