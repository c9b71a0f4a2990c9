//! The flags that name certificates and tokens.

use std::path::PathBuf;

use super::Exit;
use crate::net::trust::{CredentialFiles, Credentials, KeyFiles, MutualFiles};

#[derive(clap::Args)]
#[command(next_help_heading = "Securing gRPC with mutual TLS")]
pub struct TlsOptions {
    /// This process's certificate. With it, all gRPC that it starts is under TLS, and so is its listener if it names a host
    #[arg(long, env = "SUPERCOLLECTOR_TLS_CERT", value_name = "FILE")]
    tls_cert: Option<PathBuf>,

    /// Its key [default: the certificate's name with .key]
    #[arg(long, env = "SUPERCOLLECTOR_TLS_KEY", value_name = "FILE")]
    tls_key: Option<PathBuf>,

    /// The CAs to trust [default: ca.crt beside the certificate]
    #[arg(long, env = "SUPERCOLLECTOR_TLS_CA", value_name = "FILE")]
    tls_ca: Option<PathBuf>,

    /// Their lists of revoked certificates [default: the CA's name with .crl, if that is there]
    #[arg(long, env = "SUPERCOLLECTOR_TLS_CRL", value_name = "FILE")]
    tls_crl: Option<PathBuf>,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Securing the page and metrics")]
pub struct HttpOptions {
    /// Serve HTTPS with this certificate
    #[arg(long, value_name = "FILE")]
    http_cert: Option<PathBuf>,

    /// Its key [default: the certificate's name with .key]
    #[arg(long, value_name = "FILE")]
    http_key: Option<PathBuf>,

    /// A file with the token that all routes but the probes ask for; `supercollector token --http` makes one
    #[arg(long, value_name = "FILE")]
    http_token: Option<PathBuf>,
}

fn key_files(certificate: &Option<PathBuf>, key: &Option<PathBuf>) -> Option<KeyFiles> {
    let certificate = certificate.clone()?;
    Some(KeyFiles { key: key.clone().unwrap_or_else(|| certificate.with_extension("key")), certificate })
}

impl TlsOptions {
    pub fn load(&self, http: &HttpOptions) -> Result<Credentials, Exit> {
        if self.tls_cert.is_none() && [&self.tls_key, &self.tls_ca, &self.tls_crl].into_iter().any(Option::is_some) {
            return Err(Exit::Usage("TLS on gRPC is mutual, so it needs --tls-cert too".into()));
        } else if http.http_cert.is_none() && http.http_key.is_some() {
            return Err(Exit::Usage("--http-key goes with --http-cert".into()));
        }
        let grpc = key_files(&self.tls_cert, &self.tls_key).map(|own| {
            let authority = self.tls_ca.clone().unwrap_or_else(|| own.certificate.with_file_name("ca.crt"));
            let revoked = self.tls_crl.clone().unwrap_or_else(|| authority.with_extension("crl"));
            MutualFiles { own, authority, revoked, revoked_is_optional: self.tls_crl.is_none() }
        });
        let (https, http_token) = (key_files(&http.http_cert, &http.http_key), http.http_token.clone());
        Credentials::load(CredentialFiles { grpc, https, http_token })
            .map_err(|error| Exit::Usage(format!("{error:#}")))
    }
}
