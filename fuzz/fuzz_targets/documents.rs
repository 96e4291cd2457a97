//! Any file through `check`. What follows a NUL byte is the cluster's facts.
#![no_main]

use nodesmith::{Input, Options};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut files = bytes.splitn(2, |byte| *byte == 0);
    let input = Input::new("input", files.next().unwrap_or_default());
    let mut options = Options::default();
    options.cluster = files.next().map(|facts| Input::new("cluster", facts));
    let checked = nodesmith::check(&[input], &options);
    // A pass always has a pool behind it.
    assert!(checked.pools > 0 || checked.diagnostics.has_errors());
    checked.diagnostics.to_string();
});
