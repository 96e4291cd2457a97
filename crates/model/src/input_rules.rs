//! Faults that any input format can have.

use crate::{Rule, node_group_example};

pub static ALL: &[&Rule] = &[
    &SYNTAX,
    &INPUT_LIMIT,
    &DUPLICATE,
    &WRONG_TYPE,
    &UNKNOWN_FIELD,
    &MISSING_FIELD,
    &INVALID_VALUE,
    &CONFLICTING_SETTINGS,
    &UNSUPPORTED_SETTING,
    &INEFFECTIVE_SETTING,
    &UNSAFE_TEXT,
    &MISSING_FACT,
    &PAYLOAD_SIZE,
];

pub static SYNTAX: Rule = Rule {
    name: "syntax",
    reason: "The text is not well-formed YAML, JSON or TOML, so nothing in it can be trusted.",
    example: node_group_example!("1.34", "labels: {team: web"),
    can_be_allowed: false,
};

pub static INPUT_LIMIT: Rule = Rule {
    name: "input-limit",
    reason: "The input is larger or more deeply nested than any real one, and reading on could \
             exhaust the machine.",
    example: "a: &a [x, x, x, x, x, x, x, x, x]\nb: &b [*a, *a, *a, *a, *a, *a, *a, *a, *a]\n\
              c: &c [*b, *b, *b, *b, *b, *b, *b, *b, *b]\nd: [*c, *c, *c, *c, *c, *c, *c, *c, *c]\n",
    can_be_allowed: false,
};

pub static DUPLICATE: Rule = Rule {
    name: "duplicate",
    reason: "A key or a name is given twice, and tools disagree on which one counts.",
    example: node_group_example!("1.34", "instanceType: m6i.large", "instanceType: m7i.large"),
    can_be_allowed: false,
};

pub static WRONG_TYPE: Rule = Rule {
    name: "wrong-type",
    reason: "The format's owner refuses a value of this type here. YAML reads an unquoted `1.30` \
             as the number 1.3, and `yes` as true.",
    example: node_group_example!("1.34", "labels: {spot: true}"),
    can_be_allowed: false,
};

pub static UNKNOWN_FIELD: Rule = Rule {
    name: "unknown-field",
    reason: "The format has no such field, so its value never reaches the node. This is an error \
             where the format's owner refuses the file, and a warning where it ignores the field.",
    example: node_group_example!("1.34", "instanceTpye: m6i.large"),
    can_be_allowed: true,
};

pub static MISSING_FIELD: Rule = Rule {
    name: "missing-field",
    reason: "A node cannot be set up without this field.",
    example: node_group_example!("1.34", "taints: [{key: dedicated}]"),
    can_be_allowed: false,
};

pub static INVALID_VALUE: Rule = Rule {
    name: "invalid-value",
    reason: "The value has the right type, but is not one that the field takes.",
    example: node_group_example!("1.34", "taints: {dedicated: NO_SCHEDULE}"),
    can_be_allowed: false,
};

pub static CONFLICTING_SETTINGS: Rule = Rule {
    name: "conflicting-settings",
    reason: "Two settings contradict each other, or one needs another that is absent.",
    example: node_group_example!("1.34", "volumeType: gp2", "volumeThroughput: 250"),
    can_be_allowed: false,
};

pub static UNSUPPORTED_SETTING: Rule = Rule {
    name: "unsupported-setting",
    reason: "The setting exists, but this operating system or kind of pool cannot honour it.",
    example: node_group_example!("1.34", "amiFamily: Bottlerocket", "preBootstrapCommands: [date]"),
    can_be_allowed: false,
};

pub static INEFFECTIVE_SETTING: Rule = Rule {
    name: "ineffective-setting",
    reason: "The setting is accepted, but something else replaces it or keeps it from the node.",
    example: node_group_example!("1.34", "labels: {alpha.eksctl.io/nodegroup-name: other}"),
    can_be_allowed: true,
};

pub static UNSAFE_TEXT: Rule = Rule {
    name: "unsafe-text",
    reason: "The node's own scripts split or evaluate this value, and no quoting carries it \
             through them unchanged.",
    example: node_group_example!(
        "1.34",
        "amiFamily: WindowsServer2022CoreContainer",
        "preBootstrapCommands: [\"echo '</powershell>'\"]",
    ),
    can_be_allowed: false,
};

pub static MISSING_FACT: Rule = Rule {
    name: "missing-fact",
    reason: "The payload needs a fact that only the cloud knows, such as the cluster's endpoint. \
             `render` stops without it; `check` goes on and lists what it could not check.",
    example: node_group_example!("1.34"),
    can_be_allowed: false,
};

pub static PAYLOAD_SIZE: Rule = Rule {
    name: "payload-size",
    reason: "EC2 takes 16,384 bytes of user data and Azure 65,535 bytes of custom data. A larger \
             payload is refused when the first machine is launched.",
    example: "",
    can_be_allowed: true,
};
