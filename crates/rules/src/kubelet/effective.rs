//! The value that each setting ends up with: the kubelet's default, under the configuration
//! files, under the flags.

use std::borrow::Cow;
use std::fmt;

use nodesmith_model::{
    Delivery, KubeletLayers, Node, Origin, Report, Setting, Sourced, Version, go, quoted,
};

use super::facts::{Field, Flag, Kind, newest_kubernetes};
use super::files::Files;
use super::{config, flags};

/// Defaults that a kubelet without a configuration file keeps from before there were such files.
const WITHOUT_A_FILE: &[(&str, &str)] = &[
    ("authentication.anonymous.enabled", "true"),
    ("authentication.webhook.enabled", "false"),
    ("authorization.mode", "AlwaysAllow"),
    ("readOnlyPort", "10255"),
];

const ON_WINDOWS: &[(&str, &str)] =
    &[("evictionHard", "memory.available=500Mi,nodefs.available=10%,imagefs.available=15%")];

/// A node's kubelet settings, looked up by their path in the configuration file. It borrows the
/// layers and merges only what is asked for.
#[derive(Debug)]
pub struct Effective<'n> {
    pub(super) layers: &'n KubeletLayers,
    files: Files<'n>,
    pub(super) release: Version,
    /// An image's settings depend on the release, so with none known they are incomplete.
    pub(super) image_may_set_more: bool,
    pub(super) is_windows: bool,
    /// The flags that override a field, each read into the shape that the field has.
    pub(super) twins: Vec<Twin>,
    /// The fields that the configuration sets and that the tables put a limit on.
    pub(super) limited: Vec<Field>,
    /// The fields whose value the kubelet refuses, that its release does not have, or that
    /// only the running node knows.
    pub(super) refused: Vec<&'static str>,
}

#[derive(Debug)]
pub(super) struct Twin {
    pub(super) field: &'static str,
    pub(super) flag: &'static str,
    pub(super) value: Sourced<Setting>,
}

/// The value that one setting ends up with. It prints as the setting's name.
#[derive(Clone, Debug)]
pub struct Applied<'e> {
    /// Its path in the configuration file, as in `authorization.mode`.
    pub field: &'e str,
    /// The flag that sets it, if one does.
    pub flag: Option<&'static str>,
    pub value: Cow<'e, Sourced<Setting>>,
}

impl<'n> Effective<'n> {
    /// A node whose version is not known is taken to run the newest.
    pub fn of<Platform>(node: &'n Node<Platform>) -> Self {
        let release = node.kubernetes.as_ref().map_or_else(newest_kubernetes, |it| it.release());
        Self::read(release, node, &mut Report::default())
    }

    pub(super) fn read<Platform>(
        release: Version,
        node: &'n Node<Platform>,
        report: &mut Report,
    ) -> Self {
        let mut kubelet = Self {
            layers: &node.kubelet,
            files: Files::of(&node.kubelet),
            release,
            image_may_set_more: node.kubernetes.is_none()
                && node.kubelet.iter().any(|(delivery, _)| delivery == Delivery::Image),
            is_windows: node.system.is_windows,
            twins: Vec::new(),
            limited: Vec::new(),
            refused: Vec::new(),
        };
        flags::read(&mut kubelet, report);
        config::read(&mut kubelet, report);
        let computed = node.kubelet.iter().flat_map(|(_, layer)| &layer.computed);
        kubelet.refused.extend(computed.filter_map(|flag| Flag::named(flag)?.twin));
        kubelet
    }

    /// A field's value, or else its default. There is none if the kubelet refuses the value.
    pub fn get<'e>(&'e self, field: &'e str) -> Option<Applied<'e>> {
        self.given(field).or_else(|| self.default(field).filter(|_| !self.is_refused(field)))
    }

    /// Every field that a flag or a configuration file sets, in order of path.
    pub fn all_given(&self) -> impl Iterator<Item = Applied<'_>> {
        let is_leaf = |path| Field::at(path, self.release).is_ok_and(|it| it.kind != Kind::Object);
        Field::paths().filter_map(move |path| self.given(path).filter(|_| is_leaf(path)))
    }

    /// A field's value, unless it is left to the default.
    pub fn given<'e>(&'e self, field: &'e str) -> Option<Applied<'e>> {
        let (flag, value) = match self.twins.iter().find(|twin| twin.field == field) {
            // Gates are the one map in which a flag adds to the file.
            Some(twin) if field == "featureGates" => {
                let lower = self.in_config(field);
                (Some(twin.flag), overlay(lower, Cow::Borrowed(&twin.value)))
            }
            Some(twin) => (Some(twin.flag), Cow::Borrowed(&twin.value)),
            None => (None, self.in_config(field).filter(|value| self.counts(field, value))?),
        };
        Some(Applied { field, flag, value }).filter(|_| !self.is_refused(field))
    }

    /// The last value of a flag that has no twin in the configuration file.
    pub(crate) fn flag(&self, name: &str) -> Option<Sourced<&'n str>> {
        let value = self.layers.iter().rev().find_map(|(_, layer)| layer.flags.get(name))?;
        Some(value.origin.of(flags::unquoted(value)))
    }

    pub(super) fn in_config(&self, field: &str) -> Option<Cow<'n, Sourced<Setting>>> {
        let values = self.files.values(field);
        values.fold(None, |lower, upper| Some(overlay(lower, Cow::Borrowed(upper))))
    }

    pub(super) fn has_config_file(&self) -> bool {
        self.layers.iter().any(|(_, it)| !it.config.is_empty() || it.flags.contains("config"))
    }

    /// Whether the field, or a section that holds it, has a value that was already reported.
    pub(super) fn is_refused(&self, field: &str) -> bool {
        self.refused.iter().any(|refused| {
            field.strip_prefix(refused).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        })
    }

    /// Whether a value in the file takes the default's place, which a plain zero does not.
    fn counts(&self, path: &str, value: &Setting) -> bool {
        let may_be_zero = match value {
            Setting::Null => return false,
            Setting::Text(text) => text.is_empty() || go::duration(text) == Some(0),
            _ => matches!(value, Setting::Bool(false) | Setting::Integer(0)),
        };
        !may_be_zero
            || Field::at(path, self.release).is_ok_and(|it| it.keeps_zero || !it.is_zero(value))
    }

    fn default<'e>(&self, path: &'e str) -> Option<Applied<'e>> {
        let field = Field::at(path, self.release).ok()?;
        let among = |others: &[(&str, &'static str)]| {
            others.iter().find(|(name, _)| *name == path).map(|(_, text)| *text)
        };
        let text = (among(ON_WINDOWS).filter(|_| self.is_windows))
            .or_else(|| among(WITHOUT_A_FILE).filter(|_| !self.has_config_file()))
            .or(field.default)?;
        let origin = Origin::Default("the kubelet's default");
        Some(Applied { field: path, flag: None, value: Cow::Owned(field.value(text, origin)?) })
    }

    /// The hard eviction threshold of one signal.
    pub(crate) fn hard_threshold(&self, signal: &str) -> Option<Sourced<Setting>> {
        let entry = |all: Applied<'_>| all.value.as_map()?.get(signal).cloned();
        entry(self.get("evictionHard")?).or_else(|| {
            self.given("mergeDefaultEvictionSettings").filter(Applied::is_on)?;
            self.given("evictionHard").filter(|given| given.flag.is_none())?;
            entry(self.default("evictionHard")?)
        })
    }
}

/// Maps combine, and anything else is replaced.
fn overlay<'s>(
    lower: Option<Cow<'s, Sourced<Setting>>>,
    upper: Cow<'s, Sourced<Setting>>,
) -> Cow<'s, Sourced<Setting>> {
    match (lower.as_ref().and_then(|lower| lower.as_map()), upper.as_map()) {
        (Some(lower), Some(over)) => {
            let mut merged = lower.clone();
            merged.merge(over.clone());
            Cow::Owned(upper.origin.of(merged.into()))
        }
        _ => upper,
    }
}

impl Field {
    pub(super) fn is_zero(&self, value: &Setting) -> bool {
        match value {
            Setting::Text(text) if matches!(self.kind, Kind::Duration | Kind::Interval) => {
                go::duration(text) == Some(0)
            }
            Setting::Text(text) => text.is_empty() || self.kind == Kind::Quantity && text == "0",
            Setting::List(items) => items.is_empty(),
            Setting::Map(entries) => entries.is_empty() && self.kind != Kind::Object,
            _ => matches!(value, Setting::Null | Setting::Bool(false) | Setting::Integer(0)),
        }
    }

    /// Reads a value of this field from text, as the tables and policy options spell it.
    pub(super) fn value(&self, text: &str, origin: Origin) -> Option<Sourced<Setting>> {
        let value = match self.kind {
            Kind::Bool => go::boolean(text)?.into(),
            Kind::Int32 | Kind::Int64 => text.parse::<i64>().ok()?.into(),
            Kind::Float => text.parse::<f64>().ok()?.into(),
            Kind::Texts => flags::list(text, &origin),
            Kind::TextMap => flags::pairs(text, '=', &origin, |text| Ok(text.into())).ok()?,
            _ => text.into(),
        };
        Some(Sourced { value, origin })
    }
}

impl Applied<'_> {
    pub fn origin(&self) -> &Origin {
        &self.value.origin
    }

    pub(crate) fn is_on(&self) -> bool {
        self.value.as_bool() == Some(true)
    }

    pub(crate) fn text(&self) -> &str {
        self.value.as_text().unwrap_or_default()
    }

    pub(crate) fn nanoseconds(&self) -> Option<i64> {
        go::duration(self.text())
    }

    pub(crate) fn items(&self) -> &[Sourced<Setting>] {
        self.value.as_list().unwrap_or_default()
    }

    /// The items of a list of text.
    pub(crate) fn texts(&self) -> impl Iterator<Item = (&str, &Origin)> + Clone {
        self.items().iter().map(|item| (item.as_text().unwrap_or_default(), &item.origin))
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (&Sourced<String>, &Sourced<Setting>)> {
        self.value.as_map().into_iter().flatten()
    }

    /// The value as a message shows it.
    pub(crate) fn shown(&self) -> String {
        shown(&self.value)
    }
}

pub(crate) fn shown(value: &Setting) -> String {
    match value {
        Setting::Null => "null".to_owned(),
        Setting::Bool(value) => value.to_string(),
        Setting::Integer(value) => value.to_string(),
        Setting::Float(value) => value.to_string(),
        Setting::Text(text) if text.is_empty() => "empty".to_owned(),
        Setting::Text(text) => quoted(text),
        Setting::List(_) => "a list".to_owned(),
        Setting::Map(_) => "a map".to_owned(),
    }
}

/// A flag is shown with its field, because many inputs are written with the field's name.
impl fmt::Display for Applied<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.flag {
            Some(flag) => write!(f, "`--{flag}` (`{}`)", self.field),
            None => write!(f, "`{}`", self.field),
        }
    }
}
