//! Encodings within encodings, and their limits.

use nodesmith_formats::ignition::{File, Ignition};
use nodesmith_formats::{base64, gzip, zip};
use nodesmith_testbed::generate::seeded;
use proptest::prelude::*;
use serde_json::json;

use super::*;

fn gzipped(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    gzip::compress(bytes.as_ref()).unwrap()
}

fn refusal(payload: impl Into<Vec<u8>>) -> String {
    let checked = check(payload);
    let found = checked.diagnostics.iter().find(|found| found.code == "input-limit");
    found.unwrap_or_else(|| panic!("{}", checked.diagnostics)).message.clone()
}

/// The innermost piece's text.
fn core(part: &nodesmith::Part) -> Option<&str> {
    part.parts.first().map_or(part.text.as_deref(), core)
}

fn wrapped(inner: String, layer: u8) -> String {
    let packed = || base64::encode(gzipped(&inner));
    let file = |encoding, content| {
        format!(
            "#cloud-config\n{}",
            json!({"write_files": [{"path": "/f", "encoding": encoding, "content": content}]})
        )
    };
    match layer {
        0 => multipart(&[("text/plain", &inner)]),
        1 => multipart(&[("application/octet-stream", &packed())]),
        2 => file("gz+b64", packed()),
        3 => file("b64", base64::encode(zip::write(&[("a", &inner)]).unwrap())),
        _ => Ignition {
            files: vec![File { path: "/f", mode: 0o600, content: &inner }],
            units: Vec::new(),
        }
        .write()
        .unwrap(),
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn any_nesting_is_peeled(layers in prop::collection::vec(0..5_u8, 1..6), outer in 0..3) {
        const CORE: &str = "#!/bin/sh\necho é\n";
        let text = layers.into_iter().fold(CORE.to_owned(), wrapped);
        let bytes = [text.clone().into(), gzipped(&text), base64::encode(gzipped(&text)).into()];
        let inspected = inspect(bytes[outer as usize].clone(), Secrets::Shown);
        prop_assert_eq!(core(&inspected.pools[0].parts[0]), Some(CORE));
    }
}

#[test]
fn a_fault_is_placed_in_the_decoded_part() {
    let config = complete_node_config() + "  kublet: {}\n";
    let message = multipart(&[(SCRIPT, "#!/bin/sh\n"), (NODE_CONFIG, &config)]);
    assert_eq!(findings(&check(message.clone())), ["warning unknown-field input:20"]);
    let checked = check(base64::encode(gzipped(message)));
    assert_eq!(findings(&checked), ["warning unknown-field input › part 2:9"]);
    assert_eq!(checked.diagnostics[0].location.as_ref().unwrap().in_input().file, "input");
    assert_eq!(findings(&check(gzipped(config))), ["warning unknown-field input › decoded:9"]);
}

#[test]
fn nodeadm_reads_a_part_that_is_raw_gzip() {
    let message = multipart(&[(NODE_CONFIG, "@")]);
    let (before, after) = message.split_once('@').unwrap();
    let payload = [before.as_bytes(), &gzipped(complete_node_config()), after.as_bytes()].concat();
    assert_eq!(settings(payload)["cluster name"], "shop");
}

#[test]
fn a_bomb_is_refused_by_the_name_of_its_limit() {
    // A gzip file may have many members.
    let mebibyte = gzipped(vec![b'a'; 1 << 20]);
    let bomb = gzipped(mebibyte.repeat(4_000));
    assert_eq!(refusal(bomb), "unpacked, the payload is over the limit of 16 MiB");

    let deep = (0..70).fold(b"#!/bin/sh\n".to_vec(), |inner, _| gzipped(inner));
    assert_eq!(refusal(deep), "the payload is nested over the limit of 64 levels");

    let aliases =
        format!("#cloud-config\na: &a {}\nruncmd: [{}]", "x".repeat(1 << 18), "*a,".repeat(90));
    assert!(refusal(aliases).contains("16 MiB"));
}

#[test]
fn damaged_gzip_is_an_error() {
    let whole = gzipped(complete_node_config());
    assert_eq!(findings(&check(&whole[..whole.len() / 2])), ["error syntax input:1"]);
}
