//! Compression whose output depends on nothing but its input.

use std::cell::RefCell;
use std::io;

use zlib_rs::{Deflate, DeflateConfig, DeflateFlush, Status};

use crate::EncodeError;

/// The header names the system that wrote it, which must not reach a digest.
const SYSTEM_FIELD: usize = 9;
const UNKNOWN_SYSTEM: u8 = 255;

/// How much of its window zlib cannot refer back to.
const LOOKAHEAD: usize = 262;

thread_local! {
    /// With the bits of its window. Its tables take longer to set up than a payload takes to
    /// compress, and a new set for each of many pools fragments the heap.
    static COMPRESSOR: RefCell<Option<(i32, Deflate)>> = const { RefCell::new(None) };
}

pub fn compress(bytes: &[u8]) -> Result<Vec<u8>, EncodeError> {
    // Above zlib's bound for data that does not compress.
    let mut packed = vec![0; bytes.len() + bytes.len() / 7 + 64];
    let length = with_compressor(bytes.len(), |compressor| {
        let status = compressor.compress(bytes, &mut packed, DeflateFlush::Finish);
        usize::try_from(compressor.total_out()).ok().filter(|_| status == Ok(Status::StreamEnd))
    });
    packed.truncate(length.ok_or(io::Error::from(io::ErrorKind::WriteZero))?);
    if let Some(system) = packed.get_mut(SYSTEM_FIELD) {
        *system = UNKNOWN_SYSTEM;
    }
    packed.shrink_to_fit();
    Ok(packed)
}

/// Readies the tables for the longest of several inputs, so that they are set up only once.
pub fn reserve(longest: usize) {
    with_compressor(longest, |_| ());
}

fn with_compressor<T>(input_len: usize, work: impl FnOnce(&mut Deflate) -> T) -> T {
    // Any tables that hold the whole input give the same bytes, and small ones start sooner.
    let needed = (9..15).find(|bits| input_len + LOOKAHEAD < 1 << bits).unwrap_or(15);
    COMPRESSOR.with_borrow_mut(|kept| {
        kept.take_if(|(bits, _)| *bits < needed);
        let (_, compressor) = kept.get_or_insert_with(|| (needed, with_window(needed)));
        if compressor.total_out() > 0 {
            compressor.reset();
        }
        work(compressor)
    })
}

fn with_window(bits: i32) -> Deflate {
    const GZIP_FRAME: i32 = 16;
    let usual = DeflateConfig::default();
    // A block holds 2^(level + 6) symbols, and there are no more of those than bytes.
    let mem_level = usual.mem_level.min(bits - 6);
    Deflate::new_with_config(DeflateConfig { window_bits: GZIP_FRAME + bits, mem_level, ..usual })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::Compression;
    use flate2::write::GzEncoder;
    use nodesmith_testbed::generate::{awkward_text, samples};

    use super::*;

    #[test]
    fn neither_the_window_nor_earlier_inputs_change_a_byte() {
        let pieces = samples(awkward_text(), 20_000);
        let all = pieces.concat().into_bytes();
        let near_each_window =
            (9..=15).flat_map(|bits| [263, 262, 0].map(|less| (1 << bits) - less));
        for length in near_each_window.chain([all.len(), 0, 300, 9000, 1, 2500, 17]) {
            let text = &all[all.len() - length..];
            let mut fresh = GzEncoder::new(Vec::new(), Compression::default());
            fresh.write_all(text).unwrap();
            assert!(compress(text).unwrap() == fresh.finish().unwrap(), "{length}");
        }
    }
}
