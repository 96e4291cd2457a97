//! What the kubelet is told, and by whom.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::input_rules::{INEFFECTIVE_SETTING, INVALID_VALUE};
use crate::{Report, Settings, Sourced, Table, Taint, keywords, quoted};

/// Kubelet settings from one source.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kubelet {
    /// Flags by name, without dashes. Labels and taints are not among them.
    pub flags: Table<Sourced<String>>,
    /// Fields of the `KubeletConfiguration` file. A flag beats its twin here.
    pub config: Settings,
    pub labels: Table<Sourced<String>>,
    /// The value of `--register-with-taints`.
    pub taints: Vec<Taint>,
    /// Flags whose value the node works out at boot, so that their settings are unknown.
    pub computed: BTreeSet<String>,
}

/// Flags whose repeats add up. For any other, the last one wins.
const CUMULATIVE_FLAGS: &[&str] = &[
    "allowed-unsafe-sysctls",
    "cluster-dns",
    "enforce-node-allocatable",
    "eviction-hard",
    "eviction-minimum-reclaim",
    "eviction-soft",
    "eviction-soft-grace-period",
    "feature-gates",
    "kube-reserved",
    "manifest-url-header",
    "qos-reserved",
    "reserved-memory",
    "system-reserved",
    "tls-cipher-suites",
    "vmodule",
];

/// Whether the flag of this name takes a value, or `None` if the kubelet has no such flag.
pub type FlagArity = fn(&str) -> Option<bool>;

impl Kubelet {
    /// Takes one more flag as the kubelet would. `name` has no dashes in front.
    pub fn add_flag(&mut self, name: Sourced<String>, value: Sourced<String>, report: &mut Report) {
        match name.as_str() {
            "node-labels" => {
                for item in value.split(',').filter(|item| !item.is_empty()) {
                    let (key, text) = item.split_once('=').unwrap_or((item, ""));
                    self.labels.set(key.trim(), value.origin.of(text.trim()));
                }
            }
            "register-with-taints" => {
                if let Some(earlier) = self.taints.first() {
                    let message = "this `--register-with-taints` replaces the earlier one";
                    report
                        .warning(&INEFFECTIVE_SETTING, &value.origin, message)
                        .related(&earlier.key.origin, "these taints are lost")
                        .help("put all taints in one flag, with commas between them");
                }
                // Unlike an empty label, an empty taint in a list stops the kubelet.
                let items = value.split(',').filter(|_| !value.is_empty());
                let taints = items.map(|item| Taint::parse(value.origin.of(item)));
                self.taints =
                    taints.filter_map(|taint| report.accept(&value.origin, taint)).collect();
            }
            _ => self.put_flag(name, value),
        }
    }

    /// Takes the words of a command line: `--name=value`, `--name value` or a bare `--name`.
    pub fn add_arguments(
        &mut self,
        words: Vec<Sourced<String>>,
        arity: FlagArity,
        report: &mut Report,
    ) {
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next() {
            let mut refuse = |fault: &str, help: &str| {
                let message = format!("{} {fault}", quoted(&word));
                report.error(&INVALID_VALUE, &word.origin, message).help(help);
            };
            let is_value =
                |next: &Sourced<String>| !next.starts_with('-') || next.parse::<i64>().is_ok();
            let Some(flag) = word.strip_prefix("--").or_else(|| word.strip_prefix('-')) else {
                refuse(
                    "is not a flag",
                    "write each flag as `--name=value`, with no space in its value",
                );
                continue;
            };
            let (name, attached) = match flag.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None if flag.strip_prefix('v').is_some_and(|level| level.parse::<u8>().is_ok()) => {
                    ("v", flag.get(1..))
                }
                None => (flag, None),
            };
            let attached = attached.map(|value| word.origin.of(value.to_owned()));
            let is_apart = attached.is_none();
            let value = match (attached.or_else(|| words.next_if(is_value)), arity(name)) {
                _ if name.len() > 1 && !word.starts_with("--") => {
                    refuse("has only one dash", &format!("write `--{name}`"));
                    continue;
                }
                (Some(next), Some(false)) if is_apart => {
                    let fault = format!(
                        "is a switch, so the kubelet exits on the {} after it",
                        quoted(&next)
                    );
                    refuse(&fault, &format!("write `--{name}=true` or `--{name}=false`"));
                    continue;
                }
                (None, Some(true)) => {
                    refuse("has no value", &format!("write `--{name}=VALUE`, or remove the flag"));
                    continue;
                }
                (value, _) => value.unwrap_or_else(|| word.origin.of("true".into())),
            };
            self.add_flag(word.origin.of(name.into()), value, report);
        }
    }

    fn put_flag(&mut self, name: Sourced<String>, mut value: Sourced<String>) {
        if CUMULATIVE_FLAGS.contains(&name.as_str())
            && let Some(earlier) = self.flags.remove(&name).filter(|earlier| !earlier.is_empty())
        {
            let separator = match name.as_str() {
                _ if value.is_empty() => "",
                "reserved-memory" => ";",
                _ => ",",
            };
            value.value = earlier.value + separator + &value;
        }
        self.flags.insert(name, value);
    }

    /// Lays `over` on top, as if its flags came later and its configuration were merged in.
    pub fn merge(&mut self, over: Self) {
        for (name, value) in over.flags {
            self.put_flag(name, value);
        }
        self.config.merge(over.config);
        self.labels.extend(over.labels);
        self.computed.extend(over.computed);
        if !over.taints.is_empty() {
            self.taints = over.taints;
        }
    }

    /// Labels, taints and the other flags as name and value, in a fixed order.
    pub fn command_line(&self) -> impl Iterator<Item = (&str, String)> {
        let lists = [
            ("node-labels", self.labels.to_pairs()),
            ("register-with-taints", Taint::join(&self.taints)),
        ];
        let flags = self.flags.iter().map(|(name, value)| (name.as_str(), value.value.clone()));
        lists.into_iter().filter(|(_, value)| !value.is_empty()).chain(flags)
    }
}

keywords! {
    /// Who brings a setting to the node.
    pub enum Delivery as "a way of delivery" {
        /// The image's own programs, at boot.
        Image = "image",
        /// The part of the payload that nodesmith writes.
        Payload = "payload",
        /// A document of the user's own that the payload carries.
        UserDocument = "user document",
        /// The cloud, which passes it to the kubelet, as EKS does a managed group's labels.
        CloudApi = "cloud API",
        /// A controller such as Karpenter, which sets it on the node once that has registered.
        Controller = "controller",
    }
}

/// Kubelet settings that someone other than nodesmith delivers.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    pub delivery: Delivery,
    /// Borrowed where all nodes of an image share them.
    pub settings: Cow<'static, Kubelet>,
}

impl Layer {
    pub fn new(delivery: Delivery, settings: Kubelet) -> Self {
        Self { delivery, settings: Cow::Owned(settings) }
    }
}

/// All that the kubelet is told. Emitting reads `payload`; checking reads [`Self::effective`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KubeletLayers {
    /// What the payload overrides, lowest first.
    pub below: Vec<Layer>,
    pub payload: Kubelet,
    /// What overrides the payload, lowest first.
    pub above: Vec<Layer>,
}

impl KubeletLayers {
    /// Every layer, lowest precedence first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Delivery, &Kubelet)> {
        fn parts(layer: &Layer) -> (Delivery, &Kubelet) {
            (layer.delivery, &layer.settings)
        }
        let payload = [(Delivery::Payload, &self.payload)];
        self.below.iter().map(parts).chain(payload).chain(self.above.iter().map(parts))
    }

    /// What the kubelet ends up with.
    pub fn effective(&self) -> Kubelet {
        self.iter().fold(Kubelet::default(), |mut merged, (_, layer)| {
            merged.merge(layer.clone());
            merged
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Origin;

    #[test]
    fn repeated_flags_behave_as_in_the_kubelet() {
        let (mut kubelet, mut report) = (Kubelet::default(), Report::default());
        let text = |text: &str| Origin::default().of(text.to_owned());
        for (name, value) in [
            ("node-labels", "b=1,a=1"),
            ("node-labels", "b=2,bare,"),
            ("register-with-taints", "old:NoSchedule"),
            ("register-with-taints", "z=1:NoExecute,a:NoSchedule"),
            ("feature-gates", "A=true"),
            ("feature-gates", "B=false"),
            ("v", "2"),
            ("v", "4"),
        ] {
            kubelet.add_flag(text(name), text(value), &mut report);
        }
        let line: Vec<_> = kubelet.command_line().map(|(k, v)| format!("--{k}={v}")).collect();
        assert_eq!(
            line.join(" "),
            "--node-labels=a=1,b=2,bare= --register-with-taints=a=:NoSchedule,z=1:NoExecute \
             --feature-gates=A=true,B=false --v=4"
        );
        assert_eq!(report.errors(), 0);
    }
}
