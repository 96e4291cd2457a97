//! Payloads that hand files to aks-node-controller and start it early in the boot.

use nodesmith_formats::cloud_config::CloudConfig;
use nodesmith_formats::ignition::{File, Ignition, Unit};
use nodesmith_formats::mime::{self, Part};
use nodesmith_formats::{EncodeError, base64, gzip};
use nodesmith_model::Secret;

use super::{AksPayload, Emitter, custom_data, paths, scripts};

/// cloud-init runs a boothook on every boot.
const BOOTHOOK: &str = "#cloud-boothook
#!/bin/bash
set -euo pipefail
if [ -e /opt/azure/containers/provision.complete ]; then exit 0; fi
mkdir -p /opt/bin /opt/azure/containers /var/log/azure
nohup /bin/bash /opt/azure/containers/provision_preload.sh >/dev/null 2>&1 &
";

const START: &str = "launcher=/opt/azure/containers/aks-node-controller-launcher.sh
if [ -f \"$launcher\" ]; then
  nohup /bin/bash \"$launcher\" >/var/log/azure/aks-node-controller.output 2>&1 &
else
  systemctl start --no-block aks-node-controller.service
fi
";

/// Some images can fetch the CSE command before the extension gets to run it.
const FETCH_EARLY: &str = "fetcher=/opt/azure/containers/fetch_provision_config.py
if [ -f \"$fetcher\" ]; then
  python3 \"$fetcher\" --output /opt/bin/boothook.sh --timeout 60 \\
    >>/var/log/azure/aks-early-boothook.log 2>&1 || exit 0
fi
if [ -f /opt/bin/boothook.sh ]; then nohup /bin/bash /opt/bin/boothook.sh >/dev/null 2>&1 & fi
";

const SERVICE: Unit<'_> =
    Unit { name: "aks-node-controller.service", definition: None, wanted_by: "basic.target" };

/// A path and the content of a file that only root may read.
type Private<'a> = (&'static str, &'a str);

impl Emitter<'_> {
    pub(super) fn node_config(
        &self,
        document: &Secret,
        payload: &mut AksPayload,
    ) -> Result<(), EncodeError> {
        let features = self.features();
        let files = [
            (paths::CONTROLLER_CONFIG, document.expose()),
            (paths::CONTROLLER_FEATURES, &features),
        ];
        let custom_data = if self.node.platform.family.takes_ignition() {
            ignition(&files, vec![SERVICE])?
        } else {
            let boothook = script(BOOTHOOK, &files, Packing::Plain, START)?;
            let commands = vec![vec!["echo", "aks-node-controller provisions this node"]];
            let cloud_config = CloudConfig { commands, ..CloudConfig::default() }.write()?;
            mime::write(&[
                Part::new("text/cloud-boothook", boothook),
                Part::new("text/cloud-config", cloud_config),
            ])
        };
        payload.custom_data = Some(custom_data.into_bytes());
        payload.cse = Some(wait());
        Ok(())
    }

    /// The command moves to the CSE if that is asked for, or if custom data has no room for it.
    pub(super) fn nbc_command(
        &mut self,
        command: &str,
        comparison: Option<&Secret>,
        in_cse: bool,
        payload: &mut AksPayload,
    ) -> Result<(), EncodeError> {
        let cloud_config = custom_data::cloud_config(self.scriptless_files())?;
        let features = self.features();
        let hotfix = self.scripts.and_then(|scripts| scripts.get(scripts::HOTFIX));
        let files = [
            (paths::CONTROLLER_CLOUD_CONFIG, cloud_config.as_str()),
            (paths::CONTROLLER_HOTFIX, hotfix.unwrap_or_default()),
            (paths::CONTROLLER_FEATURES, &features),
            (paths::CONTROLLER_COMMAND, command),
            (paths::CONTROLLER_CONFIG, comparison.map_or("", Secret::expose)),
        ];
        let takes_ignition = self.node.platform.family.takes_ignition();
        let custom_data = |files, units, end| match takes_ignition {
            true => ignition(files, units),
            false => script(BOOTHOOK, files, Packing::Gzip, end),
        };
        if !in_cse {
            let whole = custom_data(&files, vec![SERVICE], START)?;
            if whole.len() <= AksPayload::CUSTOM_DATA_LIMIT {
                (payload.custom_data, payload.cse) = (Some(whole.into_bytes()), Some(wait()));
                return Ok(());
            }
        }
        let (public, secret) = files.split_at(3);
        payload.custom_data = Some(custom_data(public, Vec::new(), FETCH_EARLY)?.into_bytes());
        let late = script("#!/bin/bash\nset -euo pipefail\n", secret, Packing::Gzip, START)?;
        let packed = base64::encode(gzip::compress(late.as_bytes())?);
        // The image's fetcher recognises the command by its exact words, up to the first `&&`.
        let path = "/opt/azure/containers/boothook.sh";
        payload.cse = Some(format!(
            "echo '{packed}' | base64 -d | gzip -d > {path} && chmod 0600 {path} && \
             {{ [ -e /opt/bin/boothook.sh ] || /bin/bash {path}; }} && {}",
            wait()
        ));
        Ok(())
    }

    fn features(&self) -> String {
        let features = self.node.platform.controller_features.iter();
        features.flat_map(|(name, value)| [name, "=", value, "\n"]).collect()
    }
}

fn wait() -> String {
    [paths::CONTROLLER, " provision-wait"].concat()
}

#[derive(Clone, Copy)]
enum Packing {
    Plain,
    Gzip,
}

/// A script that writes those of `files` that have content.
fn script(
    start: &str,
    files: &[Private<'_>],
    packing: Packing,
    end: &str,
) -> Result<String, EncodeError> {
    if let Packing::Gzip = packing {
        gzip::reserve(files.iter().map(|(_, content)| content.len()).max().unwrap_or_default());
    }
    let mut script = String::from(start);
    for (path, content) in files.iter().filter(|(_, content)| !content.is_empty()) {
        let (packed, unpack) = match packing {
            Packing::Plain => (base64::encode(content), ""),
            Packing::Gzip => (base64::encode(gzip::compress(content.as_bytes())?), " | gzip -d"),
        };
        script.extend(["(umask 077; echo '", &packed, "' | base64 -d", unpack, " >", path, ")\n"]);
        script.extend(["chmod 0600 ", path, "\n"]);
    }
    Ok(script + end)
}

fn ignition(files: &[Private<'_>], units: Vec<Unit<'_>>) -> Result<String, EncodeError> {
    let files = files.iter().filter(|(_, content)| !content.is_empty());
    let files = files.map(|(path, content)| File { path, mode: 0o600, content }).collect();
    Ignition { files, units }.write()
}
