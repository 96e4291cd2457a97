//! What the user asks for beside the input files.

use std::collections::BTreeMap;

use crate::input_rules::MISSING_FACT;
use crate::{Cgroups, Field, Node, Origin, Report, Secret, Sourced, Version};

/// What a run is for, which decides whether a missing fact stops it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// Payloads are wanted, so each fact that they hold must be known.
    #[default]
    Render,
    /// Whatever can be checked is checked, and the rest is listed.
    Check,
    /// As for a check, but any payload is wanted, be it a node's or not.
    Inspect,
}

/// The choices that override or complete an input.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub purpose: Purpose,
    /// Only the pool of this name is wanted.
    pub pool: Option<String>,
    pub kubernetes: Field<Version>,
    pub machine: Field<String>,
    pub image: Field<String>,
    /// The tag of an AKS GPU driver's container image.
    pub gpu_driver: Field<String>,
    /// The token that an AKS node joins with, in place of the input's.
    pub bootstrap_token: Field<Secret>,
    /// The control plane's version, where neither the input nor the cluster's facts state it.
    pub cluster_version: Field<Version>,
    /// What the user's own images hold, by id.
    pub custom_images: BTreeMap<String, ImageContents>,
}

/// The programs in an image that no catalog knows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImageContents {
    /// The kubelet's version.
    pub kubelet: Option<Version>,
    /// The version of containerd.
    pub containerd: Option<Version>,
    /// The control group interface that the kernel boots with.
    pub cgroups: Option<Cgroups>,
}

impl Request {
    pub fn wants(&self, pool: &str) -> bool {
        self.pool.as_ref().is_none_or(|wanted| wanted == pool)
    }

    /// Gives a node what the user says its image holds. Returns whether they say anything.
    pub fn describe_image<Platform>(
        &self,
        id: &Sourced<String>,
        node: &mut Node<Platform>,
    ) -> bool {
        let Some(contents) = self.custom_images.get(id.as_str()) else { return false };
        let origin = id.origin.derive("what `nodesmith.toml` says this image has");
        let system = &mut node.system;
        node.kubernetes =
            contents.kubelet.map(|version| origin.of(version)).or(node.kubernetes.take());
        system.cgroups =
            contents.cgroups.map(|version| origin.of(version)).or(system.cgroups.take());
        let containerd = contents.containerd.map(|version| origin.of(version));
        system.containerd.version = containerd.or(system.containerd.version.take());
        true
    }

    /// Reports that `fact` is not known and how to supply it: an error only if payloads are wanted.
    pub fn lacks(&self, report: &mut Report, origin: &Origin, fact: &str, how: &str) {
        match self.purpose {
            Purpose::Render => {
                report.error(&MISSING_FACT, origin, format!("the payload needs {fact}")).help(how);
            }
            Purpose::Check | Purpose::Inspect => {
                report.unchecked(&format!("whatever depends on {fact}: {how}"))
            }
        }
    }
}
