//! The rules' own descriptions are true.

use nodesmith::{Input, Options};

#[test]
fn each_example_breaks_its_rule() {
    for rule in nodesmith::rules().into_iter().filter(|rule| !rule.example.is_empty()) {
        let inputs = [Input::new("example", rule.example)];
        let checked = nodesmith::check(&inputs, &Options::default()).diagnostics;
        let rendered = nodesmith::render(&inputs, &Options::default()).err().unwrap_or_default();
        let mut found = checked.iter().chain(rendered.iter());
        assert!(found.clone().all(|found| found.help.is_some()), "{}: {checked}", rule.name);
        assert!(found.any(|found| found.code == rule.name), "{}: {checked}", rule.name);
    }
}

#[test]
fn names_are_unique_and_reasons_are_sentences() {
    let rules = nodesmith::rules();
    assert!(rules.is_sorted_by(|a, b| a.name < b.name));
    assert!(rules.iter().all(|rule| rule.reason.ends_with('.')));
}

#[test]
fn a_rule_is_allowed_for_a_run_or_by_a_comment_at_its_line() {
    let rule = nodesmith::rule("max-pods-over-addresses").unwrap();
    let findings = |from: &str, to: &str, allow| {
        let mut options = Options::default();
        options.allow = allow;
        nodesmith::check(&[Input::new("f", rule.example.replace(from, to))], &options)
            .diagnostics
            .len()
    };
    let comment = "# nodesmith: allow no-efa, max-pods-over-addresses";
    assert_eq!(findings("", "", vec![]), 1);
    assert_eq!(findings("", "", vec![rule]), 0);
    assert_eq!(findings("110", &format!("110 {comment}"), vec![]), 0);
    assert_eq!(
        findings("maxPods", &format!("{comment}\r\n    # Prefixes are on.\n    maxPods"), vec![]),
        0
    );
    assert_eq!(findings("t3.medium", &format!("t3.medium {comment}"), vec![]), 1);
    assert_eq!(findings("110", "many # nodesmith: allow wrong-type", vec![]), 1);
}
