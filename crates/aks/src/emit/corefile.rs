//! LocalDNS's Corefiles and limits.

use super::Use;
use super::environment::Writer;
use crate::{Destination, ForwardPolicy, LocalDns, Logging, Protocol, ServeStale, Zone};

const AZURE_DNS: &str = "168.63.129.16";

/// One of the two addresses that LocalDNS serves.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Listener {
    address: &'static str,
    id: &'static str,
}

const FOR_NODE: Listener = Listener { address: "169.254.10.10", id: "localdns" };
const FOR_PODS: Listener = Listener { address: LocalDns::POD_LISTENER, id: "localdns-pod" };

const HOSTS_FILE: &str = "    hosts /etc/localdns/hosts {
        ttl 5
        reload 5s
        fallthrough
    }
";

/// Answers the names that search domains make up, so that they never reach Azure's DNS.
const SEARCH_DOMAIN_ANSWERS: &str = r#"    template ANY ANY internal.cloudapp.net {
        match "^(?:[^.]+\.){4,}internal\.cloudapp\.net\.$"
        rcode NXDOMAIN
        fallthrough
    }
    template ANY ANY reddog.microsoft.com {
        rcode NXDOMAIN
    }
"#;

impl Writer<'_> {
    pub(super) fn local_dns(&mut self) {
        let dns = &self.node.platform.linux.local_dns;
        self.switch("SHOULD_ENABLE_LOCALDNS", *dns.enabled);
        self.switch("SHOULD_ENABLE_HOSTS_PLUGIN", *dns.has_hosts_file);
        let millicores = dns.millicores.as_deref().unwrap_or(&2000);
        self.safe("LOCALDNS_CPU_LIMIT", format!("{}.{}%", millicores / 10, millicores % 10));
        self.safe(
            "LOCALDNS_MEMORY_LIMIT",
            format!("{}M", dns.megabytes.as_deref().unwrap_or(&128)),
        );
        self.list("LOCALDNS_CRITICAL_FQDNS", &dns.critical_names, Use::DnsName);
        self.optional(
            "LOCALDNS_HOSTS_PLUGIN_REFRESH_INTERVAL_IN_SECONDS",
            &dns.hosts_refresh_seconds,
        );

        let mut files = [String::new(), String::new()];
        if *dns.enabled {
            self.check(&dns.cluster_dns, Use::DnsName);
            for (name, zone) in dns.node_zones.iter().chain(&dns.cluster_zones) {
                let words = [name, &zone.health_interval, &zone.health_domain];
                words.into_iter().for_each(|word| self.check(word, Use::DnsName));
            }
            files = ["", HOSTS_FILE].map(|hosts| corefile(dns, hosts));
        }
        let [base, with_hosts] = files;
        self.encoded("LOCALDNS_GENERATED_COREFILE", &base);
        self.encoded("LOCALDNS_COREFILE_BASE", base);
        self.encoded("LOCALDNS_COREFILE_WITH_HOSTS", with_hosts);
    }
}

fn corefile(dns: &LocalDns, hosts: &str) -> String {
    let mut file = format!(
        "health-check.localdns.local:53 {{\n    bind {} {}\n    whoami\n}}\n",
        FOR_NODE.address, FOR_PODS.address
    );
    for (listener, zones) in [(FOR_NODE, &dns.node_zones), (FOR_PODS, &dns.cluster_zones)] {
        for (name, zone) in zones {
            let is_root = name.value == ".";
            let is_for_cluster = name.ends_with("cluster.local")
                || zone.destination.as_deref() == Some(&Destination::Cluster);
            // The node's own lookups must work before the cluster's DNS does.
            let goes_to_cluster = is_for_cluster && !(is_root && listener == FOR_NODE);
            let upstream = if goes_to_cluster { dns.upstream() } else { AZURE_DNS };
            let logging = zone.logging.as_deref().map_or("", |logging| match logging {
                Logging::Errors => "    errors\n",
                Logging::Queries => "    log\n",
            });
            let [hosts, answers] = if is_root { [hosts, SEARCH_DOMAIN_ANSWERS] } else { ["", ""] };
            file.extend([name, ":53 {\n", logging, "    bind ", listener.address, "\n", hosts]);
            forward(&mut file, upstream, zone);
            file.extend(["    ready ", listener.address, ":8181\n"]);
            cache(&mut file, zone);
            file.extend([
                "    loop\n    nsid ",
                listener.id,
                "\n    prometheus :9253\n",
                answers,
                "}\n",
            ]);
        }
    }
    file
}

fn forward(file: &mut String, upstream: &str, zone: &Zone) {
    let protocol = zone.protocol.as_deref().map(|protocol| match protocol {
        Protocol::ForceTcp => "force_tcp",
        Protocol::PreferUdp => "prefer_udp",
    });
    let policy = match zone.policy.as_deref() {
        Some(ForwardPolicy::Random) => "policy random",
        Some(ForwardPolicy::RoundRobin) => "policy round_robin",
        Some(ForwardPolicy::Sequential) | None => "policy sequential",
    };
    let health_check = (!zone.health_interval.is_empty()).then(|| {
        let recursion = if *zone.health_without_recursion { " no_rec" } else { "" };
        let keyword = if zone.health_domain.is_empty() { "" } else { " domain " };
        format!("health_check {}{recursion}{keyword}{}", zone.health_interval, zone.health_domain)
    });
    let limit = format!("max_concurrent {}", zone.max_concurrent);
    let fail_fast = zone.fails_fast.then_some("failfast_all_unhealthy_upstreams");
    let lines = [protocol, Some(policy), Some(&limit), health_check.as_deref(), fail_fast];
    block(file, &format!("forward . {upstream}"), &lines);
}

fn cache(file: &mut String, zone: &Zone) {
    let refresh = zone.serve_stale.as_deref().and_then(|how| match how {
        ServeStale::Disable => None,
        ServeStale::Immediate => Some("immediate"),
        ServeStale::Verify => Some("verify"),
    });
    let stale = refresh.map(|refresh| format!("serve_stale {}s {refresh}", zone.stale_seconds));
    let lines = [Some("success 9984"), Some("denial 9984"), stale.as_deref(), Some("servfail 0")];
    block(file, &format!("cache {}", zone.cache_seconds), &lines);
}

fn block(file: &mut String, head: &str, lines: &[Option<&str>]) {
    file.extend(["    ", head, " {\n"]);
    lines.iter().flatten().for_each(|line| file.extend(["        ", line, "\n"]));
    file.push_str("    }\n");
}
