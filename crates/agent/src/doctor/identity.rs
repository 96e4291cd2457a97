//! Whether the API server knows the kubelet, and has given it its certificates.

use std::path::Path;
use std::time::Duration;

use nodesmith_formats::base64;
use serde_json::Value;
use ureq::Proxy;
use x509_parser::certification_request::X509CertificationRequest;
use x509_parser::prelude::FromDer;
use x509_parser::time::ASN1Time;

use super::finding::{Cause, Finding};
use super::network::{SET_CLOCK, no_answer};
use super::node::Node;
use crate::api::{self, Api};
use crate::document::Lookup;
use crate::kubeconfig::{Credential, Kubeconfig};

const EXEC_LIMIT: Duration = Duration::from_secs(7);
const REQUESTS: &str = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
const PAGE: usize = 100;
const MOST_PAGES: usize = 20;

pub(super) fn sign_in(
    node: &Node,
    config: &Kubeconfig,
    proxy: Option<Proxy>,
    passed: &mut Vec<String>,
) -> Result<Api, Finding> {
    let unusable = |why| {
        let fix = match config.exec_command() {
            Some(_) => "install that program, and give the machine an instance profile or identity",
            None => "write the kubeconfig again",
        };
        Cause::Credentials.found("the kubelet cannot get its credential", fix).seen(why)
    };
    let credential = config.credential(&node.kubelet.environment, EXEC_LIMIT).map_err(unusable)?;
    let api = Api::new(config, &credential, proxy).map_err(unusable)?;
    let reply = api.get("/api").map_err(|error| no_answer(&error))?;
    let answer = format!("GET /api with {} gives {}", config.path.display(), reply.status);
    match (reply.status, &credential) {
        (401, _) | (403, Credential::None) => Err(rejected(config, &credential).seen(answer)),
        (500.., _) => {
            let fix = "check the control plane's health";
            Err(Cause::ApiServer.found("the API server is failing", fix).seen(answer))
        }
        _ => {
            passed.push(format!("credentials: those of {} are accepted", config.path.display()));
            Ok(api)
        }
    }
}

fn rejected(config: &Kubeconfig, credential: &Credential) -> Finding {
    match (config.exec_command(), credential) {
        (Some(_), Credential::Token(token)) if token.expose().starts_with("k8s-aws-v1.") => {
            Cause::AccessEntry.found(
                "the cluster does not know this machine's IAM role",
                "`aws eks create-access-entry --type EC2_LINUX --cluster-name NAME --principal-arn \
                 ROLE`, or map the role in `aws-auth`; if it is there, check this machine's clock",
            )
        }
        (Some(command), _) => Cause::Credentials.found(
            format!("the API server rejects what `{command}` prints"),
            "let this machine's identity into the cluster",
        ),
        (None, Credential::Token(token)) => {
            let id = token.expose().split_once('.').map(|(id, _)| id).filter(|id| id.len() == 6);
            let place =
                id.map(|id| format!("look at the Secret kube-system/bootstrap-token-{id}, or "));
            let fix = place.unwrap_or_default() + "give the node a new token";
            Cause::Token.found("the token has expired, or the cluster does not know it", fix)
        }
        (None, Credential::Certificate { chain, .. }) => rejected_certificate(chain),
        (None, Credential::None) => {
            Cause::Credentials.found("the kubeconfig has no credential", "write it again")
        }
    }
}

fn rejected_certificate(chain: &[u8]) -> Finding {
    let fix = "remove the kubelet's kubeconfig and its `pki` folder, and join with a new token";
    let refused = Cause::Credentials.found("the API server rejects the kubelet's certificate", fix);
    let certificates = api::certificates(chain);
    let parsed =
        certificates.first().and_then(|it| x509_parser::parse_x509_certificate(it.der()).ok());
    let Some((_, certificate)) = parsed else { return refused };
    let (from, until) = (certificate.validity().not_before, certificate.validity().not_after);
    let finding = match ASN1Time::now() < from {
        true => Cause::Clock.found("the kubelet's certificate is not valid yet", SET_CLOCK),
        false => refused,
    };
    finding
        .seen(format!("it is from {}, and valid from {from} until {until}", certificate.issuer()))
}

/// For a kubelet that has no client certificate yet.
pub(super) fn client_request(node: &Node, api: &Api) -> Result<(), Finding> {
    let fix = "bind the token's group to `system:certificates.k8s.io:certificatesigningrequests:nodeclient`";
    unanswered(node, api, "kube-apiserver-client-kubelet", "client", fix)
}

/// Without a serving certificate a node is Ready, but `kubectl logs` and `exec` fail.
pub(super) fn serving_request(node: &Node, api: &Api) -> Result<(), Finding> {
    let asks = node.setting("rotate-server-certificates", "serverTLSBootstrap");
    let folder = Path::new(node.kubelet.flag("cert-dir").unwrap_or("/var/lib/kubelet/pki"));
    if asks.as_deref() != Some("true") || folder.join("kubelet-server-current.pem").exists() {
        return Ok(());
    }
    let fix = "have the cluster's approver accept this node's names and addresses";
    unanswered(node, api, "kubelet-serving", "serving", fix)
}

fn unanswered(node: &Node, api: &Api, signer: &str, kind: &str, fix: &str) -> Result<(), Finding> {
    let Some(request) = latest_request(api, signer, &node.name())? else { return Ok(()) };
    if !request.text("/status/certificate").is_empty() {
        return Ok(());
    }
    let name = request.text("/metadata/name");
    let condition = request.list("/status/conditions").last();
    let (state, fix) = match condition.map(|condition| condition.text("/type")) {
        None => ("is pending", format!("`kubectl certificate approve {name}`, or {fix}")),
        Some("Approved") => ("is approved, but not signed", "check the controller manager".into()),
        Some(_) => ("was refused", fix.into()),
    };
    Err(Cause::CertificateRequest
        .found(format!("the request for the kubelet's {kind} certificate {state}"), fix)
        .seen(format!("{name} was made at {}", request.text("/metadata/creationTimestamp")))
        .seen(condition.map_or("", |condition| condition.text("/message"))))
}

fn latest_request(api: &Api, signer: &str, node: &str) -> Result<Option<Value>, Finding> {
    let (subject, mut next) = (format!("system:node:{node}"), String::new());
    let selector = format!("fieldSelector=spec.signerName%3Dkubernetes.io%2F{signer}");
    let mut own = Vec::new();
    for _ in 0..MOST_PAGES {
        let path = format!("{REQUESTS}?{selector}&limit={PAGE}&continue={next}");
        let reply = api.get(&path).map_err(|error| no_answer(&error))?;
        if reply.status == 403 {
            let fix = "bind the token's group to the ClusterRole `system:node-bootstrapper`";
            let summary = "the kubelet may not ask for a certificate";
            return Err(Cause::CertificateRequest
                .found(summary, fix)
                .seen(reply.body.text("/message")));
        }
        let items = reply.body.list("/items").iter();
        own.extend(items.filter(|it| common_name(it).as_ref() == Some(&subject)).cloned());
        next = reply.body.text("/metadata/continue").into();
        if next.is_empty() {
            break;
        }
    }
    Ok(own.into_iter().max_by_key(|it| it.text("/metadata/creationTimestamp").to_owned()))
}

fn common_name(request: &Value) -> Option<String> {
    let text = base64::decode(request.text("/spec/request")).ok()?;
    let (_, pem) = x509_parser::pem::parse_x509_pem(&text).ok()?;
    let (_, parsed) = X509CertificationRequest::from_der(&pem.contents).ok()?;
    let name = parsed.certification_request_info.subject.iter_common_name().next()?;
    name.as_str().ok().map(Into::into)
}
