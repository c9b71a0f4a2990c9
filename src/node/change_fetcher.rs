//! Reads the leaves' logs of changes into a supercollector's history, and adds the changes of whole pools.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use tokio::task::block_in_place;
use tokio::time::{sleep, timeout};

use super::shared_history::{Hours, SharedHistory};
use crate::federation::children::Children;
use crate::model::changes::{Change, ChangeSource, MAX_PAGE, kind};
use crate::model::summary::Residence;
use crate::query::inquiry::{Body, Inquiry};
use crate::query::{Answerer, ChangeList, ChangesQuestion, PoolState, PoolStatus, PoolView, QueryError};
use crate::top::history::{FetchedChanges, History, HistoryError};

/// The pause between rounds grows with the number of pools, and far more with those that had news, which bounds the writing.
const PAUSE_FOR_A_POOL: Duration = Duration::from_millis(2);
const PAUSE_FOR_NEWS: Duration = Duration::from_millis(250);
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(300)];
const PAGE_DEADLINE: Duration = Duration::from_secs(5);
const CATCH_UP_TIME: Duration = Duration::from_secs(2);
const PAGES_AT_ONCE: usize = 32;
const WATCH_INTERVAL: Duration = Duration::from_millis(500);
/// After our own start, leaves have at least this long to come back before their absence is news.
const LEAST_GRACE: Duration = Duration::from_secs(30);

pub struct ChangeFetcher {
    pub children: Arc<Children>,
    pub shared: Arc<SharedHistory>,
}

impl ChangeFetcher {
    fn write<T>(&self, work: impl FnOnce(&mut History) -> Result<T, HistoryError>) -> Option<T> {
        self.shared.with(|writer, now| writer.write(now, work))
    }

    fn change_sources(&self) -> Vec<ChangeSource> {
        self.children.with_table(|table| table.change_sources(Instant::now()))
    }

    pub async fn read_leaves(self: Arc<Self>) {
        loop {
            let sources = self.change_sources();
            let pause = PAUSE_FOR_A_POOL * sources.len() as u32 + PAUSE_FOR_NEWS * self.round(&sources).await as u32;
            sleep(pause.clamp(PAUSES[0], PAUSES[1])).await;
        }
    }

    /// Returns how many pages it has read. What does not come, or cannot be saved, is asked for again in the next.
    async fn round(&self, sources: &[ChangeSource]) -> usize {
        let Some(read) = self.write(|history| history.change_bookmark(sources)) else {
            return 0;
        };
        let read_to =
            |source: &ChangeSource| read.get(&(source.pool.clone(), source.instance)).map(|read| read.last_change);
        let behind = sources.iter().map(|source| (source.clone(), read_to(source)));
        let behind: Vec<_> = behind.filter(|(source, read)| *read < Some(source.mark.last)).collect();
        let views = OnceLock::new();
        let logs =
            behind.into_iter().map(|(source, read)| self.pages(source, read.unwrap_or_default(), &views).boxed());
        let logs: Vec<_> = logs.collect();
        let (mut batches, mut count) =
            (stream::iter(logs).flatten_unordered(PAGES_AT_ONCE).ready_chunks(PAGES_AT_ONCE), 0);
        while let Some(pages) = batches.next().await
            && self.write(|history| history.keep_changes(&pages)).is_some()
        {
            count += pages.len();
        }
        count
    }

    fn pages<'a>(
        &'a self,
        source: ChangeSource,
        after: u64,
        views: &'a OnceLock<Vec<PoolView>>,
    ) -> impl stream::Stream<Item = FetchedChanges> + 'a {
        stream::unfold(Some((source, after)), move |next| async move {
            let (source, after) = next?;
            let asked = self.children.fetch(&source.pool, source.instance, Inquiry::Changes(after), PAGE_DEADLINE);
            let Body::Changes(page) = asked.await? else {
                return None;
            };
            let (received, last) = (self.shared.time(), page.after.saturating_add(page.changes.len() as u64));
            let has_more = page.changes.len() == MAX_PAGE && after < last && last < source.mark.last;
            let next = has_more.then(|| (source.clone(), last));
            // Only a change that several pools may tell of needs a home.
            let visitors = match page.changes.iter().any(|change| change.identity.is_some()) {
                true => visitors_of(&source.pool, views.get_or_init(|| block_in_place(|| self.children.pools()))),
                false => Vec::new(),
            };
            Some((FetchedChanges { source, page, received, visitors }, next))
        })
    }

    /// Warming is no news, since a leaf's restart is none.
    pub async fn watch_pools(self: Arc<Self>) {
        let grace_ends = Instant::now() + self.children.with_table(|table| table.timing().stale_after).max(LEAST_GRACE);
        let (mut noted, mut have_reported) = (None::<HashMap<String, PoolState>>, HashSet::new());
        let mut revision = 0;
        loop {
            sleep(WATCH_INTERVAL).await;
            noted = noted.or_else(|| self.write(|history| history.last_pool_states()));
            let Some(states) = &mut noted else { continue };
            let pools;
            (revision, pools) = self.children.with_table(|table| table.notable_views(revision, Instant::now()));
            let in_grace = Instant::now() < grace_ends;
            let mut changes = Vec::new();
            for PoolView { status, .. } in &pools {
                if in_grace && status.state.is_up() {
                    have_reported.insert(status.name.clone());
                }
                let before = states.get(&status.name).copied().unwrap_or(PoolState::Live);
                let is_judged =
                    status.state != PoolState::Warming && (!in_grace || have_reported.contains(&status.name));
                if is_judged && before != status.state {
                    changes.push((change_of_state(status, before, self.shared.time()), status.state));
                    states.insert(status.name.clone(), status.state);
                }
            }
            if !changes.is_empty() && self.write(|history| history.keep_pool_states(&changes)).is_none() {
                (noted, revision) = (None, 0);
            }
        }
    }

    pub async fn answer(&self, question: &ChangesQuestion) -> Result<ChangeList, QueryError> {
        let sources = self.change_sources();
        let _ = timeout(CATCH_UP_TIME, self.round(&sources)).await;
        let (mut list, notice) =
            self.shared.read(Hours::Unneeded, |history, present| history.changes(question, present, &sources))?;
        list.notes.extend(notice.notes);
        list.complete &= notice.failure.is_none();
        Ok(list)
    }
}

fn change_of_state(pool: &PoolStatus, before: PoolState, now: i64) -> Change {
    let detail = match (pool.state, &pool.error) {
        (PoolState::Live, _) => format!("live again, after being {}", before.as_str()),
        (state, cause) => format!("{}: {}", state.as_str(), cause.as_deref().unwrap_or("no news")),
    };
    Change::new(now, kind::POOL_STATE, pool.name.clone(), detail)
}

/// With those that it alone knows not to be its own, since a schedd that restarts may be lacking at home for a moment.
fn visitors_of(pool: &str, views: &[PoolView]) -> Vec<String> {
    let Some(view) = views.iter().find(|view| view.status.name == pool) else { return Vec::new() };
    let copies = view.summary.iter().flat_map(|summary| &summary.queues.copies);
    copies
        .filter(|copy| copy.residence == Residence::Visited)
        .map(|copy| copy.schedd.clone())
        .chain(view.visitors.iter().cloned())
        .collect()
}
