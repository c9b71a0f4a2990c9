//! The routes that give answers as JSON or CSV.

use axum::body::{Body, Bytes};
use axum::extract::{ConnectInfo, DefaultBodyLimit, Query, State};
use axum::http::{HeaderName, Method, StatusCode, header};
use axum::response::{AppendHeaders, Html, IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio_stream::wrappers::ReceiverStream;

use super::{Site, writing};
use crate::net::Caller;
use crate::present::answers::ads::ListingWriter;
use crate::present::answers::{self, Format, Presented, Routes};
use crate::present::printable::Printable;
use crate::query::matching::{Job, JobRequest, MAX_JOB_BYTES};
use crate::query::recharge::{MAX_MAP_BYTES, NameMap};
use crate::query::{
    AdsQuestion, FitQuestion, Listing, ListingPart, QueryError, Question, ReportQuestion, from_parameters, is_complete,
};

const COMPLETE: HeaderName = HeaderName::from_static("supercollector-complete");

type Pairs = Query<Vec<(String, String)>>;

impl QueryError {
    pub(super) fn status(&self) -> StatusCode {
        match self {
            Self::BadQuestion(_) => StatusCode::BAD_REQUEST,
            Self::UnknownPool(_) => StatusCode::NOT_FOUND,
            Self::Refused(_) => StatusCode::CONFLICT,
            Self::NoHistory(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Busy => StatusCode::TOO_MANY_REQUESTS,
        }
    }
}

impl IntoResponse for QueryError {
    fn into_response(self) -> Response {
        (self.status(), Json(json!({ "error": self.to_string() }))).into_response()
    }
}

#[derive(clap::Args)]
struct Request<Q: clap::Args> {
    #[command(flatten)]
    question: Q,

    #[arg(long, default_value = "json", value_parser = ["json", "csv"], ignore_case = true)]
    format: String,
}

impl<Q: clap::Args> Request<Q> {
    fn of(Query(pairs): Pairs) -> Result<Self, QueryError> {
        from_parameters(pairs.iter().map(|(name, value)| (name.as_str(), value.as_str())))
    }

    fn is_csv(&self) -> bool {
        self.format.eq_ignore_ascii_case("csv")
    }

    /// Not all CSV has a place to say whether it is complete.
    fn headers(&self, name: &str, is_complete: bool) -> AppendHeaders<Vec<(HeaderName, String)>> {
        AppendHeaders(if self.is_csv() {
            vec![
                (header::CONTENT_TYPE, "text/csv; charset=utf-8".into()),
                (header::CONTENT_DISPOSITION, format!("attachment; filename={name}.csv")),
                (COMPLETE, is_complete.to_string()),
            ]
        } else {
            vec![(header::CONTENT_TYPE, "application/json".into())]
        })
    }
}

impl Routes for Router<Site> {
    fn with<Q: Presented>(self) -> Self {
        self.route(&format!("/api/v1/{}", Q::NAME), get(answer::<Q>))
    }
}

pub fn routes() -> Router<Site> {
    answers::add_routes(Router::new())
        .route("/api/v1/status", get(status))
        .route("/api/v1/report", get(report).post(report).layer(DefaultBodyLimit::max(MAX_MAP_BYTES)))
        .route("/api/v1/fit", get(fit).post(fit).layer(DefaultBodyLimit::max(MAX_JOB_BYTES)))
}

async fn answer<Q: Presented>(
    State(site): State<Site>,
    ConnectInfo(caller): ConnectInfo<Caller>,
    pairs: Pairs,
) -> Result<Response, QueryError> {
    respond(&site, &caller, Request::<Q>::of(pairs)?).await
}

async fn respond<Q: Presented>(site: &Site, caller: &Caller, request: Request<Q>) -> Result<Response, QueryError> {
    let question = request.question.clone().tidied();
    let answer = question.ask(&site.desk).await?;
    let (headers, is_csv) = (request.headers(Q::NAME, Q::is_complete(&answer)), request.is_csv());
    let body = writing::body(caller, move |out| match is_csv {
        true => question.csv(&answer, out),
        false => Ok(serde_json::to_writer(out, &question.json(&answer))?),
    });
    Ok((headers, body).into_response())
}

/// A map comes as the body.
async fn report(
    State(site): State<Site>,
    ConnectInfo(caller): ConnectInfo<Caller>,
    method: Method,
    Query(mut pairs): Pairs,
    body: Bytes,
) -> Result<Response, QueryError> {
    let is_html =
        pairs.extract_if(.., |(name, value)| name == "format" && value.eq_ignore_ascii_case("html")).count() > 0;
    let mut request = Request::<ReportQuestion>::of(Query(pairs))?;
    let map = (method == Method::POST).then(|| NameMap::read(&body)).transpose();
    request.question.map =
        map.map_err(|cause| QueryError::BadQuestion(format!("in the map, {cause}")))?.map(Into::into);
    if !is_html {
        return respond(&site, &caller, request).await;
    }
    let printable = Printable::new(request.question.tidied());
    let whole = printable.whole.ask(&site.desk).await?;
    let [alone, split] = printable.questions(&whole);
    let steps = [alone.ask(&site.desk).await?, split.ask(&site.desk).await?];
    Ok(([(COMPLETE, whole.complete.to_string())], Html(printable.html(&whole, &steps))).into_response())
}

async fn fit(
    State(site): State<Site>,
    ConnectInfo(caller): ConnectInfo<Caller>,
    method: Method,
    pairs: Pairs,
    body: Bytes,
) -> Result<Response, QueryError> {
    let mut request = Request::<FitQuestion>::of(pairs)?;
    let job = match body.is_empty() {
        true if method != Method::POST => Ok(None),
        true => Err("the body is empty; POST a job's ad, or GET with parameters".into()),
        false if request.question.request == JobRequest::default() => Job::read(&*body).map(Some),
        false => Err("give the job either as parameters, or as an ad in the body".into()),
    };
    request.question.ad = job.map_err(QueryError::BadQuestion)?.map(Into::into);
    respond(&site, &caller, request).await
}

async fn status(
    State(site): State<Site>,
    ConnectInfo(caller): ConnectInfo<Caller>,
    pairs: Pairs,
) -> Result<Response, QueryError> {
    let request = Request::<AdsQuestion>::of(pairs)?;
    let mut inquiry = request.question.inquiry();
    let mut writer = ListingWriter::new(Some(if request.is_csv() { Format::Csv } else { Format::Json }), &mut inquiry);
    let Listing { parts, is_complete_so_far } = site.desk.ads(inquiry, &request.question.reach).await?;
    let has_promised = is_complete_so_far && request.is_csv();
    let hold = caller.hold();
    let mut has_ended = false;
    let write = move |part: Option<ListingPart>| match &part {
        Some(ListingPart::Pools(pools)) if has_promised && !is_complete(pools) => Err("a pool has stopped answering"),
        Some(part) => {
            has_ended = matches!(part, ListingPart::Pools(_));
            Ok(writer.write(part))
        }
        None => has_ended.then(Vec::new).ok_or("the listing broke off"),
    };
    let bytes = ReceiverStream::new(parts).map(Some).chain(stream::iter([None])).map(write).inspect(move |_| _ = &hold);
    Ok((request.headers("status", is_complete_so_far), Body::from_stream(bytes)).into_response())
}
