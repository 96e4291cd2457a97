//! AgentBaker's `ContainerService`: the part of its configuration that describes the cluster.

use nodesmith_formats::{Read, Reader, Schema, Shape, Value, record, shape};
use nodesmith_model::{Field, Secret, Setting, Settings, Sourced, Table};

use super::schema::Pool;
use crate::fields::{ImagePullFields, SearchDomainFields};
use crate::{Switch, Text};

const VAULT_SECRET: Shape = shape!({ vaultID: text, secretName: text, version: text });

const VAULT_CERTIFICATES: Shape = shape!([{
    sourceVault: { id: text },
    vaultCertificates: [{ certificateUrl: text, certificateStore: text }],
}]);

record! {
    pub(super) struct ContainerService {
        name: Text = "name",
        location: Text = "location",
        properties: Properties = "properties",
    }
    required ["properties"]
    unused {
        id: text, tags: (map text), type: text,
        plan: { name: text, product: text, promotionCode: text, publisher: text },
    }
}

record! {
    pub(super) struct Properties {
        cluster_id: Text = "ClusterID",
        orchestrator: Orchestrator = "orchestratorProfile",
        pools: Vec<Pool> = "agentPoolProfiles",
        linux: LinuxProfile = "linuxProfile",
        windows: WindowsProfile = "windowsProfile",
        principal: ServicePrincipal = "servicePrincipalProfile",
        certificates: Certificates = "certificateProfile",
        control_plane: ControlPlane = "hostedMasterProfile",
        features: FeatureFlags = "featureFlags",
        custom_cloud: Option<CloudEnvironment> = "customCloudEnv",
        overrides: Overrides = "customConfiguration",
        security: SecurityProfile = "securityProfile",
        image_pull: ImagePullFields = "serviceAccountImagePullProfile",
    }
    required ["orchestratorProfile", "hostedMasterProfile"]
    unused {
        provisioningState: text,
        aadProfile: {
            adminGroupID: text, authenticator: text, clientAppID: text, serverAppID: text,
            serverAppSecret: secret, tenantID: text,
        },
        addonProfiles: (map {
            enabled: bool, config: (map secret),
            identity: { clientId: text, objectId: text, resourceId: text },
        }),
        customProfile: { orchestrator: text },
        diagnosticsProfile: { vmDiagnostics: { enabled: bool, storageUrl: any } },
        extensionProfiles: [{
            name: text, version: text, extensionParameters: secret, rootURL: text, script: text,
            urlQuery: secret, parametersKeyvaultSecretRef: VAULT_SECRET,
        }],
    }
}

record! {
    pub(super) struct Orchestrator {
        kind: Text = "orchestratorType",
        version: Text = "orchestratorVersion",
        kubernetes: KubernetesConfig = "kubernetesConfig",
    }
    required ["orchestratorVersion"]
}

record! {
    pub(super) struct KubernetesConfig {
        plugin: Text = "networkPlugin",
        plugin_mode: Text = "networkPluginMode",
        policy: Text = "networkPolicy",
        network_mode: Text = "networkMode",
        dataplane: Sourced<i32> = "ebpfDataplane",
        pod_ranges: Text = "clusterSubnet",
        service_ranges: Text = "serviceCidr",
        cluster_dns: Text = "dnsServiceIP",
        runtime: Text = "containerRuntime",
        runtime_settings: Table<Text> = "containerRuntimeConfig",
        has_managed_identity: Switch = "useManagedIdentity",
        assigned_identity: Text = "userAssignedID",
        uses_instance_metadata: Switch = "useInstanceMetadata",
        private_cluster: PrivateCluster = "privateCluster",
        private_registry: Text = "privateAzureRegistryServer",
        kube_proxy_image: Text = "customKubeProxyImage",
        kubernetes_url: Text = "customKubeBinaryURL",
        azure_cni: Text = "azureCNIURLLinux",
        azure_cni_arm64: Text = "azureCNIURLARM64Linux",
        azure_cni_windows: Text = "azureCNIURLWindows",
        windows_containerd: Text = "windowsContainerdURL",
        windows_sdn_plugin: Text = "windowsSdnPluginURL",
        backoff: Switch = "cloudProviderBackoff",
        backoff_mode: Text = "cloudProviderBackoffMode",
        backoff_retries: Sourced<i32> = "cloudProviderBackoffRetries",
        backoff_jitter: Sourced<f64> = "cloudProviderBackoffJitter",
        backoff_duration: Sourced<i32> = "cloudProviderBackoffDuration",
        backoff_exponent: Sourced<f64> = "cloudProviderBackoffExponent",
        rate_limit: Switch = "cloudProviderRateLimit",
        read_rate: Sourced<f64> = "cloudProviderRateLimitQPS",
        write_rate: Sourced<f64> = "cloudProviderRateLimitQPSWrite",
        read_burst: Sourced<i32> = "cloudProviderRateLimitBucket",
        write_burst: Sourced<i32> = "cloudProviderRateLimitBucketWrite",
        disables_outbound_snat: Switch = "cloudProviderDisableOutboundSNAT",
        load_balancer_sku: Text = "loadBalancerSku",
        load_balancer_rules: Sourced<i32> = "maximumLoadBalancerRuleCount",
    }
    unused {
        addons: any, blockIptables: bool, containerdVersion: text,
        controllerManagerConfig: (map text), customHyperkubeImage: text, dockerBridgeSubnet: text,
        enableEncryptionWithExternalKms: bool, enableRbac: bool, enableSecureKubelet: bool,
        excludeMasterFromStandardLB: bool, gchighthreshold: integer, gclowthreshold: integer,
        kubernetesImageBase: text, maxPods: integer, mcrKubernetesImageBase: text,
        mobyVersion: text, nodeStatusUpdateFrequency: text, schedulerConfig: (map text),
        userAssignedClientID: text, windowsNodeBinariesURL: text,
    }
}

record! {
    pub(super) struct PrivateCluster {
        enabled: Field<bool> = "enabled",
        maintains_hosts_file: Switch = "enableHostsConfigAgent",
    }
    unused { jumpboxProfile: any }
}

record! {
    pub(super) struct LinuxProfile {
        admin: Text = "adminUsername",
        ssh: SshKeys = "ssh",
        search_domain: SearchDomainFields = "customSearchDomain",
    }
    unused { distro: text, secrets: VAULT_CERTIFICATES }
}

record! {
    pub(super) struct SshKeys {
        keys: Vec<SshKey> = "publicKeys",
    }
}

record! {
    pub(super) struct SshKey {
        data: Text = "keyData",
    }
}

record! {
    pub(super) struct WindowsProfile {
        has_ssh: Field<bool> = "sshEnabled",
        has_csi_proxy: Switch = "enableCSIProxy",
        csi_proxy_url: Text = "csiProxyURL",
        docker_version: Text = "windowsDockerVersion",
        pause_image: Text = "windowsPauseImageURL",
        always_pulls_pause_image: Switch = "alwaysPullWindowsPauseImage",
        runtimes: WindowsRuntimes = "containerdWindowsRuntimes",
        calico_url: Text = "windowsCalicoPackageURL",
        gmsa_url: Text = "windowsGmsaPackageUrl",
        scripts_url: Text = "cseScriptsPackageURL",
        gpu_driver_url: Text = "gpuDriverUrl",
        network_repair_minutes: Sourced<u32> = "hnsRemediatorIntervalInMinutes",
        log_upload_minutes: Sourced<u32> = "logGeneratorIntervalInMinutes",
        admin: Text = "adminUsername",
        password: Sourced<Secret> = "adminPassword",
    }
    unused {
        enableAHUB: bool, enableAutomaticUpdates: bool,
        imageVersion: text, isCredentialAutoGenerated: bool, provisioningScriptsPackageURL: text,
        secrets: VAULT_CERTIFICATES, windowsImageSourceURL: text, windowsOffer: text,
        windowsPublisher: text, windowsSecureTlsEnabled: bool, windowsSku: text,
        imageReference: {
            name: text, resourceGroup: text, subscriptionId: text, gallery: text, version: text,
        },
    }
}

record! {
    pub(super) struct WindowsRuntimes {
        isolation: Text = "defaultSandboxIsolation",
        handlers: Vec<RuntimeHandler> = "runtimesHandlers",
    }
}

record! {
    pub(super) struct RuntimeHandler {
        build: Text = "buildNumber",
    }
}

record! {
    pub(super) struct ServicePrincipal {
        client: Text = "clientId",
        secret: Sourced<Secret> = "secret",
    }
    unused { objectId: text, keyvaultSecretRef: VAULT_SECRET }
}

record! {
    pub(super) struct Certificates {
        authority: Text = "caCertificate",
        api_server: Text = "apiServerCertificate",
        client: Text = "clientCertificate",
        client_key: Sourced<Secret> = "clientPrivateKey",
    }
    unused { kubeConfigCertificate: text, kubeConfigPrivateKey: secret }
}

record! {
    pub(super) struct ControlPlane {
        name: Text = "fqdn",
        address: Text = "ipAddress",
        dns_prefix: Text = "dnsPrefix",
        subdomain: Text = "fqdnSubdomain",
    }
    unused { apiServerWhiteListRange: text, ipMasqAgent: bool, subnet: text }
}

record! {
    pub(super) struct FeatureFlags {
        blocks_outbound: Switch = "blockOutboundInternet",
        is_dual_stack: Switch = "enableIPv6DualStack",
        direct_server_return: Switch = "enableWinDSR",
    }
    unused { enableCSERunInBackground: bool, enableIPv6Only: bool }
}

record! {
    pub(super) struct Overrides {
        linux: Table<ComponentOverride> = "KubernetesConfigurations",
        windows: Table<ComponentOverride> = "WindowsKubernetesConfigurations",
    }
}

record! {
    pub(super) struct ComponentOverride {
        flags: Table<Text> = "Config",
        url: Text = "DownloadURL",
    }
    unused { Image: text }
}

record! {
    pub(super) struct SecurityProfile {
        egress: PrivateEgress = "privateEgress",
    }
}

record! {
    pub(super) struct PrivateEgress {
        enabled: bool = "enabled",
        registry: Text = "containerRegistryServer",
        proxy: Text = "proxyAddress",
        is_under_test: Switch = "testMode",
    }
}

/// A `customCloudEnv`, which the node is given whole: its fields that are not empty.
#[derive(Clone, Debug, Default)]
pub(super) struct CloudEnvironment(pub Settings);

impl CloudEnvironment {
    #[rustfmt::skip]
    const KEYS: &[&str] = &[
        "Name", "name", "activeDirectoryEndpoint", "batchManagementEndpoint",
        "containerRegistryDNSSuffix", "cosmosDBDNSSuffix", "galleryEndpoint", "graphEndpoint",
        "keyVaultDNSSuffix", "keyVaultEndpoint", "managementPortalURL", "mcrURL",
        "publishSettingsURL", "repoDepotEndpoint", Self::AUDIENCES, "resourceManagerEndpoint",
        "resourceManagerVMDNSSuffix", "serviceBusEndpoint", "serviceBusEndpointSuffix",
        "serviceManagementEndpoint", "serviceManagementVMDNSSuffix", "sqlDatabaseDNSSuffix",
        "storageEndpointSuffix", "tokenAudience", "trafficManagerDNSSuffix",
    ];
    const AUDIENCE_KEYS: &[&str] =
        &["batch", "datalake", "graph", "keyVault", "operationalInsights", "storage"];
    pub(super) const AUDIENCES: &str = "resourceIdentifiers";

    pub(super) fn text(&self, key: &str) -> Text {
        let text = |it: &Sourced<Setting>| Some(it.origin.of(it.as_text()?.to_owned()));
        self.0.get(key).and_then(text).unwrap_or_default()
    }

    fn section(
        used: &'static [&'static str],
        value: Value<'_>,
        reader: &mut Reader<'_>,
    ) -> Option<Settings> {
        let mut section = Settings::new();
        let schema = Schema { used, required: &[], unused: shape!({}) };
        schema.read(value, reader, &mut |key, value, reader| {
            let setting = match key {
                Self::AUDIENCES => {
                    Self::section(Self::AUDIENCE_KEYS, value, reader).map(Setting::Map)
                }
                _ => reader.text(value).filter(|text| !text.is_empty()).map(Setting::from),
            };
            if let Some(setting) = setting {
                section.set(key, value.origin().of(setting));
            }
        })?;
        Some(section)
    }
}

impl Read for CloudEnvironment {
    fn read(value: Value<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        Self::section(Self::KEYS, value, reader).map(Self)
    }
}
