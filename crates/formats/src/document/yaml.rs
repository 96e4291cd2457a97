//! Feeds YAML to the builder.

use std::collections::HashMap;
use std::ops::Range;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Tag};
use nodesmith_model::input_rules::{INPUT_LIMIT, SYNTAX};

use super::builder::{Builder, Built, Collection};
use super::{Fault, yaml_scalar};

pub(super) fn parse(text: &str, builder: &mut Builder<'_>) -> Result<(), Fault> {
    // Go's YAML reader, which the formats' owners use, adds no line feed at the end of a file.
    let options = granit_parser::options! { block_scalar_eof_without_line_feed: true };
    let mut anchors: HashMap<usize, Built> = HashMap::new();
    let mut open_anchors = Vec::new();
    let mut parser = Parser::new_from_str_with_options(text, options);
    // An event is hundreds of bytes, so it is read where it lies.
    while let Some(next) = &parser.next_event() {
        let (event, span) = next.as_ref().map_err(|error| fault(text, error))?;
        let span = span.byte_range().unwrap_or_default();
        let (anchor, built) = match *event {
            Event::Scalar { ref value, style, anchor_id, ref tag, .. } => {
                (anchor_id, Some(scalar(builder, span.clone(), value, style, tag.as_deref())?))
            }
            Event::SequenceStart { anchor_id, .. } => {
                open_anchors.push(anchor_id);
                builder.open(span, Collection::List)?;
                continue;
            }
            Event::MappingStart { anchor_id, .. } => {
                open_anchors.push(anchor_id);
                builder.open(span, Collection::Map)?;
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                (open_anchors.pop().unwrap_or_default(), builder.close()?)
            }
            Event::Alias { anchor_id, .. } => {
                let target = anchors.get(&anchor_id).ok_or_else(|| alias_inside_anchor(&span))?;
                builder.alias(span, *target)?;
                continue;
            }
            _ => continue,
        };
        if let Some(built) = built.filter(|_| anchor != 0) {
            builder.anchor(&span)?;
            anchors.insert(anchor, built);
        }
    }
    Ok(())
}

fn scalar(
    builder: &mut Builder<'_>,
    span: Range<usize>,
    text: &str,
    style: ScalarStyle,
    tag: Option<&Tag>,
) -> Result<Built, Fault> {
    let is_typed = match tag.map(Tag::core_suffix) {
        None => matches!(style, ScalarStyle::Plain { .. }),
        Some(suffix) => matches!(suffix, Some("null" | "bool" | "int" | "float")),
    };
    if tag.is_some_and(|tag| tag.suffix() == "binary") {
        let (message, help) = ("`!!binary` values are not read".into(), "write the text itself");
        return Err(Fault { rule: &SYNTAX, range: span, message, help });
    }
    let is_key = builder.expects_key();
    if is_key && is_typed && text == "<<" {
        return builder.merge_key(span);
    }
    let typed = if is_typed && !is_key { yaml_scalar::resolve(text) } else { None };
    let data = typed.unwrap_or_else(|| builder.store(text));
    builder.scalar(span, data)
}

fn alias_inside_anchor(span: &Range<usize>) -> Fault {
    Fault {
        rule: &SYNTAX,
        range: span.clone(),
        message: "this alias stands inside the value that it repeats".into(),
        help: "move the anchor to a value that ends before the alias",
    }
}

fn fault(text: &str, error: &ScanError) -> Fault {
    let offset = error.marker().byte_offset().unwrap_or_default();
    let range = offset..offset;
    let mut nearby_lines = text.get(..offset).unwrap_or_default().rsplit('\n').take(2);
    let help = match error.kind() {
        ErrorKind::RecursionLimitExceeded => {
            let message = "this is nested deeper than the limit of 64 levels".into();
            let help = "look for a bracket that is not closed";
            return Fault { rule: &INPUT_LIMIT, range, message, help };
        }
        _ if nearby_lines.any(|line| line.contains('\u{a0}')) => {
            "a no-break space on this line or the one before is no space to YAML: type it again"
        }
        _ if text.trim_start().starts_with("```") => {
            "remove the Markdown fence around the document"
        }
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabInIndentation
        | ErrorKind::TabInPlainScalar
        | ErrorKind::TabAtBlockScalarStart => "indent with spaces, not tabs",
        ErrorKind::UnknownAnchor => "define the anchor with `&name` earlier in the same document",
        ErrorKind::MappingValueNotAllowed => {
            "check this line's indentation, and put text that holds `: ` in quotes"
        }
        _ => "check the indentation, quotes and brackets here and on the line before",
    };
    Fault {
        rule: &SYNTAX,
        range,
        message: format!("this is not valid YAML: {}", error.info()),
        help,
    }
}
