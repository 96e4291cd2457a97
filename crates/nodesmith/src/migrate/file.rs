//! A converted file, in the encoding of its original.

use std::fmt;

use similar::TextDiff;

use super::verify::SUFFIX;
use crate::options::Input;

/// One input with its new content.
#[derive(Clone)]
#[non_exhaustive]
pub struct MigratedFile {
    /// The input's name.
    pub name: String,
    /// The input's content.
    pub old: Vec<u8>,
    /// What takes its place, with the same encoding, byte order mark and line endings.
    pub new: Vec<u8>,
}

impl MigratedFile {
    pub(super) fn new(input: &Input, text: &str) -> Self {
        let units = std::iter::once(0xfeff).chain(text.encode_utf16());
        let new = match input.bytes.as_slice() {
            [0xff, 0xfe, ..] => units.flat_map(u16::to_le_bytes).collect(),
            [0xfe, 0xff, ..] => units.flat_map(u16::to_be_bytes).collect(),
            [0xef, 0xbb, 0xbf, ..] => format!("\u{feff}{text}").into_bytes(),
            _ => text.into(),
        };
        Self { name: input.name.clone(), old: input.bytes.clone(), new }
    }

    pub(super) fn as_input(&self) -> Input {
        Input::new(format!("{}{SUFFIX}", self.name), self.new.clone())
    }

    /// A unified diff of the file at `path`, for `git apply` or `patch -p1`. `None` for a file in
    /// UTF-16, which neither takes.
    pub fn patch(&self, path: &str) -> Option<String> {
        let lines =
            |bytes| Some(str::from_utf8(bytes).ok()?.split_inclusive('\n').collect::<Vec<_>>());
        let (old, new) = (lines(&self.old)?, lines(&self.new)?);
        // A tab tells `patch` where a name with spaces ends.
        let end = if path.contains(' ') { "\t" } else { "" };
        let [from, to] =
            ["a", "b"].map(|side| format!("{side}/{}{end}", path.trim_start_matches('/')));
        let diff = TextDiff::configure().newline_terminated(true).diff_slices(&old, &new);
        Some(diff.unified_diff().header(&from, &to).to_string())
    }
}

/// Leaves out the content, which may hold secrets.
impl fmt::Debug for MigratedFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MigratedFile").field("name", &self.name).finish_non_exhaustive()
    }
}
