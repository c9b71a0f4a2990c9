//! The JSON routes.

use std::convert::Infallible;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::{ConnectInfo, Query, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio_stream::wrappers::ReceiverStream;

use super::Site;
use crate::document::{self, ListingWriter};
use crate::matching::{Job, JobRequest};
use crate::net::Caller;
use crate::query::inquiry::{AdsInquiry, CheckInquiry, FitInquiry, ad_types};
use crate::query::{
    ChangesQuestion, HistoryQuestion, ListingPart, PeriodQuestion, PoolsQuestion, QueryError, Reach, StatementQuestion,
    TotalsQuestion, is_by_machine, split_attributes, split_keys,
};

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

struct Parameters(Vec<(String, String)>);

impl Parameters {
    /// A name may be written as its flag is, with a dash.
    fn new(Query(pairs): Pairs, known: &[&str]) -> Result<Self, QueryError> {
        let pairs: Vec<_> = pairs.into_iter().map(|(name, value)| (name.replace('-', "_"), value)).collect();
        match pairs.iter().find(|(name, _)| !known.contains(&name.as_str())) {
            Some((name, _)) => {
                Err(QueryError::BadQuestion(format!("unknown parameter {name:?}; use {}", known.join(", "))))
            }
            None => Ok(Self(pairs)),
        }
    }

    fn all(&self, wanted: &str) -> Vec<String> {
        self.0.iter().filter(|(name, _)| name == wanted).map(|(_, value)| value.clone()).collect()
    }

    /// Each may be several, with commas between them.
    fn list(&self, name: &str) -> Vec<String> {
        split_keys(&self.all(name))
    }

    fn one<T, E: ToString>(&self, name: &str, parse: impl Fn(&str) -> Result<T, E>) -> Result<Option<T>, QueryError> {
        let bad = |cause: String| QueryError::BadQuestion(format!("{name}: {cause}"));
        match &self.all(name)[..] {
            [] => Ok(None),
            [text] => parse(text).map(Some).map_err(|error| bad(error.to_string())),
            _ => Err(bad("give it only once".into())),
        }
    }

    fn text(&self, name: &str) -> Result<Option<String>, QueryError> {
        self.one(name, str::parse)
    }

    fn period(&self) -> Result<PeriodQuestion, QueryError> {
        let [since, until, month, step, time_zone] =
            ["since", "until", "month", "step", "time_zone"].map(|name| self.text(name));
        Ok(PeriodQuestion { since: since?, until: until?, month: month?, step: step?, time_zone: time_zone? })
    }

    fn reach(&self) -> Result<Reach, QueryError> {
        Ok(Reach { pools: self.all("pool"), deadline: self.one("deadline", crate::duration::period)? })
    }
}

pub async fn totals(State(site): State<Site>, pairs: Pairs) -> Result<Json<Value>, QueryError> {
    let given = Parameters::new(pairs, &["by", "constraint", "sum", "max", "type", "pool", "deadline"])?;
    let question = TotalsQuestion {
        by: given.list("by"),
        constraint: given.text("constraint")?,
        sums: given.all("sum"),
        maxima: given.all("max"),
        types: given.list("type"),
        reach: given.reach()?,
    };
    Ok(Json(document::totals(&site.desk.totals(&question).await?, &question)))
}

pub async fn pools(State(site): State<Site>, pairs: Pairs) -> Result<Json<Value>, QueryError> {
    let given = Parameters::new(pairs, &["rank", "group"])?;
    let question = PoolsQuestion { rank: given.text("rank")?, group: given.text("group")? };
    tokio::task::block_in_place(|| Ok(Json(document::pools(&site.desk.pools(&question)?))))
}

pub async fn status(
    State(site): State<Site>,
    ConnectInfo(caller): ConnectInfo<Caller>,
    pairs: Pairs,
) -> Result<Response, QueryError> {
    let given = Parameters::new(pairs, &["type", "constraint", "attr", "sort", "limit", "pool", "deadline"])?;
    let inquiry = AdsInquiry {
        types: ad_types(given.list("type")),
        constraint: given.text("constraint")?,
        attributes: split_attributes(&given.all("attr")),
        projection: Vec::new(),
        sort: given.all("sort"),
        limit: given.one("limit", str::parse)?,
    };
    let mut writer = ListingWriter::new(inquiry.attributes.clone());
    let (parts, hold) = (site.desk.ads(inquiry, &given.reach()?).await?, caller.hold());
    let text = ReceiverStream::new(parts).map(move |part| match part {
        ListingPart::Ads(ads) => Ok::<_, Infallible>(writer.ads(&ads)),
        ListingPart::Pools(pools) => Ok(writer.end(&pools)),
    });
    Ok(([(header::CONTENT_TYPE, "application/json")], Body::from_stream(text.inspect(move |_| _ = &hold)))
        .into_response())
}

pub async fn check(State(site): State<Site>, pairs: Pairs) -> Result<Json<Value>, QueryError> {
    let given = Parameters::new(pairs, &["rule", "type", "pool", "deadline"])?;
    let inquiry = CheckInquiry::new(given.all("rule"), given.list("type"));
    Ok(Json(document::check(&site.desk.check(inquiry, &given.reach()?).await?, jiff::Timestamp::now())))
}

/// The job is in the parameters, or else its ad is the body.
pub async fn fit(
    State(site): State<Site>,
    method: Method,
    pairs: Pairs,
    body: Bytes,
) -> Result<Json<Value>, QueryError> {
    let of_job = ["cpus", "memory", "disk", "gpus", "require", "require_gpus", "partition", "feature", "set"];
    let given = Parameters::new(pairs, &[&of_job[..], &["by", "pool", "deadline"]].concat())?;
    let request = JobRequest {
        cpus: given.text("cpus")?,
        memory: given.text("memory")?,
        disk: given.text("disk")?,
        gpus: given.text("gpus")?,
        require: given.all("require"),
        require_gpus: given.all("require_gpus"),
        partitions: given.list("partition"),
        features: given.list("feature"),
        set: given.all("set"),
    };
    let job = match body.is_empty() {
        true if method == Method::POST => Err("the body is empty; POST a job's ad, or GET with parameters".into()),
        true => request.job(),
        false if request == JobRequest::default() => Job::read(&*body),
        false => Err("give the job either as parameters, or as an ad in the body".into()),
    };
    let (job, by_machine) = (job.map_err(QueryError::BadQuestion)?.into(), is_by_machine(&given.list("by"))?);
    Ok(Json(document::fit(&site.desk.fit(FitInquiry { job, by_machine }, &given.reach()?).await?)))
}

pub async fn changes(State(site): State<Site>, pairs: Pairs) -> Result<Json<Value>, QueryError> {
    let given = Parameters::new(pairs, &["since", "until", "time_zone", "pool", "kind", "name", "limit"])?;
    let question = ChangesQuestion {
        period: given.period()?,
        pools: given.all("pool"),
        kinds: given.list("kind"),
        name: given.text("name")?,
        limit: given.one("limit", str::parse)?,
    };
    Ok(Json(document::changes(&site.desk.changes(&question).await?)))
}

pub async fn history(State(site): State<Site>, pairs: Pairs) -> Result<Json<Value>, QueryError> {
    let given = Parameters::new(pairs, &["since", "until", "step", "time_zone", "by", "pool"])?;
    let (by, pools) = (given.list("by"), given.all("pool"));
    Ok(Json(document::history(&site.desk.history(&HistoryQuestion {
        period: given.period()?,
        samples: None,
        by,
        pools,
    })?)))
}

pub async fn report(State(site): State<Site>, pairs: Pairs) -> Result<Response, QueryError> {
    let given = Parameters::new(pairs, &["since", "until", "month", "step", "time_zone", "by", "pool", "format"])?;
    let is_csv = |format: &str| ["json", "csv"].contains(&format).then_some(format == "csv").ok_or("write json or csv");
    let is_csv = given.one("format", is_csv)?.unwrap_or_default();
    let question = StatementQuestion { period: given.period()?, by: given.list("by"), pools: given.all("pool") };
    let statement = site.desk.statement(&question).await?;
    let as_file = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=report.csv"),
    ];
    Ok(tokio::task::block_in_place(|| match is_csv {
        true => {
            let bytes = document::csv::bytes(document::csv::report(&statement));
            bytes.map(|bytes| (as_file, bytes)).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR).into_response()
        }
        false => Json(document::report(&statement)).into_response(),
    }))
}
