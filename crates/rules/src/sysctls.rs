//! Kernel parameters: those set on the node, and those that its pods may set.

use nodesmith_model::{
    Node, Report, Rule, Sourced, Version, node_config_example, node_group_example, one_of, quoted,
};

use crate::Effective;
use crate::kubelet::{Applied, KUBELET_CONFLICT, blame};
use crate::labels::is_lower_case_word;

pub(crate) static SYSCTL_SYNTAX: Rule = Rule {
    name: "sysctl-syntax",
    reason: "A kernel parameter is named by a path under /proc/sys, such as `vm.swappiness`, and \
             its value is one line. Any other is not applied, or sets something else.",
    example: node_group_example!(
        "1.34",
        "amiFamily: Bottlerocket",
        "bottlerocket: {settings: {kernel: {sysctl: {vm swappiness: \"10\"}}}}",
    ),
    can_be_allowed: true,
};

pub(crate) static UNSAFE_SYSCTL: Rule = Rule {
    name: "unsafe-sysctl",
    reason: "Pods can be allowed only the kernel parameters that belong to a namespace: `net.*`, \
             `fs.mqueue.*`, `kernel.sem`, `kernel.shm*` and `kernel.msg*`. The kubelet exits at \
             start on any other.",
    example: node_config_example!(
        "kubelet:",
        "  config:",
        "    allowedUnsafeSysctls: [vm.max_map_count]",
    ),
    can_be_allowed: true,
};

/// The folders of /proc/sys.
const FAMILIES: &[&str] =
    &["abi", "crypto", "debug", "dev", "fs", "kernel", "net", "sunrpc", "user", "vm", "xen"];

const NAMESPACED_KERNEL_NAMES: &[&str] = &[
    "msg",
    "msgmax",
    "msgmnb",
    "msgmni",
    "sem",
    "shm",
    "shm_rmid_forced",
    "shmall",
    "shmmax",
    "shmmni",
];

/// What the kubelet sets at start, or insists on if `protectKernelDefaults` is true.
const KUBELET_EXPECTS: &[(&str, i64)] = &[
    ("kernel.keys.root_maxbytes", 25_000_000),
    ("kernel.keys.root_maxkeys", 1_000_000),
    ("kernel.panic", 10),
    ("kernel.panic_on_oops", 1),
    ("vm.overcommit_memory", 1),
    ("vm.panic_on_oom", 0),
];

pub(crate) fn check<Platform>(node: &Node<Platform>, kubelet: &Effective<'_>, report: &mut Report) {
    for (name, value) in &node.system.sysctls {
        check_syntax(name, value, report);
        check_against_kubelet(name, value, kubelet, report);
    }
    if let Some(allowed) = kubelet.given("allowedUnsafeSysctls") {
        check_allowed(&allowed, node.kubernetes.as_deref().copied(), report);
    }
}

fn check_syntax(name: &Sourced<String>, value: &Sourced<String>, report: &mut Report) {
    let family = name.split_once(['.', '/']).map(|(family, _)| family);
    if family.is_none() || name.contains(|it: char| !it.is_ascii_graphic() || it == '=') {
        let message = format!("{} is not the name of a kernel parameter", quoted(name));
        report.error(&SYSCTL_SYNTAX, &name.origin, message).help("write it as in `vm.swappiness`");
    } else if let Some(family) = family.filter(|it| !FAMILIES.contains(&it.trim_start_matches('-')))
    {
        let message = format!(
            "the kernel has no parameters under {}, so {} is not applied",
            quoted(family),
            quoted(name)
        );
        report.warning(&SYSCTL_SYNTAX, &name.origin, message).help(one_of(family, FAMILIES));
    } else if value.contains(|it: char| it.is_control() && it != '\t') {
        let message = format!("the value of {} is not one line of text", quoted(name));
        report
            .error(&SYSCTL_SYNTAX, &value.origin, message)
            .help("give each parameter its own entry");
    }
}

fn check_against_kubelet(
    name: &str,
    value: &Sourced<String>,
    kubelet: &Effective<'_>,
    report: &mut Report,
) -> Option<()> {
    let (_, expected) = KUBELET_EXPECTS.iter().find(|(known, _)| *known == name)?;
    let protection = kubelet.given("protectKernelDefaults").filter(Applied::is_on)?;
    (value.trim().parse::<i64>().ok()? != *expected).then(|| {
        let message =
            format!("`{name}` is {value}, but {protection} makes the kubelet insist on {expected}");
        let parts = [(&value.origin, name), (protection.origin(), protection.field)];
        blame(report, &KUBELET_CONFLICT, parts, message)
            .help(format!("leave `{name}` at {expected}"));
    })
}

fn check_allowed(allowed: &Applied<'_>, version: Option<Version>, report: &mut Report) {
    for (pattern, origin) in allowed.texts() {
        let (fault, help) = if !is_pattern(pattern) {
            (
                "is not a kernel parameter or a pattern",
                "write it as in `net.core.somaxconn` or `net.*`",
            )
        } else if !is_namespaced(pattern, version) {
            let help = "set it on the node itself; pods can be allowed only `net.*`, \
                        `fs.mqueue.*`, `kernel.sem`, `kernel.shm*` and `kernel.msg*`";
            ("belongs to no kernel namespace", help)
        } else {
            continue;
        };
        let message = format!("in {allowed}, {} {fault}", quoted(pattern));
        report.error(&UNSAFE_SYSCTL, origin, message).help(help);
    }
}

fn is_pattern(pattern: &str) -> bool {
    // A final `*` stands wherever a letter could.
    let name = pattern.strip_suffix('*').map_or(pattern.to_owned(), |stem| format!("{stem}x"));
    name.len() <= 253 && name.split(['.', '/']).all(|part| is_lower_case_word(part, b"-_"))
}

fn is_namespaced(pattern: &str, version: Option<Version>) -> bool {
    let name = pattern.trim_end_matches('*').replace('/', ".");
    match name.strip_prefix("kernel.") {
        // Until 1.29 these two were prefixes.
        Some(rest) if version.is_none_or(|release| !release.at_least(1, 29)) => {
            rest == "sem" || rest.starts_with("shm") || rest.starts_with("msg")
        }
        Some(rest) => NAMESPACED_KERNEL_NAMES.contains(&rest),
        None => name.starts_with("net.") || name.starts_with("fs.mqueue."),
    }
}
