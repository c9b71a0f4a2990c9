//! Fetches rosters from leaves and sends them marks, so that hardware in several pools counts once.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::task::block_in_place;
use tokio::time::{sleep, timeout};

use crate::federation::children::Children;
use crate::federation::{MAX_ROSTER_KEYS, Rosters, Vouching};
use crate::model::journal::Overlapping;
use crate::model::summary::{Area, Marks, Roster};
use crate::query::inquiry::{Body, Inquiry};
use crate::query::{Answerer, PoolView, Settlement};

/// Between two rounds. It grows with what a round costs, unless a question waits.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(8)];
/// In times the length of a round. One that has asked leaves has mostly waited.
const PAUSE_AFTER_WORK: u32 = 20;
const PAUSE_AFTER_A_LOOK: u32 = 400;
const DEADLINE: Duration = Duration::from_secs(8);
/// How long a question waits for a round, and a round for the summaries that have its marks.
const CATCH_UP_TIME: Duration = Duration::from_secs(2);
const GLANCE: Duration = Duration::from_millis(20);
const LEAVES_AT_ONCE: usize = 32;

pub struct Settler {
    children: Arc<Children>,
    vouching: Mutex<Vouching>,
    wanted: Notify,
    /// When the last round that has ended began.
    done: watch::Sender<Instant>,
}

impl Settler {
    pub fn new(children: Arc<Children>) -> Arc<Self> {
        Arc::new(Self {
            children,
            vouching: Mutex::default(),
            wanted: Notify::new(),
            done: watch::Sender::new(Instant::now()),
        })
    }

    pub async fn run(self: Arc<Self>) {
        let mut rosters = Rosters::default();
        let mut apart_at = None;
        loop {
            let began = Instant::now();
            let was_busy = self.round(&mut rosters, &mut apart_at).await;
            self.done.send_replace(began);
            let cost = began.elapsed();
            sleep(cost.min(PAUSES[0])).await;
            let pause = cost * if was_busy { PAUSE_AFTER_WORK } else { PAUSE_AFTER_A_LOOK };
            let _ = timeout(pause.clamp(PAUSES[0], PAUSES[1]), self.wanted.notified()).await;
        }
    }

    /// Waits for a round that begins after now, as far as that is quick.
    pub async fn catch_up(&self) {
        let (asked, mut done) = (Instant::now(), self.done.subscribe());
        self.wanted.notify_one();
        let _ = timeout(CATCH_UP_TIME, done.wait_for(|began| *began >= asked)).await;
    }

    /// The pools, and what the books should know of those that share machines. `clock` gives the books' time.
    pub async fn for_books(&self, clock: impl Fn() -> i64) -> (Vec<PoolView>, HashMap<String, Overlapping>) {
        let mut pools = self.children.views();
        if pools.iter().any(|pool| pool.settlement != Settlement::Settled) {
            self.catch_up().await;
            pools = self.children.views();
        }
        let overlapping = self.vouching.lock().of(&pools, Instant::now(), clock());
        (pools, overlapping)
    }

    /// Returns whether it has asked or told any leaf anything. `apart_at` is the table's revision in the last round, if
    /// no pools shared anything then.
    async fn round(&self, rosters: &mut Rosters, apart_at: &mut Option<u64>) -> bool {
        if apart_at.is_some_and(|then| self.children.with_table(|table| table.has_rested_since(then, Instant::now()))) {
            self.vouching.lock().renew(Instant::now());
            return false;
        }
        let (revision, mut pools) = self.children.with_table(|table| (table.revision(), table.views(Instant::now())));
        let are_apart = rosters.have_nothing_to_do(&pools);
        *apart_at = are_apart.then_some(revision);
        if are_apart {
            self.vouching.lock().look(&pools, &[], Instant::now());
            return false;
        }
        let held = || self.children.with_table(|table| table.marks_held(Instant::now()));
        let reporting: HashSet<_> = held().into_iter().map(|(pool, ..)| pool).collect();
        let outdated = rosters.outdated(&pools).into_iter().filter(|(pool, _)| reporting.contains(pool));
        let read = |(pool, areas): (String, Vec<Area>)| async {
            let asked = Instant::now();
            Some((timeout(DEADLINE, self.read(&pool, &areas)).await.ok()??, pool, areas, asked))
        };
        let read: Vec<_> =
            stream::iter(outdated.collect::<Vec<_>>()).map(read).buffer_unordered(LEAVES_AT_ONCE).collect().await;
        let has_read = !read.is_empty();
        let due = block_in_place(|| {
            read.into_iter()
                .flatten()
                .for_each(|(roster, pool, areas, asked)| rosters.take(&pool, &areas, roster, asked));
            rosters.find_marks();
            rosters.due(&pools, &held())
        });
        let marked: Vec<_> =
            due.iter().flat_map(|(pool, _, marks)| marks.iter().map(|own| (pool.clone(), own.pool.clone()))).collect();
        stream::iter(due)
            .for_each_concurrent(LEAVES_AT_ONCE, |(pool, instance, marks)| self.send(pool, instance, marks))
            .await;
        let sent = Instant::now();
        while !marked.is_empty() && sent.elapsed() < CATCH_UP_TIME / 2 && !rosters.due(&pools, &held()).is_empty() {
            sleep(GLANCE).await;
        }
        if has_read || !marked.is_empty() {
            pools = self.children.views();
        }
        let findings = rosters.findings(&pools, Instant::now());
        findings.judge(&mut pools, Instant::now());
        self.vouching.lock().look(&pools, &marked, Instant::now());
        self.children.set_findings(findings);
        has_read || !marked.is_empty()
    }

    /// What does not come is asked for again in the next round.
    async fn read(&self, pool: &str, areas: &[Area]) -> Option<Roster> {
        let (mut answer, mut roster) = (self.children.ask(pool, &Inquiry::Roster(areas.to_vec())), Roster::new());
        let mut room = MAX_ROSTER_KEYS;
        while let Some(items) = answer.try_next().await.ok()? {
            for item in items {
                let Body::Traces(area, keys) = item.body else { continue };
                areas.binary_search(&area).ok()?;
                room = room.checked_sub(keys.len())?;
                roster.entry(area).or_default().extend(keys);
            }
        }
        Some(roster)
    }

    /// The leaf's next summary shows whether they have arrived.
    async fn send(&self, pool: String, instance: u64, marks: Vec<Marks>) {
        for own in marks {
            if self.children.fetch(&pool, instance, Inquiry::Marks(own), DEADLINE).await.is_none() {
                return;
            }
        }
    }
}
