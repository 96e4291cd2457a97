//! How a command ends.

use std::fmt;

/// Exit codes. From 4 up they are those of AKS's provisioning scripts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Code {
    Fine = 0,
    Failed = 1,
    Usage = 2,
    Service = 4,
    Kubelet = 34,
    Module = 49,
    ApiServer = 51,
    Dns = 52,
    Sysctl = 103,
    Timeout = 124,
    Swap = 130,
    Trust = 161,
    Metadata = 234,
}

#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) code: Code,
    /// As it is printed.
    pub(crate) text: String,
}

impl Code {
    pub(crate) fn because(self, message: impl fmt::Display) -> Failure {
        Failure { code: self, text: format!("error: {message}") }
    }
}

impl Failure {
    pub(crate) fn help(self, help: &str) -> Self {
        Self { text: format!("{}\n  help: {help}", self.text), ..self }
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Code::Failed.because(message)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text.trim_end())
    }
}
