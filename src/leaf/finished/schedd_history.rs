//! Reads what a schedd's history has gained since a bookmark. The schedd gives the newest job first.

use super::condor::{READ, entry_of, id_of};
use super::{Bookmark, Entry, Harvest, SETTLING_SECONDS};
use crate::base::units::things;
use crate::cedar::Fault;
use crate::cedar::client::{self, Query};
use crate::classad::read::AdOrFlaw;
use crate::classad::{AdText, plain_integer};
use crate::leaf::jobs::Schedd;
use crate::leaf::store::SubmitterNames;
use crate::model::finished::{Batch, Gatherer};
use crate::model::times::Times;

/// Of one reading. What lies further back is left to `import`.
const MAX_JOBS: usize = 500_000;
const MAX_JOBS_AT_FIRST: usize = 50_000;
/// A history that was empty so many seconds ago, and has fewer records than this, has not turned over.
const BRIEF_SECONDS: i64 = 300;
const BRIEF_RECORDS: usize = 100;
const TURNED_OVER: &str =
    "its history has turned over since it was last read; raise MAX_HISTORY_LOG or MAX_HISTORY_ROTATIONS";

struct Walk<'a> {
    schedd: &'a str,
    names: &'a SubmitterNames<'a>,
    last: Option<&'a Bookmark>,
    now: i64,
    gatherer: Gatherer,
    records: usize,
    /// An expression that is true of just the newest record that has been taken.
    newest: Option<String>,
    ends: Vec<i64>,
    has_first_job_of_all: bool,
    /// Each with about when its job ended.
    bad: Vec<(i64, String)>,
}

fn mark_of(ad: &AdText) -> Option<String> {
    let [cluster, process] = id_of(ad)?;
    let submitted = ad.get("QDate").and_then(plain_integer).map(|time| format!(" && QDate =?= {time}"));
    Some(format!("ClusterId =?= {cluster} && ProcId =?= {process}{}", submitted.unwrap_or_default()))
}

impl<'a> Walk<'a> {
    fn new(schedd: &'a str, names: &'a SubmitterNames<'a>, last: Option<&'a Bookmark>, now: i64) -> Self {
        let (gatherer, records, newest, ends, has_first_job_of_all, bad) = Default::default();
        Self { schedd, names, last, now, gatherer, records, newest, ends, has_first_job_of_all, bad }
    }

    fn take(&mut self, ad: AdOrFlaw<'_>) {
        self.records += 1;
        match ad.clone().map_or_else(|flaw| Entry::Bad(flaw.to_string()), |ad| entry_of(ad, self.names)) {
            Entry::Job(job) if self.newest.is_none() && job.end.abs_diff(self.now) <= SETTLING_SECONDS as u64 => return,
            Entry::Job(job) => {
                self.has_first_job_of_all |= job.id == [1, 0];
                self.ends.push(job.end);
                self.gatherer.add(*job);
            }
            Entry::Bad(cause) => self.bad.push((self.ends.last().copied().unwrap_or(self.now), cause)),
            Entry::Unfinished | Entry::Routed => {}
        }
        if self.newest.is_none() {
            self.newest = ad.ok().and_then(mark_of);
        }
    }

    /// The time from which on no job can be lacking. A job may leave the queue long after its end, so the oldest record
    /// alone says too little.
    fn start_of_history(&self) -> Option<i64> {
        Some(1 + self.ends.iter().rev().take(1 + self.ends.len() / 100).max()?)
    }

    /// `has_stopped` says that the schedd has met the bookmark.
    fn finish(self, has_stopped: bool, limit: usize) -> Harvest {
        let until = self.now - SETTLING_SECONDS;
        let is_all_there_was =
            !has_stopped && self.records < limit && (self.has_first_job_of_all || self.ends.is_empty());
        let was_empty = self.last.is_none_or(|last| last.mark.is_empty());
        let began = (is_all_there_was && was_empty).then(|| self.ends.iter().copied().fold(until, i64::min));
        let goes_on = |last: &&Bookmark| {
            has_stopped
                || began.is_some()
                || (was_empty && self.now - last.until <= BRIEF_SECONDS && self.records < BRIEF_RECORDS)
        };
        let since = self.last.filter(goes_on).map(|last| last.until).or(began).or(self.start_of_history());
        let since = since.unwrap_or(until);
        let holes = self.bad.iter().map(|(time, _)| (*time).min(until - 1).max(since)).map(|time| [time, time + 1]);
        let read = Times::from_iter([[since, until]]).without(&holes.collect()).parts().to_vec();
        let of_gap = self.last.filter(|last| last.until < since).map(|_| match self.records < limit {
            true => TURNED_OVER.to_owned(),
            false => format!("over {limit} jobs have ended since it was last read; the rest is left to `import`"),
        });
        let of_records =
            self.bad.first().map(|(_, first)| format!("{}: {first}", things(self.bad.len() as u64, "bad record")));
        let earlier_mark = self.last.filter(|_| has_stopped).map(|last| last.mark.clone());
        Harvest {
            source: self.schedd.into(),
            bookmark: Bookmark { mark: self.newest.or(earlier_mark).unwrap_or_default(), until },
            batches: self.gatherer.into_batches(Batch { source: self.schedd.into(), read, began, groups: Vec::new() }),
            loss: of_gap.or(of_records),
        }
    }
}

impl Schedd<'_> {
    pub async fn finished_jobs(
        &self,
        last: Option<&Bookmark>,
        names: &SubmitterNames<'_>,
        now: i64,
    ) -> Result<Harvest, Fault> {
        let limit = if last.is_some() { MAX_JOBS } else { MAX_JOBS_AT_FIRST };
        let mut query = Query::of_finished_jobs("true", READ).with("ScanLimit", &limit.to_string());
        if let Some(last) = last.filter(|last| !last.mark.is_empty()) {
            query = query.with("Since", &last.mark);
        }
        let mut walk = Walk::new(self.name, names, last, now);
        let closing = client::ask(&self.address, self.login, &query).await?.of_schedd(|ad| walk.take(ad)).await?;
        // It counts the record at which it stops, but does not send it.
        let has_stopped = closing.int("AdCount").is_some_and(|scanned| scanned > walk.records as i64);
        Ok(walk.finish(has_stopped, limit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each job is a cluster and its end, the newest first. Returns the times read, the clusters taken and the new mark.
    fn walked(last: Option<(&str, i64)>, jobs: &[(u32, &str)], has_stopped: bool) -> (Vec<[i64; 2]>, Vec<u32>, String) {
        let (names, last) =
            (SubmitterNames::new(None, [].iter()), last.map(|(mark, until)| Bookmark { mark: mark.into(), until }));
        let mut walk = Walk::new("s", &names, last.as_ref(), 10_000);
        for (cluster, end) in jobs {
            let text = format!("ClusterId = {cluster}\nProcId = 0\nJobStatus = 4\nCompletionDate = {end}");
            walk.take(Ok(&AdText::from_lines(text.lines()).unwrap()));
        }
        let Harvest { batches, bookmark, .. } = walk.finish(has_stopped, 100);
        let clusters = batches.iter().flat_map(|batch| &batch.groups).map(|group| group.ids[0][0]).collect();
        (batches.last().unwrap().read.clone(), clusters, bookmark.mark)
    }

    #[test]
    fn the_jobs_of_the_last_seconds_wait_for_the_next_reading() {
        let (read, clusters, mark) = walked(Some(("old", 9000)), &[(9, "9999"), (8, "9500")], true);
        assert_eq!((read, clusters, &*mark), (vec![[9000, 9998]], vec![8], "ClusterId =?= 8 && ProcId =?= 0"));
        assert_eq!(walked(Some(("old", 9000)), &[(9, "9999")], true).2, "old");
    }

    #[test]
    fn time_counts_as_read_only_where_no_job_can_be_lacking() {
        let jobs = [(8, "9500"), (7, "9400")];
        assert_eq!(walked(Some(("rotated away", 9000)), &jobs, false).0, [[9401, 9998]]);
        assert!(walked(Some(("removed", 9000)), &[], false).0.is_empty());
        assert_eq!(walked(None, &jobs, false).0, [[9401, 9998]]);
        assert_eq!(walked(Some(("", 9000)), &jobs, false).0, [[9401, 9998]]);
        assert_eq!(walked(Some(("", 9000)), &[(8, "9500"), (1, "9400")], false).0, [[9000, 9998]]);
        assert_eq!(walked(Some(("old", 9000)), &[(8, "9500"), (7, "\"x\"")], true).0, [[9000, 9500], [9501, 9998]]);
    }
}
