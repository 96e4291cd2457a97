//! Which document, and which entry of a list, a place is in.

use std::collections::HashMap;
use std::ops::Range;

use nodesmith_formats::{Document, Value};
use nodesmith_model::{Budget, Report, SourceId, Sources, Span};

/// A file is parsed again when it is first asked about, which few runs do.
pub(super) struct Entries<'s> {
    sources: &'s Sources,
    budget: Option<Budget>,
    outlines: HashMap<SourceId, Outline>,
}

/// A file's documents and list entries, numbered from the outside in.
#[derive(Default)]
struct Outline {
    /// For each of them, its own number and those of the entries within it.
    extents: Vec<Range<usize>>,
    /// Where each key and value starts, in order, with the innermost entry that holds it.
    starts: Vec<(usize, usize)>,
}

impl<'s> Entries<'s> {
    pub(super) fn new(sources: &'s Sources, budget: Option<Budget>) -> Self {
        Self { sources, budget, outlines: HashMap::new() }
    }

    /// Whether the entry of one place is or holds that of the other, as no two pools do. A file that
    /// is no document is a payload, and so one pool.
    pub(super) fn are_nested(&mut self, one: Span, other: Span) -> bool {
        one.source == other.source
            && self
                .extents(one, other)
                .is_none_or(|(one, other)| one.contains(&other.start) || other.contains(&one.start))
    }

    /// Whether no entry stands between those of two places in one list.
    pub(super) fn are_adjacent(&mut self, one: Span, next: Span) -> bool {
        self.extents(one, next).is_some_and(|(one, next)| one.end == next.start)
    }

    fn extents(&mut self, one: Span, other: Span) -> Option<(&Range<usize>, &Range<usize>)> {
        let parse = || Outline::of(one.source, self.sources, self.budget).unwrap_or_default();
        let outline = self.outlines.entry(one.source).or_insert_with(parse);
        outline.extent_at(one).zip(outline.extent_at(other))
    }
}

impl Outline {
    fn of(id: SourceId, sources: &Sources, budget: Option<Budget>) -> Option<Self> {
        let document = Document::parse(id, &sources.get(id)?.text, &mut Report::within(budget))?;
        let mut outline = Self::default();
        document.roots().for_each(|root| outline.add_entry(root, sources));
        outline.starts.sort_unstable();
        Some(outline)
    }

    fn add_entry(&mut self, value: Value<'_>, sources: &Sources) {
        let number = self.extents.len();
        self.extents.push(number..number);
        self.add(value, number, sources);
        let end = self.extents.len();
        self.extents.get_mut(number).into_iter().for_each(|extent| extent.end = end);
    }

    fn add(&mut self, value: Value<'_>, entry: usize, sources: &Sources) {
        let keys = value.entries().map(Value::key_origin);
        let places = keys.chain([value.origin()]).filter_map(|origin| sources.locate(&origin));
        self.starts.extend(places.map(|span| (span.range().start, entry)));
        value.entries().for_each(|member| self.add(member, entry, sources));
        value.items().for_each(|item| self.add_entry(item, sources));
    }

    fn extent_at(&self, place: Span) -> Option<&Range<usize>> {
        let after = self.starts.partition_point(|(start, _)| *start <= place.range().start);
        self.extents.get(self.starts.get(after.saturating_sub(1))?.1)
    }
}
