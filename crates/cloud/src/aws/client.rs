//! Signed calls to EC2, EKS, IAM and SSM.

use std::sync::Arc;

use reqsign_aws_v4::RequestSigner;
use reqsign_core::SignRequest;
use serde_json::{Value, json};
use ureq::http::{Method, Request};

use super::credentials::{Chain, Settings};
use crate::host::{from_library, sha256};
use crate::http::{self, Endpoint, Http, Response, items_at, text_at};
use crate::pace::{Backoff, Limiter};
use crate::{Environment, Error, Interrupt, Result, refusal, xml};

/// The parameters of a query request.
pub(super) type Form = Vec<(String, String)>;

pub(super) fn form<const N: usize>(pairs: [(&str, &str); N]) -> Form {
    pairs.map(|(name, value)| (name.into(), value.into())).into()
}

/// `Filter.N` parameters that must all match.
pub(super) fn filters<'f>(all: impl IntoIterator<Item = (&'f str, &'f str)>) -> Form {
    let filter = |((name, value), n): ((&str, &str), u32)| {
        form([(&format!("Filter.{n}.Name"), name), (&format!("Filter.{n}.Value.1"), value)])
    };
    all.into_iter().zip(1..).flat_map(filter).collect()
}

/// A client for one region. Its clones share the credentials and the rate limits.
#[derive(Clone)]
pub struct Aws {
    shared: Arc<Shared>,
    interrupt: Interrupt,
}

struct Shared {
    http: Http,
    settings: Settings,
    chain: Chain,
    region: String,
    backoff: Backoff,
    /// Within the buckets that EC2 gives a new account.
    reads: Limiter,
    writes: Limiter,
}

impl Aws {
    /// Reads the profile. Credentials are fetched with the first request.
    ///
    /// # Errors
    ///
    /// If the profile is absent or faulty, or if nothing names a region.
    pub fn connect(
        environment: &Environment,
        profile: Option<&str>,
        region: Option<&str>,
    ) -> Result<Self> {
        let settings = Settings::load(environment, profile, region)?;
        let is_plain =
            |region: &&str| region.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
        let region = (settings.profile.region().filter(is_plain)).ok_or_else(|| {
            Error::unusable("name a region such as us-west-2 with `--region` or AWS_REGION")
        })?;
        let http = Http::new(environment, settings.get("AWS_CA_BUNDLE", "ca_bundle"))?;
        let attempts =
            settings.get("AWS_MAX_ATTEMPTS", "max_attempts").map_or(Ok(6), str::parse::<u32>);
        let attempts =
            attempts.map_err(|_| Error::unusable("AWS_MAX_ATTEMPTS must be a number"))?;
        let shared = Shared {
            chain: Chain::new(&settings, http.clone())?,
            region: region.into(),
            backoff: Backoff {
                retries: attempts.saturating_sub(1),
                first_seconds: 0.25,
                factor: 2.0,
                jitter: 1.0,
            },
            reads: Limiter::new(20.0, 100),
            writes: Limiter::new(2.0, 5),
            http,
            settings,
        };
        Ok(Self { shared: Arc::new(shared), interrupt: Interrupt::default() })
    }

    /// The region that requests go to.
    pub fn region(&self) -> &str {
        &self.shared.region
    }

    pub(super) fn until(&self, interrupt: &Interrupt) -> Self {
        Self { interrupt: interrupt.clone(), ..self.clone() }
    }

    /// A `command` of the AWS CLI, for the same region and profile.
    pub(super) fn cli(&self, command: &[&str]) -> Vec<String> {
        let profile = self.shared.settings.environment.get("AWS_PROFILE");
        let options = [Some(["--region", self.region()]), profile.map(|name| ["--profile", name])];
        let words =
            ["aws"].iter().chain(command).copied().chain(options.into_iter().flatten().flatten());
        words.map(Into::into).collect()
    }

    pub(super) fn ec2(&self, action: &str, parameters: &Form) -> Result<Value> {
        self.query("ec2", "2016-11-15", action, parameters)
    }

    pub(super) fn iam(&self, action: &str, parameters: &Form) -> Result<Value> {
        self.query("iam", "2010-05-08", action, parameters)
    }

    /// The items under `pointer` of every page.
    pub(super) fn ec2_list(
        &self,
        action: &str,
        parameters: &Form,
        pointer: &str,
    ) -> Result<Vec<Value>> {
        let (mut items, mut token) = (Vec::new(), None::<String>);
        loop {
            let next = token.iter().map(|token| ("NextToken".into(), token.clone()));
            let page = self.ec2(action, &parameters.iter().cloned().chain(next).collect())?;
            items.extend_from_slice(items_at(&page, pointer));
            match text_at(&page, "/nextToken") {
                Some(next) if Some(next) != token.as_deref() => token = Some(next.into()),
                Some(_) => return Err(Error::lacks("a last page")),
                None => return Ok(items),
            }
        }
    }

    pub(super) fn parameter(&self, name: &str) -> Result<String> {
        let headers = [
            ("content-type", "application/x-amz-json-1.1"),
            ("x-amz-target", "AmazonSSM.GetParameter"),
        ];
        let (action, body) = (format!("reading {name}"), json!({"Name": name}).to_string());
        let answer = http::json(&self.send("ssm", &action, "/", &headers, Some(&body))?);
        text_at(&answer, "/Parameter/Value").map(Into::into).ok_or_else(|| Error::lacks("a value"))
    }

    pub(super) fn cluster(&self, name: &str) -> Result<Value> {
        let path = format!("/clusters/{}", http::segment(name));
        Ok(http::json(&self.send("eks", "DescribeCluster", &path, &[], None)?))
    }

    fn query(
        &self,
        service: &str,
        version: &str,
        action: &str,
        parameters: &Form,
    ) -> Result<Value> {
        let body = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("Action", action), ("Version", version)])
            .extend_pairs(parameters)
            .finish();
        let headers = [("content-type", "application/x-www-form-urlencoded; charset=utf-8")];
        let response = self.send(service, action, "/", &headers, Some(&body))?;
        xml::parse(response.body()).ok_or_else(|| Error::lacks("well-formed XML"))
    }

    fn send(
        &self,
        service: &str,
        action: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: Option<&str>,
    ) -> Result<Response> {
        let Shared { http, chain, backoff, reads, writes, .. } = &*self.shared;
        let (endpoint, region) = self.endpoint(service)?;
        let is_write = service == "ec2" && !action.starts_with("Describe");
        let attempt = |is_stale| {
            if is_write { writes } else { reads }.wait(&self.interrupt)?;
            let request = Request::builder()
                .method(if body.is_some() { Method::POST } else { Method::GET })
                .uri(endpoint.join(path))
                .header("x-amz-content-sha256", sha256(body.unwrap_or_default()));
            let request = headers
                .iter()
                .fold(request, |request, (name, value)| request.header(*name, *value));
            let (mut parts, body) =
                http::finish(request, body.unwrap_or_default().into())?.into_parts();
            let (signer, credential) =
                (RequestSigner::new(service, region), chain.credential(is_stale)?);
            pollster::block_on(signer.sign_request(
                &chain.context,
                &mut parts,
                Some(&credential),
                None,
            ))
            .map_err(|error| from_library(&error))?;
            refusal::check(action, http.send(Request::from_parts(parts, body))?)
        };
        backoff.run(&self.interrupt, || match attempt(false) {
            Err(error) if error.code().contains("Expired") => attempt(true),
            outcome => outcome,
        })
    }

    /// A service's endpoint, and the region that it is signed for.
    fn endpoint(&self, service: &str) -> Result<(Endpoint, &str)> {
        let settings = &self.shared.settings;
        let (host, region) = usual_host(service, self.region());
        let variables =
            [format!("AWS_ENDPOINT_URL_{}", service.to_uppercase()), "AWS_ENDPOINT_URL".into()];
        let is_set = variables.iter().any(|name| settings.environment.get(name).is_some());
        let is_on = |variable, key| {
            settings.get(variable, key).is_some_and(|it| it.eq_ignore_ascii_case("true"))
        };
        // These choose other hosts in AWS's own tools, so the usual one would be the wrong one.
        let is_moved = settings.profile.get("services").is_some()
            || is_on("AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint")
            || is_on("AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint");
        if is_moved && !is_set {
            return Err(Error::unusable(format!(
                "`services`, FIPS and dual-stack settings are not read: name the host in {}",
                variables.join(" or ")
            )));
        }
        let usual = || Endpoint::new(&format!("https://{host}"));
        Ok((settings.endpoint(service)?.map_or_else(usual, Ok)?, region))
    }
}

/// IAM has one host for a whole partition.
fn usual_host<'r>(service: &str, region: &'r str) -> (String, &'r str) {
    let (suffix, iam, iam_region) = match region {
        _ if region.starts_with("cn-") => ("amazonaws.com.cn", "iam.cn-north-1", "cn-north-1"),
        _ if region.starts_with("us-gov-") => ("amazonaws.com", "iam.us-gov", "us-gov-west-1"),
        _ if region.starts_with("eusc-") => {
            ("amazonaws.eu", "iam.eusc-de-east-1", "eusc-de-east-1")
        }
        _ => ("amazonaws.com", "iam", "us-east-1"),
    };
    match service {
        "iam" => (format!("{iam}.{suffix}"), iam_region),
        _ => (format!("{service}.{region}.{suffix}"), region),
    }
}
