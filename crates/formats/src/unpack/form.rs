//! Telling what a piece of text is from its looks.

use nodesmith_model::Form;

use super::{GZIP, ZIP};
use crate::{base64, text};

/// How the CSE commands of AKS start, which have no `#!` line.
const COMMAND_STARTS: &[&str] = &["PROVISION_OUTPUT=", "echo ", "/opt/azure/containers/"];

/// Whether a file is a payload. A bare `NodeConfig` is a document like any other.
pub fn is_payload(bytes: &[u8]) -> bool {
    if bytes.starts_with(GZIP) || bytes.starts_with(ZIP) {
        return true;
    }
    let text = text::decode(bytes);
    of(&text, false) != Form::Text || is_other_user_data(&text) || hidden_in_base64(&text).is_some()
}

/// User data that has no form here: what cloud-init fetches or expands, and a script without `#!`.
fn is_other_user_data(text: &str) -> bool {
    const STARTS: [&str; 6] = [
        "#include\n",
        "#include http",
        "#include-once",
        "## template: jinja",
        "#cloud-config-",
        "#part-handler",
    ];
    const SCRIPT: &str = "/etc/eks/bootstrap.sh";
    let is_call = |line: &str| line.trim_start_matches("sudo ").starts_with(SCRIPT);
    STARTS.iter().any(|start| text.starts_with(start))
        || text.contains(SCRIPT) && text.lines().any(is_call)
}

pub(super) fn of(text: &str, knows_documents: bool) -> Form {
    let start = text.trim_start();
    let starts =
        |prefix: &str| start.get(..prefix.len()).is_some_and(|it| it.eq_ignore_ascii_case(prefix));
    let first_statement = || {
        let is_remark = |line: &&str| line.is_empty() || line.starts_with('#');
        start.lines().map(str::trim).find(|line| !is_remark(line)).unwrap_or_default()
    };
    if starts("MIME-Version:") || starts("Content-Type:") {
        Form::Mime
    } else if starts("#cloud-config") && !starts("#cloud-config-") {
        Form::CloudConfig
    } else if starts("#!")
        || starts("#cloud-boothook")
        || COMMAND_STARTS.iter().any(|it| starts(it))
    {
        Form::Shell
    } else if starts("<#")
        || starts("powershell")
        || is_launch_script(first_statement(), text)
        || assigns_in_powershell(first_statement())
    {
        Form::PowerShell
    } else if first_statement()
        .trim_start_matches(['[', ' ', '"'])
        .strip_prefix("settings")
        .is_some_and(|rest| rest.starts_with(['.', ']', '"']))
    {
        Form::Bottlerocket
    } else if start
        .strip_prefix('{')
        .is_some_and(|rest| rest.trim_start().starts_with("\"ignition\""))
    {
        Form::Ignition
    } else if knows_documents && is_node_config(text) {
        Form::NodeConfig
    } else {
        Form::Text
    }
}

fn is_launch_script(first: &str, text: &str) -> bool {
    first.starts_with('<') && text.contains("<powershell>")
}

/// Whether a line sets a variable, as in `$Name = …` or `[string]$Name = …`.
fn assigns_in_powershell(line: &str) -> bool {
    let is_name = |name: &str| {
        !name.is_empty()
            && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_:.".contains(&it))
    };
    let typed = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let untyped = typed.filter(|(kind, _)| is_name(kind)).map_or(line, |(_, rest)| rest);
    let assignment = untyped.trim_start().strip_prefix('$').and_then(|rest| rest.split_once('='));
    assignment.is_some_and(|(name, _)| is_name(name.trim_end()))
}

fn is_node_config(text: &str) -> bool {
    text.lines().any(|line| line.contains("apiVersion") && line.contains("node.eks.aws/"))
}

/// What base64 holds, if it is a payload. The AWS CLI prints it in quotes.
pub(super) fn hidden_in_base64(text: &str) -> Option<Vec<u8>> {
    let decoded = decode(text)?;
    // Each further layer is a quarter shorter, so this ends soon.
    let is_known = decoded.starts_with(GZIP)
        || decoded.starts_with(ZIP)
        || Some(text::decode(&decoded)).is_some_and(|inner| {
            of(&inner, true) != Form::Text
                || is_other_user_data(&inner)
                || hidden_in_base64(&inner).is_some()
        });
    is_known.then_some(decoded)
}

pub(super) fn decode(text: &str) -> Option<Vec<u8>> {
    let text = text.trim().trim_matches('"');
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/= \r\n".contains(&byte);
    (!text.is_empty() && text.bytes().all(is_base64)).then(|| base64::decode_spaced(text))?
}
