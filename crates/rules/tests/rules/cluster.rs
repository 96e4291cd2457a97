use std::sync::Arc;

use nodesmith_formats::base64;
use nodesmith_model::{Cluster, Secret};
use serde_json::json;

use crate::support::*;

const VALID: &str = include_str!("../data/valid.pem");
const EXPIRED: &str = include_str!("../data/expired.pem");

fn joining(cluster: Cluster, flags: &str) -> Bare {
    Bare { cluster: Arc::new(cluster), ..node("1.34", flags, json!({})) }
}

#[test]
fn dns_is_a_service_or_on_the_node() {
    let with = |servers| {
        let cluster =
            Cluster { service_ranges: vec![parsed("172.21.0.0/16")], ..Cluster::default() };
        joining(cluster, &format!("cluster-dns={servers}"))
    };
    assert_clean(&with("169.254.20.10,172.21.0.10"));
    assert_one(&with("172.20.0.10"), "warning[cluster-dns]…172.20.0.10…usually 172.21.0.10");
    assert_one(&with("172.21.0.10:53"), "warning[cluster-dns]…ignores");
}

#[test]
fn ranges_of_different_kinds_are_apart() {
    let with = |services, pods| {
        let cluster = Cluster {
            service_ranges: vec![parsed(services), parsed("fd00::/108")],
            pod_ranges: vec![parsed(pods)],
            node_ranges: vec![parsed("10.224.0.0/12"), parsed("10.224.0.0/16")],
            ..Cluster::default()
        };
        joining(cluster, "")
    };
    assert_clean(&with("10.0.0.0/16", "10.244.0.0/16"));
    assert_one(&with("10.0.1.0/24", "10.0.0.0/16"), "service range 10.0.1.0/24 overlaps the pod");
    assert_one(&with("10.0.0.0/16", "10.230.0.0/16"), "warning[overlapping-ranges]…node range");
}

#[test]
fn the_ca_is_a_certificate_that_is_valid_now() {
    let with = |bundle: &[u8]| {
        let certificate_authority = Some(written(bundle));
        joining(Cluster { certificate_authority, ..Cluster::default() }, "")
    };
    assert_clean(&with(VALID.replace('\n', "\r\n").as_bytes()));
    assert_clean(&with(format!("# old\n{EXPIRED}{VALID}").as_bytes()));
    assert_one(&with(EXPIRED.as_bytes()), "error[certificate-validity]…expired on 2025-01-01");
    assert_one(&with(base64::encode(VALID).as_bytes()), "error[invalid-certificate]…twice");
    assert_one(&with(VALID.replace('\n', " ").as_bytes()), "error[…damaged");
    assert_one(&with(VALID.replacen("MII", "", 1).as_bytes()), "error[…damaged");
    assert_one(&with(b"\xff\x00"), "error[…is not a certificate");
    let body: String = VALID.lines().filter(|line| !line.starts_with('-')).collect();
    assert_one(&with(&base64::decode(&body).unwrap()), "error[…DER");

    let mut node = with(VALID.as_bytes());
    node.system.trusted_certificates.push(written(EXPIRED));
    assert_one(&node, "warning[certificate-validity]: the trusted CA expired");
}

#[test]
fn a_malformed_token_is_reported_and_not_shown() {
    let with = |token| Bare {
        bootstrap_token: Some(written(Secret::new(token))),
        ..node("1.34", "", json!({}))
    };
    assert_clean(&with("abcdef.0123456789abcdef"));
    for wrong in ["abcdef.0123456789ABCDEF", "abcdef0123456789abcdef", "abcdef.0123456789abcdef\n"]
    {
        assert_one(&with(wrong), "error[bootstrap-token]");
        assert!(!line(&diagnostics(&with(wrong))[0]).contains("0123"));
    }
}

#[test]
fn a_proxy_leaves_out_the_metadata_service_and_a_private_api_server() {
    let with = |endpoint_is_public, exceptions: &str| {
        let endpoint = Some(written("https://AB12.gr7.example.com/"));
        let mut node = joining(Cluster { endpoint, endpoint_is_public, ..Cluster::default() }, "");
        let url = Some(written(Secret::new("http://user:password@proxy.example.net:3128")));
        (node.system.proxy.http, node.system.proxy.https) = (url.clone(), url);
        node.system.proxy.exceptions = exceptions.split(',').map(written).collect();
        node
    };
    assert_clean(&with(Some(false), "169.254.0.0/16,.example.com"));
    assert_clean(&with(Some(true), "169.254.169.254"));
    assert_one(&with(Some(true), "localhost"), "warning[proxy-exception]…metadata service");
    assert_one(&with(Some(false), "169.254.169.254,10.0.0.0/8"), "add `ab12.gr7.example.com`");
}

#[test]
fn the_kubelet_stays_near_the_control_plane() {
    let under =
        |version| joining(Cluster { version: Some(parsed(version)), ..Cluster::default() }, "");
    assert_clean(&under("1.34.1"));
    assert_clean(&under("1.37"));
    assert_one(&under("1.38"), "warning[version-skew]…more than 3 releases behind");
    assert_one(&under("1.33"), "warning[version-skew]…newer than");
}
