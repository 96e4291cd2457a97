//! containerd's configuration, which changed its layout with containerd 2.

use nodesmith_model::{
    Containerd, Node, Report, Rule, Settings, Sourced, node_config_example, quoted,
};

use crate::kubelet::release_fact;

pub(crate) static CONTAINERD_REGISTRY: Rule = Rule {
    name: "containerd-registry",
    reason: "containerd refuses registry mirrors in its configuration file when a `config_path` \
             is set, as the images do. Its CRI plugin then never loads, and the kubelet cannot \
             start.",
    example: node_config_example!(
        "containerd:",
        "  config: |",
        "    [plugins.\"io.containerd.grpc.v1.cri\".registry.mirrors.\"docker.io\"]",
        "    endpoint = [\"https://mirror.example.com\"]",
    ),
    can_be_allowed: true,
};

pub(crate) static CONTAINERD_VERSION: Rule = Rule {
    name: "containerd-version",
    reason: "containerd 2 ignores settings in the places where containerd 1 had them, containerd \
             1 refuses the layout of containerd 2, and Kubernetes 1.36 is not supported on \
             containerd 1.",
    example: node_config_example!(
        "containerd:",
        "  config: |",
        "    version = 3",
        "    [plugins.\"io.containerd.grpc.v1.cri\".containerd]",
        "    discard_unpacked_layers = false",
    ),
    can_be_allowed: true,
};

/// The plugin that holds all CRI settings up to version 2 of the file.
const CRI: &str = "io.containerd.grpc.v1.cri";
const IMAGES: &str = "io.containerd.cri.v1.images";
const RUNTIME: &str = "io.containerd.cri.v1.runtime";

/// What version 3 of the file leaves under [`CRI`].
const STAYED: &[&str] = &[
    "disable_tcp_service",
    "enable_tls_streaming",
    "stream_idle_timeout",
    "stream_server_address",
    "stream_server_port",
    "x509_key_pair_streaming",
];

/// What containerd 2 has no place for: a path under [`CRI`], and what to use instead.
const REMOVED: &[(&[&str], &str)] = &[
    (&["systemd_cgroup"], "set `SystemdCgroup` in the runtime's options"),
    (&["containerd", "default_runtime"], "set `default_runtime_name`"),
    (&["containerd", "untrusted_workload_runtime"], "add a runtime named `untrusted`"),
    (
        &["containerd", "runtimes", "*", "runtime_engine"],
        "set `BinaryName` in the runtime's options",
    ),
    (&["containerd", "runtimes", "*", "runtime_root"], "set `Root` in the runtime's options"),
    (&["containerd", "runtimes", "*", "options", "CriuPath"], "put `criu` on containerd's `PATH`"),
    (&["registry", "configs", "*", "tls"], HOSTS_FILE),
];

const HOSTS_FILE: &str = "put it in `/etc/containerd/certs.d/REGISTRY/hosts.toml` instead";

pub(crate) fn check<Platform>(node: &Node<Platform>, report: &mut Report) {
    let containerd = &node.system.containerd;
    let major = containerd.version.as_ref().map(|version| version.major);
    if let (Some(version), Some(kubernetes)) = (&containerd.version, &node.kubernetes)
        && version.major == 1
        && release_fact("containerd-1", kubernetes.release()).is_none()
    {
        let message =
            format!("Kubernetes {} is not supported on containerd 1", kubernetes.release());
        report
            .warning(&CONTAINERD_VERSION, &version.origin, message)
            .help("use an image with containerd 2");
    }

    let config = &containerd.config;
    if config.is_empty() {
        return;
    }
    let plugins = config.get("plugins").and_then(|plugins| plugins.as_map());
    let new_plugin = plugins.and_then(|plugins| plugins.key(IMAGES).or(plugins.key(RUNTIME)));
    let new_layout = match config.get("version") {
        Some(version) => (version.as_integer() >= Some(3)).then_some(&version.origin),
        None => new_plugin.map(|plugin| &plugin.origin),
    };
    match (new_layout, major) {
        (Some(origin), Some(1)) => {
            let message = "this is the layout of containerd 2, but the image has containerd 1";
            report
                .error(&CONTAINERD_VERSION, origin, message)
                .help(format!("use `version = 2`, with the settings under `plugins.\"{CRI}\"`"));
        }
        (Some(_), _) => {
            check_left_behind(config, report);
            check_registry(IMAGES, containerd, report);
        }
        (None, _) => {
            if major >= Some(2) {
                check_removed(config, report);
            }
            check_registry(CRI, containerd, report);
        }
    }
    if major.is_none() {
        report.unchecked("containerd settings that only one major version takes: it is not known");
    }
}

/// The keys at `path` under a plugin, where `*` is any name.
fn keys_at<'s>(config: &'s Settings, plugin: &str, path: &[&str]) -> Vec<&'s Sourced<String>> {
    let plugin = config.at(&["plugins", plugin]);
    let mut found: Vec<_> = plugin.map(|section| (None, section)).into_iter().collect();
    for step in path {
        let entries = found.iter().filter_map(|(_, section)| section.as_map()).flatten();
        let matching = entries.filter(|(key, _)| *step == "*" || key.value == *step);
        found = matching.map(|(key, value)| (Some(key), value)).collect();
    }
    found.into_iter().filter_map(|(key, _)| key).collect()
}

fn check_left_behind(config: &Settings, report: &mut Report) {
    for key in
        keys_at(config, CRI, &["*"]).into_iter().filter(|key| !STAYED.contains(&key.as_str()))
    {
        let message = format!(
            "in the layout of containerd 2, {} under `plugins.\"{CRI}\"` is ignored",
            quoted(key)
        );
        report.warning(&CONTAINERD_VERSION, &key.origin, message).help(format!(
            "move image and registry settings under `plugins.\"{IMAGES}\"`, and the others under \
             `plugins.\"{RUNTIME}\"`"
        ));
    }
}

fn check_removed(config: &Settings, report: &mut Report) {
    for (path, help) in REMOVED {
        for key in keys_at(config, CRI, path) {
            let message =
                format!("containerd 2 no longer has the setting `{key}`, so it is ignored");
            report.warning(&CONTAINERD_VERSION, &key.origin, message).help(*help);
        }
    }
}

fn check_registry(plugin: &str, containerd: &Containerd, report: &mut Report) -> Option<()> {
    let Containerd { config, base_config, version } = containerd;
    let path_in =
        |config, plugin| Settings::at(config, &["plugins", plugin, "registry", "config_path"]);
    // The platform writes its own part in whichever layout the user's has.
    let path = path_in(config, plugin)
        .or_else(|| [CRI, IMAGES].into_iter().find_map(|plugin| path_in(base_config, plugin)))
        .filter(|path| path.as_text() != Some(""))?;
    let mirrors = keys_at(config, plugin, &["registry", "mirrors", "*"]);
    let mut tls = keys_at(config, plugin, &["registry", "configs", "*", "tls"]);
    tls.retain(|_| version.as_ref().is_some_and(|version| version.major == 1));
    for (name, keys) in [("registry.mirrors", mirrors), ("registry.configs.*.tls", tls)] {
        if let Some(key) = keys.first() {
            let message =
                format!("containerd refuses `{name}` while `registry.config_path` is set");
            report
                .error(&CONTAINERD_REGISTRY, &key.origin, message)
                .help(format!("{HOSTS_FILE}, or set `config_path = \"\"`"))
                .related(&path.origin, "`config_path` is set here");
        }
    }
    Some(())
}
