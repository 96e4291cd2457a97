//! How the common types are read.

use std::net::IpAddr;

use ipnet::IpNet;
use nodesmith_model::{
    Architecture, Cgroups, Effect, Invalid, Secret, Setting, Sourced, Table, Version, quoted,
};

use super::{KeySpelling, Read, Reader, Textual};
use crate::{Content, Value};

impl Textual for Architecture {}
impl Textual for Cgroups {}
impl Textual for Effect {}
impl Textual for Version {}

impl<T: Textual> Read for T {
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        let parsed = reader.text(value)?.parse();
        reader.accept(value, parsed)
    }
}

impl Read for String {
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        reader.text(value).map(str::to_owned)
    }
}

impl Read for Secret {
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        conceal(value, reader);
        match value.content() {
            Content::Text(text) => Some(Self::new(text)),
            Content::Null => Some(Self::default()),
            _ => reader.wrong_type(value, "text", "write one value, in quotes"),
        }
    }
}

fn conceal(value: Value<'_>, reader: &mut Reader<'_>) {
    match value.content() {
        Content::Null => {}
        Content::List | Content::Map => {
            value.items().chain(value.entries()).for_each(|inner| conceal(inner, reader));
        }
        _ => reader.report.conceal(value.origin()),
    }
}

impl Read for bool {
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        match value.content() {
            Content::Bool(value) => Some(value),
            _ => reader.wrong_type(value, "a boolean", "write `true` or `false`, without quotes"),
        }
    }
}

impl Read for f64 {
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        match number(value, reader) {
            Content::Integer(number) => Some(number as Self),
            Content::Float(number) if number.is_finite() => Some(number),
            _ => reader.wrong_type(
                value,
                "a finite number",
                "write digits, without quotes or a unit",
            ),
        }
    }
}

/// The value, with a float that is a whole number as an integer: Go sees YAML's `1e3` as `1000`.
fn number<'d>(value: Value<'d>, reader: &Reader<'_>) -> Content<'d> {
    match value.content() {
        Content::Text(text) if reader.dialect.keys == KeySpelling::Protobuf => text
            .parse()
            .map(Content::Integer)
            .or_else(|_| text.parse().map(Content::Float))
            .unwrap_or(Content::Text(text)),
        other => whole_if_possible(other),
    }
}

pub(crate) fn whole_if_possible(content: Content<'_>) -> Content<'_> {
    match content {
        Content::Float(number) => number.to_string().parse().map_or(content, Content::Integer),
        other => other,
    }
}

macro_rules! read_integers {
    ($($integer:ty),*) => {$(
        impl Read for $integer {
            fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
                let Content::Integer(number) = number(value, reader) else {
                    let help = "write digits only, without quotes or a unit";
                    return reader.wrong_type(value, "a whole number", help);
                };
                let in_range = Self::try_from(number).map_err(|_| Invalid::new(
                    format!("{} cannot be {number}", value.name()),
                    format!("use a number from {} to {}", Self::MIN, Self::MAX),
                ));
                reader.accept(value, in_range)
            }
        }
    )*};
}

read_integers!(u8, u16, u32, u64, i32, i64);

impl Read for IpAddr {
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        address(value, reader, "an IP address", "write one address, as in `10.100.0.10`")
    }
}

impl Read for IpNet {
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        address(value, reader, "an address range", "write it as in `10.100.0.0/16`")
    }
}

fn address<T: std::str::FromStr>(
    value: Value<'_>,
    reader: &mut Reader<'_>,
    what: &str,
    help: &str,
) -> Option<T> {
    let text = reader.text(value)?;
    let parsed =
        text.parse().map_err(|_| Invalid::new(format!("{} is not {what}", quoted(text)), help));
    reader.accept(value, parsed)
}

impl<T: Read> Read for Sourced<T> {
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        Some(Self { value: T::read(value, reader)?, origin: value.origin() })
    }
}

impl<T: Read> Read for Option<T> {
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        if value.is_null() { Some(None) } else { T::read(value, reader).map(Some) }
    }
}

impl<T: Read> Read for Vec<T> {
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        Some(reader.items(value)?.filter_map(|item| member(item, reader)).collect())
    }
}

impl<T: Read> Read for Table<T> {
    const IS_TABLE: bool = true;

    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        let mut entries = Vec::with_capacity(value.entries().len());
        reader.each_entry(value, T::IS_TABLE, &mut |entry, reader| {
            entries.extend(member(entry, reader).map(|member| (entry.sourced_key(), member)));
        })?;
        Some(entries.into_iter().collect())
    }
}

/// An item of a list or a value of a map. Protobuf takes null only for a whole field.
fn member<T: Read>(value: Value<'_>, reader: &mut Reader<'_>) -> Option<T> {
    if value.is_null() && reader.dialect.keys == KeySpelling::Protobuf {
        return reader.wrong_type(value, "a value", "remove it, or write `\"\"` for empty text");
    }
    T::read(value, reader)
}

impl Read for Setting {
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        match whole_if_possible(value.content()) {
            Content::Null => Some(Self::Null),
            Content::Bool(value) => Some(Self::Bool(value)),
            Content::Integer(value) => Some(Self::Integer(value)),
            Content::Float(_) => f64::read(value, reader).map(Self::Float),
            Content::Text(text) => Some(Self::Text(text.to_owned())),
            Content::List => Vec::read(value, reader).map(Self::List),
            Content::Map => Table::read(value, reader).map(Self::Map),
        }
    }
}
