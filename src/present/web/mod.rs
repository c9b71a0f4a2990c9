//! The HTTP routes. Knows nothing of gRPC.

mod api;
mod auth;
mod hosts;
mod metrics;
mod page;
mod writing;

use std::io;
use std::sync::Arc;

use axum::extract::State;
use axum::extract::connect_info::Connected;
use axum::http::StatusCode;
use axum::routing::get;
use axum::serve::IncomingStream;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use prometheus::Registry;
use tokio_util::sync::CancellationToken;
use tower_http::CompressionLevel;
use tower_http::compression::CompressionLayer;

pub use self::hosts::OwnNames;
pub use self::metrics::process_registry;
use crate::base::refusals::Refusals;
use crate::net::trust::Credentials;
use crate::net::{Budget, Caller, Secured};
use crate::query::Desk;

const METRICS: &str = "/metrics";

#[derive(Clone)]
pub struct Site {
    pub desk: Desk,
    pub keeps_history: bool,
    pub user_metrics: bool,
    pub is_simulated: bool,
    /// The process's own metrics. Those of pools are made anew for each scrape.
    pub registry: Registry,
    pub budget: Arc<Budget>,
    pub credentials: Credentials,
    pub own_names: Arc<OwnNames>,
    pub refusals: Refusals,
    pub stopping: CancellationToken,
}

pub async fn serve(connections: BoxStream<'static, Secured<Caller>>, site: Site) -> anyhow::Result<()> {
    let stopped = site.stopping.clone().cancelled_owned();
    let routes = page::routes()
        .merge(api::routes())
        .route(METRICS, get(metrics::scrape))
        .route_layer(axum::middleware::from_fn_with_state(site.clone(), auth::guard))
        .route("/-/healthy", get("healthy\n"))
        .route("/-/ready", get(ready))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
        .with_state(site)
        .into_make_service_with_connect_info::<Caller>();
    Ok(axum::serve(Arrivals(connections), routes).with_graceful_shutdown(stopped).await?)
}

/// A lost pool or parent is a matter for alerts, never for a probe.
async fn ready(State(site): State<Site>) -> (StatusCode, &'static str) {
    if site.stopping.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
    } else {
        (StatusCode::OK, "ready\n")
    }
}

struct Arrivals(BoxStream<'static, Secured<Caller>>);

impl axum::serve::Listener for Arrivals {
    type Io = Secured<Caller>;
    type Addr = ();

    async fn accept(&mut self) -> (Self::Io, ()) {
        let Some(connection) = self.0.next().await else { return std::future::pending().await };
        (connection, ())
    }

    fn local_addr(&self) -> io::Result<()> {
        Ok(())
    }
}

impl Connected<IncomingStream<'_, Arrivals>> for Caller {
    fn connect_info(arrival: IncomingStream<'_, Arrivals>) -> Self {
        arrival.io().caller.clone()
    }
}
