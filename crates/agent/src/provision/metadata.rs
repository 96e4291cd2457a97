//! What only the cloud knows about this machine.

use std::time::{Duration, Instant};

use nodesmith_model::{Origin, Settings, Sourced, Table};
use nodesmith_plan::{Metadata, MetadataService};
use serde_json::Value;
use ureq::http::Response;

use crate::document::Lookup;
use crate::failure::{Code, Failure};
use crate::http;

const USUAL_ENDPOINT: &str = "http://169.254.169.254";
const ENDPOINT_VARIABLE: &str = "NODESMITH_METADATA_ENDPOINT";
const REQUEST_LIMIT: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(60);
const FROM_SERVICE: Origin = Origin::Default("the metadata service's answer");

/// Kubelet settings that lie beneath the plan's own.
#[derive(Default)]
pub(super) struct Machine {
    pub(super) flags: Table<Sourced<String>>,
    pub(super) config: Settings,
    pub(super) region: String,
}

pub(super) fn ask(
    wanted: &Metadata,
    endpoint: Option<String>,
    deadline: Instant,
) -> Result<Machine, Failure> {
    let endpoint = endpoint.or_else(|| std::env::var(ENDPOINT_VARIABLE).ok());
    let endpoint = endpoint.as_ref().or(wanted.endpoint.as_ref()).map_or(USUAL_ENDPOINT, |it| it);
    let service = Service {
        client: http::client(http::config().timeout_global(Some(REQUEST_LIMIT))),
        endpoint: endpoint.trim_end_matches('/'),
    };
    let attempt = || match wanted.service {
        MetadataService::Ec2 => service.ec2(wanted),
        MetadataService::Azure => service.azure(),
    };
    http::retry(deadline.min(Instant::now() + PATIENCE), attempt).map_err(|why| {
        Code::Metadata
            .because(format!("the metadata service at {endpoint} gave no answer: {why}"))
            .help("turn the service on for this machine, and let no firewall rule block it")
    })
}

struct Service<'e> {
    client: ureq::Agent,
    endpoint: &'e str,
}

impl Service<'_> {
    fn get(&self, path: &str, [name, value]: [&str; 2]) -> Result<String, String> {
        body(path, self.client.get(format!("{}{path}", self.endpoint)).header(name, value).call())
    }

    fn get_json(&self, path: &str, header: [&str; 2]) -> Result<Value, String> {
        serde_json::from_str(&self.get(path, header)?).map_err(|error| format!("{path}: {error}"))
    }

    fn ec2(&self, wanted: &Metadata) -> Result<Machine, String> {
        let path = "/latest/api/token";
        let request = self.client.put(format!("{}{path}", self.endpoint));
        let token =
            body(path, request.header("X-aws-ec2-metadata-token-ttl-seconds", "60").send_empty())?;
        let header = ["X-aws-ec2-metadata-token", &token];
        let item = |name: &str| self.get(&format!("/latest/meta-data/{name}"), header);
        let identity = self.get_json("/latest/dynamic/instance-identity/document", header)?;
        let fact = |name: &str| word(identity.text(&format!("/{name}")), name);

        let (id, region) = (fact("instanceId")?, fact("region")?);
        let name = match wanted.is_named_by_id {
            true => id.clone(),
            false => private_dns_name(&word(&item("local-hostname")?, "host name")?, &region),
        };
        let address = match wanted.uses_ipv6 {
            true => {
                let interface = word(&item("mac")?, "MAC address")?;
                word(&item(&format!("network/interfaces/macs/{interface}/ipv6s"))?, "IPv6 address")?
            }
            false => fact("privateIp")?,
        };
        let mut machine = Machine { region, ..Machine::default() };
        if wanted.sizes_kubelet {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            let cores = cores.try_into().unwrap_or(u32::MAX);
            machine.config = nodesmith_eks::machine_defaults(&fact("instanceType")?, cores);
        }
        let provider_id = format!("aws:///{}/{id}", fact("availabilityZone")?);
        machine.config.set("providerID", FROM_SERVICE.of(provider_id));
        machine.flags.set("hostname-override", FROM_SERVICE.of(name));
        machine.flags.set("node-ip", FROM_SERVICE.of(address));
        Ok(machine)
    }

    fn azure(&self) -> Result<Machine, String> {
        let path = "/metadata/instance/network?api-version=2021-02-01";
        let network = self.get_json(path, ["Metadata", "true"])?;
        let address = network.text("/interface/0/ipv4/ipAddress/0/privateIpAddress");
        let mut machine = Machine::default();
        machine.flags.set("node-ip", FROM_SERVICE.of(word(address, "private address")?));
        Ok(machine)
    }
}

fn body(path: &str, reply: Result<Response<ureq::Body>, ureq::Error>) -> Result<String, String> {
    let mut response = reply.map_err(|error| format!("{path}: {error}"))?;
    if !response.status().is_success() {
        return Err(format!("{path}: {}", response.status()));
    }
    response.body_mut().read_to_string().map_err(|error| format!("{path}: {error}"))
}

/// The first word of an answer, which may list several.
fn word(answer: &str, what: &str) -> Result<String, String> {
    answer.split_whitespace().next().map(Into::into).ok_or_else(|| format!("it has no {what}"))
}

/// The name that EKS lets the node register. A VPC's DHCP options change only the host name's
/// domain.
fn private_dns_name(host_name: &str, region: &str) -> String {
    let host = host_name.split('.').next().unwrap_or_default();
    match region {
        "us-east-1" => format!("{host}.ec2.internal"),
        _ => format!("{host}.{region}.compute.internal"),
    }
}

#[cfg(test)]
mod tests {
    use super::private_dns_name;

    #[test]
    fn the_private_name_ignores_the_domain_of_the_vpc() {
        assert_eq!(private_dns_name("ip-10-0-0-5.corp", "us-east-1"), "ip-10-0-0-5.ec2.internal");
        assert_eq!(private_dns_name("i-0a.corp", "eu-west-1"), "i-0a.eu-west-1.compute.internal");
    }
}
