//! A kubeconfig's current context: which server, trusted how, and as whom.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use nodesmith_formats::base64;
use nodesmith_model::Secret;
use serde_json::{Value, json};
use ureq::http::Uri;

use crate::document::{self, Lookup};
use crate::process;

/// A service's environment variables.
pub(crate) type Environment = BTreeMap<String, String>;

pub(crate) struct Kubeconfig {
    pub(crate) path: PathBuf,
    pub(crate) server: Uri,
    pub(crate) cluster: Value,
    user: Value,
}

/// What a request carries.
pub(crate) enum Credential {
    None,
    Token(Secret),
    /// Both in PEM.
    Certificate {
        chain: Vec<u8>,
        key: Vec<u8>,
    },
}

impl Kubeconfig {
    pub(crate) fn load(path: &Path) -> Result<Self, String> {
        let file = document::read(path)?;
        let named = |kind: &str, name: &str| {
            let entries = file.list(&format!("/{kind}s"));
            let entry = entries.iter().find(|entry| entry.text("/name") == name);
            entry.and_then(|entry| entry.get(kind)).cloned().unwrap_or_default()
        };
        let context = named("context", file.text("/current-context"));
        let cluster = named("cluster", context.text("/cluster"));
        let server = cluster.text("/server").parse::<Uri>().ok().filter(|url| url.host().is_some());
        let server = server.ok_or_else(|| format!("{} names no API server", path.display()))?;
        Ok(Self { path: path.into(), server, cluster, user: named("user", context.text("/user")) })
    }

    /// The CA bundle in PEM.
    pub(crate) fn authority(&self) -> Result<Vec<u8>, String> {
        let found = self.content(&self.cluster, "certificate-authority")?;
        found.ok_or_else(|| format!("{} names no CA", self.path.display()))
    }

    pub(crate) fn certificate_path(&self) -> Option<PathBuf> {
        self.file(&self.user, "client-certificate")
    }

    /// The program that prints the credential, if one does.
    pub(crate) fn exec_command(&self) -> Option<&str> {
        Some(self.user.text("/exec/command")).filter(|command| !command.is_empty())
    }

    pub(crate) fn credential(
        &self,
        environment: &Environment,
        limit: Duration,
    ) -> Result<Credential, String> {
        if let Some(command) = self.exec_command() {
            return self.exec(command, environment, limit);
        }
        let chain = self.content(&self.user, "client-certificate")?;
        if let Some((chain, key)) = chain.zip(self.content(&self.user, "client-key")?) {
            return Ok(Credential::Certificate { chain, key });
        }
        let token = match self.file(&self.user, "tokenFile") {
            Some(path) => document::read_text(&path)?,
            None => self.user.text("/token").into(),
        };
        Ok(match token.trim() {
            "" => Credential::None,
            token => Credential::Token(Secret::new(token)),
        })
    }

    fn exec(
        &self,
        program: &str,
        environment: &Environment,
        limit: Duration,
    ) -> Result<Credential, String> {
        let version = self.user.text("/exec/apiVersion");
        let request = json!({"apiVersion": version, "kind": "ExecCredential", "spec": {"interactive": false}});
        let own =
            self.user.list("/exec/env").iter().map(|it| (it.text("/name"), it.text("/value")));
        let mut command = Command::new(program);
        command.args(self.user.list("/exec/args").iter().filter_map(Value::as_str));
        // The agent's own variables, an administrator's keys among them, are not the kubelet's.
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.envs(environment).envs(own).env("KUBERNETES_EXEC_INFO", request.to_string());
        let printed: Value =
            serde_json::from_str(&process::output(&mut command, Stdio::null(), limit)?)
                .map_err(|_| format!("`{program}` did not print an ExecCredential"))?;
        Ok(match printed.text("/status/token") {
            "" => Credential::Certificate {
                chain: printed.text("/status/clientCertificateData").into(),
                key: printed.text("/status/clientKeyData").into(),
            },
            token => Credential::Token(Secret::new(token)),
        })
    }

    /// A path in the file is relative to the file's folder.
    fn file(&self, section: &Value, key: &str) -> Option<PathBuf> {
        let path = section.get(key)?.as_str().filter(|path| !path.is_empty())?;
        Some(self.path.parent()?.join(path))
    }

    /// What stands in `KEY-data`, or else in the file that `KEY` names.
    fn content(&self, section: &Value, key: &str) -> Result<Option<Vec<u8>>, String> {
        match section.text(&format!("/{key}-data")) {
            "" => {
                self.file(section, key).map(|it| Ok(document::read_text(&it)?.into())).transpose()
            }
            data => base64::decode(data)
                .map(Some)
                .map_err(|_| format!("`{key}-data` in {} is not base64", self.path.display())),
        }
    }
}
