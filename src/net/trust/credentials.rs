//! All of a process's certificates and tokens, which are replaced together or not at all.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use rustls::ServerConfig;
use sha2::{Digest, Sha256};
use tokio::sync::watch;

use super::{KeyFiles, Mutual, MutualFiles};

const MIN_TOKEN_BYTES: usize = 16;
const MAX_TOKEN_FILE_BYTES: u64 = 4 << 10;

#[derive(Clone, Debug, Default)]
pub struct CredentialFiles {
    pub grpc: Option<MutualFiles>,
    pub https: Option<KeyFiles>,
    pub http_token: Option<PathBuf>,
}

#[derive(Default)]
pub struct InForce {
    pub grpc: Option<Mutual>,
    /// With the time at which it expires.
    pub https: Option<(Arc<ServerConfig>, i64)>,
    /// Comparing digests takes no time that depends on the token.
    token_digest: Option<[u8; 32]>,
}

impl InForce {
    fn load(files: &CredentialFiles, before: &Self) -> anyhow::Result<Self> {
        Ok(Self {
            grpc: files.grpc.as_ref().map(|files| Mutual::load(files, before.grpc.as_ref())).transpose()?,
            https: files.https.as_ref().map(KeyFiles::load).transpose()?,
            token_digest: files.http_token.as_deref().map(token_digest).transpose()?,
        })
    }

    pub fn grpc_server(&self) -> Option<&Arc<ServerConfig>> {
        self.grpc.as_ref()?.server.as_ref()
    }

    pub fn wants_token(&self) -> bool {
        self.token_digest.is_some()
    }

    pub fn is_token(&self, offered: &[u8]) -> bool {
        self.token_digest == Some(Sha256::digest(offered).into())
    }

    /// What expires, and when, in seconds since 1970.
    pub fn expiries(&self) -> impl Iterator<Item = (&'static str, i64)> {
        let of_grpc = self.grpc.iter().flat_map(|mutual| [("grpc", mutual.expiry), ("ca", mutual.authority_expiry)]);
        of_grpc.chain(self.https.iter().map(|(_, expiry)| ("http", *expiry)))
    }
}

fn token_digest(path: &Path) -> anyhow::Result<[u8; 32]> {
    let text = crate::base::files::read_text(path, MAX_TOKEN_FILE_BYTES).with_context(|| path.display().to_string())?;
    let token = text.trim();
    ensure!(
        token.len() >= MIN_TOKEN_BYTES && token.bytes().all(|byte| byte.is_ascii_graphic()),
        "{}: a token is one word of {MIN_TOKEN_BYTES} or more ASCII characters; `supercollector token --http` makes one",
        path.display()
    );
    Ok(Sha256::digest(token).into())
}

/// The default is none at all.
#[derive(Clone, Default)]
pub struct Credentials {
    files: Arc<CredentialFiles>,
    in_force: watch::Sender<Arc<InForce>>,
}

impl Credentials {
    pub fn load(files: CredentialFiles) -> anyhow::Result<Self> {
        let in_force = watch::Sender::new(Arc::new(InForce::load(&files, &InForce::default())?));
        Ok(Self { files: Arc::new(files), in_force })
    }

    pub fn in_force(&self) -> Arc<InForce> {
        self.in_force.borrow().clone()
    }

    pub fn watch(&self) -> watch::Receiver<Arc<InForce>> {
        self.in_force.subscribe()
    }

    /// If it fails, nothing changes.
    pub fn reload(&self) -> anyhow::Result<()> {
        let before = self.in_force();
        InForce::load(&self.files, &before).and_then(|loaded| {
            ensure!(
                loaded.grpc_server().is_some() == before.grpc_server().is_some(),
                "only one of the old and the new certificate names a host, which turns TLS on; that takes a restart"
            );
            self.in_force.send_replace(Arc::new(loaded));
            Ok(())
        })
    }
}
