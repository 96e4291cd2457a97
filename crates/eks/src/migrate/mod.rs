//! From Amazon Linux 2 to Amazon Linux 2023. What cannot be converted stays, and is reported.

mod arguments;
mod eksctl;
mod hazards;
mod karpenter;
mod rendered;
mod script;
mod template;
mod user_data;

use std::sync::Arc;

use nodesmith_formats::Value;
use nodesmith_formats::edit::{Edit, Editor};
use nodesmith_model::{Cluster, Origin, Report, Request, Rule, Sourced};

pub(crate) use self::arguments::{KUBELET_MAX_PODS, storage_strategy};
pub use self::hazards::report_leftovers;
pub use self::rendered::node_config;
pub(crate) use self::script::without_call;
pub use self::user_data::is_editable;
use crate::facts::Facts;

pub(crate) static NOT_CONVERTED: Rule = Rule {
    name: "not-converted",
    reason: "`migrate` has left something as it is, because it has no equal on Amazon Linux 2023 \
             or would mean something else there. The move is not complete until it is dealt with.",
    example: "",
    can_be_allowed: true,
};

pub(crate) static AL2023_DIFFERENCE: Rule = Rule {
    name: "al2023-difference",
    reason: "`migrate` names what differs on Amazon Linux 2023 whatever the configuration says, \
             since workloads may rely on the old behaviour.",
    example: "",
    can_be_allowed: true,
};

/// Converts the files of one cluster.
pub struct Migrator<'r> {
    request: &'r Request,
    cluster: Arc<Cluster>,
}

/// The edits to one resource of a YAML or JSON file.
pub struct Converted {
    /// `None` stands for an edit that the file's layout does not allow.
    pub edits: Vec<Option<Edit>>,
    /// What the resource must be once they are made.
    pub expected: serde_json::Value,
    /// The node groups or the class that they move.
    pub pools: Vec<Sourced<String>>,
}

impl<'r> Migrator<'r> {
    /// `facts` is what `aws eks describe-cluster` prints.
    pub fn new(facts: Option<Value<'_>>, request: &'r Request, report: &mut Report) -> Self {
        Self { request, cluster: Facts::read(facts, request, report).cluster }
    }

    /// Converts an eksctl file or an `EC2NodeClass`. Any other resource is left as it is.
    pub fn resource(
        &self,
        resource: Value<'_>,
        editor: &Editor<'_>,
        report: &mut Report,
    ) -> Converted {
        let expected = serde_json::json!(resource);
        let mut converted = Converted { edits: Vec::new(), expected, pools: Vec::new() };
        if crate::eksctl::recognises(resource) {
            eksctl::convert(resource, self, editor, &mut converted, report);
        } else if resource.get("kind").and_then(Value::as_text) == Some("EC2NodeClass") {
            karpenter::convert(resource, self, editor, &mut converted, report);
        }
        converted
    }

    /// Converts a file for which [`is_editable`] holds. `None` if it stays as it is.
    pub fn user_data(
        &self,
        name: &str,
        text: &Sourced<String>,
        report: &mut Report,
    ) -> Option<String> {
        user_data::convert(text, template::Template::of_file(name, text), &self.cluster, report)
    }
}

/// Whether a file of user data has placeholders, so that it cannot be checked as it is.
pub fn is_template(name: &str, text: &str) -> bool {
    template::Template::of_file(name, text).masked != text
}

impl Converted {
    /// Gives the value at a JSON pointer another text.
    fn replace(&mut self, pointer: &str, edit: Option<Edit>, text: &str) {
        self.edits.push(edit);
        self.expected.pointer_mut(pointer).into_iter().for_each(|value| *value = text.into());
    }
}

/// Reports something that the user has to convert.
pub fn leave(
    origin: &Origin,
    message: impl Into<String>,
    help: impl Into<String>,
    report: &mut Report,
) {
    report.error(&NOT_CONVERTED, origin, message).help(help);
}

fn leave_image(origin: &Origin, report: &mut Report) {
    let message = "this pins an image, which does not become Amazon Linux 2023 with the rest";
    leave(origin, message, "choose an AL2023 image here, or the family's newest", report);
}

/// Names what the move changes for every node.
pub fn report_differences(report: &mut Report) {
    const DIFFERENCES: [(&str, &str); 5] = [
        (
            "AL2023 uses cgroup v2",
            "older JVMs, .NET and monitoring agents misread their limits under it, and a container \
             that runs out of memory is killed whole",
        ),
        (
            "AL2023 requires IMDSv2 by default, and a managed group without a launch template gets a \
             metadata hop limit of 1",
            "with that limit, pods outside the host's network cannot use the node's role: give them \
             their own, or set the hop limit to 2",
        ),
        (
            "AL2023 needs the VPC CNI from 1.16.2 and eksctl from 0.176.0",
            "upgrade them first; and replace a managed group that has no image of your own, since \
             EKS does not move one in place",
        ),
        (
            "AL2023 starts containerd and the kubelet after all user scripts",
            "commands that followed `bootstrap.sh` keep their order, but now run before the node joins",
        ),
        (
            "AL2023 has other packages and a newer kernel and containerd",
            "`yum` is `dnf` there: check the names of the packages that scripts install",
        ),
    ];
    for (message, help) in DIFFERENCES {
        report.note(&AL2023_DIFFERENCE, &Origin::default(), message).help(help);
    }
}
