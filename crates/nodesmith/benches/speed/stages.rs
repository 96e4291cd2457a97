//! Parts of the AKS pipeline, for the two peers that do only that part.

use std::hint::black_box;

use nodesmith_aks::Aks;
use nodesmith_formats::{Document, Inputs};
use nodesmith_model::{Node, Report, Request, Sources};

use crate::cases::Case;

/// Reads the case's one pool, and hands it to `take`.
fn read(case: &Case, take: &mut dyn FnMut(Node<Aks>, &mut Report)) {
    let (id, mut report) =
        (Sources::default().add(String::new(), String::new()), Report::default());
    let mut parse = |text| Document::parse(id, text, &mut report).expect("no syntax error");
    let (input, cluster) = (parse(&case.input), case.cluster.map(parse));
    let inputs = Inputs {
        documents: &input.roots().collect::<Vec<_>>(),
        cluster: cluster.as_ref().and_then(|facts| facts.roots().next()),
        machines: None,
        request: &Request::default(),
    };
    nodesmith_aks::read(inputs, &mut report, take);
    assert_eq!(report.errors(), 0);
}

/// What aks-node-controller's parser does: from the document to its variables.
pub(crate) fn derive_variables(case: &Case) -> impl FnMut() {
    move || {
        read(case, &mut |node, report| drop(black_box(nodesmith_aks::environment(&node, report))))
    }
}

/// What Karpenter's renderer does: from values that are already parsed to the payload.
pub(crate) fn write_payload(case: &Case) -> impl FnMut() {
    let (mut parsed, request) = (None, Request::default());
    read(case, &mut |node, _| parsed = Some(node));
    let node = parsed.expect("one pool");
    move || drop(black_box(nodesmith_aks::emit(&node, &request, None, &mut Report::default())))
}
