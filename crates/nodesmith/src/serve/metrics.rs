//! Metrics in Prometheus's text format. No label's value comes from a request.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The buckets' upper bounds, in seconds.
const BOUNDS: [f64; 10] = [0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.05, 0.25, 1.0, 5.0];

#[derive(Default)]
pub(super) struct Metrics(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    requests: BTreeMap<(&'static str, u16), u64>,
    durations: BTreeMap<&'static str, Histogram>,
    admissions: Tally,
    renewals: Tally,
    connections: usize,
}

#[derive(Default)]
struct Histogram {
    at_most: [u64; BOUNDS.len()],
    count: u64,
    sum: f64,
}

#[derive(Default)]
struct Tally {
    yes: u64,
    no: u64,
}

impl Tally {
    fn count(&mut self, answer: bool) {
        *if answer { &mut self.yes } else { &mut self.no } += 1;
    }
}

impl Metrics {
    pub(super) fn count_request(
        &self,
        route: &'static str,
        status: u16,
        seconds: f64,
        admitted: Option<bool>,
    ) {
        let mut counts = self.counts();
        *counts.requests.entry((route, status)).or_default() += 1;
        let histogram = counts.durations.entry(route).or_default();
        for (count, bound) in histogram.at_most.iter_mut().zip(BOUNDS) {
            *count += u64::from(seconds <= bound);
        }
        histogram.count += 1;
        histogram.sum += seconds;
        if let Some(admitted) = admitted {
            counts.admissions.count(admitted);
        }
    }

    pub(super) fn count_renewal(&self, succeeded: bool) {
        self.counts().renewals.count(succeeded);
    }

    pub(super) fn set_connections(&self, open: usize) {
        self.counts().connections = open;
    }

    pub(super) fn exposition(&self, working: usize, dropped_lines: u64) -> String {
        let (counts, mut out) = (self.counts(), Exposition::default());
        out.family("requests_total", "counter", "Answered requests.");
        for ((route, status), count) in &counts.requests {
            out.sample(&format!(r#"{{route="{route}",status="{status}"}}"#), count);
        }
        out.family("request_duration_seconds", "histogram", "From a request's head to its answer.");
        for (route, histogram) in &counts.durations {
            for (count, bound) in histogram.at_most.iter().zip(BOUNDS) {
                out.sample(&format!(r#"_bucket{{route="{route}",le="{bound}"}}"#), count);
            }
            out.sample(&format!(r#"_bucket{{route="{route}",le="+Inf"}}"#), histogram.count);
            out.sample(&format!(r#"_sum{{route="{route}"}}"#), histogram.sum);
            out.sample(&format!(r#"_count{{route="{route}"}}"#), histogram.count);
        }
        out.family("admissions_total", "counter", "The webhook's decisions.");
        out.tally("allowed", &counts.admissions);
        out.family("credential_renewals_total", "counter", "Changes to the TLS and token files.");
        out.tally("loaded", &counts.renewals);
        out.family("open_connections", "gauge", "Open connections.");
        out.sample("", counts.connections);
        out.family("working_requests", "gauge", "Requests that are worked on or wait for that.");
        out.sample("", working);
        out.family("dropped_log_lines_total", "counter", "Lines that standard error did not take.");
        out.sample("", dropped_lines);
        out.text
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
struct Exposition {
    text: String,
    family: &'static str,
}

impl Exposition {
    fn family(&mut self, name: &'static str, kind: &str, help: &str) {
        self.family = name;
        self.text += &format!("# HELP nodesmith_{name} {help}\n# TYPE nodesmith_{name} {kind}\n");
    }

    fn sample(&mut self, suffix: &str, value: impl Display) {
        self.text += &format!("nodesmith_{}{suffix} {value}\n", self.family);
    }

    fn tally(&mut self, label: &str, tally: &Tally) {
        self.sample(&format!(r#"{{{label}="true"}}"#), tally.yes);
        self.sample(&format!(r#"{{{label}="false"}}"#), tally.no);
    }
}
