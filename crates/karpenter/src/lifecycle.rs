//! How many nodes a pool has and how long they live. None of it reaches a node, but the API server
//! refuses a pool that gets it wrong, and then there is no node at all.

use nodesmith_formats::{Read, Reader, Textual, Value, record};
use nodesmith_model::input_rules::{
    CONFLICTING_SETTINGS, INVALID_VALUE, MISSING_FIELD, UNKNOWN_FIELD,
};
use nodesmith_model::{Field, Invalid, Quantity, Report, Sourced, keywords, one_of, quoted};

use crate::resources::PoolSpec;

/// Declares a type that holds nothing, and is read from any text that passes a test.
macro_rules! checked_text {
    ($($name:ident, $what:literal, $help:literal, $is_right:expr;)*) => {$(
        #[derive(Clone, Debug, Default)]
        pub(crate) struct $name;

        impl Read for $name {
            fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
                let (text, is_right): (_, fn(&str) -> bool) = (reader.text(value)?, $is_right);
                let invalid = || Invalid::new(format!("{} is not {}", quoted(text), $what), $help);
                reader.accept(value, is_right(text).then_some(Self).ok_or_else(invalid))
            }
        }
    )*};
}

checked_text! {
    Period, "a duration that Karpenter takes",
        "write whole hours, minutes or seconds, as in `48h` or `1m30s`",
        |text| units(text).is_some();
    Lifetime, "a duration that Karpenter takes",
        "write `Never`, or whole hours, minutes or seconds, as in `720h` or `1m30s`",
        |text| text == "Never" || units(text).is_some();
    Window, "a budget's duration",
        "write whole hours and minutes, as in `8h` or `1h30m`",
        |text| {
            let plain = text.strip_suffix("0s").filter(|rest| rest.ends_with(['h', 'm']));
            matches!(units(plain.unwrap_or(text)).as_deref(), Some("h" | "m" | "hm"))
        };
    Share, "a number of nodes or a percentage",
        "write it as in `\"5\"` or `\"10%\"`",
        |text| match text.strip_suffix('%') {
            Some(percent) => percent == "100" || percent.len() <= 2 && is_number(percent),
            None => is_number(text),
        };
    Schedule, "a cron schedule",
        "write five fields, as in `0 9 * * mon-fri`, or a name such as `@daily`",
        |text| {
            let names = ["annually", "yearly", "monthly", "weekly", "daily", "midnight", "hourly"];
            text.strip_prefix('@').is_some_and(|name| names.contains(&name))
                || text.split_whitespace().count() >= 5
        };
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The units of a duration in their order, such as `hm` for `1h30m`.
fn units(text: &str) -> Option<String> {
    const UNITS: [char; 3] = ['h', 'm', 's'];
    let is_right = text.ends_with(UNITS) && text.split_terminator(UNITS).all(is_number);
    is_right.then(|| text.matches(UNITS).collect())
}

/// The most of a resource that a pool's nodes may have together.
#[derive(Clone, Debug)]
pub(crate) struct Limit;

impl Read for Limit {
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        let Some(text) = value.as_text() else { return i64::read(value, reader).map(|_| Self) };
        let parsed = text.parse::<Quantity>();
        // A field is in camel case. A resource has capitals only after a `-` or `/`.
        let key = value.key();
        if parsed.is_err() && key.contains(char::is_uppercase) && !key.contains(['-', '/']) {
            reader
                .report
                .error(
                    &INVALID_VALUE,
                    &value.key_origin(),
                    format!("{} is no resource", value.name()),
                )
                .help("move it out of `limits`")
                .unknown(key, None);
            return None;
        }
        reader.accept(value, parsed).map(|_| Self)
    }
}

keywords! {
    pub(crate) enum Reason as "a reason for disruption" {
        Underutilized = "Underutilized",
        Empty = "Empty",
        Drifted = "Drifted",
    }
}

impl Textual for Reason {}

record! {
    pub(crate) struct Disruption {
        budgets: Vec<DisruptionBudget> = "budgets",
        consolidate_after: Field<Lifetime> = "consolidateAfter",
        policy: Field<String> = "consolidationPolicy",
        expire_after: Field<Lifetime> = "expireAfter",
    }
}

record! {
    pub(crate) struct DisruptionBudget {
        duration: Field<Window> = "duration",
        schedule: Field<Schedule> = "schedule",
        _nodes: Share = "nodes",
        _reasons: Vec<Reason> = "reasons",
    }
}

/// Holds the settings to each other, and to the API's version.
pub(crate) fn check(spec: &PoolSpec, is_v1: bool, report: &mut Report) {
    spec.disruption.iter().for_each(|disruption| check_disruption(disruption, is_v1, report));
    if let Some(weight) = spec.weight.as_ref().filter(|it| !(1..=100).contains(&it.value)) {
        report
            .error(&INVALID_VALUE, &weight.origin, format!("`weight` cannot be {weight}"))
            .help("use a number from 1 to 100, or leave it out");
    }
    let Some(replicas) = &spec.replicas else { return };
    let limit = spec.limits.iter().map(|(name, _)| name).find(|name| name.value != "nodes");
    let misfits = [
        spec.weight.as_ref().map(|weight| (&weight.origin, "a `weight`")),
        limit.map(|name| (&name.origin, "a limit other than `nodes`")),
    ];
    for (origin, what) in misfits.into_iter().flatten() {
        report
            .error(&CONFLICTING_SETTINGS, origin, format!("a static pool cannot have {what}"))
            .related(&replicas.origin, "this makes the pool static")
            .help("remove one of the two");
    }
}

fn check_disruption(disruption: &Disruption, is_v1: bool, report: &mut Report) {
    let policies: &[&str] = match is_v1 {
        true => &["WhenEmpty", "WhenEmptyOrUnderutilized", "Balanced"],
        false => &["WhenEmpty", "WhenUnderutilized"],
    };
    if let Some(policy) = disruption.policy.as_ref().filter(|it| !policies.contains(&it.as_str())) {
        let message =
            format!("{} is not a consolidation policy of this API version", quoted(policy));
        report.error(&INVALID_VALUE, &policy.origin, message).help(one_of(policy, policies));
    }
    if let Some(Sourced { origin, .. }) = disruption.expire_after.as_ref().filter(|_| is_v1) {
        report
            .error(&UNKNOWN_FIELD, origin, "`disruption` has no `expireAfter` in karpenter.sh/v1")
            .help("move it to `spec.template.spec`");
    }
    let mut require = |origin, what: &str, key: &str, help: &str| {
        let message = format!("{what} has no `{key}`");
        report.error(&MISSING_FIELD, origin, message).help(help).for_lack_of([key]);
    };
    if is_v1 && disruption.consolidate_after.is_none() {
        let help = "add it; `0s` is what a pool without `disruption` has";
        require(&disruption.origin, "`disruption`", "consolidateAfter", help);
    }
    for budget in &disruption.budgets {
        let absent = match (&budget.schedule, &budget.duration) {
            (Some(_), None) => "duration",
            (None, Some(_)) => "schedule",
            _ => continue,
        };
        require(
            &budget.origin,
            "this budget",
            absent,
            "give both `schedule` and `duration`, or neither",
        );
    }
}
