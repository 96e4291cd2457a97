//! AWS's standard chain of credentials, and the endpoints that a profile sets.

use std::sync::{Mutex, PoisonError};

use reqsign_aws_v4::{Credential, DefaultCredentialProvider, Profile, SharedConfig};
use reqsign_core::{Context, ProvideCredential, SigningCredential};

use crate::host::Host;
use crate::http::{Endpoint, Http};
use crate::{Environment, Error, Result};

/// A profile with none of these is taken to be absent.
const PROFILE_KEYS: [&str; 8] = [
    "aws_access_key_id",
    "credential_process",
    "endpoint_url",
    "output",
    "region",
    "role_arn",
    "sso_session",
    "sso_start_url",
];

/// The environment and the chosen profile.
pub(super) struct Settings {
    pub(super) environment: Environment,
    pub(super) profile: Profile,
    /// Whether the profile was asked for by name, and so outranks keys in the environment.
    is_explicit: bool,
}

impl Settings {
    pub(super) fn load(
        environment: &Environment,
        name: Option<&str>,
        region: Option<&str>,
    ) -> Result<Self> {
        let mut environment = environment.clone();
        environment.0.extend(name.map(|name| ("AWS_PROFILE".into(), name.into())));
        environment.0.extend(region.map(|region| ("AWS_REGION".into(), region.into())));
        let host = Host::new(Http::new(&environment, None)?);
        let profile = host.log_in(SharedConfig::new().load(&host.context(&environment)))?;
        // The library would go on to the machine's own role, which is someone else.
        if profile.name() != "default" && PROFILE_KEYS.iter().all(|key| profile.get(key).is_none())
        {
            let name = profile.name();
            return Err(Error::unusable(format!("the AWS profile `{name}` is not configured")));
        }
        Ok(Self { environment, profile, is_explicit: name.is_some() })
    }

    pub(super) fn get(&self, variable: &str, key: &str) -> Option<&str> {
        self.environment.get(variable).or_else(|| self.profile.get(key))
    }

    /// The endpoint that replaces a service's own.
    pub(super) fn endpoint(&self, service: &str) -> Result<Option<Endpoint>> {
        let ignores =
            self.get("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls");
        if ignores.is_some_and(|switch| switch.eq_ignore_ascii_case("true")) {
            return Ok(None);
        }
        let variable = format!("AWS_ENDPOINT_URL_{}", service.to_uppercase());
        let own = self.environment.get(&variable);
        own.or(self.profile.endpoint_url()).map(Endpoint::new).transpose()
    }
}

pub(super) struct Chain {
    host: Host,
    pub(super) context: Context,
    provider: DefaultCredentialProvider,
    current: Mutex<Option<Credential>>,
}

impl Chain {
    pub(super) fn new(settings: &Settings, http: Http) -> Result<Self> {
        let mut host = Host::new(http);
        // The library has no setting for these hosts, or reads it for only some of its calls.
        for (start, service) in
            [("https://sts.", "sts"), ("https://portal.sso.", "sso"), ("https://oidc.", "sso_oidc")]
        {
            host.detours.extend(settings.endpoint(service)?.map(|endpoint| (start, endpoint)));
        }
        let mut builder = DefaultCredentialProvider::builder();
        if settings.is_explicit {
            builder = builder.with_profile(settings.profile.name());
        }
        // The library passes over these when they fail, and would log in as the machine.
        let chosen = settings.get("AWS_WEB_IDENTITY_TOKEN_FILE", "credential_process");
        if chosen.is_some() && settings.profile.get("credential_source").is_none() {
            builder = builder.no_ecs().no_imds();
        }
        let mut environment = settings.environment.clone();
        if settings.is_explicit && settings.profile.get("credential_source").is_none() {
            environment.0.remove("AWS_ACCESS_KEY_ID");
        }
        let context = host.context(&environment);
        Ok(Self { host, context, provider: builder.build(), current: Mutex::default() })
    }

    /// A credential that has not expired. `is_stale` fetches a new one in any case.
    pub(super) fn credential(&self, is_stale: bool) -> Result<Credential> {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(credential) = current.as_ref().filter(|it| it.is_valid() && !is_stale) {
            return Ok(credential.clone());
        }
        let found = self.host.log_in(async {
            let found = self.provider.provide_credential(&self.context).await?;
            found.ok_or_else(|| reqsign_core::Error::credential_invalid("none is configured"))
        });
        let credential = found.map_err(|cause| {
            Error::unusable(format!(
                "found no AWS credentials ({cause}): run `aws configure` or `aws sso login`, or set AWS_PROFILE"
            ))
        })?;
        Ok(current.insert(credential).clone())
    }
}
