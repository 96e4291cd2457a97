//! The one place where connections are opened.

use std::io::ErrorKind;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use nodesmith_model::quoted;
use reqsign_core::time::Timestamp;
use ureq::Agent;
use ureq::http::{self, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig};

use crate::{Environment, Error, Result};

pub(crate) type Request = http::Request<Vec<u8>>;
pub(crate) type Response = http::Response<Vec<u8>>;

const MAX_ANSWER_BYTES: u64 = 64 << 20;
pub(crate) const USER_AGENT: &str = concat!("nodesmith/", env!("CARGO_PKG_VERSION"));

/// An HTTP client that follows no redirect, so that a credential goes only where it is sent.
#[derive(Clone, Debug)]
pub(crate) struct Http {
    remote: Agent,
    /// For metadata services: no proxy, and a short wait, as most machines have none.
    local: Agent,
    is_loopback_only: bool,
}

impl Http {
    /// `bundle` names a file of the certificate authorities to trust.
    pub(crate) fn new(environment: &Environment, bundle: Option<&str>) -> Result<Self> {
        #[allow(deprecated, reason = "the other provider needs a C++ toolchain")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let roots =
            bundle.or(environment.get("SSL_CERT_FILE")).map_or(Ok(RootCerts::WebPki), roots_in)?;
        let tls = TlsConfig::builder().root_certs(roots);
        let tls = tls.unversioned_rustls_crypto_provider(provider).build();
        let agent = |seconds_to_connect| {
            Agent::config_builder()
                .http_status_as_error(false)
                .max_redirects(0)
                .user_agent(USER_AGENT)
                .timeout_connect(Some(Duration::from_secs(seconds_to_connect)))
                .timeout_global(Some(Duration::from_secs(90)))
                .tls_config(tls.clone())
        };
        Ok(Self {
            remote: agent(15).build().into(),
            local: agent(2).proxy(None).build().into(),
            is_loopback_only: environment.get("NODESMITH_LOOPBACK_ONLY").is_some(),
        })
    }

    pub(crate) fn send(&self, request: Request) -> Result<Response> {
        let host = request.uri().host().unwrap_or_default().to_owned();
        if self.is_loopback_only && !is_loopback(&host) {
            let reason = "NODESMITH_LOOPBACK_ONLY is set";
            return Err(Error::unusable(format!("{host} is not contacted: {reason}")));
        }
        let agent = if is_local(&host) { &self.local } else { &self.remote };
        let sent = match *request.method() {
            http::Method::GET | http::Method::DELETE => agent.run(request.map(drop)),
            _ => agent.run(request),
        };
        let answer = sent.and_then(|response| {
            let (parts, body) = response.into_parts();
            let bytes = body.into_with_config().limit(MAX_ANSWER_BYTES).read_to_vec()?;
            Ok(Response::from_parts(parts, bytes))
        });
        answer.map_err(|cause| match cause {
            // How rustls reports a certificate that it does not trust. No retry would mend that.
            ureq::Error::Io(cause) if cause.kind() == ErrorKind::InvalidData => {
                Error::unusable(format!(
                    "no secure connection to {host}: {cause}; name a private CA in SSL_CERT_FILE"
                ))
            }
            cause => Error::Unreachable { host, cause: cause.to_string() },
        })
    }
}

fn roots_in(path: &str) -> Result<RootCerts> {
    let certificate = |item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    };
    let found: Vec<_> = ureq::tls::parse_pem(&read_file(path)?).filter_map(certificate).collect();
    if found.is_empty() {
        return Err(Error::unusable(format!("{path} holds no PEM certificate to trust")));
    }
    Ok(RootCerts::new_with_certs(&found))
}

pub(crate) fn read_file(path: &str) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| Error::unusable(format!("cannot read {path}: {cause}")))
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || address(host).is_some_and(|address| address.is_loopback())
}

fn is_local(host: &str) -> bool {
    is_loopback(host)
        || address(host).is_some_and(|address| match address {
            IpAddr::V4(address) => address.is_link_local(),
            IpAddr::V6(address) => address.segments().starts_with(&[0xfd00, 0xec2]),
        })
}

/// Where a service is: a URL with no query and no final slash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Endpoint {
    url: String,
    /// Its scheme, host and port.
    origin: (String, String, u16),
}

impl Endpoint {
    pub(crate) fn new(url: &str) -> Result<Self> {
        let url = url.trim().trim_end_matches('/');
        let origin = origin_of(url).filter(|_| !url.contains(['?', '#'])).ok_or_else(|| {
            let shown = quoted(url.rsplit('@').next().unwrap_or_default());
            Error::unusable(format!("{shown} is not an endpoint: write it as `https://HOST`"))
        })?;
        Ok(Self { url: url.into(), origin })
    }

    /// An endpoint that may be sent a token or a secret.
    pub(crate) fn secure(url: &str) -> Result<Self> {
        let endpoint = Self::new(url)?;
        let (scheme, host, _) = &endpoint.origin;
        if scheme != "https" && !is_loopback(host) {
            return Err(Error::unusable(format!(
                "{url} would get credentials in clear: use https"
            )));
        }
        Ok(endpoint)
    }

    pub(crate) fn join(&self, path: &str) -> String {
        format!("{}{path}", self.url)
    }

    /// Whether `url` is on this endpoint's scheme, host and port.
    pub(crate) fn serves(&self, url: &str) -> bool {
        origin_of(url).as_ref() == Some(&self.origin)
    }
}

fn origin_of(url: &str) -> Option<(String, String, u16)> {
    let uri: Uri = url.parse().ok()?;
    let authority = uri.authority().filter(|authority| !authority.as_str().contains('@'))?;
    let usual_port = match uri.scheme_str()? {
        "https" => 443,
        "http" => 80,
        _ => return None,
    };
    let port = authority.port_u16().unwrap_or(usual_port);
    Some((uri.scheme_str()?.into(), authority.host().to_ascii_lowercase(), port))
}

pub(crate) fn finish(builder: http::request::Builder, body: Vec<u8>) -> Result<Request> {
    builder.body(body).map_err(|cause| Error::unusable(format!("cannot make a request: {cause}")))
}

/// Text as one segment of a path.
pub(crate) fn segment(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

pub(crate) fn header<'r>(response: &'r Response, name: &str) -> Option<&'r str> {
    response.headers().get(name)?.to_str().ok()
}

/// How long the service asks to be left alone, given in seconds or as a date.
pub(crate) fn retry_after(response: &Response) -> Option<Duration> {
    let text = header(response, "retry-after")?.trim();
    text.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = Timestamp::parse_rfc2822(text).ok()?.as_system_time();
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}

/// A JSON answer, or null if it is none.
pub(crate) fn json(response: &Response) -> serde_json::Value {
    serde_json::from_slice(response.body()).unwrap_or_default()
}

/// The text at a JSON pointer, unless it is empty.
pub(crate) fn text_at<'v>(value: &'v serde_json::Value, pointer: &str) -> Option<&'v str> {
    value.pointer(pointer)?.as_str().filter(|text| !text.is_empty())
}

/// The list at a JSON pointer, or an empty one.
pub(crate) fn items_at<'v>(value: &'v serde_json::Value, pointer: &str) -> &'v [serde_json::Value] {
    value.pointer(pointer).and_then(|list| list.as_array()).map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_serves_only_its_own_scheme_host_and_port() {
        let endpoint = Endpoint::secure("https://arm.example/").unwrap();
        assert!(endpoint.serves("https://ARM.example:443/next?page=2"));
        for other in [
            "http://arm.example/",
            "https://arm.example:444/",
            "https://arm.example.test/",
            "https://arm.example@other.example/",
            "https://me@arm.example/",
            "//arm.example/",
        ] {
            assert!(!endpoint.serves(other), "{other}");
        }
    }

    #[test]
    fn plain_http_is_secure_only_on_this_machine() {
        assert!(Endpoint::secure("http://127.0.0.1:1").is_ok());
        assert!(Endpoint::secure("http://[::1]:1").is_ok());
        assert!(Endpoint::secure("http://127.0.0.1.example").is_err());
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let asked = |text: &str| {
            retry_after(
                &http::Response::builder().header("Retry-After", text).body(vec![]).unwrap(),
            )
        };
        assert_eq!(asked("7"), Some(Duration::from_secs(7)));
        assert_eq!(asked("Wed, 21 Oct 2015 07:28:00 GMT"), Some(Duration::ZERO));
        assert_eq!(asked("soon"), None);
    }
}
