//! Time and memory of functions and processes.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_nodesmith");
const TIME_PER_MEASURE: Duration = Duration::from_millis(400);

/// What a peer's work takes.
pub(crate) struct Peer {
    pub(crate) time: Duration,
    pub(crate) mebibytes: f64,
}

/// A peer is a program in the folder `NODESMITH_PEERS` that does the case's work on the same
/// files, and prints the microseconds that it takes in process.
pub(crate) fn peer(name: &str, folder: &Path) -> Option<Peer> {
    let program = Path::new(&std::env::var_os("NODESMITH_PEERS")?).join(name);
    let run = |_| {
        let (printed, mebibytes) = with_peak(&[program.to_str()?], folder);
        let microseconds: f64 = String::from_utf8_lossy(&printed).trim().parse().ok()?;
        Some(Peer { time: Duration::from_secs_f64(microseconds / 1e6), mebibytes })
    };
    // A cold or disturbed run of the peer would flatter the ratio.
    (0..3).filter_map(run).min_by_key(|peer| peer.time)
}

/// What a process prints, and its peak memory in MiB.
pub(crate) fn with_peak(line: &[&str], folder: &Path) -> (Vec<u8>, f64) {
    let timed = [&["time", "--quiet", "--format=%M", "--output=peak"], line].concat();
    let output = command(&timed, folder).stdout(Stdio::piped()).output().expect("GNU time");
    let peak = fs::read_to_string(folder.join("peak")).expect("GNU time's output");
    (output.stdout, peak.trim().parse::<f64>().expect("a number of KiB") / 1024.0)
}

pub(crate) fn command(words: &[&str], folder: &Path) -> Command {
    let mut command = Command::new(words.first().expect("a program"));
    command.args(words.iter().skip(1)).current_dir(folder);
    // Cargo's own library path would slow every dynamically linked program.
    command.env_remove("LD_LIBRARY_PATH").stdout(Stdio::null()).stderr(Stdio::null());
    command
}

pub(crate) fn succeed(command: &mut Command) {
    assert!(command.status().expect("the program starts").success(), "{command:?} failed");
}

/// Runs the tasks in turn, so that a busy moment slows them all alike.
pub(crate) fn medians<const N: usize>(mut tasks: [&mut dyn FnMut(); N]) -> [Duration; N] {
    let mut times = [const { Vec::new() }; N];
    let start = Instant::now();
    for _ in (0..).take_while(|round| *round < 3 || start.elapsed() < TIME_PER_MEASURE) {
        for (task, times) in tasks.iter_mut().zip(&mut times) {
            let before = Instant::now();
            task();
            times.push(before.elapsed());
        }
    }
    times.map(|mut times| {
        times.sort_unstable();
        times.get(times.len() / 2).copied().unwrap_or_default()
    })
}
