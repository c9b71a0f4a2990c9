//! The role that keeps and counts one pool's ads.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use futures_util::{StreamExt, stream};
use prometheus::{PullingGauge, Registry};
use tokio::sync::watch;
use tokio::task::{JoinError, spawn_blocking};

use super::finished_jobs::{self, FinishedJobs};
use super::job_watcher::JobWatcher;
use super::metering::Metering;
use super::publisher::Publisher;
use super::scanner::Scanner;
use super::schedd_reader::ScheddReader;
use super::state_keeping::StateKeeping;
use super::threads::OwnThread;
use super::{Addresses, Node, Place, Process, condor, history_readers, work_meter};
use crate::federation::children::{Asked, Children};
use crate::federation::{LeafReport, News, PoolTable, Timing, state};
use crate::leaf::definitions::DefinitionFiles;
use crate::leaf::source::{Intake, LoginFiles, Origin, Schedule, Sources, SourcesConfig};
use crate::leaf::state::{Directory, Owner, Start};
use crate::leaf::{Observer, ObserverConfig, Sharing};
use crate::model::summary::Marks;
use crate::net::ServerAddress;
use crate::present::web;
use crate::query::inquiry::{Answer, Body, Inquiry, Item};
use crate::query::{Answerer, JobCounter, LeafInfo, PoolView, SourceStatus};
use crate::rpc::handoff::ShardService;
use crate::rpc::server::ServerRole;
use crate::rpc::uplink::Reporter;

const PEER_TIMING: Timing = Timing { stale_after: Duration::from_secs(10), drop_after: Duration::from_secs(15 * 60) };

/// After this long it has most likely been retired, and only `check` names it.
const GONE_SCHEDD_IS_NEWS: Duration = Duration::from_hours(24);

pub struct Config {
    pub pool: String,
    pub addresses: Addresses,
    pub state: Place,
    pub condor: Option<condor::Config>,
    /// The gRPC addresses of all shards in order. Empty if the pool is not split.
    pub shard_peers: Vec<ServerAddress>,
    pub upstreams: Vec<ServerAddress>,
    pub sources: SourcesConfig,
    /// With these, the pool's own schedds are asked about their jobs.
    pub schedd_login: Option<LoginFiles>,
    /// Finished jobs are read from Slurm's accounts, if it keeps any.
    pub asks_slurm: bool,
    pub schedule: Schedule,
    pub batch_window: Duration,
    pub sharing: Sharing,
    /// Its operator says that not every account may read the pool.
    pub is_closed: bool,
    pub definitions: DefinitionFiles,
}

struct Leaf {
    pool: String,
    host: String,
    instance: u64,
    is_said_to_be_closed: bool,
    sources: Arc<Sources>,
    publisher: Arc<Publisher>,
    metering: Arc<Metering>,
    scanner: Scanner,
    jobs: Arc<JobWatcher>,
    finished: Arc<FinishedJobs>,
}

pub async fn start(config: Config, process: &mut Process) -> anyhow::Result<(Node, Arc<Intake>)> {
    let registry = web::process_registry("leaf")?;
    config.state.make_private();
    let instance = new_instance();
    let (observer, state) = observe(&config, instance, &registry)?;
    let sources = observer.sources.clone();
    let (intake, help) = (sources.intake.clone(), "About how much memory the ads take, as --max-ad-memory counts it.");
    let memory = move || intake.store.bytes_in_use() as f64;
    registry.register(Box::new(PullingGauge::new("supercollector_ad_memory_bytes", help, Box::new(memory))?))?;
    let has_definitions = config.definitions.directory.is_some();
    let metering = Arc::new(Metering::new(config.definitions, config.sharing)?);
    let reader = config.schedd_login.map(|login| ScheddReader::new(sources.intake.clone(), login, config.schedule));
    let publisher = Arc::new(Publisher::new(observer));
    let polls =
        config.sources.origins.iter().filter_map(|own| if let Origin::Condor(poll) = own { Some(poll) } else { None });
    let settings = finished_jobs::Settings {
        asks_schedds: reader.is_some(),
        asks_slurm: config.asks_slurm,
        polled: polls.flat_map(|poll| &poll.addresses).map(ToString::to_string).collect(),
        directory: state.as_ref().and_then(StateKeeping::directory),
    };
    let leaf = Arc::new(Leaf {
        finished: FinishedJobs::new(publisher.clone(), settings)?,
        jobs: JobWatcher::new(config.pool.clone(), sources.intake.clone(), reader.clone()),
        metering: metering.clone(),
        pool: config.pool,
        host: gethostname::gethostname().to_string_lossy().into_owned(),
        instance,
        is_said_to_be_closed: config.is_closed || reader.as_ref().is_some_and(|own| own.has_credentials()),
        scanner: Scanner::new(sources.intake.clone()),
        publisher,
        sources: sources.clone(),
    });
    let (role, answerer) = match &config.shard_peers[..] {
        [] => (ServerRole::Leaf(leaf.pool.clone(), sources.from_grpc.clone()), leaf.clone() as Arc<dyn Answerer>),
        peers => join_shards(&leaf, peers, process),
    };
    let node = process.listen(config.addresses, role, answerer, registry).await?;
    if let Some(condor) = config.condor {
        condor::start(condor, &node, Some(sources.from_condor.clone()), process).await?;
    }
    tracing::info!(pool = leaf.pool, grpc = %node.addresses.grpc, http = %node.addresses.http, "leaf is listening");

    if let Some(state) = state {
        state.start_saving(process)?;
    }
    for poller in &sources.pollers {
        process.spawn_loop(poller.clone().run(config.schedule));
    }
    if config.asks_slurm && leaf.finished.is_wanted() {
        process.spawn_loop(history_readers::follow_slurm(leaf.finished.clone(), config.schedule));
    }
    if let Some(reader) = reader {
        if leaf.finished.is_wanted() {
            process.spawn_loop(history_readers::follow_schedds(reader.clone(), leaf.finished.clone()));
        }
        process.spawn_loop(reader.run());
    }
    process.spawn_loop(leaf.jobs.clone().run(config.schedule.interval));
    process.spawn(work_meter::run(leaf.publisher.observer.clone(), config.schedule.interval));
    process.spawn(metering.clone().run(sources.intake.clone(), leaf.publisher.clone()));
    if has_definitions {
        process.reloading.add("metric definitions", move || metering.reload());
    }
    process.pulse.probe = Some(Arc::new(move || sources.pass_every_lock(Instant::now())));
    for (addresses, sharing) in [(config.shard_peers, Sharing::All), (config.upstreams, config.sharing)] {
        let reporter = Arc::new(LeafReporter { leaf: leaf.clone(), sharing });
        addresses.into_iter().for_each(|address| process.report(&node, address, reporter.clone()));
    }
    let (thread, publishing) = (OwnThread::start()?, leaf.publisher.clone().run());
    process.spawn(async move { Ok(thread.handle.spawn(publishing).await?) });
    Ok((node, leaf.sources.intake.clone()))
}

/// Goes on from the leaf's last run, if it keeps a state.
fn observe(
    config: &Config,
    instance: u64,
    registry: &Registry,
) -> anyhow::Result<(Arc<Observer>, Option<StateKeeping>)> {
    let Config { pool, sources, upstreams, addresses, batch_window, .. } = config;
    let withholds_users = config.sharing != Sharing::All;
    let observing = ObserverConfig { parents: upstreams.len(), withholds_users, batch_window: *batch_window };
    let Place::Directory(state_dir) = &config.state else {
        let sources = Arc::new(Sources::new(sources.clone(), registry, Instant::now())?);
        return Ok((Arc::new(Observer::new(sources, observing, None, Instant::now())), None));
    };
    let settings = sources.what_decides_the_ads();
    let ports = [addresses.grpc, addresses.http].into_iter().chain(config.condor.as_ref().map(|condor| condor.address));
    let owner = Owner {
        pool: pool.clone(),
        shard: sources.shard,
        sources: settings.clone(),
        upstreams: upstreams.iter().map(|upstream| format!("{upstream} ")).collect(),
        ports: ports.map(|port| format!("{port} ")).collect(),
    };
    let start = Start { sources: sources.clone(), config: observing, instance, settings };
    let state = StateKeeping::resume(Directory::new(state_dir.clone(), owner), start, registry)?;
    Ok((state.observer.clone(), Some(state)))
}

/// Every shard reports to every shard, itself included, just as to a parent. So each can answer for the whole pool,
/// with the code that a supercollector uses.
fn join_shards(leaf: &Arc<Leaf>, peers: &[ServerAddress], process: &mut Process) -> (ServerRole, Arc<dyn Answerer>) {
    let service = ShardService {
        pool: leaf.pool.clone(),
        source: leaf.sources.from_peers.clone(),
        credentials: process.credentials.clone(),
        stopping: process.stopping.clone(),
    };
    for (index, address) in (0..).zip(peers) {
        let leaf = leaf.clone();
        process.spawn_loop(service.clone().supply(index, address.clone(), move || leaf.is_closed()));
    }
    let children = Arc::new(Children::new(PoolTable::of_peers(PEER_TIMING, &leaf.pool, peers.len() as u32)));
    (ServerRole::Shard(leaf.sources.from_grpc.clone(), children.clone(), service), children)
}

/// Names one run of a leaf. Among replicas the lowest counts, so it starts with the time: one that restarts does not
/// take over again. A wrong clock only changes which of them is preferred.
fn new_instance() -> u64 {
    let seconds = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
    ((seconds * 100.0) as u64) << 24 | fastrand::u64(..1 << 24)
}

impl Leaf {
    /// A question may be waiting for the summary that has them.
    fn take_marks(&self, marks: &Marks) {
        self.sources.intake.store.mark(marks);
        if self.publisher.observer.observe(true, Instant::now) {
            self.publisher.ring();
        }
    }

    fn gone_schedds(&self) -> Vec<String> {
        let lost = self.sources.intake.store.lost_daemons(Instant::now()).into_iter();
        let schedds = lost.filter(|daemon| daemon.role == "schedd" && daemon.age < GONE_SCHEDD_IS_NEWS);
        schedds.map(|daemon| daemon.name).take(LeafInfo::MAX_GONE_SCHEDDS).collect()
    }

    fn info(&self, sources: Vec<SourceStatus>) -> LeafInfo {
        LeafInfo {
            host: self.host.clone(),
            version: crate::VERSION.into(),
            sources,
            mark: self.publisher.observer.mark(),
            resumption: self.publisher.observer.resumption,
            is_closed: self.is_closed(),
            gone_schedds: self.gone_schedds(),
            last_job_batch: Some(self.finished.last_batch()),
            ..LeafInfo::default()
        }
    }
}

impl Answerer for Leaf {
    fn ask(&self, _: &str, inquiry: &Inquiry) -> Answer {
        match inquiry {
            Inquiry::Waiting(waiting) => self.jobs.clone().answer(waiting.clone()),
            _ => self.scanner.answer(&self.pool, inquiry),
        }
    }

    fn is_closed(&self) -> bool {
        self.is_said_to_be_closed || self.sources.pollers.iter().any(|poller| poller.is_closed())
    }

    /// The sources are read first, so that the summary is never older than what vouches for it.
    fn pools(&self) -> Vec<PoolView> {
        let leaf = self.info(self.sources.statuses(Instant::now()));
        let summary = Arc::new(self.sources.intake.store.summary());
        let mut views = vec![state::view(&self.pool, leaf, summary, Duration::ZERO, Timing::PATIENT)];
        views[0].metrics.push(self.metering.latest(Sharing::All));
        JobCounter::default().settle(&mut views);
        views
    }
}

/// The leaf as one parent or peer sees it.
struct LeafReporter {
    leaf: Arc<Leaf>,
    sharing: Sharing,
}

impl Reporter for LeafReporter {
    fn news(&self, _: u64) -> News {
        let (sequence, published) = self.leaf.publisher.next();
        let log_mark = (self.sharing != Sharing::TotalsOnly).then_some(published.log_mark);
        let report = LeafReport {
            pool: self.leaf.pool.clone(),
            shard: self.leaf.sources.intake.router.own,
            instance: self.leaf.instance,
            sequence,
            leaf: Arc::new(LeafInfo { log_mark, ..self.leaf.info(published.sources).aged(published.made.elapsed()) }),
            summary_version: published.summary_version,
            summary: Some(if self.sharing == Sharing::All { published.summary } else { published.shared }),
            age: Duration::ZERO,
            connected: true,
            via: Vec::new(),
        };
        let metrics = vec![(report.pool.clone(), report.instance, self.leaf.metering.latest(self.sharing))];
        News { reports: vec![report], metrics, ..News::default() }
    }

    fn is_closed(&self) -> bool {
        self.leaf.is_closed()
    }

    fn subscribe(&self) -> watch::Receiver<()> {
        self.leaf.publisher.subscribe()
    }

    fn reply(&self, question: Asked) -> Answer {
        let outcome = match &question.inquiry {
            Inquiry::Journal(request)
                if let Some(page) = self.leaf.publisher.observer.read_journal(*request, Instant::now()) =>
            {
                Ok(vec![Item::unordered(Body::Page(page.into()))])
            }
            Inquiry::Jobs(request) => {
                let (finished, request) = (self.leaf.finished.clone(), *request);
                return stream::once(async move { Ok(vec![Item::unordered(Body::Jobs(finished.page(request)))]) })
                    .boxed();
            }
            Inquiry::Marks(marks) => {
                let (leaf, marks) = (self.leaf.clone(), marks.clone());
                let taken = spawn_blocking(move || leaf.take_marks(&marks));
                let reply = |outcome: Result<_, JoinError>| {
                    outcome.map(|()| vec![Item::note("marked")]).map_err(|error| error.to_string().into())
                };
                return stream::once(taken).map(reply).boxed();
            }
            Inquiry::Verdicts(verdicts) => {
                self.leaf.sources.intake.jobs.hear(verdicts, Instant::now());
                Ok(vec![Item::note("heard")])
            }
            inquiry if let Some(refusal) = self.sharing.refusal(inquiry) => Err(refusal),
            Inquiry::Changes(after) => {
                let page = self.leaf.sources.intake.store.changes(*after, Instant::now());
                Ok(vec![Item::unordered(Body::Changes(page))])
            }
            inquiry => return self.sharing.censor(self.leaf.ask(&self.leaf.pool, inquiry)),
        };
        stream::iter([outcome]).boxed()
    }
}
