//! What a pool asks of a node's labels.

use std::collections::{BTreeMap, BTreeSet};

use nodesmith_formats::{Read, Reader, Textual, Value, record};
use nodesmith_model::input_rules::CONFLICTING_SETTINGS;
use nodesmith_model::{Field, Invalid, Link, Origin, Report, Sourced, keywords, quoted};

use crate::labels::normalised;

/// Conditions on labels, all of which must hold. It is read from a list of requirements.
#[derive(Clone, Debug, Default)]
pub struct Requirements(BTreeMap<String, Vec<Requirement>>);

#[derive(Clone, Debug)]
pub(crate) struct Requirement {
    pub(crate) key: Sourced<String>,
    pub(crate) condition: Sourced<Condition>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Condition {
    In(BTreeSet<String>),
    NotIn(BTreeSet<String>),
    Exists,
    DoesNotExist,
    AtLeast(i128),
    AtMost(i128),
}

impl Condition {
    /// `None` stands for a node without the label.
    pub(crate) fn admits(&self, value: Option<&str>) -> bool {
        let number = || value.and_then(|value| value.parse::<i128>().ok());
        match self {
            Self::In(values) => value.is_some_and(|value| values.contains(value)),
            Self::NotIn(values) => value.is_none_or(|value| !values.contains(value)),
            Self::Exists => value.is_some(),
            Self::DoesNotExist => value.is_none(),
            Self::AtLeast(least) => number().is_some_and(|number| number >= *least),
            Self::AtMost(most) => number().is_some_and(|number| number <= *most),
        }
    }

    pub(crate) fn listed(&self) -> Option<&BTreeSet<String>> {
        if let Self::In(values) = self { Some(values) } else { None }
    }
}

impl Requirements {
    /// Whether a node may have this value for the label.
    pub fn allows(&self, key: &str, value: &str) -> bool {
        self.on(key).iter().all(|requirement| requirement.condition.admits(Some(value)))
    }

    /// The values that the label may have, in order, if a requirement lists them.
    pub fn values(&self, key: &str) -> Option<Sourced<Vec<&str>>> {
        let lists = self.on(key).iter().filter_map(|requirement| {
            Some((requirement.condition.listed()?, &requirement.condition.origin))
        });
        let (shortest, origin) = lists.min_by_key(|(values, _)| values.len())?;
        let allowed = shortest.iter().map(String::as_str).filter(|value| self.allows(key, value));
        Some(origin.of(allowed.collect()))
    }

    /// The label's value, if only one is allowed.
    pub fn single(&self, key: &str) -> Field<&str> {
        let values = self.values(key)?;
        if let [value] = values.value[..] { Some(values.origin.of(value)) } else { None }
    }

    /// Every label that has a requirement, in order.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Where the label's first requirement is written.
    pub fn origin(&self, key: &str) -> Option<&Origin> {
        self.on(key).first().map(|requirement| &requirement.condition.origin)
    }

    /// Narrows a label to one value, as a pool's label or its node class does.
    pub fn require(&mut self, key: &str, value: Sourced<String>) {
        let key = value.origin.of(key.to_owned());
        self.add(key, value.map(|value| Condition::In([value].into())));
    }

    fn add(&mut self, key: Sourced<String>, condition: Sourced<Condition>) {
        self.0.entry(normalised(&key).to_owned()).or_default().push(Requirement { key, condition });
    }

    pub(crate) fn on(&self, key: &str) -> &[Requirement] {
        self.0.get(key).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &Requirement)> {
        self.0.iter().flat_map(|(key, all)| all.iter().map(move |one| (key.as_str(), one)))
    }

    /// Reports each label that no value can satisfy, and drops all but its first requirement.
    pub(crate) fn drop_contradictions(&mut self, report: &mut Report) {
        for (key, all) in &mut self.0 {
            if let [first, .., last] = all.as_slice()
                && !can_hold_together(all)
            {
                let message = format!("no value of {} meets all that is asked of it", quoted(key));
                report
                    .error(&CONFLICTING_SETTINGS, &last.condition.origin, message)
                    .related(&first.condition.origin, "also asked here")
                    .help("remove one: a pool's labels and requirements must all hold together");
                all.truncate(1);
            }
        }
    }
}

fn can_hold_together(all: &[Requirement]) -> bool {
    let conditions = || all.iter().map(|requirement| &requirement.condition.value);
    let admitted = |value: Option<&str>| conditions().all(|condition| condition.admits(value));
    if let Some(values) = conditions().find_map(Condition::listed) {
        return values.iter().any(|value| admitted(Some(value)));
    }
    let mut range = 0..=i128::MAX;
    for condition in conditions() {
        match condition {
            Condition::DoesNotExist => return admitted(None),
            Condition::AtLeast(least) => range = *least.max(range.start())..=*range.end(),
            Condition::AtMost(most) => range = *range.start()..=*most.min(range.end()),
            _ => {}
        }
    }
    !range.is_empty()
}

keywords! {
    enum Operator as "an operator" {
        In = "In",
        NotIn = "NotIn",
        Exists = "Exists",
        DoesNotExist = "DoesNotExist",
        Gt = "Gt",
        Gte = "Gte",
        Lt = "Lt",
        Lte = "Lte",
    }
}

impl Textual for Operator {}

record! {
    struct Written {
        key: Field<String> = "key",
        operator: Field<Operator> = "operator",
        values: Field<Vec<String>> = "values",
        min_values: Option<u8> = "minValues",
    }
    required ["key", "operator"]
}

impl Read for Requirements {
    fn read(list: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        // The API server's own limit, which also bounds the work of comparing them.
        const MOST: usize = 100;
        if list.items().len() > MOST {
            let invalid = Invalid::new(
                format!("there are {} requirements", list.items().len()),
                format!("keep to {MOST}: the API server refuses more"),
            );
            return reader.report.accept(&list.key_origin(), Err(invalid));
        }
        let mut requirements = Self::default();
        for item in reader.items(list)? {
            let errors = reader.report.errors();
            if let Some(Written {
                key: Some(key),
                operator: Some(operator),
                values,
                min_values,
                ..
            }) = Written::read(item, reader)
                && reader.report.errors() == errors
            {
                let earlier = reader.report.diagnostics().len();
                let Sourced { value, origin } = values.unwrap_or(operator.origin.of(Vec::new()));
                let condition = condition(*operator, value, min_values);
                if let Some(condition) = reader
                    .accept(item.get("values").or(item.get("operator")).unwrap_or(item), condition)
                {
                    requirements.add(key, origin.of(condition));
                } else if let ([fault], None) = (reader.report.since(earlier), item.get("values")) {
                    fault.link(Link::Misses(vec!["values".into()]));
                }
            }
        }
        Some(requirements)
    }
}

fn condition(
    operator: Operator,
    values: Vec<String>,
    fewest: Option<u8>,
) -> Result<Condition, Invalid> {
    let fewest = usize::from(fewest.unwrap_or(1));
    if !(1..=50).contains(&fewest) {
        return Err(Invalid::new(
            format!("`minValues` cannot be {fewest}"),
            "use a number from 1 to 50",
        ));
    }
    let bound = || {
        let number = if let [value] = &values[..] { value.parse::<u64>().ok() } else { None };
        number.map(i128::from).ok_or_else(|| {
            let message = format!("`{operator}` takes one whole number that is not negative");
            Invalid::new(message, "write it as in `values: [\"4\"]`")
        })
    };
    match operator {
        Operator::In if values.is_empty() => {
            Err(Invalid::new("`In` has no values", "list them under `values`, or use `Exists`"))
        }
        Operator::In if values.len() < fewest => Err(Invalid::new(
            format!("`minValues` is {fewest}, but the list has only {}", values.len()),
            "list more values, or lower `minValues`",
        )),
        Operator::In => Ok(Condition::In(values.into_iter().collect())),
        Operator::NotIn => Ok(Condition::NotIn(values.into_iter().collect())),
        Operator::Exists => Ok(Condition::Exists),
        Operator::DoesNotExist => Ok(Condition::DoesNotExist),
        Operator::Gt => Ok(Condition::AtLeast(bound()? + 1)),
        Operator::Gte => Ok(Condition::AtLeast(bound()?)),
        Operator::Lt => Ok(Condition::AtMost(bound()? - 1)),
        Operator::Lte => Ok(Condition::AtMost(bound()?)),
    }
}
