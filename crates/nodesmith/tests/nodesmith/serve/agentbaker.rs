//! AgentBaker's API.

use nodesmith_testbed::Stubs;
use serde_json::{Value, json};

use super::{Server, example, example_json, printed};

const BOOTSTRAP: &str = "/getnodebootstrapdata";
const LATEST: &str = "/getlatestsigimageconfig";
const ALL: &str = "/getdistrosigimageconfig";

fn with(pointer: &str, value: impl Into<Value>) -> Value {
    let mut request = example_json("aks/agentbaker.json");
    *request.pointer_mut(pointer).unwrap() = value.into();
    request
}

fn query(distro: &str) -> Value {
    let galleries = &example_json("aks/agentbaker.json")["SIGConfig"];
    json!({"SIGConfig": galleries, "Region": "westeurope", "TenantID": "", "Distro": distro})
}

#[test]
fn a_pool_gets_what_render_gives() {
    let server = Server::start("");
    for name in ["agentbaker", "agentbaker-flatcar", "agentbaker-nbc-cmd"] {
        let response = server.post(BOOTSTRAP, example(&format!("aks/{name}.json")));
        assert_eq!(response.header("content-type"), Some("text/plain; charset=utf-8"));
        let (got, rendered) = (response.json(200), printed(&format!("render aks/{name}.json")));
        let pool = &rendered["pools"][0];
        assert_eq!([&got["CustomData"], &got["CSE"]], [&pool["customData"], &pool["cse"]]);
    }
}

#[test]
fn the_image_is_in_a_gallery_in_the_marketplace_too_or_the_users_own() {
    let server = Server::start("");
    let images = |distro: &str| {
        let got = server.post(BOOTSTRAP, with("/AgentPoolProfile/distro", distro)).json(200);
        ["OSImageConfig", "SigImageConfig"].map(|key| got.get(key).unwrap().clone())
    };
    let latest = |distro| server.post(LATEST, query(distro)).json(200);
    let [newer, older] = ["aks-ubuntu-containerd-24.04-gen2", "aks-ubuntu-containerd-22.04-gen2"];
    assert_eq!(images(newer), [Value::Null, latest(newer)]);
    let marketplace = json!({
        "imageOffer": "aks", "imageSku": older,
        "imagePublisher": "microsoft-aks", "imageVersion": "2025.06.02",
    });
    assert_eq!(images(older), [marketplace, latest(older)]);
    assert_eq!(images("CustomizedImage"), [Value::Null, Value::Null]);
}

#[test]
fn each_distro_is_in_the_gallery_that_the_request_names() {
    let server = Server::start("");
    let mut request = query("aks-azurelinux-v2-gen2-kata");
    request["SIGConfig"]["galleries"]["AKSAzureLinux"] =
        json!({"galleryName": "Mirror", "resourceGroup": "images"});
    let expected = json!({
        "ResourceGroup": "images", "Gallery": "Mirror", "Definition": "V2katagen2",
        "Version": "202509.05.0", "SubscriptionID": request["SIGConfig"]["subscriptionID"],
    });
    assert_eq!(server.post(LATEST, &request).json(200), expected);
    let all = server.post(ALL, &request).json(200);
    assert_eq!(all["aks-azurelinux-v2-gen2-kata"], expected);
    assert_eq!(all["aks-flatcar-gen2"]["ResourceGroup"], "AKS-Flatcar");
    assert_eq!(all["aks-azurelinux-v3-edgezone"]["Gallery"], "AKSAzureLinuxEdgeZone");
    assert_eq!(all.get("CustomizedImage"), None);
}

#[test]
fn a_request_without_a_cluster_id_gets_the_one_that_agentbaker_derives() {
    let mut request = with("/ContainerService/properties/ClusterID", "");
    request["ContainerService"]["properties"]["hostedMasterProfile"]["dnsPrefix"] = "a".into();
    let got = Server::start("").post(BOOTSTRAP, request).json(200);
    assert!(got["CSE"].as_str().unwrap().contains("aks-agentpool-41704259-nsg"));
}

#[test]
fn a_faulty_request_gets_400_and_one_line() {
    let server = Server::start("");
    let pages = "/AgentPoolProfile/customLinuxOSConfig/transparentHugePageEnabled";
    for (request, words) in [
        (with("/AgentPoolProfile/distro", "aks-ubuntu-99"), "aks-ubuntu-99"),
        (with("/CloudSpecConfig/cloudName", "Moon\nCloud"), "Azure cloud"),
        (with("/SIGConfig/galleries/AKSWindows", json!({})), "galleries.AKSWindows"),
        (with(pages, "sometimes"), "line 1, column "),
        (example_json("aks/aksnodeconfig.json"), "/v1/render"),
        (example_json("aks/agentbaker-windows.json"), "--aks-scripts"),
        (example_json("aks/agentbaker-classic.json"), "--aks-scripts"),
    ] {
        server.post(BOOTSTRAP, request).refuses(400, words);
    }
    for (distro, words) in [("", "no `Distro`"), ("x", "`x`"), ("CustomizedImage", "no gallery")] {
        server.post(LATEST, query(distro)).refuses(400, words);
    }
    server.post(ALL, "{}").refuses(400, "`SIGConfig` lacks");
    for path in [BOOTSTRAP, LATEST, ALL] {
        for body in ["", "{", "null", "[]", "7", "SIGConfig: {}"] {
            server.post(path, body).refuses(400, "");
        }
    }
}

#[test]
fn wrong_paths_and_methods_are_answered_as_agentbaker_does() {
    let server = Server::start("");
    server.get("/nothing").refuses(404, "404 page not found");
    let [health, wrong, slash] = ["/healthz", BOOTSTRAP, "/healthz/"].map(|path| server.get(path));
    assert_eq!((health.status, health.body.as_str()), (200, ""));
    assert_eq!((wrong.status, wrong.header("allow"), wrong.body.as_str()), (405, Some("POST"), ""));
    assert_eq!((slash.status, slash.header("location")), (301, Some("/healthz")));
}

#[test]
fn a_warning_travels_in_a_header() {
    let mut request = example_json("aks/agentbaker.json");
    request["Enable\"Ünknown"] = true.into();
    let response = Server::start("").post(BOOTSTRAP, request);
    assert_eq!(response.status, 200);
    let warning = response.header("warning").unwrap();
    assert!(warning.starts_with("299 - \"") && warning.contains("Enable\\\"Ünknown"), "{warning}");
}

#[test]
fn a_body_as_windows_saves_it_gives_the_same() {
    let (server, text) = (Server::start(""), example("aks/agentbaker.json"));
    let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<_> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for body in [saved.as_bytes(), &utf16] {
        assert_eq!(server.post_bytes(BOOTSTRAP, body).body, server.post(BOOTSTRAP, &text).body);
    }
}

#[test]
fn the_scripts_are_loaded_at_the_start() {
    let folder = Stubs::default();
    for name in [
        "kuberneteswindowssetup.ps1.template",
        "csecmd.ps1",
        "windowscsehelper.ps1",
        "sendlogs.ps1",
    ] {
        folder.write(&format!("scripts/{name}"), 0o644, "\"{{GetVariable \"location\"}}\"");
    }
    let server = Server::start_in(folder, "--aks-scripts scripts");
    std::fs::remove_dir_all(server.folder.path("scripts")).unwrap();
    let got = server.post(BOOTSTRAP, example("aks/agentbaker-windows.json")).json(200);
    assert!(got["CSE"].as_str().unwrap().contains("westeurope"));
}
