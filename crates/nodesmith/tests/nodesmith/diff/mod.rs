//! `diff`: what is a difference, what is none, and what it keeps to itself.

mod mutations;
mod payloads;
mod sources;

use std::fs;

use nodesmith::{Diff, Input, Nodes, Options, Secrets};
use serde_json::json;

pub(crate) fn example(path: &str) -> String {
    fs::read_to_string(format!("{}/../../examples/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub(crate) fn eks_options() -> Options {
    let mut options = Options::default();
    options.cluster = Some(Input::new("cluster.json", example("eks/cluster.json")));
    options
}

pub(crate) fn compare(
    old: impl AsRef<[u8]>,
    new: impl AsRef<[u8]>,
    options: &Options,
    secrets: Secrets,
) -> Diff {
    let read = |name, bytes: &[u8]| Nodes::read(&[Input::new(name, bytes)], options);
    read("old", old.as_ref()).compare(read("new", new.as_ref()), secrets)
}

/// A Terraform plan with a change for each of some launch templates.
pub(crate) fn plan(changes: &[(&str, serde_json::Value)]) -> String {
    let resource = |(name, change): &(&str, serde_json::Value)| {
        let (kind, address) = ("aws_launch_template", format!("aws_launch_template.{name}"));
        json!({"address": address, "mode": "managed", "type": kind, "name": name, "change": change})
    };
    let changes: Vec<_> = changes.iter().map(resource).collect();
    json!({"format_version": "1.2", "terraform_version": "1.9.0", "resource_changes": changes})
        .to_string()
}

/// The lines that `diff` prints below the names of the pools.
fn told(old: impl AsRef<[u8]>, new: impl AsRef<[u8]>, options: &Options) -> Vec<String> {
    let diff = compare(old, new, options, Secrets::Masked);
    assert!(!diff.diagnostics.has_errors(), "{}", diff.diagnostics);
    diff.to_string().lines().filter_map(|line| line.strip_prefix("  ")).map(Into::into).collect()
}
