//! TLS settings from files: mutual for gRPC, and plain for HTTP.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use rustls::client::danger::ServerCertVerifier;
use rustls::client::{Resumption, WebPkiServerVerifier};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{NoClientAuth, NoServerSessionStorage, WebPkiClientVerifier};
use rustls::{AlertDescription, CertificateError, ClientConfig, Error, RootCertStore, ServerConfig};
use x509_parser::parse_x509_crl;

use super::{Identity, pem};

#[derive(Clone, Debug)]
pub struct KeyFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

#[derive(Clone, Debug)]
pub struct MutualFiles {
    pub own: KeyFiles,
    pub authority: PathBuf,
    pub revoked: PathBuf,
    /// The list of revoked certificates was not asked for by name, and may not exist yet.
    pub revoked_is_optional: bool,
}

/// A certificate, with any that link it to its CA, and its key.
pub(super) struct Own {
    pub chain: Vec<CertificateDer<'static>>,
    pub key: PrivateKeyDer<'static>,
    expiry: i64,
}

impl Own {
    pub fn load(files: &KeyFiles) -> anyhow::Result<Self> {
        let (chain, path) = (pem::read_all(&files.certificate, "certificate")?, files.certificate.display());
        let expiry = pem::expiries(&chain).with_context(|| path.to_string())?.into_iter().min().unwrap_or_default();
        ensure!(expiry > Timestamp::now().as_second(), "{path}: it expired at {}", Timestamp::from_second(expiry)?);
        Ok(Self { chain, expiry, key: pem::read_all(&files.key, "unencrypted private key")?.remove(0) })
    }

    fn server(&self, clients: Arc<dyn ClientCertVerifier>, protocol: &[u8]) -> Result<Arc<ServerConfig>, Error> {
        let builder = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(clients);
        let mut config = builder.with_single_cert(self.chain.clone(), self.key.clone_key())?;
        config.alpn_protocols = vec![protocol.to_vec()];
        // A resumed session would pass over the checks for expiry and revocation.
        (config.session_storage, config.send_tls13_tickets) = (Arc::new(NoServerSessionStorage {}), 0);
        Ok(Arc::new(config))
    }
}

impl KeyFiles {
    pub(super) fn mismatch(&self) -> String {
        format!("{} is not a usable key for {}", self.key.display(), self.certificate.display())
    }

    /// For HTTPS; with the time at which it expires.
    pub(super) fn load(&self) -> anyhow::Result<(Arc<ServerConfig>, i64)> {
        let own = Own::load(self)?;
        Ok((own.server(Arc::new(NoClientAuth), b"http/1.1").with_context(|| self.mismatch())?, own.expiry))
    }
}

pub struct Mutual {
    pub client: Arc<ClientConfig>,
    /// None if the certificate names no host.
    pub server: Option<Arc<ServerConfig>>,
    pub identity: Identity,
    pub expiry: i64,
    /// Of the CA that lasts longest, since an old one stays in the file while it is replaced.
    pub authority_expiry: i64,
    /// The names of the CAs that have a revocation list.
    revokers: Vec<Vec<u8>>,
    clients: Arc<dyn ClientCertVerifier>,
    servers: Arc<WebPkiServerVerifier>,
}

impl Mutual {
    pub(super) fn load(files: &MutualFiles, before: Option<&Self>) -> anyhow::Result<Self> {
        let own = Own::load(&files.own)?;
        let Authorities { roots, names, expiry: authority_expiry } = Authorities::load(&files.authority)?;
        let has_lists = !files.revoked_is_optional || files.revoked.exists();
        let lists =
            has_lists.then(|| pem::read_all(&files.revoked, "revocation list")).transpose()?.unwrap_or_default();
        let path = files.revoked.display();
        let of_lists = || format!("{path}: a list is damaged, or is not of version 2 with a CRL number");
        let issuer =
            |list: &CertificateRevocationListDer<'_>| Some(parse_x509_crl(list).ok()?.1.issuer().as_raw().to_vec());
        let revokers: Vec<_> = lists.iter().map(issuer).collect::<Option<_>>().with_context(of_lists)?;
        ensure!(
            crate::base::first_repeat(&revokers).is_none(),
            "{path}: it has two lists of one CA; keep only the newer"
        );
        let is_lost = |name| names.contains(name) && !revokers.contains(name);
        ensure!(
            !before.into_iter().flat_map(|before| &before.revokers).any(is_lost),
            "{path}: the list of a CA that is still trusted has gone, which would let in all that it has revoked"
        );
        // Not every CA in a chain publishes a list.
        let clients = WebPkiClientVerifier::builder_with_provider(roots.clone(), provider()).with_crls(lists.clone());
        let clients = clients.allow_unknown_revocation_status().build().with_context(of_lists)?;
        let servers = WebPkiServerVerifier::builder_with_provider(roots, provider()).with_crls(lists);
        let servers = servers.allow_unknown_revocation_status().build().with_context(of_lists)?;

        let client = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        let client =
            client.with_webpki_verifier(servers.clone()).with_client_auth_cert(own.chain.clone(), own.key.clone_key());
        let mut client = client.with_context(|| files.own.mismatch())?;
        (client.alpn_protocols, client.resumption) = (vec![b"h2".to_vec()], Resumption::disabled());
        let identity = Identity::of(&pem::parse(&own.chain[0])?);
        let server = identity.can_serve.then(|| own.server(clients.clone(), b"h2")).transpose()?;
        let (client, expiry) = (Arc::new(client), own.expiry);
        Ok(Self { client, server, identity, expiry, authority_expiry, revokers, clients, servers })
    }

    /// Checks a peer as of now: a server if it has a `name`, and else a client. Returns who it is, and
    /// until when, in seconds since 1970.
    pub fn check(&self, chain: &[CertificateDer<'_>], name: Option<&ServerName<'_>>) -> io::Result<(Identity, i64)> {
        let check = || {
            let (own, links) = chain.split_first().ok_or(Error::NoCertificatesPresented)?;
            match name {
                Some(name) => self.servers.verify_server_cert(own, links, name, &[], UnixTime::now()).map(drop)?,
                None => self.clients.verify_client_cert(own, links, UnixTime::now()).map(drop)?,
            }
            let parsed = pem::parse(own).map_err(|_| CertificateError::BadEncoding)?;
            Ok::<_, Error>((Identity::of(&parsed), parsed.validity().not_after.timestamp()))
        };
        check().map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
    }
}

pub(super) fn provider() -> Arc<CryptoProvider> {
    Arc::new(aws_lc_rs::default_provider())
}

struct Authorities {
    roots: Arc<RootCertStore>,
    names: Vec<Vec<u8>>,
    expiry: i64,
}

impl Authorities {
    fn load(path: &Path) -> anyhow::Result<Self> {
        let (mut roots, mut names, mut expiry) = (RootCertStore::empty(), Vec::new(), 0);
        for certificate in pem::read_all(path, "certificate")? {
            let parsed = pem::parse(&certificate).with_context(|| path.display().to_string())?;
            names.push(parsed.subject().as_raw().to_vec());
            expiry = expiry.max(parsed.validity().not_after.timestamp());
            roots.add(certificate).with_context(|| path.display().to_string())?;
        }
        Ok(Self { roots: Arc::new(roots), names, expiry })
    }
}

/// Puts the usual failures of TLS in an operator's words.
pub fn in_plain_words(error: io::Error) -> io::Error {
    let cut_short = (error.kind() == io::ErrorKind::UnexpectedEof).then_some("it closed the connection");
    meaning(&error).or(cut_short).map(|meaning| io::Error::new(error.kind(), meaning)).unwrap_or(error)
}

fn meaning(error: &io::Error) -> Option<&'static str> {
    use {AlertDescription as Alert, CertificateError as Theirs};
    Some(match error.get_ref()?.downcast_ref()? {
        Error::NoCertificatesPresented => "it has shown no certificate",
        Error::InvalidMessage(_) => "it does not speak TLS",
        Error::InvalidCertificate(Theirs::Expired | Theirs::ExpiredContext { .. }) => "its certificate has expired",
        Error::InvalidCertificate(Theirs::Revoked) => "its certificate is revoked",
        Error::InvalidCertificate(Theirs::UnknownIssuer | Theirs::BadSignature) => {
            "its certificate is from a CA that is not in --tls-ca"
        }
        Error::AlertReceived(Alert::CertificateExpired) => {
            "it says that our certificate has expired, or is not yet valid"
        }
        Error::AlertReceived(Alert::CertificateRevoked) => "it says that our certificate is revoked",
        Error::AlertReceived(Alert::UnknownCA | Alert::DecryptError) => "it does not trust the CA of our certificate",
        _ => return None,
    })
}
