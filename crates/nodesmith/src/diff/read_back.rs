//! A source as its payload tells it, so that both sides of a comparison are read alike.

use nodesmith_model::Delivery;

use super::Nodes;
use super::compare::is_the_images;
use super::snapshot::Snapshot;
use crate::explain::Section;
use crate::options::{Input, Options};
use crate::pool::Payload;

impl Snapshot {
    /// Renders the source and reads that back. What no payload holds is kept from the source.
    /// `only_command` chooses one of an AKS pool's two payloads. `None` if nothing is rendered.
    pub(super) fn read_back(&self, only_command: Option<bool>, options: &Options) -> Option<Self> {
        let pool = self.rendered.as_ref()?;
        let bytes = match (&pool.payload, only_command) {
            (Payload::Aks(_), None) => serde_json::to_vec(pool).ok()?,
            (Payload::Aks(payload), Some(true)) => payload.cse.clone()?.into_bytes(),
            _ => pool.boot_data()?.to_vec(),
        };
        let options = Options { pool: None, image: None, ..options.clone() };
        let mut told = Nodes::read(&[Input::new("payload", bytes)], &options).pools.pop()?.0;
        told.facts.0.retain(|key, fact| !is_the_images(key, fact));
        if self.derives_max_pods && !self.has(Section::Kubelet, "maxPods") {
            told.facts.0.remove(&(Section::Kubelet, "maxPods".into()));
        }
        for (key @ (section, name), fact) in &self.facts.0 {
            let is_of_machine = *section == Section::Node
                && (["os", "image", "machine", "kubernetes"].contains(&name.as_str())
                    || self.known_trees.iter().any(|tree| name.starts_with(tree)));
            let is_from_elsewhere = match fact.delivery {
                Some(delivery) => !matches!(delivery, Delivery::Payload | Delivery::UserDocument),
                None => *section == Section::Cluster && !fact.is_secret || is_the_images(key, fact),
            };
            let is_told = told.facts.0.get(key).is_some_and(|told| !told.is_derived);
            if is_of_machine || is_from_elsewhere && !is_told {
                told.facts.0.insert(key.clone(), fact.clone());
            }
        }
        let Self { facts, scripts, scripts_without_call, texts, digest, .. } = told;
        Some(Self { facts, scripts, scripts_without_call, texts, digest, ..self.clone() })
    }
}
