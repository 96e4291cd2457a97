//! HTTP that takes nothing from the agent's own environment.

use std::net::{IpAddr, SocketAddr};
use std::thread;
use std::time::{Duration, Instant};

use ureq::config::{Config, ConfigBuilder};
use ureq::http::Uri;
use ureq::typestate::AgentScope;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};

use crate::process;

const LOOKUP_LIMIT: Duration = Duration::from_secs(4);

pub(crate) fn config() -> ConfigBuilder<AgentScope> {
    Config::builder()
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .user_agent(concat!("nodesmith-agent/", env!("CARGO_PKG_VERSION")))
}

pub(crate) fn client(config: ConfigBuilder<AgentScope>) -> ureq::Agent {
    ureq::Agent::with_parts(config.build(), DefaultConnector::default(), SystemResolver)
}

/// A URL's host, without the brackets of an IPv6 address, and its port.
pub(crate) fn host_and_port(url: &Uri) -> (&str, u16) {
    let usual = if url.scheme_str() == Some("https") { 443 } else { 80 };
    (url.host().unwrap_or_default().trim_matches(['[', ']']), url.port_u16().unwrap_or(usual))
}

/// Asks `getent`, because a static program cannot safely load the system's name service modules.
pub(crate) fn resolve(url: &Uri) -> Result<Vec<SocketAddr>, String> {
    let (host, port) = host_and_port(url);
    if let Ok(address) = host.parse::<IpAddr>() {
        return Ok(vec![(address, port).into()]);
    }
    let printed = process::run("getent", &["ahosts", "--", host], LOOKUP_LIMIT)?;
    let first_words = printed.lines().filter_map(|line| line.split_whitespace().next());
    let mut addresses: Vec<_> =
        first_words.filter_map(|word| Some(SocketAddr::new(word.parse().ok()?, port))).collect();
    addresses.dedup();
    Ok(addresses)
}

#[derive(Debug)]
struct SystemResolver;

impl Resolver for SystemResolver {
    fn resolve(
        &self,
        url: &Uri,
        _: &Config,
        _: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        const MOST: usize = 16;
        let found = resolve(url).ok().filter(|found| !found.is_empty());
        let mut addresses = self.empty();
        for address in found.ok_or(ureq::Error::HostNotFound)?.into_iter().take(MOST) {
            addresses.push(address);
        }
        Ok(addresses)
    }
}

/// Tries until `deadline`, with growing pauses. Nothing signals that a far server has come back.
pub(crate) fn retry<T, E>(
    deadline: Instant,
    mut attempt: impl FnMut() -> Result<T, E>,
) -> Result<T, E> {
    let mut pause = Duration::from_millis(10);
    loop {
        match attempt() {
            Err(_) if Instant::now() + pause < deadline => thread::sleep(pause),
            outcome => return outcome,
        }
        pause = Duration::from_secs(2).min(pause * 2);
    }
}
