//! Works out a leaf's metrics of single ads, at a pace that keeps their cost small.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::publisher::Publisher;
use crate::leaf::Sharing;
use crate::leaf::definitions::{DefinitionFiles, Definitions, Gauge};
use crate::leaf::source::Intake;
use crate::model::summary::{AdMetrics, Residence};

const RESTS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(60)];
/// The rest grows with the work, and with what there is to send.
const REST_FOR_WORK: u32 = 100;
const REST_FOR_A_SERIES: Duration = Duration::from_millis(10);

pub struct Metering {
    files: DefinitionFiles,
    definitions: Mutex<Arc<Definitions>>,
    reloaded: Notify,
    sharing: Sharing,
    /// All of them, and as parents may see them.
    latest: Mutex<[Arc<AdMetrics>; 2]>,
}

fn load(files: &DefinitionFiles) -> anyhow::Result<Arc<Definitions>> {
    let definitions = files.load().map_err(anyhow::Error::msg)?;
    for cause in &definitions.doubts {
        tracing::warn!(cause, "a metric definition may have a mistake");
    }
    Ok(definitions.into())
}

impl Metering {
    pub fn new(files: DefinitionFiles, sharing: Sharing) -> anyhow::Result<Self> {
        Ok(Self {
            definitions: Mutex::new(load(&files)?),
            files,
            reloaded: Notify::new(),
            sharing,
            latest: Mutex::default(),
        })
    }

    /// After a failure the old definitions stay.
    pub fn reload(&self) -> anyhow::Result<()> {
        *self.definitions.lock() = load(&self.files)?;
        self.reloaded.notify_one();
        Ok(())
    }

    pub fn latest(&self, sharing: Sharing) -> Arc<AdMetrics> {
        self.latest.lock()[usize::from(sharing != Sharing::All)].clone()
    }

    pub async fn run(self: Arc<Self>, intake: Arc<Intake>, publisher: Arc<Publisher>) -> anyhow::Result<()> {
        let (mut gauge, mut rest) = (Gauge::default(), Duration::ZERO);
        loop {
            let _ = timeout(rest, self.reloaded.notified()).await;
            let (metering, intake, summary, start) =
                (self.clone(), intake.clone(), publisher.observer.summary(), Instant::now());
            let work = move || {
                let visitors = summary.queues.copies.iter().filter(|copy| copy.residence == Residence::Visited);
                let visitors: Vec<_> = visitors.map(|copy| copy.schedd.as_str()).collect();
                let definitions = metering.definitions.lock().clone();
                let metrics = gauge.read(&definitions, &intake.store, intake.router.own.count, &visitors);
                (gauge, metrics)
            };
            let metrics;
            (gauge, metrics) = spawn_blocking(work).await?;
            let series: usize = metrics.by_name.values().map(|metric| metric.series.len()).sum();
            rest = (REST_FOR_WORK * start.elapsed()).max(REST_FOR_A_SERIES * series as u32).clamp(RESTS[0], RESTS[1]);
            if self.take(metrics) {
                publisher.ring();
            }
        }
    }

    /// Returns whether they have changed.
    fn take(&self, mut metrics: AdMetrics) -> bool {
        let before = self.latest(Sharing::All);
        metrics.version = before.version;
        if metrics == *before && before.version > 0 {
            return false;
        } else if metrics.refused > 0 && before.refused == 0 {
            tracing::warn!(refused = metrics.refused, "some series are over the limit, or have the labels of others");
        }
        metrics.version += 1;
        let shared = (self.sharing != Sharing::All).then(|| Arc::new(self.sharing.share_of(&metrics)));
        let all = Arc::new(metrics);
        *self.latest.lock() = [all.clone(), shared.unwrap_or(all)];
        true
    }
}
