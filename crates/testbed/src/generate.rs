//! Seeded random inputs.

use std::fmt::Debug;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;

/// The settings of a property test that tries the same `cases` on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() }
}

/// The same `count` values on every run, for a consumer that is too slow to start for each.
pub fn samples<T: Debug>(strategy: impl Strategy<Value = T>, count: u32) -> Vec<T> {
    let mut runner = TestRunner::new(seeded(count));
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

/// Text made of the pieces that mean something to a shell, PowerShell, YAML, TOML or MIME.
pub fn awkward_text() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "'", "\"", "`", "\\", "$", "$HOME", "${x}", "$(echo ran)", "`echo ran`", ";", "&", "|", "(",
        ")", "<", ">", "*", "?", "!", "~", "#", " #", "%", "@", ",", "=", ":", ": ", "- ", "{", "}",
        "{{x}}", "[", "]", " ", "  ", "\t", "\n", "\r", "\r\n", "\0", "\x1b", "\x7f", "\u{85}",
        "\u{a0}", "\u{2028}", "\u{feff}", "\u{fffe}", "‘", "’", "“", "”", "é", "日本", "🙂", "'''",
        "\"\"\"", "---", "\n---\n", "...", "yes", "null", "0644", "1e3", "1:30", "<<", "EOF",
        "</powershell>", "\n--nodesmith-part-00000000--\n", "a", "node", "7", "-", ".", "/",
    ];
    let piece = prop_oneof![
        9 => prop::sample::select(PIECES).prop_map(str::to_owned),
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(piece, 1..6).prop_map(|pieces| pieces.concat())
}

/// `value` as JSON text, with the keys of every object in an order that `seed` chooses.
pub fn reordered(value: &Value, seed: u64) -> String {
    use std::hash::{DefaultHasher, Hash, Hasher};
    let rank = |key: &str| {
        let mut hasher = DefaultHasher::new();
        (seed, key).hash(&mut hasher);
        hasher.finish()
    };
    match value {
        Value::Object(map) => {
            let mut entries: Vec<_> = map.iter().collect();
            entries.sort_by_key(|(key, _)| rank(key));
            let entry = |(key, value): (&String, _)| {
                format!("{}: {}", Value::from(key.as_str()), reordered(value, seed))
            };
            format!("{{{}}}", entries.into_iter().map(entry).collect::<Vec<_>>().join(",\n"))
        }
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| reordered(item, seed)).collect();
            format!("[{}]", items.join(", "))
        }
        scalar => scalar.to_string(),
    }
}
