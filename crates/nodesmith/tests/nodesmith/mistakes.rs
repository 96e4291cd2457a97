//! One mistake gives one diagnostic, and two give two.

use nodesmith::{Input, Options, Severity};

use crate::diff::example;

const EXAMPLES: [(&str, Option<&str>); 7] = [
    ("eks/eksctl.yaml", Some("eks/cluster.json")),
    ("eks/karpenter.yaml", Some("eks/cluster.json")),
    ("eks/user-data.txt", Some("eks/cluster.json")),
    ("aks/karpenter.yaml", Some("aks/cluster.json")),
    ("aks/agentbaker.json", None),
    ("aks/agentbaker-windows.json", None),
    ("aks/aksnodeconfig.json", None),
];

const EKSCTL: &str =
    "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: shop}\n";

/// Each error and warning, as `severity rule: message`.
fn findings(text: &str, cluster: Option<&str>) -> Vec<String> {
    let mut options = Options::default();
    options.cluster = cluster.map(|path| Input::new(path, example(path)));
    let checked = nodesmith::check(&[Input::new("input", text)], &options);
    let found = checked.diagnostics.iter().filter(|found| found.severity != Severity::Note);
    found.map(|found| format!("{} {}: {}", found.severity, found.code, found.message)).collect()
}

/// What a line of the form `key: value` becomes by a typo, a wrong value or its loss.
fn mistakes(line: &str) -> Vec<String> {
    let Some((key, value)) = line.split_once(':').filter(|_| !line.contains(['#', '{'])) else {
        return Vec::new();
    };
    let (name, quote) = key.split_at(key.trim_end_matches('"').len());
    let mut lines = vec![format!("{name}x{quote}:{value}")];
    if !["", "|", "["].contains(&value.trim()) {
        let comma = if value.ends_with(',') { "," } else { "" };
        lines.extend(
            ["{\"x\": 1}", "\"b@d v!\"", "-7", "\"\""].map(|it| format!("{key}: {it}{comma}")),
        );
    }
    // Without its first line an entry joins the one above, and may really contradict that.
    lines.extend((!key.contains("- ")).then(String::new));
    lines
}

#[test]
fn no_single_mistake_in_an_example_gives_two_diagnostics() {
    let (mut noticed, mut several) = (0, Vec::new());
    for (path, cluster) in EXAMPLES {
        let text = example(path);
        assert_eq!(findings(&text, cluster), [""; 0], "{path}");
        let lines: Vec<_> = text.lines().collect();
        for (index, line) in lines.iter().enumerate() {
            for wrong in mistakes(line) {
                let edited = [&lines[..index], &[&wrong], &lines[index + 1..]].concat();
                let found = findings(&edited.join("\n"), cluster);
                noticed += found.len().min(1);
                if found.len() > 1 {
                    several.push(format!("{path}:{} {wrong}: {found:#?}", index + 1));
                }
            }
        }
    }
    assert!(several.is_empty(), "{}", several.join("\n"));
    assert!(noticed > 1000, "{noticed}");
}

#[test]
fn no_block_at_the_wrong_depth_gives_two_diagnostics() {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let (mut noticed, mut several) = (0, Vec::new());
    for (path, cluster) in EXAMPLES.into_iter().filter(|(path, _)| !path.ends_with(".json")) {
        let text = example(path);
        let lines: Vec<_> = text.lines().map(str::to_owned).collect();
        for (start, line) in
            lines.iter().enumerate().filter(|(_, line)| line.contains(": ") || line.ends_with(':'))
        {
            let inner = lines[start + 1..].iter().take_while(|it| depth(it) > depth(line)).count();
            let end = start + 1 + inner;
            for (moved, by) in [(start..end, 2), (start..end, -2), (start + 1..end, -2)] {
                let mut edited = lines.clone();
                for line in &mut edited[moved] {
                    *line = " ".repeat(depth(line).saturating_add_signed(by)) + line.trim_start();
                }
                let found = findings(&edited.join("\n"), cluster);
                noticed += found.len().min(1);
                if found.len() > 1 {
                    several.push(format!("{path}:{} by {by}: {found:#?}", start + 1));
                }
            }
        }
    }
    assert!(several.is_empty(), "{}", several.join("\n"));
    assert!(noticed > 150, "{noticed}");
}

fn after(path: &str, edits: &[(&str, &str)]) -> Vec<String> {
    let edit = |text: String, (old, new): &(&str, &str)| text.replacen(old, new, 1);
    findings(&edits.iter().fold(example(path), edit), None)
}

#[test]
fn a_typo_that_keeps_the_node_from_joining_is_one_error_that_names_both() {
    assert_eq!(
        after("eks/user-data.txt", &[("cidr:", "cdir:")]),
        [
            "error incomplete-user-data: unknown field `cdir` in `cluster`; nodeadm needs a value for \
          `cidr` in `spec.cluster`"
        ]
    );
}

#[test]
fn allowing_the_cause_does_not_hide_its_effect() {
    let found =
        after("eks/user-data.txt", &[("cidr:", "# nodesmith: allow unknown-field\n    cdir:")]);
    assert_eq!(
        found,
        ["error incomplete-user-data: nodeadm needs a value for `cidr` in `spec.cluster`"]
    );
}

#[test]
fn keys_that_lost_the_line_above_them_are_named_together() {
    assert_eq!(
        after("eks/karpenter.yaml", &[("\nspec:\n", "\n")]),
        ["error missing-field: unknown field `template` in `metadata` (likewise `limits`); the \
          document has no `spec`"]
    );
    assert_eq!(
        after("eks/karpenter.yaml", &[("---\n", "")]),
        ["error duplicate: `apiVersion` is given twice (likewise `kind`, `metadata`, `spec`)"]
    );
}

#[test]
fn a_typo_in_one_pool_explains_nothing_in_another() {
    let block = "\n- name: a\n  instanceTpye: m6i.4xlarge\n  maxPodsPerNode: 100\n- name: b\n  maxPodsPerNode: 90";
    let braced = "[{name: a, instanceTpye: m6i.4xlarge, maxPodsPerNode: 100}, {name: b, maxPodsPerNode: 90}]";
    let lone_dashes = block.replace("- ", "-\n  ");
    let two_lists = braced.replace(", {name: b", "]\nmanagedNodeGroups: [{name: b");
    for groups in [block, braced, &lone_dashes, &two_lists] {
        assert_eq!(
            findings(&format!("{EKSCTL}nodeGroups: {groups}\n"), None),
            [
                "error unknown-field: unknown field `instanceTpye` in an entry of `nodeGroups`",
                "warning max-pods-over-addresses: max pods is 90, but m5.large has addresses for 29",
            ]
        );
    }
}

#[test]
fn two_wrong_labels_in_one_flag_are_two_mistakes() {
    assert_eq!(after("eks/user-data.txt", &[("tier=web", "a=x@,b=y@")]).len(), 2);
}

#[test]
fn an_empty_variable_in_a_call_is_one_mistake() {
    let script = "#!/bin/bash\nURL=\n/etc/eks/bootstrap.sh shop --apiserver-endpoint $URL --ip-family ipv4\n";
    assert_eq!(
        findings(script, None),
        ["error invalid-value: `--ip-family` is not an API server's URL"]
    );
}

#[test]
fn a_duplicate_beside_an_unknown_field_is_a_mistake_of_its_own() {
    for fields in ["volumeSize: 50\n    colour: blue", "colour: blue\n    volumeSize: 50"] {
        let edits = [("volumeSize: 200", &*format!("volumeSize: 200\n    {fields}"))];
        let found = after("eks/eksctl.yaml", &edits);
        assert_eq!(found.len(), 2, "{found:?}");
        assert!(found.contains(&"error duplicate: `volumeSize` is given twice".into()));
    }
}

#[test]
fn a_comment_allows_an_effect_where_it_is_shown() {
    let with = |rules: &str| {
        after("eks/user-data.txt", &[("cidr:", &format!("# nodesmith: allow {rules}\n    cdir:"))])
    };
    assert_eq!(
        with("incomplete-user-data"),
        ["warning unknown-field: unknown field `cdir` in `cluster`"]
    );
    assert_eq!(with("incomplete-user-data, unknown-field"), [""; 0]);
}

#[test]
fn entries_that_lost_the_line_of_their_list_are_named_together() {
    assert_eq!(
        after("eks/karpenter.yaml", &[("      requirements:\n", "")]),
        [
            "error missing-field: unknown fields `operator`, `values` in an entry of `startupTaints`, \
          which has no `effect` (and 2 more below); `spec` has no `requirements`"
        ]
    );
    let profiles = "nodeGroups:\n- name: a\n- {name: b, selectors: []}\n- {name: c, selectors: []}";
    assert_eq!(
        findings(&format!("{EKSCTL}{profiles}"), None),
        [
            "error unknown-field: unknown field `selectors` in an entry of `nodeGroups` (and 1 more below)"
        ]
    );
    let unrelated = "nodeGroups:\n- {name: b, selectors: []}\n- {name: c, colour: blue}";
    assert_eq!(findings(&format!("{EKSCTL}{unrelated}"), None).len(), 2);
}

#[test]
fn fields_that_strayed_into_a_free_map_are_named_together() {
    let with = |entries: &str| {
        after("eks/karpenter.yaml", &[("  limits:\n", &format!("  limits:\n{entries}"))])
    };
    assert_eq!(
        with("    consolidationPolicy: WhenEmpty\n    consolidateAfter: 30s\n"),
        ["error invalid-value: `consolidationPolicy` is no resource (likewise `consolidateAfter`)"]
    );
    assert_eq!(with("    budgets: []\n    expireAfter: Never\n").len(), 1);
    assert_eq!(with("    budgets: []\n    pods: many\n").len(), 2);
    assert_eq!(with("    hugepages-2Mi: 1GB\n"), ["error invalid-value: `1GB` is not a quantity"]);
    assert_eq!(with("    pods: many\n    storage: much\n").len(), 2);

    let variables = "spec:\n  instance:\n    environment: {HTTP_PROXY: a, NO_PROXY: b}\n";
    assert_eq!(
        after("eks/user-data.txt", &[("spec:\n", variables)]),
        ["error wrong-type: `HTTP_PROXY` must be a map, but is text (likewise `NO_PROXY`)"]
    );
}

#[test]
fn a_default_in_place_of_a_lost_value_is_not_blamed() {
    let group = "nodeGroups: [{name: a, instanceTpye: p5.48xlarge, efaEnabled: true}]";
    assert_eq!(
        findings(&format!("{EKSCTL}{group}"), None),
        ["error unknown-field: unknown field `instanceTpye` in an entry of `nodeGroups`"]
    );
}

#[test]
fn a_space_in_a_variable_without_quotes_is_one_mistake() {
    let script =
        "#!/bin/bash\nURL='b@d url'\n/etc/eks/bootstrap.sh shop --apiserver-endpoint $URL\n";
    assert_eq!(findings(script, None), ["error invalid-value: `b@d` is not an API server's URL"]);
}

#[test]
fn a_field_one_level_too_high_is_named_with_the_gap_that_it_leaves() {
    let group = "nodeGroups:\n- name: a\n  taints:\n  - key: k\n  effect: NoSchedule";
    assert_eq!(
        findings(&format!("{EKSCTL}{group}"), None),
        ["error missing-field: unknown field `effect` in an entry of `nodeGroups`; an entry of \
          `taints` has no `effect`"]
    );
}

#[test]
fn the_value_under_a_refused_name_is_not_judged() {
    let group =
        "nodeGroups: [{name: a, kubeletExtraConfig: {evictionHard: {cpuManagerPolicy: static}}}]";
    assert_eq!(
        findings(&format!("{EKSCTL}{group}"), None),
        ["error kubelet-value: `evictionHard` takes no entry named `cpuManagerPolicy`"]
    );
}

#[test]
fn two_aliases_are_one_mistake() {
    let alias = "    - alias: al2023@latest\n";
    assert_eq!(
        after("eks/karpenter.yaml", &[(alias, &alias.repeat(2))]),
        ["error conflicting-settings: `alias` must stand alone"]
    );
}

#[test]
fn a_pool_that_lost_its_class_stays_in_the_cloud_of_its_neighbours() {
    let text = example("aks/karpenter.yaml");
    let class = text.split("---\n").find(|it| it.contains("\nkind: AKSNodeClass")).unwrap();
    let pool = "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: a}\n\
                spec: {template: {spec: {requirements: []}}}";
    assert_eq!(
        findings(&format!("{pool}\n---\n{class}"), Some("aks/cluster.json")),
        ["error missing-field: `spec` has no `nodeClassRef`"]
    );
}

#[test]
fn mistakes_that_only_look_related_stay_apart() {
    for (groups, count) in [
        ("[{name: a, colour: red}, {name: b}, {name: c, colour: red}]", 2),
        ("[{name: a, labels: {a: 1, b: [x], c: true}}]", 3),
        ("[{name: a, taints: [{key: a, colour: red}, {effect: NoSchedule, size: big}]}]", 2),
        ("[{name: a, cpu: 4, kubeletExtraConfig: {kubeReserved: {cpu: lots}}}]", 2),
        (
            "[{name: a, kubeletExtraConfig: {evictionHard: {memory: 1Mi}, kubeReserved: {memory: lots}}}]",
            2,
        ),
        (
            "\n- name: a\n  amiFamily: Bottlerocket\n  bottlerocket:\n    settings:\n      motd:\n  volumeSize: 50\n  colour: red",
            2,
        ),
    ] {
        let found = findings(&format!("{EKSCTL}nodeGroups: {groups}\n"), None);
        assert_eq!(found.len(), count, "{found:#?}");
    }
    let script =
        "#!/bin/bash\nA='--use-max-pod --dns-cluster-ip nope'\n/etc/eks/bootstrap.sh shop $A\n";
    assert_eq!(findings(script, None).len(), 2);
}

#[test]
fn allowing_one_entry_hides_nothing_of_its_namesake() {
    let group = "nodeGroups:\n- name: a\n  kubeletExtraConfig:\n    evictionHard:\n      \
                 memory: 1Mi  # nodesmith: allow kubelet-value\n    kubeReserved:\n      memory: lots\n";
    assert_eq!(
        findings(&format!("{EKSCTL}{group}"), None),
        ["error kubelet-value: in `memory` of `kubeReserved`, `lots` is not a quantity"]
    );
}
