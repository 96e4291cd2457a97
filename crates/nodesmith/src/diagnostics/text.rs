//! Diagnostics for a person to read.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use nodesmith_model::Severity;

use super::excerpt::Excerpt;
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

fn place<'d>(at: &'d Location, kind: AnnotationKind, label: Option<&'d str>) -> Vec<Element<'d>> {
    let Excerpt { text, marked } = &at.excerpt;
    let column = text.get(..marked.start).map_or(0, |before| before.chars().count()) + 1;
    if column == at.column && !text.is_empty() {
        let snippet = Snippet::source(text).path(&at.file).line_start(at.line);
        return vec![snippet.annotation(kind.span(marked.clone()).label(label)).into()];
    }
    // A mask or a cut has moved the columns, and a snippet would name the wrong one.
    let origin = Origin::path(&at.file).line(at.line).char_column(at.column);
    let shown = text.get(marked.clone()).filter(|shown| !shown.is_empty());
    let note =
        shown.map(|shown| Level::NOTE.message(format!("{}: {shown}", label.unwrap_or("at"))));
    [origin.into()].into_iter().chain(note.map(Element::from)).collect()
}
