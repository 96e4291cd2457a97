//! The way to the API server: DNS, route, proxy and TLS.

use std::io::ErrorKind;
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use rustls::CertificateError;
use ureq::{Error, Proxy};
use x509_parser::time::ASN1Time;

use super::finding::{Cause, Finding};
use crate::api::{self, Api};
use crate::http;
use crate::kubeconfig::{Credential, Kubeconfig};

const CONNECT_LIMIT: Duration = Duration::from_secs(3);
const MOST_ADDRESSES: usize = 3;
pub(super) const SET_CLOCK: &str =
    "if this machine's clock is wrong, start its time service (`timedatectl`, `chronyc tracking`)";

pub(super) fn reach(
    config: &Kubeconfig,
    proxy: Option<&Proxy>,
    passed: &mut Vec<String>,
) -> Result<(), Finding> {
    let (host, port) = http::host_and_port(&config.server);
    let proxy_fault = |proxy: &Proxy, summary: &str| {
        let (name, port) = http::host_and_port(proxy.uri());
        let fix = format!("repair the proxy, or add `{host}` to the kubelet's `NO_PROXY`");
        Cause::Proxy.found(format!("the proxy {name}:{port} {summary}"), fix)
    };
    if let Some(proxy) = proxy {
        let reached = http::resolve(proxy.uri()).and_then(|addresses| connect(&addresses));
        reached.map_err(|why| proxy_fault(proxy, "cannot be reached").seen(why))?;
    } else {
        let addresses = http::resolve(&config.server).map_err(|why| no_address(host, &why))?;
        let list: Vec<_> = addresses.iter().map(|address| address.ip().to_string()).collect();
        if list != [host] {
            passed.push(format!("dns: {host} is {}", list.join(", ")));
        }
        connect(&addresses).map_err(|why| {
            let fix = format!(
                "let this node reach it on TCP port {port}: check routes and firewall rules"
            );
            Cause::Route.found(format!("no connection can be made to {host}"), fix).seen(why)
        })?;
        passed.push(format!("route: port {port} takes connections"));
    }

    let api = Api::new(config, &Credential::None, proxy.cloned()).map_err(|why| {
        Cause::WrongCa.found("the cluster's CA cannot be read", "give the node the CA").seen(why)
    })?;
    if let Err(error) = api.get("/version") {
        return Err(match (certificate_error(&error), proxy) {
            (Some(fault), _) => untrusted(fault, config, proxy.is_some()),
            (None, Some(proxy)) => {
                proxy_fault(proxy, &format!("does not lead to {host}")).seen(error)
            }
            (None, None) => no_answer(&error),
        });
    }
    passed.extend(proxy.map(|proxy| format!("proxy: {} leads to {host}", proxy.host())));
    passed.push(format!("tls: the certificate of {host} is trusted and in date"));
    Ok(())
}

pub(super) fn no_answer(error: &Error) -> Finding {
    let fix =
        "check the control plane's health, and for a firewall that inspects TLS or a wrong MTU";
    Cause::ApiServer.found("the API server takes connections, but does not answer", fix).seen(error)
}

fn no_address(host: &str, why: &str) -> Finding {
    let settings = std::fs::read_to_string("/etc/resolv.conf").unwrap_or_default();
    let servers: Vec<_> = settings.lines().filter(|line| line.starts_with("nameserver")).collect();
    let servers = if servers.is_empty() { "no name server".into() } else { servers.join(", ") };
    let fix = "check the name, and that these DNS servers can see the cluster's private zone";
    Cause::Dns
        .found(format!("the name {host} does not resolve"), fix)
        .seen(why)
        .seen(format!("/etc/resolv.conf has {servers}"))
}

fn connect(addresses: &[SocketAddr]) -> Result<(), String> {
    let tried = addresses.get(..MOST_ADDRESSES).unwrap_or(addresses);
    let limit = CONNECT_LIMIT / u32::try_from(tried.len()).unwrap_or(1).max(1);
    let mut faults = Vec::new();
    for address in tried {
        let Err(error) = TcpStream::connect_timeout(address, limit) else { return Ok(()) };
        faults.push(match error.kind() {
            ErrorKind::TimedOut => format!("{address} is silent, as when a firewall drops packets"),
            _ => format!("{address}: {error}"),
        });
    }
    Err(faults.join("; "))
}

fn certificate_error(error: &Error) -> Option<&CertificateError> {
    let inner = match error {
        Error::Rustls(inner) => inner,
        Error::Io(outer) => outer.get_ref()?.downcast_ref()?,
        _ => return None,
    };
    if let rustls::Error::InvalidCertificate(fault) = inner { Some(fault) } else { None }
}

fn untrusted(fault: &CertificateError, config: &Kubeconfig, has_proxy: bool) -> Finding {
    let out_of_date = |state: &str, seconds: u64| {
        let limit = i64::try_from(seconds).ok().and_then(|it| ASN1Time::from_timestamp(it).ok());
        let limit = limit.map(|time| time.to_string()).unwrap_or_default();
        Cause::Clock
            .found(
                "by this machine's clock, the API server's certificate is out of date",
                SET_CLOCK,
            )
            .seen(format!("the certificate is not valid {state} {limit}"))
            .seen(format!("the clock says {}", ASN1Time::now()))
    };
    match fault {
        CertificateError::NotValidYetContext { not_before, .. } => {
            out_of_date("before", not_before.as_secs())
        }
        CertificateError::ExpiredContext { not_after, .. } => {
            out_of_date("after", not_after.as_secs())
        }
        CertificateError::NotValidForNameContext { .. } => {
            let fix = "use the endpoint that the cluster reports, and check where its name leads";
            Cause::WrongCa.found("the server's certificate is for another name", fix).seen(fault)
        }
        _ => {
            let fix = match has_proxy {
                true => {
                    "give the node this cluster's CA, or keep the proxy from inspecting this host"
                }
                false => {
                    "give the node this cluster's present CA; a cluster made anew has a new one"
                }
            };
            Cause::WrongCa
                .found("the node's CA did not sign the API server's certificate", fix)
                .seen(format!("TLS says {fault}"))
                .seen(format!("{} trusts {}", config.path.display(), authorities(config)))
        }
    }
}

fn authorities(config: &Kubeconfig) -> String {
    let describe = |der: &[u8]| {
        let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
        Some(format!("{}, made {}", certificate.subject(), certificate.validity().not_before))
    };
    let bundle = api::certificates(&config.authority().unwrap_or_default());
    let described: Vec<_> = bundle.iter().filter_map(|it| describe(it.der())).collect();
    if described.is_empty() { "no certificate".into() } else { described.join("; ") }
}
