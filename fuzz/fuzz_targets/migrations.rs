//! Any file through `migrate`, which edits YAML in place and reads templates.
#![no_main]

use nodesmith::{Input, Options, Secrets};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let inputs = [Input::new("input", bytes)];
    nodesmith::migrate(&inputs, &Options::default(), Secrets::Masked).diagnostics.to_string();
});
