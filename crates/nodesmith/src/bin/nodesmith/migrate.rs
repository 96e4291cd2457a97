//! `nodesmith migrate`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use nodesmith::{MigratedFile, Migration, Secrets, Severity};
use tempfile::{NamedTempFile, TempPath};

use crate::arguments::Selection;
use crate::failure::Failure;
use crate::{Verdict, files, terminal};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// The operating system to move to
    #[arg(long, value_enum)]
    to: Target,
    /// Edit the files in place, instead of printing a patch
    #[arg(long)]
    write: bool,
    /// Print a NodeConfig for user data that Terraform marks as sensitive too
    #[arg(long)]
    show_secrets: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// Amazon Linux 2023, from Amazon Linux 2
    Al2023,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Verdict, Failure> {
    let Target::Al2023 = arguments.to;
    let secrets = if arguments.show_secrets { Secrets::Shown } else { Secrets::Masked };
    let batches = arguments.selection.batches()?;
    let migration = Migration::combine(
        batches.iter().map(|batch| nodesmith::migrate(&batch.inputs, &batch.options, secrets)),
    );
    let mut printed = String::new();
    for pool in &migration.node_configs {
        let config = Some(pool.node_config.as_str()).filter(|config| !config.is_empty());
        let config = config.unwrap_or("# It needs no NodeConfig: EKS supplies all of it.\n");
        printed += &format!("---\n# {}\n{config}", pool.name.replace(char::is_control, " "));
    }
    if arguments.write {
        write(&migration.files)?;
    } else {
        printed.extend(migration.files.iter().map(patch).collect::<Result<Vec<_>, _>>()?);
    }
    terminal::print(printed)?;
    terminal::say(&migration.diagnostics.to_coloured_string());
    terminal::say(&summary(&migration, arguments.write));
    Ok(Verdict::unless(migration.diagnostics.has_errors()))
}

fn patch(file: &MigratedFile) -> Result<String, Failure> {
    let path = files::nearby(Path::new(&file.name));
    let path = path.strip_prefix(".").unwrap_or(&path).display().to_string();
    file.patch(&path).ok_or_else(|| {
        Failure::Usage(format!("a patch cannot hold {path}, which is not UTF-8: pass `--write`"))
    })
}

/// All new files are complete before the first replaces an old one.
fn write(files: &[MigratedFile]) -> Result<(), Failure> {
    if files.iter().any(|file| file.name == files::STANDARD_INPUT) {
        return Err(Failure::Usage("`--write` cannot edit standard input: name the file".into()));
    }
    let staged =
        files.iter().map(|file| stage(file).map_err(Failure::file("write", Path::new(&file.name))));
    for (new, target) in staged.collect::<Result<Vec<_>, _>>()? {
        new.persist(&target).map_err(Failure::file("write", &target))?;
    }
    Ok(())
}

/// The new content beside the file that it replaces, which is not a link to that file.
fn stage(file: &MigratedFile) -> io::Result<(TempPath, PathBuf)> {
    let target = fs::canonicalize(&file.name)?;
    let metadata = fs::metadata(&target)?;
    if !metadata.is_file() || fs::read(&target)? != file.old {
        return Err(io::Error::other("it is not a regular file, or has changed since it was read"));
    }
    let mut new = NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
    new.write_all(&file.new)?;
    new.as_file().set_permissions(metadata.permissions())?;
    new.as_file().sync_all()?;
    Ok((new.into_temp_path(), target))
}

fn summary(migration: &Migration, is_written: bool) -> String {
    let (pools, files) = (migration.pools, migration.files.len());
    let left = migration.diagnostics.count(Severity::Error);
    match (pools, left) {
        (0, 0) => "Nothing here is on Amazon Linux 2.\n".into(),
        (0, _) => String::new(),
        _ => {
            let done = if is_written { "edited" } else { "to edit" };
            format!(
                "Pools on Amazon Linux 2: {pools}. Files {done}: {files}. Left to do by hand: {left}.\n"
            )
        }
    }
}
