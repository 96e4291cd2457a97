//! The text of the input files, and places in it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;

use crate::Origin;

/// Names one file among the [`Sources`] of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceId(u32);

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub source: SourceId,
    start: u32,
    end: u32,
}

impl Span {
    pub fn new(source: SourceId, range: Range<usize>) -> Self {
        Self { source, start: narrow(range.start), end: narrow(range.end) }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Offsets fit 32 bits because larger files are refused before they are read.
pub(crate) fn narrow(offset: usize) -> u32 {
    u32::try_from(offset).unwrap_or(u32::MAX)
}

/// A line and a column in characters, both counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    const START: Self = Self { line: 1, column: 1 };

    fn after(self, bytes: &[u8]) -> Self {
        bytes.iter().fold(self, |at, byte| match byte {
            b'\n' => Self { line: at.line + 1, column: 1 },
            0x80..=0xBF => at,
            _ => Self { column: at.column + 1, ..at },
        })
    }
}

/// One decoded input file.
pub struct Source {
    pub name: String,
    pub text: String,
    /// For a part of a payload, the place that it was decoded from.
    pub container: Option<Origin>,
    /// The position at every `STRIDE`th byte, so that a lookup is quick on one long line too.
    milestones: OnceLock<Vec<Position>>,
}

impl Source {
    const STRIDE: usize = 512;

    pub fn position(&self, offset: usize) -> Position {
        let bytes = self.text.as_bytes();
        let milestones = self.milestones.get_or_init(|| {
            let ends = bytes.chunks(Self::STRIDE).scan(Position::START, |at, chunk| {
                *at = at.after(chunk);
                Some(*at)
            });
            std::iter::once(Position::START).chain(ends).collect()
        });
        let offset = offset.min(bytes.len());
        let index = offset / Self::STRIDE;
        let rest = bytes.get(index * Self::STRIDE..offset).unwrap_or_default();
        milestones.get(index).map_or(Position::START, |at| at.after(rest))
    }
}

/// Every file of a run, and the parts that were decoded from them.
#[derive(Default)]
pub struct Sources {
    /// Boxed, so that the first bucket is a small allocation.
    all: boxcar::Vec<Box<Source>>,
    /// No two of them overlap.
    sensitive: RefCell<BTreeSet<Span>>,
}

impl Sources {
    pub fn add(&mut self, name: String, text: String) -> SourceId {
        self.add_part(name, text, None)
    }

    /// Adds a decoded part, which can be done while the files are being read.
    pub fn add_part(&self, name: String, text: String, container: Option<Origin>) -> SourceId {
        let source = Source { name, text, container, milestones: OnceLock::new() };
        SourceId(narrow(self.all.push(Box::new(source))))
    }

    /// Marks text of which nothing may be shown, not even what looks harmless. Terraform asks that.
    pub fn mark_sensitive(&self, origin: &Origin) {
        self.sensitive.borrow_mut().extend(self.locate(origin));
    }

    pub fn sensitive(&self) -> Vec<Span> {
        self.sensitive.borrow().iter().copied().collect()
    }

    /// Whether a value goes back to such text.
    pub fn is_sensitive(&self, origin: &Origin) -> bool {
        let marked = self.sensitive.borrow();
        let is_within = |span: Span| {
            let nearest = marked.range(..=Span { end: u32::MAX, ..span }).next_back();
            nearest.is_some_and(|outer| outer.source == span.source && span.start <= outer.end)
        };
        !marked.is_empty() && self.locate(origin).is_some_and(is_within)
    }

    pub fn get(&self, id: SourceId) -> Option<&Source> {
        self.all.get(id.0 as usize).map(Box::as_ref)
    }

    /// The text that a value goes back to, if it goes back to any.
    pub fn locate(&self, origin: &Origin) -> Option<Span> {
        match origin {
            Origin::Input(span) => Some(*span),
            Origin::Derived(derivation) => self.locate(&derivation.from),
            Origin::Embedded { host, start, end } => {
                let outer = self.locate(&host.origin)?;
                // An embedded host is located by its first line, and the place may be on any.
                let text = Span { end: self.locate(host.origin.outermost())?.end, ..outer };
                Some(self.narrow_to(text, host, *start as usize..*end as usize).unwrap_or(outer))
            }
            Origin::Argument(_) | Origin::Default(_) => None,
        }
    }

    /// Finds a range of a string's value in the string as it is written, where indentation and
    /// escapes have moved it. Fails if its line is not written literally.
    fn narrow_to(&self, outer: Span, value: &str, range: Range<usize>) -> Option<Span> {
        let written = self.get(outer.source)?.text.get(outer.range())?;
        let line_start = value.get(..range.start)?.rfind('\n').map_or(0, |newline| newline + 1);
        let line = value.get(line_start..)?.lines().next().filter(|line| !line.is_empty())?;
        let repeats = value.get(..line_start)?.matches(line).count();
        let (found, _) = written.match_indices(line).nth(repeats)?;
        let moved = |offset: usize| {
            outer.range().start + found + offset.saturating_sub(line_start).min(line.len())
        };
        Some(Span::new(outer.source, moved(range.start)..moved(range.end)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_across_milestones() {
        let mut sources = Sources::default();
        let id = sources.add("f".into(), format!("a\r\n{}x\ny", "é".repeat(700)));
        let source = sources.get(id).unwrap();
        assert_eq!(source.position(1403), Position { line: 2, column: 701 });
        assert_eq!(source.position(usize::MAX), Position { line: 3, column: 2 });
    }

    #[test]
    fn a_place_in_a_block_of_text_is_found_in_the_file() {
        let mut sources = Sources::default();
        let id = sources.add("f".into(), "run: |\n  echo a\n  echo a\n".into());
        let block = Origin::Input(Span::new(id, 9..25)).of("echo a\necho a\n".to_owned());
        assert_eq!(sources.locate(&block.origin_of(12..13)), Some(Span::new(id, 23..24)));
        let inner = block.origin_of(0..14).of(block.value.clone());
        assert_eq!(sources.locate(&inner.origin_of(12..13)), Some(Span::new(id, 23..24)));
    }
}
