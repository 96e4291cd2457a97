use std::io::Write;
use std::process::{Command as Process, Stdio};

use nodesmith_model::{Command, Origin, Shell};
use nodesmith_testbed::generate::{awkward_text, samples};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;

use crate::support::*;

fn running(shell: Shell, script: &str) -> Bare {
    let mut node = node("1.34", "", json!({}));
    node.commands.push(Command { shell, text: written(script), replaces_bootstrap: true });
    node
}

fn sound_commands() -> Vec<&'static str> {
    include_str!("../data/sound-commands.txt").split("---\n").collect()
}

#[test]
fn a_fault_is_named_at_its_place() {
    for (script, place, expected) in [
        (
            "if true; then echo a",
            "if",
            "error[shell-syntax]…`if` is never closed; end it with `fi`",
        ),
        ("if true\r\necho a\r\nfi\r\n", "fi", "does not expect `fi`…needs `then` first"),
        ("echo it's é", "'", "the quote `'` is never closed"),
        ("echo $(date", "$(", "end it with `)`"),
        ("echo done (really)", "(", "put quotes around it"),
        ("a && && b", "&&", "put a command here"),
        ("while true; do\n# later\ndone", "done", "`:` does nothing"),
        ("if [[ $a == b]]; then :; fi", "[[", "after a space"),
        ("exec 2>&1\ntrue || exit 1\n}", "}", "does not expect `}`"),
        ("if :; then\n cat <<EOF\n a\n EOF\nfi\n", "EOF", "warning[…remove the spaces"),
    ] {
        let node = running(Shell::Bash, script);
        assert_one(&node, expected);
        let Origin::Embedded { start, end, .. } = diagnostics(&node)[0].origin else { panic!() };
        assert_eq!(script.get(start as usize..end as usize), Some(place));
    }
}

#[test]
fn only_a_bootstrap_command_keeps_the_node_out() {
    let mut node = running(Shell::Shebang, "#!/usr/bin/env bash\nfi");
    node.commands[0].replaces_bootstrap = false;
    assert_one(&node, "warning[shell-syntax]");
}

#[test]
fn sound_commands_and_other_languages_pass() {
    for script in sound_commands().into_iter().chain(["echo a\nexit 0\n(binary'"]) {
        assert_clean(&running(Shell::Bash, script));
    }
    assert_clean(&running(Shell::Shebang, "#!/usr/bin/python3\nprint('a')"));
    assert_clean(&running(Shell::PowerShell, "if ($a) { b }"));
}

#[test]
fn no_depth_of_nesting_overflows_the_stack() {
    let openers = [
        "$(",
        "(",
        "( ",
        "{ ",
        "\"${a:-",
        "if ",
        "a=(",
        "$((",
        "f() ",
        "function f ",
        "[[ $(",
        "a[",
        "@(",
    ];
    for opener in openers {
        assert!(diagnostics(&running(Shell::Bash, &opener.repeat(20_000))).len() <= 1);
    }
}

/// Sound commands with a piece cut out or put in.
fn damaged_commands() -> impl Strategy<Value = String> {
    let keyword = select(
        &[
            " fi ", "\ndone\n", "; then ", " do ", ";;", " { ", "}", "((", "))", "[[ ", "$(",
            "\\\n", "",
        ][..],
    );
    let piece = prop_oneof![awkward_text(), keyword.prop_map(str::to_owned), Just(String::new())];
    let edit = (any::<Index>(), 0..4_usize, piece);
    (select(sound_commands()), prop::collection::vec(edit, 1..3)).prop_map(|(script, edits)| {
        let mut script: Vec<char> = script.chars().collect();
        for (at, cut, piece) in edits {
            let at = at.index(script.len());
            script.splice(
                at..script.len().min(at + cut),
                piece.chars().filter(|it| !it.is_control() || *it == '\n'),
            );
        }
        script.into_iter().collect()
    })
}

fn bash_complains(script: &str) -> bool {
    let mut bash = Process::new("bash");
    bash.args(["-n", "-O", "extglob"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut bash = bash.spawn().unwrap();
    bash.stdin.take().unwrap().write_all(script.as_bytes()).unwrap();
    let output = bash.wait_with_output().unwrap();
    !output.status.success() || !output.stderr.is_empty()
}

#[test]
#[ignore = "needs bash"]
fn bash_complains_of_all_that_is_reported() {
    assert!(!sound_commands().into_iter().any(bash_complains));
    let (mut faulty, mut found, mut false_alarms) = (0, 0, Vec::new());
    for script in samples(damaged_commands(), 2000) {
        let faults = diagnostics(&running(Shell::Bash, &script));
        match (bash_complains(&script), faults.first()) {
            (true, fault) => (faulty, found) = (faulty + 1, found + usize::from(fault.is_some())),
            (false, fault) => {
                false_alarms.extend(fault.map(|it| format!("{script:?}\n  {}", line(it))))
            }
        }
    }
    println!("bash complains of {faulty}, and {found} of them are reported");
    assert!(false_alarms.is_empty(), "{}", false_alarms.join("\n"));
    assert!(found * 10 >= faulty * 8, "{found} of {faulty}");
}
