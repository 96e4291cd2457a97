//! A node's real configuration, whoever wrote it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nodesmith_formats::shell;
use rustix::time::{ClockId, clock_gettime};
use serde_json::Value;

use crate::kubeconfig::{Environment, Kubeconfig};
use crate::process::BRIEF;
use crate::systemd::{self, CONTAINERD, KUBELET, Unit};
use crate::{api, document};

/// Ubuntu's images for EKS have the kubelet as a snap.
const SNAP_KUBELET: &str = "snap.kubelet-eks.daemon.service";
/// A service that was restarted less long ago may be about to exit again.
const SETTLING: Duration = Duration::from_secs(2);
/// Older kubelets print their usage, some 300 lines, after the error.
const JOURNAL_LINES: usize = 600;

pub(super) struct Node {
    pub(super) kubelet: Service,
    pub(super) containerd: Service,
}

pub(super) struct Service {
    pub(super) unit: Unit,
    /// The program and its arguments.
    pub(super) command: Vec<String>,
    pub(super) environment: Environment,
}

impl Node {
    pub(super) fn read() -> Result<Self, String> {
        let mut units = systemd::show(&[CONTAINERD, KUBELET, SNAP_KUBELET], BRIEF)?.into_iter();
        let containerd = Service::of(units.next().unwrap_or_default());
        Ok(Self { containerd, kubelet: Service::of(units.find(Unit::exists).unwrap_or_default()) })
    }

    pub(super) fn name(&self) -> String {
        api::node_name(self.kubelet.flag("hostname-override"))
    }

    /// The kubelet's configuration files, lowest precedence first.
    pub(super) fn config_files(&self) -> Vec<PathBuf> {
        let mut parts = self.kubelet.flag("config-dir").map(files_in).unwrap_or_default();
        parts.retain(|path| path.extension().is_some_and(|ending| ending == "conf"));
        self.kubelet.flag("config").map(PathBuf::from).into_iter().chain(parts).collect()
    }

    /// The value of a flag, or else of its twin in the configuration files.
    pub(super) fn setting(&self, flag: &str, field: &str) -> Option<String> {
        let in_file = |path: PathBuf| match document::read(&path).ok()?.get(field)? {
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        };
        let given = self.kubelet.flag(flag).map(Into::into);
        given.or_else(|| self.config_files().into_iter().rev().find_map(in_file))
    }

    /// The path of containerd's socket, unless the kubelet uses another runtime.
    pub(super) fn containerd_socket(&self) -> Option<String> {
        let endpoint = self.setting("container-runtime-endpoint", "containerRuntimeEndpoint");
        let endpoint = endpoint.filter(|endpoint| !endpoint.is_empty());
        let endpoint = endpoint.as_deref().unwrap_or("/run/containerd/containerd.sock");
        endpoint.contains("containerd").then(|| endpoint.trim_start_matches("unix://").into())
    }

    /// The kubeconfig that the kubelet uses now, and whether it is the one for bootstrapping.
    pub(super) fn kubeconfig(&self) -> Result<(Kubeconfig, bool), String> {
        let load = |flag| {
            let path = self.kubelet.flag(flag).ok_or_else(|| format!("it has no `--{flag}`"))?;
            Kubeconfig::load(Path::new(path))
        };
        let own = load("kubeconfig");
        let is_issued =
            |config: &Kubeconfig| config.certificate_path().is_none_or(|it| it.exists());
        match load("bootstrap-kubeconfig") {
            Ok(bootstrap) if !own.as_ref().is_ok_and(is_issued) => Ok((bootstrap, true)),
            _ => Ok((own?, false)),
        }
    }
}

impl Service {
    /// As it runs, or else as systemd would start it.
    fn of(unit: Unit) -> Self {
        let of_process = |name| {
            let bytes = fs::read(format!("/proc/{}/{name}", unit.get("MainPID"))).ok()?;
            let text = String::from_utf8_lossy(&bytes);
            Some(text.split_terminator('\0').map(String::from).collect::<Vec<_>>())
        };
        // Until it has become the service, the process is a copy of systemd named `(kubelet)`.
        let command = of_process("cmdline").filter(|words| words.len() > 1);
        if let Some((command, variables)) = command.zip(of_process("environ")) {
            return Self { unit, command, environment: assignments(variables) };
        }
        let mut environment =
            assignments(shell::split(unit.get("Environment")).unwrap_or_default());
        for path in environment_files(&unit) {
            let text = fs::read_to_string(path).unwrap_or_default();
            environment.extend(text.lines().filter_map(assignment_in_file));
        }
        Self { command: expand(unit.get("ExecStart"), &environment), unit, environment }
    }

    pub(super) fn program(&self) -> Option<&str> {
        self.command.first().map(String::as_str)
    }

    /// The last value of a flag.
    pub(super) fn flag(&self, name: &str) -> Option<&str> {
        let mut words = self.command.iter().enumerate().rev();
        words.find_map(|(index, word)| match word.strip_prefix("--")?.strip_prefix(name)? {
            "" => {
                let next = self.command.get(index + 1).filter(|next| !next.starts_with('-'));
                Some(next.map_or("true", String::as_str))
            }
            rest => rest.strip_prefix('='),
        })
    }

    /// Whether it has exited by itself, and has not run for long since.
    pub(super) fn keeps_failing(&self) -> bool {
        let unit = &self.unit;
        let started =
            Duration::from_micros(unit.get("ExecMainStartTimestampMonotonic").parse().unwrap_or(0));
        let now = Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default();
        match unit.get("MainPID") {
            "0" => unit.get("Result") != "success",
            _ => unit.get("NRestarts") != "0" && now.saturating_sub(started) < SETTLING,
        }
    }

    /// Its latest message that holds one of `phrases`.
    pub(super) fn last_said(&self, phrases: &[&str]) -> String {
        let journal = self.unit.journal(JOURNAL_LINES, "cat");
        let found = journal.lines().rfind(|line| phrases.iter().any(|it| line.contains(it)));
        found.unwrap_or_default().into()
    }
}

/// The entries of a folder in the order of their names.
pub(super) fn files_in(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn environment_files(unit: &Unit) -> impl Iterator<Item = &str> {
    unit.all("EnvironmentFiles").filter_map(|entry| Some(entry.rsplit_once(" (")?.0))
}

fn assignments(words: Vec<String>) -> Environment {
    let pairs = words.iter().filter_map(|word| word.split_once('='));
    pairs.map(|(name, value)| (name.into(), value.into())).collect()
}

/// Unlike a shell, systemd keeps the spaces in a value that has no quotes.
fn assignment_in_file(line: &str) -> Option<(String, String)> {
    let (name, value) = line.trim().split_once('=').filter(|_| !line.starts_with(['#', ';']))?;
    let is_quoted = value.starts_with(['"', '\'']);
    let value = if is_quoted { shell::split(value)?.join(" ") } else { value.into() };
    Some((name.into(), value))
}

/// The words of `ExecStart` as `systemctl show` prints it, with the variables filled in.
fn expand(shown: &str, environment: &Environment) -> Vec<String> {
    let line = shown.split(" ; ").find_map(|part| part.strip_prefix("argv[]=")).unwrap_or_default();
    let fill_in = |word: &str| match word.strip_prefix('$').filter(|name| !name.starts_with('{')) {
        Some(name) => environment.get(name).and_then(|it| shell::split(it)).unwrap_or_default(),
        None => {
            let put = |word: String, (name, value): (_, &String)| {
                word.replace(&format!("${{{name}}}"), value)
            };
            vec![environment.iter().fold(word.into(), put)]
        }
    };
    line.split_whitespace().flat_map(fill_in).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stopped_kubelet_is_read_as_systemd_would_start_it() {
        let file = "# AKS\nFLAGS=--v=2 --kubeconfig /a --rotate-certificates\nLABELS=\"a=b\"\n";
        let environment = file.lines().filter_map(assignment_in_file).collect();
        let shown = "{ path=/k ; argv[]=/k --v=1 --node-labels=${LABELS} $UNSET $FLAGS ; pid=0 }";
        let command = expand(shown, &environment);
        let service = Service { unit: Unit::default(), command, environment };
        let flags = ["v", "kubeconfig", "node-labels", "rotate-certificates", "node"];
        let values = [Some("2"), Some("/a"), Some("a=b"), Some("true"), None];
        assert_eq!(flags.map(|name| service.flag(name)), values);
    }
}
