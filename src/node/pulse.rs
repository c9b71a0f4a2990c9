//! What a watchdog is fed by.

use std::sync::Arc;

/// Work that ends only if the process can do its job.
#[derive(Clone, Default)]
pub struct Pulse(Option<Arc<dyn Fn() + Send + Sync>>);

impl Pulse {
    pub fn new(probe: impl Fn() + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(probe)))
    }

    /// Runs on one of the threads that serve connections, so it does not end while they all hang.
    pub async fn feel(&self) {
        let probe = self.0.clone();
        let felt = tokio::spawn(async move {
            if let Some(probe) = probe {
                tokio::task::block_in_place(|| probe());
            }
        });
        if felt.await.is_err() {
            std::future::pending().await
        }
    }
}
