//! Puts the fragments of UDP messages together.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use super::Fault;
use super::commands::MAX_MESSAGE_BYTES;

const FRAGMENT_MAGIC: &[u8] = b"MaGic6.0";
const SECURITY_MAGIC: &[u8] = b"CRAP";
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_WAITING_BYTES: usize = 32 << 20;
/// What keeping a fragment costs besides its bytes, so that empty ones are bounded too.
const OVERHEAD_BYTES: usize = 512;

type MessageId = (SocketAddr, [u8; 12]);

#[derive(Default)]
pub struct Reassembly {
    waiting: HashMap<MessageId, Partial>,
    /// The same, from the one that has waited longest for a fragment.
    by_turn: BTreeMap<u64, MessageId>,
    turns: u64,
    bytes: usize,
    /// Since the last call of `expire`.
    evicted: usize,
}

struct Partial {
    turn: u64,
    started: Instant,
    fragments: BTreeMap<u16, Vec<u8>>,
    last_index: Option<u16>,
    bytes: usize,
}

impl Reassembly {
    /// The message that this datagram completes, if any.
    pub fn add<'a>(
        &mut self,
        from: SocketAddr,
        datagram: &'a [u8],
        now: Instant,
    ) -> Result<Option<Cow<'a, [u8]>>, Fault> {
        let message = match datagram.strip_prefix(FRAGMENT_MAGIC) {
            Some(fragment) => self.add_fragment(from, fragment, now)?.map(Cow::Owned),
            None => Some(Cow::Borrowed(datagram)),
        };
        if message.as_ref().is_some_and(|message| message.starts_with(SECURITY_MAGIC)) {
            return Err(Fault::UnknownSession(
                "a datagram is under a key that we never gave; on the sender, set SEC_USE_FAMILY_SESSION = false",
            ));
        }
        Ok(message)
    }

    fn add_fragment(&mut self, from: SocketAddr, fragment: &[u8], now: Instant) -> Result<Option<Vec<u8>>, Fault> {
        let (&[last, i0, i1, l0, l1, id @ ..], payload) = fragment.split_first_chunk::<17>().ok_or(Fault::Short)?;
        if usize::from(u16::from_be_bytes([l0, l1])) != payload.len() {
            return Err(Fault::Malformed("a fragment is not as long as it says"));
        }
        let (key, index, cost) = ((from, id), u16::from_be_bytes([i0, i1]), payload.len() + OVERHEAD_BYTES);
        // Those that have lost a fragment must not keep out those that will be whole.
        while self.bytes + cost > MAX_WAITING_BYTES
            && let Some((_, oldest)) = self.by_turn.pop_first()
        {
            self.evicted += usize::from(self.remove(&oldest).is_some());
        }
        self.turns += 1;
        let partial = self.waiting.entry(key).or_insert(Partial {
            turn: self.turns,
            started: now,
            fragments: BTreeMap::new(),
            last_index: None,
            bytes: 0,
        });
        self.by_turn.remove(&std::mem::replace(&mut partial.turn, self.turns));
        self.by_turn.insert(self.turns, key);
        partial.fragments.insert(index, payload.to_vec());
        partial.last_index = partial.last_index.or((last != 0).then_some(index));
        partial.bytes += cost;
        self.bytes += cost;
        let highest = partial.fragments.keys().next_back().copied();
        let complete = partial.last_index == highest && highest.map(usize::from) == Some(partial.fragments.len() - 1);
        let too_large = partial.bytes > MAX_MESSAGE_BYTES;
        let Some(done) = (complete || too_large).then(|| self.remove(&key)).flatten() else {
            return Ok(None);
        };
        if too_large {
            Err(Fault::TooLarge)
        } else {
            Ok(Some(done.fragments.into_values().collect::<Vec<_>>().concat()))
        }
    }

    fn remove(&mut self, key: &MessageId) -> Option<Partial> {
        let partial = self.waiting.remove(key)?;
        self.by_turn.remove(&partial.turn);
        self.bytes -= partial.bytes;
        Some(partial)
    }

    /// Gives up on messages that have waited too long. Returns how many, with those that have had to make room.
    pub fn expire(&mut self, now: Instant) -> usize {
        let is_late = |partial: &Partial| now.saturating_duration_since(partial.started) >= PATIENCE;
        let late: Vec<_> = self.waiting.iter().filter(|(_, partial)| is_late(partial)).map(|(key, _)| *key).collect();
        late.iter().filter_map(|key| self.remove(key)).count() + std::mem::take(&mut self.evicted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fragment(id: u32, index: u16, last: bool, payload: &[u8]) -> Vec<u8> {
        let length = (payload.len() as u16).to_be_bytes();
        [FRAGMENT_MAGIC, &[last.into()], &index.to_be_bytes(), &length, &[0; 8], &id.to_be_bytes(), payload].concat()
    }

    #[test]
    fn fragments_join_in_any_order_and_broken_messages_make_room_for_whole_ones() {
        let (mut reassembly, from, now) =
            (Reassembly::default(), SocketAddr::from(([127, 0, 0, 1], 1)), Instant::now());
        let mut add =
            |datagram: Vec<u8>| reassembly.add(from, &datagram, now).map(|message| message.map(Cow::into_owned));
        for (index, payload) in [(2, b"c"), (0, b"a"), (0, b"a")] {
            assert_eq!(add(fragment(1, index, index == 2, payload)).unwrap(), None);
        }
        assert_eq!(add(fragment(1, 1, false, b"b")).unwrap().unwrap(), b"abc");

        for id in (0..4000).step_by(2) {
            assert_eq!(add(fragment(id, 0, false, b"who")).unwrap(), None);
            assert_eq!(add(fragment(id + 1, 0, false, &[0; 60_000])).unwrap(), None);
            assert_eq!(add(fragment(id, 1, true, b"le")).unwrap().unwrap(), b"whole");
        }
        assert!(reassembly.bytes <= MAX_WAITING_BYTES);
        assert_eq!((reassembly.expire(now + PATIENCE), reassembly.bytes), (2000, 0));
    }
}
