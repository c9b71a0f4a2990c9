//! Runs scans of the store off the async threads, a batch at a time, as fast as they are read.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use futures_util::{StreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::query::inquiry::{Answer, Inquiry, Item};
use crate::query::{MAX_INQUIRIES, QueryError};
use crate::source::Intake;
use crate::store::Items;

const BATCH_BYTES: usize = 32 << 10;

pub struct Scanner {
    intake: Arc<Intake>,
    turns: Arc<Semaphore>,
}

/// Keeps its turn until its thread has let go of it.
struct Scan {
    items: Items,
    _turn: OwnedSemaphorePermit,
}

struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

impl Scanner {
    pub fn new(intake: Arc<Intake>) -> Self {
        Self { intake, turns: Arc::new(Semaphore::new(MAX_INQUIRIES)) }
    }

    pub fn answer(&self, pool: &str, inquiry: &Inquiry) -> Answer {
        let Ok(turn) = self.turns.clone().try_acquire_owned() else {
            return stream::iter([Err(QueryError::Busy.to_string())]).boxed();
        };
        let cancelled = Arc::new(AtomicBool::new(false));
        let (intake, inquiry, guard) = (self.intake.clone(), inquiry.clone(), CancelOnDrop(cancelled.clone()));
        let pool = pool.to_owned();
        let started_late = std::iter::once_with(move || intake.store.scan(&pool, &inquiry, cancelled, Instant::now()));
        let items =
            Box::new(started_late.flat_map(|items| items.unwrap_or_else(|error| Box::new([Err(error)].into_iter()))));
        stream::try_unfold((Scan { items, _turn: turn }, guard), async |(mut scan, guard)| {
            let work = tokio::task::spawn_blocking(move || (scan.next_batch(), scan));
            let (batch, scan) = work.await.map_err(|_| "the scan stopped unexpectedly")?;
            batch.map(|batch| (!batch.is_empty()).then_some((batch, (scan, guard))))
        })
        .boxed()
    }
}

impl Scan {
    fn next_batch(&mut self) -> Result<Vec<Item>, String> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < BATCH_BYTES
            && let Some(item) = self.items.next().transpose()?
        {
            bytes += item.size();
            batch.push(item);
        }
        Ok(batch)
    }
}
