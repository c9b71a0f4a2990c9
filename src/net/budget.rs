//! How many connections the process accepts, over all its listeners.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Descriptors left for files, commands and outbound connections.
const RESERVED_DESCRIPTORS: u64 = 64;
const MOST_BY_DEFAULT: u64 = 65_536;
const FEWEST_BY_DEFAULT: u64 = 8;

#[derive(Clone, Debug)]
pub struct Budget {
    free: Arc<Semaphore>,
    limit: usize,
}

impl Budget {
    pub fn new(limit: Option<usize>) -> Self {
        let descriptors = crate::os::descriptor_limit().unwrap_or(u64::MAX);
        let affordable = descriptors.saturating_sub(RESERVED_DESCRIPTORS).clamp(FEWEST_BY_DEFAULT, MOST_BY_DEFAULT);
        let limit = limit.unwrap_or(affordable as usize);
        Self { free: Arc::new(Semaphore::new(limit)), limit }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn in_use(&self) -> usize {
        self.limit - self.free.available_permits()
    }

    /// Waits for room.
    pub(super) async fn admit(&self) -> Option<OwnedSemaphorePermit> {
        self.free.clone().acquire_owned().await.ok()
    }
}
