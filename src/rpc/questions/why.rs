//! `why` on the wire.

use super::{Remote, reach};
use crate::query::QueryError;
use crate::query::waiting::{Explanation, WaitingInquiry, WhyQuestion};
use crate::rpc::client::{ANY_ROLE, Client, ClientError};
use crate::rpc::convert::{all_into, millis};
use crate::rpc::proto::{ExplainWaitingRequest, ExplainWaitingResponse};

impl Remote for WhyQuestion {
    async fn ask_server(&self, client: &Client) -> Result<Explanation, ClientError> {
        let Self { job, user, group, reach } = self.clone();
        let inquiry = Some(WaitingInquiry { job, user, group }.into());
        let request = ExplainWaitingRequest { inquiry, pools: reach.pools, deadline_ms: reach.deadline.map(millis) };
        let ExplainWaitingResponse { complete, rows, notes, pools } =
            client.call(ANY_ROLE, client.query().explain_waiting(request)).await?;
        Ok(Explanation { complete, rows: all_into(rows), notes, pools: all_into(pools) })
    }
}

impl TryFrom<ExplainWaitingRequest> for WhyQuestion {
    type Error = QueryError;

    fn try_from(
        ExplainWaitingRequest { inquiry, pools, deadline_ms }: ExplainWaitingRequest,
    ) -> Result<Self, QueryError> {
        let WaitingInquiry { job, user, group } =
            inquiry.unwrap_or_default().try_into().map_err(QueryError::BadQuestion)?;
        Ok(Self { job, user, group, reach: reach(pools, deadline_ms) })
    }
}

impl From<Explanation> for ExplainWaitingResponse {
    fn from(Explanation { complete, rows, notes, pools }: Explanation) -> Self {
        Self { complete, rows: all_into(rows), notes, pools: all_into(pools) }
    }
}
