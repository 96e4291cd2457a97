//! The cluster that user data names, beside the facts given to `--cluster`.

use std::sync::Arc;

use nodesmith_model::{Cluster, Field, Origin, Report, Sourced, quoted};

use crate::facts::Facts;
use crate::rules::WRONG_CLUSTER;

/// The live facts with the user data's own on top, since those are what the node goes by.
pub(super) fn join(told: Cluster, id: Field<String>, live: &Facts, report: &mut Report) -> Facts {
    compare(&told, &live.cluster, report);
    let mut facts = live.clone();
    let cluster = Arc::make_mut(&mut facts.cluster);
    cluster.name = told.name.or(cluster.name.take());
    cluster.endpoint = told.endpoint.or(cluster.endpoint.take());
    cluster.authority_field = told.authority_field;
    cluster.certificate_authority =
        told.certificate_authority.or(cluster.certificate_authority.take());
    if !told.service_ranges.is_empty() {
        cluster.service_ranges = told.service_ranges;
    }
    if let Some(id) = id {
        facts.outpost.get_or_insert_with(|| id.origin.of(String::new()));
        facts.id = Some(id).filter(|id| !id.is_empty());
    }
    facts
}

/// The facts of another cluster differ in everything, so only the first difference is reported.
pub(crate) fn compare(told: &Cluster, live: &Cluster, report: &mut Report) {
    const HELP: &str = "correct it, or pass the facts of this node's cluster to `--cluster`";
    let host = |url: &String| url.trim_end_matches('/').trim_end_matches(":443").to_lowercase();
    let mut refuse = |origin: &Origin, live: &Origin, message: String| {
        report.error(&WRONG_CLUSTER, origin, message).related(live, "the cluster's own").help(HELP);
    };
    if let Some((name, live)) = differing(&told.name, &live.name, |a, b| a == b) {
        refuse(
            &name.origin,
            &live.origin,
            format!("this is for `{name}`, but the facts are of `{live}`"),
        );
    } else if let Some((url, live)) =
        differing(&told.endpoint, &live.endpoint, |a, b| host(a) == host(b))
    {
        refuse(&url.origin, &live.origin, format!("the cluster's endpoint is {live}, not {url}"));
    } else if let Some((pem, live)) =
        differing(&told.certificate_authority, &live.certificate_authority, |a, b| holds(a, b))
    {
        let subject = told.authority_field.map_or("this".into(), quoted);
        refuse(
            &pem.origin,
            &live.origin,
            format!("{subject} is not the cluster's certificate authority"),
        );
    } else if let (Some(range), Some(live)) =
        (told.service_ranges.first(), live.service_ranges.first())
        && range != live
    {
        let message = format!("the cluster's service range is {live}, not {range}");
        report
            .warning(&WRONG_CLUSTER, &range.origin, message)
            .help(format!("write {live}: the address of the cluster's DNS follows from it"));
    }
}

fn differing<'f, T>(
    told: &'f Field<T>,
    live: &'f Field<T>,
    is_same: impl Fn(&T, &T) -> bool,
) -> Option<(&'f Sourced<T>, &'f Sourced<T>)> {
    told.as_ref().zip(live.as_ref()).filter(|(told, live)| !is_same(told, live))
}

/// Whether a bundle holds a certificate. What is no whole PEM is for the rule on certificates.
fn holds(bundle: &[u8], certificate: &[u8]) -> bool {
    let plain = |pem| String::from_utf8_lossy(pem).split_whitespace().collect::<String>();
    let bundle = plain(bundle);
    !bundle.contains("ENDCERTIFICATE") || bundle.contains(&plain(certificate))
}
