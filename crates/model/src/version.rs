//! Versions of Kubernetes and containerd.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::{Invalid, quoted};

/// A release such as 1.34 or 1.34.3.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    pub major: u16,
    pub minor: u16,
    pub patch: Option<u16>,
}

impl Version {
    /// The oldest Kubernetes release that nodesmith has facts for.
    pub const OLDEST_KUBERNETES: Self = Self::new(1, 24);

    pub const fn new(major: u16, minor: u16) -> Self {
        Self { major, minor, patch: None }
    }

    /// The minor release that this version belongs to.
    pub const fn release(self) -> Self {
        Self::new(self.major, self.minor)
    }

    pub fn at_least(self, major: u16, minor: u16) -> bool {
        self >= Self::new(major, minor)
    }
}

impl FromStr for Version {
    type Err = Invalid;

    /// A leading `v` and a suffix such as `-eks-1a2b3c` are passed over.
    fn from_str(text: &str) -> Result<Self, Invalid> {
        let bare = text.strip_prefix('v').unwrap_or(text);
        let numbers = bare.split_once(['-', '+']).map_or(bare, |(numbers, _)| numbers);
        let mut parts = numbers.split('.').map(str::parse::<u16>);
        match (parts.next(), parts.next(), parts.next().transpose(), parts.next()) {
            (Some(Ok(major)), Some(Ok(minor)), Ok(patch), None) => Ok(Self { major, minor, patch }),
            _ => Err(Invalid::new(
                format!("{} is not a version", quoted(text)),
                "write it as in \"1.34\" or \"1.34.3\"",
            )),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)?;
        self.patch.map_or(Ok(()), |patch| write!(f, ".{patch}"))
    }
}

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_parse_and_order_by_number() {
        let parse = |text: &str| text.parse::<Version>();
        assert_eq!(parse("v1.31.9-eks-1a").unwrap().to_string(), "1.31.9");
        assert!(parse("1.30.0").unwrap().at_least(1, 30));
        assert!(!parse("1.4").unwrap().at_least(1, 30));
        for wrong in ["", "1", "1.x", "1.2.3.4", "latest", "1.99999"] {
            assert!(parse(wrong).is_err(), "{wrong}");
        }
    }
}
