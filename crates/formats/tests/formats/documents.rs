//! Files become values, or diagnostics at the right place.

use nodesmith_formats::{Dialect, Document, KeySpelling, Read, record, text};
use nodesmith_model::{Field, Report, Setting, Severity, Sources};
use nodesmith_testbed::generate::{awkward_text, seeded};
use proptest::prelude::*;
use serde_json::{Value, json};

/// The values of a file, and its diagnostics as `line:column rule: message`.
fn read<T: Read>(bytes: impl AsRef<[u8]>, keys: KeySpelling) -> (Vec<T>, Vec<String>) {
    let (mut sources, mut report) = (Sources::default(), Report::default());
    let dialect = Dialect { owner: "the owner", keys, unknown_fields: Some(Severity::Warning) };
    let id = text::load(&mut sources, "f", bytes.as_ref(), &mut report);
    let document = id.and_then(|id| Document::parse(id, &sources.get(id)?.text, &mut report));
    let roots = document.iter().flat_map(Document::roots);
    let values = roots.filter_map(|root| dialect.read(root, &mut report)).collect();
    let faults = report.diagnostics().iter().map(|fault| {
        let span = sources.locate(&fault.origin).unwrap();
        let at = sources.get(span.source).unwrap().position(span.range().start);
        format!("{}:{} {}: {}", at.line, at.column, fault.rule.name, fault.message)
    });
    (values, faults.collect())
}

fn values(bytes: impl AsRef<[u8]>) -> Value {
    let (values, faults) = read::<Setting>(bytes, KeySpelling::Exact);
    assert_eq!(faults, [""; 0]);
    json!(values)
}

fn fault(bytes: impl AsRef<[u8]>) -> String {
    read::<Setting>(bytes, KeySpelling::Exact).1.join("\n")
}

#[test]
fn unquoted_scalars_mean_what_they_mean_to_kubernetes() {
    assert_eq!(
        values(
            "[yes, Off, yEs, ~, 0644, 089, 0x1F, 1_000, 1e3, 1.30, 1:30, 2027-01-02, '1', !!str 2, -inf]"
        ),
        json!([[
            true,
            false,
            "yEs",
            null,
            420,
            89,
            31,
            1000,
            1000,
            1.3,
            "1:30",
            "2027-01-02",
            "1",
            "2",
            "-inf"
        ]])
    );
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    for clean in ["---\n---\na: |\n  é\n  b\n---\n", "{\"a\":\n \"é\\nb\\n\"}\n"] {
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [clean.as_bytes(), windows.as_bytes(), &utf16] {
            assert_eq!(values(saved), json!([{"a": "é\nb\n"}]));
        }
    }
    assert_eq!(fault(b"a: 1\nb: caf\xe9"), "2:7 syntax: the file is not UTF-8 text");
}

#[test]
fn own_keys_beat_merged_ones_and_the_first_merge_beats_the_second() {
    let merged = values("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}");
    assert_eq!(merged[0]["c"], json!({"x": 3, "y": 1, "z": 2}));
}

#[test]
fn ambiguous_keys_are_refused() {
    assert_eq!(fault("a: 1\nb: 2\na: 3"), "3:1 duplicate: `a` is given twice");
    assert_eq!(fault("{\"é\": 1 , \"é\" : 2}"), "1:11 duplicate: `é` is given twice");
    assert_eq!(fault("a: 1\n".repeat(20_000)).lines().count(), 10_000);
    assert!(fault("a: &a {x: 1}\nb: {x: 2, <<: *a}").starts_with("2:5 duplicate: `x` is set here"));
}

#[test]
fn broken_json_is_not_read_as_yaml() {
    assert!(
        fault("{\"a\": 1,\n// note\n\"b\": 2}").starts_with("2:1 syntax: this is not valid JSON")
    );
    assert_eq!(
        values("{\"a\": 1}\n---\n{\"b\": 2} {\"c\": 3}"),
        json!([{"a": 1}, {"b": 2}, {"c": 3}])
    );
}

#[test]
fn an_invisible_character_is_spelled_out() {
    assert_eq!(fault("\u{a0}a: 1\n\u{a0}a: 2"), "2:1 duplicate: `\\u{a0}a` is given twice");
}

#[test]
fn limits_are_refused_by_name() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(fault(nested(64)), "");
    assert!(fault(nested(65)).contains("limit of 64 levels"));
    assert!(fault(nested(100_000)).contains("limit of 64 levels"));
    assert!(fault("{\"a\":".repeat(100_000)).contains("limit of 64 levels"));
    assert!(fault(format!("a: &a {}\nb: [[[[*a]]]]", nested(60))).contains("limit of 64 levels"));
    let level = |n: usize| format!("l{}: &l{} [{}]\n", n + 1, n + 1, format!("*l{n},").repeat(10));
    let bomb = |levels| format!("l0: &l0 x\n{}", (0..levels).map(level).collect::<String>());
    assert!(fault(bomb(30)).contains("limit of 5 million"));
    assert!(fault(bomb(5)).contains("limit of 100 times"));
    assert!(fault("- &a 1\n".repeat(300_000)).contains("limit of 5 million"));
    assert!(fault("a: &a [*a]").contains("inside the value that it repeats"));
}

record! {
    struct Disk {
        size: Field<u32> = "size_gb",
        kind: String = "kind",
        zones: Vec<String> = "zones",
    }
    required ["kind"]
    unused { owner: { team: text } }
}

#[test]
fn protobuf_takes_null_for_a_field_but_not_for_an_item() {
    let faults = |text| read::<Disk>(text, KeySpelling::Protobuf).1;
    assert_eq!(faults(r#"{"kind": "a", "zones": null}"#), [""; 0]);
    let refused = "1:25 wrong-type: an entry of `zones` must be a value, but is empty";
    assert_eq!(faults(r#"{"kind": "a", "zones": [null]}"#), [refused]);
}

#[test]
fn every_fault_of_a_record_is_reported_once() {
    let (disks, faults) =
        read::<Disk>("size_gb: big\nknid: a\nzones: [a, 1]\nowner: {tema: x}", KeySpelling::Exact);
    assert_eq!(disks[0].zones, ["a"]);
    assert_eq!(
        faults,
        [
            "4:9 unknown-field: unknown field `tema` in `owner`",
            "1:10 wrong-type: `size_gb` must be a whole number, but is text",
            "3:12 wrong-type: an entry of `zones` must be text, but is a number",
            "2:1 missing-field: unknown field `knid` in the document",
        ]
    );
}

#[test]
fn keys_match_as_the_dialect_says() {
    let size = |text, keys| read::<Disk>(text, keys).0.remove(0).size.map(|size| size.value);
    assert_eq!(size("SIZE_GB: 1", KeySpelling::AnyCase), Some(1));
    assert_eq!(size("SIZE_GB: 1", KeySpelling::Exact), None);
    assert_eq!(size("sizeGb: '1'", KeySpelling::Protobuf), Some(1));
    let (disks, faults) = read::<Disk>("Kind: a\nkind: b", KeySpelling::AnyCase);
    assert_eq!(disks[0].kind, "b");
    assert_eq!(faults, ["2:1 duplicate: `kind` and `Kind` are the same field"]);
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_text_gives_values_or_a_located_fault(pieces in prop::collection::vec(awkward_text(), 1..4)) {
        let (values, faults) = read::<Setting>(format!("a: {}", pieces.concat()), KeySpelling::Exact);
        prop_assert!(!values.is_empty() || !faults.is_empty());
    }

    #[test]
    fn json_and_yaml_read_back_any_string(text in awkward_text()) {
        let value = json!({ "k": [text] });
        prop_assert_eq!(values(value.to_string()), json!([value]));
        prop_assert_eq!(values(nodesmith_formats::yaml::write(&value).unwrap()), json!([value]));
    }
}

#[test]
fn only_text_that_must_be_copied_counts_against_the_limit_by_its_memory() {
    let fits = |text: String| {
        let values = 100;
        let budget =
            nodesmith_model::Budget { values, pools: 1, diagnostics: 1, unpacked_mebibytes: 1 };
        let id = Sources::default().add("input".into(), String::new());
        Document::parse(id, &text, &mut Report::within(Some(budget))).is_some()
    };
    let long = "a".repeat(2400);
    for start in ["a: \"", "{\"a\": \""] {
        let end = if start.starts_with('{') { "\"}" } else { "\"" };
        assert!(fits(format!("{start}{long}{end}")));
        assert!(!fits(format!("{start}{long}\\t{end}")));
    }
}
