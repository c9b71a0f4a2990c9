//! The page at `/`. It is made here, whole and escaped; its script only fetches it again.

mod chart;
mod details;
mod link;
mod machines;
mod overview;

use std::time::Duration;

use axum::Router;
use axum::extract::{Query, State};
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use maud::{DOCTYPE, Markup, html};

use self::link::Link;
use super::Site;
use crate::query::{PoolView, QueryError, Reach, Totals, TotalsQuestion, time_text};

/// A frozen leaf must not keep a person waiting for the rest of the page.
const DEADLINE: Duration = Duration::from_secs(3);

const POOLS_ABOVE_CHARTS: usize = 12;

/// Even text that did escape could run nothing and load nothing.
const HEADERS: [(HeaderName, &str); 3] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];

pub fn routes() -> Router<Site> {
    let asset = |kind, text| get(([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "no-cache")], text));
    Router::new()
        .route("/", get(page))
        .route("/page.css", asset("text/css; charset=utf-8", include_str!("page.css")))
        .route("/page.js", asset("text/javascript; charset=utf-8", include_str!("page.js")))
}

fn reach(link: &Link) -> Reach {
    Reach { pools: link.pool.iter().cloned().collect(), deadline: Some(DEADLINE) }
}

async fn page(State(site): State<Site>, Query(pairs): Query<Vec<(String, String)>>) -> Response {
    let is_refresh = pairs.iter().any(|(name, _)| name == "refresh");
    let link = Link::of(pairs);
    let (status, body) =
        match site.desk.totals(&TotalsQuestion { reach: reach(&link), ..TotalsQuestion::default() }).await {
            Ok(totals) => (StatusCode::OK, body(&site, &link, &totals, is_refresh).await),
            Err(error) => (error.status(), html! { div #live { (trouble(&error)) } }),
        };
    (status, HEADERS, frame(&link, body)).into_response()
}

/// A refresh leaves out what the leaves would have to work for.
async fn body(site: &Site, link: &Link, totals: &Totals, is_refresh: bool) -> Markup {
    let mut pools: Vec<PoolView> = site.desk.views();
    pools.retain(|pool| link.pool.as_ref().is_none_or(|name| *name == pool.status.name));
    let own = pools.first().filter(|_| link.pool.is_some());
    let asked = async {
        let findings = async { Some(details::findings(site, link, own?).await) };
        let (findings, machines) = tokio::join!(findings, machines::section(site, link));
        html! { (findings.unwrap_or_default()) (machines) }
    };
    let asked = if is_refresh || pools.is_empty() { Markup::default() } else { asked.await };
    html! {
        div #live {
            (overview::warnings(&totals.pools, link.pool.is_some()))
            @if pools.is_empty() {
                p { "No pool has reported yet. Start one with " code { "supercollector leaf --pool NAME --upstream HOST:PORT" } "." }
            } @else {
                @if own.is_none_or(|pool| pool.summary.is_some()) { (overview::figures(totals, link.pool.is_none())) }
                @let charts = html! { @if site.keeps_history { (chart::section(site, link)) } };
                @let rows = overview::pools(&pools, link);
                @if pools.len() > POOLS_ABOVE_CHARTS { (charts) (rows) } @else { (rows) (charts) }
                (own.map(details::sections).unwrap_or_default())
            }
            p.quiet { "As of " (time(jiff::Timestamp::now().as_second(), "clock")) }
        }
        (asked)
    }
}

fn frame(link: &Link, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { @if let Some(pool) = &link.pool { (pool) " · " } "supercollector" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href="page.css";
                script src="page.js" defer {}
            }
            body {
                header {
                    h1 {
                        a href=(link.with_pool(None)) { "supercollector" }
                        @if let Some(pool) = &link.pool { " / " bdi { (pool) } }
                    }
                    nav { a href="api/v1/totals?by=pool" { "JSON" } a href="metrics" { "Metrics" } }
                }
                p #offline .alert role="alert" hidden { "⚠ The server does not answer. What is below is out of date." }
                main { (body) (overview::patterns()) }
            }
        }
    }
}

fn trouble(error: &QueryError) -> Markup {
    html! { p.alert { "⚠ " (error) } }
}

/// In UTC, until the script puts it in the reader's own zone. `style` is how much of it to show.
fn time(seconds: i64, style: &str) -> Markup {
    html! { time datetime=(time_text(seconds)) data-style=(style) { (time_text(seconds)) } }
}

/// The columns after the first `text_columns` are numbers. A wide table scrolls by itself.
fn table(header: &[&str], text_columns: usize, rows: impl Iterator<Item = Vec<String>>) -> Markup {
    html! {
        div.scroll { table {
            thead { tr { @for (column, title) in header.iter().enumerate() { th.number[column >= text_columns] { (title) } } } }
            tbody { @for row in rows { tr {
                @for (column, cell) in row.iter().enumerate() { td.number[column >= text_columns] { (cell) } }
            } } }
        } }
    }
}
