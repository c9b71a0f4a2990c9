//! The service that answers questions.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status};

use super::convert::{EDITION, all_into};
use super::proto::{self, get_totals_response, list_ads_response, list_pools_response, query_server};
use crate::query::inquiry::CheckInquiry;
use crate::query::{
    Desk, ListedAd, ListingPart, PoolEntry, PoolsQuestion, QueryError, Reach, Row, TotalsQuestion, is_complete,
};

pub struct QueryService(pub Desk);

type Answered<T> = Result<Response<T>, Status>;

impl From<QueryError> for Status {
    fn from(error: QueryError) -> Self {
        match error {
            QueryError::BadQuestion(_) => Self::invalid_argument(error.to_string()),
            QueryError::UnknownPool(_) => Self::not_found(error.to_string()),
            QueryError::NoHistory(_) | QueryError::Refused(_) => Self::failed_precondition(error.to_string()),
            QueryError::Busy => Self::resource_exhausted(error.to_string()),
        }
    }
}

fn reach(pools: Vec<String>, deadline_ms: Option<u64>) -> Reach {
    Reach { pools, deadline: deadline_ms.map(Duration::from_millis) }
}

#[tonic::async_trait]
impl query_server::Query for QueryService {
    type ListAdsStream = BoxStream<'static, Result<proto::ListAdsResponse, Status>>;

    async fn get_totals(&self, request: Request<proto::GetTotalsRequest>) -> Answered<proto::GetTotalsResponse> {
        let _hold = super::hold(&request);
        let proto::GetTotalsRequest { by, pools, constraint, deadline_ms, sums, types } = request.into_inner();
        let reach = reach(pools, deadline_ms);
        let totals = self.0.totals(&TotalsQuestion { by, constraint, sums, maxima: Vec::new(), types, reach }).await?;
        let row = |Row { by, measures, sums }| get_totals_response::Row {
            by,
            measures: Some(measures.into()),
            sums: sums.map(Into::into),
        };
        Ok(Response::new(proto::GetTotalsResponse {
            complete: is_complete(&totals.pools),
            total: Some(totals.total.into()),
            rows: totals.rows.into_iter().map(row).collect(),
            pools: all_into(totals.pools),
            sums: totals.sums.map(Into::into),
            edition: EDITION,
        }))
    }

    async fn list_pools(&self, request: Request<proto::ListPoolsRequest>) -> Answered<proto::ListPoolsResponse> {
        let proto::ListPoolsRequest { rank, group } = request.into_inner();
        let entry = |PoolEntry { status, measures, rank }| list_pools_response::Entry {
            pool: Some(status.into()),
            measures: Some(measures.into()),
            rank,
        };
        let entries = tokio::task::block_in_place(|| self.0.pools(&PoolsQuestion { rank, group }))?;
        Ok(Response::new(proto::ListPoolsResponse { entries: entries.into_iter().map(entry).collect() }))
    }

    async fn list_ads(&self, request: Request<proto::ListAdsRequest>) -> Answered<Self::ListAdsStream> {
        let hold = super::hold(&request);
        let proto::ListAdsRequest { inquiry, pools, deadline_ms } = request.into_inner();
        let parts = self.0.ads(inquiry.unwrap_or_default().into(), &reach(pools, deadline_ms)).await?;
        let entry = |ListedAd { pool, parts }| list_ads_response::Entry { pool, ad: Some(proto::ListedAd { parts }) };
        let message = move |part| match part {
            ListingPart::Ads(ads) => proto::ListAdsResponse { ads: ads.into_iter().map(entry).collect(), end: None },
            ListingPart::Pools(pools) => {
                let end = list_ads_response::End { complete: is_complete(&pools), pools: all_into(pools) };
                proto::ListAdsResponse { ads: Vec::new(), end: Some(end) }
            }
        };
        Ok(Response::new(super::holding(hold, ReceiverStream::new(parts).map(message).map(Ok)).boxed()))
    }

    async fn get_history(&self, request: Request<proto::GetHistoryRequest>) -> Answered<proto::GetHistoryResponse> {
        Ok(Response::new(self.0.history(&request.into_inner().into())?.into()))
    }

    async fn get_report(&self, request: Request<proto::GetReportRequest>) -> Answered<proto::GetReportResponse> {
        let _hold = super::hold(&request);
        Ok(Response::new(self.0.statement(&request.into_inner().into()).await?.into()))
    }

    async fn list_changes(&self, request: Request<proto::ListChangesRequest>) -> Answered<proto::ListChangesResponse> {
        let _hold = super::hold(&request);
        Ok(Response::new(self.0.changes(&request.into_inner().into()).await?.into()))
    }

    async fn get_fit(&self, request: Request<proto::GetFitRequest>) -> Answered<proto::GetFitResponse> {
        let _hold = super::hold(&request);
        let proto::GetFitRequest { inquiry, pools, deadline_ms } = request.into_inner();
        let inquiry = inquiry.unwrap_or_default().try_into().map_err(QueryError::BadQuestion)?;
        Ok(Response::new(self.0.fit(inquiry, &reach(pools, deadline_ms)).await?.into()))
    }

    async fn check(&self, request: Request<proto::CheckRequest>) -> Answered<proto::CheckResponse> {
        let _hold = super::hold(&request);
        let proto::CheckRequest { rules, pools, deadline_ms, types } = request.into_inner();
        let report = self.0.check(CheckInquiry::new(rules, types), &reach(pools, deadline_ms)).await?;
        Ok(Response::new(proto::CheckResponse {
            complete: is_complete(&report.pools),
            findings: all_into(report.findings),
            undefined: all_into(report.undefined),
            omitted: report.omitted,
            pools: all_into(report.pools),
            edition: EDITION,
        }))
    }
}
