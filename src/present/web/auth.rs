//! Who gets an answer: the holder of the token if there is one, and otherwise the accounts of this host.

use axum::Json;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::{METRICS, Site, page};
use crate::base::os::HOW_TO_BE_TRUSTED;
use crate::base::refusals::Reason;
use crate::net::Caller;
use crate::query::CLOSED;

const ADVICE: &str = "send the token of --http-token as a bearer token, or as the password with any user name";
const OTHER_HOST: &str =
    "the server does not answer to that name; use its address, or give it the name in --http-host, or an --http-token";

pub async fn guard(
    State(site): State<Site>,
    ConnectInfo(caller): ConnectInfo<Caller>,
    request: Request,
    next: Next,
) -> Response {
    if site.credentials.in_force().wants_token() {
        demand_token(&site, request, next).await
    } else {
        admit_accounts(&site, &caller, request, next).await
    }
}

async fn admit_accounts(site: &Site, caller: &Caller, request: Request, next: Next) -> Response {
    let wants_page = has(&request, header::ACCEPT.as_str(), "text/html");
    let refuse = |reason, cause: &str| {
        site.refusals.note(reason, Some(caller.address.to_string()), cause);
        match wants_page {
            true => (StatusCode::FORBIDDEN, page::refusal_because(cause)).into_response(),
            false => (StatusCode::FORBIDDEN, Json(json!({ "error": cause }))).into_response(),
        }
    };
    let in_header = request.headers().get_all(header::HOST).iter().map(|host| host.as_bytes().to_vec());
    let hosts: Vec<_> = in_header.chain(request.uri().authority().map(|host| host.as_str().into())).collect();
    for host in hosts {
        if !site.own_names.include(&host).await {
            return refuse(Reason::Host, OTHER_HOST);
        }
    }
    if request.uri().path() == METRICS {
        return next.run(request).await;
    }
    let is_shut_out = async || site.desk.is_closed() && !caller.is_trusted().await;
    if !is_shut_out().await {
        let response = next.run(request).await;
        // A closed pool may have joined meanwhile.
        if !is_shut_out().await {
            return response;
        }
    }
    let name = caller.name();
    let cause =
        format!("{name} may not read here, since {CLOSED}; {HOW_TO_BE_TRUSTED}, or have the server use --http-token");
    refuse(Reason::Account, &cause)
}

fn has(request: &Request, name: &str, word: &str) -> bool {
    request.headers().get(name).and_then(|value| value.to_str().ok()).is_some_and(|value| value.contains(word))
}

/// It comes as a bearer token from programs, or as the password that a browser asks for.
async fn demand_token(site: &Site, request: Request, next: Next) -> Response {
    let token = offered_token(&request);
    if token.as_ref().is_some_and(|token| site.credentials.in_force().is_token(token)) {
        return next.run(request).await;
    }
    site.refusals.note(Reason::Token, None, if token.is_some() { "a wrong token" } else { "no token" });
    // Browsers read only one challenge from a header.
    let challenge =
        AppendHeaders([r#"Basic realm="supercollector""#, "Bearer"].map(|scheme| (header::WWW_AUTHENTICATE, scheme)));
    let wants_page = has(&request, header::ACCEPT.as_str(), "text/html");
    if has(&request, page::REFRESH_HEADER, "1") {
        // With a challenge, the browser would ask for a password every few seconds.
        StatusCode::UNAUTHORIZED.into_response()
    } else if wants_page && token.is_some() && request.uri().path() != page::SIGN_IN {
        // Asked for a password, a browser would only prompt again, and never show why.
        (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], page::refusal(true)).into_response()
    } else if wants_page {
        (StatusCode::UNAUTHORIZED, challenge, page::refusal(token.is_some())).into_response()
    } else {
        let error = format!("{}{ADVICE}", if token.is_some() { "the token is wrong; " } else { "" });
        (StatusCode::UNAUTHORIZED, challenge, Json(json!({ "error": error }))).into_response()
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
