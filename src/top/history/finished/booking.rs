//! Adds finished jobs to the sheets, each once.

use std::collections::{BTreeMap, HashMap};

use foldhash::fast::RandomState;
use rusqlite::Connection;

use super::cells::{self, Cells};
use super::{ids, sources};
use crate::model::calendar::{DAY, HOUR, MINUTE, start_of};
use crate::model::finished::{Batch, Group, JobsPage};
use crate::model::journal::Book;
use crate::model::summary::Tags;
use crate::model::times::Times;
use crate::query::Imported;
use crate::top::books::{Heading, Row, Tiers};
use crate::top::history::headings::Numbering;
use crate::top::history::{History, HistoryError, sheets};

/// A schedd's clock may be so far ahead of ours.
const FURTHEST_AHEAD: i64 = DAY;

/// The work of one transaction.
struct Booking<'a> {
    database: &'a Connection,
    pool: &'a str,
    tiers: Tiers,
    now: i64,
    /// No job of these times is taken.
    closed: Times,
    counts: Imported,
    added: Vec<Group>,
}

impl Booking<'_> {
    fn take(&mut self, mut batch: Batch) -> Result<(), HistoryError> {
        let reach @ [since, until] = [self.tiers.reach(self.now), self.now + FURTHEST_AHEAD];
        for group in batch.groups.extract_if(.., |group| !(since..until).contains(&group.end)) {
            self.counts.out_of_reach += group.ids.len() as u64;
        }
        let read: Times = Times::from_iter(batch.read.iter().copied()).without(&self.closed).within(reach).collect();
        sources::note_batch(self.database, self.pool, &batch, &read)?;
        batch.groups.retain(|group| !self.closed.contains(group.end));
        batch.groups.sort_by_key(|group| group.end);
        let mut groups = batch.groups.into_iter().peekable();
        while let Some(hour) = groups.peek().map(|group| start_of(group.end, HOUR)) {
            let mut known = ids::Hour::load(self.database, hour, &batch.source, self.pool)?;
            while let Some(mut group) = groups.next_if(|group| group.end < hour + HOUR) {
                let all = group.ids.len() as u64;
                group.ids.retain(|&id| known.add(group.end, id));
                let new = group.ids.len() as u64;
                self.counts.added += new;
                self.counts.known += all - new;
                match new {
                    0 => {}
                    _ if new == all => self.added.push(group),
                    _ => self.added.push(Group { sums: group.sums.share(new, all), ..group }),
                }
            }
            known.save(self.database)?;
        }
        Ok(())
    }

    /// The rows that a job of this time is in.
    fn rows_at(&self, time: i64) -> Vec<Row> {
        let shortest = self.tiers.shortest_at(time, self.now).step;
        let steps = self.tiers.steps.into_iter().map(|(step, _)| step).filter(|step| *step >= shortest);
        steps.map(|step| Row { start: self.tiers.row(step, time)[0], step }).collect()
    }

    fn write_sheets(&self) -> Result<(), HistoryError> {
        let mut ids = HashMap::<&Tags, _, RandomState>::default();
        let mut rows_by_time = HashMap::<_, _, RandomState>::default();
        let mut sheets = BTreeMap::<Row, Cells>::new();
        for Group { end, tags, sums, .. } in &self.added {
            if !ids.contains_key(tags) {
                let heading = Heading { book: Book::Finished, is_peak: false, tags: tags.clone() };
                ids.insert(tags, Numbering::default().id(self.database, &heading)?.unwrap_or_default());
            }
            // Jobs within one grain are in the same rows. Those of a minute are kept for less than a day.
            let grain = if *end > self.now - DAY { MINUTE } else { 15 * MINUTE };
            for row in rows_by_time.entry(start_of(*end, grain)).or_insert_with(|| self.rows_at(*end)) {
                *sheets.entry(*row).or_default().entry(ids[tags]).or_default() += sums;
            }
        }
        for (Row { start, step }, mut sheet) in sheets {
            let place = (Book::Finished, step, start, self.pool);
            cells::add_stored(&mut sheet, &sheets::read(self.database, place)?)?;
            sheets::write(self.database, place, &cells::encode(&sheet))?;
        }
        Ok(())
    }
}

/// Also returns the jobs that were new.
fn book(
    database: &Connection,
    pool: &str,
    batches: Vec<Batch>,
    tiers: Tiers,
    closed: Times,
    now: i64,
) -> Result<(Imported, Vec<Group>), HistoryError> {
    let mut booking = Booking { database, pool, tiers, now, closed, counts: Imported::default(), added: Vec::new() };
    batches.into_iter().try_for_each(|batch| booking.take(batch))?;
    booking.write_sheets()?;
    Ok((booking.counts, booking.added))
}

impl History {
    pub fn import_jobs(&mut self, pool: &str, batches: Vec<Batch>, now: i64) -> Result<Imported, HistoryError> {
        let tiers = self.hour_tiers();
        let change = self.database.transaction()?;
        let keepers = batches.iter().map(|batch| sources::other_keeper(&change, pool, batch));
        let keeper = keepers.filter_map(Result::transpose).next().transpose()?;
        let (counts, _) = book(&change, pool, batches, tiers, Times::default(), now)?;
        // This pool would seem to have had no jobs in that time.
        if let Some(keeper) = keeper.filter(|_| counts.known > 0) {
            return Err(HistoryError::InOtherPool(keeper));
        }
        change.commit()?;
        Ok(counts)
    }

    /// Returns the jobs that were new. No leaf brings back what has been erased.
    pub fn book_page_of_jobs(&mut self, pool: &str, page: JobsPage, now: i64) -> Result<Vec<Group>, HistoryError> {
        let tiers = self.hour_tiers();
        let change = self.database.transaction()?;
        sources::note_collectors(&change, pool, &page.collectors)?;
        // A schedd that cannot be read must not pass for one without jobs while the others are read.
        if let Some(until) = page.batches.iter().flat_map(|batch| &batch.read).map(|[_, until]| *until).max() {
            let until = until.min(now + FURTHEST_AHEAD);
            page.sources.iter().try_for_each(|source| sources::note_due(&change, pool, source, None, until))?;
        }
        let (_, added) = book(&change, pool, page.batches, tiers, sources::erased_times(&change, pool)?, now)?;
        change.commit()?;
        Ok(added)
    }
}
