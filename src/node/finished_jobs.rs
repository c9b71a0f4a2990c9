//! Keeps a leaf's log of finished jobs on the real disk, and gives its parents pages of it.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::anyhow;
use itertools::Itertools;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::task::block_in_place;

use super::publisher::Publisher;
use crate::cedar::client::collector_name;
use crate::leaf::finished::{Bookmark, Harvest, JobLog};
use crate::model::finished::{Batch, JobsPage, JobsRequest, MAX_COLLECTORS};
use crate::rpc::stored::{decode_batch, encode_batch};

pub struct FinishedJobs {
    publisher: Arc<Publisher>,
    /// None if the leaf reads no finished jobs.
    log: Option<Mutex<JobLog>>,
    /// The number of the log's last batch, which can be had without waiting for the disk.
    last: AtomicU64,
    asks_schedds: bool,
    /// The addresses that the leaf polls.
    polled: Vec<String>,
}

pub struct Settings {
    pub asks_schedds: bool,
    pub asks_slurm: bool,
    pub polled: Vec<String>,
    /// None if the leaf keeps no state.
    pub directory: Option<PathBuf>,
}

const IN_MEMORY: &str = "cannot keep finished jobs on disk; they are kept in memory, and read again after a restart";

impl FinishedJobs {
    pub fn new(publisher: Arc<Publisher>, settings: Settings) -> anyhow::Result<Arc<Self>> {
        let Settings { asks_schedds, asks_slurm, polled, directory } = settings;
        let parents = publisher.observer.config.parents;
        let open = || {
            let on_disk = directory.map(|directory| JobLog::open(&directory, parents));
            let on_disk = on_disk.and_then(|log| log.inspect_err(|cause| tracing::error!(%cause, "{IN_MEMORY}")).ok());
            on_disk.map_or_else(|| JobLog::in_memory(parents, 0), Ok)
        };
        let log = (parents > 0 && (asks_schedds || asks_slurm)).then(|| block_in_place(open)).transpose()?;
        let last = AtomicU64::new(log.as_ref().map_or(0, |log| log.last));
        Ok(Arc::new(Self { publisher, log: log.map(Mutex::new), last, asks_schedds, polled }))
    }

    pub fn is_wanted(&self) -> bool {
        self.log.is_some()
    }

    pub fn last_batch(&self) -> u64 {
        self.last.load(Relaxed)
    }

    /// A log that fails is replaced by one in memory. That has no bookmarks, so all is read again, and still counts once.
    fn with_log<T>(&self, work: impl Fn(&mut JobLog) -> anyhow::Result<T>) -> Option<T> {
        block_in_place(|| {
            let log = &mut *self.log.as_ref()?.lock();
            let outcome = work(log).inspect_err(|cause| tracing::error!(%cause, "{IN_MEMORY}")).ok();
            if outcome.is_none() {
                *log = JobLog::in_memory(self.publisher.observer.config.parents, log.last).ok()?;
            }
            self.last.store(log.last, Relaxed);
            outcome
        })
    }

    pub fn bookmark(&self, source: &str) -> Option<Bookmark> {
        self.with_log(|log| Ok(log.bookmark(source)?))?
    }

    fn as_shared(&self, mut batch: Batch) -> Batch {
        if self.publisher.observer.config.withholds_users {
            batch.withhold_users();
        }
        batch
    }

    /// Returns whether it has been kept.
    pub fn keep(&self, Harvest { source, batches, bookmark, loss }: Harvest) -> bool {
        if let Some(cause) = loss {
            tracing::warn!(source, cause, "some finished jobs are lacking");
        }
        let batches: Vec<_> = batches.into_iter().map(|batch| encode_batch(&self.as_shared(batch))).collect();
        let is_kept =
            self.with_log(|log| Ok(log.add(&source, &bookmark, &batches, Timestamp::now().as_second())?)).is_some();
        self.publisher.ring();
        is_kept
    }

    pub fn page(&self, request: JobsRequest) -> JobsPage {
        // A batch that cannot be read fails the log, since a later one would vouch for its time.
        let read = self.with_log(|log| {
            let (stored, last) = log.read(request, Timestamp::now().as_second())?;
            let batches = stored.iter().map(|bytes| decode_batch(bytes).map(|batch| self.as_shared(batch)));
            Ok((batches.collect::<Result<_, _>>().map_err(|cause| anyhow!("a batch is damaged: {cause}"))?, last))
        });
        let (batches, last) = read.unwrap_or((Vec::new(), request.after));
        let store = &self.publisher.observer.sources.intake.store;
        let (schedds, addresses) = block_in_place(|| (store.own_schedds(), store.collector_addresses()));
        let collectors = self.polled.iter().chain(&addresses).filter_map(|address| collector_name(address));
        JobsPage {
            batches,
            last,
            sources: schedds.into_iter().filter(|_| self.asks_schedds).map(|own| own.name).collect(),
            collectors: collectors.unique().take(MAX_COLLECTORS).collect(),
        }
    }
}
