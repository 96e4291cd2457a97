//! Each variable, and which of two sources wins.

use nodesmith_cloud::azure::Key;
use serde_json::{Value, json};

use crate::{read, shown};

/// Each key with its variables, of which a later one wins.
const TEXTS: &str = "clusterName CLUSTER_NAME, clusterResourceGroup ARM_CLUSTER_RESOURCE_GROUP, \
    armBaseURLForAPClient ARM_BASE_URL_FOR_AP_CLIENT, cloud ARM_CLOUD, location LOCATION, \
    resourceGroup ARM_RESOURCE_GROUP, tenantId ARM_TENANT_ID AZURE_TENANT_ID, \
    aadClientId ARM_CLIENT_ID AZURE_CLIENT_ID, aadFederatedTokenFile AZURE_FEDERATED_TOKEN_FILE, \
    vmType ARM_VM_TYPE, aadClientCertPath ARM_CLIENT_CERT_PATH, deployment ARM_DEPLOYMENT, \
    subscriptionId ARM_SUBSCRIPTION_ID, userAssignedIdentityID ARM_USER_ASSIGNED_IDENTITY_ID, \
    hostedSubscriptionID HOSTED_SUBSCRIPTION_ID, hostedResourceGroup HOSTED_RESOURCE_GROUP, \
    hostedResourceProxyURL HOSTED_RESOURCE_PROXY_URL";
const SWITCHES: &str = "useManagedIdentityExtension ARM_USE_MANAGED_IDENTITY_EXTENSION, \
    useFederatedWorkloadIdentityExtension ARM_USE_FEDERATED_WORKLOAD_IDENTITY_EXTENSION \
    ARM_USE_WORKLOAD_IDENTITY_EXTENSION, cloudProviderBackoff ENABLE_BACKOFF, \
    enableForceDelete AZURE_ENABLE_FORCE_DELETE, strictCacheUpdates AZURE_STRICT_CACHE_UPDATES, \
    enableDynamicInstanceList AZURE_ENABLE_DYNAMIC_INSTANCE_LIST, \
    enableDetailedCSEMessage AZURE_ENABLE_DETAILED_CSE_MESSAGE, \
    enableVmssFlexNodes AZURE_ENABLE_VMSS_FLEX_NODES AZURE_ENABLE_VMSS_FLEX, \
    cloudProviderRateLimit CLOUD_PROVIDER_RATE_LIMIT, \
    enableFastDeleteOnFailedProvisioning AZURE_ENABLE_FAST_DELETE_ON_FAILED_PROVISIONING, \
    enableVMsAgentPool AZURE_ENABLE_VMS_AGENT_POOLS, enableVMSSEtag AZURE_ENABLE_VMSS_ETAG, \
    enableLabelPredictionsOnTemplate AZURE_ENABLE_LABEL_PREDICTIONS_ON_TEMPLATE";
const COUNTS: &str = "vmssCacheTTLInSeconds AZURE_VMSS_CACHE_TTL_IN_SECONDS AZURE_VMSS_CACHE_TTL, \
    vmssVirtualMachinesCacheTTLInSeconds AZURE_VMSS_VMS_CACHE_TTL_IN_SECONDS AZURE_VMSS_VMS_CACHE_TTL, \
    vmssVmsCacheJitter AZURE_VMSS_VMS_CACHE_JITTER, \
    getVmssSizeRefreshPeriod AZURE_GET_VMSS_SIZE_REFRESH_PERIOD, \
    maxDeploymentsCount AZURE_MAX_DEPLOYMENT_COUNT, cloudProviderBackoffRetries BACKOFF_RETRIES, \
    cloudProviderBackoffDuration BACKOFF_DURATION, cloudProviderRateLimitBucket RATE_LIMIT_READ_BUCKETS, \
    cloudProviderRateLimitBucketWrite RATE_LIMIT_WRITE_BUCKETS";
const NUMBERS: &str = "cloudProviderBackoffExponent BACKOFF_EXPONENT, \
    cloudProviderBackoffJitter BACKOFF_JITTER, cloudProviderRateLimitQPS RATE_LIMIT_READ_QPS, \
    cloudProviderRateLimitQPSWrite RATE_LIMIT_WRITE_QPS";

#[test]
fn each_variable_outranks_the_file_and_the_variable_before_it() {
    for (table, (lower, lower_text), (higher, text)) in [
        (TEXTS, (json!("low"), "low"), (json!("high"), " high\n")),
        (SWITCHES, (json!(true), "T"), (json!(false), "0")),
        (COUNTS, (json!(7), "7"), (json!(8), "+8")),
        (NUMBERS, (json!(0.5), "0.5"), (json!(2.5), "25e-1")),
    ] {
        for row in table.split(", ") {
            let (key, names) = row.split_once(' ').unwrap();
            let file = json!({"cloudProviderBackoff": true, key: lower});
            let mut earlier = Vec::new();
            for name in names.split(' ') {
                assert_eq!(shown(key, &file, &[(name, " ")]), (lower.clone(), "file".into()));
                assert_eq!(shown(key, &file, &[(name, text)]), (higher.clone(), name.into()));
                let both = [&earlier[..], &[(name, text)]].concat();
                assert_eq!(shown(key, &file, &both), (higher.clone(), name.into()));
                assert_eq!(read(&file, &[(name, "x")]).1.errors(), usize::from(table != TEXTS));
                earlier.push((name, lower_text));
            }
        }
    }
}

#[test]
fn secrets_are_read_and_never_shown() {
    for (key, name) in [
        (Key::ClientSecret, "ARM_CLIENT_SECRET"),
        (Key::CertificatePassword, "ARM_CLIENT_CERT_PASSWORD"),
    ] {
        let file = json!({key.name(): "old"});
        assert_eq!(
            shown(key.name(), &file, &[(name, "hunter2")]),
            (json!("********"), name.into())
        );
        let (config, _) = read(file, &[(name, "hunter2")]);
        assert_eq!(config.text(key), "hunter2");
        assert!(!format!("{config:?}").contains("hunter2"));
    }
}

#[test]
fn a_legacy_key_outranks_its_successor_but_no_variable() {
    for (key, legacy, name, [current, old]) in [
        (
            "useFederatedWorkloadIdentityExtension",
            "useWorkloadIdentityExtension",
            "ARM_USE_FEDERATED_WORKLOAD_IDENTITY_EXTENSION",
            [json!(true), json!(false)],
        ),
        (
            "enableVmssFlexNodes",
            "enableVmssFlex",
            "AZURE_ENABLE_VMSS_FLEX_NODES",
            [json!(true), json!(false)],
        ),
        (
            "vmssCacheTTLInSeconds",
            "vmssCacheTTL",
            "AZURE_VMSS_CACHE_TTL_IN_SECONDS",
            [json!(1), json!(0)],
        ),
        (
            "vmssVirtualMachinesCacheTTLInSeconds",
            "vmssVmsCacheTTL",
            "AZURE_VMSS_VMS_CACHE_TTL_IN_SECONDS",
            [json!(1), json!(0)],
        ),
    ] {
        let file = json!({key: current, legacy: old});
        assert_eq!(shown(key, &file, &[]).0, old);
        assert_eq!(shown(key, &file, &[(name, "1")]).0, current);
        assert_eq!(shown(key, json!({key: current, legacy: null}), &[]).0, current);
    }
}

#[test]
fn keys_are_read_in_any_case_and_the_last_wins() {
    assert_eq!(
        shown("tenantId", r#"{"tenantid": "a", "TENANTID": "b", "tenantID": null}"#, &[]).0,
        "b"
    );
}

#[test]
fn defaults_fill_what_is_absent_or_zero() {
    let value = |key, file, variables| shown(key, file, variables).0;
    for (key, default) in [
        ("vmType", json!("vmss")),
        ("cloudProviderBackoff", json!(false)),
        ("cloudProviderBackoffRetries", json!(6)),
        ("cloudProviderBackoffExponent", json!(1.5)),
        ("cloudProviderBackoffDuration", json!(5)),
        ("cloudProviderBackoffJitter", json!(1.0)),
        ("cloudProviderRateLimitQPSWrite", json!(1.0)),
        ("cloudProviderRateLimitBucketWrite", json!(5)),
        ("enableLabelPredictionsOnTemplate", json!(true)),
    ] {
        assert_eq!(shown(key, "{}", &[]), (default, "default".into()));
    }
    assert_eq!(
        value(
            "maxDeploymentsCount",
            json!({"maxDeploymentsCount": 3}),
            &[("AZURE_MAX_DEPLOYMENT_COUNT", "0")]
        ),
        10
    );
    assert_eq!(
        value("cloudProviderRateLimitQPSWrite", json!({}), &[("RATE_LIMIT_READ_QPS", "4")]),
        4.0
    );
    assert_eq!(value("cloudProviderBackoffRetries", json!({}), &[("BACKOFF_RETRIES", "x")]), 6);
}

#[test]
fn a_client_inherits_what_its_own_limit_leaves_at_zero() {
    let file = json!({
        "cloudProviderRateLimit": true, "cloudProviderRateLimitQPS": 3,
        "interfaceRateLimit": {"cloudProviderRateLimitQPS": 9},
        "virtualMachineRateLimit": {"cloudProviderRateLimit": true, "cloudProviderRateLimitQPS": 9},
    });
    let limit = |key| {
        let (limit, _) = shown(key, &file, &[]);
        let parts = ["", "QPS", "Bucket", "QPSWrite", "BucketWrite"];
        Value::from_iter(parts.map(|part| limit[format!("cloudProviderRateLimit{part}")].clone()))
    };
    assert_eq!(limit("loadBalancerRateLimit"), json!([true, 3.0, 5, 3.0, 5]));
    assert_eq!(limit("interfaceRateLimit"), json!([false, 0.0, 0, 0.0, 0]));
    assert_eq!(limit("virtualMachineRateLimit"), json!([true, 9.0, 5, 3.0, 5]));
    assert_eq!(limit("attachDetachDiskRateLimit"), json!([true, 0.0, 0, 6.0, 10]));
}
