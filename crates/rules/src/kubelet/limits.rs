//! What the tables say of a field's value: its range, its choices and the gate that it needs.

use nodesmith_model::{Origin, Report, Setting, go, one_of, quoted};

use super::KUBELET_VALUE;
use super::effective::{Applied, Effective, shown};
use super::facts::{Field, Kind};
use super::gates::Unmet;

pub(super) fn check(kubelet: &mut Effective<'_>, unmet: &mut Unmet, report: &mut Report) {
    let mut fields = std::mem::take(&mut kubelet.limited);
    fields.retain(|field| kubelet.twins.iter().all(|twin| twin.field != field.path));
    fields.extend(
        kubelet.twins.iter().filter_map(|twin| Field::at(twin.field, kubelet.release).ok()),
    );
    for field in fields.into_iter().filter(|field| field.allowed.or(field.gate).is_some()) {
        if kubelet
            .given(field.path)
            .is_some_and(|it| !is_within(field, &it, kubelet, unmet, report))
        {
            kubelet.refused.push(field.path);
        }
    }
}

/// Whether the later checks can rely on the value.
pub(super) fn is_within(
    field: Field,
    setting: &Applied<'_>,
    kubelet: &Effective<'_>,
    unmet: &mut Unmet,
    report: &mut Report,
) -> bool {
    let is_zero = field.is_zero(&setting.value);
    // The default of its flag overwrites this field.
    let is_ignored = setting.flag.is_none() && field.path.ends_with(".splitStream");
    if is_ignored || is_zero && field.default.is_none() && !field.keeps_zero {
        return true;
    }
    let is_default = || match field.kind {
        Kind::Duration => field.default.and_then(go::duration) == setting.nanoseconds(),
        _ => field.default == Some(setting.text()),
    };
    let subject = || setting.origin().of(setting.to_string());
    field.allowed.is_none_or(|allowed| is_allowed(allowed, setting, report))
        && field
            .gate
            .is_none_or(|gate| is_zero || is_default() || unmet.require(gate, kubelet, subject))
}

fn is_allowed(allowed: &str, setting: &Applied<'_>, report: &mut Report) -> bool {
    let errors = report.errors();
    match &setting.value.value {
        Setting::Map(entries) => {
            entries
                .iter()
                .for_each(|(key, _)| check_key(allowed, setting, key, &key.origin, report));
            return true;
        }
        Setting::List(items) => {
            items.iter().for_each(|item| check_one(allowed, setting, item, &item.origin, report));
        }
        value => check_one(allowed, setting, value, setting.origin(), report),
    }
    report.errors() == errors
}

pub(super) fn is_among(allowed: &str, word: &str) -> bool {
    allowed.split('|').any(|choice| choice == word)
}

fn choose(allowed: &str, word: &str) -> String {
    one_of(word, &allowed.split('|').collect::<Vec<_>>())
}

pub(super) fn check_key(
    allowed: &str,
    setting: &Applied<'_>,
    key: &str,
    origin: &Origin,
    report: &mut Report,
) {
    if !is_among(allowed, key) {
        let message = format!("{setting} takes no entry named {}", quoted(key));
        report.error(&KUBELET_VALUE, origin, message).help(choose(allowed, key));
    }
}

fn check_one(
    allowed: &str,
    setting: &Applied<'_>,
    value: &Setting,
    origin: &Origin,
    report: &mut Report,
) {
    let help = match (allowed.split_once(".."), value) {
        (Some((least, most)), _) => {
            let number = |text: &str| text.parse().ok().or_else(|| go::duration(text));
            let Some(value) = value.as_integer().or_else(|| number(value.as_text()?)) else {
                return;
            };
            if (number(least).unwrap_or(i64::MIN)..=number(most).unwrap_or(i64::MAX))
                .contains(&value)
            {
                return;
            }
            match (least, most) {
                ("1ns", "") => "use a duration above zero".to_owned(),
                (_, "") => format!("use {least} or more"),
                _ => format!("use a value from {least} to {most}"),
            }
        }
        (None, Setting::Bool(value)) if is_among(allowed, &value.to_string()) => return,
        (None, Setting::Bool(_)) => "delete it: this release no longer has the feature".to_owned(),
        (None, _) => match value.as_text().unwrap_or_default() {
            word if is_among(allowed, word) => return,
            word => choose(allowed, word),
        },
    };
    let verb = if setting.value.as_list().is_some() { "hold" } else { "be" };
    let message = format!("{setting} cannot {verb} {}", shown(value));
    report.error(&KUBELET_VALUE, origin, message).help(help);
}
