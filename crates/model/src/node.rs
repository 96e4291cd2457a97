//! What a machine will run.

use std::borrow::Cow;
use std::sync::Arc;

use crate::{
    Cluster, Existing, Field, KubeletLayers, Machines, Secret, Settings, Sourced, Table, Version,
    keywords,
};

/// One node of a pool, with every default filled in. What only one cloud has is in `platform`.
#[derive(Clone, Debug)]
pub struct Node<Platform> {
    /// The pool's name.
    pub name: Sourced<String>,
    pub cluster: Arc<Cluster>,
    /// The kubelet's version.
    pub kubernetes: Field<Version>,
    pub machines: Machines,
    pub kubelet: KubeletLayers,
    pub bootstrap_token: Field<Secret>,
    pub system: System,
    /// The user's own commands, in running order.
    pub commands: Vec<Command>,
    /// Set if the node was read back from a payload, or from a cloud's description of a pool.
    pub existing: Option<Arc<Existing>>,
    pub platform: Platform,
}

impl<Platform> Node<Platform> {
    /// A node of which nothing else is known yet.
    pub fn new(name: Sourced<String>, cluster: Arc<Cluster>, platform: Platform) -> Self {
        Self {
            name,
            kubernetes: cluster.version.clone(),
            cluster,
            machines: Machines::default(),
            kubelet: KubeletLayers::default(),
            bootstrap_token: None,
            system: System::default(),
            commands: Vec::new(),
            existing: None,
            platform,
        }
    }
}

/// The operating system's settings.
#[derive(Clone, Debug, Default)]
pub struct System {
    pub is_windows: bool,
    pub cgroups: Field<Cgroups>,
    pub containerd: Containerd,
    pub sysctls: Table<Sourced<String>>,
    pub proxy: Proxy,
    /// Further CA bundles to trust, each as the node stores it: PEM, if all is well.
    pub trusted_certificates: Vec<Sourced<Vec<u8>>>,
}

keywords! {
    /// The kernel's control group interface.
    pub enum Cgroups as "a cgroup version" {
        V1 = "v1",
        V2 = "v2",
    }
}

/// The container runtime.
#[derive(Clone, Debug, Default)]
pub struct Containerd {
    /// Only the major version need be exact.
    pub version: Field<Version>,
    /// The parts of the platform's own `config.toml` that the user's can collide with.
    pub base_config: Cow<'static, Settings>,
    /// The user's `config.toml`, which is merged over the platform's.
    pub config: Settings,
}

/// The proxy that the kubelet and containerd go through. Its URLs may hold a password.
#[derive(Clone, Debug, Default)]
pub struct Proxy {
    pub http: Field<Secret>,
    pub https: Field<Secret>,
    /// The entries of `NO_PROXY`.
    pub exceptions: Vec<Sourced<String>>,
}

/// A script that the user supplied.
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub shell: Shell,
    pub text: Sourced<String>,
    /// Whether it takes the place of the platform's own bootstrap call.
    pub replaces_bootstrap: bool,
}

/// What runs a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    /// Bash, whatever the first line says.
    Bash,
    /// The program that its `#!` line names.
    Shebang,
    PowerShell,
}
