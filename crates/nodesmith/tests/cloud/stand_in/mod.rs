//! A strict stand-in for Azure's login, metadata and Resource Manager endpoints.

mod bodies;
mod cluster;
mod login;
mod resources;

use std::collections::{BTreeMap, HashSet};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use serde_json::{Value, json};

pub(crate) use self::cluster::{CLUSTER, GROUP, KUBECONFIG_TOKEN, SUBSCRIPTION};
pub(crate) use self::login::{AUDIENCE, CLIENT, FEDERATED_TOKEN, SECRET, TENANT};
use crate::sandbox::{Ran, Sandbox, example};
use crate::server::{self, Answer, Request, Server};

pub(crate) const BOOTSTRAP_TOKEN: &str = "abcdef.0123456789abcdef";

/// What goes wrong with one request.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    /// 429, with this many seconds in `Retry-After`.
    Throttle(u8),
    /// This status, before the request has its effect.
    Refuse(u16),
    /// 500, after it has.
    FailAfter,
    HangUpBefore,
    HangUpAfter,
    /// Every token so far expires.
    Expire,
    /// The program gets this signal, after the request has had its effect.
    Signal(&'static str),
}

type Faults = Box<dyn FnMut(&mut State, &Request) -> Option<Fault> + Send>;

#[derive(Default)]
pub(crate) struct State {
    url: String,
    /// What links to pages and operations start with.
    pub(crate) links: String,
    tokens: HashSet<String>,
    /// The key that signs the application's assertions, as DER.
    pub(crate) public_key: Vec<u8>,
    /// By their ids in lower case.
    pub(crate) resources: BTreeMap<String, Value>,
    operations: Vec<resources::Operation>,
    /// A resource whose id ends like this fails to provision, with this message.
    pub(crate) failing: Option<(&'static str, &'static str)>,
    /// Each request, with the time of its arrival.
    pub(crate) log: Vec<(Instant, Request)>,
    /// Each `PUT` that replaced a resource.
    pub(crate) replaced: Vec<String>,
    pub(crate) faults: Option<Faults>,
    program: u32,
}

pub(crate) struct Azure {
    pub(crate) server: Server,
    state: Arc<Mutex<State>>,
}

impl Azure {
    pub(crate) fn start() -> Self {
        Self::start_with(None)
    }

    pub(crate) fn start_with(tls: Option<Arc<rustls::ServerConfig>>) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        let server = server::serve(tls, move |request| shared.lock().unwrap().receive(request));
        let azure = Self { server, state };
        azure.reset();
        azure
    }

    /// Back to a subscription with one cluster.
    pub(crate) fn reset(&self) {
        let (url, links) = (self.server.url.clone(), self.server.url.clone());
        *self.state() = State { url, links, resources: cluster::resources(), ..State::default() };
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(crate) fn inject(
        &self,
        faults: impl FnMut(&mut State, &Request) -> Option<Fault> + Send + 'static,
    ) {
        self.state().faults = Some(Box::new(faults));
    }

    /// A sandbox with `azure.json`, `pool.yaml`, `token` and the `cluster.json` that `facts` prints.
    pub(crate) fn sandbox(&self) -> Sandbox {
        let sandbox = Sandbox::new(&self.server.url);
        configure(&sandbox, json!({}));
        sandbox.write("pool.yaml", example("aks/karpenter.yaml"));
        sandbox.write("token", format!("{BOOTSTRAP_TOKEN}\r\n"));
        sandbox.write(
            "cluster.json",
            sandbox.run("facts aks shop --cloud-config azure.json").exits(0).out,
        );
        self.reset();
        sandbox
    }

    /// Launches the sandbox's pool so that a [`Fault::Signal`] can reach the program.
    pub(crate) fn launch(&self, sandbox: &Sandbox, options: &str) -> Ran {
        let line = "launch pool.yaml --cluster cluster.json --bootstrap-token-file token --cloud-config azure.json";
        let mut state = self.state();
        let child = sandbox.command(&format!("{line} {options}")).spawn().unwrap();
        state.program = child.id();
        drop(state);
        child.wait_with_output().unwrap().into()
    }

    /// The interfaces, VMs and extensions that the cluster did not start with, as in
    /// `virtualmachines/NAME`.
    pub(crate) fn made(&self) -> Vec<String> {
        let (state, original) = (self.state(), cluster::resources());
        let new = state.resources.keys().filter(|id| !original.contains_key(*id));
        new.map(|id| id.splitn(8, '/').last().unwrap().into()).collect()
    }

    /// Each request that could change something.
    pub(crate) fn writes(&self) -> Vec<Request> {
        let state = self.state();
        let all = state.log.iter().map(|(_, request)| request.clone());
        all.filter(|it| ["PUT", "PATCH", "DELETE"].contains(&it.method.as_str())).collect()
    }
}

/// Writes an `azure.json` for a client secret, with some keys replaced.
pub(crate) fn configure(sandbox: &Sandbox, changes: Value) {
    let mut config = json!({
        "tenantId": TENANT, "subscriptionId": SUBSCRIPTION, "aadClientId": CLIENT, "aadClientSecret": SECRET,
        "cloudProviderBackoff": true, "cloudProviderBackoffDuration": 0,
    });
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    sandbox.write("azure.json", config);
}

fn error(status: u16, code: &str, message: &str) -> Answer {
    Answer::new(status, json!({"error": {"code": code, "message": message}}))
}

impl State {
    fn receive(&mut self, request: &Request) -> Option<Answer> {
        self.log.push((Instant::now(), request.clone()));
        let mut faults = self.faults.take();
        let fault = faults.as_mut().and_then(|choose| choose(self, request));
        self.faults = faults;
        match fault {
            Some(Fault::Throttle(seconds)) => {
                return Some(
                    error(429, "TooManyRequests", "slow down")
                        .with("Retry-After", &seconds.to_string()),
                );
            }
            Some(Fault::Refuse(status)) => return Some(error(status, "Injected", "not now")),
            Some(Fault::HangUpBefore) => return None,
            Some(Fault::Expire) => self.tokens.clear(),
            _ => {}
        }
        let answer = self.log_in(request).unwrap_or_else(|| self.manage(request));
        match fault {
            Some(Fault::FailAfter) => Some(error(500, "InternalServerError", "lost")),
            Some(Fault::HangUpAfter) => None,
            Some(Fault::Signal(name)) => {
                let kill = format!("kill -s {name} {}", self.program);
                assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
                Some(answer)
            }
            _ => Some(answer),
        }
    }
}
