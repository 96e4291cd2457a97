//! A class's `localDNS`.

use std::str::FromStr;

use nodesmith_formats::{Textual, record};
use nodesmith_model::input_rules::{
    CONFLICTING_SETTINGS, DUPLICATE, INEFFECTIVE_SETTING, MISSING_FIELD,
};
use nodesmith_model::{Field, Invalid, Report, Sourced, Table, keywords, quoted};

use crate::{Destination, ForwardPolicy, LocalDns, Logging, Protocol, ServeStale, Text, Zone};

const CLUSTER_ZONE: &str = "cluster.local";

record! {
    pub(super) struct LocalDnsSpec {
        mode: Field<Mode> = "mode",
        node_zones: Field<Vec<ZoneSpec>> = "vnetDNSOverrides",
        cluster_zones: Field<Vec<ZoneSpec>> = "kubeDNSOverrides",
    }
    required ["mode", "vnetDNSOverrides", "kubeDNSOverrides"]
}

record! {
    pub(super) struct ZoneSpec {
        name: Field<String> = "zone",
        logging: Field<Logging> = "queryLogging",
        protocol: Field<Protocol> = "protocol",
        destination: Field<Destination> = "forwardDestination",
        policy: Field<ForwardPolicy> = "forwardPolicy",
        max_concurrent: Sourced<u32> = "maxConcurrent",
        cache: Sourced<Seconds> = "cacheDuration",
        stale: Sourced<Seconds> = "serveStaleDuration",
        serve_stale: Field<ServeStale> = "serveStale",
    }
    required [
        "zone", "queryLogging", "protocol", "forwardDestination", "forwardPolicy", "maxConcurrent",
        "cacheDuration", "serveStaleDuration", "serveStale",
    ]
}

keywords! {
    pub(super) enum Mode as "a LocalDNS mode" {
        Preferred = "Preferred",
        Required = "Required",
        Disabled = "Disabled",
    }
}

keywords! {
    /// What Karpenter has made of the mode.
    pub(super) enum State as "a LocalDNS state" { Enabled = "Enabled", Disabled = "Disabled" }
}

/// A duration of whole hours, minutes and seconds, such as `1h30m`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Seconds(u32);

impl FromStr for Seconds {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let add = |sum: u32, part: &str| {
            let (number, unit) = [('h', 3600), ('m', 60), ('s', 1)]
                .into_iter()
                .find_map(|(letter, unit)| Some((part.strip_suffix(letter)?, unit)))?;
            sum.checked_add(number.parse::<u32>().ok()?.checked_mul(unit)?)
        };
        let sum = text.split_inclusive(['h', 'm', 's']).try_fold(0, add);
        sum.filter(|_| !text.is_empty()).map(Self).ok_or_else(|| {
            let message = format!("{} is not a duration", quoted(text));
            Invalid::new(message, "write it as in `3600s` or `1h30m`")
        })
    }
}

impl Textual for Mode {}
impl Textual for State {}
impl Textual for Seconds {}
impl Textual for Logging {}
impl Textual for Protocol {}
impl Textual for Destination {}
impl Textual for ForwardPolicy {}
impl Textual for ServeStale {}

impl LocalDnsSpec {
    pub(super) fn lower(self, state: &Field<State>, report: &mut Report) -> LocalDns {
        let Some(mode) = self.mode else { return LocalDns::default() };
        let enabled = match (mode.value, state) {
            (Mode::Preferred, Some(state)) => state.origin.of(state.value == State::Enabled),
            (Mode::Preferred, None) => {
                let message = "LocalDNS stays off until the class's status says that it is enabled";
                let help = "use `Required` to turn it on";
                report.note(&INEFFECTIVE_SETTING, &mode.origin, message).help(help);
                mode.origin.of(false)
            }
            _ => mode.origin.of(mode.value == Mode::Required),
        };
        let node_zones = zones(self.node_zones, report);
        for (name, zone) in &node_zones {
            if let Some(to) =
                zone.destination.as_ref().filter(|to| to.value == Destination::Cluster)
                && !name.ends_with(CLUSTER_ZONE)
            {
                let message = format!("the node cannot ask the cluster's DNS for {}", quoted(name));
                report.error(&CONFLICTING_SETTINGS, &to.origin, message).help("use `VnetDNS`");
            }
        }
        let cluster_zones = zones(self.cluster_zones, report);
        LocalDns { enabled, node_zones, cluster_zones, ..LocalDns::default() }
    }
}

fn zones(written: Field<Vec<ZoneSpec>>, report: &mut Report) -> Table<Zone> {
    let mut zones = Table::new();
    let Some(Sourced { value: written, origin }) = written else { return zones };
    let are_all_named = written.iter().all(|zone| zone.name.is_some());
    for mut zone in written {
        let Some(name) = zone.name.take() else { continue };
        if let Some(twin) = zones.key(&name) {
            report
                .error(
                    &DUPLICATE,
                    &name.origin,
                    format!("the zone {} is given twice", quoted(&name)),
                )
                .related(&twin.origin, "first given here")
                .help("keep one of them");
        }
        let zone = zone.lower(&name, report);
        zones.insert(name, zone);
    }
    for needed in [".", CLUSTER_ZONE].iter().filter(|name| are_all_named && !zones.contains(name)) {
        report
            .error(&MISSING_FIELD, &origin, format!("the list has no zone `{needed}`"))
            .help("each list needs the zones `.` and `cluster.local`");
    }
    zones
}

impl ZoneSpec {
    fn lower(self, name: &Text, report: &mut Report) -> Zone {
        if let Some(to) = self.destination.as_ref().filter(|_| name.ends_with(CLUSTER_ZONE))
            && to.value == Destination::VirtualNetwork
        {
            let message = format!("the virtual network's DNS does not know {}", quoted(name));
            report.error(&CONFLICTING_SETTINGS, &to.origin, message).help("use `ClusterCoreDNS`");
        }
        if let Some(stale) = self.serve_stale.as_ref().filter(|how| how.value == ServeStale::Verify)
            && self.protocol.as_deref() == Some(&Protocol::ForceTcp)
        {
            report
                .error(&CONFLICTING_SETTINGS, &stale.origin, "`Verify` does not go with `ForceTCP`")
                .help("use `Immediate`, or the protocol `PreferUDP`");
        }
        Zone {
            logging: self.logging,
            protocol: self.protocol,
            destination: self.destination,
            policy: self.policy,
            max_concurrent: self.max_concurrent,
            cache_seconds: self.cache.map(|seconds| seconds.0),
            serve_stale: self.serve_stale,
            stale_seconds: self.stale.map(|seconds| seconds.0),
            ..Zone::default()
        }
    }
}
