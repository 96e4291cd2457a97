//! The environment with which an existing command starts `provision_start.sh`.

use std::sync::Arc;

use nodesmith_formats::shell::{self, Syntax, Variables};
use nodesmith_formats::{Dialect, Document, KeySpelling};
use nodesmith_model::input_rules::SYNTAX;
use nodesmith_model::{
    Cgroups, Cluster, Form, Kubelet, Node, Piece, PieceRole, Report, Settings, Table,
};
use nodesmith_rules::flag_arity;

use super::values::Values;
use crate::emit::paths;
use crate::{Aks, Mode, Text};

const JSON: Dialect =
    Dialect { owner: "the kubelet", keys: KeySpelling::Exact, unknown_fields: None };

fn starts_provisioning(piece: &Piece) -> bool {
    let is_run = !piece.is_file() || piece.name == paths::CONTROLLER_COMMAND;
    is_run && piece.form != Form::PowerShell && piece.text.contains(paths::START)
}

/// Reports a syntax error in the script that starts provisioning, and says whether there is one.
pub(super) fn is_broken(piece: &Piece, report: &mut Report) -> bool {
    let syntax = starts_provisioning(piece).then(|| shell::syntax(&piece.text));
    let Some(Syntax::Broken(fault)) = syntax else { return false };
    report.error(&SYNTAX, &piece.text.origin_of(fault.place), fault.message).help(fault.help);
    true
}

/// The variables, if this is the script that starts provisioning.
pub(super) fn values(piece: &Piece) -> Option<Values> {
    if !starts_provisioning(piece) {
        return None;
    }
    let (mut exported, mut found) = (Values::default(), None);
    shell::trace(&piece.text, &mut Variables::default(), |call, _| {
        let starts = call.command().first().is_some_and(|program| program.ends_with(paths::START));
        // Karpenter's script exports all that it sets, and a command sets them in front.
        if starts && !call.environment.is_empty() {
            exported = Values::default();
        }
        if starts || matches!(call.program(), "" | "export") {
            call.environment
                .into_iter()
                .for_each(|(name, value, place)| exported.add(&name, value, place));
        }
        if starts {
            found.get_or_insert(std::mem::take(&mut exported));
        }
    });
    found
}

pub(super) fn mode(script: &Piece, payloads: &[Piece], carries_scripts: bool) -> Mode {
    let holds_it =
        |whole: &&Piece| whole.contents().into_iter().any(|piece| std::ptr::eq(piece, script));
    match script.role {
        PieceRole::File { .. } => {
            let in_cse =
                payloads.iter().find(holds_it).is_some_and(|whole| whole.text.starts_with("echo"));
            Mode::NbcCommand { in_cse, comparison: None }
        }
        _ if carries_scripts => Mode::Classic,
        _ if script.text.starts_with("#!") => Mode::Karpenter { in_cse: false },
        _ => Mode::ScriptlessCse,
    }
}

pub(super) fn lift(values: &Values, node: &mut Node<Aks>, report: &mut Report) {
    node.kubernetes = values.parsed("KUBERNETES_VERSION", report);
    node.cluster = Arc::new(Cluster {
        endpoint: values.text("API_SERVER_NAME", report),
        certificate_authority: values.decoded("KUBE_CA_CRT", report),
        ..Cluster::default()
    });
    node.bootstrap_token = values.secret("TLS_BOOTSTRAP_TOKEN", report);
    node.kubelet.payload = kubelet(values, report);
    system(values, node, report);

    let aks = &mut node.platform;
    aks.prepares_image_only = values.is_on("PRE_PROVISION_ONLY");
    aks.credentials.secure_bootstrap.enabled = values.is_on("ENABLE_SECURE_TLS_BOOTSTRAPPING");
    aks.credentials.client_certificate = values.peek("KUBELET_CLIENT_CERT_CONTENT");
    aks.credentials.client_key =
        values.peek("KUBELET_CLIENT_CONTENT").map(nodesmith_model::Secret::new);
    network(values, ["TARGET_ENVIRONMENT", "SUBNET", "NETWORK_PLUGIN", "NETWORK_POLICY"], aks);
}

/// The cloud, the subnet and the pod network, from the variables of these names.
pub(super) fn network(values: &Values, names: [&str; 4], aks: &mut Aks) {
    let [cloud, subnet, plugin, policy] = names.map(|name| values.peek(name));
    aks.azure.cloud = cloud.map(|name| name.parse().unwrap_or_default());
    aks.network.subnet = subnet;
    aks.network.plugin = plugin.parse().ok().map(|known| plugin.origin.of(known));
    aks.network.policy = policy.parse().ok().map(|known| policy.origin.of(known));
}

/// The labels and flags, from the variables of these names.
pub(super) fn arguments(
    values: &Values,
    [labels, flags]: [&str; 2],
    report: &mut Report,
) -> Kubelet {
    let mut kubelet = Kubelet::default();
    if let Some(labels) = values.partly_known(labels) {
        shell::add_kubelet_arguments(
            &mut kubelet,
            &labels,
            vec![format!("--node-labels={labels}")],
            flag_arity,
            report,
        );
    }
    if let Some(line) = values.partly_known(flags) {
        let words = line.split_whitespace().map(Into::into).collect();
        shell::add_kubelet_arguments(&mut kubelet, &line, words, flag_arity, report);
    }
    kubelet
}

fn kubelet(values: &Values, report: &mut Report) -> Kubelet {
    let mut kubelet = arguments(values, ["KUBELET_NODE_LABELS", "KUBELET_FLAGS"], report);
    let is_used = *values.is_on("KUBELET_CONFIG_FILE_ENABLED");
    let file = values.decoded_text("KUBELET_CONFIG_FILE_CONTENT", report).filter(|_| is_used);
    let config = file.and_then(|text| {
        JSON.read::<Settings>(Document::parse_embedded(&text, report)?.roots().next()?, report)
    });
    kubelet.config = config.unwrap_or_default();
    kubelet
}

fn system(values: &Values, node: &mut Node<Aks>, report: &mut Report) {
    let system = &mut node.system;
    let cgroups = |text: String| if text == "true" { Cgroups::V2 } else { Cgroups::V1 };
    system.cgroups = values.text("NEEDS_CGROUPV2", report).map(|text| text.map(cgroups));
    if let Some(file) = values.decoded_text("SYSCTL_CONTENT", report) {
        system.sysctls = sysctls(&file);
    }
    system.proxy.http = values.secret("HTTP_PROXY_URLS", report);
    system.proxy.https = values.secret("HTTPS_PROXY_URLS", report);
    if let Some(list) = values.text("NO_PROXY_URLS", report) {
        system.proxy.exceptions =
            list.split(',').map(|entry| list.origin.of(entry.into())).collect();
    }
    let linux = &mut node.platform.linux;
    linux.proxy_authority = values.decoded("HTTP_PROXY_TRUSTED_CA", report);
    let numbered =
        (0..).map_while(|index| values.decoded(&format!("CUSTOM_CA_CERT_{index}"), report));
    linux.authorities = numbered.collect();
}

fn sysctls(file: &Text) -> Table<Text> {
    let settings = file
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'))
        .filter_map(|line| line.split_once('='));
    let sourced = |text: &str| file.origin.of(text.trim().to_owned());
    settings.map(|(name, value)| (sourced(name), sourced(value))).collect()
}
