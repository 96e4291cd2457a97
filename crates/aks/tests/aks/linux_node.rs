//! A folder that stands in for an AKS image, in which real shells run payloads.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

use nodesmith_testbed::Stubs;

pub(crate) const HOME: &str = "/opt/azure/containers";

pub(crate) struct LinuxNode(pub Stubs);

impl LinuxNode {
    pub(crate) fn new() -> Self {
        let stubs = Stubs::default();
        stubs.write("/var/log/azure/.keep", 0o644, "");
        for name in ["cloud-init", "hostname", "systemctl"] {
            stubs.program(&format!("/bin/{name}"), "");
        }
        stubs.program(&format!("{HOME}/aks-node-controller"), "");
        let record = format!("env -0 >'{}'", stubs.path("environment").display());
        stubs.write(&format!("{HOME}/provision_start.sh"), 0o744, record);
        Self(stubs)
    }

    fn root(&self) -> String {
        self.0.path("").display().to_string()
    }

    /// Runs a script with its paths moved into the folder.
    pub(crate) fn output(&self, shell: &str, script: &str) -> Output {
        let root = self.root();
        let moved = ["opt/", "var/log/"].iter().fold(script.to_owned(), |script, folder| {
            script.replace(&format!("/{folder}"), &format!("{root}{folder}"))
        });
        let mut command = Command::new(shell);
        command.env_clear().env("PATH", format!("{root}bin:/usr/bin:/bin")).current_dir(&root);
        command.args(["-c", &moved]).output().unwrap()
    }

    pub(crate) fn run(&self, shell: &str, script: &str) {
        let output = self.output(shell, script);
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }

    /// Runs a CSE command as the extension does, and returns what provisioning was given.
    pub(crate) fn provision(&self, command: &str) -> BTreeMap<String, String> {
        self.provision_with("/bin/sh", command)
    }

    pub(crate) fn provision_with(&self, shell: &str, script: &str) -> BTreeMap<String, String> {
        self.run(shell, script);
        let dump = self.read("environment").replace(&self.root(), "/");
        fs::remove_file(self.0.path("environment")).unwrap();
        let pairs = dump.split_terminator('\0').filter_map(|entry| entry.split_once('='));
        let ours = pairs.filter(|(name, _)| !["_", "PATH", "PWD", "SHLVL"].contains(name));
        ours.map(|(name, value)| (name.into(), value.into())).collect()
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.0.path(path)).unwrap()
    }

    pub(crate) fn mode(&self, path: &str) -> u32 {
        fs::metadata(self.0.path(path)).unwrap().permissions().mode() & 0o777
    }

    pub(crate) fn was_called(&self, words: &str) -> bool {
        self.0.calls().iter().any(|call| call.join(" ").ends_with(words))
    }
}
