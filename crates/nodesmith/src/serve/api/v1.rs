//! `/v1/render` and `/v1/check`: the library, with its files and options in one JSON object.

use hyper::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Api, envelope};
use crate::serve::reply::Reply;
use crate::{Diagnostics, Export, Input, Options, Pool};

/// The files and the options of one run.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(in crate::serve) struct Request {
    /// Files in any format that nodesmith reads.
    inputs: Vec<File>,
    /// What `aws eks describe-cluster` prints, or Karpenter's settings on AKS.
    cluster: Option<File>,
    /// What `aws ec2 describe-instance-types` or `az vm list-skus` prints, for new machine types.
    machines: Option<File>,
    /// Only the pool of this name.
    pool: Option<String>,
    /// The machine type, in place of the input's.
    machine: Option<String>,
    /// The image's id, in place of the input's.
    image: Option<String>,
    /// The tag of the AKS GPU driver's image.
    gpu_driver: Option<String>,
    /// The Kubernetes version, in place of the input's and the cluster's.
    kubernetes_version: Option<String>,
    /// Rules that are not reported.
    #[serde(default)]
    allow: Vec<String>,
    /// A document to make beside each payload.
    export: Option<ExportName>,
    /// What an EC2 launch template needs of the AWS account.
    account: Option<Account>,
}

/// One file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct File {
    /// What diagnostics call it. It is only a label: the server opens no file.
    #[schemars(length(max = LONGEST_NAME))]
    name: Option<String>,
    /// Its text, in YAML or JSON.
    content: String,
}

/// Every diagnostic repeats its file's name.
const LONGEST_NAME: usize = 255;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum ExportName {
    LaunchTemplate,
    Terraform,
    Aksnodeconfig,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Account {
    #[serde(default)]
    security_groups: Vec<String>,
    instance_profile: Option<String>,
    key_pair: Option<String>,
    placement_group: Option<String>,
}

/// What `nodesmith render` prints, and its warnings and notes.
#[derive(Serialize, JsonSchema)]
pub(in crate::serve) struct Payloads<'r> {
    pools: Vec<RenderedPool<'r>>,
    diagnostics: &'r Diagnostics,
}

/// What the machines of one pool need to join their cluster.
#[derive(Serialize, JsonSchema)]
struct RenderedPool<'r> {
    #[serde(flatten)]
    #[schemars(with = "PoolOutline")]
    pool: &'r Pool,
    /// The document that the request asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    export: Option<&'r Value>,
}

/// The main fields of a [`Pool`], whose payloads are types of the clouds' crates.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only describes the reply")]
struct PoolOutline {
    name: String,
    #[schemars(extend("enum" = ["eks", "aks"]))]
    cloud: String,
    /// The image family or distribution.
    os: String,
    /// It changes only when the payload does.
    #[schemars(pattern("^sha256:[0-9a-f]{64}$"))]
    digest: String,
    /// The image to boot, if the inputs decide it.
    image: Option<Map<String, Value>>,
    /// On EKS: the user data, in base64.
    #[schemars(skip_serializing_if = "Option::is_none")]
    user_data: Option<String>,
    /// On AKS: the custom data, in base64.
    #[schemars(skip_serializing_if = "Option::is_none")]
    custom_data: Option<String>,
    /// On AKS: the Custom Script Extension's command.
    #[schemars(skip_serializing_if = "Option::is_none")]
    cse: Option<String>,
    /// For aksnodeconfig and Windows pools on AKS: what provisioning works from.
    #[schemars(skip_serializing_if = "Option::is_none")]
    variables: Option<Map<String, Value>>,
}

/// Why nothing was rendered.
#[derive(Serialize, JsonSchema)]
pub(in crate::serve) struct Faults<'r> {
    diagnostics: &'r Diagnostics,
}

pub(in crate::serve) fn render(api: &Api, body: &[u8]) -> Result<Reply, Reply> {
    let (inputs, options) = read(api, body)?;
    let rendered = crate::render(&inputs, &options).map_err(|diagnostics| {
        let faults = Faults { diagnostics: &diagnostics };
        Reply::json(StatusCode::UNPROCESSABLE_ENTITY, &faults).noting(&*diagnostics)
    })?;
    let incomplete = rendered.pools.iter().find(|pool| !pool.is_complete());
    if let Some(Pool { name, .. }) = incomplete.filter(|_| options.export.is_some()) {
        return Err(Reply::bad_request(format!(
            "this export needs the payload of `{name}`; start the server with `--aks-scripts DIR`"
        )));
    }
    let pools =
        rendered.pools.iter().map(|it| RenderedPool { pool: it, export: it.export.as_ref() });
    let payloads = Payloads { pools: pools.collect(), diagnostics: &rendered.diagnostics };
    Ok(Reply::json(StatusCode::OK, &payloads).noting(&*rendered.diagnostics))
}

pub(in crate::serve) fn check(api: &Api, body: &[u8]) -> Result<Reply, Reply> {
    let (inputs, options) = read(api, body)?;
    let checked = crate::check(&inputs, &options);
    Ok(Reply::json(StatusCode::OK, &checked).noting(&*checked.diagnostics))
}

fn read(api: &Api, body: &[u8]) -> Result<(Vec<Input>, Options), Reply> {
    let request: Request = envelope(body, r#"like {"inputs": [{"content": "…"}]}"#)?;
    let version = request.kubernetes_version.map(|text| text.parse()).transpose();
    let mut options = Options {
        cluster: request.cluster.map(|file| file.into_input("cluster")).transpose()?,
        machines: request.machines.map(|file| file.into_input("machines")).transpose()?,
        pool: request.pool,
        machine: request.machine,
        image: request.image,
        gpu_driver: request.gpu_driver,
        kubernetes_version: version.map_err(Reply::bad_request)?,
        export: request.export.map(|name| match name {
            ExportName::LaunchTemplate => Export::LaunchTemplate,
            ExportName::Terraform => Export::Terraform,
            ExportName::Aksnodeconfig => Export::AksNodeConfig,
        }),
        ..api.options.clone()
    };
    for name in std::collections::BTreeSet::from_iter(request.allow) {
        options.allow.push(crate::allowable_rule(&name).map_err(Reply::bad_request)?);
    }
    if let Some(account) = request.account {
        options.account.security_groups = account.security_groups;
        options.account.instance_profile = account.instance_profile;
        options.account.key_pair = account.key_pair;
        options.account.placement_group = account.placement_group;
    }
    let files = request.inputs.into_iter().enumerate();
    let inputs = files.map(|(index, file)| file.into_input(&format!("inputs[{index}]")));
    Ok((inputs.collect::<Result<_, _>>()?, options))
}

impl File {
    fn into_input(self, place: &str) -> Result<Input, Reply> {
        let name = self.name.unwrap_or_else(|| place.into());
        if name.chars().count() > LONGEST_NAME {
            let message = format!("`{place}.name` is over the limit of {LONGEST_NAME} characters");
            return Err(Reply::bad_request(message));
        }
        Ok(Input::new(name, self.content))
    }
}
