//! Outputs, files and exit codes of `render`.

use std::os::unix::fs::PermissionsExt;

use nodesmith_formats::base64;

use super::*;

const RENDER: &str = "render eksctl.yaml --cluster cluster.json";

#[test]
fn every_output_holds_the_same_payload() {
    let folder = Folder::new();
    let encoded = folder.json(RENDER)["pools"][0]["userData"].as_str().unwrap().to_owned();
    let raw = folder.run(&format!("{RENDER} --pool web -o raw")).out;
    assert_eq!(base64::encode(&raw), encoded);
    assert_eq!(folder.run(&format!("{RENDER} --pool web -o base64")).out, encoded);

    let table = folder.run(&format!("{RENDER} --out-dir out/é")).out;
    let file = folder.0.path("out/é/web.user-data");
    assert_eq!(fs::read_to_string(&file).unwrap(), raw);
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(table.contains(&format!("{} of 16384", raw.len())), "{table}");
    assert_eq!(fs::read_dir(folder.0.path("out/é")).unwrap().count(), 5);
}

#[test]
fn nothing_is_written_when_one_pool_has_an_error() {
    let folder =
        Folder::new().with("eksctl.yaml", EXAMPLE.replace("tier: batch", "k8s.io/tier: batch"));
    let outcome = folder.run(&format!("{RENDER} --out-dir out"));
    assert_eq!(
        (outcome.status, outcome.out.as_str(), folder.0.path("out").exists()),
        (1, "", false)
    );
    assert!(
        outcome.said.contains("--> eksctl.yaml:44:14") && !outcome.said.contains('\x1b'),
        "{outcome:?}"
    );
    assert_eq!(folder.run(&format!("{RENDER} --allow restricted-label")).status, 0);
}

#[test]
fn wrong_usage_and_unreadable_files_exit_with_2() {
    for (line, expected) in [
        ("render absent.yaml", "cannot read absent.yaml"),
        (&format!("{RENDER} -o raw"), "there are 5 (web, search, edge, reports, batch)"),
        (&format!("{RENDER} --allow restricted-lable"), "did you mean `restricted-label`?"),
        (&format!("{RENDER} --allow syntax"), "cannot be allowed"),
        (&format!("{RENDER} --out-dir eksctl.yaml"), "cannot create eksctl.yaml"),
        (
            "render eksctl.yaml copy.yaml --cluster cluster.json --out-dir out",
            "two pools are called `web`",
        ),
    ] {
        let outcome = Folder::new().with("copy.yaml", EXAMPLE).run(line);
        assert!(outcome.status == 2 && outcome.said.contains(expected), "{line}: {outcome:?}");
    }
}

#[test]
fn standard_input_is_read_and_a_closed_pipe_is_no_failure() {
    let folder = Folder::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let input = fs::File::open(folder.0.path("eksctl.yaml")).unwrap();
    let output = folder
        .command("render - --cluster cluster.json")
        .stdin(input)
        .stdout(writer)
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn an_endless_input_is_refused_at_the_limit() {
    let outcome = Folder::new().run("render /dev/zero");
    assert!(outcome.status == 1 && outcome.said.contains("limit of 64 MiB"), "{outcome:?}");
}
