//! A node group's instances and network, with eksctl's defaults.

use nodesmith_model::input_rules::CONFLICTING_SETTINGS;
use nodesmith_model::{Field, Report, Request, Sourced, Table};

use super::group::{self, given, set_to};
use super::resolve::Pool;
use super::validate::Refusals;
use crate::catalog::InstanceType;
use crate::family::Os;
use crate::image::{Image, Variant};
use crate::launch::{
    HttpTokens, Launch, Market, MetadataOptions, Reservation, ReservationTarget, Selector,
    Selectors, Wanted,
};

const DEFAULT_INSTANCE_TYPE: &str = "m5.large";

impl Pool<'_> {
    /// The types that the group names. None if the account or the user's template decides.
    pub(super) fn instance_types(
        &self,
        request: &Request,
        report: &mut Report,
    ) -> Vec<Sourced<String>> {
        let group = &self.group;
        let listed =
            group.distribution.as_ref().map_or(&group.instance_types, |mix| &mix.instance_types);
        if !listed.is_empty() || group.selector.0 {
            let field = [("instanceType", given(&group.instance_type))];
            Refusals(&CONFLICTING_SETTINGS, report).each(
                &field,
                "beside a list or selector of types",
                "remove it",
            );
        }
        match (request.machine.as_ref().or(group.instance_type.as_ref()), listed.as_slice()) {
            (Some(name), _) => vec![name.clone()],
            (None, []) if group.selector.0 || group.launch_template.is_some() => Vec::new(),
            (None, []) => {
                vec![self.name.origin.derive("eksctl's default").of(DEFAULT_INSTANCE_TYPE.into())]
            }
            (None, _) => listed.clone(),
        }
    }

    pub(super) fn launch(
        &self,
        os: Os,
        instance_types: Vec<Sourced<String>>,
        machines: &[InstanceType],
        custom_image: Option<&Sourced<String>>,
        report: &mut Report,
    ) -> Launch {
        let group = &self.group;
        // As in eksctl, one type with an accelerator decides the image for all.
        let deciding =
            machines.iter().find(|machine| machine.accelerator.is_some()).or(machines.first());
        let variant = deciding.and_then(|machine| Variant::new(os, machine));
        let image = match (custom_image, &self.cluster.kubernetes) {
            (Some(id), _) => report.accept(&id.origin, Image::from_id(id)),
            (None, Some(version)) if !self.is_managed || os.is_ubuntu() => {
                variant.and_then(|build| build.newest(version.value))
            }
            (None, _) => None,
        };
        let cluster_name =
            self.cluster.facts.cluster.name.as_ref().map_or("", |name| name.as_str());
        Launch {
            name: ["eksctl-", cluster_name, "-nodegroup-", &self.name].concat(),
            image,
            variant,
            instance_types,
            instance_profile: (!self.is_managed).then(|| match &group.iam.instance_profile {
                Some(arn) => Wanted::Known(arn.value.clone()),
                None => self.ask("an instance profile, which eksctl would create"),
            }),
            security_groups: self.security_groups(),
            key_pair: self.key_pair(),
            placement_group: self.placement_group(),
            volumes: self.volumes(os, report),
            metadata: self.metadata_options(),
            efa: set_to(true, &group.efa).cloned(),
            ebs_optimized: group.ebs_optimized,
            detailed_monitoring: group.detailed_monitoring,
            enclave: group.enclave,
            cpu_credits: group.cpu_credits,
            market: self.market(report),
            reservation: group
                .reservation
                .as_ref()
                .and_then(|written| reservation(written, report)),
            tags: self.tags(cluster_name),
            selectors: Selectors { subnets: self.subnets(), ..Selectors::default() },
            ..Launch::default()
        }
    }

    /// The group's subnets, if it names each by its id.
    fn subnets(&self) -> Vec<Selector> {
        let by_id = |name: &Sourced<String>| {
            let id = Some(name.value.clone());
            name.starts_with("subnet-").then(|| Selector { id, ..Selector::default() })
        };
        self.group.subnets.iter().map(by_id).collect::<Option<_>>().unwrap_or_default()
    }

    fn ask(&self, what: &'static str) -> Wanted {
        Wanted::Asked(self.name.origin.of(what))
    }

    fn metadata_options(&self) -> MetadataOptions {
        let pods_may_ask = set_to(true, &self.group.disable_pod_imds).is_none();
        let allows_v1 = pods_may_ask && set_to(false, &self.group.disable_imds_v1).is_some();
        MetadataOptions {
            http_tokens: Some(if allows_v1 { HttpTokens::Optional } else { HttpTokens::Required }),
            http_put_response_hop_limit: Some(if pods_may_ask { 2 } else { 1 }),
            ..MetadataOptions::default()
        }
    }

    fn security_groups(&self) -> Vec<Wanted> {
        const OWN: &str = "the nodes' security groups, which eksctl would create";
        let written = &self.group.security_groups;
        let is_on = |switch: &Field<bool>| !self.is_managed && set_to(false, switch).is_none();
        let known_or =
            |id: &Option<String>, what| id.clone().map_or_else(|| self.ask(what), Wanted::Known);
        let implied = [
            self.is_managed.then(|| {
                known_or(&self.cluster.facts.security_group, "the cluster's security group")
            }),
            is_on(&written.local).then(|| self.ask(OWN)),
            is_on(&written.shared).then(|| known_or(&self.cluster.shared_security_group, OWN)),
        ];
        let attached = written.attached.iter().map(|id| Wanted::Known(id.value.clone()));
        attached.chain(implied.into_iter().flatten()).collect()
    }

    fn key_pair(&self) -> Option<Wanted> {
        let ssh = &self.group.ssh;
        let asked = || Wanted::Asked(ssh.origin.of("a key pair, which eksctl would import"));
        ssh.key_name.clone().map(Wanted::Known).or_else(|| ssh.is_allowed().then(asked))
    }

    fn placement_group(&self) -> Option<Wanted> {
        let group = &self.group;
        let named = group.placement.as_ref().and_then(|placement| placement.group.clone());
        let efa =
            set_to(true, &group.efa).filter(|_| !(self.is_managed && group.reservation.is_some()));
        let asked = efa.map(|efa| efa.of("a placement group, which eksctl would create"));
        named.map(Wanted::Known).or(asked.map(Wanted::Asked))
    }

    fn market(&self, report: &mut Report) -> Market {
        let group = &self.group;
        let unreserved =
            group.market.as_ref().filter(|_| group.reservation.is_none() && self.is_intact);
        Refusals(&CONFLICTING_SETTINGS, report).at(
            unreserved.map(|options| &options.origin),
            "`instanceMarketOptions` needs `capacityReservation`",
            "name the capacity block there",
        );
        let all_spot = |mix: &group::Distribution| {
            mix.on_demand_base == 0 && mix.on_demand_percentage == Some(0)
        };
        match group.market.as_ref().and_then(|options| options.kind) {
            Some(group::MarketType::CapacityBlock) => Market::CapacityBlock,
            None if group.spot || group.distribution.as_ref().is_some_and(all_spot) => {
                Market::SpotByGroup
            }
            None => Market::OnDemand,
        }
    }

    fn tags(&self, cluster_name: &str) -> Table<Sourced<String>> {
        let (group, origin) = (&self.group, self.name.origin.derive("eksctl's own tag"));
        let prefix = group.instance_prefix.as_ref().map(|prefix| format!("{prefix}-"));
        let name = match &group.instance_name {
            Some(name) => name.to_string(),
            None => [cluster_name, "-", &self.name, "-Node"].concat(),
        };
        let mut tags = self.cluster.tags.clone();
        tags.set("Name", origin.of(prefix.unwrap_or_default() + &name));
        tags.extend(group.tags.clone());
        if self.is_managed {
            tags.set("alpha.eksctl.io/nodegroup-name", origin.of(self.name.as_str()));
            tags.set("alpha.eksctl.io/nodegroup-type", origin.of("managed"));
        } else {
            // eksctl leaves this to its Auto Scaling group. AWS's cloud provider knows the
            // cluster's instances by it.
            tags.set(["kubernetes.io/cluster/", cluster_name].concat(), origin.of("owned"));
        }
        tags
    }
}

fn reservation(written: &group::Reservation, report: &mut Report) -> Option<Reservation> {
    let group::ReservationTarget { id, group, .. } = &written.target;
    Refusals(&CONFLICTING_SETTINGS, report).at(
        [given(&written.preference), given(id), given(group)].into_iter().flatten().nth(1),
        "the capacity reservation is chosen twice",
        "keep one of the preference, the reservation's id and the resource group",
    );
    let by_id = id.clone().map(|id| ReservationTarget::Id(id.value));
    let target = by_id.or_else(|| group.clone().map(|arn| ReservationTarget::Group(arn.value)));
    let preference = written.preference.as_ref().map(|chosen| chosen.value);
    target.map(Reservation::Target).or(preference.map(Reservation::Preference))
}
