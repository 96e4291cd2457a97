//! A handle on one value of a document.

use nodesmith_model::{Origin, Sourced, quoted};
use serde::{Serialize, Serializer};

use super::{Data, Document, NodeId};
use crate::read::whole_if_possible;

/// One value of a [`Document`].
#[derive(Clone, Copy)]
pub struct Value<'d> {
    document: &'d Document<'d>,
    id: NodeId,
    /// The nearest key above it, which is what messages call it.
    key: Option<NodeId>,
    is_item: bool,
}

/// What a [`Value`] is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content<'d> {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(&'d str),
    List,
    Map,
}

impl<'d> Value<'d> {
    pub(super) fn root(document: &'d Document<'d>, id: NodeId) -> Self {
        Self { document, id, key: None, is_item: false }
    }

    pub fn content(self) -> Content<'d> {
        match self.data() {
            Data::Null => Content::Null,
            Data::Bool(value) => Content::Bool(value),
            Data::Integer(bytes) => Content::Integer(i64::from_ne_bytes(bytes)),
            Data::Float(bytes) => Content::Float(f64::from_ne_bytes(bytes)),
            Data::Verbatim(_) | Data::Unescaped(_) => {
                Content::Text(self.document.tree.text(self.id))
            }
            Data::List(_) => Content::List,
            Data::Map(_) => Content::Map,
        }
    }

    pub fn origin(self) -> Origin {
        self.document.place.origin(self.document.tree.node(self.id).span.range())
    }

    pub fn is_null(self) -> bool {
        matches!(self.data(), Data::Null)
    }

    pub(crate) fn is_item(self) -> bool {
        self.is_item
    }

    pub fn as_text(self) -> Option<&'d str> {
        if let Content::Text(text) = self.content() { Some(text) } else { None }
    }

    /// A scalar as the user typed it, such as `1.30`.
    pub fn as_written(self) -> &'d str {
        let tree = &self.document.tree;
        tree.source.get(tree.node(self.id).span.range()).unwrap_or_default()
    }

    /// A list's items; none for any other value.
    pub fn items(self) -> impl ExactSizeIterator<Item = Self> + Clone {
        let range = if let Data::List(slice) = self.data() { slice.range() } else { 0..0 };
        let items = self.document.tree.items.get(range).unwrap_or_default();
        items.iter().map(move |id| Self { id: *id, is_item: true, ..self })
    }

    /// A map's values in the order of their keys; none for any other value.
    pub fn entries(self) -> impl ExactSizeIterator<Item = Self> + Clone {
        let range = if let Data::Map(slice) = self.data() { slice.range() } else { 0..0 };
        let entries = self.document.tree.entries.get(range).unwrap_or_default();
        entries.iter().map(move |[key, id]| Self {
            id: *id,
            key: Some(*key),
            is_item: false,
            ..self
        })
    }

    /// The value under a key of this map.
    pub fn get(self, key: &str) -> Option<Self> {
        self.entries().find(|entry| entry.key() == key)
    }

    /// The value under a key that may be in any letter case.
    pub fn get_any_case(self, key: &str) -> Option<Self> {
        self.get(key).or_else(|| self.entries().find(|entry| entry.key().eq_ignore_ascii_case(key)))
    }

    /// The key that this value stands under.
    pub fn key(self) -> &'d str {
        self.key.map_or("", |key| self.document.tree.text(key))
    }

    pub fn key_origin(self) -> Origin {
        Self { id: self.key.unwrap_or(self.id), ..self }.origin()
    }

    pub fn sourced_key(self) -> Sourced<String> {
        Sourced { value: self.key().to_owned(), origin: self.key_origin() }
    }

    /// What a message calls this value.
    pub fn name(self) -> String {
        match (self.key, self.is_item) {
            (None, _) => "the document".into(),
            (Some(_), false) => quoted(self.key()),
            (Some(_), true) => format!("an entry of {}", quoted(self.key())),
        }
    }

    fn data(self) -> Data {
        self.document.tree.node(self.id).data
    }
}

/// The value's meaning: maps in the order of their keys, and aliases expanded.
impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match whole_if_possible(self.content()) {
            Content::Null => out.serialize_unit(),
            Content::Bool(value) => out.serialize_bool(value),
            Content::Integer(number) => out.serialize_i64(number),
            Content::Float(number) => out.serialize_f64(number),
            Content::Text(text) => out.serialize_str(text),
            Content::List => out.collect_seq(self.items()),
            Content::Map => out.collect_map(self.entries().map(|entry| (entry.key(), entry))),
        }
    }
}
