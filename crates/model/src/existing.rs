//! A payload that already exists, taken apart.

use std::fmt;
use std::ops::Range;

use crate::{Field, Report, Sourced, Table, keywords};

/// What a node was read back from, and what of it has no place in the node's own fields.
#[derive(Clone, Default)]
pub struct Existing {
    /// The user data, or the custom data and the CSE command.
    pub payloads: Vec<Piece>,
    /// Each of them as the cloud holds it, before base64.
    pub bytes: Vec<Vec<u8>>,
    /// Everything in them that is neither a setting of the node nor one of its commands.
    pub uninterpreted: Vec<Uninterpreted>,
    /// Settings that are known by name only, such as `bootstrap.sh --local-disks`. On AKS, these
    /// are all variables of the provisioning script as it has them, also those that the node holds.
    pub other_settings: Table<Sourced<String>>,
    /// What is not known before Terraform applies its plan, such as `user_data`.
    pub unknown: Vec<&'static str>,
    /// What stands around the payloads, such as the other fields of a launch template.
    pub attributes: serde_json::Map<String, serde_json::Value>,
    /// Whether Terraform marks a payload as sensitive.
    pub is_sensitive: bool,
    /// Set if nothing shows that the machine is meant for a Kubernetes cluster.
    pub is_unrelated: bool,
}

/// Leaves out the content, which may hold secrets.
impl fmt::Debug for Existing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Existing").field("unknown", &self.unknown).finish_non_exhaustive()
    }
}

impl Existing {
    /// Stands among the attributes for a value that Terraform does not know yet.
    pub const PENDING: &str = "(known after apply)";

    /// Keeps a piece as text.
    pub fn keep(&mut self, piece: &Piece) {
        self.keep_text(&piece.name, piece.text.origin.of(piece.without(&[])));
        if let PieceRole::File { mode: Some(mode), .. } = &piece.role {
            let mode = piece.text.origin.of(format!("{mode:04o}"));
            self.other_settings.set(format!("mode of {}", piece.name), mode);
        }
    }

    pub fn keep_text(&mut self, name: &str, text: Sourced<String>) {
        self.uninterpreted.push(Uninterpreted { name: name.into(), text });
    }

    /// Lists what the checks of the pool `name` do not cover.
    pub fn report_unchecked(&self, name: &str, report: &mut Report) {
        const NAMED: usize = 5;
        if !self.unknown.is_empty() {
            let unknown = self.unknown.join("`, `");
            report.unchecked(&format!("`{unknown}` of {name}: not known before apply"));
        }
        let names = self.uninterpreted.iter().map(|piece| piece.name.as_str());
        let mut list = names.take(NAMED).collect::<Vec<_>>().join(", ");
        if let Some(more @ 1..) = self.uninterpreted.len().checked_sub(NAMED) {
            list += &format!(" and {more} more");
        }
        if self.is_sensitive && !list.is_empty() {
            list = "some of a sensitive value".into();
        }
        if !list.is_empty() {
            report.unchecked(&format!("what could not be interpreted in {name}: {list}"));
        }
    }
}

/// A piece whose meaning is not known, so that only its text can be compared.
#[derive(Clone)]
pub struct Uninterpreted {
    pub name: String,
    pub text: Sourced<String>,
}

/// A payload, or something inside one.
#[derive(Clone)]
pub struct Piece {
    /// Such as `part 2`, `runcmd 1` or a file's path.
    pub name: String,
    pub role: PieceRole,
    /// What was undone to get at it, outermost first.
    pub encodings: Vec<Encoding>,
    pub form: Form,
    /// The decoded content. What is not text is in base64.
    pub text: Sourced<String>,
    /// Its parts, files and commands, in the order in which they take effect.
    pub inner: Vec<Piece>,
}

/// What a piece is to the one that holds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PieceRole {
    Whole,
    Part {
        media_type: Sourced<String>,
    },
    /// `written_by` is where its data stands in the script that writes it.
    File {
        mode: Option<u32>,
        appends: bool,
        written_by: Option<Range<usize>>,
    },
    /// `is_early` if it runs before the files are written.
    Command {
        is_early: bool,
    },
    /// What is left of a cloud-config or an Ignition configuration.
    Rest,
}

keywords! {
    pub enum Encoding as "an encoding" {
        Base64 = "base64",
        Gzip = "gzip",
    }
}

keywords! {
    /// What a piece's content looks like.
    pub enum Form as "a form" {
        Mime = "MIME",
        CloudConfig = "cloud-config",
        Ignition = "Ignition",
        Zip = "zip",
        Tar = "tar",
        Shell = "shell",
        PowerShell = "PowerShell",
        NodeConfig = "NodeConfig",
        Bottlerocket = "Bottlerocket TOML",
        Text = "text",
        Binary = "binary",
    }
}

impl Piece {
    /// Whether it is nothing but what it holds.
    pub fn is_container(&self) -> bool {
        !self.inner.is_empty() && !matches!(self.form, Form::Shell | Form::PowerShell)
    }

    /// This piece and all within it that have content of their own, in order.
    pub fn contents(&self) -> Vec<&Self> {
        let own = (!self.is_container()).then_some(self);
        own.into_iter().chain(self.inner.iter().flat_map(Self::contents)).collect()
    }

    pub fn is_file(&self) -> bool {
        matches!(self.role, PieceRole::File { .. })
    }

    pub fn media_type(&self) -> Field<&str> {
        let PieceRole::Part { media_type } = &self.role else { return None };
        Some(media_type.origin.of(media_type.as_str()))
    }

    /// The text without some ranges, and without the data of the files that it writes.
    pub fn without(&self, ranges: &[Range<usize>]) -> String {
        let written = self.inner.iter().filter_map(|file| match &file.role {
            PieceRole::File { written_by, .. } => written_by.as_ref(),
            _ => None,
        });
        let mut cuts: Vec<_> = written.chain(ranges).collect();
        cuts.sort_unstable_by_key(|cut| cut.start);
        let (mut kept, mut at) = (String::new(), 0);
        for cut in cuts {
            kept.push_str(self.text.get(at..cut.start).unwrap_or_default());
            at = at.max(cut.end);
        }
        kept + self.text.get(at..).unwrap_or_default()
    }
}
