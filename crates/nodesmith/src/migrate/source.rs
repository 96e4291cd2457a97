//! Converting the resources of a YAML or JSON file, and proving that nothing else changed.

use nodesmith_eks::migrate::{Migrator, leave};
use nodesmith_formats::Document;
use nodesmith_formats::edit::{self, Editor};
use nodesmith_model::{Origin, Report, Sourced};
use serde_json::{Value, json};

use crate::documents::resources;

/// The new text, if any changes. A file that cannot be parsed is left to the check that follows.
pub(super) fn convert(
    file: &Sourced<String>,
    migrator: &Migrator<'_>,
    pools: &mut Vec<Sourced<String>>,
    report: &mut Report,
) -> Option<String> {
    let Origin::Input(span) = file.origin else { return None };
    let faults = &mut Report::default();
    let document = Document::parse(span.source, file, faults).filter(|_| faults.errors() == 0)?;
    let (editor, first_pool) = (Editor::new(file), pools.len());
    let (mut edits, mut expected) = (Vec::new(), Vec::new());
    for resource in resources(&document) {
        let converted = migrator.resource(resource, &editor, report);
        edits.extend(converted.edits);
        expected.push(converted.expected);
        pools.extend(converted.pools);
    }
    let first_pool = pools.get(first_pool).filter(|_| !edits.is_empty())?;
    let new = edits.into_iter().collect::<Option<_>>().and_then(|edits| edit::apply(file, edits));
    let new = new.filter(|new| meaning(new) == Some(expected));
    if new.is_none() {
        let message =
            "this file is not edited, because an edit would change more than it is meant to";
        let help = "write out the aliases, `<<` keys and empty lists of the groups to convert";
        leave(&first_pool.origin, message, help, report);
    }
    new
}

fn meaning(text: &str) -> Option<Vec<Value>> {
    let (text, faults) = (Origin::default().of(text.to_owned()), &mut Report::default());
    let document = Document::parse_embedded(&text, faults).filter(|_| faults.errors() == 0)?;
    Some(resources(&document).into_iter().map(|resource| json!(resource)).collect())
}
