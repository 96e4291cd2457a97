//! Writing a plan as the JSON that it is read from.

use nodesmith_model::{Secret, Setting, Sourced, Table};
use serde_json::{Value, json};

pub(crate) trait Stored {
    fn store(&self) -> Value;

    /// Whether a field with this value is left out.
    fn is_unset(&self) -> bool {
        false
    }
}

/// A `record!` that is written under the same keys.
macro_rules! section {
    (
        $(#[$meta:meta])*
        pub struct $name:ident {
            $($(#[$field_meta:meta])* $field:ident: $type:ty = $key:literal,)*
        }
        $(required $required:tt)?
    ) => {
        nodesmith_formats::record! {
            $(#[$meta])*
            pub struct $name { $($(#[$field_meta])* $field: $type = $key),* }
            $(required $required)?
        }

        impl $crate::stored::Stored for $name {
            fn store(&self) -> serde_json::Value {
                let mut members = serde_json::Map::new();
                $(if !self.$field.is_unset() {
                    members.insert($key.into(), self.$field.store());
                })*
                members.into()
            }

            fn is_unset(&self) -> bool {
                $(self.$field.is_unset())&&*
            }
        }
    };
}

macro_rules! stored_as_serialised {
    ($($type:ty),*) => {$(
        impl $crate::stored::Stored for $type {
            fn store(&self) -> serde_json::Value {
                serde_json::json!(self)
            }
        }
    )*};
}

pub(crate) use {section, stored_as_serialised};

stored_as_serialised!(String, u32, Setting);

impl Stored for bool {
    fn store(&self) -> Value {
        json!(self)
    }

    fn is_unset(&self) -> bool {
        !self
    }
}

impl Stored for Secret {
    fn store(&self) -> Value {
        json!(self.expose())
    }
}

impl<T: Stored> Stored for Sourced<T> {
    fn store(&self) -> Value {
        self.value.store()
    }
}

impl<T: Stored> Stored for Option<T> {
    fn store(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::store)
    }

    fn is_unset(&self) -> bool {
        self.is_none()
    }
}

impl<T: Stored> Stored for Vec<T> {
    fn store(&self) -> Value {
        self.iter().map(T::store).collect()
    }

    fn is_unset(&self) -> bool {
        self.is_empty()
    }
}

impl<T: Stored> Stored for Table<T> {
    fn store(&self) -> Value {
        self.iter().map(|(key, value)| (key.as_str(), value.store())).collect()
    }

    fn is_unset(&self) -> bool {
        self.is_empty()
    }
}
