//! The files of zip and tar archives.

use std::io::Cursor;

use nodesmith_model::{Form, Sourced};

use super::{Found, Limit, Peeler, ZIP};

pub(super) fn form(bytes: &[u8]) -> Form {
    match bytes.get(257..262) {
        _ if bytes.starts_with(ZIP) => Form::Zip,
        Some(b"ustar") => Form::Tar,
        _ => Form::Binary,
    }
}

/// An archive of which anything cannot be read gives no files, and so is kept as it is.
impl Peeler<'_> {
    pub(super) fn zip(&mut self, bytes: &Sourced<Vec<u8>>) -> Result<Vec<Found>, Limit> {
        let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(bytes.as_slice())) else {
            return Ok(Vec::new());
        };
        let mut files = Vec::new();
        for index in 0..archive.len() {
            let Ok(file) = archive.by_index(index) else { return Ok(Vec::new()) };
            let path = String::from_utf8_lossy(file.name_raw()).into_owned();
            self.hold(path.len())?;
            let Some(content) = self.inflate(file)? else { return Ok(Vec::new()) };
            if !path.ends_with('/') {
                files.push(Found::file(&path, None, bytes.origin.of(content)));
            }
        }
        Ok(files)
    }

    pub(super) fn tar(&mut self, bytes: &Sourced<Vec<u8>>) -> Result<Vec<Found>, Limit> {
        let mut archive = tar::Archive::new(bytes.as_slice());
        let mut files = Vec::new();
        for entry in archive.entries().into_iter().flatten() {
            let Some(entry) = entry.ok().filter(|entry| entry.link_name_bytes().is_none()) else {
                return Ok(Vec::new());
            };
            let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let (path, mode) =
                (path.trim_start_matches("./").trim_start_matches('/'), entry.header().mode().ok());
            self.hold(path.len())?;
            let Some(content) = self.inflate(entry)? else { return Ok(Vec::new()) };
            if !path.is_empty() && !path.ends_with('/') {
                files.push(Found::file(&format!("/{path}"), mode, bytes.origin.of(content)));
            }
        }
        Ok(files)
    }
}
