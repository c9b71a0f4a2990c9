//! `changes` on the wire.

use super::{Remote, zone_of};
use crate::query::{ChangeList, ChangesQuestion, PeriodQuestion};
use crate::rpc::client::{Client, ClientError, SUPERCOLLECTOR};
use crate::rpc::convert::all_into;
use crate::rpc::proto::{ListChangesRequest, ListChangesResponse, list_changes_response::Entry};

impl Remote for ChangesQuestion {
    async fn ask_server(&self, client: &Client) -> Result<ChangeList, ClientError> {
        let Self { period: PeriodQuestion { since, until, time_zone, .. }, pools, kinds, name, limit, .. } =
            self.clone();
        let request = ListChangesRequest { since, until, time_zone, pools, kinds, name, limit };
        let ListChangesResponse { complete, entries, omitted, pools, notes, time_zone } =
            client.call(SUPERCOLLECTOR, client.query().list_changes(request)).await?;
        let changes = entries.into_iter().map(|entry| (entry.pool, entry.change.unwrap_or_default().into())).collect();
        let zone = zone_of(time_zone, &self.period)?;
        Ok(ChangeList { complete, changes, omitted, zone, pools: all_into(pools), notes })
    }
}

impl From<ListChangesRequest> for ChangesQuestion {
    fn from(ListChangesRequest { since, until, time_zone, pools, kinds, name, limit }: ListChangesRequest) -> Self {
        let period = PeriodQuestion { since, until, time_zone, ..PeriodQuestion::default() };
        Self { period, pools, kinds, name, limit, find: None }
    }
}

impl From<ChangeList> for ListChangesResponse {
    fn from(ChangeList { complete, changes, omitted, pools, notes, zone }: ChangeList) -> Self {
        let entries = changes.into_iter().map(|(pool, change)| Entry { pool, change: Some(change.into()) }).collect();
        let time_zone = zone.iana_name().map(String::from);
        Self { complete, entries, omitted, pools: all_into(pools), notes, time_zone }
    }
}
