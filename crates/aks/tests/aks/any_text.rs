//! Properties: text stays text, and the order of keys changes nothing.

use std::process::Command;

use nodesmith_model::Request;
use nodesmith_testbed::generate::{awkward_text, reordered, samples};
use serde_json::{Value, json};

use crate::linux_node::LinuxNode;
use crate::node_config::converted;
use crate::support::*;

const MARKER: &str = "MarkerText";

/// The JSON pointer of each string.
fn strings(value: &Value, path: String, found: &mut Vec<String>) {
    match value {
        Value::String(_) => found.push(path),
        Value::Array(items) => {
            items
                .iter()
                .enumerate()
                .for_each(|(index, item)| strings(item, format!("{path}/{index}"), found));
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| {
                strings(field, format!("{path}/{}", key.replace('/', "~1")), found)
            });
        }
        _ => {}
    }
}

fn set(input: &Value, pointer: &str, text: &str) -> Value {
    let mut input = input.clone();
    *input.pointer_mut(pointer).unwrap() = json!(text);
    input
}

/// The exports that the node's unquoted `eval` makes of `PROXY_VARS`.
fn evaluated(mut variables: Value) -> Value {
    let script = r#"eval $PROXY_VARS; printf '%s\n' "$http_proxy" "$HTTPS_PROXY" "$NO_PROXY""#;
    let mut bash = Command::new("/bin/bash");
    bash.env_clear()
        .env("PROXY_VARS", variables["PROXY_VARS"].as_str().unwrap())
        .args(["-c", script]);
    variables["PROXY_VARS"] = json!(nodesmith_testbed::run(&mut bash, ""));
    variables
}

#[test]
#[ignore = "needs bash"]
fn any_text_in_any_field_reaches_the_scripts_unchanged_or_is_refused() {
    const TRIES: usize = 6;
    let (input, node) =
        (patched(everything(), json!({"DisableCustomData": true})), LinuxNode::new());
    let provision = |outcome: &Outcome| {
        evaluated(decoded(node.provision(outcome.payload().cse.as_ref().unwrap())))
    };
    let mut pointers = Vec::new();
    strings(&input, String::new(), &mut pointers);
    // This one is a list in one string.
    pointers.retain(|pointer| pointer != "/KubeletConfig/--cluster-dns");
    let texts = samples(awkward_text(), u32::try_from(pointers.len() * TRIES).unwrap());
    let (mut carried, mut refused) = (0, 0);
    for (pointer, texts) in pointers.iter().zip(texts.chunks(TRIES)) {
        let marked = run(&set(&input, pointer, MARKER));
        let Some(marked) = marked.payload.as_ref().map(|_| provision(&marked).to_string()) else {
            continue;
        };
        for text in texts.iter().filter(|_| marked.contains(MARKER)).map(|text| format!("a{text}z"))
        {
            let outcome = run(&set(&input, pointer, &text));
            if outcome.payload.is_none() {
                assert!(
                    outcome.faults().iter().any(|fault| fault.starts_with("error unsafe-text")),
                    "{pointer}"
                );
                refused += 1;
                continue;
            }
            let in_json = json!(text).to_string();
            let expected = marked
                .replace(MARKER, in_json.strip_prefix('"').unwrap().strip_suffix('"').unwrap());
            assert_has(&provision(&outcome), serde_json::from_str(&expected).unwrap());
            carried += 1;
        }
    }
    assert!(carried > 100 && refused > 100, "{carried} carried, {refused} refused");
}

#[test]
#[ignore = "needs bash"]
fn a_proxy_password_survives_both_shells() {
    let url = "http://user:p$a`s's  w&(o)r*d;@proxy.example.com";
    let outcome = run(&plain(json!({"HTTPProxyConfig": {"httpProxy": url}})));
    let variables =
        evaluated(decoded(LinuxNode::new().provision(outcome.payload().cse.as_ref().unwrap())));
    assert_has(&variables, json!({"HTTP_PROXY_URLS": url, "PROXY_VARS": format!("{url}\n\n\n")}));
}

#[test]
fn the_order_of_keys_changes_no_byte() {
    let examples = ["agentbaker-nbc-cmd", "agentbaker-flatcar", "agentbaker-windows"].map(example);
    for input in examples.into_iter().chain([everything(), converted(&everything()).0]) {
        let expected = run(&input);
        for seed in 0..8 {
            assert_eq!(
                run_with(&reordered(&input, seed), &Request::default(), None).payload(),
                expected.payload()
            );
        }
    }
}
