//! Text stays text, and order means nothing.

use nodesmith_testbed::consumers;
use nodesmith_testbed::generate::{awkward_text, reordered, samples, seeded};
use proptest::prelude::*;

use super::consumers::{boot, merged_config};
use super::*;

/// The texts that were not refused, with their user data. A refusal must be an error with a place.
fn carried(count: u32, setup: impl Fn(&str) -> Setup) -> (Vec<String>, Vec<Vec<u8>>) {
    let render = |text: String| match setup(&text).try_render() {
        Ok(pool) => Some((text, pool.boot_data()?.to_vec())),
        Err(errors) => {
            assert!(errors.iter().all(|error| error.location.is_some()), "{errors}");
            None
        }
    };
    let carried: (Vec<_>, Vec<_>) =
        samples(awkward_text(), count).into_iter().filter_map(render).unzip();
    assert!(carried.0.len() > count as usize / 2, "most text should be carried");
    carried
}

#[test]
#[ignore = "needs cloud-init"]
fn any_text_reaches_nodeadm_and_al2023s_shell() {
    let (texts, payloads) = carried(300, |text| {
        Setup::unmanaged(
            json!({"kubeletExtraConfig": {"providerID": text}, "preBootstrapCommands": [text]}),
        )
    });
    for (text, parts) in texts.iter().zip(consumers::cloud_init(&payloads)) {
        assert_eq!(parts[0].text, format!("#!/bin/bash\n{text}"));
        assert_eq!(parts[1].document["spec"]["kubelet"]["config"]["providerID"], **text);
    }
}

#[test]
#[ignore = "needs cloud-init, bash and jq"]
fn any_text_reaches_the_kubelets_file_on_ubuntu() {
    let (texts, payloads) = carried(40, |text| {
        Setup::unmanaged(
            json!({"amiFamily": "Ubuntu2404", "kubeletExtraConfig": {"providerID": text}}),
        )
    });
    for (text, parts) in texts.iter().zip(consumers::cloud_init(&payloads)) {
        assert_eq!(merged_config(&boot(&parts[0].document, "").0)["providerID"], **text);
    }
}

#[test]
#[ignore = "needs Python"]
fn any_text_reaches_bottlerocket() {
    let settings = |text: &str| json!({"motd": text, "pki": {text: {"trusted": true}}});
    let (texts, payloads) = carried(300, |text| {
        Setup::managed(
            json!({"amiFamily": "Bottlerocket", "bottlerocket": {"settings": settings(text)}}),
        )
    });
    for (text, mut document) in texts.iter().zip(consumers::toml(&payloads)) {
        document["settings"].as_object_mut().unwrap().remove("kubernetes");
        assert_eq!(document["settings"], settings(text));
    }
}

fn every_family() -> impl Strategy<Value = &'static str> {
    prop::sample::select(
        &[
            "AmazonLinux2023",
            "AmazonLinux2",
            "Ubuntu2404",
            "Bottlerocket",
            "WindowsServer2022CoreContainer",
        ][..],
    )
}

proptest! {
    #![proptest_config(seeded(400))]

    /// The images paste these into scripts and unit files, where no quoting of ours holds.
    #[test]
    fn names_and_labels_are_refused_unless_they_are_plain(family in every_family(), text in awkward_text(), place in 0..9) {
        let mut setup = Setup::unmanaged(json!({"amiFamily": family})).on_outpost().with_fact("outpostConfig", Value::Null);
        let group = &mut setup.config["nodeGroups"][0];
        match place {
            0 => group["name"] = json!(text),
            1 => group["labels"] = json!({&text: "a"}),
            2 => group["labels"] = json!({"a": text}),
            3 => group["taints"] = json!({&text: "NoSchedule"}),
            4 => group["taints"] = json!([{"key": "a", "value": text, "effect": "NoSchedule"}]),
            5 => group["clusterDNS"] = json!(text),
            6 => setup.config["metadata"]["name"] = json!(text),
            7 => setup.facts["endpoint"] = json!(format!("https://{text}")),
            _ => setup.facts["id"] = json!(text),
        }
        setup.options.allow = nodesmith::rules();
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:[]".contains(c));
        prop_assert!(is_plain || setup.try_render().is_err());
    }

    #[test]
    fn reordering_keys_and_taints_changes_no_byte(family in every_family(), seed: u64) {
        let mut taints = vec![
            json!({"key": "b", "effect": "NoSchedule"}),
            json!({"key": "a", "value": "1", "effect": "NoSchedule"}),
            json!({"key": "a", "value": "1", "effect": "NoExecute"}),
        ];
        let mut group = json!({"amiFamily": family, "labels": {"x": "1", "y": "2", "z": "3"}, "taints": taints});
        match family {
            "Bottlerocket" => group["bottlerocket"] = json!({"settings": {"motd": "a", "kernel": {"lockdown": "none"}}}),
            "WindowsServer2022CoreContainer" => {}
            _ => group["kubeletExtraConfig"] = json!({"maxPods": 9, "kubeReserved": {"cpu": "1", "memory": "1Gi"}}),
        }
        let mut setup = Setup::unmanaged(group);
        let (before, options) = (setup.user_data(), setup.arguments().1);
        taints.rotate_left(usize::try_from(seed % 3).unwrap());
        setup.config["nodeGroups"][0]["taints"] = json!(taints);
        let shuffled = Input::new("f", format!("# as YAML\n{}", reordered(&setup.config, seed)));
        let rendered = nodesmith::render(&[shuffled], &options).unwrap();
        prop_assert_eq!(rendered.pools[0].boot_data(), Some(&before[..]));
    }
}
