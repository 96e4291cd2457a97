//! The Azure configuration. Nothing here opens a connection.
#![cfg(test)]

mod layers;
mod validation;

use nodesmith_cloud::Environment;
use nodesmith_cloud::azure::{Config, key_table};
use nodesmith_formats::Document;
use nodesmith_model::{Report, Sources};
use serde_json::Value;

fn read(file: impl ToString, variables: &[(&str, &str)]) -> (Config, Report) {
    let (text, mut report) = (file.to_string(), Report::default());
    let source = Sources::default().add("azure.json".into(), String::new());
    let document = Document::parse(source, &text, &mut report).unwrap();
    let environment = Environment::from_iter(variables.iter().copied());
    (Config::read(document.roots().next(), &environment, &mut report), report)
}

/// A key's value and origin, in a configuration without errors.
fn shown(key: &str, file: impl ToString, variables: &[(&str, &str)]) -> (Value, String) {
    let (config, report) = read(file, variables);
    assert_eq!(report.errors(), 0, "{:?}", report.diagnostics());
    let (_, value, layer) = config.shown().find(|(name, ..)| *name == key).unwrap();
    (value, layer.to_string())
}

#[test]
fn the_manual_has_the_current_table() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/azure-config.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (before, _) = page.split_once("| Key | Variable |").unwrap();
    let current = format!("{before}{}", key_table());
    if std::env::var_os("NODESMITH_UPDATE").is_some() {
        return std::fs::write(path, current).unwrap();
    }
    assert!(page == current, "run this test with NODESMITH_UPDATE=1");
}
