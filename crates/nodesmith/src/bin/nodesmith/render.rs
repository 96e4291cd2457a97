//! `nodesmith render`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use nodesmith::{AccountValues, AgentSource, Download, Export, Pool, Rendered};
use nodesmith_formats::base64;

use crate::arguments::Selection;
use crate::batches::Batch;
use crate::failure::Failure;
use crate::{Verdict, out_dir, terminal};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// What to print. All but `json` are for one pool, unless `--out-dir` is given
    #[arg(short, long, value_enum, default_value_t = Output::Json)]
    output: Output,
    /// Write each pool's files into this folder, and print a table of them
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    #[command(flatten, next_help_heading = "For an EC2 launch template")]
    account: Account,
    #[command(flatten, next_help_heading = "For nodesmith-agent")]
    agent: Agent,
}

#[derive(Args)]
struct Agent {
    /// Write cloud-init user data that carries the node's plan and starts nodesmith-agent
    #[arg(long)]
    agent: bool,
    /// Where the node downloads the agent. Without this, the image must have it
    #[arg(long, value_name = "URL", requires_all = ["agent", "agent_sha256"])]
    agent_url: Option<String>,
    /// The SHA-256 of that download
    #[arg(long, value_name = "HEX", requires = "agent_url")]
    agent_sha256: Option<String>,
}

impl Agent {
    fn source(self) -> Result<Option<AgentSource>, Failure> {
        let Some((url, sha256)) = self.agent_url.zip(self.agent_sha256) else {
            return Ok(self.agent.then_some(AgentSource::Image));
        };
        let download = Download::new(&url, &sha256).map_err(|why| Failure::Usage(why.to_string()));
        Ok(Some(AgentSource::Download(download?)))
    }
}

#[derive(Args)]
pub(crate) struct Account {
    /// A security group that the input finds by tags or leaves to eksctl; may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    security_group: Vec<String>,
    /// The instance profile's name or ARN
    #[arg(long, value_name = "NAME")]
    instance_profile: Option<String>,
    /// The EC2 key pair
    #[arg(long, value_name = "NAME")]
    key_pair: Option<String>,
    /// The placement group
    #[arg(long, value_name = "NAME")]
    placement_group: Option<String>,
}

impl Account {
    pub(crate) fn supply(&self, values: &mut AccountValues) {
        values.security_groups.clone_from(&self.security_group);
        values.instance_profile.clone_from(&self.instance_profile);
        values.key_pair.clone_from(&self.key_pair);
        values.placement_group.clone_from(&self.placement_group);
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Output {
    /// Every pool's payload, as the cloud's API takes it
    Json,
    /// The user data or custom data itself
    Raw,
    /// The same in base64
    Base64,
    /// A request for `aws ec2 create-launch-template`, or an ARM template
    LaunchTemplate,
    /// A flat map of strings for Terraform's `external` data source
    Terraform,
    /// An AKS Linux pool as the document that aks-node-controller reads
    #[value(name = "aksnodeconfig")]
    AksNodeConfig,
    /// The plan that `nodesmith-agent provision` reads
    Plan,
}

impl Output {
    /// The document that this output is, and the ending of its file's name.
    fn export(self) -> Option<(Export, &'static str)> {
        match self {
            Self::Json | Self::Raw | Self::Base64 => None,
            Self::LaunchTemplate => Some((Export::LaunchTemplate, "launch-template.json")),
            Self::Terraform => Some((Export::Terraform, "terraform.json")),
            Self::AksNodeConfig => Some((Export::AksNodeConfig, "aksnodeconfig.json")),
            Self::Plan => Some((Export::Plan, "plan.json")),
        }
    }
}

pub(crate) fn run(arguments: Arguments) -> Result<Verdict, Failure> {
    let Arguments { selection, output, out_dir, account, agent } = arguments;
    let agent = agent.source()?;
    let parts = selection.batches()?.into_iter().map(|Batch { inputs, mut options }| {
        options.export = output.export().map(|(export, _)| export);
        options.agent.clone_from(&agent);
        account.supply(&mut options.account);
        nodesmith::render(&inputs, &options)
    });
    let rendered = match Rendered::combine(parts) {
        Ok(rendered) => rendered,
        Err(diagnostics) => {
            terminal::say(&(diagnostics.to_coloured_string() + "Nothing was written.\n"));
            return Ok(Verdict::Faulty);
        }
    };
    terminal::say(&rendered.diagnostics.to_coloured_string());
    if (out_dir.is_some() || output != Output::Json)
        && let Some(Pool { name, .. }) = rendered.pools.iter().find(|pool| !pool.is_complete())
    {
        terminal::say(&format!(
            "error: this output needs the payload of `{name}`: pass `--aks-scripts DIR`\n\
             Nothing was written.\n"
        ));
        return Ok(Verdict::Faulty);
    }
    match (out_dir, output) {
        (Some(folder), _) => {
            out_dir::write(&folder, &rendered.pools, |pool| files_of(pool, output))
        }
        (None, Output::Json) => terminal::print_json(&rendered),
        (None, _) => print_one(only_pool(&rendered.pools)?, output),
    }?;
    Ok(Verdict::Fine)
}

/// A pool's files by the ending of their names. The first is what the output prints.
fn files_of(pool: &Pool, output: Output) -> Vec<(String, Vec<u8>)> {
    let export = output.export().zip(pool.export.as_ref());
    let document =
        export.map(|((_, ending), document)| (ending.into(), format!("{document:#}\n").into()));
    let parameters = (pool.parameters.as_ref())
        .map(|values| ("parameters.json".into(), format!("{values:#}\n").into()));
    let encoded =
        pool.files().first().filter(|_| output == Output::Base64).map(|(ending, content)| {
            (format!("{ending}.b64"), base64::encode(content).into_bytes())
        });
    let parts = pool.files().into_iter().map(|(ending, content)| (ending.into(), content.to_vec()));
    document.into_iter().chain(parameters).chain(encoded).chain(parts).collect()
}

fn print_one(pool: &Pool, output: Output) -> Result<(), Failure> {
    if output.export().is_none() {
        if pool.boot_data().is_none() {
            terminal::say(&format!("note: `{}` needs no user data\n", pool.name));
        }
        for (part, _) in pool.files().iter().skip(1) {
            terminal::say(&format!(
                "note: the node also needs its {part}: use `-o json` or `--out-dir`\n"
            ));
        }
    }
    if pool.parameters.is_some() {
        terminal::say("note: the payload is in the template's parameters file: use `--out-dir`\n");
    }
    terminal::print(files_of(pool, output).into_iter().next().unwrap_or_default().1)
}

fn only_pool(pools: &[Pool]) -> Result<&Pool, Failure> {
    const SHOWN: usize = 10;
    let [pool] = pools else {
        let names: Vec<_> = pools.iter().take(SHOWN).map(|pool| pool.name.as_str()).collect();
        return Err(Failure::Usage(format!(
            "this output is for one pool, but there are {} ({}{}): choose one with `--pool`, or use `--out-dir`",
            pools.len(),
            names.join(", "),
            if pools.len() > SHOWN { ", …" } else { "" },
        )));
    };
    Ok(pool)
}
