//! The kubelet's version, against what is known and against the control plane's.

use nodesmith_model::{Node, Report, Rule, Version, node_group_example};

use crate::kubelet::{newest_kubernetes, release_fact};

pub(crate) static KUBERNETES_VERSION: Rule = Rule {
    name: "kubernetes-version",
    reason: "What a kubelet accepts changes with each release. Releases before 1.24 are refused, \
             and one newer than nodesmith knows is judged as the newest that it does know.",
    example: node_group_example!("1.99"),
    can_be_allowed: true,
};

pub(crate) static VERSION_SKEW: Rule = Rule {
    name: "version-skew",
    reason: "Kubernetes supports a kubelet that is no newer than the control plane and at most \
             three releases older (two, before 1.25). Any other may join and then fail in use.",
    example: "",
    can_be_allowed: true,
};

pub(crate) fn check<Platform>(node: &Node<Platform>, report: &mut Report) {
    let Some(version) = &node.kubernetes else {
        return report.unchecked(
            "kubelet settings that only some releases refuse: pass --kubernetes-version",
        );
    };
    let (release, oldest, newest) =
        (version.release(), Version::OLDEST_KUBERNETES, newest_kubernetes());
    if release < oldest {
        let message = format!("Kubernetes {release} is older than nodesmith supports");
        report
            .error(&KUBERNETES_VERSION, &version.origin, message)
            .help(format!("use {oldest} or later"));
        return;
    }
    if release > newest {
        let message = format!(
            "Kubernetes {release} is newer than nodesmith knows, so it is judged as {newest}"
        );
        report
            .warning(&KUBERNETES_VERSION, &version.origin, message)
            .help("upgrade nodesmith, or read the release notes for removed flags and gates");
    }

    let Some(cluster) = node.cluster.version.as_ref().filter(|it| it.release() != release) else {
        return;
    };
    let control_plane = cluster.release();
    let skew = release_fact("skew", release).and_then(|skew| skew.parse().ok()).unwrap_or_default();
    let (fault, help) = if release > control_plane {
        ("newer than".to_owned(), "upgrade the control plane first".to_owned())
    } else if release.minor.saturating_add(skew) < control_plane.minor {
        let help = format!("upgrade the nodes, best to {control_plane}");
        (format!("more than {skew} releases behind"), help)
    } else {
        return;
    };
    let message = format!("kubelet {release} is {fault} the control plane's {control_plane}");
    report
        .warning(&VERSION_SKEW, &version.origin, message)
        .help(help)
        .related(&cluster.origin, "the control plane's version");
}
