//! A supercollector's side of its children: the table of their pools, and the way to ask them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::federation::{Findings, MAX_RELAYS, PoolTable, Route, Target};
use crate::query::inquiry::{Answer, Body, Inquiry};
use crate::query::{Answerer, JobCounter, PoolView, merge_shards};

const CLOSING_TIME: Duration = Duration::from_secs(2);

pub const NOT_CONNECTED: &str = "its leaf is not connected";

/// A question on its way down to one leaf.
pub struct Asked {
    pub pool: String,
    pub instance: u64,
    pub inquiry: Inquiry,
    /// How many have passed it on.
    pub relays: u32,
}

/// The way to put questions to one child.
pub trait Downlink: Send + Sync {
    fn ask(&self, question: Asked) -> Answer;
}

pub struct Children {
    table: Mutex<PoolTable>,
    /// Counting may take long, and the table is not locked meanwhile.
    jobs: Mutex<JobCounter>,
    downlinks: Mutex<HashMap<Route, Arc<dyn Downlink>>>,
    /// Rung when the table may have changed.
    changes: watch::Sender<()>,
    /// How often each parent wants news.
    wanted_heartbeats: watch::Sender<BTreeMap<usize, Duration>>,
}

impl Children {
    pub fn new(table: PoolTable) -> Self {
        Self {
            table: Mutex::new(table),
            jobs: Mutex::default(),
            downlinks: Mutex::default(),
            changes: watch::Sender::default(),
            wanted_heartbeats: watch::Sender::default(),
        }
    }

    pub fn with_table<T>(&self, read: impl FnOnce(&PoolTable) -> T) -> T {
        read(&self.table.lock())
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut PoolTable) -> T) -> T {
        let outcome = change(&mut self.table.lock());
        self.changes.send_replace(());
        outcome
    }

    /// For those who need no figures of jobs, which are costly where pools flock.
    pub fn views(&self) -> Vec<PoolView> {
        self.table.lock().views(Instant::now())
    }

    /// `views` must be all that there are.
    pub fn settle_jobs(&self, views: &mut [PoolView]) {
        self.jobs.lock().settle(views);
    }

    /// That is no news to a parent.
    pub fn set_findings(&self, findings: Findings) {
        self.table.lock().findings = findings;
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub fn attach(&self, downlink: Arc<dyn Downlink>) -> Route {
        let route = self.table.lock().open();
        self.downlinks.lock().insert(route, downlink);
        route
    }

    pub fn detach(&self, route: Route) {
        self.change(|table| table.close(route));
        self.downlinks.lock().remove(&route);
    }

    /// How often children must speak: as often as we or any parent of ours wants.
    pub fn heartbeat(&self) -> Duration {
        let own = self.table.lock().timing().heartbeat();
        self.wanted_heartbeats.borrow().values().copied().fold(own, Duration::min)
    }

    pub fn heartbeat_changes(&self) -> watch::Receiver<impl Send + Sync + use<>> {
        self.wanted_heartbeats.subscribe()
    }

    pub fn want_heartbeat(&self, parent: usize, heartbeat: Duration) {
        self.wanted_heartbeats.send_if_modified(|wanted| wanted.insert(parent, heartbeat) != Some(heartbeat));
    }

    /// Gets an answer of one item from one run of a leaf, whether or not that is the one that counts.
    pub async fn fetch(&self, pool: &str, instance: u64, inquiry: Inquiry, deadline: Duration) -> Option<Body> {
        let target = self.table.lock().target(pool, instance);
        let mut answer = self.ask_leaf(target, pool.to_owned(), inquiry, 0);
        let item = timeout(deadline, answer.next()).await.ok()??.ok()?.pop()?;
        // Reading to the end closes the call in the usual way.
        let _ = timeout(CLOSING_TIME, answer.next()).await;
        Some(item.body)
    }

    /// Passes on a parent's question, to the leaf that it has chosen.
    pub fn relay(&self, question: Asked) -> Answer {
        let target = self.table.lock().target(&question.pool, question.instance);
        self.ask_leaf(target, question.pool, question.inquiry, question.relays.saturating_add(1))
    }

    fn ask_leaf(&self, target: Option<Target>, pool: String, inquiry: Inquiry, relays: u32) -> Answer {
        let target = target.filter(|_| relays as usize <= MAX_RELAYS);
        match target.zip(target.and_then(|target| self.downlinks.lock().get(&target.route).cloned())) {
            Some((Target { instance, .. }, downlink)) => downlink.ask(Asked { pool, instance, inquiry, relays }),
            None => stream::iter([Err(NOT_CONNECTED.into())]).boxed(),
        }
    }
}

impl Answerer for Children {
    fn pools(&self) -> Vec<PoolView> {
        // Those who have waited for a count take their views after it, and so do not each start another.
        let mut jobs = self.jobs.lock();
        let mut views = self.views();
        jobs.settle(&mut views);
        views
    }

    fn is_closed(&self) -> bool {
        !self.table.lock().closed_pools().is_empty()
    }

    fn ask(&self, pool: &str, inquiry: &Inquiry) -> Answer {
        let targets = self.table.lock().targets(pool, Instant::now());
        merge_shards(targets.into_iter().map(|target| self.ask_leaf(target, pool.into(), inquiry.clone(), 0)).collect())
    }
}
