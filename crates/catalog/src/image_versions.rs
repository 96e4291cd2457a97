//! The newest version of each AKS node image.

use std::collections::HashMap;

use nodesmith_aks::sizes::AZURE_CLI;
use nodesmith_formats::{Value, record};
use nodesmith_model::Report;

record! {
    struct Listed {
        id: Option<String> = "id",
        community_id: Option<String> = "uniqueId",
        is_withheld: bool = "excludeFromLatest",
        publishing: Publishing = "publishingProfile",
    }
}

record! { struct Publishing { is_withheld: bool = "excludeFromLatest" } }

/// Versions by image definition, in lower case.
#[derive(Default)]
pub(crate) struct ImageVersions(HashMap<String, Vec<String>>);

impl ImageVersions {
    pub(crate) fn add(&mut self, output: Value<'_>, report: &mut Report) {
        let listed: Vec<Listed> = AZURE_CLI.read(output, report).unwrap_or_default();
        let offered = listed.into_iter().filter(|it| !it.is_withheld && !it.publishing.is_withheld);
        for id in offered.filter_map(|listed| listed.id.or(listed.community_id)) {
            if let [.., "images", definition, "versions", version] =
                id.to_lowercase().split('/').collect::<Vec<_>>()[..]
            {
                self.0.entry(definition.to_owned()).or_default().push(version.to_owned());
            }
        }
    }

    /// The table of distros with newer versions filled in. Edge zone galleries lag behind the
    /// others, so their rows, which have one more cell, stay.
    pub(crate) fn update(&self, distros: &str) -> String {
        let update_row = |line: &str| {
            let mut cells: Vec<_> = line.split('\t').collect();
            if let [_, _, _, _, definition, version] = &mut cells[..] {
                let listed = self.0.get(&definition.to_lowercase()).into_iter().flatten();
                let newest =
                    listed.map(String::as_str).chain([*version]).max_by_key(|it| numbers(it));
                *version = newest.unwrap_or(version);
            }
            cells.join("\t") + "\n"
        };
        distros.lines().map(update_row).collect()
    }
}

fn numbers(version: &str) -> Vec<Option<u64>> {
    version.split('.').map(|number| number.parse().ok()).collect()
}
