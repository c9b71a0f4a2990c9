//! The page at `/`. It is made here, whole and escaped; its scripts only keep it fresh and read out its charts.

mod frame;
mod link;
mod parameters;
mod parts;
mod views;

use std::time::Duration;

use axum::Router;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use jiff::tz::TimeZone;
use maud::{Markup, html};

pub use self::frame::{refusal, refusal_because};
use self::link::{Link, View};
use self::parts::notices::trouble;
use super::Site;
use crate::query::{PoolView, QueryError, Reach, zone_named};

/// The script sends it when it fetches the page again.
pub const REFRESH_HEADER: &str = "x-refresh";
/// It makes a browser ask for the token anew.
pub const SIGN_IN: &str = "/sign-in";
/// A frozen leaf must not keep a person waiting for the rest of the page.
const DEADLINE: Duration = Duration::from_secs(3);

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
    let script = |text| asset("text/javascript; charset=utf-8", text);
    Router::new()
        .route("/", get(page))
        .route(SIGN_IN, get(Redirect::to("./")))
        .route(
            "/page.css",
            asset(
                "text/css; charset=utf-8",
                concat!(include_str!("assets/page.css"), include_str!("../../stacks.css")),
            ),
        )
        .route("/page.js", script(include_str!("assets/page.js")))
        .route("/charts.js", script(include_str!("assets/charts.js")))
        .route("/forms.js", script(include_str!("assets/forms.js")))
        .route("/patch.js", script(include_str!("assets/patch.js")))
}

/// What every view is made from.
struct Visit {
    site: Site,
    link: Link,
    zone: TimeZone,
    /// A refresh leaves out what the leaves would have to work for.
    is_refresh: bool,
}

type Shown = Result<Markup, QueryError>;

impl Visit {
    fn reach(&self) -> Reach {
        Reach { pools: self.link.owned("pool").into_iter().collect(), deadline: Some(DEADLINE) }
    }

    /// The pool of the link, or else all.
    fn pools(&self) -> Result<Vec<PoolView>, QueryError> {
        self.site.desk.views_of(&self.reach().pools)
    }

    async fn show(&self) -> Shown {
        match self.link.view()? {
            View::Overview if self.link.has("machine") => views::machine::show(self).await,
            View::Overview if self.link.has("pool") => views::pool::show(self).await,
            View::Overview => views::overview::show(self).await,
            View::Slots => views::slots::show(self).await,
            View::Usage => views::usage::show(self).await,
            View::Waiting => views::waiting::show(self).await,
            View::Shares => views::shares::show(self).await,
            View::Flocking => views::flocking::show(self).await,
            View::Report => views::report::show(self).await,
            View::Changes => views::changes::show(self).await,
            View::Troubles => views::troubles::show(self).await,
            View::Fit => views::fit::show(self).await,
        }
    }

    /// The rows of its table as they are shown, on all their pages.
    async fn csv(&self) -> Result<Vec<u8>, QueryError> {
        match self.link.view()? {
            View::Usage => views::usage::csv(self).await,
            View::Report => views::report::csv(self).await,
            View::Changes => views::changes::csv(self).await,
            _ => Err(QueryError::BadQuestion("this view has no CSV; its command has".into())),
        }
    }

    async fn download(&self) -> Result<Response, QueryError> {
        let name = format!("attachment; filename={}.csv", self.link.get("view").unwrap_or_default());
        let headers = [(header::CONTENT_TYPE, "text/csv; charset=utf-8".into()), (header::CONTENT_DISPOSITION, name)];
        Ok((HEADERS, headers, self.csv().await?).into_response())
    }
}

async fn page(State(site): State<Site>, headers: HeaderMap, Query(pairs): Query<Vec<(String, String)>>) -> Response {
    let is_refresh = headers.contains_key(REFRESH_HEADER) || pairs.iter().any(|(name, _)| name == "refresh");
    let mut link = Link::of(&pairs);
    let zone = link.get("time_zone").map(zone_named).transpose().inspect_err(|_| link = link.without(&["time_zone"]));
    let doubt = zone.as_ref().err().map(trouble).unwrap_or_default();
    let zone = zone.ok().flatten().unwrap_or_else(|| site.desk.time_zone());
    let visit = Visit { site, link, zone, is_refresh };
    let ignored = parameters::note_of_ignored(&pairs, &visit.link);
    // A file has no place to say that its address was not understood.
    let is_understood = doubt.0.is_empty() && ignored.0.is_empty();
    let shown = match is_understood && pairs.iter().any(|(name, value)| name == "format" && value == "csv") {
        true => match visit.download().await {
            Ok(file) => return file,
            Err(error) => Err(error),
        },
        false => visit.show().await,
    };
    let (status, body) = match shown {
        Ok(body) => (StatusCode::OK, body),
        // The pool may be about to report, and the script then loads the page anew.
        Err(error @ QueryError::UnknownPool(_)) => (error.status(), html! { div #live.waiting { (trouble(&error)) } }),
        Err(error) => (error.status(), trouble(&error)),
    };
    (status, HEADERS, frame::frame(&visit, html! { (doubt) (ignored) (body) })).into_response()
}
