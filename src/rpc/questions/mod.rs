//! The service that answers questions. Each has a file with both of its ends.

mod ads;
mod changes;
mod check;
mod fit;
mod history;
mod parts;
mod pools;
mod report;
mod shares;
mod totals;
mod why;

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use jiff::tz::TimeZone;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status};

pub use self::parts::add_parts;
use super::client::{Client, ClientError};
use super::proto::{self, query_server};
use crate::query::waiting::WhyQuestion;
use crate::query::{
    ChangesQuestion, CheckQuestion, Desk, HistoryQuestion, PeriodQuestion, PoolsQuestion, QueryError, Question, Reach,
    ReportQuestion, SharesQuestion, TotalsQuestion, zone_named,
};

/// A question that a command can put to a server.
pub trait Remote: Question {
    fn ask_server(&self, client: &Client) -> impl Future<Output = Result<Self::Answer, ClientError>>;
}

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

/// A server of version 0.2 names none, and goes by the question's or by UTC.
fn zone_of(answered: Option<String>, asked: &PeriodQuestion) -> Result<TimeZone, ClientError> {
    let name = answered.as_deref().or(asked.time_zone.as_deref());
    name.map_or(Ok(TimeZone::UTC), zone_named).map_err(|error| ClientError::BadQuestion(error.to_string()))
}

/// For an answer that is never large. The others go [in parts](parts).
fn whole<Answer, Reply: From<Answer>>(answer: Answer) -> Response<Reply> {
    Response::new(answer.into())
}

impl QueryService {
    async fn answer<Q: Question + From<Sent>, Sent, Reply>(
        &self,
        request: Request<Sent>,
        respond: fn(Q::Answer) -> Response<Reply>,
    ) -> Answered<Reply> {
        let _hold = super::hold(&request);
        let question = Q::from(request.into_inner());
        Ok(respond(question.ask(&self.0).await?))
    }
}

#[tonic::async_trait]
impl query_server::Query for QueryService {
    type ListAdsStream = BoxStream<'static, Result<proto::ListAdsResponse, Status>>;

    async fn get_totals(&self, request: Request<proto::GetTotalsRequest>) -> Answered<proto::GetTotalsResponse> {
        self.answer::<TotalsQuestion, _, _>(request, totals::respond).await
    }

    async fn list_pools(&self, request: Request<proto::ListPoolsRequest>) -> Answered<proto::ListPoolsResponse> {
        self.answer::<PoolsQuestion, _, _>(request, whole).await
    }

    async fn check(&self, request: Request<proto::CheckRequest>) -> Answered<proto::CheckResponse> {
        self.answer::<CheckQuestion, _, _>(request, whole).await
    }

    async fn list_changes(&self, request: Request<proto::ListChangesRequest>) -> Answered<proto::ListChangesResponse> {
        self.answer::<ChangesQuestion, _, _>(request, whole).await
    }

    async fn get_history(&self, request: Request<proto::GetHistoryRequest>) -> Answered<proto::GetHistoryResponse> {
        self.answer::<HistoryQuestion, _, _>(request, history::respond).await
    }

    async fn get_report(&self, request: Request<proto::GetReportRequest>) -> Answered<proto::GetReportResponse> {
        let _hold = super::hold(&request);
        Ok(report::respond(ReportQuestion::try_from(request.into_inner())?.ask(&self.0).await?))
    }

    async fn list_shares(&self, request: Request<proto::ListSharesRequest>) -> Answered<proto::ListSharesResponse> {
        self.answer::<SharesQuestion, _, _>(request, whole).await
    }

    async fn explain_waiting(
        &self,
        request: Request<proto::ExplainWaitingRequest>,
    ) -> Answered<proto::ExplainWaitingResponse> {
        let _hold = super::hold(&request);
        Ok(whole(WhyQuestion::try_from(request.into_inner())?.ask(&self.0).await?))
    }

    async fn get_fit(&self, request: Request<proto::GetFitRequest>) -> Answered<proto::GetFitResponse> {
        let _hold = super::hold(&request);
        let proto::GetFitRequest { inquiry, pools, deadline_ms } = request.into_inner();
        let inquiry = inquiry.unwrap_or_default().try_into().map_err(QueryError::BadQuestion)?;
        Ok(fit::respond(self.0.fit(inquiry, &reach(pools, deadline_ms)).await?))
    }

    async fn list_ads(&self, request: Request<proto::ListAdsRequest>) -> Answered<Self::ListAdsStream> {
        let hold = super::hold(&request);
        let proto::ListAdsRequest { inquiry, pools, deadline_ms } = request.into_inner();
        let parts = self.0.ads(inquiry.unwrap_or_default().into(), &reach(pools, deadline_ms)).await?.parts;
        Ok(Response::new(super::holding(hold, ReceiverStream::new(parts).map(|part| Ok(part.into()))).boxed()))
    }
}
