//! The patch, and editing in place.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Output};

use nodesmith_testbed::{Stubs, run};

use super::resources::{AFTER, BEFORE};

type Saving = fn(&str) -> Vec<u8>;

/// The ways of saving a file that a patch can hold.
const IN_UTF8: [Saving; 4] = [
    |text| text.into(),
    |text| text.replace('\n', "\r\n").into(),
    |text| format!("\u{feff}{text}").into(),
    |text| text.trim_end().into(),
];

fn in_utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn migrate(folder: &Stubs, arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nodesmith"));
    command
        .current_dir(folder.path(""))
        .args(["migrate", "--to", "al2023"])
        .args(arguments)
        .output()
        .unwrap()
}

#[test]
#[ignore = "needs git and patch"]
fn git_and_patch_take_the_patch() {
    for save in IN_UTF8 {
        for tool in [&["git", "apply"][..], &["patch", "--binary", "-p1"]] {
            let (folder, path) = (Stubs::default(), "my nodes/shop.yaml");
            folder.write(path, 0o644, save(BEFORE));
            let output = migrate(&folder, &["."]);
            assert!(output.status.success());
            assert_eq!(fs::read(folder.path(path)).unwrap(), save(BEFORE));
            run(Command::new(tool[0]).args(&tool[1..]).current_dir(folder.path("")), output.stdout);
            assert_eq!(fs::read(folder.path(path)).unwrap(), save(AFTER));
        }
    }
}

#[test]
fn writing_keeps_the_encoding_the_mode_and_a_link() {
    for save in IN_UTF8.into_iter().chain([in_utf16 as Saving]) {
        let folder = Stubs::default();
        folder.write("shop.yaml", 0o640, save(BEFORE));
        symlink("shop.yaml", folder.path("link.yaml")).unwrap();
        let output = migrate(&folder, &["link.yaml", "--write"]);
        assert_eq!((output.status.code(), output.stdout.len()), (Some(0), 0));
        assert_eq!(fs::read(folder.path("shop.yaml")).unwrap(), save(AFTER));
        assert_eq!(
            fs::metadata(folder.path("shop.yaml")).unwrap().permissions().mode() & 0o777,
            0o640
        );
        assert!(folder.path("link.yaml").is_symlink());
        assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
    }
}

#[test]
fn the_exit_status_says_whether_the_move_is_complete() {
    let folder = Stubs::default();
    folder.write(
        "left.yaml",
        0o644,
        BEFORE.replace("yum install -y", "amazon-linux-extras install"),
    );
    folder.write("broken.yaml", 0o644, format!("{BEFORE}  - ["));
    folder.write("wide.yaml", 0o644, in_utf16(BEFORE));
    folder.write("done.yaml", 0o644, AFTER);
    for (name, status) in [("left.yaml", 1), ("broken.yaml", 1), ("wide.yaml", 2), ("done.yaml", 0)]
    {
        let output = migrate(&folder, &[name]);
        assert_eq!(output.status.code(), Some(status), "{name}");
        assert_eq!(output.stdout.is_empty(), name != "left.yaml");
    }
}
