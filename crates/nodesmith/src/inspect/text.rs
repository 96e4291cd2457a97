//! Payloads for a person to read.

use std::fmt::{self, Formatter};

use super::{Inspected, Part};

impl fmt::Display for Inspected {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for pool in &self.pools {
            for part in &pool.parts {
                writeln!(f, "{}", printable(&pool.node.name))?;
                write_part(f, part, 1)?;
                writeln!(f)?;
            }
            writeln!(f, "{}", pool.node)?;
        }
        self.unchecked.iter().try_for_each(|what| writeln!(f, "Not known: {}", printable(what)))
    }
}

fn write_part(f: &mut Formatter<'_>, part: &Part, depth: usize) -> fmt::Result {
    let indent = "  ".repeat(depth);
    let layers: Vec<_> = part.encodings.iter().copied().chain([part.form]).collect();
    let remarks = [
        Some(layers.join(" › ")),
        part.media_type.clone(),
        part.mode.as_ref().map(|mode| format!("mode {mode}")),
        part.sensitive.then(|| "sensitive".into()),
        (!part.interpreted).then(|| "not interpreted".into()),
    ];
    let remarks: Vec<_> = remarks.into_iter().flatten().collect();
    writeln!(f, "{indent}{}", printable(&format!("{} ({})", part.name, remarks.join(", "))))?;
    for line in part.text.iter().flat_map(|text| text.trim_end().lines()) {
        writeln!(f, "{}", format!("{indent}  │ {}", printable(line)).trim_end())?;
    }
    part.parts.iter().try_for_each(|inner| write_part(f, inner, depth + 1))
}

/// A payload's text must not steer the terminal.
fn printable(line: &str) -> String {
    line.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
}
