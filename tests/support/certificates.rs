//! A CA made with `cert`.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use super::{Scratch, run};

pub struct Certificates(pub Scratch);

impl Certificates {
    pub fn new() -> Self {
        let certificates = Self(Scratch::new());
        certificates.cert(&["ca"]);
        certificates
    }

    pub fn cert(&self, arguments: &[&str]) {
        run(&[&["cert"], arguments, &["--dir", &self.0.path("")]].concat()).success();
    }

    /// As a client that trusts this CA.
    pub fn connect(&self, address: &str, certificate: Option<&str>) -> io::Result<impl Read + Write + use<>> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(self.0.path("ca.crt")).unwrap()).unwrap();
        let config = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
        let config = config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
        let config = match certificate {
            None => config.with_no_client_auth(),
            Some(path) => {
                let key = PrivateKeyDer::from_pem_file(path.replace(".crt", ".key")).unwrap();
                config.with_client_auth_cert(vec![CertificateDer::from_pem_file(path).unwrap()], key).unwrap()
            }
        };
        let session = ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap());
        Ok(StreamOwned::new(session.unwrap(), TcpStream::connect(address)?))
    }

    pub fn https_get(&self, address: &str, path: &str) -> io::Result<String> {
        let (mut stream, mut reply) = (self.connect(address, None)?, String::new());
        stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())?;
        stream.read_to_string(&mut reply).map(|_| reply)
    }

    /// Returns the certificate's file.
    pub fn issue(&self, arguments: &[&str]) -> String {
        self.cert(arguments);
        self.0.path(&format!("{}-{}.crt", arguments[0], arguments[1]))
    }
}
