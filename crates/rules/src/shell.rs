//! Syntax errors in the user's own commands.

use std::borrow::Cow;

use nodesmith_formats::shell::{self, Syntax};
use nodesmith_model::{Command, Report, Rule, Severity, Shell, node_group_example};

pub(crate) static SHELL_SYNTAX: Rule = Rule {
    name: "shell-syntax",
    reason: "Bash stops at a syntax error, and the rest of the command never runs. If the command \
             is the one that bootstraps the node, the node does not join.",
    example: node_group_example!("1.34", "preBootstrapCommands: [\"if true; then echo ready\"]"),
    can_be_allowed: true,
};

pub(crate) fn check(command: &Command, report: &mut Report) {
    let text = &command.text;
    if !is_for_bash(command) {
        return report.unchecked("the syntax of commands that are not for bash");
    }
    // cloud-init gives scripts Unix line ends.
    let script = if text.contains('\r') {
        text.replace("\r\n", "\n").into()
    } else {
        Cow::from(&text.value)
    };
    let (severity, fault) = match shell::syntax(&script) {
        Syntax::Sound => return,
        Syntax::Broken(fault) if command.replaces_bootstrap => (Severity::Error, fault),
        Syntax::Broken(fault) | Syntax::OpenDocument(fault) => (Severity::Warning, fault),
        Syntax::Unsure => {
            return report.unchecked("the syntax of a command that only bash itself can judge");
        }
    };
    let [start, end] = [fault.place.start, fault.place.end].map(|offset| as_written(text, offset));
    report
        .add(severity, &SHELL_SYNTAX, &text.origin_of(start..end), fault.message)
        .help(fault.help);
}

fn is_for_bash(command: &Command) -> bool {
    let interpreter = || {
        let mut words = command.text.lines().next()?.strip_prefix("#!")?.split_whitespace();
        let program = words.find(|word| !word.ends_with("/env") && !word.starts_with('-'))?;
        program.rsplit('/').next()
    };
    match command.shell {
        Shell::Bash => true,
        Shell::Shebang => matches!(interpreter(), Some("bash" | "sh")),
        Shell::PowerShell => false,
    }
}

/// Where an offset in the text with Unix line ends is in the text itself.
fn as_written(text: &str, offset: usize) -> usize {
    let line_ends = text.match_indices("\r\n").enumerate();
    offset + line_ends.take_while(|(removed, (at, _))| at - removed < offset).count()
}
