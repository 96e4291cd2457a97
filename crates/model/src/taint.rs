//! Taints that a node registers with.

use std::fmt;

use serde::Serialize;

use crate::{Invalid, Sourced, keywords, quoted};

keywords! {
    /// What a taint does to pods that do not tolerate it.
    pub enum Effect as "a taint effect" {
        NoExecute = "NoExecute",
        NoSchedule = "NoSchedule",
        PreferNoSchedule = "PreferNoSchedule",
    }
}

/// One taint. Its key and value are as written; the rules judge their syntax.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Taint {
    pub key: Sourced<String>,
    #[serde(skip_serializing_if = "is_empty")]
    pub value: Sourced<String>,
    pub effect: Effect,
}

fn is_empty(text: &Sourced<String>) -> bool {
    text.is_empty()
}

impl Taint {
    /// Reads the kubelet's spelling, `key[=value]:Effect`.
    pub fn parse(text: Sourced<&str>) -> Result<Self, Invalid> {
        let (pair, effect) = text.rsplit_once(':').ok_or_else(|| {
            Invalid::new(
                format!("the taint {} has no effect", quoted(&text)),
                "write it as `key=value:NoSchedule`",
            )
        })?;
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        let effect = effect.parse()?;
        Ok(Self { key: text.origin.of(key.into()), value: text.origin.of(value.into()), effect })
    }

    /// Taints as `--register-with-taints` takes them, in a fixed order.
    pub fn join(taints: &[Self]) -> String {
        let mut spelled: Vec<_> = taints.iter().map(Self::spelled).collect();
        spelled.sort_unstable();
        spelled.join(",")
    }

    fn spelled(&self) -> String {
        [&self.key, "=", &self.value, ":", self.effect.as_str()].concat()
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled())
    }
}
