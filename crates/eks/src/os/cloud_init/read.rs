//! eksctl's files in an existing cloud-config.

use nodesmith_formats::shell::{self, UNKNOWN, Variables};
use nodesmith_formats::{Dialect, Document, KeySpelling};
use nodesmith_model::{Origin, Piece, PieceRole, Report, Settings, Sourced, Table};

use super::{ENVIRONMENT, EXTRA_CONFIG, HELPER};
use crate::existing::{Parameter, Told};
use crate::family::Family;

const SCRIPTS: &str = "/var/lib/cloud/scripts/eksctl/";
const OUR_SCRIPTS: [&str; 3] = [
    include_str!("../../../scripts/al2.sh"),
    include_str!("../../../scripts/helper.sh"),
    include_str!("../../../scripts/ubuntu.sh"),
];
const JSON: Dialect = Dialect { owner: "jq", keys: KeySpelling::Exact, unknown_fields: None };

/// What eksctl's files hold.
pub(in crate::os) struct EksctlFiles {
    origin: Origin,
    environment: Table<Sourced<String>>,
    extra_config: Settings,
    is_for_ubuntu: bool,
}

impl EksctlFiles {
    /// Takes the files out of `pieces`, with the command that runs eksctl's own script.
    pub(in crate::os) fn take(pieces: &mut Vec<&Piece>, report: &mut Report) -> Option<Self> {
        let mut file = |path: &str| {
            pieces.extract_if(.., |piece| piece.is_file() && piece.name == path).last()
        };
        let (environment, mut variables) = (&file(ENVIRONMENT)?.text, Variables::default());
        shell::trace(environment, &mut variables, |_, _| {});
        let extra_config = file(EXTRA_CONFIG).and_then(|file| {
            let document = Document::parse_embedded(&file.text, report)?;
            JSON.read(document.roots().next()?, report)
        });
        let is_script = |piece: &&Piece| piece.is_file() && piece.name.starts_with(SCRIPTS);
        let is_for_ubuntu =
            pieces.iter().any(|piece| is_script(piece) && piece.text.contains("snap "));
        pieces.retain(|piece| match piece.role {
            PieceRole::Command { .. } => !is_own_script(piece.text.trim()),
            _ => !is_script(piece) || !OUR_SCRIPTS.contains(&piece.text.as_str()),
        });
        let named =
            variables.iter().map(|(name, value)| (value.origin.of(name.into()), value.clone()));
        Some(Self {
            origin: environment.origin.clone(),
            environment: named.collect(),
            extra_config: extra_config.unwrap_or_default(),
            is_for_ubuntu,
        })
    }

    fn get(&self, name: &str) -> Sourced<String> {
        self.environment.get(name).cloned().unwrap_or_else(|| self.origin.of(String::new()))
    }

    /// The flags that the helper makes of the variables.
    fn flags(&self) -> impl Iterator<Item = (&'static str, Sourced<String>)> {
        let flags = [
            ("node-labels", "NODE_LABELS"),
            ("register-with-taints", "NODE_TAINTS"),
            ("max-pods", "MAX_PODS"),
        ];
        flags
            .into_iter()
            .map(|(flag, name)| (flag, self.get(name)))
            .filter(|(_, value)| !value.is_empty())
    }

    /// Sets what a script gets by sourcing `file`.
    pub(in crate::os) fn source(&self, file: &str, variables: &mut Variables) {
        if file != ENVIRONMENT && file != HELPER {
            return;
        }
        self.environment.iter().for_each(|(name, value)| variables.set(name, value.clone()));
        if file == HELPER {
            ["CLUSTER_DNS", "NODE_TAINTS", "MAX_PODS"]
                .into_iter()
                .for_each(|name| variables.set(name, self.get(name)));
            let of_instance =
                format!(",node-lifecycle={UNKNOWN},alpha.eksctl.io/instance-id={UNKNOWN}");
            variables
                .set("NODE_LABELS", self.get("NODE_LABELS").map(|labels| labels + &of_instance));
            let spelled = |(flag, value): (_, Sourced<String>)| {
                let more = if flag == "node-labels" { of_instance.as_str() } else { "" };
                value.map(|value| format!("--{flag}={value}{more}"))
            };
            let flags: Vec<_> = self.flags().map(spelled).collect();
            let line = flags.iter().map(|flag| flag.as_str()).collect::<Vec<_>>().join(" ");
            variables.set("KUBELET_EXTRA_ARGS", self.origin.of(line));
            variables.set_array("KUBELET_ARGS", flags);
        }
    }

    /// `is_overridden` if a script of the user's own has told `bootstrap.sh` what it is to use.
    pub(in crate::os) fn tell(self, is_overridden: bool, told: &mut Told, report: &mut Report) {
        let family = if self.is_for_ubuntu || !self.environment.contains("CONTAINER_RUNTIME") {
            Family::Ubuntu2404
        } else {
            Family::AmazonLinux2
        };
        told.family = Some(
            self.origin.derive("what eksctl writes these files for, in some release").of(family),
        );
        if !is_overridden {
            self.flags().for_each(|(flag, value)| {
                told.kubelet.add_flag(value.origin.of(flag.into()), value, report)
            });
        }
        let is_on_outpost = self.get("ENABLE_LOCAL_OUTPOST").value == "true";
        for (name, value) in self.environment.into_iter().filter(|(_, value)| !value.is_empty()) {
            match name.as_str() {
                _ if is_overridden => {
                    told.rest.other_settings.set(format!("kubelet.env {name}"), value)
                }
                "CLUSTER_NAME" => told.set(Parameter::Name, &value, report),
                "API_SERVER_URL" => told.set(Parameter::Endpoint, &value, report),
                "B64_CLUSTER_CA" => told.set(Parameter::Authority, &value, report),
                "CLUSTER_DNS" => told.set(Parameter::Dns, &value, report),
                "SERVICE_IPV6_CIDR" => told.set(Parameter::ServiceRange, &value, report),
                "CLUSTER_ID" if is_on_outpost => told.outpost_cluster_id = Some(value),
                "NODE_LABELS" | "NODE_TAINTS" | "MAX_PODS" | "ENABLE_LOCAL_OUTPOST" => {}
                "CONTAINER_RUNTIME" if value.value == "containerd" => {}
                _ => told.rest.other_settings.set(format!("kubelet.env {name}"), value),
            }
        }
        told.kubelet.config = self.extra_config;
    }
}

fn is_own_script(command: &str) -> bool {
    let name = command.strip_prefix(SCRIPTS).unwrap_or_default();
    matches!(
        name,
        "bootstrap.sh" | "bootstrap.al2.sh" | "bootstrap.ubuntu.sh" | "bootstrap.helper.sh"
    )
}
