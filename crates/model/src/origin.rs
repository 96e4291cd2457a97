//! Why a value is what it is.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::Span;
use crate::source::narrow;

/// Where a value comes from.
#[derive(Clone)]
pub enum Origin {
    /// The user wrote it here.
    Input(Span),
    /// The user wrote it inside a string that holds a script or a document of its own.
    Embedded { host: Arc<Sourced<String>>, start: u32, end: u32 },
    /// It was given to this command-line option.
    Argument(&'static str),
    /// Nobody chose it. The text says whose default it is, such as "nodeadm's default".
    Default(&'static str),
    /// It follows from another value.
    Derived(Arc<Derivation>),
}

/// How one value follows from another.
#[derive(Debug)]
pub struct Derivation {
    /// The rule or formula, with its numbers.
    pub reason: String,
    pub from: Origin,
}

/// Leaves out an embedded origin's host, which may hold a secret.
impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(span) => span.fmt(f),
            Self::Embedded { host, start, end } => write!(f, "{start}..{end} in {:?}", host.origin),
            Self::Argument(name) | Self::Default(name) => f.write_str(name),
            Self::Derived(derivation) => derivation.fmt(f),
        }
    }
}

impl Default for Origin {
    fn default() -> Self {
        Self::Default("the default")
    }
}

impl Origin {
    pub fn embedded(host: Arc<Sourced<String>>, range: Range<usize>) -> Self {
        // Text that stands in its file as it is needs no searching for.
        if let Self::Input(span) = host.origin
            && span.range().len() == host.len()
        {
            let start = span.range().start;
            return Self::Input(Span::new(span.source, start + range.start..start + range.end));
        }
        Self::Embedded { host, start: narrow(range.start), end: narrow(range.end) }
    }

    /// Gives `value` this origin.
    pub fn of<T>(&self, value: T) -> Sourced<T> {
        Sourced { value, origin: self.clone() }
    }

    /// The origin of a value that follows from this one for the given reason.
    pub fn derive(&self, reason: impl Into<String>) -> Self {
        Self::Derived(Arc::new(Derivation { reason: reason.into(), from: self.clone() }))
    }

    /// The origin of the string that holds this one, through every level of embedding.
    pub(crate) fn outermost(&self) -> &Self {
        if let Self::Embedded { host, .. } = self { host.origin.outermost() } else { self }
    }

    /// Whether the user wrote the value itself, and so can change it.
    pub fn is_written(&self) -> bool {
        matches!(self, Self::Input(_) | Self::Embedded { .. })
    }
}

/// A value with its origin. Comparing, printing and serialising see only the value.
#[derive(Clone, Default)]
pub struct Sourced<T> {
    pub value: T,
    pub origin: Origin,
}

/// A value that an input may leave out.
pub type Field<T> = Option<Sourced<T>>;

impl<T> Sourced<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Sourced<U> {
        Sourced { value: convert(self.value), origin: self.origin }
    }
}

impl Sourced<String> {
    /// The origin of some bytes of this text. It copies the text, so call it when reporting.
    pub fn origin_of(&self, range: Range<usize>) -> Origin {
        Origin::embedded(Arc::new(self.clone()), range)
    }
}

impl<T> Deref for Sourced<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl Borrow<str> for Sourced<String> {
    fn borrow(&self) -> &str {
        &self.value
    }
}

impl<T: PartialEq> PartialEq for Sourced<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T: Eq> Eq for Sourced<T> {}

impl<T: Ord> PartialOrd for Sourced<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: Ord> Ord for Sourced<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.value.cmp(&other.value)
    }
}

impl<T: fmt::Display> fmt::Display for Sourced<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl<T: fmt::Debug> fmt::Debug for Sourced<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl<T: Serialize> Serialize for Sourced<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value.serialize(serializer)
    }
}
