//! An EKS cluster's facts.

use serde_json::{Value, json};

use super::Aws;
use crate::http::text_at;
use crate::{Error, Result};

/// What `--cluster` reads. The rest changes often, and would only be noise in a committed file.
const KEPT: [&str; 9] = [
    "arn",
    "certificateAuthority",
    "endpoint",
    "id",
    "kubernetesNetworkConfig",
    "name",
    "outpostConfig",
    "resourcesVpcConfig",
    "version",
];

/// What `--cluster` takes for the cluster of this name, laid out as the AWS CLI prints it.
///
/// # Errors
///
/// If the call fails, or the cluster has no endpoint yet.
pub fn facts(aws: &Aws, name: &str) -> Result<Value> {
    let answer = aws.cluster(name)?;
    if text_at(&answer, "/cluster/endpoint").is_none() {
        let status = text_at(&answer, "/cluster/status").unwrap_or("not ready");
        return Err(Error::unusable(format!(
            "the cluster is {status}: try again when it is ACTIVE"
        )));
    }
    let member = |key: &&'static str| Some((*key, answer.get("cluster")?.get(key)?.clone()));
    let cluster: Value = KEPT.iter().filter_map(member).collect();
    Ok(nodesmith_formats::json::without_empty(json!({"cluster": cluster})))
}
