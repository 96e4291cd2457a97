//! The certificates that a node trusts, and the token that it joins with.

use std::time::{SystemTime, UNIX_EPOCH};

use memchr::{memchr, memchr_iter};
use nodesmith_formats::{base64, text};
use nodesmith_model::{
    Cluster, Invalid, Node, Report, Rule, Severity, Sourced, node_config_example,
};
use x509_parser::certificate::{Validity, X509CertificateParser};
use x509_parser::nom::Parser;

use crate::labels::is_lower_case_word;

pub(crate) static INVALID_CERTIFICATE: Rule = Rule {
    name: "invalid-certificate",
    reason: "A node verifies the API server against the cluster's CA, and never joins if that is \
             not a PEM certificate. A further CA that is not one is left untrusted.",
    example: node_config_example!("cluster: {certificateAuthority: bm90IGEgY2VydGlmaWNhdGU=}"),
    can_be_allowed: true,
};

pub(crate) static CERTIFICATE_VALIDITY: Rule = Rule {
    name: "certificate-validity",
    reason: "Nothing can be verified against a CA that has expired or is not yet valid.",
    example: "",
    can_be_allowed: true,
};

pub(crate) static BOOTSTRAP_TOKEN: Rule = Rule {
    name: "bootstrap-token",
    reason: "A bootstrap token is six lower-case letters or digits, a dot and sixteen more. The \
             API server refuses any other, so the kubelet never gets its certificate.",
    example: "{\"version\": \"v1\", \"api_server_config\": {},\n \
              \"bootstrapping_config\": {\"tls_bootstrapping_token\": \"0123456789abcdef\"}}\n",
    can_be_allowed: true,
};

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

pub(crate) fn check_cluster(cluster: &Cluster, now: SystemTime, report: &mut Report) {
    if let Some(bundle) = &cluster.certificate_authority {
        let field = cluster.authority_field.map(|field| format!(" in `{field}`"));
        let subject = format!("the cluster's CA{}", field.unwrap_or_default());
        check_bundle(bundle, &subject, Severity::Error, now, report);
    }
}

pub(crate) fn check_node<Platform>(node: &Node<Platform>, now: SystemTime, report: &mut Report) {
    for bundle in &node.system.trusted_certificates {
        check_bundle(bundle, "the trusted CA", Severity::Warning, now, report);
    }
    let Some(token) = node.bootstrap_token.as_ref().filter(|it| !it.expose().is_empty()) else {
        return;
    };
    let is_part = |part: &str, length| part.len() == length && is_lower_case_word(part, b"");
    if !token.expose().split_once('.').is_some_and(|(id, key)| is_part(id, 6) && is_part(key, 16)) {
        report.error(&BOOTSTRAP_TOKEN, &token.origin, "the bootstrap token is malformed").help(
            "join the `token-id` (6 characters) and the `token-secret` (16) of its Secret with a \
             dot, both decoded from base64",
        );
    }
}

/// A bundle serves as long as one certificate in it does.
fn check_bundle(
    bundle: &Sourced<Vec<u8>>,
    name: &str,
    severity: Severity,
    now: SystemTime,
    report: &mut Report,
) {
    let text = text::decode(bundle);
    let periods: Vec<_> = certificates(&text).collect();
    let Some(latest) = periods.iter().max_by_key(|period| period.not_after.timestamp()) else {
        let Invalid { message, help } = what_it_is_instead(&text, bundle);
        report
            .add(severity, &INVALID_CERTIFICATE, &bundle.origin, format!("{name} {message}"))
            .help(help);
        return;
    };
    let now =
        now.duration_since(UNIX_EPOCH).map_or(0, |it| it.as_secs().try_into().unwrap_or(i64::MAX));
    let (severity, message) = if latest.not_after.timestamp() < now {
        (severity, format!("{name} expired on {}", latest.not_after.to_datetime().date()))
    } else if periods
        .iter()
        .all(|it| now < it.not_before.timestamp() || it.not_after.timestamp() < now)
    {
        // The node may be launched later than it is checked.
        let start = latest.not_before.to_datetime().date();
        (Severity::Warning, format!("{name} is not valid before {start}"))
    } else {
        return;
    };
    report
        .add(severity, &CERTIFICATE_VALIDITY, &bundle.origin, message)
        .help("fetch the present certificate, and check this machine's clock");
}

/// The periods of those PEM blocks that Go would load.
fn certificates(text: &str) -> impl Iterator<Item = Validity> {
    memchr_iter(b'-', text.as_bytes()).filter_map(|dash| {
        let rest = text.get(dash..)?.strip_prefix(BEGIN)?;
        let (body, after) = rest.split_at_checked(memchr(b'-', rest.as_bytes())?)?;
        let is_framed = body.trim_start_matches([' ', '\t', '\r']).starts_with('\n')
            && body.ends_with('\n')
            && after.starts_with(END);
        validity(&base64::decode_spaced(body).filter(|_| is_framed)?)
    })
}

fn validity(der: &[u8]) -> Option<Validity> {
    let mut parser = X509CertificateParser::new().with_deep_parse_extensions(false);
    parser.parse(der).ok().map(|(_, certificate)| certificate.validity().clone())
}

/// The message follows the bundle's name. It shows none of the content, which may be a key.
fn what_it_is_instead(text: &str, bytes: &[u8]) -> Invalid {
    let decoded = base64::decode(text.trim()).unwrap_or_default();
    let (message, help) = if text.trim().is_empty() {
        ("is empty", "give the PEM certificate")
    } else if String::from_utf8_lossy(&decoded).contains(BEGIN) {
        (
            "is encoded in base64 twice",
            "pass it as the cloud or a kubeconfig gives it, which is already base64",
        )
    } else if text.contains(BEGIN) {
        ("is a damaged certificate", "copy it again, whole and with its line breaks")
    } else if text.contains("PRIVATE KEY-----") {
        (
            "is a private key, not a certificate",
            "give the certificate, and treat this key as exposed",
        )
    } else if validity(bytes).is_some() {
        ("is in DER form, not PEM", "convert it with `openssl x509 -inform der`")
    } else {
        ("is not a certificate", "give a PEM file, which starts with `-----BEGIN CERTIFICATE-----`")
    };
    Invalid::new(message, help)
}
