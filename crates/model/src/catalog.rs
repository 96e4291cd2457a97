//! Tables of facts that are compiled in as text and searched in place, so that start-up parses
//! nothing.

use std::cmp::Ordering;
use std::str::FromStr;

/// Lines of tab-separated cells, sorted by their first cell in lower case. Comment lines start
/// with `#` and stand at the top.
#[derive(Clone, Copy, Debug)]
pub struct Catalog(pub &'static str);

impl Catalog {
    /// The row whose first cell is `key`, in any letter case.
    pub fn find(self, key: &str) -> Option<Row> {
        let mut rest = self.0;
        while !rest.is_empty() {
            let before_middle = rest.get(..rest.floor_char_boundary(rest.len() / 2))?;
            let start = before_middle.rfind('\n').map_or(0, |newline| newline + 1);
            let (before, from_line) = rest.split_at_checked(start)?;
            let (line, after) = from_line.split_once('\n').unwrap_or((from_line, ""));
            let row = Row(line);
            rest = match compare(row.key(), key) {
                _ if line.starts_with('#') => after,
                Ordering::Less => after,
                Ordering::Equal => return Some(row),
                Ordering::Greater => before,
            };
        }
        None
    }

    pub fn rows(self) -> impl Iterator<Item = Row> + Clone {
        self.0.lines().filter(|line| !line.starts_with('#')).map(Row)
    }

    /// Whether [`Self::find`] can rely on the order. Each table has a test for this.
    pub fn is_sorted(self) -> bool {
        self.rows().is_sorted_by(|a, b| compare(a.key(), b.key()).is_lt())
    }
}

fn compare(a: &str, b: &str) -> Ordering {
    let lower = |byte: u8| byte.to_ascii_lowercase();
    a.bytes().map(lower).cmp(b.bytes().map(lower))
}

/// One line of a [`Catalog`].
#[derive(Clone, Copy, Debug)]
pub struct Row(&'static str);

impl Row {
    pub fn key(self) -> &'static str {
        self.0.split_once('\t').map_or(self.0, |(key, _)| key)
    }

    /// The first `N` cells, the key among them. Those that the line lacks are empty.
    pub fn cells<const N: usize>(self) -> [&'static str; N] {
        let mut cells = self.0.split('\t');
        std::array::from_fn(|_| cells.next().unwrap_or_default())
    }
}

/// A cell's value, or the type's default if the cell is empty.
pub fn cell<T: FromStr + Default>(text: &str) -> Option<T> {
    if text.is_empty() { Some(T::default()) } else { text.parse().ok() }
}

/// The cell that [`cell`] reads as `value`.
pub fn cell_of<T: ToString + Default + PartialEq>(value: T) -> String {
    if value == T::default() { String::new() } else { value.to_string() }
}

/// The text of a [`Catalog`] with these columns. Of rows with equal keys the first is kept.
pub fn write<const N: usize>(
    columns: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let key = |row: &[String; N]| row.first().map(|key| key.to_ascii_lowercase());
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_cached_key(key);
    rows.dedup_by_key(|row| key(row));
    let lines = rows.into_iter().map(|row| {
        let cells = row.map(|cell| cell.replace(char::is_control, " "));
        cells.join("\t").trim_end().to_owned() + "\n"
    });
    format!("# {}\n{}", columns.join("\t"), lines.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_found_and_nothing_else() {
        let catalog = Catalog("# zé\tcomment\n# more\na\t1\nB.x\t\t3\nc\nlong-name\t4\n");
        assert!(catalog.is_sorted());
        for row in catalog.rows() {
            assert_eq!(catalog.find(&row.key().to_uppercase()).unwrap().key(), row.key());
        }
        assert_eq!(catalog.find("b.x").unwrap().cells(), ["B.x", "", "3", ""]);
        for absent in ["", "#", "# more", "b", "zz"] {
            assert!(catalog.find(absent).is_none(), "{absent}");
        }
    }
}
