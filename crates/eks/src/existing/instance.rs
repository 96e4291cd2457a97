//! User data together with what surrounds it, and the node that they make.

use std::sync::Arc;

use nodesmith_formats::unpack::Packed;
use nodesmith_model::input_rules::PAYLOAD_SIZE;
use nodesmith_model::{Delivery, Encoding, Existing, Field, Form, Kubelet, Layer, Node, Origin};
use nodesmith_model::{Piece, PieceRole, Report, Sourced, Table, Version};

use super::nodeadm::INCOMPLETE_USER_DATA;
use super::{Completion, Told, cluster};
use crate::family::{Family, Os};
use crate::launch::Launch;
use crate::node::{Bootstrap, Eks};
use crate::payload::LIMIT;
use crate::rules::USER_DATA_FORMAT;
use crate::{Context, Image, boot_defaults, machines, os};

/// What an input says about an instance. Anything may be left out.
#[derive(Clone, Default)]
pub(super) struct Instance {
    pub(super) name: Sourced<String>,
    pub(super) user_data: Option<Packed>,
    pub(super) completion: Completion,
    pub(super) is_managed: bool,
    pub(super) family: Field<Family>,
    pub(super) image: Field<String>,
    pub(super) types: Vec<Sourced<String>>,
    pub(super) tags: Table<Sourced<String>>,
    pub(super) kubernetes: Field<Version>,
    /// The labels and taints of a managed node group.
    pub(super) by_api: Kubelet,
    /// The attributes that are not known before apply.
    pub(super) unknown: Vec<&'static str>,
    /// All else that the input says, for a comparison.
    pub(super) attributes: serde_json::Map<String, serde_json::Value>,
    /// Whether it is one of an account's many instances, which need not be a node at all.
    pub(super) may_be_unrelated: bool,
}

impl Instance {
    pub(super) fn lift(
        mut self,
        mut existing: Existing,
        context: &Context<'_>,
        report: &mut Report,
    ) -> Node<Eks> {
        let mut told = Told { completion: self.completion, ..Told::default() };
        told.rest.other_settings = std::mem::take(&mut existing.other_settings);
        let mut is_damaged = false;
        if let Some(whole) = existing.payloads.first() {
            let errors = report.errors();
            os::read(whole, &mut told, report);
            // What could not be unpacked or read has had its error.
            let is_packed = |piece: &&Piece| {
                let is_container =
                    matches!(piece.form, Form::Mime | Form::CloudConfig | Form::Ignition);
                let is_content = matches!(piece.role, PieceRole::Whole | PieceRole::Part { .. });
                let is_blank =
                    || piece.text.lines().all(|line| line.is_empty() || line.starts_with('#'));
                is_container && is_content && !is_blank() || whole.form == Form::Binary
            };
            is_damaged = report.errors() > errors || whole.contents().iter().any(is_packed);
            self.check_format(whole, &told, report);
        }
        let is_silent =
            told.family.is_none() && !is_damaged && !self.unknown.contains(&"user_data");
        let is_unrelated = is_silent && self.may_be_unrelated && !self.is_managed;
        if is_silent
            && !is_unrelated
            && !matches!(self.completion, Completion::ByEks | Completion::AsRendered)
        {
            report
                .warning(&INCOMPLETE_USER_DATA, &self.name.origin, "nothing in this user data is seen to join a cluster")
                .help("if EKS, the image or a script that it fetches does that, pass `--allow incomplete-user-data`");
        }
        if let Some(size) = existing.bytes.first().map(Vec::len).filter(|size| *size > LIMIT) {
            let place =
                self.user_data.as_ref().map_or(&self.name.origin, |data| &data.content.origin);
            let message =
                format!("the user data is {size} bytes, over EC2's limit of {LIMIT} (16 KiB)");
            report
                .error(&PAYLOAD_SIZE, place, message)
                .help("put large files in the image, or have a short command download them");
        }
        let Existing { uninterpreted, other_settings, .. } = std::mem::take(&mut told.rest);
        let unknown = std::mem::take(&mut self.unknown);
        let attributes = std::mem::take(&mut self.attributes);
        let existing = Existing {
            uninterpreted,
            other_settings,
            unknown,
            attributes,
            is_unrelated,
            ..existing
        };
        let mut node = self.into_node(told, Delivery::Payload, context, report);
        let choice = existing.other_settings.get("bootstrap.sh --use-max-pods");
        if choice.is_some_and(|choice| choice.value == "false") {
            let image =
                node.kubelet.below.iter_mut().filter(|layer| layer.delivery == Delivery::Image);
            image.for_each(|layer| drop(layer.settings.to_mut().config.remove("maxPods")));
        }
        node.existing = Some(Arc::new(existing));
        node
    }

    /// `delivery` is who the kubelet's settings are said to come from.
    pub(super) fn into_node(
        mut self,
        told: Told,
        delivery: Delivery,
        context: &Context<'_>,
        report: &mut Report,
    ) -> Node<Eks> {
        let request = context.request;
        let facts = cluster::join(told.cluster, told.outpost_cluster_id, &context.facts, report);
        let kubernetes =
            request.kubernetes.clone().or(self.kubernetes.take()).or(facts.cluster.version.clone());
        let image = request.image.clone().or(self.image.take());
        let stand_in = told.family.as_ref().filter(|_| self.family.is_none() && image.is_none());
        let custom_image = image
            .clone()
            .or(stand_in.and_then(|family| unknown_image(family, &kubernetes, report)));
        let unseen = || Origin::Default("the user data does not show it").of(Family::Custom);
        let named = request.machine.clone().map_or(self.types, |machine| vec![machine]);
        let (machines, instance_types) =
            machines::look_up(&named, &self.name.origin, context, report);
        let cluster = Arc::clone(&facts.cluster);
        let platform = Eks {
            family: self.family.or(told.family).unwrap_or_else(unseen),
            is_managed: self.is_managed,
            bootstrap: match self.completion {
                Completion::ByEks => Bootstrap::MergedByEks,
                _ => Bootstrap::Payload,
            },
            dns: if told.dns.is_empty() { facts.dns().into_iter().collect() } else { told.dns },
            facts: Arc::new(facts),
            instance_types,
            custom_image,
            node_config: told.node_config,
            bottlerocket: told.bottlerocket,
            karpenter: None,
            launch: Launch {
                name: self.name.value.clone(),
                image: image.map(|id| Image::Id(id.value)),
                instance_types: named,
                tags: self.tags,
                ..Launch::default()
            },
        };
        let mut node = Node::new(self.name, cluster, platform);
        (node.kubernetes, node.machines) = (kubernetes, machines);
        (node.system, node.commands) = (told.system, told.commands);
        node.kubelet.below.push(Layer::new(Delivery::CloudApi, self.by_api));
        match delivery {
            Delivery::Payload => node.kubelet.payload = told.kubelet,
            _ => node.kubelet.above.push(Layer::new(delivery, told.kubelet)),
        }
        boot_defaults::apply(&mut node, request, report);
        node
    }

    /// Whether the image reads the user data, and EKS can add to it.
    fn check_format(&self, whole: &Piece, told: &Told, report: &mut Report) {
        let origin = &whole.text.origin;
        let is_linux = !matches!(whole.form, Form::Bottlerocket | Form::PowerShell);
        let is_compressed = whole.encodings.contains(&Encoding::Gzip);
        let misfit = self.family.as_ref().filter(|family| match (family.os(), whole.form) {
            (Os::Custom, _) | (Os::Bottlerocket { .. } | Os::Windows { .. }, Form::Text) => false,
            (Os::Bottlerocket { .. }, form) => form != Form::Bottlerocket,
            (Os::Windows { .. }, form) => form != Form::PowerShell,
            (Os::Al2023, _) => !is_linux,
            (Os::Al2 | Os::Ubuntu { .. }, _) => !is_linux || told.node_config.is_some(),
        });
        let is_text_for_others = whole.form == Form::Text
            && self
                .family
                .as_ref()
                .is_none_or(|family| family.os().is_windows() || family.os().is_bottlerocket());
        if let Some(family) = misfit {
            let what = if told.node_config.is_some() { Form::NodeConfig } else { whole.form };
            report
                .error(
                    &USER_DATA_FORMAT,
                    origin,
                    format!("{family} does not read {what} user data"),
                )
                .related(&family.origin, "the family is chosen here")
                .help("write the user data for this family, or choose the one that it is for");
        } else if self.completion == Completion::ByEks
            && is_linux
            && !is_text_for_others
            && whole.form != Form::Mime
        {
            report
                .error(
                    &USER_DATA_FORMAT,
                    origin,
                    "EKS adds its part only to a MIME multipart message",
                )
                .help("make this a part of one, in Terraform with `cloudinit_config`");
        } else if is_compressed
            && (self.completion == Completion::ByEks || whole.form == Form::PowerShell)
        {
            let reader = if self.completion == Completion::ByEks { "EKS" } else { "Windows" };
            report
                .error(
                    &USER_DATA_FORMAT,
                    origin,
                    format!("{reader} does not read compressed user data"),
                )
                .help("leave out gzip; `cloudinit_config` needs `gzip = false`");
        }
    }
}

/// Stands for an image that the user data does not name, where the family's own cannot be assumed.
fn unknown_image(
    family: &Sourced<Family>,
    kubernetes: &Field<Version>,
    report: &mut Report,
) -> Field<String> {
    let is_offered = |version: &&Sourced<Version>| {
        family.offer().is_none_or(|offer| offer.covers(version.value))
    };
    match (family.os(), kubernetes.as_ref().filter(|version| !is_offered(version))) {
        (Os::Ubuntu { .. }, _) => {}
        (Os::Al2, Some(version)) => {
            let message = format!(
                "no Amazon Linux image for Kubernetes {} has `bootstrap.sh`",
                version.release()
            );
            report
                .warning(&crate::rules::BOOTSTRAP_SH_ON_AL2023, &family.origin, message)
                .help("unless the image is Ubuntu or your own, write a NodeConfig instead");
        }
        _ => return None,
    }
    Some(family.origin.of(String::new()))
}
