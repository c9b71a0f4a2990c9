//! What all connections with one certificate may have together.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

/// Twice what a pool needs that has as many shards and replicas as it may.
pub const MAX_PER_CERTIFICATE: usize = 256;

type Fingerprint = [u8; 32];

#[derive(Debug)]
struct Allowance {
    connections: usize,
    calls: Arc<Semaphore>,
}

#[derive(Clone, Debug, Default)]
pub struct Allowances(Arc<Mutex<HashMap<Fingerprint, Allowance>>>);

/// One connection's part in its certificate's allowance, until dropped.
#[derive(Debug)]
pub struct Admission {
    pub calls: Arc<Semaphore>,
    certificate: Fingerprint,
    allowances: Allowances,
}

impl Allowances {
    /// None if the certificate has all the connections that it may.
    pub fn admit(&self, certificate: &[u8]) -> Option<Admission> {
        let (certificate, mut all) = (Sha256::digest(certificate).into(), self.0.lock());
        let Allowance { connections, calls } = all
            .entry(certificate)
            .or_insert_with(|| Allowance { connections: 0, calls: Arc::new(Semaphore::new(MAX_PER_CERTIFICATE)) });
        if *connections >= MAX_PER_CERTIFICATE {
            return None;
        }
        *connections += 1;
        Some(Admission { calls: calls.clone(), certificate, allowances: self.clone() })
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        if let Entry::Occupied(mut entry) = self.allowances.0.lock().entry(self.certificate) {
            entry.get_mut().connections -= 1;
            if entry.get().connections == 0 {
                entry.remove();
            }
        }
    }
}
