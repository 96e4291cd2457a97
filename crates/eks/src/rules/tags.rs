//! EC2's rules for tags.

use nodesmith_model::{Node, Report, Rule, node_group_example, quoted};

use crate::node::Eks;

const MOST_TAGS: usize = 50;
const LONGEST_KEY: usize = 128;
const LONGEST_VALUE: usize = 256;

pub(super) static EC2_TAG: Rule = Rule {
    name: "ec2-tag",
    reason: "EC2 refuses to launch an instance with over 50 tags, with a key that is empty, over \
             128 characters or under `aws:`, or with a value over 256 characters.",
    example: node_group_example!("1.34", "tags: {\"aws:team\": web}"),
    can_be_allowed: true,
};

pub(super) fn check(node: &Node<Eks>, report: &mut Report) {
    let tags = &node.platform.launch.tags;
    if tags.len() > MOST_TAGS {
        let message =
            format!("the instance would have {} tags, its platform's own included", tags.len());
        report
            .error(&EC2_TAG, &node.name.origin, message)
            .help(format!("EC2 takes {MOST_TAGS}: remove some"));
    }
    for (key, value) in tags {
        if key.get(..4).is_some_and(|prefix| prefix.eq_ignore_ascii_case("aws:")) {
            let message =
                format!("the tag {} is under `aws:`, which AWS keeps for itself", quoted(key));
            report.error(&EC2_TAG, &key.origin, message).help("choose another prefix");
        } else if !(1..=LONGEST_KEY).contains(&key.chars().count()) {
            let message = format!("{} cannot be a tag's key", quoted(key));
            report
                .error(&EC2_TAG, &key.origin, message)
                .help(format!("use 1 to {LONGEST_KEY} characters"));
        }
        if value.chars().count() > LONGEST_VALUE {
            let message = format!("the value of the tag {} is too long", quoted(key));
            report
                .error(&EC2_TAG, &value.origin, message)
                .help(format!("use at most {LONGEST_VALUE} characters"));
        }
    }
}
