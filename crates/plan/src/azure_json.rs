//! `azure.json`, which the cloud provider, the CSI drivers and the ACR credential provider read.

use nodesmith_aks::{Aks, Azure};
use serde_json::{Value, json};

use crate::aks::decoded;

pub(crate) fn write(aks: &Aks) -> String {
    let Aks { azure, identity, network, .. } = aks;
    let Azure { provider, .. } = azure;
    let members = [
        ("cloud", json!(azure.environment())),
        ("tenantId", json!(azure.tenant)),
        ("subscriptionId", json!(azure.subscription)),
        ("resourceGroup", json!(azure.resource_group)),
        ("location", json!(azure.location)),
        ("vmType", json!(azure.vm_type.as_ref().map_or("", |kind| kind.as_str()))),
        ("primaryAvailabilitySetName", json!(azure.primary_availability_set)),
        ("primaryScaleSetName", json!(azure.primary_scale_set)),
        ("aadClientId", json!(identity.principal)),
        ("aadClientSecret", json!(decoded(identity.principal_secret.expose()))),
        ("useManagedIdentityExtension", json!(identity.is_managed)),
        ("userAssignedIdentityID", json!(identity.assigned_client)),
        ("subnetName", json!(network.subnet)),
        ("securityGroupName", json!(network.security_group)),
        ("vnetName", json!(network.virtual_network)),
        ("vnetResourceGroup", json!(network.resource_group)),
        ("routeTableName", json!(network.route_table)),
        ("cloudProviderBackoff", json!(provider.backoff)),
        ("cloudProviderBackoffMode", json!(provider.backoff_mode)),
        ("cloudProviderBackoffRetries", json!(provider.backoff_retries)),
        ("cloudProviderBackoffExponent", json!(provider.backoff_exponent)),
        ("cloudProviderBackoffDuration", json!(provider.backoff_duration)),
        ("cloudProviderBackoffJitter", json!(provider.backoff_jitter)),
        ("cloudProviderRateLimit", json!(provider.rate_limit)),
        ("cloudProviderRateLimitQPS", json!(provider.read_rate)),
        ("cloudProviderRateLimitBucket", json!(provider.read_burst)),
        ("cloudProviderRateLimitQPSWrite", json!(provider.write_rate)),
        ("cloudProviderRateLimitBucketWrite", json!(provider.write_burst)),
        ("useInstanceMetadata", json!(provider.uses_instance_metadata)),
        ("loadBalancerSku", json!(provider.load_balancer_sku)),
        ("maximumLoadBalancerRuleCount", json!(provider.load_balancer_rules)),
        ("disableOutboundSNAT", json!(provider.disables_outbound_snat)),
        ("excludeMasterFromStandardLB", json!(provider.excludes_control_plane)),
    ];
    format!("{:#}\n", Value::from_iter(members))
}
