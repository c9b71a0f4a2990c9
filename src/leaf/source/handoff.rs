//! The two ends of the stream over which one shard hands ads to another, without the socket.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::outbox::Outbox;
use super::{Handed, MAX_POLLED_SOURCES, Pushed};
use crate::classad::{AdText, FlawKind};
use crate::leaf::store::{Poll, Record};

const PART_BYTES: usize = 512 << 10;

/// One message. The next is made only when this one has been confirmed.
#[derive(Default)]
pub struct Parcel {
    /// Each with how long it has waited.
    pub changes: Vec<(Handed, Duration)>,
    pub poll: Option<PollPart>,
    /// The giver has read all its sources, and handed over what they held.
    pub caught_up: bool,
    pub source_count: usize,
}

/// The taker's share of one poll comes in one or more parts, and replaces that of the last.
pub struct PollPart {
    pub source: u16,
    /// The lines of each.
    pub ads: Vec<Vec<Bytes>>,
    pub is_last: bool,
}

type Records = Arc<[Arc<Record>]>;

/// It outlives its streams, since changes that were not confirmed go again on the next.
pub struct Giver {
    source_count: usize,
    /// A part of a poll ends with the ad that makes it this large.
    pub(super) part_bytes: usize,
    unconfirmed: Vec<(Handed, Instant)>,
    /// The polls that this stream has carried whole.
    sent: BTreeMap<u16, Records>,
    /// The poll that it is carrying, and how far that has got.
    sending: Option<(u16, Records, usize)>,
    last_was_poll: bool,
}

impl Giver {
    pub fn new(source_count: usize) -> Self {
        Self {
            source_count,
            part_bytes: PART_BYTES,
            unconfirmed: Vec::new(),
            sent: BTreeMap::new(),
            sending: None,
            last_was_poll: false,
        }
    }

    pub fn next(&mut self, outbox: &Outbox, now: Instant) -> Parcel {
        let empty = Parcel { source_count: self.source_count, ..Parcel::default() };
        // Changes get a turn between two polls, however fast those come.
        let may_begin = !self.last_was_poll;
        let poll = self.sending.take().or_else(|| self.unsent_poll(outbox).filter(|_| may_begin));
        self.last_was_poll = poll.is_some();
        if let Some((source, records, from)) = poll {
            return Parcel { poll: Some(self.next_part(source, records, from)), ..empty };
        }
        if self.unconfirmed.is_empty() {
            self.unconfirmed = outbox.next_batch();
        }
        let waited = |(change, arrival): &(Handed, Instant)| (change.clone(), now.saturating_duration_since(*arrival));
        let caught_up = self.sent.len() == self.source_count && outbox.is_drained();
        Parcel { changes: self.unconfirmed.iter().map(waited).collect(), caught_up, ..empty }
    }

    /// One that this stream has never carried goes first.
    fn unsent_poll(&self, outbox: &Outbox) -> Option<(u16, Records, usize)> {
        let polls = outbox.polls.lock();
        let unsent = polls
            .iter()
            .filter(|(source, records)| !self.sent.get(source).is_some_and(|sent| Arc::ptr_eq(sent, records)));
        unsent
            .min_by_key(|(source, _)| self.sent.contains_key(source))
            .map(|(source, records)| (*source, records.clone(), 0))
    }

    fn next_part(&mut self, source: u16, records: Records, from: usize) -> PollPart {
        let (mut ads, mut bytes) = (Vec::new(), 0);
        while bytes < self.part_bytes
            && let Some(record) = records.get(from + ads.len())
        {
            let lines: Vec<Bytes> = record.ad.lines().map(Into::into).collect();
            bytes += lines.iter().map(Bytes::len).sum::<usize>();
            ads.push(lines);
        }
        let is_last = from + ads.len() == records.len();
        if is_last {
            self.sent.insert(source, records);
        } else {
            self.sending = Some((source, records, from + ads.len()));
        }
        PollPart { source, ads, is_last }
    }

    /// The last parcel has taken effect. Returns whether there is nothing more to do until the outbox fills.
    pub fn confirm(&mut self, outbox: &Outbox) -> bool {
        if self.last_was_poll {
            return false;
        }
        let has_polls = self.unsent_poll(outbox).is_some();
        if !has_polls {
            outbox.unblock();
        }
        std::mem::take(&mut self.unconfirmed).is_empty() && !has_polls
    }

    /// The stream has broken. The next may lead to a taker that has restarted.
    pub fn fail(&mut self, outbox: &Outbox, cause: String, now: Instant) {
        (self.sent, self.sending, self.last_was_poll) = (BTreeMap::new(), None, false);
        outbox.block(cause, now);
    }
}

/// It lives as long as one stream.
pub struct Taker {
    pushed: Arc<Pushed>,
    /// A poll that is still coming, or why it has been refused.
    unfinished: Option<Result<Poll, String>>,
    /// A slow parcel makes its changes seem later than they were, but one giver's must stay in order.
    last_arrival: Option<Instant>,
}

impl Taker {
    pub fn new(pushed: Arc<Pushed>) -> Self {
        Self { pushed, unfinished: None, last_arrival: None }
    }

    /// Returns false if `giver` is not the number of a peer.
    pub fn take(&mut self, giver: u32, parcel: Parcel, now: Instant) -> bool {
        let intake = self.pushed.intake.clone();
        let Some(peer) = intake.router.peer(giver) else { return false };
        for (change, waited) in parcel.changes {
            self.last_arrival = self.last_arrival.max(now.checked_sub(waited));
            self.pushed.apply_late(&change, self.last_arrival.unwrap_or(now));
        }
        let id = |source: u16| (giver as u16 + 1) * MAX_POLLED_SOURCES as u16 + source;
        if let Some(part) = parcel.poll.filter(|part| usize::from(part.source) < MAX_POLLED_SOURCES)
            && let Some(poll) = self.stage(&part, now)
        {
            let outcome = poll.map(|poll| intake.store.commit(id(part.source), poll));
            let mut receipts = peer.receipts.lock();
            let share = receipts.polls.entry(part.source).or_default();
            share.last_good = outcome.as_ref().map_or(share.last_good, |()| Some(now));
            share.refusal = outcome.err();
        }
        let is_retired = |source: &u16, _: &mut _| usize::from(*source) >= parcel.source_count;
        let retired: Vec<_> = peer.receipts.lock().polls.extract_if(.., is_retired).collect();
        for (source, _) in retired {
            intake.store.commit(id(source), intake.store.begin_poll(0, now));
        }
        peer.receipts.lock().has_caught_up |= parcel.caught_up;
        intake.changed.notify_one();
        true
    }

    /// Returns the poll once it has ended. One that does not fit is refused whole, as it is where it was read.
    fn stage(&mut self, part: &PollPart, now: Instant) -> Option<Result<Poll, String>> {
        let store = &self.pushed.intake.store;
        // The giver has seen to the limit on the number of ads.
        let poll = self.unfinished.take().unwrap_or_else(|| Ok(store.begin_poll(usize::MAX, now)));
        let mut text = AdText::default();
        self.unfinished = Some(poll.and_then(|mut poll| {
            for lines in &part.ads {
                match text.refill(lines).and_then(|text| store.stage(&mut poll, text)) {
                    Err(flaw) if flaw.kind == FlawKind::NoRoom => return Err(format!("its poll does not fit: {flaw}")),
                    Err(flaw) => self.pushed.skip(&flaw, Some(&text), now),
                    Ok(_) => {}
                }
            }
            Ok(poll)
        }));
        self.unfinished.take_if(|_| part.is_last)
    }
}
