//! AKS pools through the command line.

use std::process::{Command, Output};

use nodesmith_testbed::Stubs;
use serde_json::Value;

fn example(name: &str) -> String {
    format!("{}/../../examples/aks/{name}.json", env!("CARGO_MANIFEST_DIR"))
}

fn nodesmith(arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_nodesmith")).args(arguments).output().unwrap()
}

fn printed(arguments: &[&str]) -> Value {
    let output = nodesmith(arguments);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn a_node_pool_becomes_a_template_and_its_private_parameters() {
    let (folder, pool) = (Stubs::default(), example("karpenter").replace(".json", ".yaml"));
    let inputs = ["render", &pool, "--cluster", &example("cluster"), "-o"];
    let out_dir = ["launch-template", "--out-dir", &folder.path("").display().to_string()];
    assert!(nodesmith(&[&inputs[..], &out_dir].concat()).status.success());
    let read = |name| -> Value {
        serde_json::from_slice(&std::fs::read(folder.path(name)).unwrap()).unwrap()
    };
    let template = read("general.launch-template.json");
    assert_eq!(template, printed(&[&inputs[..], &["launch-template"]].concat()));
    let values = printed(&[&inputs[..], &["terraform"]].concat());
    let parameters = &read("general.parameters.json")["parameters"];
    assert_eq!(parameters["customData"]["value"], values["custom_data"]);
    assert!(values.as_object().unwrap().values().all(Value::is_string));
    assert_eq!(values["tags"], r#"{"compute.aks.billing":"linux","cost_centre":"42"}"#);
}

#[test]
fn each_example_renders_in_its_mode() {
    for (name, mode) in [
        ("agentbaker", "scriptless-cse"),
        ("agentbaker-flatcar", "scriptless-cse"),
        ("agentbaker-nbc-cmd", "nbc-cmd"),
        ("agentbaker-windows", "windows"),
        ("aksnodeconfig", "aksnodeconfig"),
    ] {
        let pool = &printed(&["render", &example(name)])["pools"][0];
        assert_eq!([&pool["cloud"], &pool["mode"]], ["aks", mode]);
        assert_eq!(pool["customData"].is_string(), mode != "windows");
    }
}

#[test]
fn a_classic_pool_converts_without_scripts_and_the_result_renders() {
    let document = printed(&["render", &example("agentbaker-classic"), "-o", "aksnodeconfig"]);
    let folder = Stubs::default();
    folder.write("config.json", 0o600, document.to_string());
    let pool = &printed(&["render", folder.path("config.json").to_str().unwrap()])["pools"][0];
    assert_eq!([&pool["name"], &pool["variables"]["SUBNET"]], ["batch", "nodes"]);
}

#[test]
fn an_output_that_needs_a_windows_payload_needs_the_templates() {
    let (input, folder) = (example("agentbaker-windows"), Stubs::default());
    let refused = nodesmith(&["render", &input, "-o", "raw"]);
    assert_eq!((refused.status.code(), refused.stdout.len()), (Some(1), 0));

    for name in [
        "kuberneteswindowssetup.ps1.template",
        "csecmd.ps1",
        "windowscsehelper.ps1",
        "sendlogs.ps1",
    ] {
        folder.write(&format!("parts/windows/{name}"), 0o644, "\"{{GetVariable \"location\"}}\"");
    }
    let with = |path: &str| {
        nodesmith(&[
            "render",
            &input,
            "-o",
            "raw",
            "--aks-scripts",
            folder.path(path).to_str().unwrap(),
        ])
    };
    assert_eq!(with("").stdout, b"\"westeurope\"");
    assert_eq!(with("absent").status.code(), Some(2));
}

#[test]
fn text_that_is_both_malformed_and_unsafe_is_one_error_until_the_rule_is_allowed() {
    let folder = Stubs::default();
    let text = std::fs::read_to_string(example("agentbaker")).unwrap();
    folder.write("input.json", 0o600, text.replace("sample.0123456789abcdef", r#"hush\"hush"#));
    let input = folder.path("input.json");
    let codes = |more: &[&str]| {
        let output = nodesmith(&[&["check", input.to_str().unwrap(), "-o", "json"], more].concat());
        let found: Value = serde_json::from_slice(&output.stdout).unwrap();
        found["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["code"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(codes(&[]), ["bootstrap-token"]);
    assert_eq!(codes(&["--allow", "bootstrap-token"]), ["unsafe-text"]);
    let shown = nodesmith(&["check", input.to_str().unwrap()]).stdout;
    assert!(!String::from_utf8(shown).unwrap().contains("hush"));
}
