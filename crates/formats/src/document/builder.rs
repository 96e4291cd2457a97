//! Builds the tree from a parser's events, within the limits on size and nesting.

use std::ops::Range;

use nodesmith_model::Budget;
use nodesmith_model::input_rules::{INPUT_LIMIT, SYNTAX};

use super::{Data, Fault, Node, NodeId, Slice, Tree};

const MAX_DEPTH: usize = 64;
const MAX_NODES: usize = 5_000_000;
const MAX_EXPANSION: usize = 100;
/// A long string counts as many nodes, or aliases of it could fill the memory.
const BYTES_PER_NODE: usize = 64;
/// The parser keeps each anchor's name, which takes as much memory as this many nodes.
const NODES_PER_ANCHOR: usize = 16;
/// What a node takes in memory. A string that had to be copied counts by this.
const NODE_BYTES: usize = size_of::<Node>() + size_of::<NodeId>();
/// Each is an error, and nobody reads further.
const MAX_CLASHES: usize = 10_000;

/// Two entries of one map that have the same key.
pub(super) struct Clash {
    pub(super) kept: NodeId,
    pub(super) dropped: NodeId,
    pub(super) by_merge: bool,
}

/// A finished node, with what an alias of it would add to the document.
#[derive(Clone, Copy)]
pub(super) struct Built {
    id: NodeId,
    size: usize,
    height: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Collection {
    List,
    Map,
}

struct Open {
    kind: Collection,
    span: Slice,
    first_child: usize,
    size_before: usize,
    height: usize,
}

#[derive(Default)]
pub(super) struct Builder<'t> {
    tree: Tree<'t>,
    open: Vec<Open>,
    /// The children so far of all open collections.
    pending: Vec<NodeId>,
    /// The keys that are YAML's `<<`, in order.
    merge_keys: Vec<NodeId>,
    /// Room in which to sort a map's entries, each with the `<<` that brought it.
    sorting: Vec<([NodeId; 2], Option<NodeId>)>,
    clashes: Vec<Clash>,
    written: usize,
    expanded: usize,
    anchors: usize,
    most_nodes: usize,
    last_alias: Range<usize>,
}

impl<'t> Builder<'t> {
    pub(super) fn new(source: &'t str, budget: Option<Budget>) -> Self {
        let most_nodes = budget.map_or(MAX_NODES, |budget| budget.values.min(MAX_NODES));
        let mut builder = Self { most_nodes, ..Self::default() };
        builder.tree.source = source;
        let nodes = (source.len() / 8).min(4096);
        builder.tree.nodes.reserve(nodes);
        builder.tree.entries.reserve(nodes / 2);
        builder.pending.reserve(nodes / 2);
        builder.sorting.reserve(16);
        builder.open.reserve(8);
        builder
    }

    pub(super) fn expects_key(&self) -> bool {
        self.open.last().is_some_and(|open| {
            open.kind == Collection::Map
                && (self.pending.len() - open.first_child).is_multiple_of(2)
        })
    }

    /// Stores a string, for a scalar whose place is known only afterwards.
    pub(super) fn store(&mut self, text: &str) -> Data {
        // A parser lends most strings straight from the source.
        let Tree { source, unescaped, .. } = &mut self.tree;
        if let Some(start) = text.as_ptr().addr().checked_sub(source.as_ptr().addr())
            && start + text.len() <= source.len()
        {
            return Data::Verbatim(Slice::new(start..start + text.len()));
        }
        let start = unescaped.len();
        unescaped.push_str(text);
        Data::Unescaped(Slice::new(start..unescaped.len()))
    }

    pub(super) fn scalar(&mut self, span: Range<usize>, data: Data) -> Result<Built, Fault> {
        let size = 1 + span.len() / BYTES_PER_NODE;
        self.written += size;
        self.grow(size, 0, &span)?;
        let span =
            if matches!(data, Data::Null) { self.key_span_or(span) } else { Slice::new(span) };
        Ok(self.attach_new(Node { span, data }, size, 0))
    }

    pub(super) fn merge_key(&mut self, span: Range<usize>) -> Result<Built, Fault> {
        let data = self.store("<<");
        let key = self.scalar(span, data)?;
        self.merge_keys.push(key.id);
        Ok(key)
    }

    pub(super) fn anchor(&mut self, span: &Range<usize>) -> Result<(), Fault> {
        self.anchors += 1;
        self.grow(0, 0, span)
    }

    pub(super) fn alias(&mut self, span: Range<usize>, target: Built) -> Result<(), Fault> {
        let data = self.tree.node(target.id).data;
        if self.expects_key() && !matches!(data, Data::Verbatim(_) | Data::Unescaped(_)) {
            return Err(key_is_not_text(span));
        }
        self.written += 1;
        self.grow(target.size, target.height, &span)?;
        self.last_alias = span;
        self.attach(target);
        Ok(())
    }

    pub(super) fn open(&mut self, span: Range<usize>, kind: Collection) -> Result<(), Fault> {
        if self.expects_key() {
            return Err(key_is_not_text(span));
        }
        let (size_before, first_child) = (self.expanded, self.pending.len());
        self.written += 1;
        self.grow(1, 1, &span)?;
        let span = self.key_span_or(span);
        self.open.push(Open { kind, span, first_child, size_before, height: 0 });
        Ok(())
    }

    pub(super) fn close(&mut self) -> Result<Option<Built>, Fault> {
        let Some(mut open) = self.open.pop() else { return Ok(None) };
        if let Some(first) =
            self.pending.get(open.first_child).filter(|_| open.span.0 == open.span.1)
        {
            open.span = self.tree.node(*first).span;
        }
        let data = match open.kind {
            Collection::List => {
                let start = self.tree.items.len();
                self.tree.items.extend(self.pending.drain(open.first_child..));
                Data::List(Slice::new(start..self.tree.items.len()))
            }
            Collection::Map => Data::Map(self.close_map(open.first_child)?),
        };
        let size = self.expanded - open.size_before;
        Ok(Some(self.attach_new(Node { span: open.span, data }, size, open.height + 1)))
    }

    pub(super) fn finish(self) -> Result<(Tree<'t>, Vec<Clash>), Fault> {
        if self.expanded > self.written.saturating_mul(MAX_EXPANSION) {
            let message =
                format!("aliases expand the file past the limit of {MAX_EXPANSION} times its size");
            return Err(over_limit(self.last_alias, message, "repeat less through aliases"));
        }
        Ok((self.tree, self.clashes))
    }

    /// Sorts a map's entries by key. Its own come first, so they win over merged ones.
    fn close_map(&mut self, first_child: usize) -> Result<Slice, Fault> {
        let (pairs, _) = self.pending.get(first_child..).unwrap_or_default().as_chunks::<2>();
        let is_merge = |[key, _]: &&[NodeId; 2]| self.merge_keys.binary_search(key).is_ok();
        let mut entries = std::mem::take(&mut self.sorting);
        entries.extend(pairs.iter().filter(|pair| !is_merge(pair)).map(|pair| (*pair, None)));
        for [merge_key, value] in pairs.iter().filter(is_merge) {
            self.merged_entries(*value, true, &mut |entry| {
                entries.push((entry, Some(*merge_key)))
            })?;
        }
        entries.sort_by_key(|([key, _], _)| self.tree.text(*key));
        entries.dedup_by(|([dropped, _], merge), ([kept, _], kept_merge)| {
            let same = self.tree.text(*dropped) == self.tree.text(*kept);
            let is_clash =
                same && kept_merge.is_none() && merge.is_none_or(|merge_key| *kept < merge_key);
            if is_clash && self.clashes.len() < MAX_CLASHES {
                self.clashes.push(Clash {
                    kept: *kept,
                    dropped: *dropped,
                    by_merge: merge.is_some(),
                });
            }
            same
        });
        self.pending.truncate(first_child);
        let start = self.tree.entries.len();
        self.tree.entries.extend(entries.drain(..).map(|(entry, _)| entry));
        self.sorting = entries;
        Ok(Slice::new(start..self.tree.entries.len()))
    }

    fn merged_entries(
        &self,
        id: NodeId,
        may_be_list: bool,
        take: &mut impl FnMut([NodeId; 2]),
    ) -> Result<(), Fault> {
        let node = self.tree.node(id);
        match node.data {
            Data::Map(slice) => {
                self.tree.entries.get(slice.range()).into_iter().flatten().copied().for_each(take);
                Ok(())
            }
            Data::List(slice) if may_be_list => {
                let mut maps = self.tree.items.get(slice.range()).into_iter().flatten();
                maps.try_for_each(|map| self.merged_entries(*map, false, take))
            }
            _ => Err(Fault {
                rule: &SYNTAX,
                range: node.span.range(),
                message: "`<<` takes a map or a list of maps".into(),
                help: "point it at the anchor of a map, as in `<<: *defaults`",
            }),
        }
    }

    /// A collection or an empty value has no one place, so messages point at its key.
    fn key_span_or(&self, span: Range<usize>) -> Slice {
        let in_map = self.open.last().is_some_and(|open| open.kind == Collection::Map);
        match self.pending.last() {
            Some(key) if in_map && !self.expects_key() => self.tree.node(*key).span,
            _ => Slice::new(span),
        }
    }

    fn grow(&mut self, size: usize, height: usize, span: &Range<usize>) -> Result<(), Fault> {
        self.expanded += size;
        if self.open.len() + height > MAX_DEPTH {
            let message = format!("this is nested deeper than the limit of {MAX_DEPTH} levels");
            return Err(over_limit(span.clone(), message, "look for a bracket that is not closed"));
        }
        let overhead = self.anchors * NODES_PER_ANCHOR + self.tree.unescaped.len() / NODE_BYTES;
        if self.expanded + overhead > self.most_nodes {
            let limit = match self.most_nodes {
                MAX_NODES => "5 million".to_owned(),
                fewer => fewer.to_string(),
            };
            let message =
                format!("the file holds more than the limit of {limit} values, aliases expanded");
            return Err(over_limit(span.clone(), message, "split it, or use fewer aliases"));
        }
        Ok(())
    }

    fn attach_new(&mut self, node: Node, size: usize, height: usize) -> Built {
        let id = NodeId::try_from(self.tree.nodes.len()).unwrap_or(NodeId::MAX);
        self.tree.nodes.push(node);
        let built = Built { id, size, height };
        self.attach(built);
        built
    }

    fn attach(&mut self, child: Built) {
        match self.open.last_mut() {
            Some(parent) => {
                parent.height = parent.height.max(child.height);
                self.pending.push(child.id);
            }
            None => self.tree.roots.push(child.id),
        }
    }
}

fn over_limit(range: Range<usize>, message: String, help: &'static str) -> Fault {
    Fault { rule: &INPUT_LIMIT, range, message, help }
}

fn key_is_not_text(range: Range<usize>) -> Fault {
    Fault {
        rule: &SYNTAX,
        range,
        message: "a key must be text".into(),
        help: "if this is a template's `{{ … }}`, render the template first; otherwise add quotes",
    }
}
