//! `fit` on the wire.

use tonic::Response;

use super::Remote;
use super::parts::in_parts;
use crate::query::{FitQuestion, FitRow, Fitting, is_complete};
use crate::rpc::client::{ANY_ROLE, Client, ClientError};
use crate::rpc::convert::{all_into, each, maybe, millis};
use crate::rpc::proto::{GetFitRequest, GetFitResponse, get_fit_response::Row};

impl Remote for FitQuestion {
    async fn ask_server(&self, client: &Client) -> Result<Fitting, ClientError> {
        let inquiry = self.inquiry().map_err(|error| ClientError::BadQuestion(error.to_string()))?;
        let by_machine = inquiry.by_machine;
        let deadline_ms = self.reach.deadline.map(millis);
        let request = GetFitRequest { inquiry: Some(inquiry.into()), pools: self.reach.pools.clone(), deadline_ms };
        let GetFitResponse { total, rows, pools, .. } = client.call(ANY_ROLE, client.query().get_fit(request)).await?;
        let row =
            |Row { pool, machine, fit, jobs_waiting: waiting }| FitRow { pool, machine, fit: maybe(fit), waiting };
        Ok(Fitting { by_machine, total: maybe(total), rows: each(rows, row), pools: all_into(pools) })
    }
}

pub fn respond(Fitting { total, rows, pools, .. }: Fitting) -> Response<GetFitResponse> {
    let row = |FitRow { pool, machine, fit, waiting }| Row { pool, machine, fit: maybe(fit), jobs_waiting: waiting };
    let head =
        GetFitResponse { complete: is_complete(&pools), total: maybe(total), rows: Vec::new(), pools: all_into(pools) };
    in_parts(head, rows.len(), move |some| GetFitResponse {
        rows: each(rows[some].to_vec(), row),
        ..GetFitResponse::default()
    })
}
