//! `nodesmith completions` and `nodesmith man`, both from the command line's own definition.

use std::fs;
use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::failure::Failure;
use crate::{CommandLine, Verdict, terminal};

pub(crate) fn completions(shell: Shell) -> Result<Verdict, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut CommandLine::command(), "nodesmith", &mut script);
    terminal::print(script).map(|()| Verdict::Fine)
}

pub(crate) fn man_pages(folder: &Path) -> Result<Verdict, Failure> {
    let written = fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(CommandLine::command(), folder));
    written.map(|()| Verdict::Fine).map_err(Failure::file("write into", folder))
}
