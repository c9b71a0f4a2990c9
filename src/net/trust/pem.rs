//! Certificates, keys and revocation lists in PEM files.

use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use x509_parser::prelude::X509Certificate;

/// Room for the revocation list of a large CA.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// One or more. No message quotes the file, which may hold a key.
pub fn read_all<T: PemObject>(path: &Path, what: &str) -> anyhow::Result<Vec<T>> {
    let read = || {
        let text = crate::base::files::read_text(path, MAX_FILE_BYTES)?;
        let items: Result<Vec<_>, _> = T::pem_slice_iter(text.as_bytes()).collect();
        let items = items.map_err(|_| anyhow!("its PEM is damaged or cut short"))?;
        ensure!(!items.is_empty(), "it holds no {what} in PEM form");
        Ok(items)
    };
    read().with_context(|| path.display().to_string())
}

pub fn parse<'a>(certificate: &'a CertificateDer<'_>) -> anyhow::Result<X509Certificate<'a>> {
    Ok(x509_parser::parse_x509_certificate(certificate).context("a certificate is damaged")?.1)
}

/// When each expires, in seconds since 1970.
pub fn expiries(certificates: &[CertificateDer<'_>]) -> anyhow::Result<Vec<i64>> {
    certificates.iter().map(|certificate| Ok(parse(certificate)?.validity().not_after.timestamp())).collect()
}
