//! A cluster's facts, from what `aws eks describe-cluster` prints.

use std::net::IpAddr;
use std::str::FromStr;
use std::sync::Arc;

use ipnet::IpNet;
use nodesmith_formats::{Dialect, KeySpelling, Read, Reader, Textual, Value, base64, record};
use nodesmith_model::input_rules::MISSING_FACT;
use nodesmith_model::{Cluster, Field, Invalid, Origin, Report, Request, Sourced, Version, quoted};

const AWS_CLI: Dialect =
    Dialect { owner: "the AWS CLI", keys: KeySpelling::AnyCase, unknown_fields: None };

record! {
    struct Description {
        name: Field<ClusterName> = "name",
        arn: Field<String> = "arn",
        version: Field<Version> = "version",
        endpoint: Field<Endpoint> = "endpoint",
        authority: Authority = "certificateAuthority",
        network: Network = "kubernetesNetworkConfig",
        vpc: Vpc = "resourcesVpcConfig",
        id: Field<ClusterName> = "id",
        outpost: Option<Outpost> = "outpostConfig",
    }
}

record! {
    struct Authority {
        data: Field<Pem> = "data",
    }
}

record! {
    struct Network {
        ipv4: Field<IpNet> = "serviceIpv4Cidr",
        ipv6: Field<IpNet> = "serviceIpv6Cidr",
    }
}

record! {
    struct Vpc {
        security_group: Option<String> = "clusterSecurityGroupId",
        is_public: Option<bool> = "endpointPublicAccess",
    }
}

record! {
    struct Outpost {
        arns: Vec<Sourced<String>> = "outpostArns",
    }
}

/// What is known about an EKS cluster.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Whether the VPC CNI is known to give each interface whole prefixes.
    pub delegates_prefixes: bool,
    /// Where they were read, or `None` if no file gave any.
    pub origin: Option<Origin>,
    pub cluster: Arc<Cluster>,
    pub region: Field<String>,
    /// The security group that EKS made for the cluster.
    pub security_group: Option<String>,
    /// The Outpost that a local cluster's control plane runs on.
    pub outpost: Field<String>,
    /// What nodes of a local cluster authenticate with in place of its name.
    pub id: Field<String>,
}

impl Facts {
    /// Reads the command's whole output, or just its `cluster` member.
    pub fn read(document: Option<Value<'_>>, request: &Request, report: &mut Report) -> Self {
        let value = document.map(|document| document.get_any_case("cluster").unwrap_or(document));
        let mut facts = value.map(|value| Self::described(value, report)).unwrap_or_default();
        let version = &mut Arc::make_mut(&mut facts.cluster).version;
        *version =
            request.kubernetes.clone().or(version.take()).or(request.cluster_version.clone());
        facts
    }

    fn described(value: Value<'_>, report: &mut Report) -> Self {
        let errors = report.errors();
        let found: Description = AWS_CLI.read(value, report).unwrap_or_default();
        let cluster = Cluster {
            name: found.name.map(|name| name.map(|name| name.0)),
            version: found.version,
            endpoint: found.endpoint.map(|url| url.map(|url| url.0)),
            endpoint_is_public: found.vpc.is_public,
            certificate_authority: found.authority.data.map(|pem| pem.map(|pem| pem.0)),
            service_ranges: found.network.ipv6.or(found.network.ipv4).into_iter().collect(),
            ..Cluster::default()
        };
        let facts = Self {
            delegates_prefixes: false,
            origin: Some(value.origin()),
            cluster: Arc::new(cluster),
            region: found.arn.and_then(|arn| Some(arn.origin.of(arn.split(':').nth(3)?.into()))),
            security_group: found.vpc.security_group,
            outpost: found.outpost.and_then(|outpost| outpost.arns.into_iter().next()),
            id: found.id.map(|id| id.map(|id| id.0)),
        };
        if report.errors() == errors {
            facts.report_gaps(&value.origin(), report);
        }
        facts
    }

    fn report_gaps(&self, origin: &Origin, report: &mut Report) {
        let gaps = [
            (self.cluster.endpoint.is_none(), "`endpoint`"),
            (self.cluster.certificate_authority.is_none(), "`certificateAuthority.data`"),
            (self.cluster.service_ranges.is_empty(), "`kubernetesNetworkConfig.serviceIpv4Cidr`"),
            (self.outpost.is_some() && self.id.is_none(), "`id`"),
        ];
        let gaps: Vec<_> = gaps.iter().filter(|(absent, _)| *absent).map(|(_, key)| *key).collect();
        if !gaps.is_empty() {
            let message = format!("the cluster's facts lack {}", gaps.join(", "));
            let help = format!("once the cluster is ACTIVE, {}", self.how_to_get());
            report.error(&MISSING_FACT, origin, message).help(help);
        }
    }

    /// For a payload that joins the cluster by itself: reports that no facts were given.
    pub fn require(&self, origin: &Origin, request: &Request, report: &mut Report) {
        if self.origin.is_none() {
            let fact = "the cluster's endpoint, CA and service range";
            request.lacks(report, origin, fact, &self.how_to_get());
        }
    }

    fn how_to_get(&self) -> String {
        let name = self.cluster.name.as_ref().map_or("NAME", |name| name.as_str());
        let region = self.region.as_ref().map(|region| format!(" --region {region}"));
        format!(
            "run `aws eks describe-cluster --name {name}{} > cluster.json` and pass `--cluster cluster.json`",
            region.unwrap_or_default()
        )
    }

    /// The address that EKS gives the cluster's DNS service.
    pub fn dns(&self) -> Field<IpAddr> {
        let range = self.cluster.service_ranges.first()?;
        let address = match range.addr() {
            IpAddr::V4(address) => IpAddr::V4((address.to_bits() & !0xff | 10).into()),
            IpAddr::V6(address) => IpAddr::V6((address.to_bits() & !0xff | 10).into()),
        };
        Some(range.origin.derive(format!("address 10 of the service range {range}")).of(address))
    }
}

/// A name that EKS accepts. The images paste it into `sed` commands and unit files.
#[derive(Clone, Debug, Default)]
pub(crate) struct ClusterName(pub(crate) String);

impl Textual for ClusterName {}

impl FromStr for ClusterName {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let is_name = text.len() <= 100
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && holds_only(text, "-_");
        is_name.then(|| Self(text.into())).ok_or_else(|| {
            Invalid::new(
                format!("{} is not a name that EKS accepts", quoted(text)),
                "use up to 100 letters, digits, `-` and `_`, starting with a letter or digit",
            )
        })
    }
}

/// The API server's URL, which the images paste in the same way.
#[derive(Clone, Debug, Default)]
pub(crate) struct Endpoint(pub(crate) String);

impl Textual for Endpoint {}

impl FromStr for Endpoint {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let host = text.strip_prefix("https://").filter(|host| !host.is_empty());
        host.filter(|host| holds_only(host, "-_.:/[]")).map(|_| Self(text.into())).ok_or_else(
            || {
                Invalid::new(
                    format!("{} is not an API server's URL", quoted(text)),
                    "copy `endpoint`, with its `https://`, from `aws eks describe-cluster`",
                )
            },
        )
    }
}

fn holds_only(text: &str, punctuation: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// A certificate bundle that is written in base64.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pem(pub(crate) Vec<u8>);

impl Read for Pem {
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        let named = |fault: Invalid| {
            Invalid::new(format!("in {}, {}", value.name(), fault.message), fault.help)
        };
        let decoded = base64::decode(reader.text(value)?).map_err(named);
        reader.report.accept(&value.origin(), decoded).map(Self)
    }
}
