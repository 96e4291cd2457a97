//! AWS's chain of credentials, seen in the key that signs `facts eks`.

use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::sandbox::{Sandbox, isolated};
use crate::server::{self, Answer, Request};

const EXPIRY: &str = "2100-01-01T00:00:00Z";
const FACTS: &str = "facts eks shop --region eu-west-1";

/// Each source gives a key of its own name. The cluster is named after the key that asks for it.
fn answer(request: &Request) -> Answer {
    let key = |id| json!({"Code": "Success", "AccessKeyId": id, "SecretAccessKey": "s", "Token": "t", "Expiration": EXPIRY});
    let action = request.query("Action") + &request.form("Action");
    match request.path().as_str() {
        "/clusters/shop" => {
            let signer = request.header("authorization").split(['=', '/']).nth(1);
            Answer::new(
                200,
                json!({"cluster": {"name": signer, "endpoint": "https://shop.example", "createdAt": 1}}),
            )
        }
        "/container" => Answer::new(200, key("container")),
        "/latest/api/token" | "/latest/meta-data/iam/security-credentials/" => {
            Answer::new(200, "role")
        }
        "/latest/meta-data/iam/security-credentials/role" => Answer::new(200, key("machine")),
        "/" => Answer::new(
            200,
            format!(
                "<{action}Response><{action}Result><Credentials><AccessKeyId>Issued{action}</AccessKeyId>\
             <SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>{EXPIRY}\
             </Expiration></Credentials></{action}Result></{action}Response>"
            ),
        ),
        _ => Answer::new(404, json!({"message": "No cluster found"}))
            .with("x-amzn-ErrorType", "ResourceNotFoundException"),
    }
}

fn signer(sandbox: &Sandbox, options: &str) -> String {
    let facts = sandbox.run(&format!("{FACTS} {options}")).exits(0).hides("createdAt").json();
    facts["cluster"]["name"].as_str().unwrap().into()
}

#[test]
fn each_source_of_credentials_outranks_the_next() {
    isolated(|| {
        let url = server::serve(None, |request| Some(answer(request))).url;
        let mut sandbox = Sandbox::new(&url);
        assert_eq!(signer(&sandbox, ""), "machine");
        sandbox.set("AWS_CONTAINER_CREDENTIALS_FULL_URI", &format!("{url}/container"));
        assert_eq!(signer(&sandbox, ""), "container");
        sandbox.write("web-token", "jwt");
        sandbox.set("AWS_WEB_IDENTITY_TOKEN_FILE", "web-token");
        sandbox.set("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/web");
        assert_eq!(signer(&sandbox, ""), "IssuedAssumeRoleWithWebIdentity");
        let keys =
            |name| format!("[{name}]\naws_access_key_id = {name}\naws_secret_access_key = s\n");
        sandbox.write(".aws/credentials", keys("default") + &keys("work"));
        sandbox.write(".aws/config", "[profile admin]\nrole_arn = arn:aws:iam::123456789012:role/admin\nsource_profile = work\n");
        sandbox.set("AWS_WEB_IDENTITY_TOKEN_FILE", "");
        assert_eq!(signer(&sandbox, ""), "default");
        sandbox.set("AWS_PROFILE", "admin");
        assert_eq!(signer(&sandbox, ""), "IssuedAssumeRole");
        sandbox.set("AWS_PROFILE", "");
        sandbox.set("AWS_ACCESS_KEY_ID", "variable");
        sandbox.set("AWS_SECRET_ACCESS_KEY", "s");
        assert_eq!(signer(&sandbox, ""), "variable");
        assert_eq!(signer(&sandbox, "--profile work"), "work");
        assert_eq!(signer(&sandbox, "--profile admin"), "IssuedAssumeRole");
        sandbox
            .run("facts eks other --region eu-west-1")
            .exits(2)
            .says("ResourceNotFoundException: No cluster found");
        sandbox.run("facts eks shop").exits(2).says("--region");
    });
}

#[test]
#[ignore = "needs bash"]
fn a_broken_profile_does_not_give_way_to_the_machines_role() {
    isolated(|| {
        let paths = Arc::new(Mutex::new(Vec::new()));
        let seen = Arc::clone(&paths);
        let server = server::serve(None, move |request| {
            seen.lock().unwrap().push(request.path());
            Some(answer(request))
        });
        let sandbox = Sandbox::new(&server.url);
        sandbox.run(&format!("{FACTS} --profile typo")).exits(2).says("`typo` is not configured");
        sandbox.write(".aws/config", "[default]\ncredential_process = vault\n");
        sandbox.files.program("bin/vault", "echo locked >&2; exit 1");
        sandbox.run(FACTS).exits(2).says("`vault` failed: locked");
        assert!(paths.lock().unwrap().is_empty());
        let key = json!({"Version": 1, "AccessKeyId": "process", "SecretAccessKey": "s"});
        sandbox.files.program("bin/vault", &format!("echo '{key}'"));
        assert_eq!(signer(&sandbox, ""), "process");
    });
}
