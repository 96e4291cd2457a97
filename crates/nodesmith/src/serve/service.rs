//! One request's way: access, routing, limits, the work, and the record of it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use hyper::body::Incoming;
use hyper::header::{ALLOW, AUTHORIZATION, CONNECTION, LOCATION, WWW_AUTHENTICATE};
use hyper::{Request, StatusCode};
use serde::Serialize;
use serde_json::json;
use tokio::sync::{Semaphore, oneshot};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::api::Api;
use super::body::Bodies;
use super::credentials::{Credentials, Renewing};
use super::log::Log;
use super::metrics::Metrics;
use super::reply::{Outcome, Reply, Response};
use super::routes::{Action, Handler, Route};
use super::{Error, Limits, Settings, openapi};

pub(super) struct Service {
    pub(super) limits: Limits,
    pub(super) log: Log,
    pub(super) metrics: Metrics,
    api: Arc<Api>,
    credentials: Renewing,
    bodies: Bodies,
    /// A permit for each request that is being worked on or waits for that.
    places: Arc<Semaphore>,
}

#[derive(Clone, Copy)]
pub(super) struct Client {
    pub(super) peer: SocketAddr,
    /// Whether it has shown a certificate from one of the client authorities.
    pub(super) is_certified: bool,
}

/// A request's line in the log. No text of the request is in it, not even its path.
#[derive(Serialize)]
struct Record<'r> {
    route: &'static str,
    status: u16,
    seconds: f64,
    peer: SocketAddr,
    #[serde(flatten)]
    outcome: &'r Outcome,
}

impl Service {
    pub(super) fn new(settings: &Settings, log: Log) -> Result<Self, Error> {
        Ok(Self {
            limits: settings.limits,
            log,
            metrics: Metrics::default(),
            api: Arc::new(Api::new(settings)),
            credentials: Renewing::new(settings)?,
            bodies: Bodies::new(settings.limits),
            places: Arc::new(Semaphore::new(settings.limits.requests.into())),
        })
    }

    pub(super) fn credentials(&self) -> Arc<Credentials> {
        self.credentials.current()
    }

    pub(super) fn renew_credentials(&self) {
        let Some(renewed) = self.credentials.renew() else { return };
        self.metrics.count_renewal(renewed.is_ok());
        match renewed {
            Ok(()) => self.log.info("credentials renewed", ()),
            Err(error) => self.log.warn("credentials kept", json!({"error": error.to_string()})),
        }
    }

    pub(super) fn announce(&self, address: SocketAddr) {
        let has_tls = self.credentials().tls.is_some();
        let version = env!("CARGO_PKG_VERSION");
        self.log.info("listening", json!({"address": address, "tls": has_tls, "version": version}));
        if !has_tls && !address.ip().is_loopback() {
            let help = "payloads hold secrets: pass `--tls-cert` and `--tls-key`";
            self.log.warn("other machines are served without TLS", json!({"help": help}));
        }
    }

    pub(super) async fn answer(&self, request: Request<Incoming>, client: Client) -> Response {
        let started = Instant::now();
        let route = Route::at(request.uri().path());
        let is_probe = route.is_some_and(Route::is_open);
        let (Ok(reply) | Err(reply)) = match route {
            Some(route) => self.follow(route, request, client).await,
            None => Err(Reply::refusal(StatusCode::NOT_FOUND, "404 page not found")),
        };
        let Reply { response, outcome } = reply;
        let (route, status) = (route.map_or("other", |it| it.path), response.status().as_u16());
        let seconds = started.elapsed().as_secs_f64();
        self.metrics.count_request(route, status, seconds, outcome.admitted);
        if !is_probe {
            let record = Record { route, status, seconds, peer: client.peer, outcome: &outcome };
            self.log.info("request", record);
        }
        *response
    }

    async fn follow(
        &self,
        route: &Route,
        request: Request<Incoming>,
        client: Client,
    ) -> Result<Reply, Reply> {
        if request.method() != route.method() {
            return Err(Reply::empty(StatusCode::METHOD_NOT_ALLOWED).with(ALLOW, route.method()));
        }
        if request.uri().path() != route.path {
            return Err(Reply::empty(StatusCode::MOVED_PERMANENTLY).with(LOCATION, route.path));
        }
        if !route.is_open() {
            self.authorise(&request, client)?;
        }
        match route.action {
            Action::Health => Ok(Reply::text("")),
            Action::Metrics => {
                let free = self.places.available_permits();
                let working = usize::from(self.limits.requests).saturating_sub(free);
                Ok(Reply::metrics(self.metrics.exposition(working, self.log.dropped())))
            }
            Action::OpenApi => Ok(Reply::json(StatusCode::OK, &*openapi::DOCUMENT)),
            Action::Work { handler, .. } => self.work(handler, request.into_body()).await,
        }
    }

    fn authorise(&self, request: &Request<Incoming>, client: Client) -> Result<(), Reply> {
        let credentials = self.credentials();
        if credentials.needs_certificate && !client.is_certified {
            let message = "this server requires a client certificate";
            return Err(Reply::refusal(StatusCode::FORBIDDEN, message));
        }
        if !credentials.accepts(request.headers().get(AUTHORIZATION)) {
            let message = "this server requires one of its tokens in `Authorization: Bearer TOKEN`";
            let refusal = Reply::refusal(StatusCode::UNAUTHORIZED, message);
            return Err(refusal.with(WWW_AUTHENTICATE, "Bearer"));
        }
        Ok(())
    }

    /// A request takes its place only once its body is there, so slow clients keep nobody out.
    async fn work(&self, handler: Handler, body: Incoming) -> Result<Reply, Reply> {
        let body = self.bodies.read(body).await.map_err(|it| it.with(CONNECTION, "close"))?;
        let place = Arc::clone(&self.places).try_acquire_owned().map_err(|_| {
            Reply::busy(format!(
                "the limit of {} requests at once is reached",
                self.limits.requests
            ))
        })?;
        let (api, (sender, receiver)) = (Arc::clone(&self.api), oneshot::channel());
        spawn_blocking(move || {
            if !sender.is_closed() {
                let reply = handler(&api, &body);
                drop((body, place));
                drop(sender.send(reply));
            }
        });
        let time = self.limits.time;
        let done = timeout(time, receiver).await;
        done.map_err(|_| Reply::busy(format!("there is no answer within the limit of {time:?}")))?
            .map_err(|_| Reply::empty(StatusCode::INTERNAL_SERVER_ERROR))?
    }
}
