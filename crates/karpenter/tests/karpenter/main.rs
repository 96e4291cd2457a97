//! Pools and claims, with a provider of five machine types.
#![cfg(test)]

mod choice;
mod pairing;
mod pools;

use nodesmith_formats::{Document, Inputs, text};
use nodesmith_karpenter::{Pool, Provider};
use nodesmith_model::{Purpose, Report, Request, Sources};

struct Outcome {
    /// Each pool with the `spec` of its class, which these tests write as one word.
    pools: Vec<(Pool, Option<String>)>,
    report: Report,
}

impl Outcome {
    fn faults(&self) -> Vec<String> {
        let faults = self.report.diagnostics().iter();
        faults.map(|it| format!("{} {}: {}", it.severity, it.rule.name, it.message)).collect()
    }

    fn pairs(&self) -> Vec<(&str, Option<&str>)> {
        self.pools.iter().map(|(pool, class)| (pool.name.as_str(), class.as_deref())).collect()
    }
}

fn read_as(provider: Provider, files: &[&str], request: &Request) -> Outcome {
    let (mut sources, mut report) = (Sources::default(), Report::default());
    let load = |file: &&str| text::load(&mut sources, "f", file.as_bytes(), &mut report).unwrap();
    let ids: Vec<_> = files.iter().map(load).collect();
    let parse = |id| Document::parse(id, &sources.get(id).unwrap().text, &mut report).unwrap();
    let parsed: Vec<_> = ids.into_iter().map(parse).collect();
    let documents: Vec<_> = parsed.iter().flat_map(Document::roots).collect();
    let inputs = Inputs { documents: &documents, cluster: None, machines: None, request };
    let mut pools = Vec::new();
    nodesmith_karpenter::read(
        provider,
        inputs,
        &mut report,
        |class, _| class.get("spec")?.as_text().map(str::to_owned),
        |pool, class, _| pools.push((pool, class.cloned())),
    );
    Outcome { pools, report }
}

fn render(files: &[&str]) -> Outcome {
    read_as(Provider::Aws, files, &Request::default())
}

fn checking() -> Request {
    Request { purpose: Purpose::Check, ..Request::default() }
}

fn check(files: &[&str]) -> Outcome {
    read_as(Provider::Aws, files, &checking())
}

fn class(name: &str, spec: &str) -> String {
    format!(
        "---\n{{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {{name: {name}}}, spec: {spec}}}\n"
    )
}

fn reference(class: &str) -> String {
    format!("nodeClassRef: {{group: karpenter.k8s.aws, kind: EC2NodeClass, name: {class}}}")
}

fn pool_with(name: &str, class: &str, labels: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {{name: {name}}}\n\
         spec: {{template: {{metadata: {{labels: {{{labels}}}}}, spec: {{{}, {spec}}}}}}}\n",
        reference(class)
    )
}

fn pool(name: &str, class: &str) -> String {
    pool_with(name, class, "", "requirements: []")
}

fn claim(name: &str, labels: &str) -> String {
    format!(
        "---\napiVersion: karpenter.sh/v1\nkind: NodeClaim\n\
         metadata: {{name: {name}, labels: {{{labels}}}}}\nspec: {{{}, requirements: []}}\n",
        reference("c")
    )
}

/// A pool with its class. Each requirement is written as `key Operator value...`.
fn requiring(labels: &str, requirements: &[&str]) -> String {
    let written = requirements.iter().map(|text| {
        let words: Vec<_> = text.split(' ').collect();
        format!("{{key: {}, operator: {}, values: {:?}}}", words[0], words[1], &words[2..])
    });
    let spec = format!("requirements: [{}]", written.collect::<Vec<_>>().join(", "));
    pool_with("p", "c", labels, &spec) + &class("c", "one")
}
