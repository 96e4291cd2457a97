//! Compression whose output depends on nothing but its input.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::EncodeError;

pub fn compress(bytes: &[u8]) -> Result<Vec<u8>, EncodeError> {
    let mut encoder = GzEncoder::new(Vec::with_capacity(bytes.len() / 2), Compression::default());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}
