use nodesmith_formats::toml;
use nodesmith_model::Report;
use serde_json::json;

use crate::support::*;

const OLD: &str = "plugins.'io.containerd.grpc.v1.cri'";
const IMAGES: &str = "plugins.'io.containerd.cri.v1.images'";

fn with(version: &str, config: &str) -> Bare {
    let read = |text: &str| toml::read(&written(text), &mut Report::default()).unwrap();
    let mut node = node("1.34", "", json!({}));
    node.system.containerd.version = Some(parsed(version));
    *node.system.containerd.base_config.to_mut() =
        read(&format!("{IMAGES}.registry.config_path = '/etc'"));
    node.system.containerd.config = read(config);
    node
}

#[test]
fn mirrors_cannot_stand_beside_a_config_path() {
    for plugin in [OLD, IMAGES] {
        let mirror = format!("{plugin}.registry.mirrors.'docker.io'.endpoint = []\n");
        assert_one(&with("2.1", &mirror), "error[containerd-registry]…`registry.mirrors`");
        assert_clean(&with("2.1", &format!("{mirror}{plugin}.registry.config_path = ''")));
    }
    let tls = format!("{OLD}.registry.configs.'example.com'.tls.insecure_skip_verify = true");
    assert_one(&with("1.7", &tls), "error[containerd-registry]");
    assert_one(&with("2.1", &tls), "warning[containerd-version]…no longer has the setting `tls`");
}

#[test]
fn the_layout_must_suit_the_version() {
    let (old, new) =
        (format!("{OLD}.enable_cdi = true\n"), format!("{IMAGES}.snapshotter = 'a'\n"));
    assert_clean(&with("2.1", &old));
    assert_clean(&with("2.1", &format!("{new}{OLD}.stream_server_port = '0'")));
    assert_one(&with("2.1", &format!("{old}{new}")), "warning[…`enable_cdi`…is ignored");
    assert_one(&with("1.7", &new), "error[containerd-version]…layout of containerd 2");
}

#[test]
fn containerd_1_ends_with_kubernetes_1_35() {
    assert_clean(&Bare { kubernetes: Some(parsed("1.35")), ..with("1.7", "") });
    assert_one(&Bare { kubernetes: Some(parsed("1.36")), ..with("1.7", "") }, "not supported");
}
