//! A small CA in a directory: `ca.crt`, `ca.key`, `ca.crl`, and under `issued/` all that it has signed.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use percent_encoding::utf8_percent_encode;
use rcgen::{
    BasicConstraints, CertificateParams, CertificateRevocationListParams, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyIdMethod, KeyPair, KeyUsagePurpose, PublicKeyData, RevokedCertParams, SanType, SerialNumber,
};
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer};
use time::OffsetDateTime;

use super::identity::ESCAPED;
use super::{Role, pem};
use crate::base::files;

/// So that a host whose clock is behind takes a new certificate too.
const BACKDATING: Duration = Duration::from_secs(24 * 60 * 60);
/// Clients on a server's own host reach it by these.
const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

pub struct Order {
    /// Names its files, and stands for it when it is revoked.
    pub name: String,
    pub roles: Vec<Role>,
    pub hosts: Vec<String>,
    pub lifetime: Duration,
    pub renew: bool,
}

pub struct Authority {
    directory: PathBuf,
    issuer: Issuer<'static, KeyPair>,
    /// Its name, as it stands in what it signs.
    subject: Vec<u8>,
    expiry: OffsetDateTime,
    /// Two commands at once could lose a revocation.
    _lock: File,
}

fn parameters(name: &str, hosts: Vec<String>, lifetime: Duration) -> anyhow::Result<CertificateParams> {
    let (mut parameters, now) = (CertificateParams::new(hosts)?, OffsetDateTime::now_utc());
    parameters.distinguished_name.push(DnType::CommonName, name);
    (parameters.not_before, parameters.not_after) = (now - BACKDATING, now + lifetime);
    Ok(parameters)
}

impl Authority {
    pub fn create(directory: &Path, lifetime: Duration) -> anyhow::Result<()> {
        let (key, key_path) = (KeyPair::generate()?, directory.join("ca.key"));
        // Two CAs of one name could not stand in one file while one replaces the other.
        let mut parameters = parameters(&format!("supercollector CA {:08x}", fastrand::u32(..)), Vec::new(), lifetime)?;
        parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let is_new = !directory.join("ca.crt").exists()
            && files::create_private(&key_path, key.serialize_pem().as_bytes()).with_context(|| named(&key_path))?;
        ensure!(is_new, "{} has a CA already; choose another --dir", directory.display());
        files::replace(&directory.join("ca.crt"), parameters.self_signed(&key)?.pem().as_bytes(), false)?;
        Self::open(directory)?.publish(Vec::new(), String::new())
    }

    pub fn open(directory: &Path) -> anyhow::Result<Self> {
        let key_path = directory.join("ca.key");
        ensure!(key_path.exists(), "{} has no CA; make one with `supercollector cert ca`", directory.display());
        let lock = File::create(directory.join(".lock")).with_context(|| named(directory))?;
        lock.lock()?;
        let key = KeyPair::try_from(&pem::read_all::<PrivateKeyDer>(&key_path, "unencrypted private key")?[0])?;
        // While one CA replaces another, the files hold both.
        let certificates: Vec<CertificateDer> = pem::read_all(&directory.join("ca.crt"), "certificate")?;
        let is_own = |certificate: &&CertificateDer<'_>| {
            pem::parse(certificate).is_ok_and(|parsed| parsed.public_key().raw == key.subject_public_key_info())
        };
        let certificate = certificates.iter().find(is_own).context("no certificate in ca.crt goes with ca.key")?;
        let parsed = pem::parse(certificate)?;
        let (subject, expiry) = (parsed.subject().as_raw().to_vec(), parsed.validity().not_after.to_datetime());
        let issuer = Issuer::from_ca_cert_der(certificate, key)?;
        Ok(Self { directory: directory.into(), issuer, subject, expiry, _lock: lock })
    }

    fn ledger(&self, stem: &str) -> PathBuf {
        self.directory.join("issued").join(format!("{stem}.pem"))
    }

    /// Returns the certificate's file. Its key is beside it.
    pub fn issue(&self, order: Order) -> anyhow::Result<PathBuf> {
        let stem = utf8_percent_encode(&order.name, ESCAPED).to_string();
        let [path, key_path] = ["crt", "key"].map(|ending| self.directory.join(format!("{stem}.{ending}")));
        ensure!(order.renew || !path.exists(), "{} exists; add --renew to replace it", path.display());
        let (mut hosts, serves) = (order.hosts.clone(), !order.hosts.is_empty());
        hosts.extend(LOOPBACK.map(String::from).into_iter().filter(|host| serves && !order.hosts.contains(host)));
        let mut parameters = parameters(&order.name, hosts, order.lifetime)?;
        for role in &order.roles {
            parameters.subject_alt_names.push(SanType::URI(role.to_string().try_into()?));
        }
        parameters.extended_key_usages.extend(serves.then_some(ExtendedKeyUsagePurpose::ServerAuth));
        parameters.extended_key_usages.extend((!order.roles.is_empty()).then_some(ExtendedKeyUsagePurpose::ClientAuth));
        parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        parameters.use_authority_key_identifier_extension = true;
        parameters.not_after = parameters.not_after.min(self.expiry);
        let key = KeyPair::generate()?;
        let certificate = parameters.signed_by(&key, &self.issuer)?.pem();

        fs::create_dir_all(self.directory.join("issued"))?;
        File::options().create(true).append(true).open(self.ledger(&stem))?.write_all(certificate.as_bytes())?;
        files::replace(&key_path, key.serialize_pem().as_bytes(), true).with_context(|| named(&key_path))?;
        files::replace(&path, certificate.as_bytes(), false).with_context(|| named(&path))?;
        Ok(path)
    }

    /// Revokes every certificate that has been issued to the files of this stem, and returns how many.
    pub fn revoke(&self, stem: &str) -> anyhow::Result<usize> {
        let ledger = self.ledger(stem);
        ensure!(ledger.exists(), "this CA has issued nothing named {stem:?}; give a name like pool-chem");
        let entry = |serial: &[u8], revocation_time| RevokedCertParams {
            serial_number: SerialNumber::from_slice(serial),
            revocation_time,
            reason_code: None,
            invalidity_date: None,
        };
        let (mut revoked, mut of_others) = (Vec::new(), String::new());
        for bytes in pem::read_all::<CertificateRevocationListDer>(&self.directory.join("ca.crl"), "revocation list")? {
            let (_, list) = x509_parser::parse_x509_crl(&bytes).context("ca.crl is damaged")?;
            if list.issuer().as_raw() == self.subject {
                let listed = list.iter_revoked_certificates();
                revoked.extend(listed.map(|old| entry(old.raw_serial(), old.revocation_date.to_datetime())));
            } else {
                of_others += &::pem::encode(&::pem::Pem::new("X509 CRL", &*bytes));
            }
        }
        let certificates: Vec<CertificateDer> = pem::read_all(&ledger, "certificate")?;
        for certificate in &certificates {
            let new = entry(pem::parse(certificate)?.raw_serial(), OffsetDateTime::now_utc());
            if revoked.iter().all(|old| old.serial_number != new.serial_number) {
                revoked.push(new);
            }
        }
        self.publish(revoked, of_others).map(|()| certificates.len())
    }

    fn publish(&self, revoked_certs: Vec<RevokedCertParams>, of_others: String) -> anyhow::Result<()> {
        let list = CertificateRevocationListParams {
            this_update: OffsetDateTime::now_utc() - BACKDATING,
            next_update: self.expiry,
            crl_number: (revoked_certs.len() as u64 + 1).into(),
            issuing_distribution_point: None,
            revoked_certs,
            key_identifier_method: KeyIdMethod::Sha256,
        };
        let text = list.signed_by(&self.issuer)?.pem()? + &of_others;
        Ok(files::replace(&self.directory.join("ca.crl"), text.as_bytes(), false)?)
    }
}

fn named(path: &Path) -> String {
    path.display().to_string()
}
