//! The one list of routes, from which both the dispatch and the OpenAPI document come.

use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::api::{Api, admission, agentbaker, v1};
use super::reply::{JSON, Reply, TEXT};
use crate::Checked;

pub(super) struct Route {
    pub(super) path: &'static str,
    pub(super) summary: &'static str,
    pub(super) action: Action,
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    Health,
    Metrics,
    OpenApi,
    /// A `POST` whose body goes to a worker thread.
    Work {
        handler: Handler,
        request: Describe,
        replies: &'static [Answer],
    },
}

/// An `Err` is a reply too, which ends the handler early.
pub(super) type Handler = fn(&Api, &[u8]) -> Result<Reply, Reply>;
pub(super) type Describe = fn(&mut SchemaGenerator) -> Schema;

/// One of a handler's replies in JSON.
pub(super) struct Answer {
    pub(super) status: u16,
    pub(super) meaning: &'static str,
    pub(super) media_type: &'static str,
    pub(super) body: Describe,
}

const fn answer<Body: JsonSchema>(status: u16, meaning: &'static str) -> Answer {
    Answer { status, meaning, media_type: JSON, body: SchemaGenerator::subschema_for::<Body> }
}

const fn like_agentbaker<Body: JsonSchema>() -> Answer {
    Answer { media_type: TEXT, ..answer::<Body>(200, "JSON, labelled as text as AgentBaker does") }
}

const fn work<Request: JsonSchema>(handler: Handler, replies: &'static [Answer]) -> Action {
    Action::Work { handler, request: SchemaGenerator::subschema_for::<Request>, replies }
}

pub(super) static ROUTES: &[Route] = &[
    Route {
        path: "/getnodebootstrapdata",
        summary: "AgentBaker's: a pool's custom data, CSE command and image",
        action: work::<agentbaker::Configuration>(
            agentbaker::bootstrap_data,
            &[like_agentbaker::<agentbaker::NodeBootstrapping>()],
        ),
    },
    Route {
        path: "/getlatestsigimageconfig",
        summary: "AgentBaker's: the newest image of one distro",
        action: work::<agentbaker::ImageRequest>(
            agentbaker::latest_image,
            &[like_agentbaker::<agentbaker::SigImageConfig>()],
        ),
    },
    Route {
        path: "/getdistrosigimageconfig",
        summary: "AgentBaker's: the newest image of every distro",
        action: work::<agentbaker::ImageRequest>(
            agentbaker::all_images,
            &[like_agentbaker::<agentbaker::ImagesByDistro>()],
        ),
    },
    Route {
        path: "/v1/render",
        summary: "Each pool's payload, unless a check finds an error",
        action: work::<v1::Request>(
            v1::render,
            &[
                answer::<v1::Payloads>(200, "The payloads, which may hold secrets"),
                answer::<v1::Faults>(422, "The inputs have errors"),
            ],
        ),
    },
    Route {
        path: "/v1/check",
        summary: "Why a node would not join",
        action: work::<v1::Request>(
            v1::check,
            &[answer::<Checked>(200, "What was found, errors included")],
        ),
    },
    Route {
        path: "/v1/admit",
        summary: "A validating admission webhook for Karpenter's pools and node classes",
        action: work::<admission::Review>(
            admission::review,
            &[answer::<admission::Reviewed>(200, "The decision, whichever it is")],
        ),
    },
    Route { path: "/healthz", summary: "Whether the server answers", action: Action::Health },
    Route { path: "/metrics", summary: "Metrics for Prometheus", action: Action::Metrics },
    Route { path: "/openapi.json", summary: "This document", action: Action::OpenApi },
];

impl Route {
    /// A slash at the end is overlooked here, so that it can be redirected as AgentBaker does.
    pub(super) fn at(path: &str) -> Option<&'static Self> {
        let path = path.strip_suffix('/').unwrap_or(path);
        ROUTES.iter().find(|route| route.path == path)
    }

    pub(super) fn method(&self) -> &'static str {
        if matches!(self.action, Action::Work { .. }) { "POST" } else { "GET" }
    }

    /// Whether it needs no credentials. A kubelet's probe has none.
    pub(super) fn is_open(&self) -> bool {
        matches!(self.action, Action::Health)
    }
}
