//! Tokens for ARM, from the first credential that is configured.

use std::sync::{Mutex, PoisonError};

use nodesmith_formats::base64;
use p12_keystore::{KeyStore, Pkcs12ImportPolicy};
use reqsign_azure_storage::{
    AzureCliCredentialProvider, ClientCertificateCredentialProvider,
    ClientSecretCredentialProvider, Credential, ImdsCredentialProvider,
    WorkloadIdentityCredentialProvider,
};
use reqsign_core::{Context, FileRead, ProvideCredentialDyn, SigningCredential};

use super::clouds::Cloud;
use super::{Config, Key, metadata};
use crate::host::Host;
use crate::http::{self, Http};
use crate::{Environment, Error, Result};

type Provider = Box<dyn ProvideCredentialDyn<Credential = Credential>>;

pub(super) struct Login {
    host: Host,
    context: Context,
    provider: Provider,
    current: Mutex<Option<Credential>>,
}

impl Login {
    pub(super) fn new(
        config: &Config,
        cloud: &Cloud,
        environment: &Environment,
        http: Http,
    ) -> Result<Self> {
        let host = Host::new(http);
        // The library sees no variable but this one, so that only the configuration decides.
        let identity = config.text(Key::UserAssignedIdentity);
        let selector =
            if identity.starts_with('/') { "AZURE_MSI_RES_ID" } else { "AZURE_CLIENT_ID" };
        let mut context = host.context(&Environment::from_iter([(selector, identity)]));

        let need = |key: Key| {
            let lack = || Error::unusable(format!("cannot log in: {}", key.how_to_set()));
            config.given(key).ok_or_else(lack)
        };
        let (authority, scope) = (cloud.login.join(""), format!("{}/.default", cloud.audience));
        macro_rules! for_application {
            ($provider:ident) => {
                $provider::new()
                    .with_tenant_id(&http::segment(need(Key::Tenant)?))
                    .with_client_id(need(Key::ClientId)?)
                    .with_authority_host(authority)
                    .with_scope(scope)
            };
        }
        let provider: Provider = if config.uses_cli() {
            let cli = AzureCliCredentialProvider::new().with_resource(&cloud.audience);
            Box::new(
                config.given(Key::Tenant).into_iter().fold(cli, |cli, id| cli.with_tenant_id(id)),
            )
        } else if config.is_on(Key::WorkloadIdentity) {
            let file = need(Key::FederatedTokenFile)?;
            Box::new(
                for_application!(WorkloadIdentityCredentialProvider)
                    .with_federated_token_file(file),
            )
        } else if config.is_on(Key::ManagedIdentity) {
            let url = metadata::endpoint(environment)?.join("/metadata/identity/oauth2/token");
            Box::new(
                ImdsCredentialProvider::new().with_endpoint(url).with_resource(&cloud.audience),
            )
        } else if let (None, Some(path)) =
            (config.given(Key::ClientSecret), config.given(Key::CertificatePath))
        {
            context =
                context.with_file_read(Pem::read(path, config.text(Key::CertificatePassword))?);
            Box::new(
                for_application!(ClientCertificateCredentialProvider).with_certificate_path(path),
            )
        } else {
            let secret = need(Key::ClientSecret)?;
            Box::new(for_application!(ClientSecretCredentialProvider).with_client_secret(secret))
        };
        Ok(Self { host, context, provider, current: Mutex::default() })
    }

    /// A token that is valid, and is not the one that ARM has just `refused`.
    pub(super) fn token(&self, refused: Option<&str>) -> Result<String> {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        if current.as_ref().is_none_or(|it| !it.is_valid() || bearer(it) == refused) {
            *current = self.host.log_in(self.provider.provide_credential_dyn(&self.context))?;
        }
        let token = current.as_ref().and_then(bearer);
        token.map(Into::into).ok_or_else(|| Error::unusable("the configured login gave no token"))
    }
}

fn bearer(credential: &Credential) -> Option<&str> {
    if let Credential::BearerToken { token, .. } = credential { Some(token) } else { None }
}

/// A certificate and its key as PEM, which is all that the library reads.
struct Pem(Vec<u8>);

impl Pem {
    fn read(path: &str, password: &str) -> Result<Self> {
        let bytes = http::read_file(path)?;
        if str::from_utf8(&bytes).is_ok_and(|text| text.contains("-----BEGIN")) {
            return Ok(Self(bytes));
        }
        let store = KeyStore::from_pkcs12(&bytes, password, Pkcs12ImportPolicy::Relaxed).ok();
        let (_, chain) = store.as_ref().and_then(KeyStore::private_key_chain).ok_or_else(|| {
            Error::unusable(format!(
                "{path} is neither PEM nor PKCS#12 with a key that `aadClientCertPassword` opens"
            ))
        })?;
        let block = |label, der| {
            format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", base64::encode(der))
        };
        let certificates = chain.certs().iter().map(|it| block("CERTIFICATE", it.as_der()));
        let text: String =
            certificates.chain([block("PRIVATE KEY", chain.key().as_der())]).collect();
        Ok(Self(text.into_bytes()))
    }
}

impl std::fmt::Debug for Pem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(nodesmith_model::Secret::MASK)
    }
}

impl FileRead for Pem {
    async fn file_read(&self, _: &str) -> reqsign_core::Result<Vec<u8>> {
        Ok(self.0.clone())
    }
}
