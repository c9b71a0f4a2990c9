//! Changes, from a leaf and to an asker.

use jiff::tz::TimeZone;

use super::all_into;
use crate::changes::{Change, ChangesPage, MAX_PAGE};
use crate::query::{ChangeList, ChangesQuestion, PeriodQuestion};
use crate::rpc::proto::{self, list_changes_response::Entry};
use crate::summary::label_value;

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

impl From<ChangesQuestion> for proto::ListChangesRequest {
    fn from(ChangesQuestion { period, pools, kinds, name, limit }: ChangesQuestion) -> Self {
        Self { since: period.since, until: period.until, time_zone: period.time_zone, pools, kinds, name, limit }
    }
}

impl From<proto::ListChangesRequest> for ChangesQuestion {
    fn from(
        proto::ListChangesRequest { since, until, time_zone, pools, kinds, name, limit }: proto::ListChangesRequest,
    ) -> Self {
        Self {
            period: PeriodQuestion { since, until, time_zone, ..PeriodQuestion::default() },
            pools,
            kinds,
            name,
            limit,
        }
    }
}

impl From<ChangeList> for proto::ListChangesResponse {
    fn from(ChangeList { complete, changes, omitted, pools, notes, zone }: ChangeList) -> Self {
        let entries = changes.into_iter().map(|(pool, change)| Entry { pool, change: Some(change.into()) }).collect();
        Self {
            complete,
            entries,
            omitted,
            pools: all_into(pools),
            notes,
            time_zone: zone.iana_name().map(String::from),
        }
    }
}

impl proto::ListChangesResponse {
    pub(crate) fn into_list(self, zone: TimeZone) -> ChangeList {
        let Self { complete, entries, omitted, pools, notes, .. } = self;
        let changes = entries.into_iter().map(|entry| (entry.pool, entry.change.unwrap_or_default().into())).collect();
        ChangeList { complete, changes, omitted, zone, pools: all_into(pools), notes }
    }
}
