//! The domains of label keys.

/// The labels under `kubernetes.io` that a kubelet may set, beside those under [`OPEN_DOMAINS`].
const OPEN_LABELS: &[&str] = &[
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "beta.kubernetes.io/os",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "kubernetes.io/arch",
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
];
const OPEN_DOMAINS: [&str; 2] = ["node.kubernetes.io", "kubelet.kubernetes.io"];
const CLOSED_DOMAINS: [&str; 2] = ["kubernetes.io", "k8s.io"];

/// Whether a key's prefix is `domain` or one of its subdomains.
pub fn is_under(key: &str, domain: &str) -> bool {
    let subdomain = key.split_once('/').and_then(|(prefix, _)| prefix.strip_suffix(domain));
    subdomain.is_some_and(|subdomain| subdomain.is_empty() || subdomain.ends_with('.'))
}

/// Whether a kubelet may give its own node this label. It exits on any other.
pub fn may_kubelet_set(key: &str) -> bool {
    let is_in = |domains: [&str; 2]| domains.iter().any(|domain| is_under(key, domain));
    !is_in(CLOSED_DOMAINS) || is_in(OPEN_DOMAINS) || OPEN_LABELS.contains(&key)
}
