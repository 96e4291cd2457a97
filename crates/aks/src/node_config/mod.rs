//! aksnodeconfig, the document that aks-node-controller provisions a node from. The node gets the
//! document itself; lowering it tells what the controller will make of it.

mod choice;
mod config_file;
mod lower;
mod schema;
mod write;

use nodesmith_formats::{Dialect, KeySpelling, Value};
use nodesmith_model::input_rules::{INVALID_VALUE, MISSING_FIELD};
use nodesmith_model::{Node, Report, Request, Secret, Severity, quoted};

pub use write::to_node_config;

use self::schema::Configuration;
use crate::{Aks, Mode};

const DIALECT: Dialect = Dialect {
    owner: "aks-node-controller",
    keys: KeySpelling::Protobuf,
    unknown_fields: Some(Severity::Warning),
};

const VERSIONS: [&str; 2] = ["v1", "v0"];

/// The format has no marker, so it takes two signs of it.
pub(crate) fn recognises(document: Value<'_>) -> bool {
    #[rustfmt::skip]
    const SECTIONS: [&str; 8] = [
        "api_server_config", "apiServerConfig", "auth_config", "authConfig",
        "cluster_config", "clusterConfig", "kubelet_config", "kubeletConfig",
    ];
    let is_sign = |entry: &Value<'_>| match entry.key() {
        "version" => entry.as_text().is_some_and(|version| VERSIONS.contains(&version)),
        key => SECTIONS.contains(&key),
    };
    document.entries().filter(is_sign).count() >= 2
}

pub(crate) fn read(
    document: Value<'_>,
    request: &Request,
    report: &mut Report,
) -> Option<Node<Aks>> {
    let errors = report.errors();
    let input: Configuration = DIALECT.read(document, report)?;
    if input.kubernetes_version.is_empty()
        && request.kubernetes.is_none()
        && report.errors() == errors
    {
        let how = "set `kubernetes_version`, or pass `--kubernetes-version`";
        request.lacks(report, &input.origin, "the Kubernetes version", how);
    }
    check_required(&input, report);
    let mut node = lower::node(input, request, report);
    node.platform.mode = document.origin().of(Mode::NodeConfig(source(document, request)?));
    request.wants(&node.name).then_some(node)
}

/// Protobuf cannot tell an empty string from an absent one, so the controller refuses both.
fn check_required(input: &Configuration, report: &mut Report) {
    let (cluster, network) = (&input.cluster, &input.cluster.network);
    let required = [
        &input.version,
        &input.api_server.name,
        &input.auth.subscription,
        &cluster.resource_group,
        &cluster.location,
        &network.virtual_network,
        &network.route_table,
    ];
    for empty in required.into_iter().filter(|text| text.is_empty() && text.origin.is_written()) {
        let message = "aks-node-controller needs a value here";
        report.error(&MISSING_FIELD, &empty.origin, message).help("give it a value");
    }
    let version = &input.version;
    if !version.is_empty() && !VERSIONS.contains(&version.as_str()) {
        let message = format!("aks-node-controller does not read version {}", quoted(version));
        report.error(&INVALID_VALUE, &version.origin, message).help("use `v1`");
    }
}

/// The document as JSON with its keys in order, and with what the request overrides.
fn source(document: Value<'_>, request: &Request) -> Option<Secret> {
    let version = request.kubernetes.as_ref().map(ToString::to_string);
    let size = request.machine.as_ref().map(ToString::to_string);
    if version.is_none() && size.is_none() {
        return serde_json::to_string(&document).ok().map(Secret::new);
    }
    let mut changed = serde_json::to_value(document).ok()?;
    let fields = changed.as_object_mut()?;
    let overrides =
        [("kubernetes_version", "kubernetesVersion", version), ("vm_size", "vmSize", size)];
    for (key, other_spelling, asked) in overrides {
        if let Some(asked) = asked {
            fields.remove(other_spelling);
            fields.insert(key.into(), asked.into());
        }
    }
    Some(Secret::new(changed.to_string()))
}
