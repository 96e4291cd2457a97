//! The arguments that every command over input files takes.

use std::path::PathBuf;

use clap::Args;
use nodesmith::{Options, Rule, Version, allowable_rule};

use crate::batches::{self, Batch};
use crate::failure::Failure;
use crate::files;
use crate::project::Project;

#[derive(Args)]
pub(crate) struct Selection {
    /// Files, folders, or `-` for standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The cluster's facts: what `aws eks describe-cluster` prints, or Karpenter's settings on AKS
    #[arg(long, value_name = "FILE")]
    cluster: Option<PathBuf>,
    /// A file with the token that an AKS node joins with, in place of the input's
    #[arg(long, value_name = "FILE")]
    bootstrap_token_file: Option<PathBuf>,
    /// Only the pool of this name
    #[arg(long, value_name = "NAME")]
    pool: Option<String>,
    /// The machine type, in place of the input's
    #[arg(long, value_name = "TYPE")]
    machine: Option<String>,
    /// What `aws ec2 describe-instance-types` or `az vm list-skus` prints, for new machine types
    #[arg(long, value_name = "FILE")]
    machines: Option<PathBuf>,
    /// The image's id, in place of the input's; for an AKS distro, an id or a version
    #[arg(long, value_name = "ID")]
    image: Option<String>,
    /// The tag of the AKS GPU driver's image, in place of the one that nodesmith knows
    #[arg(long, value_name = "TAG")]
    gpu_driver: Option<String>,
    /// A checkout of AgentBaker, for classic custom data and Windows on AKS
    #[arg(long, value_name = "DIR")]
    aks_scripts: Option<PathBuf>,
    /// The Kubernetes version, in place of the input's and the cluster's
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<Version>,
    /// Do not report this rule; may be repeated
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = allowable_rule)]
    allow: Vec<&'static Rule>,
    /// The repository's settings, in place of the nearest nodesmith.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Selection {
    /// The inputs with their options, cluster by cluster.
    pub(crate) fn batches(&self) -> Result<Vec<Batch>, Failure> {
        batches::split(&self.inputs, &Project::load(self.config.as_deref())?, &self.options()?)
    }

    /// The same for each input on its own.
    pub(crate) fn batches_of_each(&self) -> Result<Vec<Vec<Batch>>, Failure> {
        let (project, options) = (Project::load(self.config.as_deref())?, self.options()?);
        self.inputs.chunks(1).map(|input| batches::split(input, &project, &options)).collect()
    }

    fn options(&self) -> Result<Options, Failure> {
        let mut options = Options::default();
        options.cluster = self.cluster.as_deref().map(files::read).transpose()?;
        options.machines = self.machines.as_deref().map(files::read).transpose()?;
        options.bootstrap_token =
            self.bootstrap_token_file.as_deref().map(files::read).transpose()?;
        options.pool.clone_from(&self.pool);
        options.machine.clone_from(&self.machine);
        options.image.clone_from(&self.image);
        options.gpu_driver.clone_from(&self.gpu_driver);
        options.aks_scripts = self.aks_scripts.as_deref().map(files::aks_scripts).transpose()?;
        options.kubernetes_version = self.kubernetes_version;
        options.allow.clone_from(&self.allow);
        Ok(options)
    }
}
