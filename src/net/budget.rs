//! How many connections the process accepts, over all its listeners, and who makes room.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::Notify;

/// Descriptors left for files, commands, and outbound connections to parents and peers.
const RESERVED_DESCRIPTORS: u64 = 64;
const MOST_BY_DEFAULT: u64 = 65_536;
const FEWEST: u64 = 4;
/// While a newcomer waits, a share of the quiet connections is asked to leave this often.
const EVICTION_ROUND: Duration = Duration::from_millis(100);

/// Each kind of listener leaves some room to those before it, so no crowd of senders shuts out a
/// query or a scrape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Door {
    Http,
    Grpc,
    Condor,
}

#[derive(Debug, Default)]
pub struct Budget {
    limit: usize,
    in_use: AtomicUsize,
    freed: Notify,
    /// Quiet connections queue here, the longest quiet first.
    leave: Notify,
    pub evictions: AtomicU64,
    pub waits: AtomicU64,
}

/// One connection's place in the budget, until dropped.
#[derive(Debug)]
pub(super) struct Room(pub Arc<Budget>);

impl Drop for Room {
    fn drop(&mut self) {
        self.0.in_use.fetch_sub(1, Relaxed);
        self.0.freed.notify_waiters();
    }
}

impl Budget {
    /// A limit that the descriptors cannot cover is lowered.
    pub fn new(wanted: Option<usize>) -> Arc<Self> {
        let descriptors = crate::base::os::descriptor_limit().unwrap_or(u64::MAX);
        let affordable = descriptors.saturating_sub(RESERVED_DESCRIPTORS.min(descriptors / 2)).max(FEWEST);
        let limit = wanted.map_or(MOST_BY_DEFAULT, |wanted| wanted as u64).min(affordable) as usize;
        Arc::new(Self { limit, ..Self::default() })
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn in_use(&self) -> usize {
        self.in_use.load(Relaxed)
    }

    /// Waits for room, and makes some.
    pub(super) async fn admit(self: &Arc<Self>, door: Door) -> Room {
        let ceiling = self.limit.saturating_sub(door as usize * (self.limit / 32).clamp(1, 64)).max(1);
        let enter = || self.in_use.fetch_update(Relaxed, Relaxed, |used| (used < ceiling).then_some(used + 1)).is_ok();
        if !enter() {
            self.waits.fetch_add(1, Relaxed);
            let mut rounds = tokio::time::interval(EVICTION_ROUND);
            while let freed = self.freed.notified()
                && !enter()
            {
                tokio::select! {
                    () = freed => {}
                    _ = rounds.tick() => self.make_room(),
                }
            }
        }
        Room(self.clone())
    }

    pub(super) fn make_room(&self) {
        (0..=self.limit / 16).for_each(|_| self.leave.notify_one());
    }

    /// Resolves when a connection that has been quiet from now on should make room.
    pub async fn turn_to_leave(self: Arc<Self>, quiet: Duration) {
        tokio::time::sleep(quiet).await;
        self.leave.notified().await;
    }

    pub fn count_eviction(&self) {
        self.evictions.fetch_add(1, Relaxed);
    }
}
