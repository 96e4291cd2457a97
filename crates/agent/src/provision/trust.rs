//! The system's store of trusted CAs.

use std::fs::File;
use std::process::Command;
use std::time::Duration;

use crate::failure::{Code, Failure};
use crate::process;
use crate::root::Root;

/// Each family of distributions' folder for further CAs, and the program that takes them in.
const STORES: [(&str, &str); 3] = [
    ("/etc/pki/ca-trust/source/anchors", "update-ca-trust"),
    ("/etc/pki/trust/anchors", "update-ca-certificates"),
    ("/usr/local/share/ca-certificates", "update-ca-certificates"),
];
/// Debian's program appends to this file, even if it was left by a run that was killed.
const HALF_MADE_BUNDLE: &str = "/etc/ssl/certs/ca-certificates.crt.new";
const LIMIT: Duration = Duration::from_secs(120);

/// The folder, and the path of the program.
pub(super) fn store(root: &Root) -> Result<(&'static str, String), Failure> {
    let mut present = STORES.into_iter().filter(|(folder, _)| root.has(folder));
    present.find_map(|(folder, program)| Some((folder, root.program(program)?))).ok_or_else(|| {
        Code::Trust.because("the system has no trust store").help("install `ca-certificates`")
    })
}

/// `is_resumed` says that a killed run may have left the store half updated.
pub(super) fn update(root: &Root, is_resumed: bool, done: &mut Vec<String>) -> Result<(), Failure> {
    let (folder, program) = store(root)?;
    // The program holds this lock as its input, so one that outlives a killed run is waited for.
    let lock = root.follow(folder).and_then(File::open).and_then(|it| it.lock().map(|()| it));
    let lock =
        lock.map_err(|error| Code::Trust.because(format!("cannot lock {folder}: {error}")))?;
    root.remove(HALF_MADE_BUNDLE)?;
    let mut command = Command::new(if root.image().is_some() { "chroot" } else { &program });
    if let Some(image) = root.image() {
        command.arg("--").arg(image).arg(&program);
    }
    command.args((is_resumed && program.ends_with("update-ca-certificates")).then_some("--fresh"));
    process::output(&mut command, lock.into(), LIMIT).map_err(|why| Code::Trust.because(why))?;
    done.push(format!("ran {program}"));
    Ok(())
}
