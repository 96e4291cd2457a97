//! Bounds on the work for input from others.

/// The most that a run may make of its input, which can be far more than the input's size. Going
/// past any of these is an error.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// Pools.
    pub pools: usize,
    /// Findings, before equal ones are merged.
    pub diagnostics: usize,
    /// The values in one YAML or JSON file, with its aliases expanded.
    pub values: usize,
    /// Mebibytes that are decompressed from existing payloads.
    pub unpacked_mebibytes: usize,
}
