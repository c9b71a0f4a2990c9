//! Has the jobs that flock judged in the pools that they reach, and tells their own leaves.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::task::block_in_place;
use tokio::time::sleep;

use crate::federation::children::Children;
use crate::query::inquiry::Inquiry;
use crate::query::waiting::{Review, Verdicts};
use crate::query::{DEFAULT_DEADLINE, Desk, PoolView};

const GLANCE: Duration = Duration::from_secs(1);
/// In times the length of a round.
const REST_FOR_WORK: u32 = 10;
/// Jobs start and end all the time, so a review for that alone waits this long.
const PAUSE_FOR_ROOM: Duration = Duration::from_secs(60);
/// Leaves forget verdicts that are not repeated.
const REPETITION: Duration = Duration::from_secs(10 * 60);

/// The last review of one pool.
struct Reviewed {
    jobs: u64,
    room: Option<u64>,
    made: Instant,
    told: Instant,
    verdicts: Vec<Verdicts>,
}

impl Reviewed {
    fn stands_for(&self, review: &Review) -> bool {
        self.jobs == review.digest_of_jobs()
            && (self.room == Some(review.digest_of_room()) || self.made.elapsed() < PAUSE_FOR_ROOM)
    }
}

pub async fn run(children: Arc<Children>, desk: Desk) {
    let (mut reviews, mut revision, mut looked) = (HashMap::new(), 0, Instant::now());
    loop {
        sleep(GLANCE).await;
        let start = Instant::now();
        let has_news =
            children.with_table(|table| std::mem::replace(&mut revision, table.summary_revision()) != revision);
        let is_due = has_news || (!reviews.is_empty() && looked.elapsed() >= PAUSE_FOR_ROOM);
        if is_due && children.with_table(|table| table.has_jobs_to_judge()) {
            looked = start;
            round(&children, &desk, &mut reviews).await;
        }
        sleep(REST_FOR_WORK * start.elapsed()).await;
    }
}

async fn round(children: &Children, desk: &Desk, reviews: &mut HashMap<String, Reviewed>) {
    let (all, mut before) = (block_in_place(|| children.views()), std::mem::take(reviews));
    for review in block_in_place(|| Review::of_each(&all)) {
        let pool = &review.home.status.name;
        let current = match before.remove(pool) {
            Some(last) if last.stands_for(&review) => Some(repeat(children, review.home, last).await),
            None if !review.is_needed() => None,
            last => renew(children, desk, &review, last.as_ref()).await.or(last),
        };
        reviews.extend(current.map(|own| (pool.clone(), own)));
    }
}

async fn repeat(children: &Children, home: &PoolView, last: Reviewed) -> Reviewed {
    if last.told.elapsed() < REPETITION {
        return last;
    }
    tell(children, home, &last.verdicts).await;
    Reviewed { told: Instant::now(), ..last }
}

async fn renew(children: &Children, desk: &Desk, review: &Review<'_>, last: Option<&Reviewed>) -> Option<Reviewed> {
    let verdicts = review.verdicts(desk).await.ok()?;
    let earlier = last.iter().flat_map(|last| &last.verdicts).map(|own| own.pool.clone());
    let gone = earlier.filter(|pool| verdicts.iter().all(|own| own.pool != *pool));
    let withdrawn: Vec<_> = gone.map(|pool| Verdicts { pool, ..Verdicts::default() }).collect();
    tell(children, review.home, &withdrawn).await;
    // What has not arrived is worked out again when the room is next looked at.
    let has_arrived = tell(children, review.home, &verdicts).await;
    let room = has_arrived.then(|| review.digest_of_room());
    Some(Reviewed { jobs: review.digest_of_jobs(), room, made: Instant::now(), told: Instant::now(), verdicts })
}

/// Returns whether every leaf of the pool has heard them.
async fn tell(children: &Children, home: &PoolView, all: &[Verdicts]) -> bool {
    let tell_leaf = async |instance| {
        for verdicts in all {
            children.fetch(&home.status.name, instance, Inquiry::Verdicts(verdicts.clone()), DEFAULT_DEADLINE).await?;
        }
        Some(())
    };
    let leaves = home.status.leaves.iter().filter(|leaf| leaf.state.is_up());
    join_all(leaves.map(|leaf| tell_leaf(leaf.instance))).await.iter().all(Option::is_some)
}
