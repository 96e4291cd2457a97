//! Limits on size, time and concurrency, and shutting down.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;

use nodesmith_formats::{base64, gzip};
use serde_json::{Value, json};

use super::{Response, Server, eventually, example, example_json, length, one_input};

const CHECK: &str = "POST /v1/check";
const SMALL: &str = r#"{"inputs": []}"#;

fn pools(count: usize) -> Value {
    let groups = (0..count).map(|n| json!({"name": format!("p{n}"), "instanceType": "m6i.large"}));
    one_input(json!({
        "apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig",
        "metadata": {"name": "shop", "region": "us-west-2", "version": "1.34"},
        "managedNodeGroups": groups.collect::<Value>(),
    }))
}

/// Returns once the server has asked for the body.
fn awaited(server: &Server, bytes: usize) -> TcpStream {
    let mut stream = server.begin(CHECK, &(length(bytes) + "expect: 100-continue\r\n"));
    let mut interim = *b"HTTP/1.1 100 Continue\r\n\r\n";
    stream.read_exact(&mut interim).unwrap();
    assert!(interim.starts_with(b"HTTP/1.1 100"));
    stream
}

#[test]
fn a_body_past_four_mebibytes_gets_413() {
    let server = Server::start("");
    let padded = |bytes: usize| SMALL.to_owned() + &" ".repeat(bytes - SMALL.len());
    assert_eq!(server.post("/v1/check", padded(4 << 20)).status, 200);
    server.post("/v1/check", padded((4 << 20) + 1)).refuses(413, "limit of 4194304 bytes");
    server.post("/getdistrosigimageconfig", padded(65_537)).refuses(413, "65536 bytes");
}

#[test]
fn a_body_is_refused_by_its_length_unread_or_by_its_chunks() {
    let server = Server::start("--max-body 20");
    Response::read(server.begin(CHECK, &length(21))).refuses(413, "20 bytes");
    let mut stream = server.begin(CHECK, "transfer-encoding: chunked\r\n");
    stream.write_all("f\r\n123456789012345\r\n".repeat(2).as_bytes()).unwrap();
    Response::read(stream).refuses(413, "20 bytes");
}

#[test]
fn a_late_body_gets_408_and_a_late_head_loses_its_connection() {
    let server = Server::start("--timeout 1");
    let mut headless = TcpStream::connect(&server.address).unwrap();
    headless.write_all(b"POST /v1/ch").unwrap();
    Response::read(server.begin(CHECK, &length(10))).refuses(408, "limit of 1s");
    assert_eq!(headless.read(&mut [0]).unwrap(), 0);
}

#[test]
fn slow_clients_keep_nobody_out() {
    let server = Server::start("--max-requests 1");
    let _slow = [(); 8].map(|()| awaited(&server, 100));
    assert_eq!(server.post("/v1/check", SMALL).status, 200);
}

#[test]
fn requests_past_the_limit_get_503_while_probes_are_answered() {
    let (server, heavy) = (Server::start("--max-requests 1"), pools(1000).to_string());
    // Each is held back by its last byte, so that they all become whole together.
    let (most, last) = heavy.as_bytes().split_at(heavy.len() - 1);
    let mut streams = [(); 6].map(|()| awaited(&server, heavy.len()));
    for part in [most, last] {
        streams.iter_mut().for_each(|stream| stream.write_all(part).unwrap());
    }
    assert_eq!(server.get("/healthz").status, 200);
    let responses = streams.map(Response::read);
    assert_eq!(BTreeSet::from_iter(responses.iter().map(|it| it.status)), [200, 503].into());
    let busy = responses.iter().find(|it| it.status == 503).unwrap();
    assert_eq!(busy.header("retry-after"), Some("1"));
    assert_eq!(server.post("/v1/check", SMALL).status, 200);
}

#[test]
fn all_bodies_together_have_a_limit_too() {
    let server = Server::start("--max-body 67108864 --timeout 60");
    let mut large = awaited(&server, 64 << 20);
    large.write_all(&vec![b' '; (64 << 20) - 1]).unwrap();
    // A request of two bytes is never in the budget while the large one needs the room.
    let attempt = |status| Some(server.post("/v1/check", "{}")).filter(|it| it.status == status);
    eventually("a full budget", || attempt(503)).refuses(503, "64 MiB");
    drop(large);
    eventually("a free budget", || attempt(400));
}

#[test]
fn a_connection_past_the_limit_waits_for_its_turn() {
    let server = Server::start("--max-connections 1 --timeout 1");
    let _first = awaited(&server, 10);
    let metrics = server.get("/metrics").body;
    assert!(metrics.contains(r#"status="408"} 1"#), "{metrics}");
}

#[test]
fn a_request_has_at_most_a_thousand_pools() {
    let refused = Server::start("").post("/v1/render", pools(1003)).json(422);
    let [diagnostic] = refused["diagnostics"].as_array().unwrap().as_slice() else { panic!() };
    assert_eq!(diagnostic["message"], "there are more pools than the limit of 1000");
}

#[test]
fn an_error_is_not_lost_behind_too_many_findings() {
    let mut pool = example_json("aks/agentbaker.json");
    pool["KubeletConfig"]["--max-pods"] = "lots".into();
    (0..10_001).for_each(|n| pool[format!("A{n}")] = Value::Null);
    let server = Server::start("--allow unknown-field --timeout 60");
    server.post("/getnodebootstrapdata", format!("{pool:#}")).refuses(400, "limit of 10000");
}

#[test]
fn the_payloads_of_a_request_unpack_to_one_mebibyte_at_most() {
    let script = format!("#!/bin/bash\n# {}\n", "x".repeat(600_000));
    let file = json!({"content": base64::encode(gzip::compress(script.as_bytes()).unwrap())});
    let server = Server::start("");
    let is_refused = |count| {
        let checked = server.post("/v1/check", json!({"inputs": vec![&file; count]}));
        checked.body.contains("over the limit of 1 MiB")
    };
    assert_eq!([1, 2].map(is_refused), [false, true]);
}

#[test]
fn aliases_expand_to_half_a_million_values_at_most() {
    let yaml = format!("a: &a [{}]\nb: [{}]", "1,".repeat(10_000), "*a,".repeat(60));
    assert!(Server::start("").post("/v1/check", one_input(yaml)).body.contains("500000 values"));
}

#[test]
fn malformed_http_harms_no_other_client() {
    let server = Server::start("");
    thread::scope(|scope| {
        for headers in ["content-length: many\r\n", "no colon\r\n", "transfer-encoding: x\r\n"] {
            scope.spawn(|| assert_eq!(Response::read(server.begin(CHECK, headers)).status, 400));
        }
    });
    let long = format!("x-long: {}\r\n", "x".repeat(200_000));
    assert_eq!(Response::read(server.begin(CHECK, &long)).status, 431);
    assert_eq!(server.post("/v1/render", one_input(example("aks/agentbaker.json"))).status, 200);
}

#[test]
fn sigterm_lets_a_request_in_flight_finish() {
    let mut server = Server::start("--timeout 3600");
    let _idle = TcpStream::connect(&server.address).unwrap();
    let mut in_flight = awaited(&server, SMALL.len());
    server.terminate();
    server.logged("stopping");
    in_flight.write_all(SMALL.as_bytes()).unwrap();
    assert_eq!(Response::read(in_flight).status, 200);
    assert!(eventually("the exit", || server.process.try_wait().unwrap()).success());
    assert!(server.log().contains(r#""route":"/v1/check","status":200"#));
}
