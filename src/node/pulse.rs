//! What a watchdog is fed by.

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::task::spawn_blocking;

/// Work that ends only if the process can do its job.
#[derive(Clone, Default)]
pub struct Pulse {
    pub probe: Option<Arc<dyn Fn() + Send + Sync>>,
    /// Of the threads that serve connections, besides the usual ones.
    pub threads: Vec<Handle>,
}

impl Pulse {
    /// Passes through the threads that serve connections, so it does not end while they hang.
    pub async fn feel(&self) {
        let mut parts: Vec<_> = self.threads.iter().chain([&Handle::current()]).map(|on| on.spawn(async {})).collect();
        parts.extend(self.probe.clone().map(|probe| spawn_blocking(move || probe())));
        for part in parts {
            if part.await.is_err() {
                std::future::pending().await
            }
        }
    }
}
