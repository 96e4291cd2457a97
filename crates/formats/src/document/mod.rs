//! YAML and JSON as one tree whose keys and values know their place.

mod builder;
mod json;
mod value;
mod yaml;
mod yaml_scalar;

use std::ops::Range;
use std::sync::Arc;

use nodesmith_model::input_rules::DUPLICATE;
use nodesmith_model::{Origin, Report, Rule, SourceId, Sourced, Span, quoted};

pub use value::{Content, Value};

/// A parsed file, which may hold several YAML documents or JSON values.
pub struct Document<'t> {
    place: Place,
    tree: Tree<'t>,
}

enum Place {
    File(SourceId),
    Embedded(Arc<Sourced<String>>),
}

/// All nodes in flat arrays. An alias is one more reference to a node, never a copy.
#[derive(Default)]
struct Tree<'t> {
    source: &'t str,
    nodes: Vec<Node>,
    items: Vec<NodeId>,
    /// Each map's entries, sorted by key.
    entries: Vec<[NodeId; 2]>,
    /// The strings that do not stand in the source as they are.
    unescaped: String,
    roots: Vec<NodeId>,
}

type NodeId = u32;

#[derive(Clone, Copy)]
struct Node {
    span: Slice,
    data: Data,
}

/// Numbers are kept as bytes, since their alignment would make each node a fifth larger.
#[derive(Clone, Copy)]
enum Data {
    Null,
    Bool(bool),
    Integer([u8; 8]),
    Float([u8; 8]),
    Verbatim(Slice),
    Unescaped(Slice),
    List(Slice),
    Map(Slice),
}

impl Data {
    fn integer(number: i64) -> Self {
        Self::Integer(number.to_ne_bytes())
    }

    fn float(number: f64) -> Self {
        Self::Float(number.to_ne_bytes())
    }
}

/// A compact `Range<usize>`. The limits on size keep every index within 32 bits.
#[derive(Clone, Copy, Default)]
struct Slice(u32, u32);

impl Slice {
    fn new(range: Range<usize>) -> Self {
        let narrow = |index| u32::try_from(index).unwrap_or(u32::MAX);
        Self(narrow(range.start), narrow(range.end))
    }

    fn range(self) -> Range<usize> {
        self.0 as usize..self.1 as usize
    }
}

impl Tree<'_> {
    fn node(&self, id: NodeId) -> Node {
        let absent = Node { span: Slice::default(), data: Data::Null };
        self.nodes.get(id as usize).copied().unwrap_or(absent)
    }

    fn text(&self, id: NodeId) -> &str {
        match self.node(id).data {
            Data::Verbatim(slice) => self.source.get(slice.range()).unwrap_or_default(),
            Data::Unescaped(slice) => self.unescaped.get(slice.range()).unwrap_or_default(),
            _ => "",
        }
    }
}

/// What stops a file from being parsed.
struct Fault {
    rule: &'static Rule,
    range: Range<usize>,
    message: String,
    help: &'static str,
}

impl<'t> Document<'t> {
    /// Parses the text of the file `source`.
    pub fn parse(source: SourceId, text: &'t str, report: &mut Report) -> Option<Self> {
        Self::parse_at(Place::File(source), text, report)
    }

    /// Parses a document that stands in a string of another.
    pub fn parse_embedded(host: &'t Sourced<String>, report: &mut Report) -> Option<Self> {
        Self::parse_at(Place::Embedded(Arc::new(host.clone())), host, report)
    }

    fn parse_at(place: Place, text: &'t str, report: &mut Report) -> Option<Self> {
        let mut builder = builder::Builder::new(text, report.budget());
        let parse = if json::is_json(text) { json::parse } else { yaml::parse };
        match parse(text, &mut builder).and_then(|()| builder.finish()) {
            Ok((tree, clashes)) => {
                let document = Self { place, tree };
                clashes.into_iter().for_each(|clash| document.report_clash(clash, report));
                Some(document)
            }
            Err(fault) => {
                report
                    .error(fault.rule, &place.origin(fault.range), fault.message)
                    .help(fault.help);
                None
            }
        }
    }

    fn report_clash(&self, clash: builder::Clash, report: &mut Report) {
        let origin = |id| self.place.origin(self.tree.node(id).span.range());
        let key = quoted(self.tree.text(clash.kept));
        if clash.by_merge {
            let message = format!("{key} is set here and again by the `<<` that follows");
            report
                .error(&DUPLICATE, &origin(clash.kept), message)
                .help("move `<<` to the top of the map: YAML readers disagree on this order");
        } else {
            report
                .error(&DUPLICATE, &origin(clash.dropped), format!("{key} is given twice"))
                .related(&origin(clash.kept), "first given here")
                .help("keep one of them")
                .unknown(self.tree.text(clash.kept), None);
        }
    }

    /// The top-level values, without empty documents.
    pub fn roots(&self) -> impl Iterator<Item = Value<'_>> {
        self.tree.roots.iter().map(|id| Value::root(self, *id)).filter(|root| !root.is_null())
    }
}

impl Place {
    fn origin(&self, range: Range<usize>) -> Origin {
        match self {
            Self::File(source) => Origin::Input(Span::new(*source, range)),
            Self::Embedded(host) => Origin::embedded(Arc::clone(host), range),
        }
    }
}
