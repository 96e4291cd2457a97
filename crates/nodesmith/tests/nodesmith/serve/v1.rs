//! `/v1/render`, `/v1/check` and the OpenAPI document.

use std::process::Command;

use nodesmith_testbed::run;
use serde_json::{Value, json};

use super::{Server, example, example_json, one_input, printed};

fn file(path: &str) -> Value {
    json!({"name": path, "content": example(path)})
}

/// For each format, a request and the arguments that mean the same.
fn requests() -> Vec<(Value, String)> {
    let cases = [
        ("eks/eksctl.yaml", Some("eks/cluster.json"), None),
        ("eks/karpenter.yaml", Some("eks/cluster.json"), Some("m7i.xlarge")),
        ("aks/karpenter.yaml", Some("aks/cluster.json"), Some("Standard_D4s_v5")),
        ("aks/agentbaker.json", None, None),
        ("aks/agentbaker-windows.json", None, None),
        ("aks/aksnodeconfig.json", None, None),
    ];
    let request = |(input, cluster, machine): (&str, Option<&str>, Option<&str>)| {
        let flags = [("--cluster", cluster), ("--machine", machine)];
        let flags = flags.map(|(flag, value)| value.map(|value| format!(" {flag} {value}")));
        let request =
            json!({"inputs": [file(input)], "cluster": cluster.map(file), "machine": machine});
        (request, format!("{input}{}", String::from_iter(flags.into_iter().flatten())))
    };
    cases.map(request).into()
}

#[test]
fn each_format_gets_what_the_command_line_gives() {
    let server = Server::start("");
    for (request, arguments) in requests() {
        let pools = &server.post("/v1/render", &request).json(200)["pools"];
        assert_eq!(*pools, printed(&format!("render {arguments}"))["pools"]);
        let checked = server.post("/v1/check", &request).json(200);
        assert_eq!(checked, printed(&format!("check {arguments} -o json")));
    }
}

#[test]
fn an_export_comes_beside_its_payload() {
    let mut request = one_input(example("aks/agentbaker.json"));
    request["export"] = "aksnodeconfig".into();
    let export = &Server::start("").post("/v1/render", request).json(200)["pools"][0]["export"];
    assert_eq!(*export, printed("render aks/agentbaker.json -o aksnodeconfig"));
}

#[test]
fn errors_stop_render_and_are_the_result_of_check() {
    let (server, request) =
        (Server::start(""), json!({"inputs": [file("eks/will-not-join.yaml")]}));
    let checked = server.post("/v1/check", &request).json(200);
    assert_eq!(checked, printed("check eks/will-not-join.yaml -o json"));
    let refused = server.post("/v1/render", &request).json(422);
    assert_eq!(refused.get("pools"), None);
    assert!(refused["diagnostics"].as_array().unwrap().contains(&checked["diagnostics"][0]));
}

#[test]
fn a_rule_is_allowed_by_the_request_or_by_the_server() {
    let found = |arguments, allow: &[&str]| {
        let checked =
            Server::start(arguments).post("/v1/check", json!({"inputs": [], "allow": allow}));
        checked.json(200)["diagnostics"].as_array().unwrap().len()
    };
    assert_eq!([found("", &[]), found("", &["no-pool"]), found("--allow no-pool", &[])], [1, 0, 0]);
}

#[test]
fn a_faulty_envelope_gets_400() {
    let server = Server::start("");
    for (request, words) in [
        (json!({}), "missing field `inputs`"),
        (json!({"inputs": [], "poll": "a"}), "unknown field `poll`"),
        (json!({"inputs": [], "aksScripts": "."}), "unknown field `aksScripts`"),
        (json!({"inputs": [], "allow": ["no-pol"]}), "did you mean `no-pool`?"),
        (json!({"inputs": [], "allow": ["syntax"]}), "cannot be allowed"),
        (json!({"inputs": [], "kubernetesVersion": "new"}), "`new`"),
        (json!({"inputs": [{"name": "n".repeat(256), "content": ""}]}), "`inputs[0].name`"),
        (json!({"inputs": ["token: abcdef.0123456789abcdef"]}), "********"),
    ] {
        server.post("/v1/render", request).refuses(400, words);
    }
}

#[test]
fn a_name_is_not_a_path_and_no_project_file_applies() {
    let server = Server::start("");
    server.folder.write("pool.json", 0o644, example("aks/agentbaker.json"));
    server.folder.write("nodesmith.toml", 0o644, "allow = ['no-pool']");
    let request = json!({"inputs": [{"name": "pool.json", "content": ""}]});
    assert_eq!(server.post("/v1/render", request).json(422)["diagnostics"][0]["code"], "no-pool");
}

#[test]
fn every_reference_in_the_document_leads_somewhere() {
    let response = Server::start("").get("/openapi.json");
    let references = response.body.split("\"$ref\":\"#").skip(1);
    let references: Vec<_> = references.map(|rest| rest.split('"').next().unwrap()).collect();
    let document = response.json(200);
    assert!(references.contains(&"/components/schemas/Diagnostic"));
    assert!(references.iter().all(|reference| document.pointer(reference).is_some()));
}

#[test]
#[ignore = "needs schemathesis"]
fn schemathesis_finds_no_5xx_and_no_answer_outside_the_document() {
    let server = Server::start("");
    // Generated text is hardly ever a pool, so real requests show it the other answers.
    let mut files: Vec<_> = requests().into_iter().map(|(request, _)| request).collect();
    files.push(json!({"inputs": [file("eks/will-not-join.yaml")]}));
    files.push(json!({"inputs": [file("aks/agentbaker.json")], "export": "terraform"}));
    let pool = example_json("aks/agentbaker.json");
    let query = json!({"SIGConfig": pool["SIGConfig"], "Distro": "aks-flatcar-gen2"});
    let mut document = server.get("/openapi.json").json(200);
    for (path, bodies) in [
        ("/v1/render", files.clone()),
        ("/v1/check", files),
        ("/v1/admit", super::admission::sample_reviews()),
        ("/getnodebootstrapdata", vec![pool]),
        ("/getlatestsigimageconfig", vec![query.clone()]),
        ("/getdistrosigimageconfig", vec![query]),
    ] {
        let examples =
            bodies.iter().enumerate().map(|(n, it)| (n.to_string(), json!({"value": it})));
        document["paths"][path]["post"]["requestBody"]["content"]["application/json"]["examples"] =
            examples.collect();
    }
    server.folder.write("openapi.json", 0o644, document.to_string());
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,\
                  response_headers_conformance,response_schema_conformance,unsupported_method";
    let mut command = Command::new("schemathesis");
    command.current_dir(server.folder.path("")).env("NO_PROXY", "127.0.0.1");
    command.args(["run", "openapi.json", "--url", &format!("http://{}", server.address)]);
    command.args(["--checks", checks, "--phases", "examples,coverage,fuzzing", "--mode", "all"]);
    run(command.args(["--seed", "1", "--max-examples", "40", "--generation-database", "none"]), "");
    let metrics = server.get("/metrics").body;
    assert!(metrics.contains(r#"{route="/v1/render",status="200"}"#), "{metrics}");
}
