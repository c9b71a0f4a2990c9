//! The token for HTTP: as a bearer token from programs, or as the password that a browser asks for.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::{Site, page};
use crate::refusals::Reason;

const ADVICE: &str = "send the token of --http-token as a bearer token, or as the password with any user name";

pub async fn guard(State(site): State<Site>, request: Request, next: Next) -> Response {
    let (in_force, token) = (site.credentials.in_force(), offered_token(&request));
    if !in_force.wants_token() || token.as_ref().is_some_and(|token| in_force.is_token(token)) {
        return next.run(request).await;
    }
    site.refusals.note(Reason::Token, None, if token.is_some() { "a wrong token" } else { "no token" });
    // Browsers read only one challenge from a header.
    let challenge =
        AppendHeaders([r#"Basic realm="supercollector""#, "Bearer"].map(|scheme| (header::WWW_AUTHENTICATE, scheme)));
    let has = |name, word| {
        request.headers().get(name).and_then(|value| value.to_str().ok()).is_some_and(|value| value.contains(word))
    };
    if has(page::REFRESH_HEADER, "1") {
        // With a challenge, the browser would ask for a password every few seconds.
        StatusCode::UNAUTHORIZED.into_response()
    } else if has(header::ACCEPT.as_str(), "text/html") {
        (StatusCode::UNAUTHORIZED, challenge, page::refusal()).into_response()
    } else {
        (StatusCode::UNAUTHORIZED, challenge, Json(json!({ "error": ADVICE }))).into_response()
    }
}

fn offered_token(request: &Request) -> Option<Vec<u8>> {
    let (scheme, value) = request.headers().get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => Some(value.trim().into()),
        "basic" => Some(BASE64_STANDARD.decode(value.trim()).ok()?.splitn(2, |&byte| byte == b':').nth(1)?.into()),
        _ => None,
    }
}
