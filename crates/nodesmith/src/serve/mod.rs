//! The HTTP service: AgentBaker's API, `render` and `check`, and a Kubernetes admission webhook.
//!
//! One thread moves bytes, and a thread for each core does the work. The handlers in `api` are plain
//! functions from a body to a reply, over a library that does no I/O.

mod api;
mod body;
mod connections;
mod credentials;
mod log;
mod metrics;
mod openapi;
mod reply;
mod routes;
mod service;

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

pub(crate) use self::openapi::severity_schema;
use self::service::Service;
use crate::{AksScripts, Rule, Version};

/// What a server does, and for whom.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Where it listens.
    pub address: SocketAddr,
    /// AgentBaker's scripts, for classic and Windows requests.
    pub aks_scripts: Option<AksScripts>,
    /// The version for which the webhook judges resources.
    pub kubernetes_version: Option<Version>,
    /// Rules that are not reported, for any request.
    pub allow: Vec<&'static Rule>,
    /// Plain HTTP if `None`.
    pub tls: Option<Tls>,
    /// A file with a bearer token on each line, one of which a request must have.
    pub token_file: Option<PathBuf>,
    /// What clients may use up.
    pub limits: Limits,
}

impl Settings {
    /// AgentBaker's port, on loopback.
    pub const DEFAULT_ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 8080);
}

/// The PEM files of a TLS server. They may be renewed while it runs.
#[derive(Clone, Debug)]
pub struct Tls {
    /// The server's certificate, followed by its intermediates.
    pub chain: PathBuf,
    /// The certificate's private key.
    pub key: PathBuf,
    /// The authorities from one of which a client must have a certificate.
    pub client_authorities: Option<PathBuf>,
}

/// What clients may use up.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The largest body.
    pub body_bytes: u32,
    /// The time for each of a request's steps: its head, its body and the work on it.
    pub time: Duration,
    /// The most requests that are being worked on or wait for that.
    pub requests: u16,
    /// The most open connections.
    pub connections: u16,
}

impl Limits {
    /// Those of `nodesmith serve`. The connections fit the usual limit of 1,024 open files.
    pub const DEFAULT: Self = Self {
        body_bytes: 4 << 20,
        time: Duration::from_secs(10),
        requests: 256,
        connections: 1000,
    };
}

/// What keeps a server from starting.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A certificate, key or token file is unreadable or unfit.
    #[error("cannot use {}: {reason}", .path.display())]
    Credential {
        /// The file.
        path: PathBuf,
        /// What is wrong with it. It quotes nothing from the file.
        reason: String,
    },
    /// The address is taken, or not this machine's.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    /// The system has no threads or descriptors to spare.
    #[error("cannot start the server: {0}")]
    Start(#[from] io::Error),
}

/// Serves until SIGTERM or SIGINT, and then until the requests in flight have their answers. The
/// log goes to standard error.
///
/// # Errors
///
/// Only if the server cannot start.
pub fn run(settings: Settings) -> Result<(), Error> {
    // As much as the command line has, so that no input is too deep for the service alone.
    const STACK_BYTES: usize = 8 << 20;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(thread::available_parallelism().map_or(1, NonZero::get))
        .thread_stack_size(STACK_BYTES)
        .build()?;
    let (log, writer) = log::start()?;
    let service = Arc::new(Service::new(&settings, log)?);
    keep_renewing(Arc::downgrade(&service))?;
    let served = runtime.block_on(connections::serve(settings.address, service));
    // Work that has outlived its request is not waited for.
    runtime.shutdown_background();
    writer.finish();
    served
}

/// The clock, and never a request, makes the server look at its files again.
fn keep_renewing(service: Weak<Service>) -> io::Result<()> {
    let renew = move || {
        while let Some(()) = service.upgrade().map(|service| service.renew_credentials()) {
            thread::sleep(Duration::from_secs(1));
        }
    };
    thread::Builder::new().name("credentials".into()).spawn(renew).map(drop)
}
