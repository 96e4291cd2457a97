//! Times every command and input format through the library and as a process, and prints one
//! table. `docs/performance.md` has the method.
//!
//! `cargo bench -- WORD` runs the cases whose names hold the word.
#![allow(clippy::expect_used, reason = "a benchmark that cannot run should stop")]

mod cases;
mod inputs;
mod stages;

use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nodesmith::{AksScripts, Input, Options, Secrets};

use crate::cases::{Case, Work};

const PROGRAM: &str = env!("CARGO_BIN_EXE_nodesmith");
const TIME_PER_MEASURE: Duration = Duration::from_millis(400);

fn main() {
    let word = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    println!(
        "| Work | Input | Library | Process | × `cat` | Peak memory | × as fast as the peer |"
    );
    println!("|---|--:|--:|--:|--:|--:|---|");
    for case in cases::all().iter().filter(|case| case.name.contains(&word)) {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let folder = folder.path();
        let options = prepare(case, folder);
        let [library] = medians([&mut || in_process(case, &options)]);
        let peer = case.peer.and_then(|name| Some((name, time_peer(name, folder)?)));
        let [same_work] = match case.peer {
            Some("aks-node-controller") => medians([&mut stages::derive_variables(case)]),
            Some("karpenter-azure") => medians([&mut stages::write_payload(case)]),
            _ => [library],
        };

        let line = [&[PROGRAM], case.arguments().as_slice()].concat();
        let (mut ours, mut cat) = (command(&line, folder), command(&["/bin/cat", "input"], folder));
        let [process, floor] = medians([&mut || succeed(&mut ours), &mut || succeed(&mut cat)]);
        println!(
            "| {} | {:.1} KB | {library:.0?} | {process:.1?} | {:.1} | {} MiB | {} |",
            case.name,
            (case.input.len() + case.cluster.map_or(0, str::len)) as f64 / 1000.0,
            process.div_duration_f64(floor),
            peak_mebibytes(&line, folder),
            peer.map_or(String::new(), |(name, time)| format!(
                "{:.1} ({name})",
                time.div_duration_f64(same_work)
            )),
        );
    }
}

/// Writes the case's files for the program, and gives the library the same.
fn prepare(case: &Case, folder: &Path) -> Options {
    let write = |path: &str, content: &str| {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| fs::write(path, content))
    };
    let mut options = Options::default();
    write("input", &case.input).expect("the input is written");
    if let Some(facts) = case.cluster {
        write("cluster", facts).expect("the facts are written");
        options.cluster = Some(Input::new("cluster", facts));
    }
    if case.needs_scripts {
        let script = inputs::script();
        let stand_in =
            |path: &str| write(&format!("scripts/{path}"), &script).map(|()| Some(script.clone()));
        options.aks_scripts = Some(AksScripts::load(stand_in).expect("the scripts are written"));
    }
    options.machine = case.machine.map(str::to_owned);
    options
}

fn in_process(case: &Case, options: &Options) {
    let inputs = [Input::new("input", case.input.as_str())];
    match case.work {
        Work::Render => drop(black_box(nodesmith::render(&inputs, options).expect("no error"))),
        Work::Check => drop(black_box(nodesmith::check(&inputs, options))),
        Work::Explain => drop(black_box(nodesmith::explain(&inputs, options))),
        Work::Inspect => drop(black_box(nodesmith::inspect(&inputs, options, Secrets::Masked))),
        Work::Diff => drop(black_box(nodesmith::diff(&inputs, &inputs, options))),
    }
}

/// A peer is a program in the folder `NODESMITH_PEERS` that does the case's work on the same
/// files, and prints the microseconds that it takes in process.
fn time_peer(name: &str, folder: &Path) -> Option<Duration> {
    let program = Path::new(&std::env::var_os("NODESMITH_PEERS")?).join(name);
    let printed = Command::new(program).current_dir(folder).output().expect("the peer starts");
    let microseconds: f64 = String::from_utf8_lossy(&printed.stdout).trim().parse().ok()?;
    Some(Duration::from_secs_f64(microseconds / 1e6))
}

fn peak_mebibytes(line: &[&str], folder: &Path) -> u64 {
    succeed(&mut command(&[&["time", "--format=%M", "--output=peak"], line].concat(), folder));
    let peak = fs::read_to_string(folder.join("peak")).expect("GNU time's output");
    peak.trim().parse::<u64>().expect("a number of KiB").div_ceil(1024)
}

fn command(words: &[&str], folder: &Path) -> Command {
    let mut command = Command::new(words.first().expect("a program"));
    command.args(words.iter().skip(1)).current_dir(folder);
    // Cargo's own library path would slow every dynamically linked program.
    command.env_remove("LD_LIBRARY_PATH").stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn succeed(command: &mut Command) {
    assert!(command.status().expect("the program starts").success(), "{command:?} failed");
}

/// Runs the tasks in turn, so that a busy moment slows them all alike.
fn medians<const N: usize>(mut tasks: [&mut dyn FnMut(); N]) -> [Duration; N] {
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
