//! The list of all rules.

use nodesmith_model::{Invalid, Rule, closest, input_rules, node_group_example, quoted};

pub(crate) static NO_POOL: Rule = Rule {
    name: "no-pool",
    reason: "The inputs describe no node pool, so a pass would mean that nothing was looked at.",
    example: "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n",
    can_be_allowed: true,
};

pub(crate) static UNRENDERED_TEMPLATE: Rule = Rule {
    name: "unrendered-template",
    reason: "A Helm template has no values until it is rendered, so it is passed over. Pipe \
             `helm template` into nodesmith to have it read.",
    example: node_group_example!("1.34", "instanceType: {{ .Values.instanceType }}"),
    can_be_allowed: true,
};

/// Every rule, in the order of their names.
pub fn rules() -> Vec<&'static Rule> {
    let lists: &[&[&Rule]] = &[
        &[&NO_POOL, &UNRENDERED_TEMPLATE],
        input_rules::ALL,
        nodesmith_rules::RULES,
        nodesmith_karpenter::RULES,
        nodesmith_eks::RULES,
        nodesmith_aks::RULES,
    ];
    let mut all = lists.concat();
    all.sort_unstable_by_key(|rule| rule.name);
    all
}

/// The rule of this name.
pub fn rule(name: &str) -> Result<&'static Rule, Invalid> {
    let all = rules();
    all.iter().copied().find(|rule| rule.name == name).ok_or_else(|| {
        let meant = closest(name, all.iter().map(|rule| rule.name));
        let help = meant.map(|meant| format!("did you mean `{meant}`?"));
        Invalid::new(
            format!("{} is not a rule", quoted(name)),
            help.unwrap_or("`nodesmith rule` lists them".into()),
        )
    })
}

/// The rule of this name, if [`Options::allow`](crate::Options::allow) has an effect on it.
pub fn allowable_rule(name: &str) -> Result<&'static Rule, Invalid> {
    let refusal = || {
        Invalid::new(format!("`{name}` cannot be allowed"), "no payload is right with that fault")
    };
    Some(rule(name)?).filter(|rule| rule.can_be_allowed).ok_or_else(refusal)
}
