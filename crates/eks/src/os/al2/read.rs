//! The scripts in existing user data, and their call of `bootstrap.sh`.

use nodesmith_formats::shell::{self, Call, Output, UNKNOWN, Variables};
use nodesmith_model::input_rules::{INEFFECTIVE_SETTING, INVALID_VALUE};
use nodesmith_model::{
    Command, Link, Origin, Piece, PieceRole, Report, Shell, Sourced, Table, closest, quoted,
};
use nodesmith_rules::flag_arity;

use crate::existing::{Completion, Parameter, Told};
use crate::family::Family;
use crate::os::cloud_init::read::EksctlFiles;
use crate::rules::bootstrap_sh_call;

const PROGRAM: &str = "/etc/eks/bootstrap.sh";

/// Each option, and the variable that stands in for it.
const OPTIONS: &[(&str, &str)] = &[
    ("--apiserver-endpoint", "APISERVER_ENDPOINT"),
    ("--aws-api-retry-attempts", "API_RETRY_ATTEMPTS"),
    ("--b64-cluster-ca", "B64_CLUSTER_CA"),
    ("--cluster-id", "CLUSTER_ID"),
    ("--container-runtime", "CONTAINER_RUNTIME"),
    ("--containerd-config-file", "CONTAINERD_CONFIG_FILE"),
    ("--dns-cluster-ip", "DNS_CLUSTER_IP"),
    ("--docker-config-json", "DOCKER_CONFIG_JSON"),
    ("--enable-docker-bridge", "ENABLE_DOCKER_BRIDGE"),
    ("--enable-local-outpost", "ENABLE_LOCAL_OUTPOST"),
    ("--ip-family", "IP_FAMILY"),
    ("--kubelet-extra-args", "KUBELET_EXTRA_ARGS"),
    ("--local-disks", "LOCAL_DISKS"),
    ("--mount-bpf-fs", "MOUNT_BPF_FS"),
    ("--pause-container-account", "PAUSE_CONTAINER_ACCOUNT"),
    ("--pause-container-version", "PAUSE_CONTAINER_VERSION"),
    ("--service-ipv4-cidr", "SERVICE_IPV4_CIDR"),
    ("--service-ipv6-cidr", "SERVICE_IPV6_CIDR"),
    ("--use-max-pods", "USE_MAX_PODS"),
];

/// Whether `bootstrap.sh` takes this variable in the place of an option.
pub(crate) fn stands_for_option(variable: &str) -> bool {
    OPTIONS.iter().any(|(_, name)| *name == variable)
}

/// One call of `bootstrap.sh`. Its text holds [`UNKNOWN`] wherever the script computes a value.
pub(crate) struct BootstrapCall {
    pub(crate) call: Call,
    pub(crate) cluster_name: Option<Sourced<String>>,
    /// By their names with dashes, whether they are given as options or as variables.
    pub(crate) options: Table<Sourced<String>>,
    /// The words that `bootstrap.sh` passes over.
    pub(crate) ignored: Vec<Sourced<String>>,
}

/// The calls in a script. `on_source` is told of each file that the script sources.
pub(crate) fn calls(
    script: &Sourced<String>,
    mut on_source: impl FnMut(&str, &mut Variables),
) -> Vec<BootstrapCall> {
    let mut found = Vec::new();
    let mut exported = std::collections::BTreeSet::new();
    let mut ends_in_call = false;
    let is_whole = shell::trace(script, &mut Variables::default(), |call, variables| {
        ends_in_call = call.command().first().is_some_and(|program| program.value == PROGRAM);
        match call.command() {
            _ if ends_in_call => {
                let inherited = OPTIONS.iter().filter(|(_, name)| exported.contains(name));
                let inherited =
                    inherited.filter_map(|(_, name)| Some((*name, variables.get(name)?.clone())));
                found.push(BootstrapCall::new(call, inherited.collect()));
            }
            [program, file, ..] if matches!(program.as_str(), "source" | ".") => {
                on_source(file, variables)
            }
            [program, names @ ..] if program.value == "export" => {
                let assigned = call.environment.iter().map(|(name, ..)| name.as_str());
                for name in assigned.chain(names.iter().map(|name| name.as_str())) {
                    exported.extend(
                        OPTIONS.iter().map(|(_, known)| *known).find(|known| *known == name),
                    );
                }
            }
            _ => {}
        }
    });
    // Some of its arguments may lie past the place where reading stopped.
    found.pop_if(|_| ends_in_call && !is_whole);
    found
}

/// What a script tells `bootstrap.sh`, if it calls that once.
pub(crate) fn told_by(script: &Sourced<String>, report: &mut Report) -> Option<Told> {
    let Ok([call]) = <[_; 1]>::try_from(calls(script, |_, _| {})) else {
        report.unchecked(
            "what a script without exactly one call of `bootstrap.sh` tells the kubelet",
        );
        return None;
    };
    let mut told = Told::default();
    call.tell(&mut told, report);
    Some(told)
}

impl BootstrapCall {
    fn new(call: Call, inherited: Vec<(&str, Sourced<String>)>) -> Self {
        let mut options = Table::new();
        let in_front =
            call.environment.iter().map(|(name, value, _)| (name.as_str(), value.clone()));
        for (variable, value) in inherited.into_iter().chain(in_front) {
            if let Some((option, _)) = OPTIONS.iter().find(|(_, name)| *name == variable) {
                options.set(*option, value);
            }
        }
        let (mut words, mut positional) = (call.command().iter().skip(1).cloned(), Vec::new());
        while let Some(word) = words.next() {
            if OPTIONS.iter().any(|(option, _)| *option == word.value) {
                let value = words.next().unwrap_or_else(|| word.origin.of(String::new()));
                options.insert(word, value);
            } else {
                positional.push(word);
            }
        }
        let mut positional = positional.into_iter();
        Self { call, cluster_name: positional.next(), options, ignored: positional.collect() }
    }

    pub(crate) fn origin(&self) -> Origin {
        self.call.command().first().map(|program| program.origin.clone()).unwrap_or_default()
    }

    /// The script without the arguments, if the node's settings say all that they say.
    fn without_arguments(&self, script: &str) -> Option<String> {
        let call = &self.call;
        let is_plain = call.output == Output::Inherited && self.ignored.is_empty();
        let is_known = !call.words.iter().any(|word| word.contains(UNKNOWN));
        let program = call
            .places
            .get(call.words.len() - call.command().len())
            .filter(|_| is_plain && is_known)?;
        Some([script.get(..program.end)?, script.get(call.places.last()?.end..)?].concat())
    }

    fn tell(mut self, told: &mut Told, report: &mut Report) {
        let origin = self.origin();
        self.report_ignored(report);
        match self.cluster_name.take().filter(|name| !name.is_empty()) {
            Some(name) => told.set(Parameter::Name, &name, report),
            None => {
                let message = "`bootstrap.sh` needs the cluster's name as its first argument";
                Told::default().report_gap(&origin, message.into(), false, &[], report);
            }
        }
        let is_on_outpost =
            self.options.remove("--enable-local-outpost").is_some_and(|on| on.value == "true");
        for (option, value) in self.options.into_iter().filter(|(_, value)| !value.is_empty()) {
            match (option.as_str(), value.as_str()) {
                ("--apiserver-endpoint", _) => told.set(Parameter::Endpoint, &value, report),
                ("--b64-cluster-ca", _) => told.set(Parameter::Authority, &value, report),
                ("--dns-cluster-ip", _) => told.set(Parameter::Dns, &value, report),
                ("--service-ipv4-cidr" | "--service-ipv6-cidr", _) => {
                    told.set(Parameter::ServiceRange, &value, report)
                }
                ("--cluster-id", _) if is_on_outpost => told.outpost_cluster_id = Some(value),
                ("--kubelet-extra-args", _) => match shell::split(&value) {
                    Some(words) => shell::add_kubelet_arguments(
                        &mut told.kubelet,
                        &value,
                        words,
                        flag_arity,
                        report,
                    ),
                    None => {
                        let message = "a quote in the kubelet's arguments is never closed";
                        report
                            .error(&INVALID_VALUE, &value.origin, message)
                            .help("close it, or remove it");
                    }
                },
                ("--container-runtime", "containerd")
                | ("--ip-family", "ipv4")
                | ("--use-max-pods", "true") => {}
                ("--container-runtime", other) if !other.contains(UNKNOWN) => {
                    let message =
                        format!("since Kubernetes 1.24, `bootstrap.sh` refuses {}", quoted(other));
                    report.error(&INVALID_VALUE, &value.origin, message).help("use `containerd`");
                }
                _ => told.rest.other_settings.set(format!("bootstrap.sh {option}"), value),
            }
        }
        told.family.get_or_insert(
            origin.derive("the user data calls `bootstrap.sh`").of(Family::AmazonLinux2),
        );
    }

    /// Only the first is reported, since those after it are mostly its value.
    fn report_ignored(&self, report: &mut Report) {
        let Some(word) = self.ignored.first() else { return };
        // A computed word may be an option, and the rest its value.
        if self.cluster_name.iter().chain(&self.ignored).any(|word| word.starts_with(UNKNOWN)) {
            return report.unchecked("the arguments of `bootstrap.sh` that a script computes");
        }
        // An empty variable lets an option take the next one for its value, which has its own error.
        let connection =
            ["--apiserver-endpoint", "--b64-cluster-ca"].map(|it| self.options.get(it));
        if connection.into_iter().flatten().any(|value| value.starts_with("--")) {
            return;
        }
        let name = word.split('=').next().unwrap_or_default();
        let help = match closest(name, OPTIONS.iter().map(|(option, _)| *option)) {
            Some(meant) => format!("write `{meant} VALUE`, with a space"),
            None => "if it is for the kubelet, put it within the quotes of `--kubelet-extra-args`"
                .into(),
        };
        let what = if name.starts_with('-') { quoted(name) } else { "this word".into() };
        let message = format!("`bootstrap.sh` ignores {what}");
        // A bare word may be the rest of a variable without quotes, whose start is refused.
        let link = if name.starts_with('-') { Link::None } else { Link::Restates };
        report.warning(&INEFFECTIVE_SETTING, &word.origin, message).help(help).link(link);
    }
}

/// Takes one script. Returns whether it tells `bootstrap.sh` the node's settings.
pub(in crate::os) fn script(
    piece: &Piece,
    eksctl: Option<&EksctlFiles>,
    told: &mut Told,
    report: &mut Report,
) -> bool {
    let text = &piece.text;
    if let Some(count) = patched_max_pods(text) {
        told.kubelet.flags.set("max-pods", text.origin.of(count));
        return false;
    }
    let mut found = calls(text, |file, variables| {
        eksctl.into_iter().for_each(|files| files.source(file, variables))
    });
    let replaces_bootstrap = !found.is_empty() || bootstrap_sh_call(text).is_some();
    // Beside a NodeConfig the call does nothing, and a rule says so.
    let only = found.pop().filter(|_| found.is_empty() && told.node_config.is_none());
    let shortened = only.as_ref().and_then(|call| call.without_arguments(text));
    let is_read = only.is_some();
    match only {
        Some(call) => call.tell(told, report),
        None if replaces_bootstrap && told.node_config.is_none() => {
            report.unchecked("the arguments of `bootstrap.sh`, where only running a script tells which call counts");
            told.family.get_or_insert(
                text.origin.derive("the user data calls `bootstrap.sh`").of(Family::AmazonLinux2),
            );
        }
        None => {}
    }
    if !shortened.as_deref().is_some_and(is_only_the_call) {
        let whole = shortened.as_deref().unwrap_or(text);
        let (shell, script) = match whole.strip_prefix("#!/bin/bash\n") {
            _ if matches!(piece.role, PieceRole::Command { .. }) => (Shell::Bash, whole),
            Some(rest) if !rest.starts_with("#!") => (Shell::Bash, rest),
            _ if whole.starts_with("#!") => (Shell::Shebang, whole),
            _ => (Shell::Bash, whole),
        };
        let origin = if shortened.is_some() {
            text.origin.clone()
        } else {
            text.origin_of(text.len() - script.len()..text.len())
        };
        told.commands.push(Command { shell, text: origin.of(script.into()), replaces_bootstrap });
    }
    if replaces_bootstrap && told.completion == Completion::ByEks && told.node_config.is_none() {
        let place = bootstrap_sh_call(text).unwrap_or_else(|| text.origin.clone());
        report
            .warning(&INEFFECTIVE_SETTING, &place, "EKS runs `bootstrap.sh` again after this")
            .help("remove the call, or give the launch template an image id");
    }
    is_read
}

fn is_only_the_call(script: &str) -> bool {
    let script = script.strip_prefix(include_str!("../../../scripts/logged.sh")).unwrap_or(script);
    let is_harmless = |word: &str| match word.strip_prefix(['-', '+']) {
        Some(letters) => letters.chars().all(|letter| "euvxo".contains(letter)),
        None => matches!(word, "errexit" | "nounset" | "pipefail" | "verbose" | "xtrace"),
    };
    script.lines().all(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [] | [PROGRAM] => true,
        ["set" | "#!/bin/bash" | "#!/usr/bin/bash" | "#!/bin/sh", ref options @ ..]
        | ["#!/usr/bin/env", "bash", ref options @ ..] => options.iter().copied().all(is_harmless),
        [first, ..] => first.starts_with('#') && !first.starts_with("#!"),
    })
}

/// Stands for a script that only makes the call, where its place among the others matters.
pub(in crate::os) fn bare_call(origin: &Origin) -> Command {
    Command { shell: Shell::Bash, text: origin.of(PROGRAM.into()), replaces_bootstrap: true }
}

/// The number in the script by which a managed group gets its pod limit.
pub(crate) fn patched_max_pods(script: &str) -> Option<&str> {
    let (before, after) = include_str!("../../../scripts/max-pods.sh").split_once("@MAX_PODS@")?;
    let count = script.strip_prefix(before)?.strip_suffix(after)?;
    count.parse::<u32>().ok().map(|_| count)
}
