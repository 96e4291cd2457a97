//! TLS, client certificates and tokens.

use std::fs;
use std::process::Command;

use nodesmith_testbed::{Stubs, run};

use super::{PROGRAM, Response, Server, eventually};

/// Writes `NAME.crt` and `NAME.key`, a certificate that is its own authority.
fn certify(folder: &Stubs, name: &str) {
    let line = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN={name} \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE \
         -out {name}.crt -keyout {name}.key"
    );
    run(Command::new("openssl").args(line.split(' ')).current_dir(folder.path("")), "");
}

fn install(folder: &Stubs, from: &str, to: &str) {
    fs::copy(folder.path(from), folder.path(to)).unwrap();
}

/// The status that curl gets, or `000` if the handshake fails.
fn status(server: &Server, path: &str, arguments: &str) -> String {
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--noproxy", "*", "--output", "body", "--write-out", "%{http_code}"]);
    curl.args(arguments.split(' ')).arg(format!("https://{}{path}", server.address));
    String::from_utf8(curl.current_dir(server.folder.path("")).output().unwrap().stdout).unwrap()
}

fn status_with(server: &Server, authorization: &str) -> u16 {
    let header = format!("authorization: {authorization}\r\n");
    Response::read(server.begin("GET /metrics", &header)).status
}

#[test]
fn the_default_address_is_loopback() {
    let help = run(Command::new(PROGRAM).args(["serve", "--help"]), "");
    assert!(help.contains("[default: 127.0.0.1:8080]"));
}

#[test]
fn a_token_is_required_for_all_but_the_probe_and_may_be_renewed() {
    let folder = Stubs::default();
    folder.write("tokens", 0o600, "\u{feff}first\r\n\r\nsecond\r\n");
    let server = Server::start_in(folder, "--token-file tokens");
    assert_eq!(server.get("/healthz").status, 200);
    let refused = server.post("/v1/check", "{}");
    refused.refuses(401, "Bearer");
    assert_eq!(refused.header("www-authenticate"), Some("Bearer"));
    let given = ["Bearer first", "bearer second", "Bearer firs", "Bearer ", "Basic first", "first"];
    assert_eq!(given.map(|it| status_with(&server, it)), [200, 200, 401, 401, 401, 401]);

    server.folder.write("tokens", 0o600, "");
    server.logged("credentials kept");
    assert_eq!(["Bearer first", "Bearer "].map(|it| status_with(&server, it)), [200, 401]);
    server.folder.write("tokens", 0o600, "third");
    server.logged("credentials renewed");
    assert_eq!(["Bearer first", "Bearer third"].map(|it| status_with(&server, it)), [401, 200]);
}

#[test]
fn a_server_that_cannot_start_says_why() {
    let other = Server::start("");
    other.folder.write("notes", 0o600, "# hush\n");
    let free = "--listen 127.0.0.1:0";
    for (line, words) in [
        (format!("--listen {}", other.address), "cannot listen on"),
        (format!("{free} --token-file notes"), "cannot use notes: it must hold a token"),
        (format!("{free} --token-file absent"), "cannot use absent"),
        (format!("{free} --tls-cert notes --tls-key notes"), "holds no certificate"),
        (format!("{free} --client-ca notes"), "--tls-cert"),
    ] {
        let mut command = Command::new(PROGRAM);
        command.arg("serve").args(line.split(' ')).current_dir(other.folder.path(""));
        let output = command.output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && said.contains(words), "{said}");
        assert!(!said.contains("hush"));
    }
}

#[test]
#[ignore = "needs curl and openssl"]
fn a_renewed_certificate_is_served_once_its_key_is_there() {
    let folder = Stubs::default();
    ["old", "new"].iter().for_each(|name| certify(&folder, name));
    install(&folder, "old.crt", "tls.crt");
    install(&folder, "old.key", "tls.key");
    let server = Server::start_in(folder, "--tls-cert tls.crt --tls-key tls.key");
    let trusted =
        || ["old", "new"].map(|it| status(&server, "/healthz", &format!("--cacert {it}.crt")));
    assert_eq!(trusted(), ["200", "000"]);
    assert_eq!(status(&server, "/healthz", "--cacert old.crt --tls-max 1.2"), "200");

    install(&server.folder, "new.crt", "tls.crt");
    server.logged("credentials kept");
    assert_eq!(trusted(), ["200", "000"]);
    install(&server.folder, "new.key", "tls.key");
    eventually("the renewal", || (trusted() == ["000", "200"]).then_some(()));
}

#[test]
#[ignore = "needs curl and openssl"]
fn a_client_certificate_is_required_for_all_but_the_probe() {
    let folder = Stubs::default();
    ["tls", "client", "stranger"].iter().for_each(|name| certify(&folder, name));
    let arguments = "--tls-cert tls.crt --tls-key tls.key --client-ca client.crt";
    let server = Server::start_in(folder, arguments);
    let anonymous = |path| status(&server, path, "--cacert tls.crt");
    assert_eq!(["/healthz", "/metrics"].map(anonymous), ["200", "403"]);
    let certified = |it| {
        status(&server, "/metrics", &format!("--cacert tls.crt --cert {it}.crt --key {it}.key"))
    };
    assert_eq!(["client", "stranger"].map(certified), ["200", "000"]);
}
