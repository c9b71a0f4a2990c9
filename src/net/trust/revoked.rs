//! The revocation lists beside the CAs of an HTCondor pool. They are trusted as those are, by where they lie.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer};
use x509_parser::prelude::X509Certificate;

use super::pem;
use crate::base::files;

/// The largest lists of public CAs have a few dozen MiB.
const MAX_LIST_BYTES: u64 = 64 << 20;
const MAX_CHAIN: usize = 8;

/// Serial numbers, by the name of their issuer.
#[derive(Debug, Default)]
pub struct Revoked(HashMap<Vec<u8>, HashSet<Vec<u8>>>);

/// Like `ca.crl`, `crl.pem`, or OpenSSL's `1f3a9c07.r0`.
fn is_named_as_list(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let is_numbered = name.rsplit_once(".r").is_some_and(|(_, number)| number.parse::<u8>().is_ok());
    is_numbered || name.ends_with(".crl") || name.ends_with("crl.pem")
}

impl Revoked {
    /// `authorities` is a file or a directory. A list may also stand in one of the `files_of_authorities` themselves.
    pub fn load(authorities: &Path, files_of_authorities: &[PathBuf]) -> anyhow::Result<Self> {
        let directory = if authorities.is_dir() { authorities } else { files::directory_of(authorities) };
        // The directory of a single file need not be one that can be listed.
        let beside = files::in_directory(directory).unwrap_or_else(|_| vec![authorities.with_extension("crl")]);
        let lists = beside.iter().filter(|path| is_named_as_list(path) && path.exists());
        let mut revoked = Self::default();
        for path in lists.chain(files_of_authorities).collect::<BTreeSet<_>>() {
            revoked.add_file(path).with_context(|| path.display().to_string())?;
        }
        Ok(revoked)
    }

    fn add_file(&mut self, path: &Path) -> anyhow::Result<()> {
        let damaged = || anyhow!("it is no revocation list, or is damaged");
        let bytes = files::read_small(path, MAX_LIST_BYTES)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let lists: Result<Vec<_>, _> = CertificateRevocationListDer::pem_slice_iter(text.as_bytes()).collect();
        let mut lists = lists.map_err(|_| damaged())?;
        if lists.is_empty() && is_named_as_list(path) {
            lists.push(bytes.as_slice().into());
        }
        for list in &lists {
            let (_, list) = x509_parser::parse_x509_crl(list).map_err(|_| damaged())?;
            let serials = list.iter_revoked_certificates().map(|entry| entry.serial().to_bytes_be());
            self.0.entry(list.issuer().as_raw().to_vec()).or_default().extend(serials);
        }
        Ok(())
    }

    /// Whether a list has `own`, or one of the CAs among `others` that stand behind it.
    pub fn includes<'a>(
        &self,
        own: &X509Certificate<'a>,
        others: impl Iterator<Item = &'a CertificateDer<'a>>,
    ) -> bool {
        let others: Vec<_> = others.filter_map(|other| pem::parse(other).ok()).collect();
        let (mut issuers, mut is_revoked) = (BTreeSet::from([own.issuer().as_raw()]), self.lists(own));
        for _ in 0..MAX_CHAIN {
            let behind: Vec<_> = others.iter().filter(|other| issuers.contains(other.subject().as_raw())).collect();
            is_revoked |= behind.iter().any(|other| self.lists(other));
            issuers.extend(behind.iter().map(|other| other.issuer().as_raw()));
        }
        is_revoked
    }

    fn lists(&self, certificate: &X509Certificate<'_>) -> bool {
        self.0
            .get(certificate.issuer().as_raw())
            .is_some_and(|serials| serials.contains(&certificate.serial.to_bytes_be()))
    }
}
