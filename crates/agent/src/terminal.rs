//! Output that never stops the program: a node is worth more than its log.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;

use rustix::fs::OFlags;

pub(crate) fn print(text: &str) {
    let _ = writeln!(io::stdout().lock(), "{text}");
}

pub(crate) fn say(text: &str) {
    let _ = writeln!(io::stderr().lock(), "{text}");
}

/// Writes to the machine's console, which the cloud shows to a user who has no SSH.
pub(crate) fn announce(text: &str) {
    let lines: String = text.lines().map(|line| format!("nodesmith-agent: {line}\n")).collect();
    let flags = OFlags::NOCTTY.bits().cast_signed();
    let console = File::options().append(true).custom_flags(flags).open("/dev/console");
    let _ = console.and_then(|mut console| console.write_all(lines.as_bytes()));
}
