//! The request that `aws ec2 create-launch-template --cli-input-json` takes.

use nodesmith_formats::{base64, json};
use nodesmith_model::input_rules::{MISSING_FACT, UNSUPPORTED_SETTING};
use nodesmith_model::{Node, Report};
use serde_json::{Value, json};

use super::{Interface, InterfaceType, Market, Wanted};
use crate::node::{Bootstrap, Eks};
use crate::payload::EksPayload;

/// Resources that only the AWS account knows. Each is asked for when a launch template needs it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AccountValues {
    /// The ids of the security groups that an input finds by tags or leaves to eksctl to create.
    pub security_groups: Vec<String>,
    /// The instance profile's name or ARN.
    pub instance_profile: Option<String>,
    /// The name of the EC2 key pair.
    pub key_pair: Option<String>,
    /// The name of the placement group.
    pub placement_group: Option<String>,
}

/// Builds the request, reporting each value that must still be supplied.
pub fn launch_template(
    node: &Node<Eks>,
    payload: &EksPayload,
    account: &AccountValues,
    report: &mut Report,
) -> Value {
    let (platform, launch) = (&node.platform, &node.platform.launch);
    check_completeness(node, report);
    let mut one = |wanted: &Option<Wanted>, given: &Option<String>, option| {
        given.clone().or_else(|| resolve(wanted.as_ref()?, option, report))
    };
    let profile = one(&launch.instance_profile, &account.instance_profile, "--instance-profile");
    let key_pair = one(&launch.key_pair, &account.key_pair, "--key-pair");
    let placement = one(&launch.placement_group, &account.placement_group, "--placement-group");
    let groups = security_groups(&launch.security_groups, &account.security_groups, report);

    // EKS takes a managed group's role and types from the group, and refuses them here.
    let profile = profile.filter(|_| !platform.is_managed);
    let has_type = !platform.is_managed || launch.market == Market::CapacityBlock;
    let has_interfaces = !platform.is_managed || launch.efa.is_some();
    let tags: Vec<_> =
        launch.tags.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect();
    let tagged = |resource| json!({"ResourceType": resource, "Tags": tags});
    let data = json!({
        "ImageId": launch.image.as_ref().map(|image| image.reference()),
        "InstanceType": launch.instance_types.first().filter(|_| has_type),
        "IamInstanceProfile": profile.map(|profile| {
            json!({ (if profile.starts_with("arn:") { "Arn" } else { "Name" }): profile })
        }),
        "NetworkInterfaces": has_interfaces.then(|| interfaces(node, &groups)),
        "SecurityGroupIds": (!has_interfaces).then_some(&groups),
        "KeyName": key_pair,
        "BlockDeviceMappings": launch.volumes,
        "MetadataOptions": launch.metadata,
        "EbsOptimized": launch.ebs_optimized,
        "Monitoring": {"Enabled": launch.detailed_monitoring},
        "EnclaveOptions": {"Enabled": launch.enclave},
        "CreditSpecification": {"CpuCredits": launch.cpu_credits},
        "Placement": {
            "GroupId": launch.placement.group_id.as_ref().filter(|_| placement.is_none()),
            "GroupName": placement,
            "PartitionNumber": launch.placement.partition_number,
            "Tenancy": launch.placement.tenancy,
        },
        "CpuOptions": {"NestedVirtualization": launch.nested_virtualization},
        "CapacityReservationSpecification": launch.reservation,
        "InstanceMarketOptions": {"MarketType": match launch.market {
            Market::OnDemand | Market::SpotByGroup => None,
            Market::Spot => Some("spot"),
            Market::CapacityBlock => Some("capacity-block"),
            Market::Interruptible => Some("interruptible-capacity-reservation"),
        }},
        "TagSpecifications": (!tags.is_empty()).then(|| ["instance", "volume", "network-interface"].map(tagged)),
        "UserData": payload.user_data.as_ref().map(base64::encode),
    });
    json::without_empty(json!({"LaunchTemplateName": launch.name, "LaunchTemplateData": data}))
}

fn check_completeness(node: &Node<Eks>, report: &mut Report) {
    let (platform, origin) = (&node.platform, &node.name.origin);
    let launch = &platform.launch;
    let (fact, help) = match platform.bootstrap {
        Bootstrap::OwnTemplate => {
            let message = "this group already names a launch template of its own";
            let help = "remove `launchTemplate`, or choose another pool with `--pool`";
            report.error(&UNSUPPORTED_SETTING, origin, message).help(help);
            return;
        }
        _ if launch.instance_types.is_empty() && !platform.is_managed => {
            ("an instance type", "choose one with `--machine`")
        }
        _ if launch.efa.is_some() && platform.instance_types.is_empty() => (
            "the number of network cards",
            "pass `--machines` what `aws ec2 describe-instance-types` prints for the type",
        ),
        Bootstrap::Payload if launch.image.is_none() && node.kubernetes.is_none() => (
            "the Kubernetes version, to choose an image",
            "pass `--kubernetes-version` or `--image`",
        ),
        Bootstrap::Payload if launch.image.is_none() => (
            "an image",
            "pass `--image`, or `--machines` with what `aws ec2 describe-instance-types` prints for the type",
        ),
        _ => return,
    };
    report.error(&MISSING_FACT, origin, format!("the launch template needs {fact}")).help(help);
}

fn resolve(wanted: &Wanted, option: &str, report: &mut Report) -> Option<String> {
    match wanted {
        Wanted::Known(value) => Some(value.clone()),
        Wanted::Asked(what) => {
            let message = format!("the launch template needs {what}");
            let help = format!("only your AWS account knows it: pass it with `{option}`");
            report.error(&MISSING_FACT, &what.origin, message).help(help);
            None
        }
    }
}

fn security_groups(wanted: &[Wanted], given: &[String], report: &mut Report) -> Vec<String> {
    let open = wanted.iter().filter(|group| given.is_empty() || matches!(group, Wanted::Known(_)));
    let mut groups: Vec<_> =
        open.filter_map(|group| resolve(group, "--security-group", report)).collect();
    groups.extend_from_slice(given);
    groups.sort_unstable();
    groups.dedup();
    groups
}

/// With EFA, each card that every type has gets an interface. Only card 0 has a device 0.
fn interfaces(node: &Node<Eks>, groups: &[String]) -> Vec<Value> {
    let (platform, launch) = (&node.platform, &node.platform.launch);
    let is_ipv6 = node.cluster.service_ranges.iter().any(|range| range.addr().is_ipv6());
    let interface = |card: u32, device: u32, kind: Option<&str>| {
        let has_addresses = kind != Some(InterfaceType::EfaOnly.as_str());
        let asks_for_ipv6 = has_addresses && is_ipv6 && platform.karpenter.is_some();
        json!({
            "NetworkCardIndex": card,
            "DeviceIndex": device,
            "InterfaceType": kind,
            "Groups": groups,
            "AssociatePublicIpAddress": launch.public_address.filter(|_| has_addresses),
            "ConnectionTrackingSpecification": has_addresses.then_some(&launch.tracking),
            "Ipv6AddressCount": asks_for_ipv6.then_some(1),
            "PrimaryIpv6": asks_for_ipv6.then_some(true),
            (if is_ipv6 { "Ipv6PrefixCount" } else { "Ipv4PrefixCount" }):
                launch.prefix_count.filter(|_| has_addresses),
        })
    };
    if !launch.interfaces.is_empty() {
        let listed = |it: &Interface| interface(it.card, it.device, Some(it.kind.as_str()));
        return launch.interfaces.iter().map(listed).collect();
    }
    let cards = platform.instance_types.iter().map(|machine| machine.network_cards).min();
    let on_card = |card| interface(card, u32::from(card > 0), launch.efa.as_ref().map(|_| "efa"));
    (0..launch.efa.as_ref().and(cards).unwrap_or(1).clamp(1, 256)).map(on_card).collect()
}
