//! nodesmith's calls to AWS and Azure.
//!
//! Each change has two steps: a plan, which only reads, and its execution. Calls block, and nodes
//! start side by side on threads.

pub mod aws;
pub mod azure;
mod environment;
mod error;
mod host;
mod http;
mod launch;
mod pace;
mod refusal;
mod xml;

pub use environment::Environment;
pub use error::Error;
use error::Result;
pub use launch::{Control, Launch, Leftover, Outcome, Step, Wish};
pub use pace::Interrupt;

/// The tag on everything that nodesmith creates, with the pool's name. Nothing without it is ever
/// changed or deleted.
pub const POOL_TAG: &str = "nodesmith:pool";
