//! Works out for which times some files have all the jobs of a source, which the files do not say.

use std::collections::BTreeMap;

use crate::model::calendar::{DAY, MINUTE, start_of};
use crate::model::finished::{Batch, FinishedJob};
use crate::model::times::Times;

/// Times are noted for each such stretch.
const GRAIN: i64 = 15 * MINUTE;
/// A longer time without a job is taken for a part that is missing.
const LONGEST_LULL: i64 = 7 * DAY;

/// Some time in which one file has jobs, and the longest lull in it.
#[derive(Clone, Copy)]
struct Run {
    times: [i64; 2],
    lull: i64,
}

#[derive(Default)]
struct Source {
    /// Of the file that is being read.
    grains: BTreeMap<i64, [i64; 2]>,
    runs: Vec<Run>,
    holes: Vec<[i64; 2]>,
    has_first_job_of_all: bool,
}

#[derive(Default)]
pub struct Reach {
    sources: BTreeMap<String, Source>,
    /// The source and the end of the last job.
    last: Option<(String, i64)>,
    is_hole_due: bool,
}

impl Reach {
    /// Returns how many sources there are.
    pub fn note_job(&mut self, job: &FinishedJob) -> usize {
        match &mut self.last {
            Some((source, end)) if *source == job.source => *end = job.end,
            last => {
                self.sources.entry(job.source.clone()).or_default();
                *last = Some((job.source.clone(), job.end));
            }
        }
        let Some(source) = self.sources.get_mut(&job.source) else { return 0 };
        source.has_first_job_of_all |= job.id == [1, 0];
        let [start, end] = source.grains.entry(start_of(job.end, GRAIN)).or_insert([job.end; 2]);
        (*start, *end) = (job.end.min(*start), (job.end + 1).max(*end));
        if std::mem::take(&mut self.is_hole_due) {
            self.note_loss();
        }
        self.sources.len()
    }

    /// A job that cannot be read has most likely ended about when the one beside it did.
    pub fn note_loss(&mut self) {
        match self.last.as_ref().and_then(|(name, end)| Some((self.sources.get_mut(name)?, *end))) {
            Some((source, end)) if source.holes.last() != Some(&[end, end + 1]) => source.holes.push([end, end + 1]),
            Some(_) => {}
            None => self.is_hole_due = true,
        }
    }

    pub fn end_file(&mut self) {
        self.last = None;
        for source in self.sources.values_mut() {
            let grains = std::mem::take(&mut source.grains).into_values().map(|times| Run { times, lull: GRAIN });
            source.runs.extend(joined(grains.collect(), |_| LONGEST_LULL));
        }
    }

    /// One for each source, without jobs. `stated` are the start and the end that the files are said to have.
    pub fn into_batches(self, stated: [Option<i64>; 2]) -> Vec<Batch> {
        let batch = |(name, Source { runs, holes, has_first_job_of_all, .. }): (String, Source)| {
            // Files follow each other if the time between them is no longer than some within them.
            let mut parts: Vec<_> = joined(runs, |lull| lull).into_iter().map(|run| run.times).collect();
            let [first, last] = [parts.first()?[0], parts.iter().map(|[_, end]| *end).max()?];
            if stated != [None; 2] {
                parts = vec![[stated[0].unwrap_or(first), stated[1].unwrap_or(last)]];
            }
            let read = Times::from_iter(parts).without(&holes.into_iter().collect()).parts().to_vec();
            Some(Batch { source: name, groups: Vec::new(), read, began: has_first_job_of_all.then_some(first) })
        };
        self.sources.into_iter().filter_map(batch).collect()
    }
}

/// `longest_gap` is given the longer lull of two neighbours.
fn joined(mut runs: Vec<Run>, longest_gap: fn(i64) -> i64) -> Vec<Run> {
    runs.sort_by_key(|run| run.times);
    runs.dedup_by(|next, run| {
        let (gap, lull) = (next.times[0] - run.times[1], next.lull.max(run.lull));
        let is_joined = gap <= longest_gap(lull);
        if is_joined {
            *run = Run { times: [run.times[0], run.times[1].max(next.times[1])], lull: lull.max(gap) };
        }
        is_joined
    });
    runs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::calendar::HOUR;

    /// Each file has the hours of its jobs' ends, with -1 for a bad record.
    fn read(files: &[&[i64]], stated: [Option<i64>; 2]) -> Vec<[i64; 2]> {
        let mut reach = Reach::default();
        for file in files {
            for &hour in *file {
                let (source, tags, sums) = Default::default();
                match hour {
                    -1 => reach.note_loss(),
                    _ => drop(reach.note_job(&FinishedJob { source, id: [2, 0], end: hour * HOUR, tags, sums })),
                }
            }
            reach.end_file();
        }
        reach.into_batches(stated).remove(0).read
    }

    #[test]
    fn a_missing_file_a_long_lull_and_a_bad_record_each_leave_a_gap() {
        let until = |hour: i64| hour * HOUR + 1;
        assert_eq!(read(&[&[5, 6], &[0, 2, 3]], [None; 2]), [[0, until(6)]]);
        assert_eq!(read(&[&[0, 2], &[9, 10]], [None; 2]), [[0, until(2)], [9 * HOUR, until(10)]]);
        assert_eq!(read(&[&[0, 1, 900]], [None; 2]), [[0, until(1)], [900 * HOUR, until(900)]]);
        assert_eq!(read(&[&[1, -1, 900]], [Some(0), Some(DAY)]), [[0, HOUR], [until(1), DAY]]);
    }
}
