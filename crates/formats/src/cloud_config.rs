//! cloud-init's `#cloud-config` documents.

use std::borrow::Cow;

use serde::{Serialize, Serializer};

use crate::{EncodeError, yaml};

/// The modules of cloud-init that nodesmith uses. A command is its program and arguments.
#[derive(Debug, Default, Serialize)]
pub struct CloudConfig<'a> {
    #[serde(rename = "bootcmd", skip_serializing_if = "Vec::is_empty")]
    pub early_commands: Vec<Vec<&'a str>>,
    #[serde(rename = "write_files", skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<File<'a>>,
    #[serde(rename = "runcmd", skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<Vec<&'a str>>,
}

impl CloudConfig<'_> {
    pub fn write(&self) -> Result<String, EncodeError> {
        Ok(format!("#cloud-config\n{}", yaml::write(self)?))
    }
}

/// A file that belongs to root.
#[derive(Debug, Serialize)]
pub struct File<'a> {
    pub path: &'a str,
    #[serde(rename = "permissions", serialize_with = "octal")]
    pub mode: u32,
    /// How `content` is already encoded, in cloud-init's words, such as `gz+b64`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<&'static str>,
    pub content: Cow<'a, str>,
}

impl<'a> File<'a> {
    pub fn text(path: &'a str, mode: u32, content: impl Into<Cow<'a, str>>) -> Self {
        Self { path, mode, encoding: None, content: content.into() }
    }
}

fn octal<S: Serializer>(mode: &u32, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&format!("{mode:04o}"))
}
