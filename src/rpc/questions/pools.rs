//! `pools` on the wire.

use super::Remote;
use crate::query::{PoolEntry, PoolsQuestion};
use crate::rpc::client::{ANY_ROLE, Client, ClientError};
use crate::rpc::proto;
use crate::rpc::proto::list_pools_response::Entry;

impl Remote for PoolsQuestion {
    async fn ask_server(&self, client: &Client) -> Result<Vec<PoolEntry>, ClientError> {
        let Self { rank, group } = self.clone();
        let answer = client.call(ANY_ROLE, client.query().list_pools(proto::ListPoolsRequest { rank, group })).await?;
        let entry = |Entry { pool, measures, rank }| {
            client.check_edition(measures.as_ref().map_or(0, |measures| measures.edition))?;
            Ok(PoolEntry { status: pool.unwrap_or_default().into(), measures: measures.into(), rank })
        };
        answer.entries.into_iter().map(entry).collect()
    }
}

impl From<proto::ListPoolsRequest> for PoolsQuestion {
    fn from(proto::ListPoolsRequest { rank, group }: proto::ListPoolsRequest) -> Self {
        Self { rank, group }
    }
}

impl From<Vec<PoolEntry>> for proto::ListPoolsResponse {
    fn from(pools: Vec<PoolEntry>) -> Self {
        let entry = |PoolEntry { status, measures, rank }| Entry {
            pool: Some(status.into()),
            measures: Some(measures.into()),
            rank,
        };
        Self { entries: pools.into_iter().map(entry).collect() }
    }
}
