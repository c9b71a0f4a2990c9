//! `fit` on the wire.

use super::Remote;
use crate::query::{FitQuestion, FitRow, Fitting, is_complete};
use crate::rpc::client::{ANY_ROLE, Client, ClientError};
use crate::rpc::convert::{all_into, millis};
use crate::rpc::proto;
use crate::rpc::proto::get_fit_response::Row;

impl Remote for FitQuestion {
    async fn ask_server(&self, client: &Client) -> Result<Fitting, ClientError> {
        let inquiry = self.inquiry().map_err(|error| ClientError::BadQuestion(error.to_string()))?;
        let (by_machine, pools, deadline_ms) =
            (inquiry.by_machine, self.reach.pools.clone(), self.reach.deadline.map(millis));
        let request = proto::GetFitRequest { inquiry: Some(inquiry.into()), pools, deadline_ms };
        Ok(client.call(ANY_ROLE, client.query().get_fit(request)).await?.into_fitting(by_machine))
    }
}

impl From<Fitting> for proto::GetFitResponse {
    fn from(Fitting { total, rows, pools, .. }: Fitting) -> Self {
        let row = |FitRow { pool, machine, fit, waiting }| Row {
            pool,
            machine,
            fit: fit.map(Into::into),
            jobs_waiting: waiting,
        };
        Self {
            complete: is_complete(&pools),
            total: total.map(Into::into),
            rows: rows.into_iter().map(row).collect(),
            pools: all_into(pools),
        }
    }
}

impl proto::GetFitResponse {
    fn into_fitting(self, by_machine: bool) -> Fitting {
        let row = |Row { pool, machine, fit, jobs_waiting }| FitRow {
            pool,
            machine,
            fit: fit.map(Into::into),
            waiting: jobs_waiting,
        };
        let rows = self.rows.into_iter().map(row).collect();
        Fitting { by_machine, total: self.total.map(Into::into), rows, pools: all_into(self.pools) }
    }
}
