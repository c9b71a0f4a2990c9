//! `totals` on the wire.

use tonic::Response;

use super::parts::in_parts;
use super::{Remote, reach};
use crate::model::summary::edition;
use crate::query::{Reach, Row, Totals, TotalsQuestion, is_complete};
use crate::rpc::client::{ANY_ROLE, Client, ClientError};
use crate::rpc::convert::{all_into, each, maybe, millis};
use crate::rpc::proto::{GetTotalsRequest, GetTotalsResponse, get_totals_response::Row as SentRow};

impl Remote for TotalsQuestion {
    async fn ask_server(&self, client: &Client) -> Result<Totals, ClientError> {
        let Self { by, constraint, types, reach: Reach { pools, deadline }, .. } = self.clone();
        let deadline_ms = deadline.map(millis);
        let request = GetTotalsRequest { by, constraint, pools, deadline_ms, sums: self.expressions(), types };
        let GetTotalsResponse { total, rows, pools, sums, edition, .. } =
            client.call(ANY_ROLE, client.query().get_totals(request)).await?;
        client.check_edition(edition)?;
        let rows =
            each(rows, |SentRow { by, measures, sums }| Row { by, measures: measures.into(), sums: maybe(sums) });
        Ok(Totals { by: self.by.clone(), total: total.into(), sums: maybe(sums), rows, pools: all_into(pools) })
    }
}

impl From<GetTotalsRequest> for TotalsQuestion {
    fn from(GetTotalsRequest { by, pools, constraint, deadline_ms, sums, types }: GetTotalsRequest) -> Self {
        Self { by, constraint, sums, maxima: Vec::new(), types, reach: reach(pools, deadline_ms) }
    }
}

pub fn respond(Totals { total, sums, rows, pools, .. }: Totals) -> Response<GetTotalsResponse> {
    let row = |Row { by, measures, sums }| SentRow { by, measures: Some(measures.into()), sums: maybe(sums) };
    let head = GetTotalsResponse {
        complete: is_complete(&pools),
        total: Some(total.into()),
        rows: Vec::new(),
        pools: all_into(pools),
        sums: maybe(sums),
        edition: edition(),
    };
    in_parts(head, rows.len(), move |some| GetTotalsResponse {
        rows: each(rows[some].to_vec(), row),
        ..GetTotalsResponse::default()
    })
}
