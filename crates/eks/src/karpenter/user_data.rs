//! The user's own `userData`: what it holds, and what it means for the node.

use std::sync::Arc;

use nodesmith_formats::mime::{self, Part, ReadPart};
use nodesmith_formats::{Content, Document, base64};
use nodesmith_model::input_rules::{CONFLICTING_SETTINGS, INEFFECTIVE_SETTING};
use nodesmith_model::{
    Command, Delivery, Kubelet, Layer, Origin, Report, Setting, Settings, Shell,
};
use nodesmith_model::{Sourced, System, closest, quoted};

use super::{Class, bottlerocket, kubelet};
use crate::facts::Facts;
use crate::family::Os;
use crate::node::KarpenterLayout;
use crate::node_config::{CONTENT_TYPE, NODEADM, NodeConfig};
use crate::os::al2::read::told_by;
use crate::rules::{USER_DATA_FORMAT, bootstrap_sh_call};

const SCRIPT: &str = "text/x-shellscript";

/// What a class's user data brings to each of its nodes.
#[derive(Default)]
pub(super) struct Own {
    pub(super) layout: Arc<KarpenterLayout>,
    pub(super) bottlerocket: Settings,
    pub(super) commands: Vec<Command>,
    pub(super) system: System,
    /// Kubelet settings that Karpenter's are laid over.
    pub(super) below: Vec<Layer>,
    /// Kubelet settings that beat Karpenter's.
    pub(super) above: Vec<Layer>,
}

/// What a text looks like.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Mime,
    Script,
    CloudConfig,
    NodeConfig,
    Toml,
    PowerShell,
    Unclear,
}

impl Format {
    fn of(text: &str) -> Self {
        let starts = |marker| text.trim_start().starts_with(marker);
        let has_line = |markers: [&str; 2]| {
            text.lines().any(|line| markers.iter().any(|marker| line.starts_with(marker)))
        };
        match () {
            () if mime::is_message(text) => Self::Mime,
            () if starts("#!") => Self::Script,
            () if starts("#cloud-config") => Self::CloudConfig,
            () if starts("<powershell>") => Self::PowerShell,
            () if has_line(["[settings", "settings."]) => Self::Toml,
            () if has_line(["apiVersion:", "kind:"]) => Self::NodeConfig,
            () => Self::Unclear,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Mime => "a MIME message",
            Self::Script => "a shell script",
            Self::CloudConfig => "a cloud-config outside a MIME message",
            Self::NodeConfig => "a NodeConfig",
            Self::Toml => "Bottlerocket's TOML",
            Self::PowerShell => "PowerShell",
            Self::Unclear => "this",
        }
    }
}

impl Own {
    pub(super) fn read(class: &Class, facts: &Facts, report: &mut Report) -> Self {
        let written = class.spec.user_data.as_ref().filter(|data| !data.text.trim().is_empty());
        let layout = KarpenterLayout {
            user_data: written.map(|data| data.key.of(data.text.value.clone())),
            parts: Vec::new(),
            raid0: class.spec.store_policy.is_some(),
        };
        let mut reading = Reading { class, facts, own: Self::default(), layout, report };
        if let Some(data) = written {
            reading.whole(&data.text);
        }
        let Reading { mut own, layout, .. } = reading;
        if class.family.os().is_bottlerocket() {
            bottlerocket::mount_instance_store(class, &mut own.bottlerocket);
        }
        Self { layout: Arc::new(layout), ..own }
    }
}

struct Reading<'r> {
    class: &'r Class,
    facts: &'r Facts,
    own: Own,
    layout: KarpenterLayout,
    report: &'r mut Report,
}

impl Reading<'_> {
    fn whole(&mut self, text: &Sourced<String>) {
        let os = self.class.family.os();
        match (os, Format::of(text)) {
            (Os::Custom, _) => self.custom(text),
            (Os::Al2023 | Os::Al2, Format::Mime) => {
                mime::read(text, self.report)
                    .into_iter()
                    .flatten()
                    .for_each(|part| self.part(part));
            }
            (Os::Al2023, Format::Script) if is_yaml_map(text) => {
                let message =
                    "this script is also a YAML map, so Karpenter takes it for a NodeConfig";
                self.report
                    .error(&USER_DATA_FORMAT, &text.origin, message)
                    .help(format!("put it in a MIME message, in a part of type `{SCRIPT}`"));
            }
            (Os::Al2023, Format::NodeConfig) => self.bare(CONTENT_TYPE, text),
            (Os::Al2023, Format::Unclear) if is_yaml_map(text) => self.bare(CONTENT_TYPE, text),
            (Os::Al2023 | Os::Al2, Format::Script | Format::Unclear) => self.bare(SCRIPT, text),
            (Os::Bottlerocket { .. }, Format::Toml | Format::Unclear) => {
                let (settings, kubelet) =
                    bottlerocket::read(text, self.class, self.facts, self.report);
                self.own.bottlerocket = settings;
                self.own.below.push(Layer::new(Delivery::UserDocument, kubelet));
            }
            (Os::Windows { .. }, Format::PowerShell | Format::Unclear) => {
                self.command(Shell::PowerShell, text.clone());
            }
            (_, format) => self.wrong_format(format, &text.origin),
        }
    }

    /// The image is unknown, but a kubelet takes its arguments the same way on any.
    fn custom(&mut self, text: &Sourced<String>) {
        self.report
            .unchecked("the `userData` of a Custom image family, but for the kubelet's arguments");
        let ignored = &mut Report::default();
        let as_text =
            |part: ReadPart| Some(part.body.origin.of(String::from_utf8(part.body.value).ok()?));
        let texts = match Format::of(text) {
            Format::Mime => {
                mime::read(text, ignored).into_iter().flatten().filter_map(as_text).collect()
            }
            _ => vec![text.clone()],
        };
        for text in texts {
            let settings = match Format::of(&text) {
                Format::NodeConfig => {
                    NodeConfig::read_embedded(&text, NODEADM, ignored).map(|config| Kubelet {
                        config: Settings::new(),
                        ..config.kubelet(self.report)
                    })
                }
                Format::Script if bootstrap_sh_call(&text).is_some() => {
                    told_by(&text, self.report).map(|told| told.kubelet)
                }
                _ => None,
            };
            self.own
                .below
                .extend(settings.map(|settings| Layer::new(Delivery::UserDocument, settings)));
        }
    }

    fn wrong_format(&mut self, format: Format, origin: &Origin) {
        let family = &self.class.family;
        let right = match family.os() {
            Os::Al2023 => "a NodeConfig, a shell script or a MIME message",
            Os::Bottlerocket { .. } => "TOML settings",
            Os::Windows { .. } => "PowerShell commands",
            _ => "a shell script or a MIME message",
        };
        let message = format!("{family} cannot take {} as `userData`", format.name());
        self.report
            .error(&USER_DATA_FORMAT, origin, message)
            .related(&family.origin, "the family is chosen here")
            .help(format!("write {right}"))
            .for_lack_of(["amiFamily"]);
    }

    fn bare(&mut self, media_type: &'static str, text: &Sourced<String>) {
        self.examine(&text.origin.of(media_type.into()), text);
        self.layout.parts.push(Part::new(media_type, text.replace('\r', "")));
    }

    fn part(&mut self, ReadPart { media_type, content_type, mut headers, base64, body }: ReadPart) {
        if self.class.family.os() == Os::Al2023 {
            for header in headers.drain(..) {
                let message = "Karpenter keeps only a part's `Content-Type` on AL2023";
                self.report
                    .note(&INEFFECTIVE_SETTING, &header.origin, message)
                    .help("remove this header");
            }
            if let Some(origin) = base64.as_ref().filter(|_| media_type.value != CONTENT_TYPE) {
                let message =
                    "Karpenter drops this header on AL2023, so its nodes do not decode the part";
                self.report
                    .warning(&INEFFECTIVE_SETTING, origin, message)
                    .help("write the part as plain text");
            }
        }
        let mut headers: Vec<_> = headers.into_iter().map(|header| header.value).collect();
        let body = match String::from_utf8(body.value) {
            Ok(text) => {
                let text = body.origin.of(text);
                self.examine(&media_type, &text);
                if base64.is_some() { text.value } else { text.replace('\r', "") }
            }
            Err(binary) => {
                self.report.unchecked("a binary part of `userData`");
                headers.push("Content-Transfer-Encoding: base64".into());
                base64::encode(binary.as_bytes())
            }
        };
        self.layout.parts.push(Part {
            content_type: content_type.into(),
            headers,
            body: body.into(),
        });
    }

    fn examine(&mut self, media_type: &Sourced<String>, text: &Sourced<String>) {
        const FOR_CLOUD_INIT: [&str; 7] = [
            "multipart/",
            "text/cloud-",
            "text/jinja2",
            "text/part-handler",
            "text/plain",
            "text/x-include-",
            "text/x-shellscript-per-",
        ];
        match (media_type.as_str(), self.class.family.os()) {
            (CONTENT_TYPE, Os::Al2023) => self.node_config(text),
            (CONTENT_TYPE, _) => self.wrong_format(Format::NodeConfig, &media_type.origin),
            (SCRIPT, _) => self.script(text),
            (other, _) if FOR_CLOUD_INIT.iter().any(|known| other.starts_with(known)) => {}
            (other, _) => {
                let help = match closest(other, [CONTENT_TYPE, SCRIPT, "text/cloud-config"]) {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None => format!("a script is `{SCRIPT}`, and a NodeConfig `{CONTENT_TYPE}`"),
                };
                let message = format!("nothing on the node reads a part of type {}", quoted(other));
                self.report.warning(&USER_DATA_FORMAT, &media_type.origin, message).help(help);
            }
        }
    }

    fn script(&mut self, text: &Sourced<String>) {
        if !text.starts_with("#!") {
            self.report
                .warning(
                    &USER_DATA_FORMAT,
                    &text.origin,
                    "cloud-init cannot run a script without `#!`",
                )
                .help("make `#!/bin/bash` its very first line");
        }
        if let Some(call) = bootstrap_sh_call(text).filter(|_| self.class.family.os() == Os::Al2) {
            self.report
                .warning(
                    &CONFLICTING_SETTINGS,
                    &call,
                    "Karpenter runs `bootstrap.sh` again after this",
                )
                .help("remove the call, or set `amiFamily: Custom`");
        }
        self.command(Shell::Shebang, text.clone());
    }

    fn command(&mut self, shell: Shell, text: Sourced<String>) {
        self.own.commands.push(Command { shell, text, replaces_bootstrap: false });
    }

    fn node_config(&mut self, text: &Sourced<String>) {
        // nodeadm also takes a part that is in base64, and gzipped within that.
        if !text.trim().is_empty() && base64::decode(text).is_ok() {
            return self.report.unchecked("a NodeConfig in `userData` that is in base64");
        }
        let errors = self.report.errors();
        let Some(config) = NodeConfig::read_embedded(text, NODEADM, self.report) else {
            if self.report.errors() == errors {
                self.report
                    .error(&USER_DATA_FORMAT, &text.origin, "nodeadm stops at an empty NodeConfig")
                    .help("remove it");
            }
            return;
        };
        config.configure(&mut self.own.system, self.report);
        let mut settings = config.kubelet(self.report);
        settings.config.retain(|field, value| {
            let is_merged = value.as_map().is_some();
            is_merged || !is_overwritten(field, value, self.class, self.facts, self.report)
        });
        let taints = std::mem::take(&mut settings.taints);
        if let Some(first) = taints.first() {
            let message = "this flag replaces the pool's taints and `karpenter.sh/unregistered`";
            self.report
                .warning(&CONFLICTING_SETTINGS, &first.key.origin, message)
                .help("put these taints in the NodePool");
            let settings = Kubelet { taints, ..Kubelet::default() };
            self.own.above.push(Layer::new(Delivery::UserDocument, settings));
        }
        self.own.below.push(Layer::new(Delivery::UserDocument, settings));
    }
}

/// Karpenter's test for a NodeConfig, which nothing but comments passes too.
fn is_yaml_map(text: &Sourced<String>) -> bool {
    let document = Document::parse_embedded(text, &mut Report::default());
    document.is_some_and(|it| it.roots().next().is_none_or(|root| root.content() == Content::Map))
}

/// Whether Karpenter writes this kubelet field too. It warns if that changes the value.
pub(super) fn is_overwritten(
    field: &str,
    value: &Sourced<Setting>,
    class: &Class,
    facts: &Facts,
    report: &mut Report,
) -> bool {
    let winner = class.kubelet.get(field);
    if winner.is_none() && !["clusterDNS", "maxPods", "registerWithTaints"].contains(&field) {
        return false;
    }
    let dns = || {
        let servers = kubelet::dns(&class.kubelet, facts).into_iter();
        Setting::from(servers.map(|server| server.map(|it| it.to_string())).collect::<Vec<_>>())
    };
    if winner != Some(value) && (field != "clusterDNS" || value.value != dns()) {
        let message = format!("Karpenter replaces this with its own `{field}`");
        let warning = report.warning(&INEFFECTIVE_SETTING, &value.origin, message);
        match (winner, field) {
            (Some(winner), _) => {
                warning.related(&winner.origin, "this wins").help("keep one of them")
            }
            (None, "registerWithTaints") => warning.help("put the taints in the NodePool"),
            (None, _) => warning.help(format!("set `spec.kubelet.{field}` of the class instead")),
        };
    }
    true
}
