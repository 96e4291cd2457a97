//! Ignition 3.4 configurations, which Flatcar and its relatives read in place of a cloud-config.

use serde_json::json;

use crate::{EncodeError, base64, gzip};

/// Files and services that exist before the system starts.
#[derive(Debug, Default)]
pub struct Ignition<'a> {
    pub files: Vec<File<'a>>,
    pub units: Vec<Unit<'a>>,
}

/// A file that belongs to root. It replaces any that the image has at its path.
#[derive(Debug)]
pub struct File<'a> {
    pub path: &'a str,
    pub mode: u32,
    pub content: &'a str,
}

/// A systemd unit that starts at boot.
#[derive(Debug)]
pub struct Unit<'a> {
    pub name: &'a str,
    /// `None` for a unit that the image has in `/etc/systemd/system`.
    pub definition: Option<&'a str>,
    pub wanted_by: &'a str,
}

impl Ignition<'_> {
    pub fn write(&self) -> Result<String, EncodeError> {
        let files = self.files.iter().map(|File { path, mode, content }| {
            let packed = base64::encode(gzip::compress(content.as_bytes())?);
            let contents =
                json!({"compression": "gzip", "source": format!("data:;base64,{packed}")});
            Ok(json!({"contents": contents, "mode": mode, "overwrite": true, "path": path}))
        });
        let files = files.collect::<Result<Vec<_>, EncodeError>>()?;
        let units = self.units.iter().map(|Unit { name, definition, .. }| match definition {
            Some(contents) => json!({"contents": contents, "enabled": true, "name": name}),
            None => json!({"enabled": true, "name": name}),
        });
        // systemd acts on `enabled` only at first boot, which an image with a machine id has behind it.
        let links = self.units.iter().map(|Unit { name, wanted_by, .. }| {
            json!({
                "overwrite": true,
                "path": format!("/etc/systemd/system/{wanted_by}.wants/{name}"),
                "target": format!("/etc/systemd/system/{name}"),
            })
        });
        let config = json!({
            "ignition": {"version": "3.4.0"},
            "storage": {"files": files, "links": links.collect::<Vec<_>>()},
            "systemd": {"units": units.collect::<Vec<_>>()},
        });
        Ok(config.to_string())
    }
}
