//! Secrets stay in the payload, however a file is damaged or laid out.

use nodesmith::{Input, Options};
use serde_json::Value;

const EXAMPLE: &str = include_str!("../../../../examples/aks/agentbaker.json");
const TOKEN: &str = "zzzzzz.qqqqqqqqqqqqqqqq";
const PASSWORD: &str = "qqqq qqqq";

fn with_secrets() -> Value {
    let mut config: Value = serde_json::from_str(EXAMPLE).unwrap();
    config["KubeletClientTLSBootstrapToken"] = TOKEN.into();
    config["ContainerService"]["properties"]["servicePrincipalProfile"]["secret"] = PASSWORD.into();
    config["HTTPProxyConfig"]["httpsProxy"] = "http://me:qqqqqqqq@proxy.example.com:3128".into();
    config
}

fn all_that_is_shown(text: &str) -> String {
    let (inputs, options) = ([Input::new("f", text)], Options::default());
    let (explained, rendered) =
        (nodesmith::explain(&inputs, &options), nodesmith::render(&inputs, &options));
    format!("{explained} {explained:?} {} {rendered:?} {inputs:?}", explained.diagnostics)
}

#[test]
fn explanations_and_debug_output_show_none() {
    let shown = all_that_is_shown(&with_secrets().to_string());
    assert!(shown.contains("proxy.example.com") && !shown.contains("qqqq"), "{shown}");
}

#[test]
fn an_excerpt_near_a_secret_shows_none() {
    let config = with_secrets();
    for text in [config.to_string(), format!("{config:#}")] {
        let near_secrets =
            text.match_indices("qqqq").flat_map(|(at, _)| at - 24..at + 24).step_by(3);
        for (at, damage) in near_secrets.zip(["\"", "x", "\\", "{"].iter().cycle()) {
            let (before, after) = text.split_at(at);
            let damaged = [Input::new("f", format!("{before}{damage}{after}"))];
            let shown = nodesmith::check(&damaged, &Options::default()).diagnostics.to_string();
            assert!(!shown.contains("qqqq"), "{shown}");
        }
    }
}
