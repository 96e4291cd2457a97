//! Custom data that writes files before the CSE command runs: a cloud-config, or Ignition.

use std::borrow::Cow;
use std::sync::OnceLock;

use nodesmith_formats::cloud_config::{CloudConfig, File};
use nodesmith_formats::ignition::{self, Ignition, Unit};
use nodesmith_formats::{EncodeError, gzip};
use nodesmith_model::input_rules::MISSING_FACT;

use super::{Emitter, paths, scripts};
use crate::Mode;

/// Current scripts look in `/opt/bin` for programs that older images keep in `/usr/local/bin`.
const LINK_PROGRAMS: &str = "#!/bin/sh
mkdir -p /opt/bin
for name in aks-secure-tls-bootstrap-client ci-syslog-watcher.sh logrotate.sh; do
  if [ -e \"/usr/local/bin/$name\" ] && [ ! -e \"/opt/bin/$name\" ]; then
    ln -s \"/usr/local/bin/$name\" \"/opt/bin/$name\"
  fi
done
";

const EARLY_SCRIPT: &str = "/etc/ignition-bootcmds.sh";

const EARLY_UNIT: &str = "[Unit]
Description=Link the programs that provisioning needs
DefaultDependencies=no
After=local-fs.target
Before=sysinit.target

[Service]
Type=oneshot
ExecStart=-/etc/ignition-bootcmds.sh

[Install]
WantedBy=sysinit.target
";

impl Emitter<'_> {
    /// `None` if it needs scripts that are not at hand.
    pub(super) fn custom_data(&mut self) -> Result<Option<Vec<u8>>, EncodeError> {
        /// Most nodes get the marker alone, and compressing costs more than all the rest.
        static MARKER_ONLY: OnceLock<Vec<u8>> = OnceLock::new();

        let files = match self.node.platform.mode.value {
            Mode::Classic => self.classic_files(),
            _ => Some(self.scriptless_files()),
        };
        let Some(files) = files else { return Ok(None) };
        if self.node.platform.family.takes_ignition() {
            return Ok(Some(ignition(&files)?.into_bytes()));
        }
        let is_marker_only = files.len() == 1;
        if let Some(known) = MARKER_ONLY.get().filter(|_| is_marker_only) {
            return Ok(Some(known.clone()));
        }
        let packed = gzip::compress(cloud_config(files)?.as_bytes())?;
        Ok(Some(if is_marker_only { MARKER_ONLY.get_or_init(|| packed).clone() } else { packed }))
    }

    pub(super) fn scriptless_files(&mut self) -> Vec<File<'static>> {
        let marker = "This node is provisioned by the scripts of its image.\n";
        let mut files = vec![File::text(paths::SCRIPTLESS_MARKER, 0o644, marker)];
        if let Some(cloud) = &self.node.platform.azure.custom_cloud {
            if self.scripts.is_some() {
                files.extend(self.script(scripts::CLOUD_SETUP));
            } else {
                let message = "the node sets this cloud up with its image's `init-aks-cloud.sh`";
                let help =
                    "to embed a newer one, pass an AgentBaker checkout with `--aks-scripts DIR`";
                self.report.note(&MISSING_FACT, &cloud.name.origin, message).help(help);
            }
        }
        files
    }
}

pub(super) fn cloud_config(files: Vec<File<'_>>) -> Result<String, EncodeError> {
    let early_commands = vec![vec!["sh", "-c", LINK_PROGRAMS]];
    CloudConfig { early_commands, files, ..CloudConfig::default() }.write()
}

fn ignition(files: &[File<'_>]) -> Result<String, EncodeError> {
    let early = File::text(EARLY_SCRIPT, 0o755, Cow::Borrowed(LINK_PROGRAMS));
    let files = files.iter().chain([&early]);
    let files =
        files.map(|File { path, mode, content, .. }| ignition::File { path, mode: *mode, content });
    let unit = Unit {
        name: "ignition-bootcmds.service",
        definition: Some(EARLY_UNIT),
        wanted_by: "sysinit.target",
    };
    Ignition { files: files.collect(), units: vec![unit] }.write()
}
