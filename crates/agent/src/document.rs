//! The YAML, JSON and TOML files that other programs keep on a node.

use std::fs;
use std::path::Path;

use nodesmith_formats::{Dialect, Document, KeySpelling, toml};
use nodesmith_model::{Origin, Report, Setting, Settings};
use serde_json::{Value, json};

const ANY: Dialect = Dialect { owner: "", keys: KeySpelling::Exact, unknown_fields: None };

pub(crate) fn read_text(path: &Path) -> Result<String, String> {
    fs::read_to_string(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
}

/// The first document of a YAML or JSON file.
pub(crate) fn read(path: &Path) -> Result<Value, String> {
    let (text, mut report) = (Origin::default().of(read_text(path)?), Report::default());
    let document = Document::parse_embedded(&text, &mut report);
    let root = document.as_ref().and_then(|document| document.roots().next());
    let setting = root.and_then(|root| ANY.read::<Setting>(root, &mut report));
    setting.map(|setting| json!(setting)).ok_or_else(|| fault(&path.display(), &report))
}

pub(crate) fn parse_toml(name: &str, text: String) -> Result<Settings, String> {
    let mut report = Report::default();
    toml::read(&Origin::default().of(text), &mut report).ok_or_else(|| fault(&name, &report))
}

fn fault(name: &impl std::fmt::Display, report: &Report) -> String {
    let first = report.diagnostics().first();
    format!("{name}: {}", first.map_or("it is empty", |fault| &fault.message))
}

/// Looking into a document by JSON pointers, where what is absent is empty.
pub(crate) trait Lookup {
    fn text(&self, pointer: &str) -> &str;
    fn list(&self, pointer: &str) -> &[Value];
}

impl Lookup for Value {
    fn text(&self, pointer: &str) -> &str {
        self.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    fn list(&self, pointer: &str) -> &[Value] {
        self.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }
}
