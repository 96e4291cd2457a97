//! The steps that every command shares: load, parse, read and check each pool.

use std::collections::HashSet;
use std::time::SystemTime;

use nodesmith_aks::Aks;
use nodesmith_eks::Eks;
use nodesmith_formats::{Inputs, text};
use nodesmith_karpenter::Provider;
use nodesmith_model::input_rules::INPUT_LIMIT;
use nodesmith_model::{
    Existing, Node, Origin, Purpose, Report, Request, SourceId, Sourced, Sources, Span, quoted,
};
use nodesmith_rules::Checker;

use crate::check::PassedOver;
use crate::diagnostics::Diagnostics;
use crate::options::{Input, Options};
use crate::rules::NO_POOL;
use crate::{documents, existing};

/// A node of either cloud.
#[derive(Clone, Copy)]
pub(crate) enum CloudNode<'n> {
    Eks(&'n Node<Eks>),
    Aks(&'n Node<Aks>, &'n Request),
}

impl<'n> CloudNode<'n> {
    pub(crate) fn name(self) -> &'n Sourced<String> {
        match self {
            Self::Eks(node) => &node.name,
            Self::Aks(node, _) => &node.name,
        }
    }

    /// What the node was read back from, unless it is yet to be rendered.
    pub(crate) fn existing(self) -> Option<&'n Existing> {
        match self {
            Self::Eks(node) => node.existing.as_deref(),
            Self::Aks(node, _) => node.existing.as_deref(),
        }
    }

    fn reason_to_pass_over(self, purpose: Purpose) -> Option<String> {
        let why = match (self.existing()?.is_unrelated, purpose) {
            (_, Purpose::Render) => "which needs no rendering",
            (true, Purpose::Check) => "which is not seen to join a cluster",
            _ => return None,
        };
        Some(format!("{}, {why}", quoted(self.name())))
    }

    pub(crate) fn check(self, checker: &mut Checker, report: &mut Report) {
        match self {
            Self::Eks(node) => {
                checker.check(node, report);
                nodesmith_eks::check(node, report);
            }
            Self::Aks(node, _) => {
                checker.check(node, report);
                nodesmith_aks::check(node, report);
            }
        }
        self.existing().inspect(|existing| existing.report_unchecked(self.name(), report));
    }
}

/// What is left when every pool has been visited.
#[derive(Default)]
pub(crate) struct Run {
    pub(crate) sources: Sources,
    pub(crate) report: Report,
    pub(crate) pools: usize,
    pub(crate) passed_over: Vec<PassedOver>,
}

impl Run {
    /// Hands each pool's node to `visit` once it has been checked. Only one is held at a time.
    pub(crate) fn new(
        inputs: &[Input],
        options: &Options,
        purpose: Purpose,
        mut visit: impl FnMut(CloudNode<'_>, &Sources, &mut Report),
    ) -> Self {
        let mut run = Self { report: Report::within(options.budget), ..Self::default() };
        let Self { sources, report, pools, passed_over } = &mut run;
        let (payloads, texts): (Vec<_>, Vec<_>) =
            inputs.iter().partition(|input| existing::is_payload(input));
        let files = documents::load(&texts, sources, passed_over, report);
        let context = documents::load_context(inputs, sources);
        let fact_files = [&options.cluster, &options.machines].map(|input| {
            input.as_ref().and_then(|input| text::load(sources, &input.name, &input.bytes, report))
        });

        let token = options.bootstrap_token.as_ref();
        let token = token.and_then(|file| documents::secret(file, sources, report));

        let sources = &*sources;
        let mut parse = |id| Some((id, documents::parse(id, sources, report)?));
        let parsed: Vec<_> = files.iter().copied().filter_map(&mut parse).collect();
        let fact_documents = fact_files.map(|id| parse(id?));
        let [cluster, machines] = fact_documents.each_ref().map(|parsed| {
            parsed.as_ref().and_then(|(id, document)| documents::facts(*id, document, report))
        });

        let (mut eks, mut aks, mut wrappers) = (Vec::new(), Vec::new(), Vec::new());
        for (id, document) in &parsed {
            let mut other_kinds = HashSet::new();
            for resource in documents::resources(document) {
                if nodesmith_eks::recognises(resource) {
                    eks.push(resource);
                } else if nodesmith_aks::recognises(resource) {
                    aks.push(resource);
                } else if existing::holds_payloads(resource) {
                    wrappers.push(resource);
                } else if other_kinds.insert(documents::kind(resource))
                    && let Some(source) = sources.get(*id)
                {
                    let what = documents::kind(resource)
                        .map_or("a document of no known format".into(), quoted);
                    passed_over.push(PassedOver { file: source.name.clone(), what });
                }
            }
        }

        // Pools that name no provider belong to the only one in sight.
        if eks.iter().copied().all(Provider::is_undecided)
            && aks.iter().any(|resource| Provider::Azure.recognises(*resource))
        {
            aks.append(&mut eks);
        }

        let unreported = &mut Report::default();
        let context: Vec<_> =
            context.iter().filter_map(|id| documents::parse(*id, sources, unreported)).collect();
        let others: Vec<_> = context.iter().flat_map(documents::resources).collect();
        for chosen in [&mut eks, &mut aks].into_iter().filter(|_| !others.is_empty()) {
            chosen.extend(nodesmith_karpenter::related(chosen, &others, purpose));
        }

        // Facts that could not be read have had their error, and need none for being absent.
        let lost_facts = options.cluster.is_some() && cluster.is_none();
        let request = options.request(if lost_facts { Purpose::Check } else { purpose });
        let request = Request { bootstrap_token: token, ..request };
        let of = |documents| Inputs { documents, cluster, machines, request: &request };
        let mut checker = Checker::new(options.now.unwrap_or_else(SystemTime::now));
        let mut take = |node: CloudNode<'_>, report: &mut Report| {
            if let Some(what) = node.reason_to_pass_over(purpose) {
                let at = sources.locate(&node.name().origin).and_then(|at| sources.get(at.source));
                let file = at.map(|source| source.name.clone()).unwrap_or_default();
                return passed_over.push(PassedOver { file, what });
            }
            *pools += 1;
            if is_within_limit(*pools, &node.name().origin, options, report) {
                node.check(&mut checker, report);
                visit(node, sources, report);
            }
        };
        if !eks.is_empty() {
            nodesmith_eks::read(of(&eks), report, &mut |node, report| {
                take(CloudNode::Eks(&node), report)
            });
        }
        if !aks.is_empty() {
            nodesmith_aks::read(of(&aks), report, &mut |node, report| {
                take(CloudNode::Aks(&node, &request), report)
            });
        }
        existing::read(&payloads, of(&wrappers), options, sources, report, &mut take);

        if *pools == 0 && report.errors() == 0 {
            let only_file = files.first().filter(|_| inputs.len() == 1);
            report_no_pool(only_file.copied(), sources, options, report);
        }
        let most_findings = options.budget.map(|budget| budget.diagnostics);
        if let Some(limit) = most_findings.filter(|limit| report.diagnostics().len() > *limit) {
            let message = format!("there are more findings than the limit of {limit}");
            report
                .error(&INPUT_LIMIT, &Origin::default(), message)
                .help("fix these, and try again");
        }
        run
    }

    pub(crate) fn diagnostics(&self, options: &Options) -> Diagnostics {
        Diagnostics::collect(&self.report, &self.sources, &options.allow)
    }
}

/// Reports the first pool that is past the limit.
fn is_within_limit(number: usize, pool: &Origin, options: &Options, report: &mut Report) -> bool {
    let Some(limit) = options.budget.map(|it| it.pools).filter(|limit| number > *limit) else {
        return true;
    };
    if number - 1 == limit {
        report
            .error(&INPUT_LIMIT, pool, format!("there are more pools than the limit of {limit}"))
            .help("name one pool, or split the input");
    }
    false
}

fn report_no_pool(
    only_file: Option<SourceId>,
    sources: &Sources,
    options: &Options,
    report: &mut Report,
) {
    let origin = &only_file.map_or(Origin::default(), |id| Origin::Input(Span::new(id, 0..0)));
    let source = only_file.and_then(|id| sources.get(id));
    match &options.pool {
        _ if source.is_some_and(|source| source.text.trim().is_empty()) => report
            .error(&NO_POOL, origin, "the input is empty")
            .help("if a command wrote it, run that again and look at what it says"),
        Some(name) => report
            .error(
                &NO_POOL,
                &Origin::Argument("--pool"),
                format!("no pool is called {}", quoted(name)),
            )
            .help("leave out `--pool` to see every pool's name"),
        None => report.error(&NO_POOL, origin, "no node pool was found").help(
            "give an eksctl ClusterConfig with node groups, Karpenter resources, an AgentBaker \
             configuration or, except to `render`, a payload; if finding none is fine, pass `--allow no-pool`",
        ),
    };
}
