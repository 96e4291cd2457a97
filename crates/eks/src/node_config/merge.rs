//! Several `NodeConfig`s as the one that nodeadm makes of them.

use nodesmith_formats::toml;
use nodesmith_model::{Report, System};

use super::{InstanceOptions, NodeConfig, Spec};

impl NodeConfig {
    /// Merges documents in order, and adds their containerd settings and proxy to `system`.
    pub(crate) fn merge_all(
        documents: Vec<Self>,
        system: &mut System,
        report: &mut Report,
    ) -> Self {
        let mut merged = Self::default();
        for mut document in documents {
            // Each text is parsed where it stands, so that its settings keep their places.
            if let Some(text) = document.spec.containerd.config.take() {
                system.containerd.config.merge(toml::read(&text, report).unwrap_or_default());
            }
            merged.spec.merge(document.spec);
            merged.origin = document.origin;
        }
        merged.configure(system, report);
        let containerd =
            toml::write(&system.containerd.config).ok().filter(|text| !text.is_empty());
        merged.spec.containerd.config = containerd.map(|text| merged.origin.of(text));
        merged
    }
}

impl Spec {
    /// A later value wins unless it is empty. Maps combine, and flags add up.
    fn merge(&mut self, over: Self) {
        self.cluster.merge(over.cluster);
        self.kubelet.config.merge(over.kubelet.config);
        self.kubelet.flags.extend(over.kubelet.flags);
        if let Some(text) = over.kubelet.max_pods_expression.filter(|text| !text.is_empty()) {
            self.kubelet.max_pods_expression = Some(text);
        }
        self.containerd.base_runtime_spec.merge(over.containerd.base_runtime_spec);
        self.instance.merge(over.instance);
        self.feature_gates.extend(over.feature_gates);
    }
}

impl InstanceOptions {
    fn merge(&mut self, over: Self) {
        let (storage, upper) = (&mut self.local_storage, over.local_storage);
        storage.strategy = upper.strategy.or(storage.strategy);
        storage.mount_path =
            upper.mount_path.filter(|path| !path.is_empty()).or(storage.mount_path.take());
        replace_unless_empty(&mut storage.disabled_mounts, upper.disabled_mounts);
        replace_unless_empty(&mut self.network.nameservers, over.network.nameservers);
        replace_unless_empty(&mut self.network.domains, over.network.domains);
        for (scope, variables) in over.environment {
            let mut merged = self.environment.remove(&scope).unwrap_or_default();
            merged.extend(variables);
            self.environment.insert(scope, merged);
        }
    }
}

fn replace_unless_empty<T>(list: &mut Vec<T>, over: Vec<T>) {
    if !over.is_empty() {
        *list = over;
    }
}
