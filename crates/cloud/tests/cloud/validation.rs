//! Each reason for which the autoscaler refuses a configuration.

use serde_json::{Value, json};

use crate::read;

/// The messages for a sound file with some keys replaced.
fn faults(changes: Value, variables: &[(&str, &str)]) -> Vec<String> {
    let mut file =
        json!({"resourceGroup": "g", "subscriptionId": "s", "tenantId": "t", "aadClientId": "c"});
    file.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let (config, mut report) = read(file, variables);
    config.validate(&mut report);
    assert!(report.diagnostics().iter().all(|fault| fault.help.is_some()));
    report.diagnostics().iter().map(|fault| fault.message.clone()).collect()
}

#[test]
fn each_mistake_has_one_message() {
    for (changes, message) in [
        (json!({"resourceGroup": ""}), "`resourceGroup` is not set"),
        (json!({"subscriptionId": ""}), "`subscriptionId` is not set"),
        (
            json!({"vmType": "standard", "deploymentParameters": {"a": 1}}),
            "`deployment` is not set",
        ),
        (json!({"vmType": "standard", "deployment": "d"}), "`deploymentParameters` is not set"),
        (
            json!({"useManagedIdentityExtension": true, "useWorkloadIdentityExtension": true}),
            "are both turned on",
        ),
        (json!({"vmType": "vmssflex"}), "`vmssflex` is not a supported VM type"),
        (json!({"vmType": ""}), "`` is not a supported VM type"),
        (json!({"tenantId": "", "authMethod": "cli"}), "`tenantId` is not set"),
        (json!({"aadClientId": ""}), "`aadClientId` is not set"),
        (json!({"aadClientId": "", "authMethod": "principal"}), "`aadClientId` is not set"),
        (json!({"authMethod": "CLI"}), "`CLI` is not a supported authorization method"),
        (json!({"cloudProviderBackoff": true, "cloudProviderBackoffRetries": 0}), "with 0 retries"),
        (json!({"vmssCacheTTL": 1_u64 << 32}), "`vmssCacheTTL` is too large"),
        (json!({"vmssVmsCacheTTL": 1_u64 << 32}), "`vmssVmsCacheTTL` is too large"),
        (json!({"tenantId": 7}), "`tenantId` must be text"),
        (json!({"useInstanceMetadata": "true"}), "must be a boolean"),
        (json!({"resourceGrup": "g"}), "unknown key `resourceGrup`"),
        (json!({"cloudProviderRateLimitQPS": -1}), "has a negative rate"),
    ] {
        let found = faults(changes, &[]);
        assert!(found.len() == 1 && found[0].contains(message), "{message}: {found:?}");
    }
}

#[test]
fn variables_are_parsed_as_go_parses_them() {
    for (name, text, message) in [
        ("ENABLE_BACKOFF", "yes", "`yes` is not a boolean"),
        ("ENABLE_BACKOFF", " true", "` true` is not a boolean"),
        ("AZURE_VMSS_CACHE_TTL", "2147483648", "`2147483648` is not a whole number of 32 bits"),
        ("AZURE_MAX_DEPLOYMENT_COUNT", "1.5", "`1.5` is not a whole number"),
        ("RATE_LIMIT_READ_QPS", "1,5", "`1,5` is not a number"),
    ] {
        assert_eq!(faults(json!({}), &[(name, text)]), [message]);
    }
}

#[test]
fn what_the_autoscaler_accepts_passes() {
    for changes in [
        json!({"vmType": "VMSS", "vmssCacheTTL": u32::MAX, "cloudProviderBackoffRetries": 0}),
        json!({"aadClientId": "", "authMethod": "cli"}),
        json!({"tenantId": "", "aadClientId": "", "authMethod": "any", "useManagedIdentityExtension": true}),
        json!({"tenantId": "", "aadClientId": "", "useFederatedWorkloadIdentityExtension": true}),
    ] {
        assert_eq!(faults(changes, &[("AZURE_MAX_DEPLOYMENT_COUNT", "2147483648")]), [""; 0]);
    }
}

#[test]
fn all_problems_are_reported_at_once() {
    let changes = json!({"resourceGroup": "", "tenantId": "", "vmType": "x"});
    assert_eq!(faults(changes, &[("ENABLE_BACKOFF", "on")]).len(), 4);
}
