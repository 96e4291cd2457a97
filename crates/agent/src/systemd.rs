//! Asking systemd about units, and writing text into its files.

use std::time::Duration;

use crate::process::{self, BRIEF};

pub(crate) const KUBELET: &str = "kubelet.service";
pub(crate) const CONTAINERD: &str = "containerd.service";

const PROPERTIES: &str = "--property=Id,LoadState,ActiveState,SubState,Result,FragmentPath,\
    NeedDaemonReload,MainPID,NRestarts,ExecMainStartTimestampMonotonic,ExecStart,Environment,\
    EnvironmentFiles";

/// What `systemctl show` prints for one unit.
#[derive(Clone, Default)]
pub(crate) struct Unit(String);

impl Unit {
    pub(crate) fn all<'u>(&'u self, property: &str) -> impl Iterator<Item = &'u str> {
        self.0.lines().filter_map(move |line| line.strip_prefix(property)?.strip_prefix('='))
    }

    pub(crate) fn get(&self, property: &str) -> &str {
        self.all(property).next().unwrap_or_default()
    }

    pub(crate) fn name(&self) -> &str {
        self.get("Id")
    }

    pub(crate) fn exists(&self) -> bool {
        !matches!(self.get("LoadState"), "" | "not-found")
    }

    pub(crate) fn is_active(&self) -> bool {
        self.get("ActiveState") == "active"
    }

    pub(crate) fn state(&self) -> String {
        format!("{} is {} ({})", self.name(), self.get("ActiveState"), self.get("SubState"))
    }

    /// Its last messages in this boot.
    pub(crate) fn journal(&self, lines: usize, format: &str) -> String {
        let (unit, lines) = (format!("--unit={}", self.name()), format!("--lines={lines}"));
        let arguments = ["--boot", "--no-pager", "--quiet", "--output", format, &unit, &lines];
        process::run("journalctl", &arguments, BRIEF).unwrap_or_else(|why| why)
    }
}

/// The units, in the order of their names.
pub(crate) fn show(names: &[&str], limit: Duration) -> Result<Vec<Unit>, String> {
    let printed = systemctl(&["show", PROPERTIES], names, limit)?;
    Ok(printed.split("\n\n").map(|unit| Unit(unit.into())).collect())
}

pub(crate) fn systemctl(verb: &[&str], units: &[&str], limit: Duration) -> Result<String, String> {
    process::run("systemctl", &[verb, units].concat(), limit)
}

/// One word of a setting such as `Environment=`.
pub(crate) fn quote(text: &str) -> String {
    format!("\"{}\"", escape(text, "\\\"").replace('%', "%%"))
}

/// One word of a command line, in which systemd also expands variables.
pub(crate) fn quote_argument(text: &str) -> String {
    quote(text).replace('$', "$$")
}

/// One line of an `EnvironmentFile=`.
pub(crate) fn assignment(name: &str, value: &str) -> String {
    format!("{name}=\"{}\"\n", escape(value, "\\\"$`"))
}

fn escape(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}
