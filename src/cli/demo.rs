use std::io::{self, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use jiff::Timestamp;
use tracing::level_filters::LevelFilter;

use super::options::SUPERCOLLECTOR_GRPC;
use super::serving::{ListenOptions, LogFormat, run_until_stopped, start_logs};
use super::{Exit, simulate};
use crate::cli::simulation::{LENGTH_OF_PAST, PoolShape, SUBMITTERS, SimulatedPool, finished_jobs, invent_past};
use crate::federation::{DEFAULT_MAX_POOLS, Timing};
use crate::leaf::Sharing;
use crate::leaf::definitions::DefinitionFiles;
use crate::leaf::jobs::JobListing;
use crate::leaf::source::{Intake, Origin, Schedule, SourcesConfig};
use crate::leaf::store::StoreConfig;
use crate::model::summary::Shard;
use crate::net::ServerAddress;
use crate::net::trust::Credentials;
use crate::node::shared_history::SharedHistory;
use crate::node::{Addresses, Node, Place, Process, leaf, supercollector};
use crate::present::answers::Presented;
use crate::query::{Desk, PoolState, TotalsQuestion, check_pool_name, summaries};
use crate::rpc::client::{Client, Pusher};

/// Name, machines, slots and the share of Windows.
const SIMULATED: [(&str, usize, usize, f64); 5] = [
    ("simulated-engineering", 630, 3300, 0.85),
    ("simulated-library", 470, 2450, 1.0),
    ("simulated-medicine", 380, 2000, 0.9),
    ("simulated-chemistry", 270, 1450, 0.7),
    ("simulated-physics", 150, 800, 0.2),
];
/// From which of those, to which, and how many jobs.
const FLOCKING: [(usize, usize, usize); 3] = [(4, 0, 400), (4, 1, 250), (3, 2, 150)];
/// The pool whose schedd runs all the jobs that it may.
const FULL_SCHEDD: usize = 1;
/// Times the seconds between two jobs' ends. Real pools end far more, which would make the demo slow to start.
const SLOTS_FOR_ONE_END_A_SECOND: usize = 10_000_000;
const ROUND: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(600);

/// Run a whole federation in one process, on simulated pools or on your own files
#[derive(clap::Args)]
pub struct Args {
    /// One pool for each file of ads [default: five simulated pools]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    listen: ListenOptions,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let timing = Timing { stale_after: Duration::from_secs(30), drop_after: Duration::from_secs(15 * 60) };
    let config = supercollector::Config {
        addresses: args.listen.addresses(&Credentials::default())?,
        upstreams: Vec::new(),
        max_pools: DEFAULT_MAX_POOLS,
        history: Place::Memory,
        time_zone: None,
        condor: None,
        timing,
        expected_pools: Vec::new(),
        notify: None,
    };
    let names = pool_names(&args.files)?;
    let _logs = start_logs(LevelFilter::WARN, LogFormat::Text)?;
    run_until_stopped(Process::new(None, Credentials::default(), args.listen.access(None))?, async |process| {
        process.is_simulated = args.files.is_empty();
        let (top, shared) = supercollector::start(config, process).await?;
        let mut leaves = Vec::new();
        for (name, path) in names.into_iter().zip(&args.files) {
            leaves.push(start_leaf(name, Some(path), &top, process).await?.0.desk);
        }
        if args.files.is_empty() {
            for (place, (name, ..)) in SIMULATED.into_iter().enumerate() {
                let (leaf, intake) = start_leaf(name.into(), None, &top, process).await?;
                start_simulation(&shape_of(place), &leaf, intake, process).await?;
                leaves.push(leaf.desk);
            }
        }
        while !has_heard_all(&top, &leaves) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        if args.files.is_empty() {
            invent_history(&top, &shared)?;
            let since = end_jobs(&shared, None)?;
            process.spawn(keep_ending_jobs(shared, since));
        }
        introduce(&top, args.files.is_empty()).await
    })
    .await
}

/// The shortest kind of name that tells all the files apart.
fn pool_names(files: &[PathBuf]) -> Result<Vec<String>, Exit> {
    let kinds: [fn(&Path) -> Option<&std::ffi::OsStr>; 4] =
        [Path::file_stem, |path| path.parent()?.file_name(), Path::file_name, |path| Some(path.as_os_str())];
    let names_by = |kind: &fn(&Path) -> Option<&std::ffi::OsStr>| {
        let names = files.iter().map(|path| check_pool_name(&kind(path)?.to_string_lossy()).ok());
        names.collect::<Option<Vec<_>>>().filter(|names| crate::base::first_repeat(names).is_none())
    };
    kinds
        .iter()
        .find_map(names_by)
        .ok_or_else(|| Exit::Usage("each file needs a name of its own, to name its pool".into()))
}

async fn start_leaf(
    pool: String,
    file: Option<&PathBuf>,
    top: &Node,
    process: &mut Process,
) -> anyhow::Result<(Node, Arc<Intake>)> {
    let any_port = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
    let config = leaf::Config {
        pool,
        addresses: Addresses { grpc: any_port, http: any_port },
        state: Place::Memory,
        condor: None,
        shard_peers: Vec::new(),
        upstreams: vec![reachable(top.addresses.grpc)?],
        sources: SourcesConfig {
            origins: file.cloned().map(Origin::File).into_iter().collect(),
            listens_to_condor: false,
            shard: Shard::WHOLE,
            store: StoreConfig::default(),
            warmup: Some(Duration::ZERO),
            silent_after: None,
        },
        schedd_login: None,
        asks_slurm: false,
        schedule: Schedule { interval: Duration::from_secs(60), time_limit: PATIENCE },
        batch_window: Duration::from_millis(200),
        sharing: Sharing::All,
        is_closed: false,
        definitions: DefinitionFiles::default(),
    };
    leaf::start(config, process).await
}

/// Returns once the leaf has the first round.
async fn start_simulation(
    shape: &PoolShape,
    leaf: &Node,
    intake: Arc<Intake>,
    process: &mut Process,
) -> anyhow::Result<()> {
    let mut pool = SimulatedPool::new(shape);
    let mut pusher =
        Client::connect(&reachable(leaf.addresses.grpc)?, &process.credentials, PATIENCE).await?.pusher().await?;
    play_round(&mut pool, &mut pusher, &intake).await?;
    process.spawn(async move {
        loop {
            tokio::time::sleep(ROUND).await;
            pool.step();
            play_round(&mut pool, &mut pusher, &intake).await?;
        }
    });
    Ok(())
}

async fn play_round(pool: &mut SimulatedPool, pusher: &mut Pusher, intake: &Intake) -> anyhow::Result<()> {
    simulate::play(pool, pusher, ROUND, Some(1), ProgressBar::hidden()).await?;
    let now = Timestamp::now().as_second();
    let mut listing = JobListing::new(intake.jobs.wanted(), Instant::now(), now);
    for (job, count) in pool.waiting_jobs(now) {
        listing.add_alike(&job?, count as i64).map_err(anyhow::Error::msg)?;
    }
    intake.jobs.put_listing(0, listing.queues);
    Ok(())
}

fn shape_of(place: usize) -> PoolShape {
    let ((_, machines, slots, windows_share), domain) =
        (SIMULATED[place], |at: usize| format!("{}.example", SIMULATED[at].0));
    let visitor = FLOCKING.iter().find(|(_, to, _)| *to == place).map(|&(from, _, jobs)| (domain(from), jobs));
    let flocked = FLOCKING.iter().filter(|(from, ..)| *from == place).map(|(.., jobs)| jobs).sum();
    let (seed, submitters) = (1 + place as u64, SUBMITTERS.len());
    PoolShape {
        domain: domain(place),
        machines,
        slots,
        windows_share,
        seed,
        submitters,
        visitor,
        flocked,
        is_schedd_full: place == FULL_SCHEDD,
    }
}

fn invent_history(top: &Node, shared: &SharedHistory) -> anyhow::Result<()> {
    let pools = top.desk.views();
    let pools: Vec<_> = summaries(&pools).collect();
    Ok(shared.with(|writer, now| {
        writer.with_history(now, |history, books, present| Ok(invent_past(history, books, &pools, present.now)?))
    })?)
}

/// Books the jobs that have ended since then, or in all the invented past. Returns the time up to which it has.
fn end_jobs(shared: &SharedHistory, since: Option<i64>) -> anyhow::Result<i64> {
    Ok(shared.with(|writer, now| {
        writer.with_history(now, |history, books, present| {
            let times = [since.unwrap_or(present.now - LENGTH_OF_PAST), present.now];
            let mut random = fastrand::Rng::with_seed(since.unwrap_or_default() as u64);
            for (place, (name, _, slots, _)) in SIMULATED.into_iter().enumerate() {
                let pause = (SLOTS_FOR_ONE_END_A_SECOND / slots) as u64;
                let batches = finished_jobs(&shape_of(place).domain, times, pause, &mut random);
                let counters = Arc::make_mut(books.counters.entry(name.to_owned()).or_default());
                counters.add_jobs(batches.iter().flat_map(|batch| &batch.groups));
                history.import_jobs(name, batches, present.now)?;
            }
            Ok(present.now)
        })
    })?)
}

async fn keep_ending_jobs(shared: Arc<SharedHistory>, mut since: i64) -> anyhow::Result<()> {
    loop {
        tokio::time::sleep(ROUND).await;
        since = end_jobs(&shared, Some(since))?;
    }
}

fn has_heard_all(top: &Node, leaves: &[Desk]) -> bool {
    let heard = top.desk.views();
    leaves.iter().flat_map(Desk::views).all(|own| {
        own.status.state != PoolState::Warming
            && heard.iter().any(|pool| {
                // The jobs themselves are counted anew at the top.
                let [theirs, ours] = [pool, &own].map(|view| {
                    view.summary.as_ref().map(|summary| (&summary.groups, &summary.queues, &summary.waiting))
                });
                (&pool.status.name, pool.status.state, theirs) == (&own.status.name, own.status.state, ours)
            })
    })
}

/// How this host reaches one of its own listeners.
fn reachable(mut address: SocketAddr) -> anyhow::Result<ServerAddress> {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address.to_string().parse().map_err(anyhow::Error::msg)
}

async fn introduce(top: &Node, simulated: bool) -> anyhow::Result<()> {
    let question = TotalsQuestion { by: vec!["pool".into()], ..TotalsQuestion::default() };
    let totals = top.desk.totals(&question).await?;
    let (grpc, http) = (reachable(top.addresses.grpc)?.to_string(), reachable(top.addresses.http)?);
    let server = if grpc == SUPERCOLLECTOR_GRPC { String::new() } else { format!(" --server {grpc}") };
    let period = if simulated { " --month last" } else { "" };
    let heading =
        if simulated { "Five simulated pools. None of these machines is real, nor is their history.\n\n" } else { "" };
    Ok(write!(
        io::stdout(),
        "{heading}{}
Page     http://{http}/
gRPC     {grpc}
JSON     http://{http}/api/v1/totals?by=pool
Metrics  http://{http}/metrics

In another terminal, try `supercollector totals --by home,pool{server}`, `supercollector why{server}`
or `supercollector report{period} --by group{server}`. Ctrl-C stops the demo.
",
        question.table(&totals)
    )?)
}
