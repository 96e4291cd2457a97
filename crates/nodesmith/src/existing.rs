//! The inputs that are payloads already, or that hold some.

use nodesmith_formats::unpack::{self, Payloads, Unpacker};
use nodesmith_formats::{Inputs, Value};
use nodesmith_model::{Report, Sources};

use crate::options::{Input, Options, Role};
use crate::pipeline::CloudNode;

/// Whether a file is a payload. One that merely lies in a folder is YAML or JSON, and so is not.
pub(crate) fn is_payload(input: &Input) -> bool {
    input.role == Role::Named && unpack::is_payload(&input.bytes)
}

pub(crate) fn holds_payloads(document: Value<'_>) -> bool {
    nodesmith_eks::holds_payloads(document) || nodesmith_aks::holds_payloads(document)
}

/// Hands `take` the node of each of `files`, and of each payload in the documents of `inputs`.
pub(crate) fn read(
    files: &[&Input],
    inputs: Inputs<'_>,
    options: &Options,
    sources: &Sources,
    report: &mut Report,
    take: &mut dyn FnMut(CloudNode<'_>, &mut Report),
) {
    let side = options.plan_side;
    let unpacker = &mut match options.budget {
        Some(budget) => {
            Unpacker::within(sources, budget.unpacked_mebibytes.saturating_mul(1 << 20))
        }
        None => Unpacker::new(sources),
    };
    let wanted = files.iter().filter(|file| inputs.request.wants(&file.name));
    let unpacked = wanted.filter_map(|file| unpacker.file(&file.name, &file.bytes, report));
    let (azure, others) = unpacked.partition(|(_, existing)| nodesmith_aks::is_payload(existing));
    let payloads = Payloads { files: others, unpacker, side };
    nodesmith_eks::read_payloads(inputs, payloads, report, &mut |node, report| {
        take(CloudNode::Eks(&node), report);
    });
    let payloads = Payloads { files: azure, unpacker, side };
    nodesmith_aks::read_payloads(inputs, payloads, report, &mut |node, report| {
        take(CloudNode::Aks(&node, inputs.request), report);
    });
}
