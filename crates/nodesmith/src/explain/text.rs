//! Explanations for a person to read.

use std::fmt::{self, Formatter};

use serde_json::Value;

use super::{Division, Entry, Explained, Explanation, Resources};

/// A longer name or value does not widen its column.
const WIDEST_COLUMN: usize = 44;
const LIST_ITEMS_SHOWN: usize = 8;
const BAR_WIDTH: i128 = 60;

impl fmt::Display for Explained {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.pools.iter().try_for_each(|pool| writeln!(f, "{pool}"))?;
        self.unchecked.iter().try_for_each(|what| writeln!(f, "Not known: {what}"))
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "Pool {}", self.name)?;
        for section in self.settings.chunk_by(|a, b| a.section == b.section) {
            write_section(f, section)?;
        }
        match &self.resources {
            Some(resources) => resources.fmt(f),
            None => writeln!(
                f,
                "\nMax pods and reserved resources follow from the machine: pass `--machine`."
            ),
        }
    }
}

fn write_section(f: &mut Formatter<'_>, entries: &[Entry]) -> fmt::Result {
    let rows: Vec<_> = entries.iter().map(|entry| (entry, one_line(&entry.value))).collect();
    let widest = |cells: &mut dyn Iterator<Item = &String>| {
        cells
            .map(|cell| cell.chars().count())
            .filter(|width| *width <= WIDEST_COLUMN)
            .max()
            .unwrap_or_default()
    };
    let name_width = widest(&mut entries.iter().map(|entry| &entry.name));
    let value_width = widest(&mut rows.iter().map(|(_, value)| value));
    entries.first().map_or(Ok(()), |first| writeln!(f, "\n{}", first.section))?;
    for (entry, value) in rows {
        let place =
            entry.file.as_ref().zip(entry.line).map(|(file, line)| format!("{file}:{line}"));
        let source = match (&entry.reason, place) {
            (Some(reason), Some(place)) => format!("{reason} ({place})"),
            (reason, place) => reason.clone().or(place).unwrap_or_default(),
        };
        let by = entry.delivered_by.map(|by| format!(" [{by}]")).unwrap_or_default();
        writeln!(f, "  {:name_width$}  {value:value_width$}  {source}{by}", entry.name)?;
    }
    Ok(())
}

fn one_line(value: &Value) -> String {
    match value {
        Value::String(text) => {
            let mut lines =
                text.lines().filter(|line| !line.starts_with("#!") && !line.trim().is_empty());
            let first = lines.next().unwrap_or("\"\"").replace(char::is_control, " ");
            match lines.count() {
                0 => first,
                more => format!("{first} … and {more} more lines"),
            }
        }
        Value::Array(items) => {
            let shown: Vec<_> = items.iter().take(LIST_ITEMS_SHOWN).map(one_line).collect();
            match items.len() - shown.len() {
                0 => shown.join(", "),
                more => format!("{} and {more} more", shown.join(", ")),
            }
        }
        other => other.to_string(),
    }
}

impl fmt::Display for Resources {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "\nresources of {}", self.machine)?;
        draw(f, "cpu", self.cpu, |millicores| format!("{millicores}m"))?;
        draw(f, "memory", self.memory, |bytes| format!("{}Mi", bytes >> 20))
    }
}

/// A bar in which each part that is not zero has at least one cell.
fn draw(
    f: &mut Formatter<'_>,
    name: &str,
    division: Division,
    amount: fn(i64) -> String,
) -> fmt::Result {
    let held_back = [
        ('K', "kube-reserved", division.kube_reserved),
        ('S', "system-reserved", division.system_reserved),
        ('E', "eviction", division.eviction),
    ];
    let parts = held_back.into_iter().filter(|(.., size)| *size > 0);
    let cells = |size| {
        (i128::from(size) * BAR_WIDTH / i128::from(division.capacity.max(1))).clamp(1, BAR_WIDTH)
    };
    let marks = parts.clone().flat_map(|(mark, _, size)| (0..cells(size)).map(move |_| mark));
    let bar: String =
        marks.chain(std::iter::repeat('.')).zip(0..BAR_WIDTH).map(|(mark, _)| mark).collect();
    let legend: String =
        parts.map(|(mark, label, size)| format!("{mark} {label} {}, ", amount(size))).collect();
    writeln!(f, "  {name:6}  [{bar}] {}", amount(division.capacity))?;
    writeln!(f, "          {legend}allocatable {}", amount(division.allocatable))
}
