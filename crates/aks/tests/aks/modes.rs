//! How each Linux mode delivers the same variables.

use std::hash::{DefaultHasher, Hash, Hasher};

use nodesmith_formats::base64;
use nodesmith_model::{Purpose, Request};
use nodesmith_testbed::consumers;
use serde_json::{Value, json};

use crate::linux_node::{HOME, LinuxNode};
use crate::support::*;

fn nbc_command(patch: Value) -> Outcome {
    let mode =
        json!({"EnableScriptlessNBCCSECmd": true, "EnabledFeatures": {"B": "$(two)", "A": "1"}});
    run(&patched(patched(everything(), mode), patch))
}

/// Each file of an Ignition configuration, with its mode and content.
fn ignition_files(config: &Value) -> Value {
    let files = config["storage"]["files"].as_array().unwrap().iter().map(|file| {
        let source =
            file["contents"]["source"].as_str().unwrap().strip_prefix("data:;base64,").unwrap();
        let content = inflated(&base64::decode(source).unwrap());
        (file["path"].as_str().unwrap().to_owned(), json!([file["mode"], content]))
    });
    Value::Object(files.collect())
}

fn stand_in(path: &str) -> Option<String> {
    let name = path.strip_prefix("parts/linux/cloud-init/artifacts/")?;
    Some(format!(
        "#!/bin/bash\r\n# comment\r\n{name}{{{{if IsMariner}}}} on Azure Linux{{{{end}}}}\r\n"
    ))
}

fn classic(patch: Value, content: impl Fn(&str) -> Option<String>) -> Outcome {
    let input = patched(example("agentbaker-classic"), patch).to_string();
    run_with(&input, &Request::default(), Some(&scripts(content)))
}

#[test]
#[ignore = "needs bash and shellcheck"]
fn the_command_waits_for_cloud_init_and_hands_over_every_variable() {
    let (outcome, node) = (run(&everything()), LinuxNode::new());
    let command = outcome.payload().cse.as_ref().unwrap();
    assert!(!command.contains('\n'));
    consumers::shellcheck(command);
    node.0.program(&format!("{HOME}/init-aks-cloud.sh"), "echo \"$LOCATION\"");
    assert_eq!(node.provision(command), outcome.environment());
    assert!(node.was_called("cloud-init status --wait"));
    assert_eq!(node.read("/var/log/azure/cluster-provision.log"), "westeurope\n");

    let check = "handleCloudInitStatus() { return 7; }";
    node.0.write(&format!("{HOME}/cloud-init-status-check.sh"), 0o644, check);
    assert_eq!(node.output("/bin/sh", command).status.code(), Some(7));
    assert!(!node.0.path("environment").exists());
}

#[test]
#[ignore = "needs cloud-init"]
fn cloud_init_takes_scriptless_and_classic_custom_data() {
    let outcomes = [run(&everything()), classic(json!({}), stand_in)];
    let parts =
        consumers::cloud_init(&outcomes.map(|it| it.payload().custom_data.clone().unwrap()));
    let [scriptless, classic] =
        [0, 1].map(|index| parts[index][0].document["write_files"].as_array().unwrap());
    assert_eq!(scriptless.len(), 1);
    assert_has(
        &scriptless[0],
        json!({"path": format!("{HOME}/scriptless-cse-overrides.txt"), "permissions": "0644"}),
    );

    assert_eq!(classic.len(), 12);
    let helpers =
        classic.iter().find(|file| file["path"] == format!("{HOME}/provision_source_distro.sh"));
    let content = "#!/bin/bash\nmariner/cse_helpers_mariner.sh on Azure Linux\n";
    assert_has(helpers.unwrap(), json!({"permissions": "0744", "content": content}));
    consumers::shellcheck(parts[0][0].document["bootcmd"][0][2].as_str().unwrap());
}

#[test]
fn classic_custom_data_names_what_it_lacks() {
    let outcome =
        classic(json!({}), |path| stand_in(path).filter(|_| !path.ends_with("cse_main.sh")));
    let messages: Vec<_> =
        outcome.report.diagnostics().iter().map(|it| it.message.as_str()).collect();
    assert_eq!(messages, ["the scripts lack `parts/linux/cloud-init/artifacts/cse_main.sh`"]);

    let request = Request { purpose: Purpose::Check, ..Request::default() };
    let checked = run_with(&example("agentbaker-classic").to_string(), &request, None);
    assert!(checked.faults().is_empty() && checked.report.all_unchecked().count() == 1);
}

#[test]
fn an_image_of_ones_own_keeps_its_start_script() {
    let custom_data =
        classic(in_pool(json!({"distro": "CustomizedImage"})), stand_in).custom_data();
    assert!(custom_data.contains("cse_main.sh") && !custom_data.contains("cse_start.sh"));
}

/// Bytes that do not compress.
fn noise(length: usize) -> Vec<u8> {
    let word = |index: usize| {
        let mut hasher = DefaultHasher::new();
        index.hash(&mut hasher);
        hasher.finish().to_le_bytes()
    };
    (0..).flat_map(word).take(length).collect()
}

#[test]
fn oversized_custom_data_is_refused() {
    let large = |path: &str| path.ends_with("cse_main.sh").then(|| base64::encode(noise(55_000)));
    let content = |path: &str| large(path).or_else(|| stand_in(path));
    assert!(classic(json!({}), content).faults().is_empty());
    let flatcar = json!({"OSSKU": "Flatcar", "AgentPoolProfile": {"distro": "aks-flatcar-gen2"}});
    assert_eq!(classic(flatcar, content).faults(), ["error payload-size batch"]);
}

#[test]
fn flatcar_gets_ignition_and_does_not_wait_for_cloud_init() {
    let outcome = run(&example("agentbaker-flatcar"));
    assert!(outcome.faults().is_empty());
    let config: Value = serde_json::from_str(&outcome.custom_data()).unwrap();
    assert_eq!(config["ignition"]["version"], "3.4.0");
    assert_eq!(ignition_files(&config)[format!("{HOME}/scriptless-cse-overrides.txt")][0], 0o644);
    assert!(!outcome.payload().cse.as_ref().unwrap().contains("cloud-init"));

    let outcome = nbc_command(in_pool(json!({"distro": "aks-acl-gen2-tl"})));
    let config: Value = serde_json::from_str(&outcome.custom_data()).unwrap();
    assert_eq!(
        config["systemd"]["units"],
        json!([{"name": "aks-node-controller.service", "enabled": true}])
    );
    let link = "/etc/systemd/system/basic.target.wants/aks-node-controller.service";
    assert_eq!(config["storage"]["links"][0]["path"], link);
    let files = ignition_files(&config);
    assert_eq!(files[format!("{HOME}/enabled_features.sh")], json!([0o600, "A=1\nB=$(two)\n"]));
    assert_eq!(files[format!("{HOME}/aks-node-controller-nbc-cmd.sh")][0], 0o600);
}

#[test]
#[ignore = "needs bash, cloud-init and shellcheck"]
fn the_boothook_leaves_the_command_for_the_controller_once() {
    let (outcome, node) = (nbc_command(json!({})), LinuxNode::new());
    let part = consumers::cloud_init(&[outcome.custom_data()]).remove(0).remove(0);
    assert_eq!(part.content_type, "text/cloud-boothook");
    let script = part.text.strip_prefix("#cloud-boothook\n").unwrap();
    consumers::shellcheck(script);
    node.run("bash", script);
    node.run("/bin/sh", outcome.payload().cse.as_ref().unwrap());
    assert!(
        node.was_called("start --no-block aks-node-controller.service")
            && node.was_called("provision-wait")
    );
    assert_eq!(node.read(&format!("{HOME}/enabled_features.sh")), "A=1\nB=$(two)\n");

    let command = format!("{HOME}/aks-node-controller-nbc-cmd.sh");
    assert_eq!(node.mode(&command), 0o600);
    let environment = node.provision(&node.read(&command));
    assert_eq!(environment, outcome.environment());
    assert_eq!(environment["SKIP_WAAGENT_HOLD"], "true");
    assert!(!node.was_called("cloud-init status --wait"));

    let rebooted = LinuxNode::new();
    rebooted.0.write(&format!("{HOME}/provision.complete"), 0o600, "");
    rebooted.run("bash", script);
    assert!(!rebooted.0.path(&command).exists());
}

#[test]
#[ignore = "needs bash"]
fn the_command_moves_to_the_cse_when_asked_or_too_large() {
    let large =
        json!({"CustomCATrustConfig": {"customCATrustCerts": [base64::encode(noise(50_000))]}});
    for patch in [json!({"ScriptlessCSEProvisionMode": true}), large] {
        let (outcome, node) = (nbc_command(patch), LinuxNode::new());
        node.run("bash", &outcome.custom_data());
        let command = format!("{HOME}/aks-node-controller-nbc-cmd.sh");
        assert!(!node.0.path(&command).exists());

        let cse = outcome.payload().cse.as_ref().unwrap();
        let (packed, rest) = cse.strip_prefix("echo '").unwrap().split_once('\'').unwrap();
        assert!(rest.starts_with(" | base64 -d | gzip -d > /opt/azure/containers/boothook.sh && "));
        node.run("bash", &inflated(&base64::decode(packed).unwrap()));
        assert_eq!(node.provision(&node.read(&command)), outcome.environment());
    }
}
