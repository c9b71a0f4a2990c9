//! Decides whether an ad is taken, and makes its record.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::counting::{self, Facts};
use super::key::KeyText;
use super::packed::Observed;
use super::prefetch::prefetch;
use super::profile::Profile;
use super::{AdKey, PackedAd, Record, Store, packed};
use crate::classad::{AdText, Flaw, FlawKind};
use crate::model::summary::BUILT_IN_LABELS;

/// A change to a parent may recount its machine, so this bounds the cost of an update.
const MAX_SLOTS_PER_MACHINE: usize = 16_384;

impl Store {
    pub(super) fn keeps(&self, record: &Record) -> bool {
        let Some(keep) = &self.config.keep else { return true };
        let is_kept =
            keep.evaluate(&record.ad).ok().and_then(|value| value.truth()).unwrap_or(record.machine().is_none());
        if !is_kept && record.machine().is_some() {
            self.has_left_out_slots.store(true, Relaxed);
        }
        is_kept
    }

    /// Whether `--keep` will always judge this very ad as it does now.
    pub fn judges_for_good(&self, ad: &AdText) -> bool {
        self.config.keep.as_ref().is_none_or(|keep| keep.is_timeless_in(ad))
    }

    /// A sign that one of the leaf's own expressions is misspelt.
    pub fn doubt_of_settings(&self) -> Option<String> {
        if self.has_left_out_slots.load(Relaxed) && self.machine_count() == 0 {
            return Some("--keep has left out every slot".into());
        }
        let own = (BUILT_IN_LABELS.len()..).zip(&self.config.group_by);
        let mut undefined = own.filter(|(place, _)| self.census.tally.lock().is_unknown_everywhere(*place));
        undefined.next().map(|(_, (name, _))| format!("--group-by {name} is undefined in every slot"))
    }

    pub(super) fn full(&self, line: u64) -> Flaw {
        let message = format!("the leaf is at its limit of {} ads (--max-ads)", self.config.max_ads);
        Flaw::new(FlawKind::NoRoom, line, message)
    }

    /// Checks and packs an ad.
    pub(super) fn prepare(&self, text: &AdText, room_for_new: bool, now: Instant) -> Result<Arc<Record>, Flaw> {
        let key = KeyText::of(text)?;
        let previous = self.ads.current(key.as_bytes());
        previous.as_ref().and_then(|previous| previous.machine()).inspect(|name| prefetch(name));
        let key = previous.as_ref().map_or_else(|| key.into(), |previous| previous.key.clone());
        if previous.is_none() && !room_for_new {
            return Err(self.full(text.first_line()));
        }
        let ad = packed::pack(text, &key, previous.as_ref().map(|record| &record.ad), &self.bases)?;
        if self.bytes_in_use() as u64 > self.config.max_memory.as_u64()
            && !previous.as_ref().is_some_and(|previous| ad.fits_in(&previous.ad))
        {
            let message = format!("the leaf is at its limit of {} of ads (--max-ad-memory)", self.config.max_memory);
            return Err(Flaw::new(FlawKind::NoRoom, text.first_line(), message));
        }
        let record = match &previous {
            Some(unchanged) if unchanged.ad == ad && unchanged.facts.policy_is_as_judged(&ad) => {
                return Ok(unchanged.clone());
            }
            Some(previous)
                if previous.facts_are_watched
                    && previous.ad.agrees_with(&ad)
                    && previous.facts.policy_is_as_judged(&ad) =>
            {
                let (facts, profile) = (previous.facts.clone(), previous.profile);
                return Ok(Arc::new(Record { key, ad, facts, facts_are_watched: true, profile }));
            }
            _ => self
                .read_facts(key, ad, previous.as_deref(), now)
                .map_err(|message| Flaw::malformed(text.first_line(), message))?,
        };
        if let Some(machine) = record.machine()
            && previous.as_ref().and_then(|record| record.machine()) != Some(machine)
            && self.census.slot_count(machine) >= MAX_SLOTS_PER_MACHINE
        {
            let message = format!("the ad's machine is at the limit of {MAX_SLOTS_PER_MACHINE} slots");
            return Err(Flaw::new(FlawKind::NoRoom, text.first_line(), message));
        }
        Ok(Arc::new(record))
    }

    pub(super) fn read_facts(
        &self,
        key: AdKey,
        ad: PackedAd,
        previous: Option<&Record>,
        now: Instant,
    ) -> Result<Record, String> {
        let observed = Observed::new(&ad, &self.bases);
        let mut facts = Facts::of(&key, &observed, &self.labeller, previous.map(|record| &*record.facts))?;
        facts.judge_policy(&ad);
        if let (Some(previous), Facts::Slot(slot)) = (previous, &mut facts) {
            slot.capacity_changes = counting::capacity_changes(previous, &observed, slot, now);
        }
        let facts_are_watched = !observed.has_strayed() && !self.labeller.calls_functions();
        let facts = if previous.is_none() { self.census.shared(facts) } else { facts.into() };
        let profile = Profile::of(&observed);
        Ok(Record { key, ad, facts, facts_are_watched, profile })
    }
}
