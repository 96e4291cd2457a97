//! What `doctor` has to say.

use std::fmt;

use nodesmith::mask_secrets;
use nodesmith_model::keywords;
use serde::Serialize;

use crate::failure::Code;

keywords! {
    pub(super) enum Cause as "a cause" {
        Containerd = "containerd",
        KubeletSettings = "kubelet-settings",
        Dns = "dns",
        Route = "route",
        Proxy = "proxy",
        WrongCa = "wrong-ca",
        Clock = "clock",
        ApiServer = "api-server",
        Token = "token",
        AccessEntry = "access-entry",
        Credentials = "credentials",
        CertificateRequest = "certificate-request",
        Kubelet = "kubelet",
        Registration = "registration",
        CgroupDriver = "cgroup-driver",
        Cni = "cni",
        NotReady = "not-ready",
    }
}

/// A broken link. Nothing in it shows a secret.
#[derive(Serialize)]
pub(super) struct Finding {
    cause: Cause,
    summary: String,
    evidence: Vec<String>,
    fix: String,
}

impl Cause {
    pub(super) fn found(self, summary: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { cause: self, summary: summary.into(), evidence: Vec::new(), fix: fix.into() }
    }
}

impl Finding {
    /// Adds a piece of evidence, unless it is empty.
    pub(super) fn seen(mut self, evidence: impl fmt::Display) -> Self {
        const LONGEST: usize = 600;
        let text = mask_secrets(evidence.to_string().trim()).replace(char::is_control, " ");
        self.evidence.extend((!text.is_empty()).then(|| text.chars().take(LONGEST).collect()));
        self
    }
}

#[derive(Serialize)]
pub(crate) struct Diagnosis {
    pub(super) passed: Vec<String>,
    pub(super) finding: Option<Finding>,
}

impl Diagnosis {
    /// The code that AKS's scripts have for this fault, if they have one.
    pub(crate) fn exit_code(&self) -> Option<Code> {
        match self.finding.as_ref()?.cause {
            Cause::Containerd => Some(Code::Service),
            Cause::KubeletSettings => Some(Code::Kubelet),
            Cause::Dns => Some(Code::Dns),
            Cause::Route | Cause::Proxy | Cause::WrongCa | Cause::Clock | Cause::ApiServer => {
                Some(Code::ApiServer)
            }
            _ => None,
        }
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.passed.iter().try_for_each(|line| writeln!(f, "ok      {line}"))?;
        let Some(Finding { cause, summary, evidence, fix }) = &self.finding else {
            return f.write_str("No broken link was found.");
        };
        writeln!(f, "BROKEN  {cause}: {summary}")?;
        evidence.iter().try_for_each(|line| writeln!(f, "  seen: {line}"))?;
        write!(f, "  fix:  {fix}")
    }
}
