//! Times every input format through the library and as a process, and prints one table.
//!
//! `cargo bench -- WORD` runs the cases whose names hold the word.
#![allow(clippy::expect_used, reason = "a benchmark that cannot run should stop")]

mod cases;

use std::fs;
use std::hint::black_box;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nodesmith::{Input, Options};

use crate::cases::{Case, Work};

const PROGRAM: &str = env!("CARGO_BIN_EXE_nodesmith");
const TIME_PER_MEASURE: Duration = Duration::from_millis(400);

fn main() {
    let word = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    println!("| work | input | library | process | × `cat` | peak memory |");
    println!("|---|--:|--:|--:|--:|--:|");
    for case in cases::all().iter().filter(|case| case.name.contains(&word)) {
        let [library] = medians([&mut || in_process(case)]);
        let folder = tempfile::tempdir().expect("a temporary folder");
        fs::write(folder.path().join("input"), &case.input).expect("the input is written");
        fs::write(folder.path().join("cluster"), case.cluster.unwrap_or_default())
            .expect("the facts are written");
        let command = |words: &[&str]| {
            let mut command = Command::new(words.first().expect("a program"));
            command.args(words.iter().skip(1)).current_dir(folder.path());
            command.stdout(Stdio::null()).stderr(Stdio::null());
            command
        };
        let line = [&[PROGRAM], case.arguments().as_slice()].concat();
        let (mut ours, mut cat) = (command(&line), command(&["/bin/cat", "input"]));
        let [process, floor] = medians([&mut || succeed(&mut ours), &mut || succeed(&mut cat)]);
        succeed(&mut command(
            &[&["time", "--format=%M", "--output=peak"], line.as_slice()].concat(),
        ));
        let peak = fs::read_to_string(folder.path().join("peak")).expect("GNU time's output");
        println!(
            "| {} | {:.1} KB | {library:.1?} | {process:.2?} | {:.1} | {} MiB |",
            case.name,
            (case.input.len() + case.cluster.map_or(0, str::len)) as f64 / 1000.0,
            process.div_duration_f64(floor),
            peak.trim().parse::<u64>().expect("a number of KiB").div_ceil(1024),
        );
    }
}

fn in_process(case: &Case) {
    let inputs = [Input::new("input", case.input.as_str())];
    let mut options = Options::default();
    options.cluster = case.cluster.map(|facts| Input::new("cluster", facts));
    options.machine = case.machine.map(str::to_owned);
    match case.work {
        Work::Render => drop(black_box(nodesmith::render(&inputs, &options).expect("no error"))),
        Work::Check => drop(black_box(nodesmith::check(&inputs, &options))),
        Work::Explain => drop(black_box(nodesmith::explain(&inputs, &options))),
    }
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
