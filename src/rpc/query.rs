//! The service that answers questions.

use std::sync::Arc;

use tonic::{Request, Response, Status};

use super::proto::{
    GetTotalsRequest, GetTotalsResponse, ListPoolsRequest, ListPoolsResponse, get_totals_response, list_pools_response,
    query_server,
};
use crate::query::{Answerer, PoolEntry, QueryError, Row, TotalsQuestion, is_complete};

pub struct QueryService(pub Arc<dyn Answerer>);

impl From<QueryError> for Status {
    fn from(error: QueryError) -> Self {
        match error {
            QueryError::BadQuestion(_) => Self::invalid_argument(error.to_string()),
            QueryError::UnknownPool(_) => Self::not_found(error.to_string()),
        }
    }
}

#[tonic::async_trait]
impl query_server::Query for QueryService {
    async fn get_totals(&self, request: Request<GetTotalsRequest>) -> Result<Response<GetTotalsResponse>, Status> {
        let GetTotalsRequest { by, pools } = request.into_inner();
        let totals = self.0.totals(&TotalsQuestion { by, pools })?;
        let row = |row: Row| get_totals_response::Row { by: row.by, measures: Some(row.measures.into()) };
        Ok(Response::new(GetTotalsResponse {
            complete: is_complete(&totals.pools),
            total: Some(totals.total.into()),
            rows: totals.rows.into_iter().map(row).collect(),
            pools: totals.pools.into_iter().map(Into::into).collect(),
        }))
    }

    async fn list_pools(&self, _: Request<ListPoolsRequest>) -> Result<Response<ListPoolsResponse>, Status> {
        let entry = |entry: PoolEntry| list_pools_response::Entry {
            pool: Some(entry.status.into()),
            measures: Some(entry.measures.into()),
        };
        Ok(Response::new(ListPoolsResponse { entries: self.0.pool_entries().into_iter().map(entry).collect() }))
    }
}
