//! Any text comes back unchanged from the real reader of each format.

use std::collections::BTreeMap;
use std::process::Command;

use nodesmith_formats::cloud_config::{CloudConfig, File};
use nodesmith_formats::mime::{self, Part};
use nodesmith_formats::{gzip, powershell, shell, toml};
use nodesmith_testbed::generate::{awkward_text, samples};
use nodesmith_testbed::{consumers, run};
use serde_json::json;

fn texts() -> Vec<String> {
    samples(awkward_text(), 1500)
}

#[test]
#[ignore = "needs bash"]
fn bash_reads_back_every_word() {
    let (refused, carried): (Vec<_>, Vec<_>) = texts().into_iter().partition(|t| t.contains('\0'));
    assert!(refused.iter().all(|text| shell::quote(text).is_err()));
    let line = |text: &String| format!("printf '%s\\0' {}\n", shell::quote(text).unwrap());
    let printed = run(&mut Command::new("bash"), carried.iter().map(line).collect::<String>());
    assert_eq!(printed.split_terminator('\0').collect::<Vec<_>>(), carried);
}

#[test]
#[ignore = "needs PowerShell"]
fn powershell_reads_back_every_string() {
    let texts = texts();
    let literals: Vec<_> = texts.iter().map(|text| powershell::quote(text)).collect();
    let script = format!("@(\n{}\n)", literals.join("\n"));
    assert!(script.is_ascii() && !script.contains('<'));
    let echo =
        "$input | Out-String | Invoke-Expression | ConvertTo-Json -EscapeHandling EscapeNonAscii";
    let printed = run(&mut consumers::powershell(echo), script);
    assert_eq!(serde_json::from_str::<Vec<String>>(&printed).unwrap(), texts);
}

#[test]
#[ignore = "needs cloud-init"]
fn cloud_init_reads_back_every_file_and_command() {
    let texts = texts();
    let config = CloudConfig {
        files: texts.iter().map(|text| File::text("/f", 0o600, text)).collect(),
        commands: texts.iter().map(|text| vec!["echo", text]).collect(),
        ..CloudConfig::default()
    };
    let payload = gzip::compress(config.write().unwrap().as_bytes()).unwrap();
    let document = &consumers::cloud_init(&[payload])[0][0].document;
    for (index, text) in texts.iter().enumerate() {
        let file = json!({"path": "/f", "permissions": "0600", "content": text});
        assert_eq!(document["write_files"][index], file);
        assert_eq!(document["runcmd"][index], json!(["echo", text]));
    }
}

#[test]
#[ignore = "needs cloud-init"]
fn cloud_init_reads_back_every_mime_part() {
    let scripts: Vec<_> = texts().iter().map(|text| format!("#!/bin/bash\n{text}")).collect();
    let parts: Vec<_> = scripts.iter().map(|text| Part::new("text/x-shellscript", text)).collect();
    let found = consumers::cloud_init(&[mime::write(&parts)]).remove(0);
    assert_eq!(found.into_iter().map(|part| part.text).collect::<Vec<_>>(), scripts);
}

#[test]
#[ignore = "needs Python"]
fn another_toml_parser_reads_back_every_key_and_value() {
    let table: BTreeMap<_, _> = texts().into_iter().map(|text| (text.clone(), text)).collect();
    assert_eq!(consumers::toml(&[toml::write(&table).unwrap()]), [json!(table)]);
}
