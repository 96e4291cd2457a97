//! The options that say how a cloud is reached.

use std::path::PathBuf;

use clap::Args;
use nodesmith::cloud::aws::Aws;
use nodesmith::cloud::azure::{Arm, Config};
use nodesmith::cloud::{self, ConfigUser, Environment};

use crate::failure::Failure;
use crate::{files, terminal};

#[derive(Args)]
pub(crate) struct AwsAccess {
    /// The AWS region, if the input and the cluster's facts name none
    #[arg(long)]
    region: Option<String>,
    /// The AWS profile, in place of AWS_PROFILE
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
}

impl AwsAccess {
    pub(super) fn connect(&self, of_cluster: Option<&str>) -> Result<Aws, Failure> {
        let given = self.region.as_deref();
        if let Some((given, own)) = given.zip(of_cluster).filter(|(given, own)| given != own) {
            return Err(Failure::Usage(format!(
                "the cluster is in {own}: leave out `--region {given}`"
            )));
        }
        Ok(Aws::connect(&Environment::of_process(), self.profile.as_deref(), given.or(of_cluster))?)
    }
}

#[derive(Args)]
pub(crate) struct AzureAccess {
    /// The azure.json to read, under the environment's variables
    #[arg(long, value_name = "FILE")]
    cloud_config: Option<PathBuf>,
}

impl AzureAccess {
    /// The configuration, and whether it has errors. Shows the diagnostics.
    pub(super) fn config(&self, user: ConfigUser) -> Result<(Option<Config>, bool), Failure> {
        let file = self.cloud_config.as_deref().map(files::read).transpose()?;
        let (config, diagnostics) =
            cloud::azure_config(file.as_ref(), &Environment::of_process(), user);
        terminal::say(&diagnostics.to_coloured_string());
        Ok((config, diagnostics.has_errors()))
    }

    /// A client and its configuration, unless that has errors.
    pub(super) fn connect(&self) -> Result<Option<(Arm, Config)>, Failure> {
        let (Some(config), false) = self.config(ConfigUser::Client)? else { return Ok(None) };
        Ok(Some((Arm::connect(&config, &Environment::of_process())?, config)))
    }
}
