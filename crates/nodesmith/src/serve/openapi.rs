//! The OpenAPI document, made from the routes and their types.

use std::sync::LazyLock;

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use super::reply::{JSON, METRICS, TEXT};
use super::routes::{Action, ROUTES, Route};
use crate::Severity;

pub(super) static DOCUMENT: LazyLock<Value> = LazyLock::new(document);

const ACCESS_REFUSALS: &[(u16, &str)] = &[
    (401, "The server requires a bearer token"),
    (403, "The server requires a client certificate"),
];
const WORK_REFUSALS: &[(u16, &str)] = &[
    (400, "The request is faulty"),
    (408, "The body did not arrive in time"),
    (413, "The body is too large"),
    (503, "The server is at one of its limits: try again"),
];

/// A field with a default is optional in a request and present in a reply, so each has its schemas.
struct Generators {
    requests: SchemaGenerator,
    replies: SchemaGenerator,
}

fn document() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut generators = Generators {
        requests: settings.clone().for_deserialize().into_generator(),
        replies: settings.for_serialize().into_generator(),
    };
    let item = |route: &Route| {
        let item = json!({route.method().to_lowercase(): operation(route, &mut generators)});
        (route.path.to_owned(), item)
    };
    let paths: Map<_, _> = ROUTES.iter().map(item).collect();
    let mut schemas = generators.requests.take_definitions(true);
    schemas.extend(generators.replies.take_definitions(true));
    json!({
        "openapi": "3.1.0",
        "info": {"title": "nodesmith", "version": env!("CARGO_PKG_VERSION")},
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    })
}

fn operation(route: &Route, generators: &mut Generators) -> Map<String, Value> {
    let text = || json_schema!({"type": "string"});
    let plain = |&(status, meaning): &(u16, &str)| response(status, meaning, TEXT, text());
    let mut operation = Map::new();
    let mut responses: Map<_, _> = match route.action {
        Action::Health => [plain(&(200, "It does"))].into_iter().collect(),
        Action::Metrics => [response(200, "The metrics", METRICS, text())].into_iter().collect(),
        Action::OpenApi => {
            let document = json_schema!({"type": "object"});
            [response(200, "The document", JSON, document)].into_iter().collect()
        }
        Action::Work { request, replies, .. } => {
            let content = json!({JSON: {"schema": request(&mut generators.requests)}});
            operation.insert("requestBody".into(), json!({"required": true, "content": content}));
            let replies = replies.iter().map(|it| {
                response(it.status, it.meaning, it.media_type, (it.body)(&mut generators.replies))
            });
            replies.chain(WORK_REFUSALS.iter().map(plain)).collect()
        }
    };
    if !route.is_open() {
        responses.extend(ACCESS_REFUSALS.iter().map(plain));
        operation.insert("security".into(), json!([{}, {"token": []}]));
    }
    let name = route.path.rsplit('/').next().and_then(|last| last.split('.').next());
    operation.insert("operationId".into(), json!(name));
    operation.insert("summary".into(), json!(route.summary));
    operation.insert("responses".into(), responses.into());
    operation
}

fn response(status: u16, meaning: &str, media_type: &str, schema: Schema) -> (String, Value) {
    let content = json!({media_type: {"schema": schema}});
    (status.to_string(), json!({"description": meaning, "content": content}))
}

pub(crate) fn severity_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "enum": Severity::ALL})
}
