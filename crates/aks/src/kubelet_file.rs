//! The fields of the kubelet's configuration file that AKS knows, under each of their names.

/// One field.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FileField {
    /// Its name in the file.
    pub name: &'static str,
    /// Its name in an aksnodeconfig.
    pub proto: &'static str,
    /// The flag that AgentBaker turns into it, if any.
    pub flag: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Text,
    /// aks-node-controller leaves out a `Bool` that is false and an `Integer` that is zero.
    Bool,
    Integer,
    OptionalBool,
    OptionalInteger,
    List,
    /// A map whose flag has this character between key and value.
    Pairs(char),
    /// The same, with eviction signals for keys.
    Signals(char),
    Gates,
    Section(Section),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Section {
    pub fields: &'static [FileField],
    /// Both names of each field: an aksnodeconfig may use either.
    pub keys: &'static [&'static str],
}

macro_rules! section {
    ($($name:literal $proto:literal $flag:literal $kind:expr,)*) => {{
        use Kind::*;
        self::Section {
            fields: &[$(FileField { name: $name, proto: $proto, flag: $flag, kind: $kind }),*],
            keys: &[$($proto, $name),*],
        }
    }};
}

pub(crate) const FILE: Section = section! {
    "address" "address" "address" Text,
    "allowedUnsafeSysctls" "allowed_unsafe_sysctls" "allowed-unsafe-sysctls" List,
    "apiVersion" "api_version" "" Text,
    "authentication" "authentication" "" Section(AUTHENTICATION),
    "authorization" "authorization" "" Section(AUTHORIZATION),
    "cgroupsPerQOS" "cgroups_per_qos" "cgroups-per-qos" OptionalBool,
    "clusterDNS" "cluster_dns" "cluster-dns" List,
    "clusterDomain" "cluster_domain" "cluster-domain" Text,
    "containerLogMaxFiles" "container_log_max_files" "container-log-max-files" OptionalInteger,
    "containerLogMaxSize" "container_log_max_size" "container-log-max-size" Text,
    "cpuCFSQuota" "cpu_cfs_quota" "cpu-cfs-quota" OptionalBool,
    "cpuCFSQuotaPeriod" "cpu_cfs_quota_period" "cpu-cfs-quota-period" Text,
    "cpuManagerPolicy" "cpu_manager_policy" "cpu-manager-policy" Text,
    "enforceNodeAllocatable" "enforce_node_allocatable" "enforce-node-allocatable" List,
    "eventRecordQPS" "event_record_qps" "event-qps" OptionalInteger,
    "evictionHard" "eviction_hard" "eviction-hard" Signals('<'),
    "evictionMaxPodGracePeriod" "eviction_max_pod_grace_period" "eviction-max-pod-grace-period" Integer,
    "evictionSoft" "eviction_soft" "eviction-soft" Signals('<'),
    "evictionSoftGracePeriod" "eviction_soft_grace_period" "eviction-soft-grace-period" Signals('='),
    "failSwapOn" "fail_swap_on" "fail-swap-on" OptionalBool,
    "featureGates" "feature_gates" "feature-gates" Gates,
    "imageGCHighThresholdPercent" "image_gc_high_threshold_percent" "image-gc-high-threshold" OptionalInteger,
    "imageGCLowThresholdPercent" "image_gc_low_threshold_percent" "image-gc-low-threshold" OptionalInteger,
    "kind" "kind" "" Text,
    "kubeReserved" "kube_reserved" "kube-reserved" Pairs('='),
    "kubeReservedCgroup" "kube_reserved_cgroup" "kube-reserved-cgroup" Text,
    "maxPods" "max_pods" "max-pods" OptionalInteger,
    "nodeStatusReportFrequency" "node_status_report_frequency" "node-status-report-frequency" Text,
    "nodeStatusUpdateFrequency" "node_status_update_frequency" "node-status-update-frequency" Text,
    "podPidsLimit" "pod_pids_limit" "pod-max-pids" OptionalInteger,
    "protectKernelDefaults" "protect_kernel_defaults" "protect-kernel-defaults" Bool,
    "readOnlyPort" "read_only_port" "read-only-port" Integer,
    "resolvConf" "resolv_conf" "resolv-conf" Text,
    "rotateCertificates" "rotate_certificates" "rotate-certificates" Bool,
    "seccompDefault" "seccomp_default" "" Bool,
    "serializeImagePulls" "serialize_image_pulls" "serialize-image-pulls" OptionalBool,
    "serverTLSBootstrap" "server_tls_bootstrap" "rotate-server-certificates" Bool,
    "staticPodPath" "static_pod_path" "pod-manifest-path" Text,
    "streamingConnectionIdleTimeout" "streaming_connection_idle_timeout" "streaming-connection-idle-timeout" Text,
    "systemReserved" "system_reserved" "system-reserved" Pairs('='),
    "systemReservedCgroup" "system_reserved_cgroup" "system-reserved-cgroup" Text,
    "tlsCertFile" "tls_cert_file" "tls-cert-file" Text,
    "tlsCipherSuites" "tls_cipher_suites" "tls-cipher-suites" List,
    "tlsPrivateKeyFile" "tls_private_key_file" "tls-private-key-file" Text,
    "topologyManagerPolicy" "topology_manager_policy" "topology-manager-policy" Text,
};

const AUTHENTICATION: Section = section! {
    "anonymous" "anonymous" "" Section(ANONYMOUS),
    "webhook" "webhook" "" Section(TOKEN_WEBHOOK),
    "x509" "x509" "" Section(X509),
};

const ANONYMOUS: Section = section! { "enabled" "enabled" "anonymous-auth" Bool, };

const X509: Section = section! { "clientCAFile" "client_ca_file" "client-ca-file" Text, };

// The controller writes `Ttl` where the kubelet expects `TTL`, and so do these tables.
const TOKEN_WEBHOOK: Section = section! {
    "cacheTtl" "cache_ttl" "" Text,
    "enabled" "enabled" "authentication-token-webhook" Bool,
};

const AUTHORIZATION: Section = section! {
    "mode" "mode" "authorization-mode" Text,
    "webhook" "webhook" "" Section(ACCESS_WEBHOOK),
};

const ACCESS_WEBHOOK: Section = section! {
    "cacheAuthorizedTtl" "cache_authorized_ttl" "" Text,
    "cacheUnauthorizedTtl" "cache_unauthorized_ttl" "" Text,
};
