//! `shares` on the wire.

use super::{Remote, reach};
use crate::query::{ShareKey, Shares, SharesQuestion};
use crate::rpc::client::{ANY_ROLE, Client, ClientError};
use crate::rpc::convert::{all_into, millis};
use crate::rpc::proto::{ListSharesRequest, ListSharesResponse};

impl Remote for SharesQuestion {
    async fn ask_server(&self, client: &Client) -> Result<Shares, ClientError> {
        let (Self { group, user, reach, .. }, by_user) = (self.clone(), self.is_by_user());
        let request =
            ListSharesRequest { by_user, group, user, pools: reach.pools, deadline_ms: reach.deadline.map(millis) };
        let ListSharesResponse { complete, rows, notes, pools } =
            client.call(ANY_ROLE, client.query().list_shares(request)).await?;
        Ok(Shares { complete, rows: all_into(rows), notes, pools: all_into(pools) })
    }
}

impl From<ListSharesRequest> for SharesQuestion {
    fn from(ListSharesRequest { by_user, group, user, pools, deadline_ms }: ListSharesRequest) -> Self {
        Self { by: by_user.then_some(ShareKey::User), group, user, reach: reach(pools, deadline_ms) }
    }
}

impl From<Shares> for ListSharesResponse {
    fn from(Shares { complete, rows, notes, pools }: Shares) -> Self {
        Self { complete, rows: all_into(rows), notes, pools: all_into(pools) }
    }
}
