//! Settings that Bottlerocket does not have.

use nodesmith_formats::base64;
use nodesmith_model::catalog::Catalog;
use nodesmith_model::{Node, Report, Rule, Setting, Settings, Sourced, closest};
use nodesmith_model::{node_group_example, quoted};

use crate::node::Eks;

pub(super) static BOTTLEROCKET_SETTING: Rule = Rule {
    name: "bottlerocket-setting",
    reason: "Bottlerocket refuses all of its user data if one setting is unknown or mistyped, \
             and the node never joins. Allow this rule for a setting that is newer than \
             nodesmith.",
    example: node_group_example!(
        "1.34",
        "amiFamily: Bottlerocket",
        "bottlerocket: {settings: {kubernetes: {kube-reservd: {cpu: 100m}}}}",
    ),
    can_be_allowed: true,
};

/// Each section whose keys are fixed, and those keys. `*` stands for a name of the user's choice.
const SECTIONS: Catalog = Catalog(include_str!("../../data/bottlerocket-settings.tsv"));

/// The type of a setting's value, or the words that it may be.
const TYPES: Catalog = Catalog(include_str!("../../data/bottlerocket-types.tsv"));

pub(super) fn check(node: &Node<Eks>, report: &mut Report) {
    if !node.platform.bottlerocket.is_empty() {
        check_section("settings", &node.platform.bottlerocket, report);
    }
}

fn check_section(path: &str, section: &Settings, report: &mut Report) {
    let row = SECTIONS.find(path).map(|row| row.cells());
    let known = row.map(|[_, keys]| keys.split(' '));
    for (key, value) in section {
        match &known {
            Some(known) if !known.clone().any(|name| name == key.as_str()) => {
                let meant = closest(key, known.clone());
                let help = match meant {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None => "remove it; if your release's manual lists it, allow this rule".into(),
                };
                let message = format!("Bottlerocket has no setting {} in `{path}`", quoted(key));
                report
                    .error(&BOTTLEROCKET_SETTING, &key.origin, message)
                    .help(help)
                    .unknown(key, meant);
            }
            Some(_) => check_value(&format!("{path}.{key}"), key, value, report),
            None => check_value(&format!("{path}.*"), key, value, report),
        }
    }
}

fn check_value(path: &str, key: &str, value: &Sourced<Setting>, report: &mut Report) {
    if let Some((wanted, help)) = misfit(path, value) {
        let (name, found) = match &value.value {
            Setting::Map(inner) if let Some((rest, _)) = inner.iter().next() => {
                (format!("{key}.{rest}"), "a table".into())
            }
            Setting::Map(_) => (key.into(), "a table".into()),
            Setting::List(_) => (key.into(), "a list".into()),
            Setting::Text(text) if !path.ends_with("user-data") => {
                (key.into(), format!("the text {}", quoted(text)))
            }
            Setting::Text(_) => (key.into(), "this text".into()),
            Setting::Bool(_) => (key.into(), "a boolean".to_owned()),
            _ => (key.into(), "a number".into()),
        };
        let message =
            format!("Bottlerocket takes {} only as {wanted}, not as {found}", quoted(&name));
        report.error(&BOTTLEROCKET_SETTING, &value.origin, message).help(help);
        return;
    }
    match &value.value {
        Setting::Map(section) => check_section(path, section, report),
        Setting::List(items) => items.iter().for_each(|item| check_value(path, key, item, report)),
        _ => {}
    }
}

/// Whether this entry of `settings.kubernetes` is reported here, so that the kubelet never gets it.
pub(crate) fn is_mistyped(key: &str, value: &Setting) -> bool {
    let path = format!("settings.kubernetes.{key}");
    let mut entries = value.as_map().into_iter().flatten();
    misfit(&path, value).is_some()
        || entries.any(|(_, entry)| misfit(&format!("{path}.*"), entry).is_some())
}

/// What the setting at `path` must be and how to write it, if `value` is something else.
fn misfit(path: &str, value: &Setting) -> Option<(String, &'static str)> {
    let [_, kind] = TYPES.find(path).filter(|_| *value != Setting::Null)?.cells();
    let text = value.as_text();
    let (fits, wanted, help) = match kind {
        "base64" => (
            text.is_some_and(|text| base64::decode(text).is_ok()),
            "base64".into(),
            "encode it with `base64 -w0`",
        ),
        "bool" => (
            value.as_bool().is_some(),
            "a boolean".into(),
            "write `true` or `false`, without quotes",
        ),
        "integer" => (
            value.as_integer().is_some(),
            "a whole number".into(),
            "write digits only, without quotes",
        ),
        "text" if value.as_map().is_some() => {
            (false, "text".into(), "put a key that has a dot in quotes")
        }
        "text" => (text.is_some(), "text".into(), "put it in quotes"),
        words => (
            words.split(' ').any(|word| Some(word) == text),
            format!("one of `{}`", words.replace(' ', "`, `")),
            "use one of those, in quotes",
        ),
    };
    (!fits).then_some((wanted, help))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_is_sorted() {
        assert!(super::SECTIONS.is_sorted() && super::TYPES.is_sorted());
    }
}
