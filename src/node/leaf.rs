//! The role that keeps and counts one pool's ads.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::scanner::Scanner;
use super::{Addresses, Node, Process, condor, shards};
use crate::federation::{Condition, News, Report, new_instance};
use crate::net::ServerAddress;
use crate::query::inquiry::{Answer, Inquiry};
use crate::query::{Answerer, LeafInfo, PoolView};
use crate::rpc::handoff::ShardService;
use crate::rpc::server::Role;
use crate::rpc::uplink::{Asked, Reporter};
use crate::source::{Intake, Origin, Poller, Pushed, Schedule};
use crate::store::StoreConfig;
use crate::summary::{Shard, Summary};
use crate::web;

/// How often expiry and the end of the warm-up are looked for.
const CLOCK_TICK: Duration = Duration::from_millis(500);

pub struct Config {
    pub pool: String,
    pub addresses: Addresses,
    pub condor: Option<condor::Config>,
    /// This shard, and the gRPC addresses of all in order.
    pub shards: Option<(Shard, Vec<ServerAddress>)>,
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
    pushed: [Arc<Pushed>; 3],
    /// The one of them that the leaf is set up for, which is listed before it has brought any ads.
    awaited: Option<Arc<Pushed>>,
    scanner: Scanner,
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

impl Published {
    fn may_change_with_time(&self) -> bool {
        self.warming || self.error.is_some()
    }
}

pub async fn start(config: Config, process: &mut Process) -> anyhow::Result<Node> {
    let registry = web::process_registry("leaf")?;
    let sharding = config.shards.as_ref().map(|(own, _)| shards::sharding(*own, &config, &registry)).transpose()?;
    let intake = Arc::new(Intake::new(config.store, sharding, &registry)?);
    let poller = |(origin, id)| Arc::new(Poller::new(id, origin, intake.clone()));
    let pollers: Vec<_> = config.origins.into_iter().zip(0..).map(poller).collect();
    let [from_grpc, from_condor, from_peers] =
        ["grpc", "condor", "peers"].map(|kind| Arc::new(Pushed::new(kind, intake.clone())));
    let leaf = Arc::new(Leaf {
        pool: config.pool,
        host: gethostname::gethostname().to_string_lossy().into_owned(),
        instance: new_instance(),
        pushed: [from_condor.clone(), from_grpc.clone(), from_peers.clone()],
        awaited: config.condor.as_ref().map(|_| from_condor.clone()).or(pollers.is_empty().then(|| from_grpc.clone())),
        scanner: Scanner::new(intake.clone()),
        intake,
        pollers,
        warm_at: Instant::now() + config.warmup,
        published: Mutex::default(),
        news: watch::Sender::new(()),
    });
    leaf.publish();

    let peers = config.shards.map(|(_, peers)| peers).unwrap_or_default();
    let (role, answerer) = match leaf.intake.sharding.clone() {
        Some(sharding) => {
            let (credentials, stopping) = (process.credentials.clone(), process.stopping.clone());
            let service = ShardService { pool: leaf.pool.clone(), sharding, source: from_peers, credentials, stopping };
            shards::join(service, &peers, from_grpc, process)
        }
        None => (Role::Leaf(leaf.pool.clone(), from_grpc), leaf.clone() as Arc<dyn Answerer>),
    };
    let node = process.listen(config.addresses, role, answerer, registry).await?;
    if let Some(condor) = config.condor {
        condor::start(condor, &node, Some(from_condor), process).await?;
    }
    tracing::info!(pool = leaf.pool, grpc = %node.addresses.grpc, http = %node.addresses.http, "leaf is listening");

    for poller in &leaf.pollers {
        process.spawn_loop(poller.clone().run(config.schedule));
    }
    for (addresses, totals_only) in [(peers, false), (config.upstreams, config.totals_only)] {
        let link = Arc::new(Link { leaf: leaf.clone(), totals_only });
        addresses.into_iter().for_each(|address| process.report(&node, address, link.clone()));
    }
    process.spawn_loop(leaf.clone().keep_time());
    process.spawn_loop(leaf.keep_publishing(config.batch_window));
    Ok(node)
}

impl Leaf {
    fn condition(&self) -> Condition {
        let healths: Vec<_> = self.pollers.iter().map(|poller| poller.health()).collect();
        let warming = Instant::now() < self.warm_at
            || self.intake.sharding.as_ref().is_some_and(|sharding| !sharding.has_heard_from_all())
            || healths.iter().any(|health| !health.has_delivered());
        let (peers, of_peers): (Vec<_>, Vec<_>) = self.intake.sharding.iter().flat_map(|all| all.troubles()).unzip();
        let troubles = healths.iter().filter_map(|health| health.trouble()).chain(of_peers);
        let trouble = troubles.max_by_key(|trouble| (trouble.lasted, trouble.since_good));
        let pushed = self.pushed.iter().filter_map(|source| {
            let is_awaited = self.awaited.as_ref().is_some_and(|awaited| Arc::ptr_eq(awaited, source));
            Some(source.status()).filter(|status| is_awaited || status.ads + status.skipped > 0)
        });
        let sources = healths.into_iter().map(|health| health.status).chain(pushed).chain(peers).collect();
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
            if expired || self.published.lock().may_change_with_time() {
                self.intake.changed.notify_one();
            }
        }
    }
}

/// The leaf as one parent or peer sees it.
struct Link {
    leaf: Arc<Leaf>,
    totals_only: bool,
}

impl Reporter for Link {
    fn news(&self, _: u64) -> News {
        let mut published = self.leaf.published.lock();
        published.sequence += 1;
        let report = Report {
            pool: self.leaf.pool.clone(),
            shard: self.leaf.intake.sharding.as_ref().map_or(Shard::WHOLE, |sharding| sharding.own),
            instance: self.leaf.instance,
            sequence: published.sequence,
            // The end of the warm-up must not run ahead of the summary that ends it.
            condition: Condition { warming: published.warming, ..self.leaf.condition() },
            summary_version: published.summary_version,
            summary: Some(published.summary.clone()),
            age: Duration::ZERO,
            connected: true,
            via: Vec::new(),
        };
        News { reports: vec![report], ..News::default() }
    }

    fn changes(&self) -> watch::Receiver<()> {
        self.leaf.news.subscribe()
    }

    fn reply(&self, question: Asked) -> Answer {
        // Even a total tells of single ads, if its constraint is narrow enough.
        if self.totals_only {
            return stream::iter([Err("it shares only its totals".into())]).boxed();
        }
        self.leaf.scanner.answer(&self.leaf.pool, &question.inquiry)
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
