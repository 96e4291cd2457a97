//! A `NodeConfig` as it is written: with its keys in order, and without what is empty.

use std::borrow::Cow;

use nodesmith_formats::{EncodeError, base64, yaml};
use nodesmith_model::{Origin, Secret, Setting, Settings, Sourced, Table};
use serde::{Serialize, Serializer};

use super::{ApiVersion, ClusterDetails, InstanceOptions, Kind, NodeConfig, Spec};

/// A value that borrows from its document.
#[derive(Serialize)]
#[serde(untagged)]
enum Written<'c> {
    Bool(bool),
    Text(Cow<'c, str>),
    List(Vec<&'c str>),
    Free(&'c Settings),
    #[serde(serialize_with = "as_map")]
    Section(Vec<(&'c str, Self)>),
}

/// How any PEM file starts in base64. YAML needs no quotes around such a text.
const PEM_START: &str = "LS0tLS1CRUdJTi";

impl NodeConfig {
    pub(crate) fn write(&self) -> Result<String, EncodeError> {
        // The CA is most of the document, and the writer would search all of it for what needs
        // quotes. So it gets only the start, which nothing but the endpoint can precede.
        let authority = self.authority();
        let rest = authority.as_ref().and_then(|all| all.strip_prefix(PEM_START));
        let mut written = yaml::write(&section([
            ("apiVersion", Some(text(ApiVersion::V1Alpha1.as_str()))),
            ("kind", Some(text(Kind::NodeConfig.as_str()))),
            ("spec", spec(&self.spec, rest.map(|_| PEM_START).or(authority.as_deref()))),
        ]))?;
        let key = ["certificateAuthority: ", PEM_START].concat();
        if let Some((rest, start)) = rest.zip(written.find(&key)) {
            written.insert_str(start + key.len(), rest);
        }
        Ok(written)
    }

    /// All that `spec` sets, secrets included.
    pub(crate) fn spec_as_setting(&self) -> Option<Setting> {
        spec(&self.spec, self.authority().as_deref()).map(Setting::from)
    }

    fn authority(&self) -> Option<String> {
        self.spec.cluster.certificate_authority.as_ref().map(|pem| base64::encode(&pem.0))
    }
}

fn spec<'c>(spec: &'c Spec, authority: Option<&'c str>) -> Option<Written<'c>> {
    let Spec { kubelet, containerd, feature_gates, .. } = spec;
    let kubelet = section([
        ("config", free(&kubelet.config)),
        ("flags", list(kubelet.flags.iter().map(|flag| flag.as_str()))),
        ("maxPodsExpression", kubelet.max_pods_expression.as_deref().map(text)),
    ]);
    let containerd = section([
        ("baseRuntimeSpec", free(&containerd.base_runtime_spec)),
        ("config", containerd.config.as_deref().map(text)),
    ]);
    section([
        ("cluster", cluster(&spec.cluster, authority)),
        ("containerd", containerd),
        ("featureGates", table(feature_gates, |on| Some(Written::Bool(on.value)))),
        ("instance", instance(&spec.instance)),
        ("kubelet", kubelet),
    ])
}

fn cluster<'c>(cluster: &'c ClusterDetails, authority: Option<&'c str>) -> Option<Written<'c>> {
    section([
        ("apiServerEndpoint", cluster.endpoint.as_ref().map(|url| text(&url.0))),
        ("certificateAuthority", authority.map(text)),
        ("cidr", cluster.service_range.as_ref().map(|range| text(range.to_string()))),
        ("enableOutpost", cluster.on_outpost.as_ref().map(|on| Written::Bool(on.value))),
        ("id", cluster.id.as_ref().map(|id| text(&id.0))),
        ("name", cluster.name.as_ref().map(|name| text(&name.0))),
    ])
}

fn instance(instance: &InstanceOptions) -> Option<Written<'_>> {
    let InstanceOptions { local_storage: storage, environment, network, .. } = instance;
    let storage = section([
        ("disabledMounts", list(storage.disabled_mounts.iter().map(|mount| mount.as_str()))),
        ("mountPath", storage.mount_path.as_ref().map(text)),
        ("strategy", storage.strategy.map(|strategy| text(strategy.as_str()))),
    ]);
    let network = section([
        ("domains", list(network.domains.iter().map(String::as_str))),
        ("nameservers", list(network.nameservers.iter().map(String::as_str))),
    ]);
    section([
        ("environment", table(environment, variables)),
        ("localStorage", storage),
        ("network", network),
    ])
}

fn variables(scope: &Table<Sourced<Secret>>) -> Option<Written<'_>> {
    table(scope, |value| Some(text(value.expose())))
}

fn text<'c>(text: impl Into<Cow<'c, str>>) -> Written<'c> {
    Written::Text(text.into())
}

fn list<'c>(items: impl Iterator<Item = &'c str>) -> Option<Written<'c>> {
    let items: Vec<_> = items.collect();
    (!items.is_empty()).then_some(Written::List(items))
}

fn free(settings: &Settings) -> Option<Written<'_>> {
    (!settings.is_empty()).then_some(Written::Free(settings))
}

fn table<'c, T>(
    table: &'c Table<T>,
    write: impl Fn(&'c T) -> Option<Written<'c>>,
) -> Option<Written<'c>> {
    section(table.iter().map(|(key, value)| (key.as_str(), write(value))))
}

fn section<'c>(
    entries: impl IntoIterator<Item = (&'c str, Option<Written<'c>>)>,
) -> Option<Written<'c>> {
    let given: Vec<_> = entries.into_iter().filter_map(|(key, it)| Some((key, it?))).collect();
    (!given.is_empty()).then_some(Written::Section(given))
}

fn as_map<S: Serializer>(entries: &[(&str, Written<'_>)], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(entries.iter().map(|(key, value)| (key, value)))
}

impl From<Written<'_>> for Setting {
    fn from(written: Written<'_>) -> Self {
        let origin = Origin::default();
        match written {
            Written::Bool(value) => value.into(),
            Written::Text(text) => text.into_owned().into(),
            Written::List(items) => {
                Self::List(items.into_iter().map(|item| origin.of(item.into())).collect())
            }
            Written::Free(settings) => settings.clone().into(),
            Written::Section(entries) => {
                let entry = |(key, value): (&str, Written<'_>)| {
                    (origin.of(key.into()), origin.of(value.into()))
                };
                Self::Map(entries.into_iter().map(entry).collect())
            }
        }
    }
}
