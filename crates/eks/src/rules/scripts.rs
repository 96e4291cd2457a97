//! User commands that were written for another operating system.

use nodesmith_model::{Node, Origin, Report, Rule, Sourced, node_group_example};

use crate::family::Os;
use crate::node::Eks;

const BOOTSTRAP_SH: &str = "/etc/eks/bootstrap.sh";

pub(crate) static BOOTSTRAP_SH_ON_AL2023: Rule = Rule {
    name: "bootstrap-sh-on-al2023",
    reason: "On Amazon Linux 2023, `/etc/eks/bootstrap.sh` is a stub that fails. Its arguments \
             never reach the kubelet, and a script that stops on errors ends there.",
    example: node_group_example!("1.34", "preBootstrapCommands: [/etc/eks/bootstrap.sh shop]"),
    can_be_allowed: true,
};

pub(super) fn check(node: &Node<Eks>, report: &mut Report) {
    let on_al2023 = node.commands.iter().filter(|_| node.platform.family.os() == Os::Al2023);
    for call in on_al2023.filter_map(|command| bootstrap_sh_call(&command.text)) {
        let message = "`bootstrap.sh` does not work on Amazon Linux 2023";
        let help = "remove the call, and put its kubelet arguments in a NodeConfig";
        report.error(&BOOTSTRAP_SH_ON_AL2023, &call, message).help(help);
    }
}

/// Where a script runs `bootstrap.sh` as a command of its own.
pub(crate) fn bootstrap_sh_call(script: &Sourced<String>) -> Option<Origin> {
    let mut line_start = 0;
    for line in script.split_inclusive('\n') {
        if let Some((before, _)) = line.split_once(BOOTSTRAP_SH)
            && before
                .split_whitespace()
                .all(|word| matches!(word, "sudo" | "exec" | "bash" | "/bin/bash"))
        {
            let start = line_start + before.len();
            return Some(script.origin_of(start..start + BOOTSTRAP_SH.len()));
        }
        line_start += line.len();
    }
    None
}
