//! What a slot counts as, in a word. Its `State` does not say: a slot that is absent or refuses all jobs is Unclaimed too.

use super::machine::count_alone;
use super::slot_ads::Shape;
use crate::leaf::store::Record;
use crate::model::summary::{Figure, SlotCounts, SlotState};

/// As the text of a ClassAd string. `docs/queries.md` lists them.
pub fn use_of(record: &Record) -> Option<&'static [u8]> {
    let (slot, mut own) = (record.facts.slot()?, SlotCounts::default());
    count_alone(&mut own, slot, slot.holds);
    let word = match slot.standing.state {
        _ if record.is_absent() => r#""absent""#,
        _ if slot.standing.unavailable => r#""offline""#,
        _ if slot.standing.backfill => r#""backfill slot""#,
        SlotState::Owner => r#""owner""#,
        SlotState::Drained => r#""drained""#,
        SlotState::Matched => r#""matched""#,
        SlotState::Backfill => r#""backfill""#,
        SlotState::Unknown => r#""unknown""#,
        _ if slot.standing.gaps.hides(Figure::CPUS_CLAIMED) => r#""unknown""#,
        SlotState::Claimed | SlotState::Preempting if !matches!(slot.shape, Shape::Partitionable(_)) => r#""in use""#,
        SlotState::Claimed | SlotState::Preempting if slot.holds.cpus > 0 => r#""reserved""#,
        _ if own.free.cpus > 0 => r#""free""#,
        _ if own.stranded.cpus > 0 => r#""stranded""#,
        _ if own.refusing.cpus > 0 => r#""refusing""#,
        _ => r#""full""#,
    };
    Some(word.as_bytes())
}
