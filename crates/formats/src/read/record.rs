//! Maps with a fixed set of keys.

use nodesmith_model::closest;
use nodesmith_model::input_rules::{DUPLICATE, UNKNOWN_FIELD};

use super::misfit::Misfit;
use super::{KeySpelling, Reader, Shape};
use crate::Value;

/// Declares a struct that is read from a map. Each field names its key; one that is absent, null
/// or faulty keeps its default. `required` keys are reported when absent. `unused` lists the keys
/// that have no bearing on a node, and any other key is unknown. The struct gains an `origin`.
///
/// ```
/// use nodesmith_formats::record;
/// use nodesmith_model::Field;
///
/// record! {
///     struct Volume {
///         size: Field<u32> = "volumeSize",
///         encrypted: bool = "volumeEncrypted",
///     }
///     required ["volumeSize"]
///     unused { description: text, tags: (map text) }
/// }
/// ```
#[macro_export]
macro_rules! record {
    (
        $(#[$meta:meta])*
        $vis:vis struct $name:ident {
            $($(#[$field_meta:meta])* $field:ident: $type:ty = $key:literal),* $(,)?
        }
        $(required [$($required:literal),* $(,)?])?
        $(unused { $($unused:tt)* })?
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default)]
        $vis struct $name {
            #[allow(dead_code, reason = "not every record is the place of a message")]
            $vis origin: $crate::__model::Origin,
            $($(#[$field_meta])* $vis $field: $type),*
        }

        impl $crate::Read for $name {
            // Inlined into each other, records take pages of code and stack that slow the start.
            #[inline(never)]
            fn read(value: $crate::Value<'_>, reader: &mut $crate::Reader<'_>) -> Option<Self> {
                const SCHEMA: $crate::Schema = $crate::Schema {
                    used: &[$($key),*],
                    required: &[$($($required),*)?],
                    unused: $crate::shape!({ $($($unused)*)? }),
                };
                let mut record = Self { origin: value.origin(), ..Self::default() };
                SCHEMA.read(value, reader, &mut |key, value, reader| match key {
                    $($key => record.$field = $crate::Read::read(value, reader).unwrap_or_default(),)*
                    _ => {}
                })?;
                Some(record)
            }
        }
    };
}

/// The keys of a [`record!`].
#[derive(Clone, Copy, Debug)]
pub struct Schema {
    pub used: &'static [&'static str],
    pub required: &'static [&'static str],
    pub unused: Shape,
}

impl Schema {
    /// Hands each used field that is not null to `take`, under its declared key.
    pub fn read(
        &self,
        map: Value<'_>,
        reader: &mut Reader<'_>,
        take: &mut dyn FnMut(&str, Value<'_>, &mut Reader<'_>),
    ) -> Option<()> {
        let mut given: Vec<(&str, Value<'_>)> = Vec::with_capacity(map.entries().len().min(64));
        let (mut unknown, earlier) = (Vec::new(), reader.report.diagnostics().len());
        for entry in reader.entries(map)? {
            let Some((key, unused)) = self.find(entry.key(), reader.dialect.keys) else {
                let meant = |_| closest(entry.key(), self.fields().map(|(key, _)| key));
                unknown.extend(reader.dialect.unknown_fields.map(meant).map(|it| (entry, it)));
                continue;
            };
            if entry.is_null() {
                continue;
            }
            if let Some((_, twin)) = given.iter().find(|(earlier, _)| *earlier == key) {
                let message = format!("{} and {} are the same field", entry.name(), twin.name());
                let diagnostic = reader.report.error(&DUPLICATE, &entry.key_origin(), message);
                diagnostic.related(&twin.key_origin(), "also given here").help("keep one of them");
            }
            if reader.dialect.keys == KeySpelling::PreferExact && key != entry.key() {
                let message = format!("{} is read as `{key}`", entry.name());
                let help = format!("write `{key}`: {} may drop it otherwise", reader.dialect.owner);
                reader.report.warning(&UNKNOWN_FIELD, &entry.key_origin(), message).help(help);
            }
            given.push((key, entry));
            match unused {
                Some(shape) => shape.check(entry, reader),
                None => take(key, entry, reader),
            }
        }
        let is_absent = |key: &&str| given.iter().all(|(given, _)| given != key);
        let absent: Vec<_> = self.required.iter().copied().filter(is_absent).collect();
        if !unknown.is_empty() || !absent.is_empty() {
            Misfit { map, unknown, absent }.report(earlier, reader);
        }
        Some(())
    }

    fn fields(&self) -> impl Iterator<Item = (&'static str, Option<Shape>)> {
        let unused = if let Shape::Record(fields) = self.unused { fields } else { &[] };
        let used = self.used.iter().map(|key| (*key, None));
        used.chain(unused.iter().map(|(key, shape)| (*key, Some(*shape))))
    }

    fn find(&self, written: &str, spelling: KeySpelling) -> Option<(&'static str, Option<Shape>)> {
        let respelt = |key: &str| match spelling {
            KeySpelling::Exact => false,
            KeySpelling::AnyCase | KeySpelling::PreferExact => key.eq_ignore_ascii_case(written),
            KeySpelling::Protobuf => camel_case(key).eq(written.chars()),
        };
        if let Some(key) = self.used.iter().find(|key| **key == written) {
            return Some((key, None));
        }
        let exact = self.fields().skip(self.used.len()).find(|(key, _)| *key == written);
        exact.or_else(|| self.fields().find(|(key, _)| respelt(key)))
    }
}

/// The other spelling that protobuf takes of a field's name.
pub fn camel_case(snake_case: &str) -> impl Iterator<Item = char> {
    snake_case.split('_').enumerate().flat_map(|(word_index, word)| {
        word.chars().enumerate().map(move |(index, letter)| match (word_index, index) {
            (1.., 0) => letter.to_ascii_uppercase(),
            _ => letter,
        })
    })
}
