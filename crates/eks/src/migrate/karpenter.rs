//! An `EC2NodeClass`. Karpenter itself turns its kubelet settings into a `NodeConfig`.

use nodesmith_formats::Value;
use nodesmith_formats::edit::Editor;
use nodesmith_model::Report;

use super::template::Template;
use super::{Converted, Migrator, hazards, leave, leave_image, user_data};

pub(super) fn convert(
    class: Value<'_>,
    migrator: &Migrator<'_>,
    editor: &Editor<'_>,
    converted: &mut Converted,
    report: &mut Report,
) -> Option<()> {
    let (spec, name) = (class.get("spec")?, class.get("metadata")?.get("name")?);
    let family = spec.get("amiFamily");
    let is_family = |name| family.and_then(Value::as_text) == Some(name);
    let terms: Vec<_> = spec.get("amiSelectorTerms").into_iter().flat_map(Value::items).collect();
    let alias = terms.iter().enumerate().find_map(|(index, term)| {
        let alias = term.get("alias")?;
        Some((index, *term, alias, alias.as_text()?.strip_prefix("al2@")?))
    });
    let own = spec
        .get("userData")
        .and_then(|data| Some((data, data.origin().of(data.as_text()?.to_owned()))));
    let calls_itself =
        is_family("Custom") && own.as_ref().is_some_and(|(_, text)| user_data::is_editable(text));
    if !(is_family("AL2") || alias.is_some() || calls_itself)
        || !migrator.request.wants(name.as_text()?)
    {
        return None;
    }
    converted.pools.push(name.origin().of(name.as_text()?.into()));
    match own {
        Some((data, text)) if calls_itself => {
            let new = user_data::convert(&text, Template::none(&text), &migrator.cluster, report)?;
            converted.replace("/spec/userData", editor.replace(spec, data, &new), &new);
        }
        Some((_, text)) => hazards::report(&text, &[], report),
        None => {}
    }
    if let Some(family) = family.filter(|_| is_family("AL2")) {
        converted.replace("/spec/amiFamily", editor.replace(spec, family, "AL2023"), "AL2023");
    }
    let Some((index, term, alias, release)) = alias else {
        let fields = terms.iter().filter_map(|term| term.entries().next());
        fields.for_each(|field| leave_image(&field.origin(), report));
        return Some(());
    };
    let (pointer, new) =
        (format!("/spec/amiSelectorTerms/{index}/alias"), format!("al2023@{release}"));
    converted.replace(&pointer, editor.replace(term, alias, &new), &new);
    if release != "latest" {
        let message = "this release is pinned, and AL2023 may have none of the same date";
        leave(&alias.origin(), message, "pin an AL2023 release that you have tested", report);
    }
    Some(())
}
