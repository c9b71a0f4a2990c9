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
    room: u64,
    made: Instant,
    told: Instant,
    verdicts: Vec<Verdicts>,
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
        let home = review.home;
        let mut last = before.remove(&home.status.name);
        let (jobs, room) = (review.digest_of_jobs(), review.digest_of_room());
        let stands = |own: &Reviewed| own.jobs == jobs && (own.room == room || own.made.elapsed() < PAUSE_FOR_ROOM);
        match &mut last {
            Some(last) if stands(last) && last.told.elapsed() >= REPETITION => {
                tell(children, home, &last.verdicts).await;
                last.told = Instant::now();
            }
            Some(last) if stands(last) => {}
            None if !review.is_needed() => {}
            _ => {
                if let Ok(verdicts) = review.verdicts(desk).await {
                    let earlier = last.iter().flat_map(|last| &last.verdicts).map(|own| own.pool.clone());
                    let gone = earlier.filter(|pool| verdicts.iter().all(|own| own.pool != *pool));
                    tell(
                        children,
                        home,
                        &gone.map(|pool| Verdicts { pool, ..Verdicts::default() }).collect::<Vec<_>>(),
                    )
                    .await;
                    // What has not arrived is worked out again when the room is next looked at.
                    let room = if tell(children, home, &verdicts).await { room } else { !room };
                    last = Some(Reviewed { jobs, room, made: Instant::now(), told: Instant::now(), verdicts });
                }
            }
        }
        reviews.extend(last.map(|last| (home.status.name.clone(), last)));
    }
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
