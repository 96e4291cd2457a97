//! Asking a kubelet, which has no dry run, whether it takes a configuration.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub(super) const RELEASES: [&str; 6] = ["1.29", "1.30", "1.31", "1.32", "1.33", "1.34"];

/// Flags that the harness sets, that would let the kubelet run on, or that name a file it opens.
pub(super) const HARNESS_FLAGS: &[&str] = &[
    "cert-dir",
    "client-ca-file",
    "config",
    "config-dir",
    "exit-on-lock-contention",
    "lock-file",
    "root-dir",
];

/// Told to watch a lock file and given none, the kubelet says this just after its validation.
const VALIDATED: &str = "cannot exit on lock file contention";

#[derive(Debug)]
pub(super) enum Verdict {
    Accepted { ignores_field: bool },
    Refused(String),
}

pub(super) struct RealKubelet {
    pub(super) release: &'static str,
    program: PathBuf,
    folder: TempDir,
}

pub(super) fn cgroup_version() -> &'static str {
    if Path::new("/sys/fs/cgroup/cgroup.controllers").exists() { "v2" } else { "v1" }
}

impl RealKubelet {
    pub(super) fn new(release: &'static str) -> Self {
        let root = std::env::var("NODESMITH_KUBELETS").expect("NODESMITH_KUBELETS names a folder");
        let folder = TempDir::new().unwrap();
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o777)).unwrap();
        let program = format!("{root}/kubelet-{release}/bin/kubelet").into();
        let kubelet = Self { release, program, folder };
        let said = kubelet.run(&[]);
        assert!(said.contains(VALIDATED), "kubelet {release} does not run: {said}");
        kubelet
    }

    /// All that the kubelet prints. It runs unprivileged and without a network.
    pub(super) fn run(&self, arguments: &[String]) -> String {
        let output = Command::new("unshare")
            .args(["-n", "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"])
            .arg(&self.program)
            .args(["--cert-dir=pki", "--root-dir=root", "--exit-on-lock-contention"])
            .args(arguments)
            .current_dir(self.folder.path())
            .output()
            .unwrap();
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
    }

    /// An empty `config` stands for no file.
    pub(super) fn judge(&self, flags: &[String], config: &Value) -> Verdict {
        let is_harness_flag = |flag: &String| {
            HARNESS_FLAGS.contains(&flag.split('=').next().unwrap().replace('_', "-").as_str())
        };
        assert!(!flags.iter().any(is_harness_flag), "{flags:?}");
        let mut arguments: Vec<_> = flags.iter().map(|flag| format!("--{flag}")).collect();
        if !config.as_object().unwrap().is_empty() {
            let mut config = config.clone();
            config["apiVersion"] = "kubelet.config.k8s.io/v1beta1".into();
            config["kind"] = "KubeletConfiguration".into();
            fs::write(self.folder.path().join("config.json"), config.to_string()).unwrap();
            arguments.push("--config=config.json".to_owned());
        }
        let said = self.run(&arguments);
        if said.contains(VALIDATED) {
            return Verdict::Accepted { ignores_field: said.contains("strict decoding error") };
        }
        let reason = said.lines().find(|line| line.contains("command failed")).unwrap_or(&said);
        Verdict::Refused(reason.split(", path: &").next().unwrap().to_owned())
    }
}
