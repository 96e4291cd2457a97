//! Windows nodes, with stand-ins for AgentBaker's templates.

use nodesmith_aks::Scripts;
use nodesmith_model::Request;
use nodesmith_testbed::generate::{awkward_text, samples};
use nodesmith_testbed::{Stubs, consumers};
use serde_json::{Value, json};

use crate::support::*;

const SETUP: &str = r#"$group = "{{GetVariable "resourceGroup"}}"
$keys = @( {{GetSshPublicKeysPowerShell}} )
$dual = {{if IsIPv6DualStackFeatureEnabled}}$true{{else}}$false{{end}}
PREPROVISION_EXTENSION
$stream = [IO.MemoryStream]::new([Convert]::FromBase64String("{{GetKubernetesWindowsAgentFunctions}}"))
$entry = [IO.Compression.ZipArchive]::new($stream).GetEntry('windows/sendlogs.ps1')
$logs = [IO.StreamReader]::new($entry.Open()).ReadToEnd()
@($group, $keys[0], $dual, $logs) | ConvertTo-Json -Compress -EscapeHandling EscapeNonAscii
"#;

pub(crate) fn templates() -> Scripts {
    scripts(|path| match path.strip_prefix("windows/")? {
        "kuberneteswindowssetup.ps1.template" => Some(SETUP.into()),
        "csecmd.ps1" => Some(
            "run \\\"\n{{ GetParameter \"encodedServicePrincipalClientSecret\" }}\n\\\"".into(),
        ),
        helper => Some(format!("# {helper}")),
    })
}

fn with(patch: Value) -> Value {
    patched(example("agentbaker-windows"), patch)
}

#[test]
fn without_templates_there_are_variables_and_a_warning() {
    let patch = json!({
        "AgentPoolProfile": {"customKubeletConfig": {"containerLogMaxSizeMB": 20}},
        "KubeletConfig": {"--resolv-conf": "\"\"\"\"", "--dynamic-config-dir": "c:\\k"},
    });
    let outcome = run(&with(patch));
    assert_eq!(outcome.faults(), ["warning missing-fact Windows"]);
    let payload = json!(outcome.payload());
    assert_has(&payload, json!({"customData": null, "cse": null, "mode": "windows"}));
    let expected = json!({
        "KubeproxyConfigArgs": ["--metrics-bind-address=0.0.0.0:10249"],
        "KubeproxyFeatureGates": ["WinDSR=true", "WinOverlay=false"],
        "HNSRemediatorIntervalInMinutes": 0, "sshEnabled": true, "UseInstanceMetadata": "true",
        "VNetCIDR": "10.224.0.0/12", "MasterFQDNPrefix": "shop",
    });
    assert_has(&payload["variables"], expected);
    let flags = payload["variables"]["KubeletConfigArgs"].as_array().unwrap();
    for flag in [r"--cert-dir=c:\k\pki", "--container-log-max-size=20Mi", "--resolv-conf="] {
        assert!(flags.contains(&json!(flag)), "{flag}");
    }
    assert!(!payload.to_string().contains("dynamic-config-dir"));
}

#[test]
fn settings_of_linux_are_reported() {
    let patch = in_pool(json!({"customKubeletConfig": {"cpuManagerPolicy": "static"}}));
    let outcome = run_with(&with(patch).to_string(), &Request::default(), Some(&templates()));
    assert_eq!(outcome.faults(), ["warning ineffective-setting static"]);
    assert_eq!(outcome.payload().cse.as_deref(), Some("run \" bXNp \""));
}

#[test]
#[ignore = "needs PowerShell"]
fn any_text_reaches_powershell_unchanged() {
    let texts: Vec<_> =
        samples(awkward_text(), 150).iter().map(|text| format!("<{text}>")).collect();
    let (stubs, templates) = (Stubs::default(), templates());
    let scripts = texts.iter().map(|text| {
        let keys = json!({"linuxProfile": {"ssh": {"publicKeys": [{"keyData": text}]}}});
        let input = patched(with(json!({"ResourceGroupName": text})), in_properties(keys));
        run_with(&input.to_string(), &Request::default(), Some(&templates)).custom_data()
    });
    let script: String = scripts.collect();
    assert!(script.is_ascii());
    stubs.write("setup.ps1", 0o644, script);
    let mut command = consumers::powershell(&format!("& '{}'", stubs.path("setup.ps1").display()));
    let printed = nodesmith_testbed::run(&mut command, "");
    let received: Vec<Value> =
        printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let expected: Vec<_> =
        texts.iter().map(|text| json!([text, text, false, "# sendlogs.ps1"])).collect();
    assert_eq!(received, expected);
}
