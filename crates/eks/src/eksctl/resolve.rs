//! From a node group as written to the node that it runs.

use std::net::IpAddr;
use std::sync::Arc;

use nodesmith_model::input_rules::{INEFFECTIVE_SETTING, INVALID_VALUE};
use nodesmith_model::{Command, Delivery, Kubelet, Layer, Node, Origin, Report, Settings, Shell};
use nodesmith_model::{Sourced, quoted};

use super::cluster::ClusterWide;
use super::group::Group;
use super::overrides::{follow_script, merge_node_config};
use crate::family::{Family, Os};
use crate::node::{Bootstrap, Eks};
use crate::{Context, boot_defaults, machines, os};

pub(super) const ADMIN_CONTAINER: &[&str] = &["host-containers", "admin", "enabled"];

/// One node group with its surroundings.
pub(super) struct Pool<'c> {
    pub(super) name: Sourced<String>,
    pub(super) group: Group,
    pub(super) is_managed: bool,
    /// False if a field could not be read, so that its absence means nothing.
    pub(super) is_intact: bool,
    pub(super) cluster: &'c ClusterWide,
}

impl Pool<'_> {
    pub(super) fn resolve(
        mut self,
        context: &Context<'_>,
        report: &mut Report,
    ) -> Option<Node<Eks>> {
        let family = self.family(report)?;
        let os = family.os();
        let chosen_by_eks = self.is_managed && !os.is_ubuntu();
        // With any image of the user's choosing, EKS no longer adds its part.
        if let Some(image) = context.request.image.as_ref().filter(|_| chosen_by_eks) {
            self.group.ami = Some(image.clone());
            self.group.family = Some(family.origin.of(family.to_string()));
        }
        self.validate(&family, report);

        let custom_image = context.request.image.as_ref().or(self.group.ami.as_ref()).cloned();
        let template =
            self.group.launch_template.as_ref().and_then(|template| template.id.as_ref());
        let bootstrap = match (template, &custom_image) {
            (Some(_), _) => Bootstrap::OwnTemplate,
            (None, None) if chosen_by_eks => Bootstrap::MergedByEks,
            (None, _) => Bootstrap::Payload,
        };
        let named = self.instance_types(context.request, report);
        let (machines, instance_types) =
            machines::look_up(&named, &self.name.origin, context, report);
        let platform = Eks {
            launch: self.launch(os, named, &instance_types, custom_image.as_ref(), report),
            dns: self.dns(),
            bottlerocket: self.bottlerocket_settings(),
            family,
            facts: Arc::clone(&self.cluster.facts),
            is_managed: self.is_managed,
            bootstrap,
            instance_types,
            custom_image,
            node_config: None,
            karpenter: None,
        };
        let mut node =
            Node::new(self.name.clone(), Arc::clone(&self.cluster.facts.cluster), platform);
        node.kubernetes.clone_from(&self.cluster.kubernetes);
        node.machines = machines;
        if writes_cluster_facts(&node.platform) {
            let origin = &node.cluster.name.as_ref().unwrap_or(&node.name).origin;
            node.platform.facts.require(origin, context.request, report);
        }
        self.set_identity(&mut node, report);
        self.set_kubelet(&mut node, report);
        self.set_commands(&mut node, report);
        boot_defaults::apply(&mut node, context.request, report);
        Some(node)
    }

    fn family(&self, report: &mut Report) -> Option<Sourced<Family>> {
        let Some(written) = &self.group.family else {
            return Some(self.name.origin.derive("eksctl's default").of(Family::AmazonLinux2023));
        };
        let retired = Family::RETIRED.iter().find(|(name, _)| name.eq_ignore_ascii_case(written));
        if let Some((name, successor)) = retired {
            let message = format!("{name} is no longer offered for any Kubernetes version");
            report.error(&INVALID_VALUE, &written.origin, message).help(format!("use {successor}"));
            return None;
        }
        report.convert(written, Family::of_eksctl)
    }

    fn dns(&self) -> Vec<Sourced<IpAddr>> {
        match &self.group.dns {
            Some(dns) => dns.0.iter().map(|address| dns.origin.of(*address)).collect(),
            None => self.cluster.facts.dns().into_iter().collect(),
        }
    }

    fn bottlerocket_settings(&self) -> Settings {
        let (written, ssh) = (self.group.bottlerocket.as_ref(), &self.group.ssh);
        let mut settings = written.map(|written| written.settings.clone()).unwrap_or_default();
        let for_ssh = || ssh.is_allowed().then(|| ssh.origin.derive("SSH needs it").of(true));
        let admin = written.and_then(|written| written.admin_container.clone()).or_else(for_ssh);
        if let Some(admin) = admin.filter(|_| settings.at(ADMIN_CONTAINER).is_none()) {
            settings.set_at(ADMIN_CONTAINER, admin);
        }
        settings
    }

    /// Labels and taints, with the two labels by which eksctl finds its nodes.
    fn set_identity(&mut self, node: &mut Node<Eks>, report: &mut Report) {
        let mut labels = std::mem::take(&mut self.group.labels);
        let names = [
            ("alpha.eksctl.io/cluster-name", node.cluster.name.as_ref()),
            ("alpha.eksctl.io/nodegroup-name", Some(&node.name)),
        ];
        for (key, name) in names.into_iter().filter_map(|(key, name)| Some((key, name?))) {
            if let Some(written) = labels.get(key).filter(|written| *written != name) {
                let message = format!("eksctl replaces this label's value with {}", quoted(name));
                report
                    .warning(&INEFFECTIVE_SETTING, &written.origin, message)
                    .help("remove the label");
            }
            labels.set(key, name.origin.derive("eksctl's own label").of(name.as_str()));
        }
        let taints = std::mem::take(&mut self.group.taints.0);
        let settings = Kubelet { labels, taints, ..Kubelet::default() };
        let is_left_to_eks = self.is_managed
            && matches!(node.platform.family.os(), Os::Al2 | Os::Bottlerocket { .. });
        if node.platform.bootstrap == Bootstrap::Payload && !is_left_to_eks {
            node.kubelet.payload = settings;
        } else {
            node.kubelet.below.push(Layer::new(Delivery::CloudApi, settings));
        }
    }

    fn set_kubelet(&mut self, node: &mut Node<Eks>, report: &mut Report) {
        let (os, layers) = (node.platform.family.os(), &mut node.kubelet);
        let payload = &mut layers.payload;
        if os.is_bottlerocket() {
            let settings = os::bottlerocket::kubelet(&node.platform.bottlerocket);
            layers.below.push(Layer::new(Delivery::UserDocument, settings));
            if self.group.dns.is_some() {
                boot_defaults::set_dns(&node.platform, &mut payload.config);
            }
        } else if let Some(extra) = self.group.kubelet_config.take() {
            if let (Some(dns), Some(winner)) = (&self.group.dns, extra.key("clusterDNS")) {
                overridden(
                    &dns.origin,
                    "clusterDNS",
                    &winner.origin,
                    "kubeletExtraConfig.clusterDNS",
                    report,
                );
            }
            payload.config = extra.value;
        }
        let Some(max_pods) = &self.group.max_pods else { return };
        if let Some(loser) = payload.config.get("maxPods")
            && loser.as_integer() != Some(max_pods.value.into())
        {
            overridden(&loser.origin, "maxPods", &max_pods.origin, "maxPodsPerNode", report);
        }
        match os {
            Os::Al2023 | Os::Bottlerocket { .. } => payload.config.set("maxPods", max_pods.clone()),
            _ => payload.flags.set("max-pods", max_pods.origin.of(max_pods.to_string())),
        }
    }

    fn set_commands(self, node: &mut Node<Eks>, report: &mut Report) {
        let os = node.platform.family.os();
        let command = |text: Sourced<String>, replaces_bootstrap| {
            let shell = match os {
                Os::Windows { .. } => Shell::PowerShell,
                Os::Al2 if self.is_managed && text.starts_with("#!") => Shell::Shebang,
                _ => Shell::Bash,
            };
            Command { shell, text, replaces_bootstrap }
        };
        let before = self.group.commands.into_iter().flat_map(|commands| commands.value);
        node.commands = before.map(|text| command(text, false)).collect();
        match self.group.override_command {
            Some(text) if os == Os::Al2023 => merge_node_config(&text, node, report),
            Some(text) => {
                if os.runs_bootstrap_sh() {
                    follow_script(&text, node, report);
                }
                node.commands.push(command(text, true));
            }
            None => {}
        }
    }
}

fn writes_cluster_facts(platform: &Eks) -> bool {
    match (platform.bootstrap, platform.family.os()) {
        (Bootstrap::OwnTemplate, _) => false,
        (_, Os::Bottlerocket { .. }) => true,
        (Bootstrap::Payload, os) => !(os == Os::Al2 && platform.is_managed),
        (Bootstrap::MergedByEks, _) => false,
    }
}

fn overridden(loser: &Origin, field: &str, winner: &Origin, by: &str, report: &mut Report) {
    report
        .warning(&INEFFECTIVE_SETTING, loser, format!("`{field}` has no effect beside `{by}`"))
        .related(winner, "this wins")
        .help("keep one of them");
}
