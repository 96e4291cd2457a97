//! Combinations of fields that eksctl refuses.

use nodesmith_model::input_rules::{
    CONFLICTING_SETTINGS, INEFFECTIVE_SETTING, INVALID_VALUE, UNSUPPORTED_SETTING,
};
use nodesmith_model::{Link, Origin, Report, Rule, Setting, Settings, Sourced, quoted};

use super::group::{Bottlerocket, given, set_to};
use super::resolve::{ADMIN_CONTAINER, Pool};
use crate::family::{Family, Os};

/// Kubelet settings that the node's identity and security rest on.
const FIXED_KUBELET_FIELDS: [&str; 7] = [
    "address",
    "apiVersion",
    "authentication",
    "authorization",
    "clusterDomain",
    "kind",
    "serverTLSBootstrap",
];
const CLUSTER_SETTINGS: [&str; 3] = ["api-server", "cluster-certificate", "cluster-name"];
const MOVE_GROUP: &str = "move the group to `nodeGroups`";

/// Reports errors of one rule, at those places that are given.
pub(super) struct Refusals<'r>(pub(super) &'static Rule, pub(super) &'r mut Report);

impl Refusals<'_> {
    pub(super) fn at(&mut self, place: Option<&Origin>, message: &str, help: &str) {
        if let Some(origin) = place {
            self.1.error(self.0, origin, message).help(help);
        }
    }

    /// Refuses each given field because it does not go with `context`.
    pub(super) fn each(&mut self, fields: &[(&str, Option<&Origin>)], context: &str, help: &str) {
        for (name, origin) in fields.iter().filter(|(_, origin)| origin.is_some()) {
            self.at(*origin, &format!("`{name}` cannot be set {context}"), help);
        }
    }
}

impl Pool<'_> {
    pub(super) fn validate(&self, family: &Sourced<Family>, report: &mut Report) {
        self.validate_for_family(family, report);
        self.validate_for_kind(family, report);
        self.validate_image(family, report);
        self.validate_placement(report);
        self.validate_sizes(report);
        if self.group.launch_template.is_some() {
            self.validate_own_template(report);
        }
        if let Some(bottlerocket) = &self.group.bottlerocket {
            self.validate_bottlerocket(bottlerocket, family, report);
        }
    }

    fn validate_for_family(&self, family: &Sourced<Family>, report: &mut Report) {
        let (group, os) = (&self.group, family.os());
        let mut unsupported = Refusals(&UNSUPPORTED_SETTING, report);
        let extra_config = [("kubeletExtraConfig", given(&group.kubelet_config))];
        let override_command = ("overrideBootstrapCommand", given(&group.override_command));
        if os.is_bottlerocket() {
            let scripts = [("preBootstrapCommands", given(&group.commands)), override_command];
            unsupported.each(&scripts, "on Bottlerocket", "use a bootstrap container");
            unsupported.each(&extra_config, "on Bottlerocket", "use `bottlerocket.settings`");
        } else if os.is_windows() {
            unsupported.each(&extra_config, "on Windows", "pass kubelet flags from an override");
            if self.is_managed {
                let fields = [override_command, ("ami", given(&group.ami))];
                unsupported.each(&fields, "on a managed Windows group", MOVE_GROUP);
            }
            let on_ipv6 = self.cluster.is_ipv6.then_some(&family.origin);
            unsupported.at(on_ipv6, "Windows nodes cannot join an IPv6 cluster", "use Linux");
        } else if let Some(config) = &group.kubelet_config {
            let fixed = FIXED_KUBELET_FIELDS.map(|key| (key, key_in(config, key)));
            unsupported.each(&fixed, "in `kubeletExtraConfig`", "remove it: joining depends on it");
        }
        let on_outpost = self.cluster.facts.outpost.as_ref();
        let other_family =
            on_outpost.filter(|_| !matches!(os, Os::Al2 | Os::Al2023)).map(|_| &family.origin);
        let message = "a local Outposts cluster takes only Amazon Linux";
        unsupported.at(other_family, message, "use AmazonLinux2023");
    }

    fn validate_for_kind(&self, family: &Sourced<Family>, report: &mut Report) {
        let group = &self.group;
        if !self.is_managed {
            if !self.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
                let message = format!("{} cannot name a self-managed group", quoted(&self.name));
                report
                    .error(&INVALID_VALUE, &self.name.origin, message)
                    .help("use letters, digits and `-`");
            }
            return;
        }
        let mut unsupported = Refusals(&UNSUPPORTED_SETTING, report);
        let on_outpost = self.cluster.facts.outpost.as_ref().map(|_| &self.name.origin);
        unsupported.at(on_outpost, "a local Outposts cluster has no managed groups", MOVE_GROUP);
        let own_identity = [
            ("iam.instanceProfileARN", given(&group.iam.instance_profile)),
            ("securityGroups.withLocal", set_to(true, &group.security_groups.local)),
            ("securityGroups.withShared", set_to(true, &group.security_groups.shared)),
        ];
        unsupported.each(&own_identity, "on a managed group", "remove it: EKS supplies its own");
        if let Some(origin) = given(&group.max_pods).filter(|_| family.os().is_windows()) {
            let message = "`maxPodsPerNode` does not reach a managed Windows node";
            report.warning(&INEFFECTIVE_SETTING, origin, message).help(MOVE_GROUP);
        }
    }

    fn validate_image(&self, family: &Sourced<Family>, report: &mut Report) {
        let (group, runs_bootstrap_sh) = (&self.group, family.os().runs_bootstrap_sh());
        let mut conflict = Refusals(&CONFLICTING_SETTINGS, report);
        let override_command = given(&group.override_command);
        let runtime = [("containerRuntime", override_command.and(given(&group.container_runtime)))];
        conflict.each(&runtime, "beside `overrideBootstrapCommand`", "remove it");
        let Some(image) = given(&group.ami) else {
            conflict.at(
                override_command.filter(|_| self.is_managed && runs_bootstrap_sh && self.is_intact),
                "this family takes `overrideBootstrapCommand` on a managed group only with `ami`",
                "add `ami`, or use `preBootstrapCommands`",
            );
            return;
        };
        let is_past_al2 = self
            .cluster
            .kubernetes
            .as_ref()
            .zip(family.offer())
            .is_some_and(|(version, offer)| !offer.covers(version.value));
        conflict.at(
            (family.os() == Os::Al2 && is_past_al2 && !self.is_managed).then_some(&family.origin),
            "from Kubernetes 1.33, eksctl refuses AmazonLinux2 on a self-managed group, even with `ami`",
            "use AmazonLinux2023, or a managed group",
        );
        let lacking = |absent: bool| (absent && self.is_intact).then_some(image);
        if let Some(image) = lacking(group.family.is_none()) {
            conflict
                .1
                .error(&CONFLICTING_SETTINGS, image, "a custom image needs `amiFamily`")
                .help("add the family that it was built from")
                .link(Link::Loses("amiFamily".into()));
        }
        conflict.at(
            lacking(runs_bootstrap_sh && override_command.is_none()),
            &format!("a custom {family} image needs `overrideBootstrapCommand`"),
            "add one that calls `/etc/eks/bootstrap.sh`",
        );
        if self.is_managed {
            let context = "on a managed group with a custom image";
            conflict.each(
                &[("maxPodsPerNode", given(&group.max_pods))],
                context,
                "set it in the override",
            );
            conflict.each(
                &[("releaseVersion", given(&group.release_version))],
                context,
                "remove it",
            );
        }
    }

    fn validate_placement(&self, report: &mut Report) {
        let group = &self.group;
        let mut conflict = Refusals(&CONFLICTING_SETTINGS, report);
        let subnets = group.zones.first().and(group.subnets.first()).map(|subnet| &subnet.origin);
        conflict.each(&[("subnets", subnets)], "beside `availabilityZones`", "keep one of them");
        let is_public = set_to(true, &group.is_private).is_none() && self.is_intact;
        conflict.at(
            (self.cluster.is_private && is_public)
                .then(|| given(&group.is_private).unwrap_or(&self.name.origin)),
            "a group of a `privateCluster` needs `privateNetworking: true`",
            "set it",
        );
        let second = group.zones.get(1).or(group.subnets.get(1)).map(|second| &second.origin);
        conflict.at(
            set_to(true, &group.efa).and(second),
            "EFA works within one zone only",
            "name one zone or subnet",
        );
        conflict.at(
            (group.ssh.keys() > 1).then_some(&group.ssh.origin),
            "`ssh` names more than one key",
            "keep one of `publicKey`, `publicKeyPath` and `publicKeyName`",
        );
    }

    fn validate_sizes(&self, report: &mut Report) {
        let group = &self.group;
        let sizes = [
            ("minSize", &group.min_size),
            ("desiredCapacity", &group.desired_capacity),
            ("maxSize", &group.max_size),
        ];
        let given: Vec<_> =
            sizes.iter().filter_map(|(name, size)| Some((name, size.as_ref()?))).collect();
        for [(low_name, low), (high_name, high)] in given.array_windows() {
            if low > high {
                let message = format!("`{low_name}` {low} is above `{high_name}` {high}");
                report
                    .error(&CONFLICTING_SETTINGS, &low.origin, message)
                    .help("keep minSize ≤ desiredCapacity ≤ maxSize");
            }
        }
    }

    fn validate_own_template(&self, report: &mut Report) {
        let group = &self.group;
        let commands = group.commands.as_ref().filter(|commands| !commands.is_empty());
        let attached = group.security_groups.attached.first();
        let fields = [
            ("ami", given(&group.ami)),
            ("disableIMDSv1", set_to(false, &group.disable_imds_v1)),
            ("disablePodIMDS", set_to(true, &group.disable_pod_imds)),
            ("instanceName", given(&group.instance_name)),
            ("instancePrefix", given(&group.instance_prefix)),
            ("instanceType", given(&group.instance_type)),
            ("maxPodsPerNode", given(&group.max_pods)),
            ("overrideBootstrapCommand", given(&group.override_command)),
            ("placement", group.placement.as_ref().map(|placement| &placement.origin)),
            ("preBootstrapCommands", commands.map(|commands| &commands.origin)),
            ("securityGroups.attachIDs", attached.map(|id| &id.origin)),
            ("ssh", group.ssh.is_allowed().then_some(&group.ssh.origin)),
            ("volumeSize", given(&group.volume_size)),
        ];
        Refusals(&CONFLICTING_SETTINGS, report).each(
            &fields,
            "beside `launchTemplate`",
            "set it in that template",
        );
        if let Some(bottlerocket) = &group.bottlerocket {
            let message = "`bottlerocket` has no effect beside `launchTemplate`";
            report
                .warning(&INEFFECTIVE_SETTING, &bottlerocket.origin, message)
                .help("put the settings in that template's user data");
        }
    }

    fn validate_bottlerocket(
        &self,
        written: &Bottlerocket,
        family: &Sourced<Family>,
        report: &mut Report,
    ) {
        let mut conflict = Refusals(&CONFLICTING_SETTINGS, report);
        if !family.os().is_bottlerocket() {
            let message = format!("`bottlerocket` has no effect on {family}");
            let help = "set `amiFamily: Bottlerocket`, or remove it";
            return conflict.at(self.is_intact.then_some(&written.origin), &message, help);
        }
        if self.is_managed && written.settings.at(ADMIN_CONTAINER).is_some() {
            let field = [("enableAdminContainer", given(&written.admin_container))];
            conflict.each(&field, "beside `host-containers.admin.enabled`", "keep one of them");
        }
        let Some(section) =
            written.settings.get("kubernetes").filter(|it| it.value != Setting::Null)
        else {
            return;
        };
        let Some(kubernetes) = section.as_map() else {
            return conflict.at(
                Some(&section.origin),
                "`kubernetes` must be a map",
                "write each setting as `key: value`",
            );
        };
        let mut refuse = |key, help| {
            conflict.each(&[(key, key_in(kubernetes, key))], "in `bottlerocket.settings`", help)
        };
        refuse("node-labels", "use the group's `labels`");
        refuse("node-taints", "use the group's `taints`");
        if self.is_managed {
            for key in CLUSTER_SETTINGS.into_iter().chain(["cluster-dns-ip"]) {
                refuse(key, "remove it: EKS sets it for a managed group");
            }
            return;
        }
        refuse("max-pods", "use the group's `maxPodsPerNode`");
        if self.group.dns.is_some() {
            refuse("cluster-dns-ip", "keep either this or the group's `clusterDNS`");
        }
        for key in CLUSTER_SETTINGS.iter().filter_map(|key| kubernetes.key(key)) {
            let message = format!("`{key}` is replaced by the cluster's own");
            report.warning(&INEFFECTIVE_SETTING, &key.origin, message).help("remove it");
        }
    }
}

fn key_in<'s>(settings: &'s Settings, key: &str) -> Option<&'s Origin> {
    settings.key(key).map(|key| &key.origin)
}
