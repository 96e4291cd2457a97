//! aksnodeconfig, read and written.

use nodesmith_aks::to_node_config;
use nodesmith_model::{Origin, Report, Request};
use nodesmith_testbed::consumers;
use serde_json::{Value, json};

use crate::linux_node::{HOME, LinuxNode};
use crate::support::*;

fn with(patch: Value) -> Value {
    patched(example("aksnodeconfig"), patch)
}

fn in_file(fields: Value) -> Value {
    json!({"kubelet_config": {"kubelet_config_file_config": fields}})
}

/// The aksnodeconfig for an input, and the messages about it.
pub(crate) fn converted(input: &Value) -> (Value, Vec<String>) {
    let mut report = Report::default();
    let node = run(input).node.unwrap();
    let (_, document) = to_node_config(&node, &Request::default(), &mut report).unwrap();
    (document, report.diagnostics().iter().map(|it| it.message.clone()).collect())
}

#[test]
fn the_controllers_variables_are_foretold() {
    let outcome = run(&with(in_file(
        json!({"serverTLSBootstrap": true, "read_only_port": 0, "event_record_qps": "0"}),
    )));
    assert!(outcome.report.diagnostics().is_empty());
    assert_eq!(json!(outcome.payload().variables), json!(outcome.environment()));
    let variables = decoded(outcome.environment());
    let expected = json!({
        "ADMINUSER": "azureuser", "CLOUDPROVIDER_BACKOFF_RETRIES": "6", "ENABLE_UNATTENDED_UPGRADES": "false",
        "ENABLE_KUBELET_SERVING_CERTIFICATE_ROTATION": "true", "LOAD_BALANCER_SKU": "standard",
        "MAXIMUM_LOADBALANCER_RULE_COUNT": "148", "NETWORK_PLUGIN": "none", "MCR_REPOSITORY_BASE": null,
    });
    assert_has(&variables, expected);
    let file = json!({"clusterDNS": ["10.0.0.10"], "eventRecordQPS": 0, "readOnlyPort": null, "maxPods": 110});
    assert_has(&variables["KUBELET_CONFIG_FILE_CONTENT"], file);
    assert!(
        variables["CONTAINERD_CONFIG_CONTENT"]["plugins"]["io.containerd.cri.v1.images"]
            .is_object()
    );
}

#[test]
fn camel_case_and_enum_numbers_mean_the_same() {
    let respelt = with(
        json!({"vm_size": null, "vmSize": "Standard_D4s_v5", "network_config": {"network_plugin": 1}}),
    );
    assert_eq!(variables(&respelt), variables(&example("aksnodeconfig")));
}

#[test]
fn a_whole_number_gives_the_same_bytes_with_a_point() {
    let with_point = with(in_file(json!({"max_pods": 110.0})));
    assert_eq!(run(&with_point).payload(), run(&example("aksnodeconfig")).payload());
}

fn swap(patch: Value) -> Value {
    let settings = json!({"enable_swap_config": true, "swap_file_size": 512});
    patched(json!({"custom_linux_os_config": settings}), patch)
}

#[test]
fn a_kubelet_tolerates_swap_by_its_file_or_its_flag() {
    let flag = json!({"kubelet_config": {"kubelet_flags": {"--fail-swap-on": "false"}}});
    for patch in [flag, in_file(json!({"fail_swap_on": false}))] {
        assert_eq!(run(&with(swap(patch))).faults(), [""; 0]);
    }
}

#[test]
fn each_mistake_is_reported_once_where_it_is() {
    #[rustfmt::skip]
    let mistakes = [
        (json!({"version": "v2"}), "error invalid-value v2"),
        (json!({"cluster_config": {"location": null}}), "error missing-field cluster_config"),
        (json!({"cluster_config": {"vm_type": "vmss"}}), "warning ineffective-setting vmss"),
        (json!({"custom_cloud_config": {"repo_depot_endpoint": "d"}}), "warning conflicting-settings d"),
        (json!({"vm_sizes": "x"}), "warning unknown-field vm_sizes"),
        (json!({"http_proxy_config": {"http_proxy": "http://a:$b@c"}}), "error unsafe-text http://a:$b@c"),
        (json!({"is_kata": true, "enable_artifact_streaming": true}), "error aks-controller-conflict true"),
        (in_file(json!({"serverTlsBootstrap": true})), "warning unknown-field serverTlsBootstrap"),
        (in_file(json!({"maxPods": 30})), "error duplicate max_pods"),
        (json!({"api_server_config": {"api_server_name": "shop.example.com:443"}}), "error invalid-value shop.example.com:443"),
        (json!({"kubernetes_ca_cert": "-----BEGIN"}), "error invalid-value -----BEGIN"),
        (swap(json!({})), "error conflicting-settings true"),
        (swap(in_file(json!({"fail_swap_on": true}))), "error conflicting-settings true"),
        (in_file(json!({"kind": null})), "error missing-field true"),
    ];
    for (patch, expected) in mistakes {
        assert_eq!(run(&with(patch.clone())).faults(), [expected], "{patch}");
    }
}

#[test]
#[ignore = "needs bash and cloud-init"]
fn the_node_gets_the_document_with_the_requests_version() {
    let input = with(json!({"added_later": "é $(x)"}));
    let request = Request {
        kubernetes: Some(Origin::default().of("1.34.1".parse().unwrap())),
        ..Request::default()
    };
    let outcome = run_with(&input.to_string(), &request, None);
    let parts = consumers::cloud_init(&[outcome.custom_data()]).remove(0);
    let types: Vec<_> = parts.iter().map(|part| part.content_type.as_str()).collect();
    assert_eq!(types, ["text/cloud-boothook", "text/cloud-config"]);

    let node = LinuxNode::new();
    node.run("bash", &parts[0].text);
    let path = format!("{HOME}/aks-node-controller-config.json");
    let delivered: Value = serde_json::from_str(&node.read(&path)).unwrap();
    assert_eq!(delivered, patched(input, json!({"kubernetes_version": "1.34.1"})));
    assert_eq!(node.mode(&path), 0o600);
    assert!(node.was_called("aks-node-controller.service"));
}

#[test]
fn the_label_or_the_image_chooses_ignition() {
    let labelled = with(
        json!({"kubelet_config": {"kubelet_node_labels": {"kubernetes.azure.com/os-sku": "Flatcar"}}}),
    );
    assert!(run(&labelled).custom_data().starts_with("{\"ignition\""));
    let image = Origin::default().of("/galleries/g/images/aclgen2TL/versions/1.2.3".into());
    let request = Request { image: Some(image), ..Request::default() };
    assert!(
        run_with(&with(json!({})).to_string(), &request, None)
            .custom_data()
            .starts_with("{\"ignition\"")
    );
}

#[test]
fn a_converted_pool_gets_the_same_variables() {
    let by_flags = json!({"ContainerdVersion": "2.1.4", "KubeletConfig": {"--rotate-server-certificates": "true"}});
    for input in [everything(), plain(by_flags)] {
        let (document, messages) = converted(&input);
        assert_eq!(messages, [""; 0]);
        assert_eq!(run(&document).faults(), [""; 0]);
        let controllers_own = json!({
            "SKIP_WAAGENT_HOLD": null, "BLOCK_OUTBOUND_NETWORK": null, "MCR_REPOSITORY_BASE": null,
            "HYPERKUBE_URL": null, "INIT_AKS_CLOUD_FILEPATH": null, "PROVISION_OUTPUT": null,
            "REPO_DEPOT_ENDPOINT": null, "LOAD_BALANCER_SKU": null, "CLOUDPROVIDER_BACKOFF_MODE": null,
        });
        let [mut before, after] =
            [&input, &document].map(|it| patched(variables(it), controllers_own.clone()));
        if let Some(file) = before["KUBELET_CONFIG_FILE_CONTENT"].as_object_mut() {
            // The controller leaves out these two, which are the kubelet's defaults.
            file.remove("readOnlyPort");
            file["authentication"].as_object_mut().unwrap().remove("anonymous");
        }
        assert_has(&after, before);
    }
}

#[test]
fn what_the_format_cannot_hold_is_moved_or_reported() {
    let patch = json!({"EnableKubeletConfigFile": true, "KubeletConfig": {"--authentication-token-webhook": "false"}});
    let (document, _) = converted(&plain(patch));
    assert_eq!(
        document["kubelet_config"]["kubelet_flags"]["--authentication-token-webhook"],
        "false"
    );
    let (_, messages) = converted(&plain(json!({"OutboundType": "block"})));
    assert_eq!(messages, ["aksnodeconfig has no way to say that the node has no way out"]);
}
