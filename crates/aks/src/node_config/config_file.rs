//! The kubelet's configuration file, to and from its form in an aksnodeconfig.

use nodesmith_formats::{Read, Reader, Schema, Value, shape};
use nodesmith_model::input_rules::{DUPLICATE, UNKNOWN_FIELD};
use nodesmith_model::{Setting, Settings, Table};
use serde_json::{Map, json};

use crate::kubelet_file::{FILE, Kind, Section};
use crate::{Switch, Text};

/// The file as aks-node-controller writes it.
#[derive(Clone, Debug, Default)]
pub(super) struct ConfigFile(pub Settings);

impl Read for ConfigFile {
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        read_section(FILE, value, reader).map(Self)
    }
}

fn read_section(section: Section, value: Value<'_>, reader: &mut Reader<'_>) -> Option<Settings> {
    let mut settings = Settings::new();
    let schema = Schema { used: section.keys, required: &[], unused: shape!({}) };
    schema.read(value, reader, &mut |key, value, reader| {
        let Some(field) =
            section.fields.iter().find(|field| [field.proto, field.name].contains(&key))
        else {
            return;
        };
        if value.key() != key {
            // The usual camel case of a field that has a JSON name of its own.
            let message = format!("aks-node-controller ignores {}", value.name());
            let help = format!("write `{}` or `{}`", field.proto, field.name);
            reader.report.warning(&UNKNOWN_FIELD, &value.key_origin(), message).help(help);
        } else if let Some(setting) = read_field(field.kind, value, reader) {
            let name = value.key_origin().of(field.name.to_owned());
            if settings.insert(name, value.origin().of(setting)).is_some() {
                let message = format!("`{}` and `{}` are the same field", field.proto, field.name);
                reader
                    .report
                    .error(&DUPLICATE, &value.key_origin(), message)
                    .help("keep one of them");
            }
        }
    })?;
    Some(settings)
}

/// `None` also for a value that protobuf takes for "not set".
fn read_field(kind: Kind, value: Value<'_>, reader: &mut Reader<'_>) -> Option<Setting> {
    let setting: Setting = match kind {
        Kind::Text => String::read(value, reader)?.into(),
        Kind::Bool | Kind::OptionalBool => bool::read(value, reader)?.into(),
        Kind::Integer | Kind::OptionalInteger => i32::read(value, reader)?.into(),
        Kind::List => Vec::<Text>::read(value, reader)?.into(),
        Kind::Pairs(_) | Kind::Signals(_) => Table::<Text>::read(value, reader)?.into(),
        Kind::Gates => {
            let gates = Table::<Switch>::read(value, reader)?.into_iter();
            Setting::Map(gates.map(|(name, is_on)| (name, is_on.map(Setting::Bool))).collect())
        }
        Kind::Section(section) => read_section(section, value, reader)?.into(),
    };
    (!is_left_out(kind, &setting)).then_some(setting)
}

fn is_left_out(kind: Kind, setting: &Setting) -> bool {
    match (kind, setting) {
        (Kind::Bool, Setting::Bool(false)) | (Kind::Integer, Setting::Integer(0)) => true,
        (_, Setting::Text(text)) => text.is_empty(),
        (_, Setting::List(items)) => items.is_empty(),
        (_, Setting::Map(entries)) => entries.is_empty(),
        _ => false,
    }
}

/// The file under protobuf's names. A value that the controller would leave out, and so turn into
/// another default of the kubelet's, goes to `flags`.
pub(super) fn write(
    file: &Settings,
    flags: &mut Map<String, serde_json::Value>,
) -> serde_json::Value {
    write_section(FILE, file, flags)
}

fn write_section(
    section: Section,
    settings: &Settings,
    flags: &mut Map<String, serde_json::Value>,
) -> serde_json::Value {
    const CHANGED_BY_ABSENCE: [(&str, &str); 4] = [
        ("authentication-token-webhook", "false"),
        ("enforce-node-allocatable", ""),
        ("eviction-hard", ""),
        ("resolv-conf", ""),
    ];
    let fields = section.fields.iter().filter_map(|field| {
        let setting = settings.get(field.name)?;
        if let (Kind::Section(inner), Some(settings)) = (field.kind, setting.as_map()) {
            return Some((field.proto.to_owned(), write_section(inner, settings, flags)));
        }
        if !is_left_out(field.kind, setting) {
            return Some((field.proto.to_owned(), json!(setting)));
        }
        let (flag, value) = CHANGED_BY_ABSENCE.iter().find(|(flag, _)| *flag == field.flag)?;
        flags.entry(format!("--{flag}")).or_insert(json!(value));
        None
    });
    serde_json::Value::Object(fields.collect())
}
