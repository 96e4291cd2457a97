//! `nodesmith check`.

mod github;
mod sarif;

use std::collections::BTreeMap;

use clap::{Args, ValueEnum};
use nodesmith::{Checked, PassedOver, Role, Severity};

use crate::arguments::Selection;
use crate::failure::Failure;
use crate::{Verdict, terminal};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// How to print the findings
    #[arg(short, long, value_enum, default_value_t = Output::Text)]
    output: Output,
    /// Exit with 1 for these too, not only for errors; may be repeated
    #[arg(long, value_enum, value_name = "WHAT", value_delimiter = ',')]
    fail_on: Vec<Shortfall>,
    /// Pass over named files that are not about nodes, as in a folder: for lists of changed files
    #[arg(long)]
    as_found: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    /// With excerpts of the input
    Text,
    /// For programs
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shortfall {
    /// Any warning
    Warning,
    /// A check that a missing fact prevented
    Unchecked,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Verdict, Failure> {
    let mut batches = arguments.selection.batches()?;
    for input in batches.iter_mut().flat_map(|batch| &mut batch.inputs) {
        if arguments.as_found && input.role == Role::Named {
            input.role = Role::Found;
        }
    }
    let checked = Checked::combine(
        batches.iter().map(|batch| nodesmith::check(&batch.inputs, &batch.options)),
    );
    match arguments.output {
        Output::Text => terminal::print_coloured(
            &(checked.diagnostics.to_coloured_string() + &summary(&checked)),
        ),
        Output::Json => terminal::print_json(&checked),
        Output::Sarif => terminal::print_json(&sarif::log(&checked, &summary(&checked))),
        Output::Github => terminal::print(github::annotations(&checked, &summary(&checked))),
    }?;
    let falls_short = |shortfall: &Shortfall| match shortfall {
        Shortfall::Warning => checked.diagnostics.count(Severity::Warning) > 0,
        Shortfall::Unchecked => !checked.unchecked.is_empty(),
    };
    Ok(Verdict::unless(
        checked.diagnostics.has_errors() || arguments.fail_on.iter().any(falls_short),
    ))
}

/// What was checked and what was not, so that a pass never means "unchecked".
/// One line for each kind of document.
pub(crate) fn passed_over(all: &[PassedOver]) -> String {
    let mut text = String::new();
    let mut kinds: BTreeMap<&str, (usize, &str)> = BTreeMap::new();
    for passed in all {
        kinds.entry(&passed.what).or_insert((0, &passed.file)).0 += 1;
    }
    for (what, (count, first_file)) in kinds {
        let more = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        text += &format!("Passed over: {what} ({first_file}{more})\n");
    }
    text
}

fn summary(checked: &Checked) -> String {
    let found = [Severity::Error, Severity::Warning]
        .map(|severity| counted(checked.diagnostics.count(severity), severity.as_str()));
    let mut text = format!("Checked {}: {}.\n", counted(checked.pools, "pool"), found.join(", "));
    text += &passed_over(&checked.passed_over);
    text.extend(checked.unchecked.iter().flat_map(|what| ["Not checked: ", what, "\n"]));
    text
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A message with its help, for formats that have one field for both.
fn with_help(diagnostic: &nodesmith::Diagnostic) -> String {
    let help = diagnostic.help.as_ref().map(|help| format!("\nhelp: {help}"));
    // These formats point into the input file, which a decoded part is not in.
    let decoded = diagnostic.location.as_ref().filter(|at| at.decoded_from.is_some());
    let place = decoded.map(|at| format!("\nat line {} of {}", at.line, at.file));
    diagnostic.message.clone() + &place.unwrap_or_default() + &help.unwrap_or_default()
}
