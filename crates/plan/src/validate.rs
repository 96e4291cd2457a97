//! Refuses text that would not stay text in the file that the agent writes it to.

use std::net::SocketAddrV4;

use nodesmith_model::input_rules::{CONFLICTING_SETTINGS, INVALID_VALUE};
use nodesmith_model::{Report, Taint, quoted};

use crate::lower::refuse;
use crate::{Credentials, Kubelet, MetadataService, Plan, Text};

/// What a piece of text must be.
struct Form {
    name: &'static str,
    help: &'static str,
    fits: fn(&str) -> bool,
}

const PATH: Form = Form {
    name: "an absolute path",
    help: "start it with `/`, and leave out `.` and `..`",
    fits: |path| {
        let is_name = |part| !matches!(part, "" | "." | "..") && is_line(part);
        path.strip_prefix('/').is_some_and(|rest| rest.split('/').all(is_name))
    },
};
const NAME: Form = Form {
    name: "a name",
    help: "use letters, digits and `_-.:@`, and start with a letter or digit",
    fits: |name| is_word(name, "_-.:@"),
};
const SYSCTL: Form = Form {
    name: "a kernel parameter",
    help: "write it as in `vm.max_map_count`",
    fits: |name| is_word(name, "_-./") && !name.replace('/', ".").contains(".."),
};
const VARIABLE: Form = Form {
    name: "a variable's name",
    help: "use letters, digits and `_`",
    fits: |name| is_word(name, "_"),
};
const WORD: Form = Form {
    name: "one word",
    help: "write it as in `madvise`, `65536` or `infinity`",
    fits: |word| is_word(word, "+:"),
};
const LIMIT: Form = Form {
    name: "a resource limit",
    help: "use systemd's name without `Limit`, such as `NOFILE` or `MEMLOCK`",
    fits: |name| {
        "AS CORE CPU DATA FSIZE LOCKS MEMLOCK MSGQUEUE NICE NOFILE NPROC RSS RTPRIO RTTIME \
         SIGPENDING STACK"
            .split(' ')
            .any(|known| known == name)
    },
};
const LINE: Form =
    Form { name: "one line", help: "remove its line breaks and control characters", fits: is_line };
const SERVER: Form = Form {
    name: "an API server's URL",
    help: "write it as `https://HOST` or `https://HOST:PORT`",
    fits: |url| url.strip_prefix("https://").is_some_and(|rest| is_word(rest, "_-.:/[]")),
};
const ADDRESS: Form = Form {
    name: "an IPv4 address and port",
    help: "write it as in `192.0.2.1:80`",
    fits: |address| address.parse::<SocketAddrV4>().is_ok(),
};

fn is_line(text: &str) -> bool {
    !text.contains(|c: char| c.is_control() && c != '\t')
}

fn is_word(text: &str, punctuation: &str) -> bool {
    text.starts_with(|c| !"-./".contains(c))
        && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

impl Form {
    fn check<'t>(&self, texts: impl IntoIterator<Item = &'t Text>, report: &mut Report) {
        for text in texts.into_iter().filter(|text| !(self.fits)(text)) {
            let message = format!("{} is not {}", quoted(text), self.name);
            report.error(&INVALID_VALUE, &text.origin, message).help(self.help);
        }
    }
}

impl Plan {
    pub(crate) fn validate(&self, report: &mut Report) {
        let Self { cluster, kubelet, containerd, system, files, .. } = self;
        SERVER.check([&cluster.server], report);
        PATH.check(&cluster.certificate_authority_path, report);
        PATH.check(files.iter().map(|(path, _)| path), report);
        PATH.check(kubelet.image_credentials.iter().map(|provider| &provider.program), report);
        NAME.check(containerd.mirrors.iter().map(|(registry, _)| registry), report);
        NAME.check(&system.modules, report);
        ADDRESS.check(&system.blocked_for_pods, report);
        for (table, key_form, value_form) in [
            (&kubelet.flags, NAME, LINE),
            (&kubelet.labels, LINE, LINE),
            (&containerd.limits, LIMIT, WORD),
            (&system.sysctls, SYSCTL, LINE),
            (&system.huge_pages, VARIABLE, WORD),
        ] {
            key_form.check(table.iter().map(|(key, _)| key), report);
            value_form.check(table.iter().map(|(_, value)| value), report);
        }
        for taint in &kubelet.taints {
            report.accept(&taint.origin, Taint::parse(taint.origin.of(taint)));
        }
        for (service, variables) in &system.environment {
            NAME.check([service], report);
            for (name, value) in variables {
                VARIABLE.check([name], report);
                if !is_line(value.expose()) {
                    let message = format!("the value of {} is not {}", quoted(name), LINE.name);
                    report.error(&INVALID_VALUE, &value.origin, message).help(LINE.help);
                }
            }
        }
        self.validate_credentials(report);
        self.validate_enforcement(report);
    }

    /// The kubelet exits unless something has made the control group that it is to limit.
    fn validate_enforcement(&self, report: &mut Report) {
        let Kubelet { flags, config, .. } = &self.kubelet;
        let enforced: Vec<_> = match flags.get("enforce-node-allocatable") {
            Some(flag) => vec![flag.origin.of(flag.as_str())],
            None => {
                let list = config.get("enforceNodeAllocatable").and_then(|list| list.as_list());
                let items = list.unwrap_or_default().iter();
                items.filter_map(|item| Some(item.origin.of(item.as_text()?))).collect()
            }
        };
        for item in enforced.iter().filter(|item| item.contains("kube-reserved")) {
            refuse(report, &item.origin, "a control group for enforcing `kube-reserved`");
        }
    }

    fn validate_credentials(&self, report: &mut Report) {
        let Credentials { origin, bootstrap_token, exec, certificate } = &self.credentials;
        let given = [bootstrap_token.is_some(), exec.is_some(), certificate.is_some()];
        if given.into_iter().filter(|is_given| *is_given).count() != 1 {
            report
                .error(&CONFLICTING_SETTINGS, origin, "the kubelet needs exactly one credential")
                .help("give a bootstrap token, an exec command or a client certificate");
        }
        let on_ec2 = self.metadata.as_ref().is_some_and(|it| it.service == MetadataService::Ec2);
        if let Some(exec) = exec.as_ref().filter(|exec| exec.takes_region && !on_ec2) {
            report
                .error(&CONFLICTING_SETTINGS, &exec.origin, "only EC2's metadata tells the region")
                .help("remove `appendRegion`, or set `metadata.service` to `ec2`");
        }
    }
}
