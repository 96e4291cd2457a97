//! The types that every part of nodesmith shares: a [`Node`] whose values each know their
//! [`Origin`], and the [`Report`] that collects what is wrong with it.

mod budget;
pub mod catalog;
mod cluster;
mod details;
mod diagnostic;
mod existing;
pub mod go;
pub mod input_rules;
mod keyword;
mod kubelet;
pub mod label;
mod machine;
mod node;
mod origin;
mod payload;
mod quantity;
mod request;
mod rule;
mod secret;
mod setting;
mod source;
mod table;
mod taint;
mod version;

pub use budget::Budget;
pub use cluster::Cluster;
pub use details::Details;
pub use diagnostic::{Diagnostic, Invalid, Link, Report, Severity, Strays, quoted};
pub use existing::{Encoding, Existing, Form, Piece, PieceRole, Uninterpreted};
pub use keyword::{closest, one_of, plain_spelling};
pub use kubelet::{Delivery, FlagArity, Kubelet, KubeletLayers, Layer};
pub use machine::{Architecture, Machine, MachineChoice, Machines};
pub use node::{Cgroups, Command, Containerd, Node, Proxy, Shell, System};
pub use origin::{Derivation, Field, Origin, Sourced};
pub use payload::Payload;
pub use quantity::Quantity;
pub use request::{ImageContents, Purpose, Request};
pub use rule::Rule;
pub use secret::Secret;
pub use setting::{Setting, Settings};
pub use source::{Position, Source, SourceId, Sources, Span};
pub use table::Table;
pub use taint::{Effect, Taint};
pub use version::Version;

#[doc(hidden)]
pub use serde as __serde;
