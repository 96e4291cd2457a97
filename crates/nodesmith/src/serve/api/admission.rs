//! The validating admission webhook. It judges each resource alone: pools and classes are applied
//! in any order, and the server may ask the cluster for nothing.

use hyper::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::findings::{Finding, findings};
use super::{Api, envelope, first_few};
use crate::Severity;
use crate::serve::reply::Reply;

const KINDS: [&str; 3] = ["NodePool", "EC2NodeClass", "AKSNodeClass"];

/// An `AdmissionReview` of `admission.k8s.io/v1`, as the API server sends it.
#[derive(Deserialize, JsonSchema)]
pub(in crate::serve) struct Review {
    request: Admission,
}

/// The change that is asked for.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Admission {
    uid: String,
    /// Only `CREATE` and `UPDATE` are judged.
    operation: String,
    sub_resource: Option<String>,
    #[serde(default)]
    object: Value,
    #[serde(default)]
    old_object: Value,
}

/// An `AdmissionReview` with the decision.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(in crate::serve) struct Reviewed {
    api_version: &'static str,
    kind: &'static str,
    response: Decision,
}

#[derive(Serialize, JsonSchema)]
struct Decision {
    uid: String,
    allowed: bool,
    /// Why the resource is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Status {
    code: u16,
    reason: &'static str,
    message: String,
}

pub(in crate::serve) fn review(api: &Api, body: &[u8]) -> Result<Reply, Reply> {
    let Review { request } = envelope(body, "an AdmissionReview")?;
    let found = if request.changes_nodes() { request.judge(api) } else { Vec::new() };
    let of = |severity| {
        first_few(
            found.iter().filter(|it| it.diagnostic.severity == severity).map(Finding::sentence),
        )
    };
    let errors = of(Severity::Error);
    let allowed = errors.is_empty();
    let status = (!allowed).then(|| Status {
        code: StatusCode::FORBIDDEN.as_u16(),
        reason: "Forbidden",
        message: errors.join("\n"),
    });
    let response = Decision { uid: request.uid, allowed, status, warnings: of(Severity::Warning) };
    let review = Reviewed { api_version: "admission.k8s.io/v1", kind: "AdmissionReview", response };
    let mut reply =
        Reply::json(StatusCode::OK, &review).noting(found.iter().map(|it| &it.diagnostic));
    reply.outcome.admitted = Some(allowed);
    Ok(reply)
}

impl Admission {
    /// Deleting, and writing status, finalizers, labels or annotations, changes no node.
    fn changes_nodes(&self) -> bool {
        let text = |pointer| self.object.pointer(pointer).and_then(Value::as_str);
        let changes_spec = match self.operation.as_str() {
            "CREATE" => true,
            "UPDATE" => {
                text("/metadata/deletionTimestamp").is_none()
                    && self.object.get("spec") != self.old_object.get("spec")
            }
            _ => false,
        };
        changes_spec
            && self.sub_resource.as_deref().is_none_or(str::is_empty)
            && text("/kind").is_some_and(|kind| KINDS.contains(&kind))
    }

    /// An error that the resource had before the edit is only a warning.
    fn judge(&self, api: &Api) -> Vec<Finding> {
        let mut found = findings(&essence(&self.object), &api.for_webhook);
        if self.old_object.is_object() && found.iter().any(Finding::is_error) {
            let before = findings(&essence(&self.old_object), &api.for_webhook);
            super::findings::excuse(&mut found, &before);
        }
        found
    }
}

/// What the user wrote about nodes. `status` describes the resource as it was before this change.
fn essence(object: &Value) -> Value {
    json!({
        "apiVersion": object.get("apiVersion"),
        "kind": object.get("kind"),
        "metadata": {"name": object.pointer("/metadata/name")},
        "spec": object.get("spec"),
    })
}
