//! Which of a cluster's other resources bear on some of them.

use std::collections::HashSet;

use nodesmith_formats::Value;
use nodesmith_model::Purpose;

use crate::Provider;
use crate::resources::{Kind, text_at};

/// Those of `others` that go with `chosen`: the classes that its pools use and, for a check, the
/// pools that use its classes.
pub fn related<'d>(chosen: &[Value<'d>], others: &[Value<'d>], purpose: Purpose) -> Vec<Value<'d>> {
    let ends: HashSet<_> = chosen.iter().filter_map(|resource| End::of(*resource)).collect();
    let completes = |end: End<'_>| {
        let is_wanted = if end.is_class { !ends.contains(&end) } else { purpose == Purpose::Check };
        is_wanted && ends.contains(&End { is_class: !end.is_class, ..end })
    };
    others.iter().copied().filter(|resource| End::of(*resource).is_some_and(completes)).collect()
}

/// One end of the reference from a pool or claim to its class.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct End<'d> {
    class_kind: &'static str,
    class: &'d str,
    is_class: bool,
}

impl<'d> End<'d> {
    fn of(resource: Value<'d>) -> Option<Self> {
        let kind_for = |provider: Provider| Some((provider, provider.kind_of(resource)?));
        let (provider, kind) = Provider::ALL.into_iter().find_map(kind_for)?;
        let path: &[&str] = match kind {
            Kind::Class => &["metadata", "name"],
            Kind::Pool => &["spec", "template", "spec", "nodeClassRef", "name"],
            Kind::Claim => &["spec", "nodeClassRef", "name"],
        };
        let class = text_at(resource, path)?;
        Some(Self { class_kind: provider.class_kind(), class, is_class: kind == Kind::Class })
    }
}
