//! YAML that YAML 1.1 and 1.2 readers understand alike.

use serde::Serialize;

use crate::EncodeError;

/// Room for a document with a CA in it.
const USUAL_SIZE: usize = 4096;

pub fn write(value: &impl Serialize) -> Result<String, EncodeError> {
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX };
    let mut text = String::with_capacity(USUAL_SIZE);
    serde_saphyr::to_fmt_writer_with_options(&mut text, value, options)?;
    Ok(text)
}
