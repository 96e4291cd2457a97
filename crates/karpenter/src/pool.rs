//! A `NodePool` or a `NodeClaim`, as the claim that a provider launches.

use std::collections::BTreeMap;

use nodesmith_formats::Value;
use nodesmith_model::input_rules::{DUPLICATE, INVALID_VALUE, MISSING_FIELD, UNKNOWN_FIELD};
use nodesmith_model::{
    Delivery, Field, Kubelet, KubeletLayers, Layer, Origin, Report, Settings, Severity, Sourced,
    Table, Taint, closest, keywords, one_of, quoted,
};

use crate::labels::{self, CAPACITY_TYPE, INSTANCE_TYPE, NODE_POOL};
use crate::ownership::unregistered_taint;
use crate::resources::{ClaimSpec, ClassReference, NodeClaim, NodePool, WrittenTaint};
use crate::rules::RESERVED_LABEL;
use crate::{API_SERVER, Provider, Requirements, lifecycle};

/// What Karpenter's core asks a provider for.
#[derive(Clone, Debug, Default)]
pub struct Pool {
    /// What the output calls it.
    pub name: Sourced<String>,
    /// The name of the `NodeClaim`, if it is one.
    pub claim: Field<String>,
    /// The name of its node class.
    pub class: Field<String>,
    /// The claim's labels: the template's, the names of the pool and the class, and a value for
    /// each requirement on a label of the user's own.
    pub labels: Table<Sourced<String>>,
    /// Taints, startup taints and `karpenter.sh/unregistered`.
    pub taints: Vec<Taint>,
    /// As written, and one for each label.
    pub requirements: Requirements,
    /// The resources that a claim's pods need.
    pub requests: Settings,
    /// Kubelet settings, which v1beta1 keeps here and not in the class.
    pub legacy_kubelet: Field<Settings>,
    /// The image that a claim was launched with.
    pub image: Field<String>,
    /// Whether it is a claim whose machine exists already.
    pub is_launched: bool,
}

keywords! {
    /// How a machine is paid for, in Karpenter's order of preference.
    pub enum CapacityType as "a capacity type" {
        Reserved = "reserved",
        Spot = "spot",
        OnDemand = "on-demand",
    }
}

impl Pool {
    pub(crate) fn from_pool(
        provider: Provider,
        document: Value<'_>,
        report: &mut Report,
    ) -> Option<Self> {
        let NodePool { api_version, metadata, spec, .. } = API_SERVER.read(document, report)?;
        lifecycle::check(&spec, !api_version.ends_with("/v1beta1"), report);
        let (mut labels, mut spec) = (spec.template.metadata.labels, spec.template.spec);
        labels.retain(|key, _| is_permitted(provider, key, report));
        for (_, requirement) in spec.requirements.iter() {
            is_permitted(provider, &requirement.key, report);
        }
        check_version(provider, &api_version, &mut spec, report);
        let name = metadata.name.or(metadata.generate_name)?;
        labels.set(NODE_POOL, name.clone());
        Some(Self { name, ..Self::new(provider, labels, spec, report) })
    }

    pub(crate) fn from_claim(
        provider: Provider,
        document: Value<'_>,
        report: &mut Report,
    ) -> Option<Self> {
        let NodeClaim { api_version, metadata, mut spec, status, .. } =
            API_SERVER.read(document, report)?;
        check_version(provider, &api_version, &mut spec, report);
        let name = metadata.name.or(metadata.generate_name)?;
        let is_launched = metadata.labels.contains(INSTANCE_TYPE);
        let mut pool = Self::new(provider, metadata.labels, spec, report);
        if is_launched {
            // Karpenter copied these from the machine after it had written the payload.
            pool.labels.retain(|key, _| !provider.is_well_known(key));
        }
        Some(Self { claim: Some(name.clone()), name, image: status.image, is_launched, ..pool })
    }

    /// Stands in for the pools of a class that has none.
    pub(crate) fn of_class(name: Sourced<String>) -> Self {
        Self { class: Some(name.clone()), name, ..Self::default() }
    }

    fn new(
        provider: Provider,
        mut labels: Table<Sourced<String>>,
        spec: ClaimSpec,
        report: &mut Report,
    ) -> Self {
        let (class, mut requirements) = (spec.class.name, spec.requirements);
        if let Some(class) = &class {
            labels.set(provider.class_label(), class.clone());
        }
        for (key, value) in &labels {
            requirements.require(key, value.clone());
        }
        requirements.drop_contradictions(report);
        check_capacity_types(&requirements, report);
        for (key, requirement) in requirements.iter() {
            if !labels.contains(key) && !provider.is_well_known(key) && !provider.reserves(key) {
                labels
                    .extend(label_value(&requirements, key).map(|v| (requirement.key.clone(), v)));
            }
        }
        Self {
            class,
            labels,
            requirements,
            taints: taints(spec.taints.into_iter().chain(spec.startup_taints), report),
            requests: spec.resources.requests,
            legacy_kubelet: spec.kubelet,
            ..Self::default()
        }
    }

    /// The first of the `offered` types that the pool allows; Karpenter prefers the cheapest.
    pub fn capacity_type(&self, offered: &[CapacityType]) -> Sourced<CapacityType> {
        let pinned = self.requirements.single(CAPACITY_TYPE);
        if let Some(pinned) = pinned.and_then(|one| Some(one.origin.of(one.parse().ok()?))) {
            return pinned;
        }
        let is_allowed = |kind: &CapacityType| {
            offered.contains(kind) && self.requirements.allows(CAPACITY_TYPE, kind.as_str())
        };
        let cheapest = CapacityType::ALL.iter().copied().find(is_allowed);
        let origin = self.requirements.origin(CAPACITY_TYPE).unwrap_or(&self.name.origin);
        origin
            .derive("Karpenter prefers the cheapest capacity type that the pool allows")
            .of(cheapest.unwrap_or(CapacityType::OnDemand))
    }

    /// The pool's taints with a node's final `labels`. Those that the provider does not give to
    /// the kubelet are set by Karpenter when the node registers.
    pub fn kubelet(
        &self,
        labels: Table<Sourced<String>>,
        is_given_to_kubelet: impl Fn(&str) -> bool,
    ) -> KubeletLayers {
        let (mut labels, later): (Table<_>, Table<_>) =
            labels.into_iter().partition(|(key, _)| is_given_to_kubelet(key));
        let origin = Origin::Default("Karpenter's label for a node that registers its own taints");
        labels.set(labels::DO_NOT_SYNC_TAINTS, origin.of("true"));
        let later = (!later.is_empty()).then(|| {
            Layer::new(Delivery::Controller, Kubelet { labels: later, ..Kubelet::default() })
        });
        KubeletLayers {
            below: Vec::new(),
            payload: Kubelet { labels, taints: self.taints.clone(), ..Kubelet::default() },
            above: later.into_iter().collect(),
        }
    }
}

/// Karpenter gives a label that may have several values any one of them.
fn label_value(requirements: &Requirements, key: &str) -> Field<String> {
    let values = requirements.values(key)?;
    let origin = match values.len() {
        1 => values.origin.clone(),
        count => values.origin.derive(format!("the first of the {count} values allowed")),
    };
    Some(origin.of((*values.first()?).to_owned()))
}

fn taints(written: impl Iterator<Item = WrittenTaint>, report: &mut Report) -> Vec<Taint> {
    let mut taints: BTreeMap<_, Taint> = BTreeMap::new();
    for WrittenTaint { key, value, effect, .. } in written {
        let Some((key, effect)) = key.zip(effect) else { continue };
        let taint = Taint { key: key.clone(), value, effect };
        if let Some(twin) = taints.insert((key.value.clone(), effect), taint) {
            let message = format!("the taint {} is given twice with {effect}", quoted(&key));
            report
                .error(&DUPLICATE, &key.origin, message)
                .related(&twin.key.origin, "first given here")
                .help("keep it in `taints` or in `startupTaints`, once");
        }
    }
    let own = unregistered_taint();
    taints.entry((own.key.value.clone(), own.effect)).or_insert(own);
    taints.into_values().collect()
}

fn is_permitted(provider: Provider, key: &Sourced<String>, report: &mut Report) -> bool {
    let is_reserved = provider.reserves(key);
    if is_reserved {
        let help = match closest(key, provider.well_known_labels()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => "remove it, or use a key in a domain of your own".to_owned(),
        };
        let message = format!("a NodePool may not use the label {}", quoted(key));
        report.error(&RESERVED_LABEL, &key.origin, message).help(help);
    }
    !is_reserved
}

/// Karpenter goes on with the values that it knows, as long as there is one.
fn check_capacity_types(requirements: &Requirements, report: &mut Report) {
    let Some(values) = requirements.values(CAPACITY_TYPE) else { return };
    let faults: Vec<_> = values.iter().filter_map(|v| v.parse::<CapacityType>().err()).collect();
    let severity = if faults.len() < values.len() { Severity::Warning } else { Severity::Error };
    for fault in faults {
        report.add(severity, &INVALID_VALUE, &values.origin, fault.message).help(fault.help);
    }
}

/// Holds a spec to what differs between the API's versions.
fn check_version(
    provider: Provider,
    version: &Sourced<String>,
    spec: &mut ClaimSpec,
    report: &mut Report,
) {
    const VERSIONS: [&str; 2] = ["karpenter.sh/v1", "karpenter.sh/v1beta1"];
    if !VERSIONS.contains(&version.as_str()) {
        let message = format!("{} is not a version of Karpenter's API", quoted(version));
        report.error(&INVALID_VALUE, &version.origin, message).help(one_of(version, &VERSIONS));
    }
    let is_v1 = version.ends_with("/v1");
    if let Some(kubelet) = spec.kubelet.take_if(|_| is_v1) {
        report
            .error(&UNKNOWN_FIELD, &kubelet.origin, "`kubelet` is no field of karpenter.sh/v1")
            .help(format!("move it to the `spec` of the {}", provider.class_kind()));
    }
    let ClassReference { group, kind, name, origin } = &spec.class;
    for (key, given, right) in
        [("group", group, provider.group()), ("kind", kind, provider.class_kind())]
    {
        let (rule, origin, message) = match given {
            Some(given) if given.value != right => (
                &INVALID_VALUE,
                &given.origin,
                format!("{} is not the class's {key}", quoted(given)),
            ),
            None if is_v1 && name.is_some() => {
                (&MISSING_FIELD, origin, format!("`nodeClassRef` has no `{key}`"))
            }
            _ => continue,
        };
        report
            .error(rule, origin, message)
            .help(format!("write `{key}: {right}`"))
            .for_lack_of(given.is_none().then_some(key));
    }
}
