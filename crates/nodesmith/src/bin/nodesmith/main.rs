//! The `nodesmith` command line.

mod arguments;
mod batches;
mod check;
#[cfg(feature = "cloud")]
mod cloud;
mod diff;
mod explain;
mod failure;
mod files;
mod inspect;
mod migrate;
mod out_dir;
mod project;
mod render;
mod rule;
#[cfg(feature = "serve")]
mod serve;
mod shell_support;
mod terminal;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::failure::Failure;

/// Compile EKS and AKS node configuration into the payload that joins a VM to its cluster.
#[derive(Parser)]
#[command(name = "nodesmith", version)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Write each pool's payload, unless a check finds an error
    Render(Box<render::Arguments>),
    /// Say why a node would not join, without any cloud access
    Check(Box<check::Arguments>),
    /// Show what each node will run, and where each value comes from
    Explain(Box<explain::Arguments>),
    /// Say what differs between the nodes of two inputs or payloads
    Diff(Box<diff::Arguments>),
    /// Take existing user data or custom data apart, without running it
    Inspect(inspect::Arguments),
    /// Convert node pools from Amazon Linux 2 to Amazon Linux 2023
    Migrate(Box<migrate::Arguments>),
    #[cfg(feature = "cloud")]
    #[command(flatten)]
    Cloud(cloud::Command),
    /// Describe a rule, or list them all
    Rule(rule::Arguments),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    Man { folder: std::path::PathBuf },
    /// Answer AgentBaker's API, render and check over HTTP, and act as an admission webhook
    #[cfg(feature = "serve")]
    Serve(Box<serve::Arguments>),
}

/// How a command ended, if it could do its work.
#[derive(Clone, Copy)]
enum Verdict {
    Fine = 0,
    Faulty = 1,
}

impl Verdict {
    fn unless(is_faulty: bool) -> Self {
        if is_faulty { Self::Faulty } else { Self::Fine }
    }
}

fn main() -> ExitCode {
    let outcome = match CommandLine::parse().command {
        Command::Render(arguments) => render::run(*arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Inspect(arguments) => inspect::run(arguments),
        Command::Migrate(arguments) => migrate::run(&arguments),
        #[cfg(feature = "cloud")]
        Command::Cloud(command) => cloud::run(command),
        Command::Rule(arguments) => rule::run(&arguments),
        Command::Completions { shell } => shell_support::completions(shell),
        Command::Man { folder } => shell_support::man_pages(&folder),
        #[cfg(feature = "serve")]
        Command::Serve(arguments) => serve::run(*arguments),
    };
    ExitCode::from(match outcome {
        Ok(verdict) => verdict as u8,
        Err(failure) => {
            terminal::say(&format!("error: {failure}\n"));
            Failure::EXIT_CODE
        }
    })
}
