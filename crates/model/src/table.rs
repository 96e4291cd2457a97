//! A map whose keys know where they were written.

use std::collections::{BTreeMap, btree_map};

use serde::{Serialize, Serializer};

use crate::Sourced;

/// Text keys to values, always in key order, so that the input's order reaches no payload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table<T>(BTreeMap<Sourced<String>, T>);

impl<T> Table<T> {
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Sets a key, replacing an earlier one's origin as well as its value.
    pub fn insert(&mut self, key: Sourced<String>, value: T) -> Option<T> {
        let replaced = self.0.remove(key.as_str());
        self.0.insert(key, value);
        replaced
    }

    pub fn remove(&mut self, key: &str) -> Option<T> {
        self.0.remove(key)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Sourced<String>, &T) -> bool) {
        self.0.retain(|key, value| keep(key, value));
    }

    pub fn get(&self, key: &str) -> Option<&T> {
        self.0.get(key)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut T> {
        self.0.get_mut(key)
    }

    /// The key as it was written.
    pub fn key(&self, key: &str) -> Option<&Sourced<String>> {
        self.0.get_key_value(key).map(|(key, _)| key)
    }

    pub fn contains(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn iter(&self) -> btree_map::Iter<'_, Sourced<String>, T> {
        self.0.iter()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T> Table<Sourced<T>> {
    /// Sets a key that has no place of its own: it takes its value's origin.
    pub fn set(&mut self, key: impl Into<String>, value: Sourced<impl Into<T>>) {
        self.insert(value.origin.of(key.into()), value.map(Into::into));
    }
}

impl Table<Sourced<String>> {
    /// `a=1,b=2`, as the kubelet takes labels and other maps.
    pub fn to_pairs(&self) -> String {
        let length = self.iter().map(|(key, value)| key.len() + value.len() + 2).sum();
        let mut pairs = String::with_capacity(length);
        for (key, value) in self {
            pairs.extend([if pairs.is_empty() { "" } else { "," }, key, "=", value]);
        }
        pairs
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Extend<(Sourced<String>, T)> for Table<T> {
    fn extend<I: IntoIterator<Item = (Sourced<String>, T)>>(&mut self, entries: I) {
        for (key, value) in entries {
            self.insert(key, value);
        }
    }
}

impl<T> FromIterator<(Sourced<String>, T)> for Table<T> {
    fn from_iter<I: IntoIterator<Item = (Sourced<String>, T)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl<T> IntoIterator for Table<T> {
    type Item = (Sourced<String>, T);
    type IntoIter = btree_map::IntoIter<Sourced<String>, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'t, T> IntoIterator for &'t Table<T> {
    type Item = (&'t Sourced<String>, &'t T);
    type IntoIter = btree_map::Iter<'t, Sourced<String>, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T: Serialize> Serialize for Table<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}
