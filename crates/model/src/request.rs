//! What the user asks for beside the input files.

use crate::input_rules::MISSING_FACT;
use crate::{Field, Origin, Report, Version};

/// What a run is for, which decides whether a missing fact stops it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// Payloads are wanted, so each fact that they hold must be known.
    #[default]
    Render,
    /// Whatever can be checked is checked, and the rest is listed.
    Check,
}

/// The choices that override or complete an input.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub purpose: Purpose,
    /// Only the pool of this name is wanted.
    pub pool: Option<String>,
    pub kubernetes: Field<Version>,
    pub machine: Field<String>,
    pub image: Field<String>,
    /// The tag of an AKS GPU driver's container image.
    pub gpu_driver: Field<String>,
}

impl Request {
    pub fn wants(&self, pool: &str) -> bool {
        self.pool.as_ref().is_none_or(|wanted| wanted == pool)
    }

    /// Reports that `fact` is not known and how to supply it: an error only if payloads are wanted.
    pub fn lacks(&self, report: &mut Report, origin: &Origin, fact: &str, how: &str) {
        match self.purpose {
            Purpose::Render => {
                report.error(&MISSING_FACT, origin, format!("the payload needs {fact}")).help(how);
            }
            Purpose::Check => report.unchecked(&format!("whatever depends on {fact}: {how}")),
        }
    }
}
