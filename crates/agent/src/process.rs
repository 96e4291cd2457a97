//! Other programs, each with a time limit.

use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use nodesmith::Version;
use rustix::process::{Pid, Signal, kill_process};

/// For a program that only reads something on this machine.
pub(crate) const BRIEF: Duration = Duration::from_secs(5);

/// What a program prints, or why it failed.
pub(crate) fn run(program: &str, arguments: &[&str], limit: Duration) -> Result<String, String> {
    output(Command::new(program).args(arguments), Stdio::null(), limit)
}

pub(crate) fn output(
    command: &mut Command,
    input: Stdio,
    limit: Duration,
) -> Result<String, String> {
    let name = command.get_program().display().to_string();
    command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn().map_err(|error| format!("cannot run `{name}`: {error}"))?;
    let id = Pid::from_child(&child);
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait_with_output()));
    let Ok(output) = ended.recv_timeout(limit) else {
        let _ = kill_process(id, Signal::KILL);
        return Err(format!("`{name}` did not end within {} s", limit.as_secs()));
    };
    let output = output.map_err(|error| format!("cannot wait for `{name}`: {error}"))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(format!("`{name}` failed ({}) {}", output.status, said.trim()).trim_end().into())
}

pub(crate) fn kubelet_version(program: &str, limit: Duration) -> Option<Version> {
    run(program, &["--version"], limit).ok()?.split_whitespace().last()?.parse().ok()
}
