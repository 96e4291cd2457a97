//! Machine types, as far as every cloud describes them alike.

use std::borrow::Cow;
use std::sync::Arc;

use crate::{Origin, keywords};

keywords! {
    /// A processor architecture, as Kubernetes spells it.
    #[derive(Default)]
    pub enum Architecture as "an architecture" {
        #[default]
        Amd64 = "amd64",
        Arm64 = "arm64",
    }
}

/// One machine type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Machine {
    pub name: Cow<'static, str>,
    pub architecture: Architecture,
    pub vcpus: u32,
    pub memory_mib: u64,
    pub gpus: u32,
}

/// How a pool's machine types are used, which decides how many of them must fit its settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MachineChoice {
    /// Any of them may be launched, so each must fit.
    #[default]
    Blind,
    /// A scheduler picks one that fits, so one is enough.
    Fitting,
}

/// The machine types that a pool may run on. Types with unknown facts are left out.
#[derive(Clone, Debug, Default)]
pub struct Machines {
    pub types: Arc<[Machine]>,
    pub choice: MachineChoice,
    pub origin: Origin,
}
