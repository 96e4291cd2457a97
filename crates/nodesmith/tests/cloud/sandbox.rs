//! Running the program so that it can reach nothing but the test's own servers.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use nodesmith_testbed::Stubs;
use serde_json::Value;

const MARK: &str = "NODESMITH_TEST_IS_ISOLATED";
const IN_NAMESPACE: [&str; 6] =
    ["--map-root-user", "--net", "sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"];

/// Runs a test in a network namespace that has only loopback. Where a machine allows none,
/// NODESMITH_LOOPBACK_ONLY, which every run has, is what keeps the program at home.
pub(crate) fn isolated(test: impl FnOnce()) {
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args(IN_NAMESPACE).env(MARK, "1");
        command
    };
    let is_allowed = || unshare().arg("true").output().is_ok_and(|it| it.status.success());
    if std::env::var_os(MARK).is_some() || !is_allowed() {
        return test();
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let mut again = unshare();
    again.arg(std::env::current_exe().unwrap()).args([&name, "--exact", "--include-ignored"]);
    let printed = nodesmith_testbed::run(&mut again, "");
    assert!(printed.contains(" 1 passed"), "{printed}");
}

pub(crate) fn example(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(path))
        .unwrap()
}

/// A folder that is the program's home, and all the variables that it gets.
pub(crate) struct Sandbox {
    pub(crate) files: Stubs,
    variables: Vec<(String, String)>,
}

impl Sandbox {
    /// Every endpoint is `url`.
    pub(crate) fn new(url: &str) -> Self {
        let mut sandbox = Self { files: Stubs::default(), variables: Vec::new() };
        sandbox.aim_at(url);
        sandbox.set("NODESMITH_LOOPBACK_ONLY", "1");
        sandbox.set("NODESMITH_DEPLOYMENT_PARAMETERS", "parameters.json");
        sandbox
    }

    pub(crate) fn aim_at(&mut self, url: &str) {
        for name in [
            "AWS_EC2_METADATA_SERVICE_ENDPOINT",
            "AWS_ENDPOINT_URL",
            "AZURE_AUTHORITY_HOST",
            "NODESMITH_ARM_ENDPOINT",
            "NODESMITH_METADATA_ENDPOINT",
        ] {
            self.set(name, url);
        }
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.variables.push((name.into(), value.into()));
    }

    pub(crate) fn write(&self, name: &str, content: impl ToString) {
        self.files.write(name, 0o600, content.to_string());
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.files.path(name)
    }

    /// A program with the sandbox's variables and no others. Its `PATH` is the folder `bin`.
    pub(crate) fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", self.path("")).env("PATH", self.path("bin"));
        command.envs(self.variables.iter().cloned()).current_dir(self.path(""));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The `python3` on the test's own `PATH`.
    pub(crate) fn python(&self) -> Command {
        let ask = ["-c", "import sys; print(sys.executable)"];
        self.program(nodesmith_testbed::run(Command::new("python3").args(ask), "").trim())
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_nodesmith"));
        command.args(line.split_whitespace());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }
}

#[derive(Debug)]
pub(crate) struct Ran {
    /// `None` if a signal ended it.
    pub(crate) code: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { code: output.status.code(), out, err }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.err, self.out);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(
            self.out.contains(text) || self.err.contains(text),
            "no {text:?} in\n{}{}",
            self.err,
            self.out
        );
        self
    }

    #[track_caller]
    pub(crate) fn hides(self, text: &str) -> Self {
        assert!(
            !self.out.contains(text) && !self.err.contains(text),
            "{text:?} in\n{}{}",
            self.err,
            self.out
        );
        self
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}
