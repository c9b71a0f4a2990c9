//! Runs scans of the store off the async threads: a few at a time, and each as fast as its answer is read.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures_util::{FutureExt, StreamExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::{block_in_place, spawn_blocking};
use tokio::time::{timeout, timeout_at};
use tokio_stream::wrappers::ReceiverStream;

use crate::leaf::source::Intake;
use crate::leaf::store::{Items, Store};
use crate::query::inquiry::{Answer, Inquiry, Item};
use crate::query::{Failure, MAX_INQUIRIES, QUEUE_TIME};

const BATCH_BYTES: usize = 32 << 10;
/// An asker's deadline starts anew with each batch.
const LONGEST_BATCH: Duration = Duration::from_millis(500);
/// After this, an answer stops keeping the ads as they were when it began.
const HOLDING_TIME: Duration = Duration::from_secs(3);
const STOPPED: &str = "the scan stopped unexpectedly";

type Batch = Result<Vec<Item>, Failure>;

#[derive(Clone)]
pub struct Scanner {
    intake: Arc<Intake>,
    /// For answers that are open.
    turns: Arc<Semaphore>,
    /// For going through the ads. With more at once than there are cores, none would end in time.
    workers: Arc<Semaphore>,
}

struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

impl Scanner {
    pub fn new(intake: Arc<Intake>) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { intake, turns: Arc::new(Semaphore::new(MAX_INQUIRIES)), workers: Arc::new(Semaphore::new(cores.max(2))) }
    }

    pub fn answer(&self, pool: &str, inquiry: &Inquiry) -> Answer {
        let (scanner, pool, inquiry) = (self.clone(), pool.to_owned(), inquiry.clone());
        let (reader, batches) = mpsc::channel(1);
        let work = async move {
            let outcome = tokio::select! {
                () = reader.closed() => Ok(()),
                outcome = scanner.scan(pool, inquiry, &reader) => outcome,
            };
            if let Err(cause) = outcome {
                let _ = reader.send(Err(cause)).await;
            }
        };
        // An answer that just ended would pass for a whole one.
        let failure = tokio::spawn(work).into_stream().filter_map(async |end| end.err().map(|_| Err(STOPPED.into())));
        ReceiverStream::new(batches).chain(failure).boxed()
    }

    async fn admit(&self) -> Option<[OwnedSemaphorePermit; 2]> {
        let permits = async {
            Some([self.turns.clone().acquire_owned().await.ok()?, self.workers.clone().acquire_owned().await.ok()?])
        };
        timeout(QUEUE_TIME, permits).await.ok()?
    }

    async fn scan(&self, pool: String, inquiry: Inquiry, reader: &mpsc::Sender<Batch>) -> Result<(), Failure> {
        let [_turn, worker] = self.admit().await.ok_or(Failure::Busy)?;
        let (cancelled, intake) = (Arc::new(AtomicBool::new(false)), self.intake.clone());
        let _guard = CancelOnDrop(cancelled.clone());
        let mut work = spawn_blocking(move || {
            let _worker = worker;
            next_batch(intake.store.scan(&pool, &inquiry, cancelled, Instant::now())?, &intake.store)
        });
        let mut holds_until = Some(tokio::time::Instant::now() + HOLDING_TIME);
        loop {
            let (batch, mut rest) = work.await.map_err(|_| STOPPED)??;
            if let Some((deadline, items)) = holds_until.zip(rest.as_mut())
                && (timeout_at(deadline, reader.reserve()).await.is_err() || !deadline.elapsed().is_zero())
            {
                block_in_place(|| items.loosen());
                holds_until = None;
            }
            if !batch.is_empty() {
                let _ = reader.send(Ok(batch)).await;
            }
            let (Some(items), intake) = (rest, self.intake.clone()) else { return Ok(()) };
            work = spawn_blocking(move || next_batch(items, &intake.store));
        }
    }
}

/// Also returns the rest, if there may be any.
fn next_batch(mut items: Items, store: &Store) -> Result<(Vec<Item>, Option<Items>), String> {
    let (mut batch, mut bytes, start) = (Vec::new(), 0, Instant::now());
    while bytes < BATCH_BYTES && (batch.is_empty() || start.elapsed() < LONGEST_BATCH) {
        let Some(item) = items.next(store)? else { return Ok((batch, None)) };
        bytes += item.size();
        batch.push(item);
    }
    Ok((batch, Some(items)))
}
