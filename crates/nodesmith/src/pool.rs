//! One pool's rendered payload.

use std::fmt;

use nodesmith_aks::AksPayload;
use nodesmith_eks::EksPayload;
use serde::Serialize;
use sha2::{Digest, Sha256};

/// What the machines of one pool need to join their cluster. It serialises to the JSON that
/// `nodesmith render` prints.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Pool {
    /// The node group's, node pool's or claim's name.
    pub name: String,
    /// What the cloud is given.
    #[serde(flatten)]
    pub payload: Payload,
    /// `sha256:` and the hash of [`Pool::files`], joined by NUL bytes. Inputs of the same meaning
    /// give the same digest.
    pub digest: String,
    /// The document that [`Options::export`](crate::Options::export) asked for.
    #[serde(skip)]
    pub export: Option<serde_json::Value>,
    /// The parameters file of an ARM template. It holds the secrets that the template leaves out.
    #[serde(skip)]
    pub parameters: Option<serde_json::Value>,
}

/// A payload in one cloud's terms.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "cloud", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Payload {
    /// For an EC2 instance.
    Eks(EksPayload),
    /// For an Azure VM.
    Aks(AksPayload),
}

impl Payload {
    fn shared(&self) -> &dyn nodesmith_model::Payload {
        match self {
            Self::Eks(payload) => payload,
            Self::Aks(payload) => payload,
        }
    }
}

impl Pool {
    pub(crate) fn new(name: &str, payload: Payload, export: Option<serde_json::Value>) -> Self {
        let digest = digest(payload.shared().files().into_iter().map(|(_, content)| content));
        Self { name: name.into(), payload, digest, export, parameters: None }
    }

    /// The image family or distribution.
    pub fn os(&self) -> &str {
        match &self.payload {
            Payload::Eks(payload) => payload.os,
            Payload::Aks(payload) => payload.os,
        }
    }

    /// False for a Windows pool on AKS that has only its variables, for want of
    /// [`Options::aks_scripts`](crate::Options::aks_scripts).
    pub fn is_complete(&self) -> bool {
        !matches!(&self.payload, Payload::Aks(payload) if payload.custom_data.is_none())
    }

    /// The user data or custom data before base64, if the node needs any.
    pub fn boot_data(&self) -> Option<&[u8]> {
        self.payload.shared().boot_data()
    }

    /// The most bytes of boot data that the cloud takes.
    pub fn limit(&self) -> usize {
        self.payload.shared().limit()
    }

    /// Each part of the payload as a file's name and content. They may hold secrets.
    pub fn files(&self) -> Vec<(&'static str, &[u8])> {
        self.payload.shared().files()
    }
}

/// Leaves out the export, which holds the payload.
impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut debug = f.debug_struct("Pool");
        debug.field("name", &self.name).field("digest", &self.digest).finish_non_exhaustive()
    }
}

pub(crate) fn digest<'f>(files: impl IntoIterator<Item = &'f [u8]>) -> String {
    let mut hasher = Sha256::new();
    for (index, content) in files.into_iter().enumerate() {
        hasher.update(if index == 0 { "" } else { "\0" });
        hasher.update(content);
    }
    spell_digest(&hasher.finalize())
}

/// `sha256:` and the bytes in hexadecimal.
pub(crate) fn spell_digest(bytes: &[u8]) -> String {
    const PREFIX: &str = "sha256:";
    let mut text = String::with_capacity(PREFIX.len() + 2 * bytes.len());
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    text.push_str(PREFIX);
    text.extend(digits.filter_map(|digit| char::from_digit(digit.into(), 16)));
    text
}
