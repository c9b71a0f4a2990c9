//! Changes, from a leaf and to an asker.

use super::all_into;
use crate::model::changes::{Change, ChangesPage, MAX_PAGE};
use crate::model::summary::label_value;
use crate::rpc::proto::{self};

const MAX_DETAIL_BYTES: usize = 512;
/// No leaf counts nearly so many at a time, and sums of these cannot overflow.
const MAX_COUNT: u64 = 1 << 40;

impl From<Change> for proto::NoticedChange {
    fn from(Change { time, kind, name, detail, count, identity }: Change) -> Self {
        Self { time_ms: time, kind, name, detail, count, identity }
    }
}

impl From<proto::NoticedChange> for Change {
    fn from(proto::NoticedChange { time_ms, kind, name, mut detail, count, identity }: proto::NoticedChange) -> Self {
        let [kind, name] = [kind, name].map(|text| label_value(text.as_bytes()));
        detail.truncate(detail.floor_char_boundary(MAX_DETAIL_BYTES));
        Self { time: time_ms, kind, name, detail, count: count.map(|count| count.min(MAX_COUNT)), identity }
    }
}

impl From<ChangesPage> for proto::ChangesPage {
    fn from(ChangesPage { now, after, changes }: ChangesPage) -> Self {
        Self { now_ms: now as u64, after, changes: all_into(changes) }
    }
}

impl From<proto::ChangesPage> for ChangesPage {
    fn from(proto::ChangesPage { now_ms, after, changes }: proto::ChangesPage) -> Self {
        let now = now_ms.try_into().unwrap_or(i64::MAX);
        let within_run = |change: Change| Change { time: change.time.clamp(0, now), ..change };
        Self { now, after, changes: changes.into_iter().take(MAX_PAGE).map(Change::from).map(within_run).collect() }
    }
}
