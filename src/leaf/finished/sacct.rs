//! Reads the jobs that have ended from Slurm's accounts.
//!
//! Asked for a time, `sacct` leaves out the steps that ended before it. So it is asked first for the numbers of the jobs,
//! and then for all that it has of those.

use std::collections::{HashSet, VecDeque};

use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Bookmark, Entry, Harvest, SETTLING_SECONDS};
use crate::classad::read::{Input, PassedOver};
use crate::leaf::batch::read_sacct;
use crate::leaf::source::{Program, long_output};
use crate::model::calendar::DAY;
use crate::model::finished::{Batch, Gatherer};
use crate::model::times::Times;

const ENDED: &str = "--state=BF,CA,CD,DL,F,NF,OOM,PR,RQ,RS,TO";
const COLUMNS: &str = "--format=JobID,JobIDRaw,Cluster,User,Account,Partition,State,Submit,Start,End,ElapsedRaw,\
    AllocCPUS,ReqCPUS,NNodes,AllocTRES,ReqMem,TotalCPU,MaxRSS,TRESUsageInTot";
const JOBS_AT_ONCE: usize = 1000;
/// Records reach the accounts late after they were down, so each time is asked for again for this long.
const OVERLAP_SECONDS: i64 = 300;
/// A site may purge older records, which would pass for a time without jobs.
const FURTHEST_BACK: i64 = 14 * DAY;

/// A job's number in the accounts, and its end.
type Key = (u32, i64);

#[derive(Default)]
pub struct SacctCursor {
    /// When the last readings were made, and how far they went.
    recent: VecDeque<(i64, i64)>,
    /// The jobs that the next reading will list again.
    seen: HashSet<Key>,
}

async fn sacct(arguments: &[&str]) -> Result<Vec<u8>, String> {
    let mut program =
        Program::new("sacct", &[&["--allusers", "--local", "--duplicates", "--parsable2"], arguments].concat());
    let variables = [("SLURM_TIME_FORMAT", "%s"), ("TZ", "UTC0"), ("SLURM_BITSTR_LEN", "0")];
    program.variables.extend(variables.map(|(name, value)| (name.into(), value.into())));
    long_output(&program).await.map_err(|cause| format!("sacct: {cause}"))
}

async fn ended_within([since, until]: [i64; 2]) -> Result<Vec<Key>, String> {
    let flag = |name, time| format!("--{name}={}", Timestamp::from_second(time).unwrap_or_default().strftime("%FT%T"));
    let (start, end) = (flag("starttime", since), flag("endtime", until));
    let listing = sacct(&["--allocations", "--noheader", "--format=JobIDRaw,End", ENDED, &start, &end]).await?;
    let key = |line: &str| line.split_once('|').and_then(|(number, end)| number.parse().ok().zip(end.parse().ok()));
    let keys: Option<Vec<Key>> = String::from_utf8_lossy(&listing).lines().map(key).collect();
    let mut keys = keys.ok_or("sacct has not printed the numbers and the ends of jobs")?;
    keys.retain(|(_, end)| (since..until).contains(end));
    Ok(keys.into_iter().sorted().dedup().collect())
}

impl SacctCursor {
    /// The times to ask for. `last` has the start of the last reading as its mark.
    fn window(&mut self, last: Option<&Bookmark>, now: i64) -> [i64; 2] {
        while self.recent.get(1).is_some_and(|(made, _)| *made <= now - OVERLAP_SECONDS) {
            self.recent.pop_front();
        }
        let read_until = last.map_or(now - DAY, |last| last.until).clamp(now - FURTHEST_BACK, now - SETTLING_SECONDS);
        let settled = self.recent.front().filter(|(made, _)| *made <= now - OVERLAP_SECONDS).map(|(_, until)| *until);
        let since = settled.or_else(|| last?.mark.parse().ok()).unwrap_or(read_until);
        [since.clamp(read_until - DAY, read_until), (read_until + DAY).min(now - SETTLING_SECONDS)]
    }

    pub async fn read(&mut self, cluster: &str, last: Option<&Bookmark>, now: i64) -> Result<Harvest, String> {
        let times @ [since, until] = self.window(last, now);
        self.seen.retain(|(_, end)| *end >= since);
        let mut new = ended_within(times).await?;
        new.retain(|key| !self.seen.contains(key));
        let (mut gatherer, mut found, mut loss) = (Gatherer::default(), HashSet::new(), None);
        for some in new.chunks(JOBS_AT_ONCE) {
            let listing =
                sacct(&[COLUMNS, &format!("--jobs={}", some.iter().map(|(number, _)| number).join(","))]).await?;
            let mut take = |number: Option<u32>, entry| {
                match (number, entry) {
                    (Some(number), Entry::Job(job)) if some.binary_search(&(number, job.end)).is_ok() => {
                        found.insert((number, job.end));
                        gatherer.add(*job);
                    }
                    (_, Entry::Bad(cause)) => loss = Some(cause),
                    _ => {}
                }
                Ok(())
            };
            read_sacct(&mut Input::new(&listing[..]), &TimeZone::UTC, &mut PassedOver::default(), &mut take)?;
        }
        let holes: Times = new.iter().filter(|key| !found.contains(key)).map(|&(_, end)| [end, end + 1]).collect();
        let read = Times::from_iter([times]).without(&holes).parts().to_vec();
        self.seen.extend(found);
        self.recent.push_back((now, until));
        Ok(Harvest {
            source: cluster.into(),
            batches: gatherer.into_batches(Batch { source: cluster.into(), read, ..Batch::default() }),
            bookmark: Bookmark { mark: since.to_string(), until },
            loss: (holes != Times::default())
                .then(|| loss.unwrap_or("sacct has named jobs that it does not list".into())),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_of_an_outage_is_asked_for_again_while_late_records_may_come() {
        let (mut cursor, mut last) = (SacctCursor::default(), None);
        let mut start_at = |minute: i64| {
            let now = 100 * DAY + 60 * minute + SETTLING_SECONDS;
            let [since, until] = cursor.window(last.as_ref(), now);
            cursor.recent.push_back((now, until));
            last = Some(Bookmark { mark: since.to_string(), until });
            (since - 100 * DAY) / 60
        };
        assert_eq!([0, 3, 6, 9, 100, 103, 106].map(&mut start_at), [-1439, -1439, 0, 3, 9, 9, 100]);
    }
}
