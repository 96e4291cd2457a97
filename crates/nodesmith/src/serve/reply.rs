//! Responses, with what the log and the metrics say about them.

use std::collections::BTreeSet;
use std::fmt::Display;

use http_body_util::Full;
use hyper::StatusCode;
use hyper::body::Bytes;
use hyper::header::{CONTENT_TYPE, HeaderName, HeaderValue, RETRY_AFTER, X_CONTENT_TYPE_OPTIONS};
use serde::Serialize;

use crate::Diagnostic;

pub(super) const JSON: &str = "application/json";
pub(super) const TEXT: &str = "text/plain; charset=utf-8";
pub(super) const METRICS: &str = "text/plain; version=0.0.4; charset=utf-8";

pub(super) type Response = hyper::Response<Full<Bytes>>;

pub(super) struct Reply {
    pub(super) response: Box<Response>,
    pub(super) outcome: Outcome,
}

/// What came of a request. It cannot hold a client's text, and so no secret.
#[derive(Default, Serialize)]
pub(super) struct Outcome {
    /// The rules that found something.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) rules: BTreeSet<&'static str>,
    /// The webhook's decision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) admitted: Option<bool>,
}

impl Reply {
    pub(super) fn empty(status: StatusCode) -> Self {
        let mut response = Box::<Response>::default();
        *response.status_mut() = status;
        Self { response, outcome: Outcome::default() }
    }

    fn new(status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) -> Self {
        let mut reply = Self::empty(status);
        *reply.response.body_mut() = Full::new(body.into());
        reply.labelled(media_type)
    }

    pub(super) fn text(text: &'static str) -> Self {
        Self::new(StatusCode::OK, TEXT, text)
    }

    pub(super) fn metrics(exposition: String) -> Self {
        Self::new(StatusCode::OK, METRICS, exposition)
    }

    pub(super) fn json(status: StatusCode, value: &impl Serialize) -> Self {
        match serde_json::to_vec(value) {
            Ok(body) => Self::new(status, JSON, body),
            Err(_) => Self::empty(StatusCode::INTERNAL_SERVER_ERROR),
        }
    }

    /// One line of plain text, as AgentBaker's errors are.
    pub(super) fn refusal(status: StatusCode, message: impl Display) -> Self {
        Self::new(status, TEXT, one_line(message) + "\n").with(X_CONTENT_TYPE_OPTIONS, "nosniff")
    }

    pub(super) fn bad_request(message: impl Display) -> Self {
        Self::refusal(StatusCode::BAD_REQUEST, message)
    }

    pub(super) fn busy(message: impl Display) -> Self {
        Self::refusal(StatusCode::SERVICE_UNAVAILABLE, message).with(RETRY_AFTER, "1")
    }

    pub(super) fn labelled(mut self, media_type: &'static str) -> Self {
        self.response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
        self
    }

    /// Adds a header. Text with a control character cannot be one, and is left out.
    pub(super) fn with(mut self, name: HeaderName, text: &str) -> Self {
        if let Ok(value) = HeaderValue::from_bytes(text.as_bytes()) {
            self.response.headers_mut().append(name, value);
        }
        self
    }

    pub(super) fn noting<'d>(mut self, found: impl IntoIterator<Item = &'d Diagnostic>) -> Self {
        self.outcome.rules.extend(found.into_iter().map(|diagnostic| diagnostic.code));
        self
    }
}

pub(super) fn one_line(text: impl Display) -> String {
    text.to_string().replace(char::is_control, " ")
}
