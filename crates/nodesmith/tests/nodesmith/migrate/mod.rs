//! `migrate`, through the library and the command line.

mod files;
mod payloads;
mod resources;

use nodesmith::{Input, Migration, Options, Secrets, Severity, Status};

use crate::diff::{compare, eks_options};

fn options() -> Options {
    let mut options = eks_options();
    options.kubernetes_version = "1.32".parse().ok();
    options
}

fn migrate(name: &str, text: &str) -> Migration {
    nodesmith::migrate(&[Input::new(name, text)], &options(), Secrets::Masked)
}

fn new_text(migration: &Migration) -> &str {
    str::from_utf8(&migration.files[0].new).unwrap()
}

/// The result of a conversion that leaves nothing to do, and changes only the operating system.
fn converted(name: &str, text: &str) -> String {
    let migration = migrate(name, text);
    assert!(!migration.diagnostics.has_errors(), "{}", migration.diagnostics);
    let new = new_text(&migration);
    let diff = compare(text, new, &options(), Secrets::Masked);
    assert!(diff.is_complete, "{}", diff.diagnostics);
    for pool in diff.pools.iter().filter(|pool| pool.status != Status::Same) {
        let names: Vec<_> = pool.changes.iter().map(|change| change.name.as_str()).collect();
        assert_eq!(names, ["os"], "{diff}");
    }
    assert!(!diff.is_same() && migrate(name, new).files.is_empty());
    new.into()
}

/// The line of each error.
fn left(migration: &Migration) -> Vec<usize> {
    let errors = migration.diagnostics.iter().filter(|found| found.severity == Severity::Error);
    errors.map(|error| error.location.as_ref().unwrap().line).collect()
}

const HEAD: &str = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\n\
                    metadata: {name: shop, region: us-west-2}\n";
