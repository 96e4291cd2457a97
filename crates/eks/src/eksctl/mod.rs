//! eksctl's `ClusterConfig`.

mod cluster;
mod config;
mod group;
mod launch;
mod overrides;
mod resolve;
mod unused;
mod validate;
mod volumes;

use std::collections::HashMap;

use nodesmith_formats::{Dialect, Document, KeySpelling, Value};
use nodesmith_model::input_rules::{DUPLICATE, MISSING_FIELD, UNSUPPORTED_SETTING};
use nodesmith_model::{Link, Node, Origin, Report, Severity, Sourced, Taint, quoted};

use self::cluster::ClusterWide;
use self::group::{Group, MANAGED_ONLY, SELF_MANAGED_ONLY};
use crate::Context;
use crate::node::Eks;

/// eksctl looks for unknown fields in any letter case, but then reads only the exact spelling.
const EKSCTL: Dialect = Dialect {
    owner: "eksctl",
    keys: KeySpelling::PreferExact,
    unknown_fields: Some(Severity::Error),
};

/// The fields of a group that shape its instances through the AWS account.
const LOOKUPS: &[&str] = &[
    "availabilityZones",
    "disablePodIMDS",
    "iam",
    "instanceSelector",
    "instancesDistribution",
    "launchTemplate",
    "localZones",
    "outpostARN",
    "privateNetworking",
    "releaseVersion",
    "securityGroups",
    "ssh",
    "subnets",
];

/// Each list of node groups, and whether its groups are managed.
const GROUP_LISTS: [(&str, bool); 2] = [("nodeGroups", false), ("managedNodeGroups", true)];

pub(crate) fn recognises(document: Value<'_>) -> bool {
    let text = |key| document.get_any_case(key).and_then(Value::as_text);
    match text("apiVersion") {
        Some(version) if version.starts_with("eksctl.io/") => true,
        // Other tools have a ClusterConfig too, but none with these lists.
        _ => {
            GROUP_LISTS.iter().any(|(list, _)| document.get(list).is_some())
                && text("kind") == Some("ClusterConfig")
        }
    }
}

pub(crate) fn read(
    document: Value<'_>,
    context: &Context<'_>,
    report: &mut Report,
    take: &mut dyn FnMut(Node<Eks>, &mut Report),
) {
    let Some(config) = EKSCTL.read(document, report) else { return };
    let cluster = ClusterWide::new(config, delegates_prefixes(document), context, report);
    let mut names: HashMap<String, Origin> = HashMap::new();
    for (list, is_managed) in GROUP_LISTS {
        for value in document.get_any_case(list).into_iter().flat_map(Value::items) {
            let errors = report.errors();
            let Some(group) = EKSCTL.read(value, report).map(Group::without_placeholders) else {
                continue;
            };
            refuse_fields_of_other_kind(value, is_managed, report);
            let is_intact = report.errors() == errors;
            let name = name_of(&group, names.len() + 1, is_intact, report);
            if let Some(first) = names.insert(name.value.clone(), name.origin.clone()) {
                report
                    .error(
                        &DUPLICATE,
                        &name.origin,
                        format!("two node groups are called {}", quoted(&name)),
                    )
                    .related(&first, "the other one")
                    .help("rename one of them");
            }
            if context.request.wants(&name) {
                let pool = resolve::Pool { name, group, is_managed, is_intact, cluster: &cluster };
                if let Some(mut node) = pool.resolve(context, report) {
                    node.platform.launch.lookups = crate::launch::lookups(value, LOOKUPS);
                    take(node, report);
                }
            }
        }
    }
}

/// Whether the file's `vpc-cni` add-on turns on prefix delegation.
fn delegates_prefixes(document: Value<'_>) -> bool {
    let is_on = |addon: Value<'_>| {
        addon.get("name")?.as_text().filter(|name| *name == "vpc-cni")?;
        let text = addon.get("configurationValues")?.as_text()?;
        let text = addon.origin().of(text.to_owned());
        let values = Document::parse_embedded(&text, &mut Report::default())?;
        let switch = values.roots().next()?.get("env")?.get("ENABLE_PREFIX_DELEGATION")?;
        Some(switch.as_text() == Some("true"))
    };
    document
        .get("addons")
        .into_iter()
        .flat_map(Value::items)
        .any(|addon| is_on(addon) == Some(true))
}

/// A group's taints, as far as they can be read.
pub(crate) fn taints(group: Value<'_>) -> Vec<Taint> {
    let read = |taints| EKSCTL.read::<group::Taints>(taints, &mut Report::default());
    group.get_any_case("taints").and_then(read).map(|taints| taints.0).unwrap_or_default()
}

fn refuse_fields_of_other_kind(group: Value<'_>, is_managed: bool, report: &mut Report) {
    let (foreign, home) = if is_managed {
        (SELF_MANAGED_ONLY, "nodeGroups")
    } else {
        (MANAGED_ONLY, "managedNodeGroups")
    };
    for field in group.entries().filter(|field| !field.is_null()) {
        if foreign.iter().any(|key| key.eq_ignore_ascii_case(field.key())) {
            let message = format!("{} is only for groups under `{home}`", field.name());
            let is_for_kubelet = matches!(field.key(), "kubeletExtraConfig" | "clusterDNS");
            let help = match field.key() {
                _ if is_for_kubelet => {
                    "on AmazonLinux2023, put a NodeConfig with `spec.kubelet.config` in \
                     `overrideBootstrapCommand`"
                }
                "instanceTypes" | "spot" => "use `instancesDistribution` instead",
                "instancesDistribution" => "use `instanceTypes` and `spot` instead",
                _ => "remove it, or move the group",
            };
            // A group in the wrong list is one mistake. The kubelet's fields have their own remedy.
            let link = match is_for_kubelet {
                true => Link::None,
                false => Link::stray(field.key(), Some(group.origin())),
            };
            report.error(&UNSUPPORTED_SETTING, &field.key_origin(), message).help(help).link(link);
        }
    }
}

/// eksctl invents a random name for a group without one, and that would change every payload.
fn name_of(
    group: &Group,
    position: usize,
    is_intact: bool,
    report: &mut Report,
) -> Sourced<String> {
    group.name.clone().unwrap_or_else(|| {
        let name = format!("ng-{position}");
        if is_intact {
            let message = format!("this node group has no `name`, so it is called `{name}`");
            report.warning(&MISSING_FIELD, &group.origin, message).help("add a `name`");
        }
        group.origin.of(name)
    })
}
