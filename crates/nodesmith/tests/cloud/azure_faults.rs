//! Launches on an Azure that throttles, fails, hangs up and expires tokens, with kills between.

use std::thread;
use std::time::Instant;

use serde_json::json;

use crate::sandbox::{Ran, Sandbox, isolated};
use crate::stand_in::{Azure, Fault, GROUP, configure};

const LAUNCHES: usize = 200;
const LANES: usize = 8;
/// A second's requests and the burst, for reads and for writes.
const LIMITS: [(u32, u32); 2] = [(50, 2), (10, 1)];
const FAULTS: [Fault; 7] = [
    Fault::Throttle(0),
    Fault::Refuse(500),
    Fault::Refuse(503),
    Fault::FailAfter,
    Fault::HangUpBefore,
    Fault::HangUpAfter,
    Fault::Expire,
];
const WHOLE: [&str; 6] = [
    "virtualmachines/aks-general-1",
    "virtualmachines/aks-general-1/extensions/computeakslinuxbilling",
    "virtualmachines/aks-general-2",
    "virtualmachines/aks-general-2/extensions/computeakslinuxbilling",
    "networkinterfaces/aks-general-1",
    "networkinterfaces/aks-general-2",
];

/// Launches two nodes, and checks that no client got ahead of its rate.
fn launch(azure: &Azure, sandbox: &Sandbox, has_backoff: bool) -> Ran {
    let [(read_rate, read_bucket), (write_rate, write_bucket)] = LIMITS;
    configure(
        sandbox,
        json!({
            "cloudProviderBackoff": has_backoff, "cloudProviderRateLimit": true,
            "cloudProviderRateLimitQPS": read_rate, "cloudProviderRateLimitBucket": read_bucket,
            "cloudProviderRateLimitQPSWrite": write_rate, "cloudProviderRateLimitBucketWrite": write_bucket,
        }),
    );
    let ran = azure.launch(sandbox, "--count 2 --yes");
    azure.server.wait_for_silence();
    let mut state = azure.state();
    // No ARM request can be sent before its token was asked for, however late it arrives.
    let start = state
        .log
        .iter()
        .find(|(_, it)| it.method == "POST")
        .map_or(Instant::now(), |(time, _)| *time);
    for provider in ["microsoft.compute", "microsoft.network"] {
        for ((rate, bucket), is_read) in LIMITS.into_iter().zip([true, false]) {
            let own = (state.log.iter()).filter(|(_, it)| {
                it.target.to_lowercase().contains(provider) && (it.method == "GET") == is_read
            });
            for ((time, _), count) in own.zip(1..) {
                let allowed = f64::from(bucket) + f64::from(rate) * (*time - start).as_secs_f64();
                assert!(f64::from(count) <= allowed, "request {count} of {provider} came early");
            }
        }
    }
    (0..2).for_each(|_| state.pass_time());
    ran
}

fn one_launch(azure: &Azure, sandbox: &Sandbox, seed: usize, requests: usize) {
    azure.reset();
    // The first round kills at each request in turn, with no other fault to end the run early.
    let (round, at) = (seed / requests, seed % requests + 1);
    let signal = ["KILL", "KILL", "INT", ""][round % 4];
    let mut random = seed as u64;
    azure.inject(move |state, _| {
        random =
            random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        if state.log.len() == at && !signal.is_empty() {
            return Some(Fault::Signal(signal));
        }
        FAULTS.get((random >> 33) as usize % 40).copied().filter(|_| round > 0)
    });
    let ran = launch(azure, sandbox, round == 0 || !seed.is_multiple_of(3));

    let context = format!("seed {seed}: {:?}\n{}{}", azure.made(), ran.err, ran.out);
    let [progress, summary] = [&ran.err, &ran.out].map(|text| text.to_lowercase());
    for id in azure.made() {
        let node = id.split('/').nth(1).unwrap();
        let is_reported = match ran.code {
            None => progress.contains(&id),
            // A VM's removal takes its interface and extensions with it.
            Some(_) => {
                let machine = format!("virtualmachines/{node}");
                summary.contains(&id)
                    || summary.contains(&machine) && azure.made().contains(&machine)
            }
        };
        assert!(is_reported, "{id} is not reported; {context}");
    }
    assert!(ran.code != Some(0) || azure.made() == WHOLE, "{context}");

    azure.state().faults = None;
    azure.state().log.clear();
    launch(azure, sandbox, true).exits(0);
    assert_eq!(azure.made(), WHOLE, "{context}");
    let state = azure.state();
    assert!(
        state
            .replaced
            .iter()
            .all(|id| !id.contains("virtualmachines") || id.contains("extensions")),
        "{context}"
    );
    assert!(state.resources.contains_key(
        &format!("{GROUP}/providers/Microsoft.Compute/virtualMachines/jump").to_lowercase()
    ));
}

#[test]
fn two_hundred_launches_leave_no_duplicate_and_nothing_unreported() {
    isolated(|| {
        let azure = Azure::start();
        launch(&azure, &azure.sandbox(), true).exits(0);
        let requests = azure.state().log.len();
        assert!(requests * 4 < LAUNCHES);
        thread::scope(|scope| {
            for lane in 0..LANES {
                scope.spawn(move || {
                    let azure = Azure::start();
                    let sandbox = azure.sandbox();
                    for seed in (lane..LAUNCHES).step_by(LANES) {
                        one_launch(&azure, &sandbox, seed, requests);
                    }
                });
            }
        });
    });
}

#[test]
fn an_interface_that_a_crash_left_is_not_used_for_another_payload() {
    isolated(|| {
        let azure = Azure::start();
        let sandbox = azure.sandbox();
        azure.inject(|_, it| (it.method == "PUT").then_some(Fault::Signal("KILL")));
        assert_eq!(azure.launch(&sandbox, "--yes").code, None);
        azure.state().faults = None;
        sandbox.write("token", "abcdef.aaaaaaaaaaaaaaaa");
        azure.launch(&sandbox, "--yes").exits(0).says("removing Microsoft.Network");
        assert_eq!(azure.made().len(), 3);
    });
}

#[test]
fn an_interrupt_removes_the_unfinished_node() {
    isolated(|| {
        let azure = Azure::start();
        let sandbox = azure.sandbox();
        azure.inject(|_, it| {
            (it.method == "PUT" && it.path().ends_with("virtualMachines/aks-general-1"))
                .then_some(Fault::Signal("INT"))
        });
        azure
            .launch(&sandbox, "--yes")
            .exits(2)
            .says("failed: interrupted")
            .says("nothing of it is left");
        assert_eq!(azure.made(), [""; 0]);
    });
}
