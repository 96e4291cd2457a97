//! What all groups of one file share: the file's own view of the cluster, joined with its facts.

use std::sync::Arc;

use nodesmith_model::input_rules::INEFFECTIVE_SETTING;
use nodesmith_model::{Field, Report, Sourced, Table, Version, quoted};

use super::config::{ClusterConfig, IpFamily};
use crate::Context;
use crate::facts::Facts;
use crate::rules::WRONG_CLUSTER;

pub(super) struct ClusterWide {
    pub(super) facts: Arc<Facts>,
    /// The version that nodes get.
    pub(super) kubernetes: Field<Version>,
    pub(super) is_ipv6: bool,
    pub(super) is_private: bool,
    pub(super) shared_security_group: Option<String>,
    pub(super) tags: Table<Sourced<String>>,
}

impl ClusterWide {
    pub(super) fn new(
        config: ClusterConfig,
        delegates_prefixes: bool,
        context: &Context<'_>,
        report: &mut Report,
    ) -> Self {
        let mut facts = context.facts.clone();
        if facts.origin.is_some() {
            compare(&config, &facts, report);
        }
        let ClusterConfig { metadata, network, outpost, vpc, private, .. } = config;
        let cluster = Arc::make_mut(&mut facts.cluster);
        cluster.name = metadata.name.map(|name| name.map(|name| name.0)).or(cluster.name.take());
        cluster.node_ranges.extend(vpc.range);
        if cluster.service_ranges.is_empty() {
            cluster.service_ranges.extend(network.ipv6.or(network.ipv4));
        }
        let is_ipv6 = match cluster.service_ranges.first() {
            Some(range) => range.addr().is_ipv6(),
            None => network.family.is_some_and(|family| family.value == IpFamily::V6),
        };
        let wanted = metadata.version.and_then(|wanted| Some(wanted.origin.of(wanted.0?)));
        let kubernetes = context.request.kubernetes.clone().or(wanted).or(cluster.version.clone());
        facts.delegates_prefixes = delegates_prefixes;
        facts.region = metadata.region.or(facts.region);
        facts.outpost = facts.outpost.or(outpost.arn);
        Self {
            facts: Arc::new(facts),
            kubernetes,
            is_ipv6,
            is_private: private.enabled,
            shared_security_group: vpc.shared_security_group,
            tags: metadata.tags,
        }
    }
}

/// Reports where the file and the live cluster disagree.
fn compare(config: &ClusterConfig, live: &Facts, report: &mut Report) {
    const OTHER_FACTS: &str = "pass the facts of this file's cluster to `--cluster`";
    if let (Some(name), Some(live)) = (&config.metadata.name, &live.cluster.name)
        && name.0 != live.value
    {
        let message = format!("this file is for `{}`, but the facts are of `{live}`", name.0);
        report
            .error(&WRONG_CLUSTER, &name.origin, message)
            .related(&live.origin, "named here")
            .help(OTHER_FACTS);
    }
    if let (Some(region), Some(live)) = (&config.metadata.region, &live.region)
        && region != live
    {
        let (written, live) = (quoted(region), quoted(live));
        let message = format!("this file is for {written}, but the facts are from {live}");
        report.warning(&WRONG_CLUSTER, &region.origin, message).help(OTHER_FACTS);
    }
    if let Some(outpost) =
        config.outpost.arn.as_ref().filter(|arn| live.outpost.as_ref() != Some(arn))
    {
        let message = "the cluster's control plane does not run on this Outpost";
        report
            .error(&WRONG_CLUSTER, &outpost.origin, message)
            .help(format!("correct it, or {OTHER_FACTS}"));
    }
    let written = config.network.ipv6.as_ref().or(config.network.ipv4.as_ref());
    if let (Some(written), Some(live)) = (written, live.cluster.service_ranges.first())
        && written != live
    {
        let message = format!("the cluster's service range {live} is used in place of {written}");
        report
            .warning(&INEFFECTIVE_SETTING, &written.origin, message)
            .help(format!("write {live} here"));
    }
}
