//! Ads that come all at once, and replace those that their source brought before.

use std::sync::Arc;
use std::time::Instant;

use super::versions::Tenure;
use super::{Record, Store};
use crate::classad::{AdText, Flaw};

/// The ads of one poll, packed but not yet counted.
pub struct Poll {
    records: Vec<Arc<Record>>,
    room: usize,
    started: Instant,
}

impl Store {
    /// How many ads a listing may have. None if any number may be left out.
    pub fn most_ads(&self) -> Option<u64> {
        self.config.keep.is_none().then_some(self.config.max_ads as u64)
    }

    /// `replacing` is how many ads the source brought last time, whose room this poll may use.
    pub fn begin_poll(&self, replacing: usize, now: Instant) -> Poll {
        let others = self.ad_count().saturating_sub(replacing);
        Poll { records: Vec::new(), room: self.config.max_ads.saturating_sub(others), started: now }
    }

    /// Adds an ad to a poll, without any effect on the totals yet. None if `--keep` leaves it out.
    pub fn stage(&self, poll: &mut Poll, ad: &AdText) -> Result<Option<Arc<Record>>, Flaw> {
        let record = self.prepare(ad, true, poll.started)?;
        if !self.keeps(&record) {
            return Ok(None);
        }
        self.stage_again(poll, record.clone()).map_err(|flaw| Flaw { line: ad.first_line(), ..flaw })?;
        Ok(Some(record))
    }

    /// The same for an ad of an earlier poll, which has not changed.
    pub fn stage_again(&self, poll: &mut Poll, record: Arc<Record>) -> Result<(), Flaw> {
        if poll.records.len() >= poll.room {
            return Err(self.full(1));
        }
        poll.records.push(record);
        Ok(())
    }

    /// Replaces all the ads of `source` with those of `poll`. Readers see that as one step, and no one waits for it.
    pub fn commit(&self, source: u16, poll: Poll) {
        let mut polls = self.polls.lock();
        *polls = polls.wrapping_add(1);
        let this_poll = Tenure::Polled { source, poll: *polls };
        self.while_frozen(|| {
            for record in poll.records {
                self.ads.edit(&record.key.clone(), |versions| self.apply(versions.put(this_poll, record)));
            }
            self.sweep(|tenure| tenure == this_poll || !tenure.same_source(this_poll));
        });
    }
}

impl Poll {
    pub fn records(&self) -> &[Arc<Record>] {
        &self.records
    }

    /// Adds ads of an earlier poll.
    pub fn carry_over(&mut self, records: impl IntoIterator<Item = Arc<Record>>) {
        self.records.extend(records);
    }

    pub fn extract(&mut self, mut wanted: impl FnMut(&Record) -> bool) -> Vec<Arc<Record>> {
        self.records.extract_if(.., |record| wanted(record)).collect()
    }
}
