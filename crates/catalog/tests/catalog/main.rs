//! The generator, run on made-up machines and images in a copy of the repository's layout.
#![cfg(test)]

use std::fs;
use std::path::Path;
use std::process::Command;

const INSTANCE_TYPES: &str = "crates/eks/data/instance-types.tsv";

/// The table after a run on `output`, with `|` for its tabs, and what the run said.
fn refresh(name: &str, table: &str, before: &str, output: &str) -> (String, String) {
    let root = tempfile::tempdir().unwrap();
    let table = root.path().join(table);
    fs::create_dir_all(table.parent().unwrap()).unwrap();
    fs::write(&table, before.replace('|', "\t")).unwrap();
    fs::write(root.path().join("output.json"), output).unwrap();
    let mut generator = Command::new(Path::new(env!("CARGO_BIN_EXE_nodesmith-catalog")));
    let run = generator.args([name, "output.json"]).current_dir(&root).output().unwrap();
    assert_eq!(run.status.success(), run.stderr.is_empty());
    (fs::read_to_string(table).unwrap().replace('\t', "|"), String::from_utf8(run.stderr).unwrap())
}

fn row<'t>(table: &'t str, key: &str) -> Option<&'t str> {
    table.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('|'))
}

#[test]
fn instance_types_are_added_replaced_and_kept() {
    let output = include_str!("samples/instance-types.json");
    let (table, _) = refresh("instance-types", INSTANCE_TYPES, "", output);
    assert_eq!(
        row(&table, "z9g.48xlarge"),
        Some(
            "arm64|192|786432|16|50|2|2|nitro|aws|2800|112500|60000|true|7600|gpu|nvidia|rtx-z9|4|49152"
        )
    );
    assert_eq!(row(&table, "m5.large"), Some("amd64|3|1024|2|4|1|||||||||chip|aws|trainium9|2"));
    assert_eq!(row(&table, "mac9.metal"), None);
    assert!(row(&table, "m5.xlarge").unwrap().starts_with("amd64|4|16384|4|15|"));
}

#[test]
fn faulty_output_is_named_and_changes_nothing() {
    let output = include_str!("samples/instance-types.json").replace("\"DefaultVCpus\": 3", "");
    let (table, said) = refresh("instance-types", INSTANCE_TYPES, "as before", &output);
    assert_eq!(
        (&*table, &*said),
        ("as before", "output.json:17: `VCpuInfo` has no `DefaultVCpus`\n")
    );
}

#[test]
fn vm_sizes_get_the_first_placement_that_has_room() {
    let output = include_str!("samples/skus.json");
    let (table, _) = refresh("vm-sizes", "crates/aks/data/vm-sizes.tsv", "", output);
    assert_eq!(
        row(&table, "Standard_Z4pds_v9"),
        Some("arm64|4|3584|1|2|NvmeDisk|236|true|true|true")
    );
    assert_eq!(row(&table, "Standard_Z2s_v9"), Some("amd64|2|8192||1,2|CacheDisk|53"));
    assert_eq!(row(&table, "Standard_Z1"), Some("amd64|1|768||1"));
    assert_eq!(row(&table, "Premium_LRS"), None);
}

#[test]
fn image_versions_only_rise_and_withheld_ones_do_not_count() {
    let table = |alpha: &str| {
        format!(
            "# distros\na|ubuntu||Linux|Alpha|{alpha}\nb|ubuntu||Linux|Beta|202601.01.0\n\
             edge|ubuntu||Edge|Alpha|202601.01.0|group\nown|ubuntu\n"
        )
    };
    let (before, output) = (table("202601.01.0"), include_str!("samples/image-versions.json"));
    let (after, _) = refresh("image-versions", "crates/aks/data/distros.tsv", &before, output);
    assert_eq!(after, table("202701.10.0"));
}
