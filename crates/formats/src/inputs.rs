//! The parsed files of one run.

use nodesmith_model::Request;

use crate::Value;

/// What a cloud's readers make nodes from.
#[derive(Clone, Copy)]
pub struct Inputs<'d> {
    /// The documents that this cloud recognised, in order, with `List`s unpacked.
    pub documents: &'d [Value<'d>],
    /// The cluster's facts.
    pub cluster: Option<Value<'d>>,
    /// What the cloud's command line printed about machine types.
    pub machines: Option<Value<'d>>,
    pub request: &'d Request,
}
