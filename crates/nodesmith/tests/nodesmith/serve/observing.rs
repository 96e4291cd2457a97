//! The log and the metrics.

use serde_json::json;

use super::{Response, Server, example_json, one_input};

#[test]
fn the_log_has_a_line_for_each_request_and_none_of_its_text() {
    let (server, mut pool) = (Server::start(""), example_json("aks/agentbaker.json"));
    pool["AgentPoolProfile"]["distro"] = "hush-1".into();
    server.post("/getnodebootstrapdata?key=hush-2", &pool);
    server.post("/v1/check", json!({"inputs": "hush-3"}));
    Response::read(server.begin("HUSH-4 /hush-5", "authorization: Bearer hush-6\r\n"));
    server.logged("other");
    let line = server.logged("/getnodebootstrapdata");
    assert_eq!([&line["status"], &line["rules"]], [&json!(400), &json!(["invalid-value"])]);
    assert_eq!(server.log().lines().count(), 4);
    assert!(!server.log().to_lowercase().contains("hush"));
}

#[test]
fn metrics_count_requests_by_route_and_status() {
    let server = Server::start("");
    for review in super::admission::sample_reviews() {
        server.post("/v1/admit", review);
    }
    server.post("/v1/render", one_input(""));
    server.get("/a");
    server.get("/b");
    let metrics = server.get("/metrics").body;
    for line in [
        r#"nodesmith_requests_total{route="/v1/render",status="422"} 1"#,
        r#"nodesmith_requests_total{route="other",status="404"} 2"#,
        r#"nodesmith_request_duration_seconds_bucket{route="/v1/admit",le="+Inf"} 2"#,
        r#"nodesmith_admissions_total{allowed="false"} 1"#,
        "nodesmith_working_requests 0",
    ] {
        assert!(metrics.lines().any(|it| it == line), "{line} is not in {metrics}");
    }
}
