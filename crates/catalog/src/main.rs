//! Refreshes a built-in table from what a cloud's command line printed, with the readers that
//! `--machines` uses. Rows that the output does not mention stay as they are.

mod image_versions;

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use nodesmith_aks::sizes::VmSizes;
use nodesmith_eks::catalog::InstanceTypes;
use nodesmith_formats::{Document, Value, text};
use nodesmith_model::{Report, Sources};

use image_versions::ImageVersions;

#[derive(Parser)]
#[command(about)]
struct Arguments {
    table: Table,
    /// The command's output, such as one file for each region
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The root of the repository
    #[arg(long, default_value = ".")]
    root: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    /// From `aws ec2 describe-instance-types`
    InstanceTypes,
    /// From `az vm list-skus`
    VmSizes,
    /// From `az sig image-version list` or `list-community`
    ImageVersions,
}

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    match refresh(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn refresh(Arguments { table, files, root }: &Arguments) -> Outcome<()> {
    let path = root.join(match table {
        Table::InstanceTypes => "crates/eks/data/instance-types.tsv",
        Table::VmSizes => "crates/aks/data/vm-sizes.tsv",
        Table::ImageVersions => "crates/aks/data/distros.tsv",
    });
    let text = match table {
        Table::InstanceTypes => read(files, InstanceTypes::add)?.table(),
        Table::VmSizes => read(files, VmSizes::add)?.table(),
        Table::ImageVersions => {
            read(files, ImageVersions::add)?.update(&about(&path, fs::read_to_string(&path))?)
        }
    };
    about(&path, fs::write(&path, text))
}

fn about<T>(path: &Path, result: std::io::Result<T>) -> Outcome<T> {
    result.map_err(|error| format!("{}: {error}", path.display()).into())
}

/// Adds each value of each file. Any diagnostic fails the run, so that no doubtful row is written.
fn read<T: Default>(files: &[PathBuf], add: fn(&mut T, Value<'_>, &mut Report)) -> Outcome<T> {
    let (mut all, mut sources, mut report) = (T::default(), Sources::default(), Report::default());
    for file in files {
        let (name, bytes) = (file.display().to_string(), about(file, fs::read(file))?);
        let id = text::load(&mut sources, &name, &bytes, &mut report);
        let document = id.and_then(|id| Document::parse(id, &sources.get(id)?.text, &mut report));
        document.iter().flat_map(Document::roots).for_each(|root| add(&mut all, root, &mut report));
    }
    let faults = report.diagnostics().iter().map(|fault| {
        let place = sources.locate(&fault.origin).and_then(|span| {
            let source = sources.get(span.source)?;
            Some(format!("{}:{}: ", source.name, source.position(span.range().start).line))
        });
        place.unwrap_or_default() + &fault.message
    });
    if faults.len() > 0 { Err(faults.collect::<Vec<_>>().join("\n").into()) } else { Ok(all) }
}
