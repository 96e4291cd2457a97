//! Settings that Bottlerocket does not have.

use nodesmith_model::catalog::Catalog;
use nodesmith_model::{Node, Origin, Report, Rule, Setting, Settings, Severity, closest};
use nodesmith_model::{node_group_example, quoted};

use crate::node::Eks;

pub(super) static BOTTLEROCKET_SETTING: Rule = Rule {
    name: "bottlerocket-setting",
    reason: "Bottlerocket refuses all of its user data if one setting is unknown or mistyped, \
             and the node never joins. A name that is not close to a known one may be newer than \
             nodesmith, and draws a warning.",
    example: node_group_example!(
        "1.34",
        "amiFamily: Bottlerocket",
        "bottlerocket: {settings: {kubernetes: {kube-reservd: {cpu: 100m}}}}",
    ),
    can_be_allowed: true,
};

/// Each section whose keys are fixed, and those keys. `*` stands for a name of the user's choice.
const SECTIONS: Catalog = Catalog(include_str!("../../data/bottlerocket-settings.tsv"));

pub(super) fn check(node: &Node<Eks>, report: &mut Report) {
    check_section("settings", &node.platform.bottlerocket, report);
}

fn check_section(path: &str, section: &Settings, report: &mut Report) {
    let row = SECTIONS.find(path).map(|row| row.cells());
    let known = row.map(|[_, keys]| keys.split(' '));
    for (key, value) in section {
        match &known {
            Some(known) if !known.clone().any(|name| name == key.as_str()) => {
                let meant = closest(key, known.clone());
                let severity = if meant.is_some() { Severity::Error } else { Severity::Warning };
                let help = meant.map(|meant| format!("did you mean `{meant}`?"));
                let message = format!("Bottlerocket has no setting {} in `{path}`", quoted(key));
                report.add(severity, &BOTTLEROCKET_SETTING, &key.origin, message).help(
                    help.unwrap_or("remove it, unless your release's manual lists it".into()),
                );
            }
            Some(_) => check_value(&format!("{path}.{key}"), value, &value.origin, report),
            None => check_value(&format!("{path}.*"), value, &value.origin, report),
        }
    }
}

fn check_value(path: &str, value: &Setting, origin: &Origin, report: &mut Report) {
    match value {
        Setting::Map(section) => check_section(path, section, report),
        Setting::List(items) => {
            items.iter().for_each(|item| check_value(path, item, &item.origin, report))
        }
        Setting::Null => {}
        _ if path.starts_with("settings.kernel.sysctl.") && value.as_text().is_none() => {
            let message = "Bottlerocket takes a sysctl's value only as text";
            report.error(&BOTTLEROCKET_SETTING, origin, message).help("put it in quotes");
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_is_sorted() {
        assert!(super::SECTIONS.is_sorted());
    }
}
