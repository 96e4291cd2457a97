//! An index of a node's kubelet configuration files. Every rule looks here, mostly in vain.

use nodesmith_model::{KubeletLayers, Setting, Sourced};

/// The top-level fields of all files, by name and then from the lowest file up. Names are ordered
/// by length first, which tells most of them apart without reading them.
#[derive(Debug)]
pub(super) struct Files<'n>(Vec<(&'n str, &'n Sourced<Setting>)>);

impl<'n> Files<'n> {
    pub(super) fn of(layers: &'n KubeletLayers) -> Self {
        let files = || layers.iter().map(|(_, layer)| &layer.config);
        let mut fields = Vec::with_capacity(files().map(|file| file.len()).sum());
        for file in files() {
            fields.extend(file.iter().map(|(name, value)| (name.as_str(), value)));
        }
        fields.sort_by(|(a, _), (b, _)| by_length(a, b));
        Self(fields)
    }

    /// What each file has at a path such as `authorization.mode`, from the lowest file up.
    pub(super) fn values(&self, path: &str) -> impl Iterator<Item = &'n Sourced<Setting>> {
        let (top, below) = first_step(path);
        let first = self.0.partition_point(|(name, _)| by_length(name, top).is_lt());
        let fields = self.0.iter().skip(first).take_while(move |(name, _)| *name == top);
        fields.filter_map(move |(_, value)| descend(value, below))
    }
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
