//! Base64 as the clouds' APIs use it.

use base64_simd::STANDARD;
use nodesmith_model::Invalid;

pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    STANDARD.encode_to_string(bytes)
}

/// Decodes text that white space may break up, as in a PEM block. Like Go, it demands the padding.
pub fn decode_spaced(text: &str) -> Option<Vec<u8>> {
    let bytes = base64_simd::forgiving_decode_to_vec(text.as_bytes()).ok()?;
    (bytes.len().is_multiple_of(3) || text.trim_ascii_end().ends_with('=')).then_some(bytes)
}

/// Decodes as Go does, which passes over line breaks.
pub fn decode(text: &str) -> Result<Vec<u8>, Invalid> {
    let broken_up = || decode_spaced(text).filter(|_| !text.contains([' ', '\t', '\x0c']));
    STANDARD.decode_to_vec(text).ok().or_else(broken_up).ok_or_else(|| {
        Invalid::new("the value is not base64", "encode the whole file with `base64 -w0`")
    })
}
