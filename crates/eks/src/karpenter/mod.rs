//! Karpenter on AWS: an `EC2NodeClass` with a `NodePool` or a `NodeClaim`.

mod bottlerocket;
mod class;
mod image;
mod kubelet;
mod launch;
mod machines;
mod user_data;
mod validation;

use std::sync::Arc;

use nodesmith_formats::{Inputs, Value};
use nodesmith_karpenter::labels::{
    ARCHITECTURE, CAPACITY_TYPE, DO_NOT_SYNC_TAINTS, OS, WINDOWS_BUILD, is_under,
};
use nodesmith_karpenter::{API_SERVER, Chooser, Pool, Provider, ownership};
use nodesmith_model::input_rules::CONFLICTING_SETTINGS;
use nodesmith_model::{Delivery, Layer, Node, Origin, Report, Settings, Sourced, quoted};

use self::class::{Ec2NodeClass, Spec, Status};
use self::user_data::Own;
use crate::catalog::InstanceTypes;
use crate::family::{Family, Os};
use crate::node::{Bootstrap, Eks};
use crate::{Context, boot_defaults};

/// A node class with all that follows from it alone, worked out once for its pools.
struct Class {
    spec: Spec,
    status: Status,
    family: Sourced<Family>,
    /// `spec.kubelet`, less what does not reach the node.
    kubelet: Settings,
    own: Own,
    lookups: Option<Arc<serde_json::Value>>,
}

/// The fields of a class that shape its instances through the AWS account.
const LOOKUPS: &[&str] = &[
    "capacityReservationSelectorTerms",
    "context",
    "instanceProfile",
    "placementGroupSelector",
    "role",
    "securityGroupSelectorTerms",
    "subnetSelectorTerms",
];

pub(crate) fn recognises(document: Value<'_>) -> bool {
    Provider::Aws.recognises(document)
}

pub(crate) fn read(
    inputs: Inputs<'_>,
    context: &Context<'_>,
    report: &mut Report,
    take: &mut dyn FnMut(Node<Eks>, &mut Report),
) {
    let mut lowering = Lowering {
        context,
        chooser: Chooser::new(&context.instance_types, context.request),
        facts: Arc::new(context.facts.clone()),
    };
    let unknown = Class::unknown();
    nodesmith_karpenter::read(
        Provider::Aws,
        inputs,
        report,
        |document, report| Class::read(document, context, report),
        |pool, class, report| take(lowering.node(pool, class.unwrap_or(&unknown), report), report),
    );
}

/// Removes the tags, labels and taint by which Karpenter takes an instance for its own, so that
/// someone else can launch the node.
pub fn disown(node: &mut Node<Eks>) {
    ownership::disown(&mut node.kubelet);
    node.platform.launch.tags.retain(|key, _| !ownership::is_mark(key));
}

impl Class {
    fn read(document: Value<'_>, context: &Context<'_>, report: &mut Report) -> Option<Self> {
        let errors = report.errors();
        let class: Ec2NodeClass = API_SERVER.read(document, report)?;
        if report.errors() == errors {
            validation::check_presence(&class, report);
        }
        let Ec2NodeClass { spec, status, .. } = class;
        validation::check_values(&spec, report);
        let family = image::family(&spec, report)?;
        let kubelet = kubelet::usable(&spec.kubelet, &family, context.request, report);
        let mut lookups = crate::launch::lookups(document.get("spec")?, LOOKUPS);
        // An alias's family shows as the operating system.
        let terms = document.get("spec")?.get("amiSelectorTerms");
        let alias = terms.and_then(|it| it.items().find_map(|term| term.get("alias")?.as_text()));
        let selector = match alias.and_then(|alias| alias.split_once('@')) {
            Some((_, "latest")) => None,
            Some((_, release)) => Some(("amiRelease".into(), release.into())),
            None => terms.map(|terms| ("amiSelectorTerms".into(), serde_json::json!(terms))),
        };
        if let Some(fields) = lookups.as_mut().and_then(|it| Arc::make_mut(it).as_object_mut()) {
            fields.extend(selector);
        }
        let mut class = Self { spec, status, family, kubelet, own: Own::default(), lookups };
        class.own = Own::read(&class, &context.facts, report);
        Some(class)
    }

    /// Stands in for a class that `check` does not have, so that the pool is still checked.
    fn unknown() -> Self {
        Self {
            spec: Spec::default(),
            status: Status::default(),
            family: Origin::Default("the node class is not known").of(Family::Custom),
            kubelet: Settings::new(),
            own: Own::default(),
            lookups: Some(Arc::default()),
        }
    }
}

/// What all pools of a run share.
struct Lowering<'r> {
    context: &'r Context<'r>,
    chooser: Chooser<'r, InstanceTypes>,
    facts: Arc<crate::facts::Facts>,
}

impl Lowering<'_> {
    fn node(&mut self, mut pool: Pool, class: &Class, report: &mut Report) -> Node<Eks> {
        let (os, request) = (class.family.os(), self.context.request);
        if os != Os::Custom {
            self.facts.require(&class.family.origin, request, report);
            require_system(&mut pool, &class.family, report);
        }
        let choice = self.chooser.choose(&pool, report);
        let legacy = pool.legacy_kubelet.as_ref();
        let legacy = legacy.map(|config| kubelet::usable(config, &class.family, request, report));
        let mut config = legacy.unwrap_or_else(|| class.kubelet.clone());
        if let Some(name) = &choice.name
            && !kubelet::limit_pods(&mut config, class, &name.origin, choice.facts.as_ref())
        {
            self.chooser.lacks_facts(name, "the pod limit", report);
        }

        let capacity_type = launch::capacity_type(&pool, class, &choice);
        let mut launch = launch::launch(&pool, class, &choice, *capacity_type, &self.facts.cluster);
        let image = image::choose(&pool, class, &choice, self.context, report);
        (launch.image, launch.variant) = (image.image, image.variant);
        launch.lookups.clone_from(&class.lookups);
        let platform = Eks {
            family: class.family.clone(),
            facts: Arc::clone(&self.facts),
            is_managed: false,
            bootstrap: Bootstrap::Payload,
            dns: kubelet::dns(&config, &self.facts),
            instance_types: choice.candidates,
            custom_image: image.custom,
            node_config: None,
            bottlerocket: class.own.bottlerocket.clone(),
            karpenter: Some(Arc::clone(&class.own.layout)),
            launch,
        };
        let mut node = Node::new(pool.name.clone(), Arc::clone(&self.facts.cluster), platform);
        node.machines = choice.machines;
        node.commands.clone_from(&class.own.commands);
        node.system.clone_from(&class.own.system);

        let mut labels = std::mem::take(&mut pool.labels);
        labels.set(CAPACITY_TYPE, capacity_type.map(|kind| kind.as_str()));
        node.kubelet =
            pool.kubelet(labels, |key| !is_under(key, "kubernetes.io") && !is_under(key, "k8s.io"));
        node.kubelet.below.extend_from_slice(&class.own.below);
        node.kubelet.above.extend_from_slice(&class.own.above);
        if os == Os::Custom {
            // Karpenter sets labels and taints once the node has registered.
            let mut settings = std::mem::take(&mut node.kubelet.payload);
            settings.labels.remove(DO_NOT_SYNC_TAINTS);
            ownership::lift_taint(&mut settings);
            node.kubelet.above.push(Layer::new(Delivery::Controller, settings));
            return node;
        }
        if os.is_bottlerocket() {
            boot_defaults::set_dns(&node.platform, &mut config);
        }
        node.kubelet.payload.config = config;
        boot_defaults::apply(&mut node, request, report);
        if os == Os::Al2 {
            kubelet::replace_whole_maps(&mut node.kubelet);
        }
        node
    }
}

/// Holds the pool's requirements to the operating system of its class.
fn require_system(pool: &mut Pool, family: &Sourced<Family>, report: &mut Report) {
    let build = if let Os::Windows { build, .. } = family.os() { Some(build) } else { None };
    let system = [(OS, build.map_or("linux", |_| "windows"))].into_iter();
    let windows =
        build.into_iter().flat_map(|build| [(WINDOWS_BUILD, build), (ARCHITECTURE, "amd64")]);
    let unmet = system.chain(windows).find(|(key, value)| !pool.requirements.allows(key, value));
    if let Some((key, value)) = unmet {
        let origin = pool.requirements.origin(key).unwrap_or(&pool.name.origin);
        let message =
            format!("on {family}, {} is `{value}`, which the pool rules out", quoted(key));
        report
            .error(&CONFLICTING_SETTINGS, origin, message)
            .related(&family.origin, "the class's family")
            .help(format!("allow `{value}`, or refer to another class"));
    } else if build.is_some() {
        pool.requirements.require(ARCHITECTURE, family.origin.of("amd64".into()));
    }
}
