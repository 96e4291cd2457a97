//! An index of a node's kubelet configuration files. Every rule looks here, mostly in vain.

use nodesmith_model::{KubeletLayers, Setting, Sourced};

/// The top-level fields of all files, by name and then from the lowest file up. Names are ordered
/// by length first, which tells most of them apart without reading them.
#[derive(Debug)]
pub(super) struct Files<'n> {
    fields: Vec<(&'n str, &'n Sourced<Setting>)>,
    /// The first two letters of their names, as bits. Most lookups end here.
    openings: u128,
}

impl<'n> Files<'n> {
    pub(super) fn of(layers: &'n KubeletLayers) -> Self {
        let files = || layers.iter().map(|(_, layer)| &layer.config);
        let mut fields = Vec::with_capacity(files().map(|file| file.len()).sum());
        for file in files() {
            fields.extend(file.iter().map(|(name, value)| (name.as_str(), value)));
        }
        fields.sort_by(|(a, _), (b, _)| by_length(a, b));
        let openings = fields.iter().fold(0, |bits, (name, _)| bits | opening(name));
        Self { fields, openings }
    }

    /// What each file has at a path such as `authorization.mode`, from the lowest file up.
    pub(super) fn values(&self, path: &str) -> impl Iterator<Item = &'n Sourced<Setting>> {
        let may_be_set = self.openings & opening(path) != 0;
        let (fields, (top, below)) =
            if may_be_set { (&*self.fields, first_step(path)) } else { Default::default() };
        let first = fields.partition_point(|(name, _)| by_length(name, top).is_lt());
        let fields = fields.iter().skip(first).take_while(move |(name, _)| *name == top);
        fields.filter_map(move |(_, value)| descend(value, below))
    }
}

/// Every field that a rule asks for has at least two letters.
fn opening(name: &str) -> u128 {
    1 << (name.bytes().take(2).fold(0, |hash, letter| hash * 31 + u32::from(letter)) % 128)
}

fn by_length(a: &str, b: &str) -> std::cmp::Ordering {
    a.len().cmp(&b.len()).then_with(|| a.cmp(b))
}

fn descend<'n>(value: &'n Sourced<Setting>, path: Option<&str>) -> Option<&'n Sourced<Setting>> {
    let Some((step, below)) = path.map(first_step) else { return Some(value) };
    descend(value.as_map()?.get(step)?, below)
}

fn first_step(path: &str) -> (&str, Option<&str>) {
    // For a short path, `split_once` takes longer than the lookup.
    let dot = path.bytes().position(|byte| byte == b'.').unwrap_or(path.len());
    (path.get(..dot).unwrap_or(path), path.get(dot + 1..))
}
