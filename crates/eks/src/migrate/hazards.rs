//! Lines of a script that would run on Amazon Linux 2023 and mean something else.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use nodesmith_model::{Node, Origin, Report, Sourced};
use regex_lite::Regex;

use crate::family::Os;
use crate::node::Eks;

/// A pattern, what is wrong, and what to do. The first that matches a line is reported.
type Hazard = (&'static str, &'static str, &'static str);

/// What no script for AL2023 has a use for.
const AL2_ONLY: &[Hazard] = &[
    (
        r"/etc/eks/bootstrap\.sh|/etc/profile\.d/bootstrap\.sh",
        "`bootstrap.sh` does not run on AL2023, so this has no effect or fails",
        "put what it sets in a NodeConfig, and remove it",
    ),
    (
        r"kubelet-config\.json|\$\{?KUBELET_CONFIG\b",
        "the kubelet on AL2023 does not read `kubelet-config.json`",
        "put these settings in a NodeConfig, under `spec.kubelet.config`",
    ),
];

/// What a script that was written for AL2023 may mean as it stands.
const DOUBTFUL: &[Hazard] = &[
    (
        r"kubelet-(extra-)?args\.conf|/kubelet\.service([^.]|$)|KUBELET_EXTRA_ARGS.*>|Environment=.*KUBELET_",
        "the kubelet's unit on AL2023 takes its arguments from nodeadm",
        "put these flags in a NodeConfig, under `spec.kubelet.flags`",
    ),
    (
        r"/var/lib/kubelet/kubeconfig",
        "nodeadm writes the kubelet's kubeconfig after all user scripts on AL2023",
        "move it to a systemd unit with `Before=kubelet.service`",
    ),
    (
        r"\bexport\s(.*\s)?(?i:https?_proxy)\b",
        "`bootstrap.sh` took this proxy from the script, and nodeadm does not",
        "set it in drop-ins for the units of nodeadm, containerd and the kubelet",
    ),
    (
        r"/etc/eks/containerd/|/etc/containerd/config\.toml",
        "nodeadm writes containerd's configuration on AL2023",
        "put these settings in a NodeConfig, under `spec.containerd.config`",
    ),
    (
        r"/etc/eks/(max-pods-calculator\.sh|eni-max-pods\.txt|get-ecr-uri\.sh)",
        "this file belongs to `bootstrap.sh`",
        "for the pod limit, use `spec.kubelet.maxPodsExpression` in a NodeConfig",
    ),
    (
        r"/var/lib/cloud/scripts/eksctl/|/etc/eksctl/",
        "eksctl writes neither its helper script nor its variables on AL2023",
        "set the variables that the script needs in the script itself",
    ),
    (
        r"(?s)\b(systemctl|service|journalctl|pgrep|pidof)\b.*\bkubelet\b|/var/lib/kubelet/pki/|\bkubectl\s+[a-z-]|:102(48|50|55)\b",
        "this needs a running kubelet, which AL2023 starts only after all user scripts",
        "remove it, or move it to a systemd unit with `After=kubelet.service`",
    ),
    (
        r"(^|[\s;&|(])(ctr|crictl|nerdctl)\s",
        "this needs a running containerd, which AL2023 starts only after all user scripts",
        "move it to a systemd unit with `After=containerd.service`",
    ),
    (
        r"\b(cfn-signal|complete-lifecycle-action)\b",
        "on AL2023 this signals success before the kubelet has started",
        "move it to a systemd unit with `After=kubelet.service`",
    ),
    (
        r"\bamazon-linux-extras\b",
        "AL2023 has no `amazon-linux-extras`",
        "install the package with `dnf`",
    ),
    (
        r"/sys/fs/cgroup/(blkio|cpu|cpuacct|cpu,cpuacct|cpuset|devices|memory|pids)/",
        "this is a path of cgroup v1, and AL2023 has v2",
        "use the unified hierarchy under `/sys/fs/cgroup`",
    ),
    (
        r"169\.254\.169\.254/latest/(meta-data|dynamic|user-data)|=\W?http://169\.254\.169\.254",
        "AL2023 answers metadata requests only with a session token",
        "fetch one from `/latest/api/token`, and send it as `X-aws-ec2-metadata-token`",
    ),
];

static PATTERNS: LazyLock<Vec<(Option<Regex>, &Hazard)>> = LazyLock::new(|| {
    AL2_ONLY.iter().chain(DOUBTFUL).map(|hazard| (Regex::new(hazard.0).ok(), hazard)).collect()
});

/// Reports the hazards of a script, outside the ranges that are dealt with otherwise.
pub(super) fn report(script: &Sourced<String>, skipped: &[Range<usize>], report: &mut Report) {
    search(script, PATTERNS.len(), skipped, report);
}

/// Reports what a node that is on AL2023 already still has of AL2.
pub fn report_leftovers(node: &Node<Eks>, report: &mut Report) {
    for command in node.commands.iter().filter(|_| node.platform.family.os() == Os::Al2023) {
        search(&command.text, AL2_ONLY.len(), &[], report);
    }
}

/// Looks for the first `count` patterns.
fn search(script: &Sourced<String>, count: usize, skipped: &[Range<usize>], report: &mut Report) {
    let (host, mut line_start) = (Arc::new(script.clone()), 0);
    let has_token = script.to_ascii_lowercase().contains("x-aws-ec2-metadata-token");
    for line in whole_lines(script) {
        let hazards = PATTERNS.iter().take(count).filter(|_| !line.trim_start().starts_with('#'));
        let mut found = hazards.filter_map(|(pattern, (_, message, help))| {
            let matched = pattern.as_ref()?.find(line.trim_end())?;
            let place = line_start + matched.start()..line_start + matched.end();
            let is_fine = skipped.iter().any(|range| range.contains(&place.start))
                || has_token && matched.as_str().contains("169.254.169.254");
            (!is_fine).then_some((place, *message, *help))
        });
        if let Some((place, message, help)) = found.next() {
            super::leave(&Origin::embedded(Arc::clone(&host), place), message, help, report);
        }
        line_start += line.len();
    }
}

/// Each line, with those that a backslash joins to it.
fn whole_lines(script: &str) -> impl Iterator<Item = &str> {
    let (mut start, mut end) = (0, 0);
    script.split_inclusive('\n').filter_map(move |line| {
        end += line.len();
        let goes_on = line.ends_with("\\\n") && !line.trim_start().starts_with('#');
        (!goes_on || end == script.len())
            .then(|| script.get(std::mem::replace(&mut start, end)..end))?
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_pattern_compiles() {
        assert!(super::PATTERNS.iter().all(|(pattern, _)| pattern.is_some()));
    }
}
