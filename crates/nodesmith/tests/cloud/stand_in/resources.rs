//! Resource Manager: resources, pages of them and long-running operations.

use serde_json::{Value, json};

use super::{CLUSTER, SUBSCRIPTION, State, cluster, error};
use crate::server::{Answer, Request};

const PAGE: usize = 2;
const VERSIONS: [(&str, &str); 3] = [
    ("microsoft.compute", "2024-07-01"),
    ("microsoft.containerservice", "2024-09-01"),
    ("microsoft.network", "2024-05-01"),
];

pub(super) struct Operation {
    id: String,
    is_deletion: bool,
    /// Time passes by requests, so an operation ends whether or not anyone watches it.
    requests_left: u8,
    error: Option<&'static str>,
}

impl State {
    pub(super) fn manage(&mut self, request: &Request) -> Answer {
        let token = request.header("authorization").strip_prefix("Bearer ").unwrap_or_default();
        if !self.tokens.contains(token) {
            return error(401, "ExpiredAuthenticationToken", "the token is not valid");
        }
        let id = request.path().to_lowercase();
        let Some((scope, below)) = id.split_once("/providers/") else {
            return error(404, "NotFound", &id);
        };
        let parts: Vec<_> = below.split('/').collect();
        if !scope.starts_with(&format!("/subscriptions/{SUBSCRIPTION}")) {
            return error(404, "SubscriptionNotFound", scope);
        }
        if !VERSIONS.contains(&(parts[0], request.query("api-version").as_str())) {
            return error(400, "InvalidApiVersionParameter", &request.target);
        }
        self.pass_time();
        match (request.method.as_str(), &parts[1..]) {
            ("GET", [way @ ("operations" | "operationresults"), number]) => {
                self.operation(way, number)
            }
            ("GET", [_]) => self.page(scope, below, request),
            ("GET", _) => self
                .resources
                .get(&id)
                .map_or(error(404, "ResourceNotFound", &id), |it| Answer::new(200, it)),
            ("POST", _) if id == format!("{CLUSTER}/listClusterUserCredential").to_lowercase() => {
                Answer::new(200, cluster::credentials())
            }
            ("PUT", [.., kind, _]) => self.put(kind, &id, request),
            ("DELETE", [.., _, _]) => self.delete(&id, request),
            _ => error(405, "MethodNotAllowed", &id),
        }
    }

    fn page(&self, scope: &str, kind: &str, request: &Request) -> Answer {
        let is_member = |id: &str| {
            id.starts_with(&format!("{scope}/"))
                && id.rsplit_once('/').unwrap().0.ends_with(&format!("/providers/{kind}"))
        };
        let all: Vec<_> =
            self.resources.iter().filter(|(id, _)| is_member(id)).map(|(_, it)| it).collect();
        let start = request.query("$skiptoken").parse().unwrap_or(0);
        let first = request.target.split('&').next().unwrap();
        let next = (start + PAGE < all.len())
            .then(|| format!("{}{first}&%24skiptoken={}", self.links, start + PAGE));
        Answer::new(
            200,
            json!({"value": all.iter().skip(start).take(PAGE).collect::<Vec<_>>(), "nextLink": next}),
        )
    }

    fn put(&mut self, kind: &str, id: &str, request: &Request) -> Answer {
        let body = serde_json::from_str::<Value>(&request.body).ok();
        let Some(mut body) = body.filter(|_| request.header("content-type") == "application/json")
        else {
            return error(415, "UnsupportedMediaType", "send JSON");
        };
        // Only the specification of VMs has this header.
        let exists = self.resources.contains_key(id);
        if exists && kind == "virtualmachines" && request.header("if-none-match") == "*" {
            return error(412, "PreconditionFailed", "the VM exists");
        }
        if self.is_busy(id) {
            return error(409, "AnotherOperationInProgress", id);
        }
        if let Some(refusal) = self.fault_in(kind, id, &body) {
            return refusal;
        }
        body["id"] = request.path().into();
        body["name"] = request.path().rsplit('/').next().into();
        body["properties"]["provisioningState"] = "Creating".into();
        body["properties"].as_object_mut().unwrap().remove("protectedSettings");
        body.pointer_mut("/properties/osProfile")
            .map(|it| it.as_object_mut().unwrap().remove("customData"));
        self.replaced.extend(self.resources.insert(id.into(), body.clone()).map(|_| id.into()));
        let failure =
            self.failing.filter(|(ending, _)| id.ends_with(ending)).map(|(_, message)| message);
        self.begin(id, failure, request, Answer::new(if exists { 200 } else { 201 }, body))
    }

    fn delete(&mut self, id: &str, request: &Request) -> Answer {
        if self.user_of(id).is_some() {
            return error(400, "NicInUse", id);
        }
        let Some(resource) = self.resources.get_mut(id) else { return Answer::new(204, "") };
        resource["properties"]["provisioningState"] = "Deleting".into();
        // A deletion preempts whatever else is under way.
        for operation in
            self.operations.iter_mut().filter(|it| it.requests_left > 0 && !it.is_deletion)
        {
            if operation.id == id || operation.id.starts_with(&format!("{id}/")) {
                (operation.requests_left, operation.error) = (0, Some("preempted"));
            }
        }
        self.begin(id, None, request, Answer::new(202, ""))
    }

    fn is_busy(&self, id: &str) -> bool {
        self.operations.iter().any(|it| it.id == id && it.requests_left > 0)
    }

    fn begin(
        &mut self,
        id: &str,
        error: Option<&'static str>,
        request: &Request,
        answer: Answer,
    ) -> Answer {
        let is_deletion = request.method == "DELETE";
        let (header, way) = if is_deletion {
            ("Location", "operationResults")
        } else {
            ("Azure-AsyncOperation", "operations")
        };
        let (provider, version) =
            VERSIONS.iter().find(|(provider, _)| id.contains(provider)).unwrap();
        let url = format!(
            "{}/subscriptions/{SUBSCRIPTION}/providers/{provider}/{way}/{}?api-version={version}",
            self.links,
            self.operations.len()
        );
        self.operations.push(Operation { id: id.into(), is_deletion, requests_left: 2, error });
        answer.with(header, &url).with("Retry-After", "0")
    }

    fn operation(&self, way: &str, number: &str) -> Answer {
        let operation = &self.operations[number.parse::<usize>().unwrap()];
        let answer = match (way, operation.requests_left, operation.error) {
            ("operationresults", 0, _) => Answer::new(204, ""),
            ("operationresults", ..) => Answer::new(202, ""),
            (_, 1.., _) => Answer::new(200, json!({"status": "InProgress"})),
            (_, _, None) => Answer::new(200, json!({"status": "Succeeded"})),
            (_, _, Some(message)) => Answer::new(
                200,
                json!({"status": "Failed", "error": {"code": "ProvisioningError", "message": message}}),
            ),
        };
        answer.with("Retry-After", "0")
    }

    pub(crate) fn pass_time(&mut self) {
        for operation in self.operations.iter_mut().filter(|it| it.requests_left > 0) {
            operation.requests_left -= 1;
            let resource =
                self.resources.get_mut(&operation.id).filter(|_| operation.requests_left == 0);
            let Some(resource) = resource else { continue };
            resource["properties"]["provisioningState"] =
                operation.error.map_or("Succeeded", |_| "Failed").into();
            if operation.is_deletion {
                let attached =
                    resource["properties"]["networkProfile"]["networkInterfaces"][0].clone();
                if attached["properties"]["deleteOption"] == "Delete" {
                    self.resources.remove(&attached["id"].as_str().unwrap().to_lowercase());
                }
                self.resources.retain(|id, _| {
                    *id != operation.id && !id.starts_with(&format!("{}/", operation.id))
                });
            }
        }
    }
}
