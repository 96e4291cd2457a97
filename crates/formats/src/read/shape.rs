//! The outline of fields that have no bearing on a node, kept so that typos in them are found.

use nodesmith_model::Secret;

use super::{Read, Reader, Schema};
use crate::Value;

/// What an unused field must look like. Written with [`shape!`](crate::shape).
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Any,
    Text,
    /// Text that excerpts must mask.
    Secret,
    Bool,
    Integer,
    Number,
    List(&'static Shape),
    Map(&'static Shape),
    Record(&'static [(&'static str, Shape)]),
}

/// Writes a [`Shape`]: `any`, `text`, `secret`, `bool`, `integer`, `number`, `[SHAPE]`,
/// `(map SHAPE)`, `{ key: SHAPE, "other-key": SHAPE }`, or the name of a constant.
#[macro_export]
macro_rules! shape {
    (@key $key:ident) => { stringify!($key) };
    (@key $key:literal) => { $key };
    (any) => { $crate::Shape::Any };
    (text) => { $crate::Shape::Text };
    (secret) => { $crate::Shape::Secret };
    (bool) => { $crate::Shape::Bool };
    (integer) => { $crate::Shape::Integer };
    (number) => { $crate::Shape::Number };
    ([$item:tt]) => { $crate::Shape::List(&$crate::shape!($item)) };
    ((map $value:tt)) => { $crate::Shape::Map(&$crate::shape!($value)) };
    ({ $($key:tt: $value:tt),* $(,)? }) => {
        $crate::Shape::Record(&[$(($crate::shape!(@key $key), $crate::shape!($value))),*])
    };
    ($constant:ident) => { $constant };
}

impl Shape {
    pub fn check(self, value: Value<'_>, reader: &mut Reader<'_>) {
        match self {
            _ if value.is_null() => {}
            Self::Any => {}
            Self::Text => drop(reader.text(value)),
            Self::Secret => drop(Secret::read(value, reader)),
            Self::Bool => drop(bool::read(value, reader)),
            Self::Integer => drop(i64::read(value, reader)),
            Self::Number => drop(f64::read(value, reader)),
            Self::List(shape) => {
                reader
                    .items(value)
                    .into_iter()
                    .flatten()
                    .for_each(|item| shape.check(item, reader));
            }
            Self::Map(shape) => {
                let holds_maps = matches!(shape, Self::Map(_) | Self::Record(_));
                reader
                    .each_entry(value, holds_maps, &mut |entry, reader| shape.check(entry, reader));
            }
            Self::Record(_) => {
                Schema { used: &[], required: &[], unused: self }.read(
                    value,
                    reader,
                    &mut |_, _, _| {},
                );
            }
        }
    }
}
