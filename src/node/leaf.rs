//! The role that keeps and counts one pool's ads.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use prometheus::{IntGaugeVec, Opts};
use tokio::sync::watch;

use super::scanner::Scanner;
use super::{Addresses, Node, Process, condor};
use crate::federation::{Condition, Report};
use crate::net::ServerAddress;
use crate::query::inquiry::{Answer, Inquiry};
use crate::query::{Answerer, LeafInfo, PoolView};
use crate::rpc::server::Role;
use crate::rpc::uplink::{self, Reporter};
use crate::source::{Intake, Origin, Poller, Pushed, Schedule};
use crate::store::StoreConfig;
use crate::summary::Summary;
use crate::web;

/// How often expiry and the end of the warm-up are looked for.
const CLOCK_TICK: Duration = Duration::from_millis(500);

pub struct Config {
    pub pool: String,
    pub addresses: Addresses,
    pub condor: Option<condor::Config>,
    pub upstreams: Vec<ServerAddress>,
    pub origins: Vec<Origin>,
    pub schedule: Schedule,
    pub store: StoreConfig,
    pub warmup: Duration,
    pub batch_window: Duration,
    /// Parents get the summary, and no answer that needs ads.
    pub totals_only: bool,
}

struct Leaf {
    pool: String,
    host: String,
    instance: u64,
    intake: Arc<Intake>,
    pollers: Vec<Arc<Poller>>,
    /// The first is the one that the leaf is set up for.
    pushed: Vec<Arc<Pushed>>,
    scanner: Scanner,
    totals_only: bool,
    warm_at: Instant,
    published: Mutex<Published>,
    news: watch::Sender<()>,
}

/// What parents are told. It changes at most once in a batch window.
#[derive(Default)]
struct Published {
    warming: bool,
    error: Option<String>,
    summary: Arc<Summary>,
    summary_version: u64,
    sequence: u64,
}

pub async fn start(config: Config, process: &mut Process) -> anyhow::Result<Node> {
    let registry = web::process_registry()?;
    let intake = Arc::new(Intake::new(config.store, &registry)?);
    let poller = |(origin, id)| Arc::new(Poller::new(id, origin, intake.clone()));
    let pollers: Vec<_> = config.origins.into_iter().zip(0..).map(poller).collect();
    let [from_grpc, from_condor] = ["grpc", "condor"].map(|kind| Arc::new(Pushed::new(kind, intake.clone())));
    let leaf = Arc::new(Leaf {
        pool: config.pool,
        host: gethostname::gethostname().to_string_lossy().into_owned(),
        instance: fastrand::u64(..),
        pushed: config.condor.iter().map(|_| from_condor.clone()).chain([from_grpc.clone()]).collect(),
        scanner: Scanner::new(intake.clone()),
        totals_only: config.totals_only,
        intake,
        pollers,
        warm_at: Instant::now() + config.warmup,
        published: Mutex::default(),
        news: watch::Sender::new(()),
    });
    leaf.publish();

    let uplinks = Opts::new("supercollector_upstream_up", "1 while the stream to this parent is open.");
    let uplinks = IntGaugeVec::new(uplinks, &["upstream"])?;
    registry.register(Box::new(uplinks.clone()))?;
    let node = process.listen(config.addresses, Role::Leaf(from_grpc), leaf.clone(), registry).await?;
    if let Some(condor) = config.condor {
        condor::start(condor, &node, Some(from_condor), process).await?;
    }
    tracing::info!(pool = leaf.pool, grpc = %node.addresses.grpc, http = %node.addresses.http, "leaf is listening");

    for poller in &leaf.pollers {
        process.spawn_loop(poller.clone().run(config.schedule));
    }
    for parent in config.upstreams {
        let up = uplinks.with_label_values(&[parent.to_string()]);
        process.spawn_loop(uplink::run(parent, leaf.clone(), up));
    }
    process.spawn_loop(leaf.clone().keep_time());
    process.spawn_loop(leaf.keep_publishing(config.batch_window));
    Ok(node)
}

impl Leaf {
    fn condition(&self) -> Condition {
        let healths: Vec<_> = self.pollers.iter().map(|poller| poller.health()).collect();
        let warming = Instant::now() < self.warm_at || healths.iter().any(|health| !health.has_delivered());
        let trouble = healths.iter().filter_map(|health| health.trouble()).max_by_key(|trouble| trouble.lasted);
        let unused_to_show = usize::from(healths.is_empty() || self.pushed.len() > 1);
        let pushed = self.pushed.iter().map(|source| source.status()).enumerate();
        let pushed = pushed
            .filter(|(at, status)| *at < unused_to_show || status.ads + status.skipped > 0)
            .map(|(_, status)| status);
        let sources = healths.into_iter().map(|health| health.status).chain(pushed).collect();
        Condition {
            warming,
            trouble,
            leaf: Arc::new(LeafInfo { host: self.host.clone(), version: crate::VERSION.into(), sources }),
        }
    }

    /// The condition is read first, so that the summary is never older than what vouches for it.
    fn state(&self) -> (Condition, Summary) {
        (self.condition(), self.intake.store.summary())
    }

    /// Returns whether there was news.
    fn publish(&self) -> bool {
        let (condition, summary) = self.state();
        let (warming, error) = (condition.warming, condition.leaf.error());
        let mut published = self.published.lock();
        let counted_anew = *published.summary != summary;
        if counted_anew {
            published.summary = Arc::new(summary);
            published.summary_version += 1;
        }
        let is_news = counted_anew || warming != published.warming || error != published.error;
        (published.warming, published.error) = (warming, error);
        if is_news {
            self.news.send_replace(());
        }
        is_news
    }

    async fn keep_publishing(self: Arc<Self>, batch_window: Duration) {
        loop {
            self.intake.changed.notified().await;
            // Even without news, looking again at once would mean a summary for every update.
            let pause = if self.publish() { batch_window } else { batch_window.min(CLOCK_TICK) };
            tokio::time::sleep(pause).await;
        }
    }

    async fn keep_time(self: Arc<Self>) {
        loop {
            tokio::time::sleep(CLOCK_TICK).await;
            let expired = tokio::task::block_in_place(|| self.intake.store.expire(Instant::now()));
            if expired || self.published.lock().warming {
                self.intake.changed.notify_one();
            }
        }
    }
}

impl Reporter for Leaf {
    fn report(&self) -> Report {
        let mut published = self.published.lock();
        published.sequence += 1;
        Report {
            pool: self.pool.clone(),
            instance: self.instance,
            sequence: published.sequence,
            // The end of the warm-up must not run ahead of the summary that ends it.
            condition: Condition { warming: published.warming, ..self.condition() },
            summary_version: published.summary_version,
            summary: Some(published.summary.clone()),
        }
    }

    fn news(&self) -> watch::Receiver<()> {
        self.news.subscribe()
    }

    fn reply(&self, inquiry: &Inquiry) -> Answer {
        // Even a total tells of single ads, if its constraint is narrow enough.
        if self.totals_only {
            return stream::iter([Err("it shares only its totals".into())]).boxed();
        }
        self.scanner.answer(&self.pool, inquiry)
    }
}

impl Answerer for Leaf {
    fn ask(&self, _: &str, inquiry: &Inquiry) -> Answer {
        self.scanner.answer(&self.pool, inquiry)
    }

    fn pools(&self) -> Vec<PoolView> {
        let (condition, summary) = self.state();
        vec![condition.view(&self.pool, Arc::new(summary))]
    }
}
