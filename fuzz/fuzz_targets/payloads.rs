//! Any payload through `inspect`. The last byte chooses an encoding to put around it, since
//! mutation seldom keeps one intact.
#![no_main]

use nodesmith::{Input, Options, Secrets};
use nodesmith_formats::{base64, gzip};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let encoded = || base64::encode(bytes);
    let file = match bytes.last().map(|byte| byte % 8) {
        Some(0) => gzip::compress(bytes).unwrap(),
        Some(1) => {
            format!(r#"{{"InstanceId": "i", "UserData": {{"Value": "{}"}}}}"#, encoded()).into()
        }
        Some(3) => format!(r#"{{"customData": "{}", "cse": null}}"#, encoded()).into(),
        _ => bytes.to_vec(),
    };
    let inspected =
        nodesmith::inspect(&[Input::new("payload", file)], &Options::default(), Secrets::Masked);
    inspected.to_string();
    inspected.diagnostics.to_string();
});
