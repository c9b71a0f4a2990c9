//! Makes a journal's frames say less of who held what. The pool's own levels stay exact, and no holder gains a claim.

use super::levels::{Book, Level, Levels, Subject, changes};
use super::packed::PackedLevels;
use super::record::PackedFrame;
use crate::model::summary::table::summed;
use crate::model::summary::{Counts, OTHER, Resources, Tags, facet, without_user};

/// GPUs are billed by their models, and are few.
const EXACT_BOOKS: [Book; 3] = [Book::Machines, Book::Gpus, Book::GpuUse];

/// Each holder keeps what it had throughout `frames`, and the rest goes to the holder `other`. At the last frame, all
/// levels are true again. Until then, waiting work, quotas, and the real use of cores and memory stay as they were.
/// `levels` are those before the first frame, and then those after the last.
pub(super) fn coarsen(frames: &mut [PackedFrame], levels: &mut Levels) {
    let Some((last, inner)) = frames.split_last_mut() else { return };
    let mut shown = levels.clone();
    let mut least: Option<Levels> = None;
    let mut held = held_in(levels);
    let mut held_at = Vec::new();
    for frame in &*inner {
        for (subject, level) in frame.changes.unpack() {
            if let Some(least) = least.as_mut().and_then(|least| least.get_mut(&subject)) {
                least.claimed = least.claimed.zip(level.claimed, u64::min);
            }
            let is_holder = subject.0 == Book::Holders;
            let before = levels.insert(subject, level).unwrap_or_default();
            if is_holder {
                held += level.claimed;
                held -= before.claimed;
            }
        }
        least.get_or_insert_with(|| levels.clone());
        held_at.push(held);
    }
    let other = (Book::Holders, Tags::new([facet::USER, facet::GROUP, facet::ACCOUNT].map(|name| (name, OTHER))));
    let mut least = least.unwrap_or_default();
    least.retain(|subject, level| subject.0 == Book::Holders && *subject != other && *level != Level::default());
    let named = held_in(&least);

    let holders_before = shown.iter().filter(|((book, _), _)| *book == Book::Holders);
    let mut changed = changes(holders_before.map(|(subject, level)| (subject.clone(), *level)), &least);
    for (frame, mut rest) in inner.iter_mut().zip(held_at) {
        rest -= named;
        changed.extend(frame.changes.unpack().filter(|((book, _), _)| EXACT_BOOKS.contains(book)));
        changed.insert(other.clone(), Level { claimed: rest, capacity: 0 });
        changed.retain(|subject, level| shown.insert(subject.clone(), *level).unwrap_or_default() != *level);
        frame.changes = PackedLevels::new(&std::mem::take(&mut changed));
    }
    last.apply_to(levels);
    levels.retain(|_, level| *level != Level::default());
    let shown = shown.into_iter().filter(|(_, level)| *level != Level::default());
    last.changes = PackedLevels::new(&changes(shown, levels));
}

fn held_in(levels: &Levels) -> Resources {
    levels.iter().filter(|((book, _), _)| *book == Book::Holders).map(|(_, level)| level.claimed).sum()
}

/// For a leaf that has been told to withhold users since it wrote `frames`. Before the first, there are no levels.
pub fn withhold_users(frames: &mut [PackedFrame]) {
    let mut named = Levels::new();
    let mut nameless = Levels::new();
    for frame in frames {
        let mut changed = Vec::<Subject>::new();
        for (subject, level) in frame.changes.unpack() {
            let shared =
                (subject.0, if subject.0.is_by_holder() { without_user(&subject.1) } else { subject.1.clone() });
            let before = named.insert(subject, level).unwrap_or_default();
            let sum = nameless.entry(shared.clone()).or_default();
            sum.claimed += level.claimed;
            sum.claimed -= before.claimed;
            sum.capacity = sum.capacity + level.capacity - before.capacity;
            changed.push(shared);
        }
        changed.sort();
        changed.dedup();
        frame.changes =
            PackedLevels::new(&summed(changed.into_iter().map(|subject| (subject.clone(), nameless[&subject]))));
    }
}
