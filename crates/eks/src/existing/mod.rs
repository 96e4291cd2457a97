//! User data that already exists, lifted into the node that it makes.

mod cluster;
pub(crate) mod nodeadm;

use std::net::IpAddr;
use std::sync::Arc;

use nodesmith_model::{Cluster, Command, Delivery, Field, Kubelet, Layer, Node, Report};
use nodesmith_model::{Settings, Sourced, System};

use crate::family::Family;
use crate::launch::Launch;
use crate::node::{Bootstrap, Eks};
use crate::node_config::NodeConfig;
use crate::{Context, boot_defaults, machines};

/// What user data tells a node.
#[derive(Default)]
pub(crate) struct Told {
    pub(crate) cluster: Cluster,
    /// Set on a local cluster, whose nodes authenticate with it.
    pub(crate) outpost_cluster_id: Field<String>,
    pub(crate) dns: Vec<Sourced<IpAddr>>,
    pub(crate) kubelet: Kubelet,
    pub(crate) system: System,
    pub(crate) commands: Vec<Command>,
    pub(crate) node_config: Option<Box<NodeConfig>>,
    pub(crate) bottlerocket: Settings,
}

impl Told {
    fn into_node(
        self,
        name: Sourced<String>,
        family: Sourced<Family>,
        context: &Context<'_>,
        report: &mut Report,
    ) -> Node<Eks> {
        let facts = cluster::join(self.cluster, self.outpost_cluster_id, &context.facts, report);
        let named = Vec::from_iter(context.request.machine.clone());
        let (machines, instance_types) = machines::look_up(&named, &name.origin, context, report);
        let cluster = Arc::new(facts.cluster.clone());
        let platform = Eks {
            family,
            is_managed: false,
            bootstrap: Bootstrap::Payload,
            dns: if self.dns.is_empty() { facts.dns().into_iter().collect() } else { self.dns },
            facts: Arc::new(facts),
            instance_types,
            custom_image: context.request.image.clone(),
            node_config: self.node_config,
            bottlerocket: self.bottlerocket,
            karpenter: None,
            launch: Launch { name: name.value.clone(), instance_types: named, ..Launch::default() },
        };
        let mut node = Node::new(name, cluster, platform);
        (node.machines, node.system, node.commands) = (machines, self.system, self.commands);
        node.kubelet.above.push(Layer { delivery: Delivery::UserDocument, settings: self.kubelet });
        boot_defaults::apply(&mut node, context.request, report);
        node
    }
}
