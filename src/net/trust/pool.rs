//! TLS towards an HTCondor collector that authenticates by SSL.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

use super::revoked::Revoked;
use super::tls::{Own, provider};
use super::{KeyFiles, pem};
use crate::base::files;

#[derive(Clone, Debug)]
pub struct PoolTlsFiles {
    /// A file of CAs, or a directory of such files.
    pub authorities: PathBuf,
    pub own: Option<KeyFiles>,
}

pub struct PoolTls {
    config: Arc<ClientConfig>,
    has_certificate: bool,
}

impl PoolTls {
    pub fn load(files: &PoolTlsFiles) -> anyhow::Result<Self> {
        let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        let builder =
            builder.dangerous().with_custom_certificate_verifier(Arc::new(Verifier::load(&files.authorities)?));
        let mut config = match &files.own {
            Some(own) => {
                let Own { chain, key, .. } = Own::load(own)?;
                builder.with_client_auth_cert(chain, key).with_context(|| own.mismatch())?
            }
            None => builder.with_no_client_auth(),
        };
        config.resumption = Resumption::disabled();
        Ok(Self { config: Arc::new(config), has_certificate: files.own.is_some() })
    }

    pub fn connect(&self, host: &str) -> anyhow::Result<ClientConnection> {
        let name = ServerName::try_from(host.to_owned()).context("no certificate can hold its host name")?;
        Ok(ClientConnection::new(self.config.clone(), name)?)
    }

    /// For a collector that gives up on the handshake.
    pub fn why_refused(&self) -> &'static str {
        match self.has_certificate {
            true => "it refused our certificate; see its AUTH_SSL_SERVER_CAFILE",
            false => "it gave up on SSL, and may want a certificate of ours; give one with --condor-cert",
        }
    }

    pub fn explain(&self, error: &Error) -> String {
        use CertificateError as Theirs;
        match error {
            Error::AlertReceived(_) => self.why_refused().into(),
            Error::InvalidCertificate(Theirs::UnknownIssuer | Theirs::BadSignature) => {
                "its certificate is from a CA that is not in --condor-ca".into()
            }
            Error::InvalidCertificate(Theirs::Expired | Theirs::ExpiredContext { .. }) => {
                "its certificate has expired".into()
            }
            Error::InvalidCertificate(Theirs::Revoked) => "its certificate has been revoked".into(),
            Error::InvalidCertificate(name @ (Theirs::NotValidForName | Theirs::NotValidForNameContext { .. })) => {
                format!(
                    "its certificate is for another host ({name}); poll it by that name, or as HOST:PORT?alias=NAME"
                )
            }
            other => format!("SSL failed: {other}"),
        }
    }
}

/// Checks as the web does, but takes two things more that pools have: a host that is named only in the subject, and a
/// self-signed certificate that is itself among the trusted ones.
#[derive(Debug)]
struct Verifier {
    trusted: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    revoked: Revoked,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn load(path: &Path) -> anyhow::Result<Self> {
        let read = |path: &Path| pem::read_all::<CertificateDer<'static>>(path, "certificate");
        let (sources, trusted): (Vec<_>, Vec<_>) = if path.is_dir() {
            // A grid's directory has policies and revocation lists between the certificates.
            let files = files::in_directory(path).with_context(|| path.display().to_string())?;
            files.into_iter().filter_map(|file| read(&file).ok().map(|found| (file, found))).unzip()
        } else {
            (vec![path.to_owned()], vec![read(path)?])
        };
        let (trusted, revoked) = (trusted.concat(), Revoked::load(path, &sources)?);
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        ensure!(!roots.is_empty(), "{}: it holds no certificate of a CA", path.display());
        Ok(Self { trusted, roots, revoked, algorithms: provider().signature_verification_algorithms })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        links: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let certificate = ParsedCertificate::try_from(own)?;
        let details = pem::parse(own).map_err(|_| CertificateError::BadEncoding)?;
        if !self.trusted.contains(own) {
            verify_server_cert_signed_by_trust_anchor(&certificate, &self.roots, links, now, self.algorithms.all)?;
        } else if !details.validity().is_valid() {
            return Err(CertificateError::Expired.into());
        }
        if self.revoked.includes(&details, links.iter().chain(&self.trusted)) {
            return Err(CertificateError::Revoked.into());
        }
        let mut common_names = details.subject().iter_common_name().filter_map(|name| name.as_str().ok());
        let is_named_in_subject = matches!(details.subject_alternative_name(), Ok(None))
            && common_names.any(|name| name.eq_ignore_ascii_case(&host.to_str()));
        if !is_named_in_subject {
            verify_server_name(&certificate, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
