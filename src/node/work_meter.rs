//! Has a leaf measure how busy its claimed slots are, at a pace that keeps the cost small.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::sleep;

use super::threads::spawn_and_tidy;
use crate::leaf::Observer;

const LONGEST_INTERVAL: Duration = Duration::from_secs(60);
const GLANCE: Duration = Duration::from_secs(2);
/// In times the length of the work.
const REST_FOR_WORK: u32 = 500;

pub async fn run(observer: Arc<Observer>, interval: Duration) -> anyhow::Result<()> {
    let (interval, mut last) = (interval.min(LONGEST_INTERVAL), None::<(Instant, u64)>);
    loop {
        let claimed = observer.summary().total().claimed.cpus;
        // A pool that fills or empties is measured sooner.
        if last.is_none_or(|(time, before)| time.elapsed() >= interval || claimed.abs_diff(before) > before / 10) {
            let (start, observer) = (Instant::now(), observer.clone());
            spawn_and_tidy(move || observer.measure_work()).await?;
            last = Some((start, claimed));
            sleep(REST_FOR_WORK * start.elapsed()).await;
        }
        sleep(GLANCE.min(interval)).await;
    }
}
