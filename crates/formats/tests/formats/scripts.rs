//! Reading scripts without running them.

use std::process::Command;

use nodesmith_formats::powershell;
use nodesmith_formats::shell::{self, UNKNOWN, Variables};
use nodesmith_model::Origin;
use nodesmith_testbed::generate::{awkward_text, samples, seeded};
use nodesmith_testbed::run;
use proptest::prelude::*;

/// The arguments of each call of `show`, with `?` for what is unknown.
fn shown(script: &str) -> Vec<Vec<String>> {
    let mut calls = Vec::new();
    shell::trace(&Origin::default().of(script.into()), &mut Variables::default(), |call, _| {
        if call.program() == "show" {
            calls.push(call.command()[1..].iter().map(|word| word.replace(UNKNOWN, "?")).collect());
        }
    });
    calls
}

fn powershell_words(script: &str) -> Vec<String> {
    let statements = powershell::trace(&Origin::default().of(script.into()));
    statements.last().unwrap().words.iter().map(|word| word.text.replace(UNKNOWN, "?")).collect()
}

#[test]
fn what_only_running_tells_is_unknown() {
    for script in [
        "show $never_set",
        "a=$(hostname); show $a",
        "a=`hostname`; show \"$a\"",
        "a=1; if test -e x; then a=2; fi; show $a",
        "a=1; test -e x && a=2; show $a",
        "f() { a=2; }; a=1; f; show $a",
        "a=1; read -r a; show $a",
        "a=1; for a in 2 3; do :; done; show $a",
        "a=1; eval \"$b\"; show $a",
        "a=(1); a[0]=2; show $a",
        "a=1; show ${a%1}",
        "a=1; show $((a + 1))",
    ] {
        assert_eq!(shown(script), [["?"]], "{script}");
    }
    assert_eq!(shown("a=$(id); sudo show \"x=$a,y=1\" >log"), [["x=?,y=1"]]);
    assert!(shown("echo $(show a) # show b\ncat <<EOF\nshow c\nEOF\n").is_empty());
}

#[test]
fn a_value_that_doubles_on_each_line_becomes_unknown() {
    let script = format!("a=xxxxxxxx\n{}show $a", "a=$a$a\n".repeat(200));
    assert_eq!(shown(&script).concat().concat().replace('?', ""), "");
    let script = format!("$a='xxxxxxxx'\n{}show $a", "$a=\"$a$a\"\n".repeat(200));
    assert_eq!(powershell_words(&script)[1].replace('?', ""), "");
}

#[test]
#[ignore = "needs bash"]
fn bash_makes_the_same_words() {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "$a", "${a}", "\"$a\"", "$b", "\"$b\"", "$e", "\"$e\"", "''", "'$a \"'", "\"'\\$a\\x\"", "\\ ",
        "x", "é", "=", " ", " ", " \\\n ", "${l[@]}", "\"${l[@]}\"", "\"${l[*]}\"", "${e:-d f}",
        "\"${e:-$b}\"", "${a:+--k \"$b\"}", "${e:+no}", "$'q'", "\"${n[@]}\"",
    ];
    const START: &str = "a=1; b=' p  q'; b+=\" $a\"; e=; l=(u \"v w\"); l+=($b); n=()\n";
    let line = prop::collection::vec(prop::sample::select(PIECES), 1..6);
    let lines = samples(line, 500).into_iter().map(|pieces| format!("show {}\n", pieces.concat()));
    // Text right after a variable's name would make another name of it.
    let script = START.to_owned()
        + &lines
            .filter(|line| !["ax", "bx", "ex"].iter().any(|name| line.contains(name)))
            .collect::<String>();
    let show = "show() { for word; do printf '[%s]' \"$word\"; done; echo; }\n";
    let printed = run(&mut Command::new("bash"), format!("{show}{script}"));
    let ours = shown(&script);
    assert_eq!(ours.len(), printed.lines().count());
    for (index, (words, theirs)) in ours.iter().zip(printed.lines()).enumerate() {
        let words: String = words.iter().map(|word| format!("[{word}]")).collect();
        assert_eq!(words, theirs, "{:?}", script.split("show ").nth(index + 1));
    }
}

#[test]
fn powershell_variables_are_filled_in_where_they_are_sure() {
    let script = "<# $a = 'no' #>\n[string]$global:Dir = \"$env:ProgramFiles\\EKS\"\n$a = 'it''s'\n\
                  $b = 'x'; if ($c) { $b = 'y' }\n$d = Get-Date\n\
                  & \"$dir\\run.ps1\" -A $A `\r\n -B $b -D \"<$d>\" -E (1 + 2) $a.Length # done";
    let expected =
        ["&", "?\\EKS\\run.ps1", "-A", "it's", "-B", "?", "-D", "<?>", "-E", "?", "it's?.Length"];
    assert_eq!(powershell_words(script), expected);
    assert_eq!(powershell_words("$l = @( 'a',\n \"b c\" )"), ["a", "b c"]);
    assert_eq!(powershell_words("a `\rb"), ["a", "\rb"]);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn quoted_text_is_read_back(text in awkward_text()) {
        prop_assert_eq!(&powershell_words(&format!("show {}", powershell::quote(&text)))[1], &text);
        if let Ok(word) = shell::quote(&text) {
            prop_assert_eq!(shown(&format!("show {word}")), [[text]]);
        }
    }
}

#[test]
fn a_script_longer_than_any_real_one_is_not_followed() {
    let script = Origin::default().of("a;".repeat(1 << 20));
    assert!(!shell::trace(&script, &mut Variables::default(), |call, _| panic!("{call:?}")));
    assert!(powershell::trace(&script).is_empty());
}
