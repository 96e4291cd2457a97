//! Zip archives whose bytes depend on nothing but their files.

use std::io::{self, Cursor, Write};

use ::zip::write::SimpleFileOptions;
use ::zip::{DateTime, System, ZipWriter};

use crate::EncodeError;

/// Packs each name and content, compressed.
pub fn write(files: &[(&str, &str)]) -> Result<Vec<u8>, EncodeError> {
    let options =
        SimpleFileOptions::default().last_modified_time(DateTime::default()).system(System::Unix);
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        archive.start_file(*name, options).map_err(io::Error::from)?;
        archive.write_all(content.as_bytes())?;
    }
    Ok(archive.finish().map_err(io::Error::from)?.into_inner())
}
