//! `nodesmith check`.

use clap::{Args, ValueEnum};

use crate::arguments::Selection;
use crate::failure::Failure;
use crate::{Verdict, files, terminal};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// How to print the findings
    #[arg(short, long, value_enum, default_value_t = Output::Text)]
    output: Output,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Text,
    Json,
}

pub(crate) fn run(arguments: Arguments) -> Result<Verdict, Failure> {
    let inputs = files::read_all(&files::find(&arguments.selection.inputs)?)?;
    let checked = nodesmith::check(&inputs, &arguments.selection.options()?);
    match arguments.output {
        Output::Text => terminal::print_coloured(&checked.diagnostics.to_coloured_string()),
        Output::Json => terminal::print_json(&checked),
    }?;
    Ok(if checked.diagnostics.has_errors() { Verdict::Faulty } else { Verdict::Fine })
}
