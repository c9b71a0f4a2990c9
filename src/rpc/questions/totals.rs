//! `totals` on the wire.

use super::{Remote, reach};
use crate::query::{Row, Totals, TotalsQuestion, is_complete};
use crate::rpc::client::{ANY_ROLE, Client, ClientError};
use crate::rpc::convert::{all_into, millis};
use crate::rpc::proto;
use crate::rpc::proto::get_totals_response;

impl Remote for TotalsQuestion {
    async fn ask_server(&self, client: &Client) -> Result<Totals, ClientError> {
        let Self { by, constraint, types, reach, .. } = self.clone();
        let deadline_ms = reach.deadline.map(millis);
        let request = proto::GetTotalsRequest {
            by,
            constraint,
            pools: reach.pools,
            deadline_ms,
            sums: self.expressions(),
            types,
        };
        let answer = client.call(ANY_ROLE, client.query().get_totals(request)).await?;
        client.check_edition(answer.edition)?;
        let row = |get_totals_response::Row { by, measures, sums }| Row {
            by,
            measures: measures.into(),
            sums: sums.map(Into::into),
        };
        Ok(Totals {
            by: self.by.clone(),
            total: answer.total.into(),
            sums: answer.sums.map(Into::into),
            rows: answer.rows.into_iter().map(row).collect(),
            pools: all_into(answer.pools),
        })
    }
}

impl From<proto::GetTotalsRequest> for TotalsQuestion {
    fn from(
        proto::GetTotalsRequest { by, pools, constraint, deadline_ms, sums, types }: proto::GetTotalsRequest,
    ) -> Self {
        Self { by, constraint, sums, maxima: Vec::new(), types, reach: reach(pools, deadline_ms) }
    }
}

impl From<Totals> for proto::GetTotalsResponse {
    fn from(totals: Totals) -> Self {
        let row = |Row { by, measures, sums }| get_totals_response::Row {
            by,
            measures: Some(measures.into()),
            sums: sums.map(Into::into),
        };
        Self {
            complete: is_complete(&totals.pools),
            total: Some(totals.total.into()),
            rows: totals.rows.into_iter().map(row).collect(),
            pools: all_into(totals.pools),
            sums: totals.sums.map(Into::into),
            edition: crate::model::summary::edition(),
        }
    }
}
