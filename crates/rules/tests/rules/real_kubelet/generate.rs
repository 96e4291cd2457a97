//! Kubelet configurations, about half of them with a fault. Names come from the tables, so that
//! each is reached; values do not, so that the tables' limits are put to the test.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use super::program::HARNESS_FLAGS;

pub(super) const FIELDS: &str = include_str!("../../../data/fields.tsv");
pub(super) const FLAGS: &str = include_str!("../../../data/flags.tsv");
pub(super) const GATES: &str = include_str!("../../../data/gates.tsv");

/// Lines of a JSON object of fields or else of flags: settings that are right in most releases,
/// an empty line, and settings that are wrong in most.
const SETTINGS: &str = include_str!("../../data/kubelet-settings.txt");

#[derive(Clone, Debug)]
pub(super) struct Case {
    /// Each as `name=value`.
    pub(super) flags: Vec<String>,
    pub(super) config: Value,
}

pub(super) fn rows(table: &'static str) -> impl Iterator<Item = Vec<&'static str>> {
    table.lines().skip(1).map(|line| line.split('\t').collect())
}

pub(super) fn case() -> impl Strategy<Value = Case> {
    let (sound, faulty) = SETTINGS.split_once("\n\n").unwrap();
    let listed = |lines: &'static str| select(Vec::from_iter(lines.lines())).prop_map(from_line);
    let risky = prop_oneof![4 => listed(faulty), 4 => field(), 3 => flag(), 1 => gate()];
    (prop::collection::vec(listed(sound), 1..4), prop::option::weighted(0.8, risky)).prop_map(
        |(sound, risky)| {
            sound.into_iter().chain(risky).fold(with_config(json!({})), |mut all, part| {
                all.flags.extend(part.flags);
                merge(&mut all.config, part.config);
                all
            })
        },
    )
}

fn with_config(config: Value) -> Case {
    Case { flags: Vec::new(), config }
}

fn with_flag(flag: String) -> Case {
    Case { flags: vec![flag], config: json!({}) }
}

fn from_line(line: &str) -> Case {
    let (flags, config) = line.split_at(line.find('{').unwrap_or(line.len()));
    let flags = flags.split("--").skip(1).map(|flag| flag.trim_end().to_owned()).collect();
    Case { flags, config: if config.is_empty() { json!({}) } else { config.parse().unwrap() } }
}

fn merge(lower: &mut Value, upper: Value) {
    match upper {
        Value::Object(entries) if lower.is_object() => {
            entries.into_iter().for_each(|(key, value)| merge(&mut lower[key], value));
        }
        _ => *lower = upper,
    }
}

/// A configuration with `value` at a path such as `logging.vmodule[].verbosity`.
pub(super) fn nested(path: &str, value: Value) -> Value {
    path.rsplit('.').fold(value, |inner, step| match step.strip_suffix("[]") {
        Some(list) => json!({list: [inner]}),
        None => json!({step: inner}),
    })
}

const NUMBERS: &[i64] =
    &[-1001, -2, -1, 0, 1, 2, 31, 32, 80, 85, 100, 101, 1001, 65535, 65536, 1 << 31, 1 << 32];
const DURATIONS: &[&str] = &[
    "0s", "0", "-1s", "500us", "1ms", "100ms", "999ms", "1s", "3s", "2m", "5m1s", "1.5h", "30",
    "1d", "",
];
const WORDS: &[&str] = &["", "none", "None", "word", "/a/path", "1", "10Mi", "true"];

fn field() -> impl Strategy<Value = Case> {
    let fields = rows(FIELDS).filter(|row| !matches!(row[0], "apiVersion" | "kind"));
    let fields: Vec<_> = fields.filter(|row| !row[0].ends_with("clientCAFile")).collect();
    (select(fields), any::<Index>(), prop::bool::weighted(0.8)).prop_map(|(row, pick, is_typed)| {
        let kind = row[1].rsplit('=').next().unwrap().trim_end_matches('?');
        let of_any_type = [
            json!(null),
            json!(true),
            json!(7),
            json!(0.5),
            json!("text"),
            json!([]),
            json!(["a"]),
            json!([1]),
            json!({}),
            json!({"a": 1}),
            json!({"a": "b"}),
        ];
        let value = match kind {
            _ if !is_typed => pick.get(&of_any_type).clone(),
            "bool" => json!(pick.get(&[true, false])),
            "int32" | "int64" | "uint32" | "float" => json!(pick.get(NUMBERS)),
            "duration" | "interval" => json!(pick.get(DURATIONS)),
            "string" | "quantity" => json!(pick.get(WORDS)),
            "strings" => json!([pick.get(WORDS)]),
            _ => pick.get(&of_any_type).clone(),
        };
        with_config(nested(row[0], value))
    })
}

pub(super) fn sound_flag_value(syntax: &str) -> &'static str {
    match syntax {
        "bool" => "false",
        "duration" => "1m",
        _ => "1",
    }
}

fn flag() -> impl Strategy<Value = Case> {
    let flags: Vec<_> = rows(FLAGS).filter(|row| !HARNESS_FLAGS.contains(&row[0])).collect();
    (select(flags), any::<Index>(), prop::bool::weighted(0.8)).prop_map(|(row, pick, is_typed)| {
        let value = match row[1] {
            "bool" if is_typed => pick.get(&["true", "false", "T", "0", "yes"]).to_string(),
            "int32" | "int64" | "level" if is_typed => pick.get(NUMBERS).to_string(),
            "duration" if is_typed => pick.get(DURATIONS).to_string(),
            "string" | "strings" => pick.get(WORDS).to_string(),
            _ => pick
                .get(&["", "word", "0x10", "08", "1.5", "a=b", "a<b", "a:b", "a=1,", "::1"])
                .to_string(),
        };
        with_flag(format!("{}={value}", row[0]))
    })
}

fn gate() -> impl Strategy<Value = Case> {
    let gates: Vec<_> = rows(GATES).filter(|row| row[0] != "OrderedNamespaceDeletion").collect();
    (select(gates), any::<bool>(), any::<bool>()).prop_map(|(row, value, in_flag)| match in_flag {
        true => with_flag(format!("feature-gates={}={value}", row[0])),
        false => with_config(json!({"featureGates": {row[0]: value}})),
    })
}
