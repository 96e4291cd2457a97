//! The kubelet's configuration file: which fields exist, and their types.

use nodesmith_model::{
    Delivery, Invalid, Link, Quantity, Report, Rule, Setting, Settings, Sourced, closest, go,
    node_config_example, quoted,
};

use super::KUBELET_VALUE;
use super::effective::{Effective, shown};
use super::facts::{Absence, Field, Flag, Kind};
use super::flags::DURATION_HELP;

pub(crate) static UNKNOWN_KUBELET_FIELD: Rule = Rule {
    name: "unknown-kubelet-field",
    reason: "The kubelet logs a field of its configuration that its release does not have, and \
             then starts without it.",
    example: node_config_example!("kubelet:", "  config:", "    maxpods: 50"),
    can_be_allowed: true,
};

pub(super) fn read(kubelet: &mut Effective<'_>, report: &mut Report) {
    let layers = kubelet.layers;
    let sets_gates = layers.iter().any(|(delivery, layer)| {
        delivery != Delivery::Image
            && (layer.flags.contains("feature-gates") || layer.config.contains("featureGates"))
    });
    let mut reader = Reader { kubelet, report, above: Vec::new() };
    for (delivery, layer) in layers.iter().rev() {
        // An image's own file is right for its kubelet, unless someone turns off a gate it needs.
        if !layer.config.is_empty() && (delivery != Delivery::Image || sets_gates) {
            reader.section("", &layer.config);
            reader.above.push(&layer.config);
        }
    }
}

struct Reader<'a, 'n> {
    kubelet: &'a mut Effective<'n>,
    report: &'a mut Report,
    /// The files that are merged over the one being read.
    above: Vec<&'n Settings>,
}

impl Reader<'_, '_> {
    /// `parent` is empty or ends in a dot.
    fn section(&mut self, parent: &str, settings: &Settings) {
        for (key, value) in settings {
            let nested = (!parent.is_empty()).then(|| format!("{parent}{key}"));
            let found = Field::at(nested.as_ref().unwrap_or(key), self.kubelet.release);
            match found {
                Ok(field) if !key.contains('.') => self.field(field, value),
                _ => self.unknown(parent, key, found.err().flatten()),
            }
        }
    }

    fn field(&mut self, field: Field, value: &Sourced<Setting>) {
        let is_new = |limited: &[Field]| limited.iter().all(|other| other.path != field.path);
        if field.allowed.or(field.gate).is_some() && is_new(&self.kubelet.limited) {
            self.kubelet.limited.push(field);
        }
        // Go reads null as zero, except into a plain duration.
        if value.value != Setting::Null || field.kind == Kind::Duration && !field.keeps_zero {
            self.value(field, field.kind, None, value);
        }
    }

    /// Checks a field's value, or the one under `key` in it, against `kind`.
    fn value(
        &mut self,
        field: Field,
        kind: Kind,
        key: Option<&Sourced<String>>,
        value: &Sourced<Setting>,
    ) {
        let inner = match kind {
            Kind::Texts | Kind::TextMap => Kind::Text,
            Kind::Int32s => Kind::Int32,
            Kind::BoolMap => Kind::Bool,
            Kind::QuantityMap => Kind::Quantity,
            Kind::TextsMap => Kind::Texts,
            _ => Kind::Object,
        };
        match (kind, &value.value) {
            (Kind::Object, Setting::Map(settings)) => {
                let step = if field.kind == Kind::Objects { "[]." } else { "." };
                self.section(&[field.path, step].concat(), settings);
            }
            (Kind::Texts | Kind::Int32s | Kind::Objects, Setting::List(items)) => {
                for item in items.iter().filter(|item| item.value != Setting::Null) {
                    self.value(field, inner, key, item);
                }
            }
            (
                Kind::TextMap | Kind::BoolMap | Kind::QuantityMap | Kind::TextsMap,
                Setting::Map(entries),
            ) => {
                for (key, entry) in entries.iter().filter(|(_, it)| it.value != Setting::Null) {
                    self.value(field, inner, Some(key), entry);
                }
            }
            _ => {
                let Err(invalid) = scalar(kind, value) else { return };
                if self.is_replaced(field, key.map(|key| key.as_str())) {
                    return;
                }
                let path = key.map_or(field.path.to_owned(), |key| format!("{}.{key}", field.path));
                let message = format!("{} {}", quoted(&path), invalid.message);
                let link = key.map_or(Link::None, |key| Link::ValueOf(key.origin.clone()));
                self.report
                    .error(&KUBELET_VALUE, &value.origin, message)
                    .help(invalid.help)
                    .link(link);
                // The other entries of a map are still judged.
                if key.is_none() {
                    self.refuse(field.path.split_once("[]").map_or(field.path, |(list, _)| list));
                }
            }
        }
    }

    fn refuse(&mut self, path: &'static str) {
        if !self.kubelet.refused.contains(&path) {
            self.kubelet.refused.push(path);
        }
    }

    fn is_replaced(&self, field: Field, key: Option<&str>) -> bool {
        let path: Vec<_> = field.path.split('.').chain(key).collect();
        self.above.iter().any(|settings| settings.at(&path).is_some())
    }

    fn unknown(&mut self, parent: &str, key: &Sourced<String>, absence: Option<Absence>) {
        let path = format!("{parent}{key}");
        if let Some(in_other_releases) = absence.and_then(|_| Field::listed_path(&path)) {
            self.refuse(in_other_releases);
        }
        let path = quoted(&path);
        let (meant, help) = suggestion(parent, key);
        let (message, help) = match absence {
            Some(absence) => {
                (format!("the kubelet field {path} {}", absence.phrase()), absence.help())
            }
            None => (format!("the kubelet's configuration has no field {path}"), help),
        };
        let message = message + ", so it is ignored";
        let found = self.report.warning(&UNKNOWN_KUBELET_FIELD, &key.origin, message).help(help);
        if absence.is_none() {
            found.unknown(key, meant);
        }
    }
}

/// The field that may be meant, and the help.
fn suggestion(parent: &str, key: &str) -> (Option<&'static str>, String) {
    let flag = Flag::named(key.trim_start_matches('-')).filter(|_| parent.is_empty());
    let meant = closest(key, Field::names_under(parent)).or(flag.and_then(|flag| flag.twin));
    let help = match (meant, flag) {
        (Some(meant), _) => format!("did you mean `{meant}`?"),
        (None, Some(flag)) => format!("pass it as the flag `--{}`, as it has no field", flag.name),
        (None, None) if key.contains('.') => "nest the parts of the name as sections".to_owned(),
        (None, None) => "delete it, or check its name and indentation".to_owned(),
    };
    (meant, help)
}

/// The message of a fault follows the field's name.
fn scalar(kind: Kind, value: &Setting) -> Result<(), Invalid> {
    let fits = match (kind, value) {
        (Kind::Text | Kind::Time, Setting::Text(_))
        | (Kind::Bool, Setting::Bool(_))
        | (Kind::Int64 | Kind::Interval, Setting::Integer(_))
        | (Kind::Float | Kind::Quantity, Setting::Integer(_) | Setting::Float(_)) => true,
        (Kind::Int32, Setting::Integer(number)) => i32::try_from(*number).is_ok(),
        (Kind::Uint32, Setting::Integer(number)) => u32::try_from(*number).is_ok(),
        (Kind::Duration | Kind::Interval, Setting::Text(text)) => go::duration(text).is_some(),
        (Kind::Quantity, Setting::Text(text)) => text.trim().parse::<Quantity>().is_ok(),
        _ => false,
    };
    if fits {
        return Ok(());
    }
    let is_scalar = !matches!(value, Setting::List(_) | Setting::Map(_));
    let digits = "write digits only, without quotes or a unit";
    let (wanted, help) = match kind {
        Kind::Text | Kind::Time if is_scalar => ("text", "put the value in quotes"),
        Kind::Text | Kind::Time => ("text", "write one value"),
        Kind::Bool => ("a boolean", "write `true` or `false`, without quotes"),
        Kind::Int32 => ("a whole number of 32 bits", digits),
        Kind::Uint32 => ("a whole number from 0, of 32 bits", digits),
        Kind::Int64 => ("a whole number", digits),
        Kind::Float => ("a number", "write it without quotes or a unit"),
        Kind::Duration | Kind::Interval => ("a duration", DURATION_HELP),
        Kind::Quantity => ("a quantity", "write a number and a unit, as in `512Mi`"),
        Kind::Texts | Kind::Int32s | Kind::Objects => ("a list", "write its items as in `[a, b]`"),
        _ => ("a map", "write its entries as in `{name: value}`"),
    };
    let found = match value {
        // Text in place of a list may be a header with a credential in it.
        Setting::Text(_) if matches!(kind, Kind::Texts | Kind::TextsMap) => "text".to_owned(),
        Setting::Text(text) if !text.is_empty() => format!("the text {}", quoted(text)),
        other => shown(other),
    };
    Err(Invalid::new(format!("must be {wanted}, but is {found}"), help))
}
