//! `spec.kubelet`, and the settings that Karpenter fills in.

use std::net::IpAddr;

use nodesmith_model::input_rules::{INEFFECTIVE_SETTING, UNSUPPORTED_SETTING};
use nodesmith_model::{
    Delivery, KubeletLayers, Origin, Report, Request, Setting, Settings, Sourced,
};
use nodesmith_model::{closest, quoted};

use super::Class;
use crate::catalog::InstanceType;
use crate::facts::Facts;
use crate::family::{Family, Os};
use crate::launch::InterfaceType;
use crate::os::flags::TWINS;

/// The settings that reach a node of this family. The others are reported.
pub(super) fn usable(
    written: &Settings,
    family: &Sourced<Family>,
    request: &Request,
    report: &mut Report,
) -> Settings {
    let (os, mut config) = (family.os(), written.clone());
    let translated = || TWINS.iter().map(|(field, _)| *field).chain(["clusterDNS"]);
    config.retain(|key, value| {
        let (message, help) = match key.as_str() {
            _ if value.value == Setting::Null => return false,
            "registerWithTaints" => (
                "Karpenter sets `registerWithTaints` itself".to_owned(),
                "put the taints in the NodePool".to_owned(),
            ),
            _ if os == Os::Al2023 || translated().any(|field| field == key.value) => return true,
            _ => (
                format!("Karpenter cannot set {} on {family}", quoted(key)),
                closest(key, translated()).map_or_else(
                    || "set it in `userData`: only AL2023 takes every kubelet field".to_owned(),
                    |meant| format!("did you mean `{meant}`?"),
                ),
            ),
        };
        report.error(&UNSUPPORTED_SETTING, &key.origin, message).help(help);
        false
    });
    if os.is_bottlerocket()
        && let Some(limit) = config.remove("podsPerCore")
    {
        report
            .warning(&INEFFECTIVE_SETTING, &limit.origin, "Bottlerocket has no `podsPerCore`")
            .help("use `maxPods`");
    }
    if let Some(Setting::List(servers)) = config.get_mut("clusterDNS").map(|it| &mut it.value)
        && let Some(second) = servers.get(1).filter(|_| !matches!(os, Os::Al2023 | Os::Custom))
    {
        let message = format!("Karpenter gives {family} only the first DNS server");
        report.warning(&INEFFECTIVE_SETTING, &second.origin, message).help("remove the others");
        servers.truncate(1);
    }
    if os != Os::Custom {
        drop_expressions(&mut config, request, report);
    }
    config
}

/// Karpenter can work these out with CEL, behind a feature gate.
fn drop_expressions(config: &mut Settings, request: &Request, report: &mut Report) {
    const VARIABLES: [&str; 6] =
        ["default_enis", "instance_type", "ips_per_eni", "max_pods", "memory_mib", "vcpus"];
    let mut is_plain = |value: &Sourced<Setting>| {
        let text = value.as_text().unwrap_or_default();
        let is_expression =
            text.contains(['(', '*']) || VARIABLES.iter().any(|it| text.contains(it));
        if is_expression {
            let how = "nodesmith does not evaluate CEL: write the value for this machine type";
            request.lacks(report, &value.origin, "the value of a CEL expression", how);
        }
        !is_expression
    };
    config.retain(|key, value| key.value != "maxPods" || is_plain(value));
    for field in ["kubeReserved", "systemReserved"] {
        if let Some(Setting::Map(amounts)) = config.get_mut(field).map(|it| &mut it.value) {
            amounts.retain(|_, amount| is_plain(amount));
        }
    }
}

/// Karpenter always writes `maxPods`. False if it needs facts of the machine that are not known.
pub(super) fn limit_pods(
    config: &mut Settings,
    class: &Class,
    chosen: &Origin,
    machine: Option<&InstanceType>,
) -> bool {
    let os = class.family.os();
    if config.contains("maxPods") || os == Os::Custom {
        return true;
    }
    let limit = match machine {
        _ if os.is_windows() => Origin::Default("Karpenter's limit on Windows").of(110),
        Some(machine) => by_addresses(class, chosen, machine),
        None => return false,
    };
    let per_core = config.get("podsPerCore").and_then(|it| it.as_integer()).filter(|it| *it > 0);
    let by_cores = match (per_core, machine.map(|machine| machine.machine.vcpus)) {
        (Some(_), None) => return false,
        (Some(each), Some(vcpus)) => {
            let origin = chosen.derive(format!("{each} pods for each of {vcpus} cores"));
            Some(origin.of(each.saturating_mul(vcpus.into())))
        }
        (None, _) => None,
    };
    config.set("maxPods", by_cores.filter(|it| *it < limit).unwrap_or(limit));
    true
}

/// An interface for EFA alone takes a place on the card and has no addresses.
fn by_addresses(class: &Class, chosen: &Origin, machine: &InstanceType) -> Sourced<i64> {
    let listed = class.spec.interfaces.iter().flat_map(|interfaces| interfaces.iter());
    let taken = listed.filter(|it| it.card == 0 && it.kind == Some(InterfaceType::EfaOnly));
    let free = taken.fold(machine.interfaces, |free, _| free.saturating_sub(1));
    let (name, addresses) = (&machine.machine.name, machine.addresses_per_interface);
    let formula = format!("{name}: {free} interfaces × ({addresses} addresses − 1) + 2");
    chosen.derive(formula).of(machine.max_pods_on(free).into())
}

/// The servers of `clusterDNS`, else the cluster's own.
pub(super) fn dns(config: &Settings, facts: &Facts) -> Vec<Sourced<IpAddr>> {
    match config.get("clusterDNS").and_then(|servers| servers.as_list()) {
        None | Some([]) => facts.dns().into_iter().collect(),
        Some(servers) => {
            let address = |it: &Sourced<Setting>| Some(it.origin.of(it.as_text()?.parse().ok()?));
            servers.iter().filter_map(address).collect()
        }
    }
}

/// A flag such as `--kube-reserved` replaces the image's whole map, not single entries of it.
pub(super) fn replace_whole_maps(layers: &mut KubeletLayers) {
    for image in layers.below.iter_mut().filter(|layer| layer.delivery == Delivery::Image) {
        let replacement = |key: &str| layers.payload.config.get(key).and_then(|it| it.as_map());
        let stays = |key: &str| replacement(key).is_none_or(Settings::is_empty);
        if !image.settings.config.iter().all(|(key, _)| stays(key)) {
            image.settings.to_mut().config.retain(|key, _| stays(key));
        }
    }
}
