//! `changes` on the wire.

use jiff::tz::TimeZone;

use super::{Remote, zone_of};
use crate::query::{ChangeList, ChangesQuestion, PeriodQuestion};
use crate::rpc::client::{Client, ClientError, SUPERCOLLECTOR};
use crate::rpc::convert::all_into;
use crate::rpc::proto;
use crate::rpc::proto::list_changes_response::Entry;

impl Remote for ChangesQuestion {
    async fn ask_server(&self, client: &Client) -> Result<ChangeList, ClientError> {
        let asked_zone = zone_of(self.period.time_zone.as_deref(), TimeZone::UTC)?;
        let answer = client
            .call(SUPERCOLLECTOR, client.query().list_changes(proto::ListChangesRequest::from(self.clone())))
            .await?;
        let zone = zone_of(answer.time_zone.as_deref(), asked_zone)?;
        Ok(answer.into_list(zone))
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
    fn into_list(self, zone: TimeZone) -> ChangeList {
        let Self { complete, entries, omitted, pools, notes, .. } = self;
        let changes = entries.into_iter().map(|entry| (entry.pool, entry.change.unwrap_or_default().into())).collect();
        ChangeList { complete, changes, omitted, zone, pools: all_into(pools), notes }
    }
}
