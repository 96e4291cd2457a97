//! The server's certificate and what it requires of clients, from files that may be renewed.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hyper::header::HeaderValue;
use nodesmith_formats::text;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{RootCertStore, ServerConfig};
use sha2::{Digest, Sha256};

use super::{Error, Settings, Tls};

pub(super) struct Credentials {
    pub(super) tls: Option<Arc<ServerConfig>>,
    pub(super) needs_certificate: bool,
    /// Hashes, so that the time of a comparison tells nothing about a token.
    tokens: Option<Vec<[u8; 32]>>,
}

impl Credentials {
    fn load(tls: Option<&Tls>, token_file: Option<&Path>) -> Result<Self, Error> {
        Ok(Self {
            tls: tls.map(server_config).transpose()?,
            needs_certificate: tls.is_some_and(|tls| tls.client_authorities.is_some()),
            tokens: token_file.map(tokens).transpose()?,
        })
    }

    pub(super) fn accepts(&self, authorization: Option<&HeaderValue>) -> bool {
        let Some(tokens) = &self.tokens else { return true };
        authorization
            .and_then(|value| value.to_str().ok()?.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("Bearer"))
            .is_some_and(|(_, token)| tokens.contains(&hash(token.trim())))
    }
}

/// The credentials of the last files that were fit for use.
pub(super) struct Renewing {
    tls: Option<Tls>,
    token_file: Option<PathBuf>,
    state: Mutex<State>,
}

struct State {
    /// Each file's hash when it was last looked at.
    seen: Vec<Option<[u8; 32]>>,
    current: Arc<Credentials>,
}

impl Renewing {
    pub(super) fn new(settings: &Settings) -> Result<Self, Error> {
        let (tls, token_file) = (settings.tls.clone(), settings.token_file.clone());
        let seen = fingerprints(tls.as_ref(), token_file.as_deref());
        let current = Arc::new(Credentials::load(tls.as_ref(), token_file.as_deref())?);
        Ok(Self { tls, token_file, state: Mutex::new(State { seen, current }) })
    }

    pub(super) fn current(&self) -> Arc<Credentials> {
        Arc::clone(&self.state().current)
    }

    /// Loads the files again if one of them has changed. `None` if none has.
    pub(super) fn renew(&self) -> Option<Result<(), Error>> {
        let (tls, token_file) = (self.tls.as_ref(), self.token_file.as_deref());
        let seen = fingerprints(tls, token_file);
        if self.state().seen == seen {
            return None;
        }
        self.state().seen = seen;
        Some(
            Credentials::load(tls, token_file)
                .map(|loaded| self.state().current = Arc::new(loaded)),
        )
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn fingerprints(tls: Option<&Tls>, token_file: Option<&Path>) -> Vec<Option<[u8; 32]>> {
    let pem =
        tls.iter().flat_map(|it| [&it.chain, &it.key].into_iter().chain(&it.client_authorities));
    let paths = pem.map(PathBuf::as_path).chain(token_file);
    paths.map(|path| fs::read(path).ok().map(hash)).collect()
}

fn hash(bytes: impl AsRef<[u8]>) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

fn unfit(path: &Path, reason: impl Display) -> Error {
    Error::Credential { path: path.into(), reason: reason.to_string() }
}

fn read(path: &Path) -> Result<String, Error> {
    Ok(text::decode(&fs::read(path).map_err(|error| unfit(path, error))?).into_owned())
}

fn tokens(path: &Path) -> Result<Vec<[u8; 32]>, Error> {
    let text = read(path)?;
    let tokens: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    // A comment that counted as a token would let in anyone who guesses it.
    let is_token =
        |line: &&str| !line.starts_with('#') && line.chars().all(|c| c.is_ascii_graphic());
    if tokens.is_empty() || !tokens.iter().all(is_token) {
        return Err(unfit(path, "it must hold a token on each line, in ASCII, and nothing else"));
    }
    Ok(tokens.into_iter().map(hash).collect())
}

/// The parser's own errors quote the file, which may hold a key.
fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let parsed: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(read(path)?.as_bytes()).collect();
    let found = parsed.ok().filter(|certificates| !certificates.is_empty());
    found.ok_or_else(|| unfit(path, "it holds no certificate in PEM"))
}

fn server_config(tls: &Tls) -> Result<Arc<ServerConfig>, Error> {
    #[allow(
        deprecated,
        reason = "the provider with post-quantum key exchange needs a large C library"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let chain = certificates(&tls.chain)?;
    let key = PrivateKeyDer::from_pem_slice(read(&tls.key)?.as_bytes())
        .map_err(|_| unfit(&tls.key, "it holds no unencrypted private key in PEM"))?;
    let clients = match &tls.client_authorities {
        Some(path) => client_verifier(path, Arc::clone(&provider))?,
        None => WebPkiClientVerifier::no_client_auth(),
    };
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .and_then(|builder| {
            builder.with_client_cert_verifier(clients).with_single_cert(chain, key)
        });
    config.map(Arc::new).map_err(|error| {
        unfit(&tls.chain, format!("it does not work with the key {} ({error})", tls.key.display()))
    })
}

/// A client without a certificate gets through the handshake, to reach `/healthz` and no more.
fn client_verifier(
    path: &Path,
    provider: Arc<CryptoProvider>,
) -> Result<Arc<dyn ClientCertVerifier>, Error> {
    let mut roots = RootCertStore::empty();
    for certificate in certificates(path)? {
        roots.add(certificate).map_err(|error| unfit(path, error))?;
    }
    let builder = WebPkiClientVerifier::builder_with_provider(Arc::new(roots), provider);
    builder.allow_unauthenticated().build().map_err(|error| unfit(path, error))
}
