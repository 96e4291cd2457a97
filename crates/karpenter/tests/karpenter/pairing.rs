//! Which pools come out, and with which class.

use super::*;

#[test]
fn a_pool_finds_its_class_in_any_file_and_order() {
    let outcome =
        render(&[&(pool("a", "z") + &class("x", "one")), &class("z", "two"), &pool("b", "x")]);
    assert_eq!(outcome.pairs(), [("a", Some("two")), ("b", Some("one"))]);
    assert_eq!(outcome.faults(), [""; 0]);
}

#[test]
fn claims_are_rendered_in_place_of_their_pool_and_checked_beside_it() {
    let one = class("c", "one") + &pool("p", "c") + &claim("p-1", "karpenter.sh/nodepool: p");
    let two = one.clone() + &claim("p-2", "karpenter.sh/nodepool: p");
    let names =
        |outcome: Outcome| outcome.pairs().iter().map(|pair| pair.0).collect::<Vec<_>>().join(" ");
    assert_eq!(names(render(&[&one])), "p");
    assert_eq!(render(&[&one]).pools[0].0.claim.as_deref().unwrap(), "p-1");
    assert_eq!(names(render(&[&two])), "p-1 p-2");
    assert_eq!(names(check(&[&two])), "p p-1 p-2");
    for (wanted, found) in [("p", "p-1 p-2"), ("p-2", "p-2"), ("c", "")] {
        let request = Request { pool: Some(wanted.into()), ..Request::default() };
        assert_eq!(names(read_as(Provider::Aws, &[&two], &request)), found);
    }
}

#[test]
fn an_absent_class_stops_render_and_is_listed_by_check() {
    let file = pool("p", "defualt") + &class("default", "one");
    let rendered = render(&[&file]);
    assert_eq!(rendered.pairs(), []);
    assert_eq!(
        rendered.faults()[0],
        "error missing-fact: the payload needs the EC2NodeClass `defualt`"
    );
    assert_eq!(rendered.report.diagnostics()[0].help.as_deref(), Some("did you mean `default`?"));

    let checked = check(&[&file]);
    assert_eq!(checked.pairs(), [("p", None), ("default", Some("one"))]);
    assert_eq!((checked.report.errors(), checked.report.all_unchecked().count()), (0, 1));
    assert!(checked.faults()[0].starts_with("note unused-node-class"));
}

#[test]
fn equal_names_are_an_error_unless_check_finds_them_in_separate_files() {
    let [first, second] = ["one", "two"].map(|spec| pool("p", "c") + &class("c", spec));
    let apart = check(&[&first, &second]);
    assert_eq!(apart.pairs(), [("p", Some("one")), ("p", Some("two"))]);
    assert_eq!(apart.report.errors(), 0);
    assert_eq!(render(&[&first, &second]).report.errors(), 2);
    assert_eq!(
        check(&[&(first + &second)]).faults()[0],
        "error duplicate: there is another NodePool named `p`"
    );
}

#[test]
fn each_provider_takes_only_its_own_pools() {
    let with = |reference_text: &str, requirement: &str| {
        let file = requiring("", &[requirement]).replace(&reference("c"), reference_text);
        let file = file.replace("karpenter.sh/v1\n", "karpenter.sh/v1beta1\n");
        let has_pool = |provider| {
            read_as(provider, &[&file], &checking()).pairs().iter().any(|it| it.0 == "p")
        };
        [Provider::Aws, Provider::Azure].map(has_pool)
    };
    assert_eq!(with("nodeClassRef: {kind: AKSNodeClass, name: c}", "a Exists"), [false, true]);
    assert_eq!(
        with("nodeClassRef: {name: c}", "karpenter.azure.com/sku-family In D"),
        [false, true]
    );
    let of_aws = "karpenter.k8s.aws/instance-family In m7i";
    assert_eq!(with("nodeClassRef: {name: c}", of_aws), [true, false]);
    // The caller decides by the other documents, and hands it to one of them.
    assert_eq!(with("nodeClassRef: {name: c}", "a Exists"), [true, true]);
    let auto_mode = "nodeClassRef: {group: eks.amazonaws.com, kind: NodeClass, name: c}";
    assert_eq!(with(auto_mode, "a Exists"), [false, false]);
}
