//! YAML that YAML 1.1 and 1.2 readers understand alike.

use serde::Serialize;

use crate::EncodeError;

pub fn write(value: &impl Serialize) -> Result<String, EncodeError> {
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX };
    Ok(serde_saphyr::to_string_with_options(value, options)?)
}
