//! What the API server refuses in an `EC2NodeClass` beyond the types of its fields.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use nodesmith_model::input_rules::{CONFLICTING_SETTINGS, DUPLICATE, INVALID_VALUE, MISSING_FIELD};
use nodesmith_model::{Field, Origin, Report, Sourced, quoted};

use super::class::{ApiVersion, Ec2NodeClass, Mapping, NetworkInterface, Spec, Term};
use super::launch::is_karpenters_tag;
use crate::launch::{InterfaceType, Toggle};

/// Checks values, which holds whatever else is wrong.
pub(super) fn check_values(spec: &Spec, report: &mut Report) {
    let hop_limit = spec.metadata_options.hop_limit.clone().map(|limit| limit.map(u32::from));
    let rates = spec.volumes.iter().map(|volume| (&volume.ebs.initialization_rate, 100..=300));
    let tracking = &spec.tracking;
    let limits = [
        (&hop_limit, 1..=64),
        (&tracking.tcp_established, 60..=432_000),
        (&tracking.udp_stream, 60..=180),
        (&tracking.udp, 30..=60),
    ];
    limits.into_iter().chain(rates).for_each(|(value, range)| check_range(value, range, report));
    spec.placement_group.iter().for_each(|group| check_id(&group.id, "pg-", report));
    for term in &spec.reservations {
        check_id(&term.id, "cr-", report);
        let is_account = |id: &str| id.len() == 12 && id.bytes().all(|it| it.is_ascii_digit());
        if let Some(owner) = term.owner.as_ref().filter(|owner| !is_account(owner)) {
            let message = format!("{} is not the id of an account", quoted(owner));
            report.error(&INVALID_VALUE, &owner.origin, message).help("write its twelve digits");
        }
    }
    for (key, _) in spec.tags.iter().filter(|(key, _)| is_karpenters_tag(key)) {
        let message = format!("Karpenter sets the tag {} itself", quoted(key));
        report.error(&INVALID_VALUE, &key.origin, message).help("remove it");
    }
    if let Some((role, profile)) = spec.role.as_ref().zip(spec.instance_profile.as_ref()) {
        report
            .error(&CONFLICTING_SETTINGS, &profile.origin, "`instanceProfile` excludes `role`")
            .related(&role.origin, "the role")
            .help("keep `role` to have Karpenter make the profile, or else `instanceProfile`");
    }
    if let Some(off) =
        spec.metadata_options.endpoint.as_ref().filter(|it| it.value == Toggle::Disabled)
    {
        let message =
            "with `httpEndpoint: disabled` the node cannot read its user data or credentials";
        report
            .error(&CONFLICTING_SETTINGS, &off.origin, message)
            .help("enable it; `httpPutResponseHopLimit: 1` keeps pods from the metadata service");
    }
    let mut roots = spec.volumes.iter().filter_map(|it| it.is_root.as_ref().filter(|is| is.value));
    if let Some(second) = roots.nth(1) {
        report
            .error(&CONFLICTING_SETTINGS, &second.origin, "this is a second `rootVolume`")
            .help("keep it on the volume that holds the kubelet's files");
    }
}

/// Checks for what is absent. A faulty field is read as absent, so call it only if none was.
pub(super) fn check_presence(class: &Ec2NodeClass, report: &mut Report) {
    let spec = &class.spec;
    if spec.role.is_none() && spec.instance_profile.is_none() {
        lacks(&spec.origin, "`spec`", "`role` or `instanceProfile`", report);
    }
    let terms = spec.images.as_ref().map_or(&[][..], |terms| terms);
    if terms.is_empty() && class.api_version == Some(ApiVersion::V1) {
        lacks(
            &spec.origin,
            "`spec`",
            "`amiSelectorTerms`, such as `- alias: al2023@latest`",
            report,
        );
    } else if spec.family.is_none() && terms.iter().all(|term| term.alias.is_none()) {
        lacks(&spec.origin, "a class without an `alias`", "`amiFamily`", report);
    }
    let first_alias = terms.iter().position(|term| term.alias.is_some());
    for (index, term) in terms.iter().enumerate() {
        let named = [
            term.alias.is_some(),
            term.id.is_some(),
            term.name.is_some(),
            term.parameter.is_some(),
        ];
        let count = named.into_iter().chain([!term.tags.is_empty()]).filter(|is| *is).count();
        let id = term.id.as_ref().filter(|_| count > 1).map(|id| (&id.origin, "`id`"));
        let alias = term
            .alias
            .as_ref()
            .filter(|_| count > 1 || terms.len() > 1 && first_alias == Some(index));
        match alias.map(|alias| (&alias.origin, "`alias`")).or(id) {
            Some((origin, key)) => stands_alone(origin, key, report),
            None if count == 0 => {
                let keys = "`alias`, `id`, `name`, `ssmParameter` or `tags`";
                lacks(&term.origin, "this term", keys, report);
            }
            None => {}
        }
    }
    for terms in [&spec.security_groups, &spec.subnets].into_iter().flatten() {
        if terms.is_empty() {
            lacks(&terms.origin, "this list", "a term with `id` or `tags`", report);
        }
        terms.iter().for_each(|term| check_term(term, report));
    }
    spec.placement_group.iter().for_each(|term| check_term(term, report));
    spec.volumes.iter().for_each(|volume| check_volume(volume, report));
    spec.interfaces.iter().for_each(|interfaces| check_interfaces(interfaces, report));
}

fn check_range(value: &Field<u32>, range: RangeInclusive<u32>, report: &mut Report) {
    if let Some(value) = value.as_ref().filter(|value| !range.contains(&value.value)) {
        report
            .error(&INVALID_VALUE, &value.origin, format!("{value} is out of range here"))
            .help(format!("use a number from {} to {}", range.start(), range.end()));
    }
}

fn check_id(id: &Field<String>, prefix: &str, report: &mut Report) {
    let is_plain = |it: u8| it.is_ascii_digit() || it.is_ascii_lowercase();
    let is_right = |rest: &str| !rest.is_empty() && rest.bytes().all(is_plain);
    if let Some(id) = id.as_ref().filter(|id| !id.strip_prefix(prefix).is_some_and(is_right)) {
        report
            .error(&INVALID_VALUE, &id.origin, format!("{} is not such an id", quoted(id)))
            .help(format!("write `{prefix}`, then digits and lower-case letters"));
    }
}

fn check_term(term: &Term, report: &mut Report) {
    match (&term.id, &term.name, term.tags.is_empty()) {
        (None, None, true) => lacks(&term.origin, "this term", "what to select by", report),
        (Some(id), Some(_), _) | (Some(id), _, false) => stands_alone(&id.origin, "`id`", report),
        (_, Some(name), false) => stands_alone(&name.origin, "`name`", report),
        _ => {}
    }
}

fn check_volume(Mapping { ebs, .. }: &Mapping, report: &mut Report) {
    match (&ebs.snapshot, &ebs.initialization_rate) {
        (None, Some(rate)) => lacks(&rate.origin, "an initialization rate", "`snapshotID`", report),
        (None, _) if ebs.size.is_none() => lacks(&ebs.origin, "`ebs`", "`volumeSize`", report),
        _ => {}
    }
}

fn check_interfaces(all: &Sourced<Vec<NetworkInterface>>, report: &mut Report) {
    let is_primary = |it: &NetworkInterface| {
        (it.card, it.device, it.kind) == (0, 0, Some(InterfaceType::Interface))
    };
    if !all.is_empty() && !all.iter().any(is_primary) {
        lacks(&all.origin, "this list", "an `interface` at device 0 of card 0", report);
    }
    let mut taken = HashSet::new();
    for twin in all.iter().filter(|it| !taken.insert((it.card, it.device))) {
        let message = format!("device {} of card {} is given twice", twin.device, twin.card);
        report.error(&DUPLICATE, &twin.origin, message).help("give it another `deviceIndex`");
    }
}

fn lacks(origin: &Origin, subject: &str, what: &str, report: &mut Report) {
    report
        .error(&MISSING_FIELD, origin, format!("{subject} needs {what}"))
        .help(format!("add {what}"));
}

fn stands_alone(origin: &Origin, key: &str, report: &mut Report) {
    report
        .error(&CONFLICTING_SETTINGS, origin, format!("{key} must stand alone"))
        .help("remove what else is selected with it");
}
