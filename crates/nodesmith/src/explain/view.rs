//! A node as a flat list of what it ends up with, whoever sets it. Values are not masked here.

use nodesmith_model::{
    Delivery, Field, Kubelet, Node, Secret, Setting, Settings, Sourced, keywords,
};
use nodesmith_rules::{Applied, Effective, flag_has_twin};
use sha2::{Digest, Sha256};

use crate::pool::spell_digest;

keywords! {
    /// The part of a node that a setting belongs to.
    #[non_exhaustive]
    pub enum Section as "a section" {
        /// The image, the machine and what only one cloud has.
        Node = "node",
        /// The cluster that the node joins.
        Cluster = "cluster",
        /// The kubelet's configuration, and its flags that have no field there.
        Kubelet = "kubelet",
        /// The node's labels.
        Labels = "labels",
        /// The node's taints.
        Taints = "taints",
        /// The operating system and containerd.
        System = "system",
        /// The user's own commands.
        Commands = "commands",
        /// Files and parts of the payload that are taken as text.
        Parts = "parts",
    }
}

/// Settings that are worth showing even when they are left to the kubelet's default.
const ALWAYS_SHOWN: [&str; 2] = ["evictionHard", "maxPods"];

/// One value that is not a map.
pub(crate) struct Item {
    pub(crate) section: Section,
    pub(crate) name: String,
    pub(crate) value: Sourced<Setting>,
    pub(crate) delivery: Option<Delivery>,
    /// Whether all of it is a secret. Other values may still hold one, as a URL does.
    pub(crate) is_secret: bool,
}

/// Every setting of a node, by section. `platform` is its cloud's own description of it.
pub(crate) fn items<Platform>(node: &Node<Platform>, platform: &Settings) -> Vec<Item> {
    let mut view = View { items: Vec::new(), section: Section::Node };
    view.machine(node);
    view.tree("", platform);
    view.cluster(node);
    view.kubelet(node);
    view.identity(node);
    view.system(node);
    view.section = Section::Commands;
    for (index, command) in node.commands.iter().enumerate() {
        let name =
            if command.replaces_bootstrap { "bootstrap".into() } else { (index + 1).to_string() };
        view.add(name, command.text.clone()).delivery = Some(Delivery::Payload);
    }
    view.items
}

struct View {
    items: Vec<Item>,
    section: Section,
}

impl View {
    fn add(&mut self, name: impl Into<String>, value: Sourced<impl Into<Setting>>) -> &mut Item {
        let (section, name, value) = (self.section, name.into(), value.map(Into::into));
        // nodeadm's variables have names of the user's choosing.
        let is_secret = (Secret::is_named_by(&name) || name.contains(".environment."))
            && value.as_text().is_some();
        self.items.push_mut(Item { section, name, value, delivery: None, is_secret })
    }

    fn printed(&mut self, name: &str, field: Option<&Sourced<impl ToString>>) {
        if let Some(field) = field {
            self.add(name, field.origin.of(field.value.to_string()));
        }
    }

    fn list(&mut self, name: &str, values: &[Sourced<impl ToString>]) {
        let printed = values.iter().map(|value| value.origin.of(value.value.to_string()));
        if let Some(first) = values.first() {
            self.add(name, first.origin.of(printed.collect::<Vec<_>>()));
        }
    }

    fn tree(&mut self, prefix: &str, settings: &Settings) {
        for (key, value) in settings {
            match value.as_map() {
                Some(section) => self.tree(&format!("{prefix}{key}."), section),
                None => drop(self.add(format!("{prefix}{key}"), value.clone())),
            }
        }
    }

    fn machine<Platform>(&mut self, node: &Node<Platform>) {
        self.printed("kubernetes", node.kubernetes.as_ref());
        let machines = &node.machines;
        let names: Vec<_> =
            machines.types.iter().map(|machine| machines.origin.of(&machine.name)).collect();
        match names.as_slice() {
            [only] => self.printed("machine", Some(only)),
            _ => self.list("machines", &names),
        }
    }

    fn cluster<Platform>(&mut self, node: &Node<Platform>) {
        let cluster = &node.cluster;
        self.section = Section::Cluster;
        self.printed("name", cluster.name.as_ref());
        self.printed("endpoint", cluster.endpoint.as_ref());
        self.printed(
            "certificateAuthority",
            cluster.certificate_authority.as_ref().map(fingerprint).as_ref(),
        );
        self.list("serviceRanges", &cluster.service_ranges);
        self.list("podRanges", &cluster.pod_ranges);
        self.printed("bootstrapToken", exposed(&node.bootstrap_token).as_ref());
    }

    fn kubelet<Platform>(&mut self, node: &Node<Platform>) {
        self.section = Section::Kubelet;
        let (first, effective) = (self.items.len(), Effective::of(node));
        // An image may work these out from the machine, so with several the default means nothing.
        let defaults = ALWAYS_SHOWN
            .iter()
            .filter(|field| node.machines.types.len() == 1 && effective.given(field).is_none());
        let mut fields: Vec<_> = effective
            .all_given()
            .chain(defaults.filter_map(|field| effective.get(field)))
            .collect();
        fields.retain(|applied| !matches!(applied.field, "apiVersion" | "kind"));
        fields.sort_by_key(|applied| applied.field);
        for applied in fields {
            let Some(entries) = applied.value.as_map() else {
                self.add(applied.field, applied.value.as_ref().clone()).delivery =
                    deliverer(node, &applied, None);
                continue;
            };
            for (key, value) in entries {
                self.add(format!("{}.{key}", applied.field), value.clone()).delivery =
                    deliverer(node, &applied, Some(key));
            }
        }
        for (name, value) in
            node.kubelet.effective().flags.iter().filter(|(name, _)| !flag_has_twin(name))
        {
            self.add(format!("--{name}"), value.clone()).delivery =
                topmost(node, |layer| layer.flags.contains(name));
        }
        for item in self.items.iter_mut().skip(first) {
            item.is_secret |= item.name.starts_with("staticPodURLHeader");
        }
    }

    fn identity<Platform>(&mut self, node: &Node<Platform>) {
        let Kubelet { labels, mut taints, .. } = node.kubelet.effective();
        self.section = Section::Labels;
        for (key, value) in labels {
            let item = self.add(key.as_str(), value);
            (item.delivery, item.is_secret) =
                (topmost(node, |layer| layer.labels.contains(&key)), false);
        }
        self.section = Section::Taints;
        let delivery = topmost(node, |layer| !layer.taints.is_empty());
        taints.sort();
        for taint in taints {
            self.add(format!("{}:{}", taint.key, taint.effect), taint.value).delivery = delivery;
        }
        // The flag takes the place of the configuration's list.
        let listed = Effective::of(node)
            .given("registerWithTaints")
            .filter(|_| delivery.is_none())
            .map(|list| {
                (list.value.as_list().unwrap_or_default().to_vec(), deliverer(node, &list, None))
            });
        self.items
            .retain(|item| item.section != Section::Kubelet || item.name != "registerWithTaints");
        let (listed, delivery) = listed.unwrap_or_default();
        for taint in listed {
            let part = |key| {
                taint.as_map().and_then(|taint| taint.get(key)?.as_text()).unwrap_or_default()
            };
            self.add(
                format!("{}:{}", part("key"), part("effect")),
                taint.origin.of(part("value")),
            )
            .delivery = delivery;
        }
    }

    fn system<Platform>(&mut self, node: &Node<Platform>) {
        let system = &node.system;
        self.section = Section::System;
        self.printed("cgroups", system.cgroups.as_ref());
        let containerd = system.containerd.version.as_ref();
        self.printed(
            "containerd",
            containerd.map(|version| version.origin.of(format!("{}.x", version.major))).as_ref(),
        );
        self.tree("containerd.", &system.containerd.config);
        for (name, value) in &system.sysctls {
            self.add(format!("sysctl.{name}"), value.clone());
        }
        self.printed("proxy.http", exposed(&system.proxy.http).as_ref());
        self.printed("proxy.https", exposed(&system.proxy.https).as_ref());
        self.list("proxy.exceptions", &system.proxy.exceptions);
        self.list(
            "trustedCertificates",
            &system.trusted_certificates.iter().map(fingerprint).collect::<Vec<_>>(),
        );
    }
}

fn exposed(secret: &Field<Secret>) -> Field<&str> {
    secret.as_ref().map(|secret| secret.origin.of(secret.expose()))
}

fn fingerprint(pem: &Sourced<Vec<u8>>) -> Sourced<String> {
    pem.origin.of(spell_digest(Sha256::digest(pem.trim_ascii()).split_at(8).0))
}

fn topmost<Platform>(
    node: &Node<Platform>,
    sets_it: impl Fn(&Kubelet) -> bool,
) -> Option<Delivery> {
    node.kubelet.iter().rev().find(|(_, layer)| sets_it(layer)).map(|(delivery, _)| delivery)
}

/// Who sets a field, or one entry of it. Nobody sets a default.
fn deliverer<Platform>(
    node: &Node<Platform>,
    applied: &Applied<'_>,
    entry: Option<&str>,
) -> Option<Delivery> {
    let has_entry = |flag: &Sourced<String>| entry.is_none_or(|key| flag.contains(key));
    let by_flag = applied
        .flag
        .and_then(|flag| topmost(node, |layer| layer.flags.get(flag).is_some_and(has_entry)));
    let path: Vec<_> = applied.field.split('.').chain(entry).collect();
    by_flag.or_else(|| topmost(node, |layer| layer.config.at(&path).is_some()))
}
