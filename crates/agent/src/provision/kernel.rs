//! Modules and parameters of the running kernel. Files make them last; see `render::system`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

use nodesmith_plan::System;

use super::log::Log;
use crate::failure::{Code, Failure};
use crate::process;

pub(super) const HUGE_PAGES: &str = "/sys/kernel/mm/transparent_hugepage";

/// What most runtimes and networks need. A node may do without.
const USUAL_MODULES: [&str; 2] = ["br_netfilter", "overlay"];
/// Forwarding for pods, and what the kubelet insists on with `protectKernelDefaults`.
const USUAL_SYSCTLS: [(&str, &str); 9] = [
    ("kernel.keys.root_maxbytes", "25000000"),
    ("kernel.keys.root_maxkeys", "1000000"),
    ("kernel.panic", "10"),
    ("kernel.panic_on_oops", "1"),
    ("net.bridge.bridge-nf-call-ip6tables", "1"),
    ("net.bridge.bridge-nf-call-iptables", "1"),
    ("net.ipv4.ip_forward", "1"),
    ("vm.overcommit_memory", "1"),
    ("vm.panic_on_oom", "0"),
];
const LOAD_LIMIT: Duration = Duration::from_secs(60);

pub(super) fn modules(system: &System) -> impl Iterator<Item = &str> {
    USUAL_MODULES.into_iter().chain(system.modules.iter().map(|name| name.as_str()))
}

pub(super) fn sysctls(system: &System) -> BTreeMap<&str, &str> {
    let own = system.sysctls.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    USUAL_SYSCTLS.into_iter().chain(own).collect()
}

fn absent_modules(system: &System) -> impl Iterator<Item = &str> {
    // What is built into the kernel may have no folder of its own.
    let is_present = |name: &str| match name {
        "br_netfilter" => Path::new("/proc/sys/net/bridge").exists(),
        "overlay" => fs::read_to_string("/proc/filesystems").is_ok_and(|all| all.contains(name)),
        _ => Path::new("/sys/module").join(name.replace('-', "_")).exists(),
    };
    modules(system).filter(move |name| !is_present(name))
}

struct Parameter<'p> {
    name: &'p str,
    path: String,
    value: &'p str,
}

impl Parameter<'_> {
    fn is_in_force(&self) -> bool {
        fs::read_to_string(&self.path).is_ok_and(|now| {
            now.split_whitespace().eq(self.value.split_whitespace())
                || now.contains(&format!("[{}]", self.value))
        })
    }
}

fn wrong_parameters(system: &System) -> impl Iterator<Item = Parameter<'_>> {
    let sysctls = sysctls(system).into_iter().map(|(name, value)| Parameter {
        name,
        path: format!("/proc/sys/{}", sysctl_path(name)),
        value,
    });
    let pages = system.huge_pages.iter().map(|(name, value)| Parameter {
        name,
        path: format!("{HUGE_PAGES}/{name}"),
        value,
    });
    sysctls.chain(pages).filter(|parameter| !parameter.is_in_force())
}

/// If the first separator is a dot, dots and slashes stand for each other.
fn sysctl_path(name: &str) -> String {
    if name.chars().find(|c| "./".contains(*c)) != Some('.') {
        return name.into();
    }
    name.split('/').map(|part| part.replace('.', "/")).collect::<Vec<_>>().join(".")
}

pub(super) fn describe(system: &System) -> Vec<String> {
    let loads = absent_modules(system).map(|name| format!("load the module {name}"));
    let present = wrong_parameters(system).filter(|it| Path::new(&it.path).exists());
    loads.chain(present.map(|it| format!("set {} to {}", it.path, it.value))).collect()
}

pub(super) fn apply(system: &System, done: &mut Vec<String>, log: &Log) -> Result<(), Failure> {
    for name in absent_modules(system) {
        match process::run("modprobe", &[name], LOAD_LIMIT) {
            Ok(_) => done.push(format!("loaded {name}")),
            Err(why) if USUAL_MODULES.contains(&name) => log.note(&format!("warning: {why}")),
            Err(why) => return Err(Code::Module.because(why)),
        }
    }
    for Parameter { name, path, value } in wrong_parameters(system) {
        if !Path::new(&path).exists() {
            log.note(&format!("warning: this kernel has no {path}"));
            continue;
        }
        fs::write(&path, value).map_err(|error| {
            Code::Sysctl.because(format!("cannot set {path} to `{value}`: {error}"))
        })?;
        done.push(format!("set {name}"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::sysctl_path;

    #[test]
    fn an_interface_may_have_a_dot_in_either_spelling() {
        for name in ["net.ipv4.conf.eth0/5.rp_filter", "net/ipv4/conf/eth0.5/rp_filter"] {
            assert_eq!(sysctl_path(name), "net/ipv4/conf/eth0.5/rp_filter");
        }
    }
}
