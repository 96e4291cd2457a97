//! Free-form configuration, such as the kubelet's, containerd's or Bottlerocket's.

use serde::Serialize;

use crate::{Sourced, Table};

/// One value in a configuration file.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Setting {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(String),
    List(Vec<Sourced<Setting>>),
    Map(Settings),
}

/// A configuration file, or a section of one.
pub type Settings = Table<Sourced<Setting>>;

impl Setting {
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    pub fn as_integer(&self) -> Option<i64> {
        if let Self::Integer(value) = self { Some(*value) } else { None }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Sourced<Setting>]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Settings> {
        if let Self::Map(settings) = self { Some(settings) } else { None }
    }
}

impl Settings {
    /// The value under a path of keys.
    pub fn at(&self, path: &[&str]) -> Option<&Sourced<Setting>> {
        let (last, parents) = path.split_last()?;
        parents.iter().try_fold(self, |section, key| section.get(key)?.as_map())?.get(last)
    }

    /// Sets the value under a path of keys, making the sections on the way.
    pub fn set_at(&mut self, path: &[&str], value: Sourced<impl Into<Setting>>) {
        match path {
            [] => {}
            [key] => self.set(*key, value),
            [key, rest @ ..] => match self.get_mut(key).map(|section| &mut section.value) {
                Some(Setting::Map(section)) => section.set_at(rest, value),
                _ => {
                    let origin = value.origin.clone();
                    let mut section = Self::new();
                    section.set_at(rest, value);
                    self.set(*key, origin.of(section));
                }
            },
        }
    }

    /// Lays `over` on top: maps combine, and anything else is replaced.
    pub fn merge(&mut self, over: Self) {
        for (key, mut value) in over {
            if let Setting::Map(upper) = &mut value.value
                && let Some(Setting::Map(mut lower)) = self.remove(&key).map(|lower| lower.value)
            {
                lower.merge(std::mem::take(upper));
                *upper = lower;
            }
            self.insert(key, value);
        }
    }
}

macro_rules! convert {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Setting {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

convert! {
    bool => Bool, i32 => Integer, u32 => Integer, i64 => Integer, f64 => Float,
    &str => Text, String => Text, Settings => Map
}

impl<T: Into<Setting>> From<Vec<Sourced<T>>> for Setting {
    fn from(items: Vec<Sourced<T>>) -> Self {
        Self::List(items.into_iter().map(|item| item.map(Into::into)).collect())
    }
}

impl From<Table<Sourced<String>>> for Setting {
    fn from(table: Table<Sourced<String>>) -> Self {
        Self::Map(table.into_iter().map(|(key, value)| (key, value.map(Into::into))).collect())
    }
}
