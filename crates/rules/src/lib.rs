//! The rules that hold on any cloud.

use std::time::SystemTime;

use nodesmith_model::{Node, Report, Rule};

pub static RULES: &[&Rule] = &[];

/// Checks the nodes of one run.
pub struct Checker {
    pub now: SystemTime,
}

impl Checker {
    pub fn new(now: SystemTime) -> Self {
        Self { now }
    }

    pub fn check<Platform>(&mut self, _node: &Node<Platform>, _report: &mut Report) {}
}
