//! The role that keeps totals across pools.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use jiff::tz::TimeZone;
use tokio::task::block_in_place;

use super::change_fetcher::ChangeFetcher;
use super::history_service::HistoryService;
use super::job_fetcher::JobFetcher;
use super::journal_fetcher::JournalFetcher;
use super::notifier::{self, Notifier};
use super::relay::Relay;
use super::settler::Settler;
use super::shared_history::SharedHistory;
use super::{Addresses, Node, Place, Process, condor, reviewer};
use crate::federation::children::Children;
use crate::federation::{PoolTable, Timing};
use crate::net::ServerAddress;
use crate::present::web;
use crate::query::inquiry::{Answer, Inquiry};
use crate::query::{Answerer, Archive, PoolView};
use crate::rpc::server::ServerRole;

const WATCH_INTERVAL: Duration = Duration::from_secs(1);

pub struct Config {
    pub addresses: Addresses,
    pub condor: Option<condor::Config>,
    pub upstreams: Vec<ServerAddress>,
    pub timing: Timing,
    pub max_pools: usize,
    pub history: Place,
    /// None keeps the one that the history has.
    pub time_zone: Option<TimeZone>,
    pub expected_pools: Vec<String>,
    pub notify: Option<notifier::Config>,
}

struct Supercollector {
    children: Arc<Children>,
    history_service: HistoryService,
    settler: Arc<Settler>,
}

impl Answerer for Supercollector {
    fn pools(&self) -> Vec<PoolView> {
        block_in_place(|| self.children.pools())
    }

    fn ask(&self, pool: &str, inquiry: &Inquiry) -> Answer {
        self.children.ask(pool, inquiry)
    }

    fn is_closed(&self) -> bool {
        self.children.is_closed()
    }

    fn settle(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.settler.catch_up())
    }

    fn archive(&self) -> Option<&dyn Archive> {
        Some(&self.history_service)
    }
}

pub async fn start(config: Config, process: &mut Process) -> anyhow::Result<(Node, Arc<SharedHistory>)> {
    config.history.make_private();
    let children = Arc::new(Children::new(PoolTable::new(config.timing, config.max_pools, config.expected_pools)));
    let registry = web::process_registry("supercollector")?;
    let notifier = config.notify.map(|own| Notifier::new(own, &config.history, &registry)).transpose()?;
    let shared = SharedHistory::new(config.history, config.time_zone, children.clone())?;
    registry.register(Box::new(shared.up.clone()))?;
    let settler = Settler::new(children.clone());
    let journal_fetcher = JournalFetcher::new(children.clone(), shared.clone(), settler.clone());
    let change_fetcher = Arc::new(ChangeFetcher { children: children.clone(), shared: shared.clone() });
    let job_fetcher = JobFetcher::new(children.clone(), shared.clone());
    let history_service = HistoryService {
        children: children.clone(),
        shared: shared.clone(),
        journal_fetcher: journal_fetcher.clone(),
        change_fetcher: change_fetcher.clone(),
        job_fetcher: job_fetcher.clone(),
    };
    let answerer = Arc::new(Supercollector { children: children.clone(), history_service, settler: settler.clone() });
    let node =
        process.listen(config.addresses, ServerRole::Supercollector(children.clone()), answerer, registry).await?;
    process.tasks.spawn(shared.clone().run(process.stopping.clone()));
    process.spawn_loop(change_fetcher.clone().read_leaves());
    process.spawn_loop(change_fetcher.clone().watch_pools());
    process.spawn_loop(journal_fetcher.run());
    process.spawn_loop(job_fetcher.run());
    process.spawn_loop(settler.run());
    process.spawn_loop(reviewer::run(children.clone(), node.desk.clone()));
    if let Some(notifier) = notifier {
        notifier.start(node.desk.clone(), shared.clone(), process);
    }
    if let Some(condor) = config.condor {
        condor::start(condor, &node, None, process).await?;
    }
    tracing::info!(grpc = %node.addresses.grpc, http = %node.addresses.http, "supercollector is listening");
    for (parent, address) in config.upstreams.into_iter().enumerate() {
        process.report(&node, address, Arc::new(Relay { children: children.clone(), parent }));
    }
    process.spawn_loop(log_changes_of_state(children));
    Ok((node, shared))
}

async fn log_changes_of_state(children: Arc<Children>) {
    let (mut known, mut revision) = (HashMap::new(), 0);
    loop {
        let pools;
        (revision, pools) = children.with_table(|table| {
            if known.len() > table.pool_count() {
                known.retain(|pool: &String, _| table.lists(pool));
            }
            table.notable_views(revision, Instant::now())
        });
        for PoolView { status, .. } in pools {
            let (pool, state) = (status.name.as_str(), status.state.as_str());
            match known.get(pool) {
                Some(&before) if before == status.state => continue,
                _ if status.state.is_up() => tracing::info!(pool, state, "a pool changed state"),
                _ => tracing::warn!(pool, state, cause = status.error, "a pool changed state"),
            }
            known.insert(status.name, status.state);
        }
        tokio::time::sleep(WATCH_INTERVAL).await;
    }
}
