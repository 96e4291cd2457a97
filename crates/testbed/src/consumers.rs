//! The programs that read payloads on a real node, or parse their formats independently of us.

use std::process::Command;

use nodesmith_formats::base64;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::run;

/// One part of user data as cloud-init sees it.
#[derive(Debug, Deserialize)]
pub struct CloudInitPart {
    pub content_type: String,
    pub text: String,
    /// The YAML as cloud-init loads it, for a cloud-config or a `NodeConfig`.
    pub document: Value,
}

/// Unpacks each payload with cloud-init's own code, and holds each cloud-config to its schema.
pub fn cloud_init(payloads: &[impl AsRef<[u8]>]) -> Vec<Vec<CloudInitPart>> {
    python(include_str!("../consumers/cloud_init.py"), payloads)
}

/// Each document as Python's TOML 1.0 parser reads it.
pub fn toml(documents: &[impl AsRef<[u8]>]) -> Vec<Value> {
    python(include_str!("../consumers/read_toml.py"), documents)
}

pub fn shellcheck(script: &str) {
    run(Command::new("shellcheck").args(["--shell=bash", "-"]), script);
}

/// A command that runs PowerShell, stopping at its first error.
pub fn powershell(script: &str) -> Command {
    let mut command = Command::new("pwsh");
    let script = format!("$ErrorActionPreference = 'Stop'; {script}");
    command.args(["-NoProfile", "-NonInteractive", "-Command", &script]);
    command.env("POWERSHELL_TELEMETRY_OPTOUT", "1").env("POWERSHELL_UPDATECHECK", "Off");
    command.env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
    command
}

/// Hands the inputs to a script as lines of base64, and reads one JSON value for each.
fn python<T: DeserializeOwned>(script: &str, inputs: &[impl AsRef<[u8]>]) -> Vec<T> {
    let lines: String = inputs.iter().map(|input| base64::encode(input) + "\n").collect();
    // The distribution's own interpreter is the one that has cloud-init's modules.
    let printed = run(Command::new("/usr/bin/python3").args(["-c", script]), lines);
    let results: Vec<T> = printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(results.len(), inputs.len());
    results
}
