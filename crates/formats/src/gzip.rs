//! Compression whose output depends on nothing but its input.

use std::cell::RefCell;
use std::io;

use flate2::{Compress, Compression, FlushCompress, Status};

use crate::EncodeError;

/// The header names the system that wrote it, which must not reach a digest.
const SYSTEM_FIELD: usize = 9;
const UNKNOWN_SYSTEM: u8 = 255;

thread_local! {
    /// Its tables take longer to set up than a payload takes to compress, and a new set for each
    /// of many pools fragments the heap.
    static COMPRESSOR: RefCell<Compress> = RefCell::new(Compress::new_gzip(Compression::default(), 15));
}

pub fn compress(bytes: &[u8]) -> Result<Vec<u8>, EncodeError> {
    // Above zlib's bound for data that does not compress.
    let mut packed = Vec::with_capacity(bytes.len() + bytes.len() / 7 + 64);
    let status = COMPRESSOR.with_borrow_mut(|compressor| {
        compressor.reset();
        compressor.compress_vec(bytes, &mut packed, FlushCompress::Finish)
    });
    if status.map_err(io::Error::from)? != Status::StreamEnd {
        return Err(io::Error::from(io::ErrorKind::WriteZero).into());
    }
    if let Some(system) = packed.get_mut(SYSTEM_FIELD) {
        *system = UNKNOWN_SYSTEM;
    }
    packed.shrink_to_fit();
    Ok(packed)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::write::GzEncoder;
    use nodesmith_testbed::generate::{awkward_text, samples};

    use super::*;

    #[test]
    fn what_was_compressed_before_changes_no_byte() {
        let pieces = samples(awkward_text(), 20_000);
        for length in [20_000, 0, 300, 9000, 1, 2500, 17, 299] {
            let text = pieces[pieces.len() - length..].concat();
            let mut fresh = GzEncoder::new(Vec::new(), Compression::default());
            fresh.write_all(text.as_bytes()).unwrap();
            assert!(compress(text.as_bytes()).unwrap() == fresh.finish().unwrap(), "{length}");
        }
    }
}
