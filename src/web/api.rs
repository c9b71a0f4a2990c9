//! The JSON routes.

use axum::Json;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::Site;
use crate::query::{QueryError, TotalsQuestion, document};

type Parameters = Query<Vec<(String, String)>>;

impl IntoResponse for QueryError {
    fn into_response(self) -> Response {
        let status = match self {
            Self::BadQuestion(_) => StatusCode::BAD_REQUEST,
            Self::UnknownPool(_) => StatusCode::NOT_FOUND,
        };
        (status, Json(json!({ "error": self.to_string() }))).into_response()
    }
}

pub async fn totals(State(site): State<Site>, Query(parameters): Parameters) -> Result<Json<Value>, QueryError> {
    let mut question = TotalsQuestion::default();
    for (name, value) in parameters {
        match name.as_str() {
            "by" => question.by.extend(value.split(',').filter(|key| !key.is_empty()).map(|key| key.trim().to_owned())),
            "pool" => question.pools.push(value),
            _ => return Err(QueryError::BadQuestion(format!("unknown parameter {name:?}; use by and pool"))),
        }
    }
    Ok(Json(document::totals(&site.answerer.totals(&question)?)))
}

pub async fn pools(State(site): State<Site>) -> Json<Value> {
    Json(document::pools(&site.answerer.pool_entries()))
}
