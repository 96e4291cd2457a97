//! Diagnostics for a person to read.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use nodesmith_model::Severity;

use super::{Diagnostic, Location};

pub(super) fn render(diagnostics: &[Diagnostic], renderer: &Renderer) -> String {
    diagnostics.iter().map(|diagnostic| renderer.render(&[group(diagnostic)]) + "\n\n").collect()
}

fn group(diagnostic: &Diagnostic) -> Group<'_> {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let primary =
        diagnostic.location.iter().flat_map(|at| place(at, AnnotationKind::Primary, None));
    let related = diagnostic.related.iter().flat_map(|related| {
        place(&related.location, AnnotationKind::Context, Some(&related.message))
    });
    Group::with_title(level.primary_title(&diagnostic.message).id(diagnostic.code))
        .elements(primary.chain(related))
        .elements(diagnostic.help.iter().map(|help| Level::HELP.message(help)))
}

/// The place is named apart from its excerpt, in which masks and cuts have moved the columns.
fn place<'d>(at: &'d Location, kind: AnnotationKind, label: Option<&'d str>) -> Vec<Element<'d>> {
    let excerpt = &at.excerpt;
    let annotation = kind.span(excerpt.marked.clone()).label(label);
    let snippet = Snippet::source(&excerpt.text).line_start(at.line).annotation(annotation);
    let column =
        excerpt.text.get(..excerpt.marked.start).map_or(0, |before| before.chars().count()) + 1;
    let origin = Origin::path(&at.file).line(at.line).char_column(at.column);
    match (excerpt.text.is_empty(), column == at.column) {
        (true, _) => vec![origin.into()],
        (false, true) => vec![snippet.path(&at.file).into()],
        (false, false) => vec![origin.into(), snippet.into()],
    }
}
