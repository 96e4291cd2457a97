use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use nodesmith_model::{
    Delivery, Diagnostic, Kubelet, Layer, Node, Origin, Report, Setting, Settings, Sourced,
};
use nodesmith_rules::{Checker, RULES};
use serde_json::Value;

pub(crate) type Bare = Node<()>;

/// A value that counts as written by the user.
pub(crate) fn written<T>(value: impl Into<T>) -> Sourced<T> {
    Origin::embedded(Arc::default(), 0..0).of(value.into())
}

pub(crate) fn parsed<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> Sourced<T> {
    written(text.parse::<T>().unwrap())
}

fn setting(value: &Value, origin: &Origin) -> Sourced<Setting> {
    origin.of(match value {
        Value::Null => Setting::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(it) => it.as_i64().map_or_else(|| it.as_f64().unwrap().into(), Setting::from),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => Setting::List(items.iter().map(|it| setting(it, origin)).collect()),
        Value::Object(_) => settings(value, origin).into(),
    })
}

pub(crate) fn settings(object: &Value, origin: &Origin) -> Settings {
    let entries = object.as_object().unwrap().iter();
    entries.map(|(key, value)| (origin.of(key.clone()), setting(value, origin))).collect()
}

/// A node of the given version, or of none if that is empty. Flags are `name=value`.
pub(crate) fn read_node<'f>(
    version: &str,
    flags: impl IntoIterator<Item = &'f str>,
    config: &Value,
    report: &mut Report,
) -> Bare {
    let mut node = Node::new(written("pool"), Arc::default(), ());
    node.kubernetes = (!version.is_empty()).then(|| parsed(version));
    node.kubelet.payload.config = settings(config, &written::<()>(()).origin);
    for flag in flags {
        let (name, value) = flag.split_once('=').unwrap();
        node.kubelet.payload.add_flag(written(name), written(value), report);
    }
    node
}

/// `flags` has spaces between them.
pub(crate) fn node(version: &str, flags: &str, config: Value) -> Bare {
    let mut report = Report::default();
    let node = read_node(version, flags.split_whitespace(), &config, &mut report);
    assert_eq!(report.errors(), 0);
    node
}

pub(crate) fn on_image(mut node: Bare, config: Value) -> Bare {
    let config = settings(&config, &Origin::Default("the image's default"));
    let settings = Kubelet { config, ..Kubelet::default() };
    node.kubelet.below.push(Layer::new(Delivery::Image, settings));
    node
}

/// Checks a node as of the start of 2027.
pub(crate) fn check_into(node: &Bare, report: &mut Report) {
    Checker::new(UNIX_EPOCH + Duration::from_secs(1_798_761_600)).check(node, report);
}

pub(crate) fn diagnostics(node: &Bare) -> Vec<Diagnostic> {
    let mut report = Report::default();
    check_into(node, &mut report);
    for fault in report.diagnostics() {
        assert!(fault.help.is_some(), "{fault:?}");
        assert!(RULES.iter().any(|rule| rule.name == fault.rule.name), "{fault:?}");
    }
    report.diagnostics().to_vec()
}

pub(crate) fn line(fault: &Diagnostic) -> String {
    let help = fault.help.as_deref().unwrap_or_default();
    format!("{}[{}]: {}; {help}", fault.severity, fault.rule.name, fault.message)
}

#[track_caller]
pub(crate) fn assert_clean(node: &Bare) {
    assert_eq!(diagnostics(node).iter().map(line).collect::<Vec<_>>(), [""; 0]);
}

/// The node has one fault, whose [`line`] holds each piece of `expected` between its `…`.
#[track_caller]
pub(crate) fn assert_one(node: &Bare, expected: &str) {
    let lines: Vec<_> = diagnostics(node).iter().map(line).collect();
    let is_expected = |line: &String| expected.split('…').all(|piece| line.contains(piece));
    assert!(matches!(&lines[..], [line] if is_expected(line)), "{lines:#?}\nwanted {expected}");
}
