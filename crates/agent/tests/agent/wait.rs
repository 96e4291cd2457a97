//! `provision-wait`.

use std::process::Stdio;

use crate::image::{Image, text};

#[test]
fn it_waits_for_the_marker_and_ends_as_provisioning_did() {
    for (recorded, code) in [("0", 0), ("34", 1), ("240", 1)] {
        let (image, result) = (Image::new(), format!("{{\"ExitCode\": \"{recorded}\"}}\n"));
        let waiting = image.agent("provision-wait").stdout(Stdio::piped()).spawn().unwrap();
        image.write("/var/log/azure/aks/provision.json", &result);
        image.write("/opt/azure/containers/provision.complete", "");
        let output = waiting.wait_with_output().unwrap();
        assert_eq!((output.status.code(), text(output.stdout)), (Some(code), result));
    }
}
