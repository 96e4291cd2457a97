//! `nodesmith serve`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use nodesmith::serve::{self, Limits, Settings, Tls};
use nodesmith::{Rule, Version, allowable_rule};

use crate::failure::Failure;
use crate::{Verdict, files};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The address and port to listen on
    #[arg(long, value_name = "ADDR", default_value_t = Settings::DEFAULT_ADDRESS)]
    listen: SocketAddr,
    /// A checkout of AgentBaker, for classic custom data and Windows on AKS
    #[arg(long, value_name = "DIR")]
    aks_scripts: Option<PathBuf>,
    /// The Kubernetes version for which the webhook judges resources
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<Version>,
    /// Do not report this rule, for any request; may be repeated
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = allowable_rule)]
    allow: Vec<&'static Rule>,
    #[command(flatten, next_help_heading = "TLS and access (the files may be renewed in place)")]
    access: Access,
    #[command(flatten, next_help_heading = "Limits")]
    limits: LimitArguments,
}

#[derive(Args)]
struct Access {
    /// Serve TLS with this certificate and its chain, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Require a client certificate from one of these authorities, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    client_ca: Option<PathBuf>,
    /// Require a bearer token that is one of this file's lines
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

#[derive(Args)]
struct LimitArguments {
    /// The largest request body; 413 past it
    #[arg(long, value_name = "BYTES", default_value_t = Limits::DEFAULT.body_bytes)]
    #[arg(value_parser = value_parser!(u32).range(1..=64 << 20))]
    max_body: u32,
    /// The time for a request's head, for its body (408 past it) and for its answer (503)
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::DEFAULT.time.as_secs())]
    #[arg(value_parser = value_parser!(u64).range(1..=3600))]
    timeout: u64,
    /// The most requests that are being worked on or wait for that; 503 past it
    #[arg(long, value_name = "COUNT", default_value_t = Limits::DEFAULT.requests)]
    #[arg(value_parser = value_parser!(u16).range(1..))]
    max_requests: u16,
    /// The most open connections; others wait to be accepted
    #[arg(long, value_name = "COUNT", default_value_t = Limits::DEFAULT.connections)]
    #[arg(value_parser = value_parser!(u16).range(1..))]
    max_connections: u16,
}

pub(crate) fn run(arguments: Arguments) -> Result<Verdict, Failure> {
    let Arguments { listen, aks_scripts, kubernetes_version, allow, access, limits } = arguments;
    let Access { tls_cert, tls_key, client_ca: client_authorities, token_file } = access;
    serve::run(Settings {
        address: listen,
        aks_scripts: aks_scripts.as_deref().map(files::aks_scripts).transpose()?,
        kubernetes_version,
        allow,
        tls: tls_cert.zip(tls_key).map(|(chain, key)| Tls { chain, key, client_authorities }),
        token_file,
        limits: Limits {
            body_bytes: limits.max_body,
            time: Duration::from_secs(limits.timeout),
            requests: limits.max_requests,
            connections: limits.max_connections,
        },
    })?;
    Ok(Verdict::Fine)
}
