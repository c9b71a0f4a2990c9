//! The HTTP routes. Knows nothing of gRPC.

mod api;
mod metrics;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Html;
use axum::routing::get;
use prometheus::Registry;
use tokio_util::sync::CancellationToken;

pub use self::metrics::process_registry;
use crate::net::{Budget, Connection, Listener};
use crate::query::Desk;

const INDEX: &str = r#"<!doctype html>
<title>supercollector</title>
<h1>supercollector</h1>
<ul>
<li><a href="api/v1/totals?by=pool">Totals by pool</a>
<li><a href="api/v1/pools">Pools</a>
<li><a href="metrics">Metrics</a>
</ul>
"#;

#[derive(Clone)]
pub struct Site {
    pub desk: Desk,
    /// The process's own metrics. Those of pools are made anew for each scrape.
    pub registry: Registry,
    pub budget: Arc<Budget>,
    pub stopping: CancellationToken,
}

pub async fn serve(listener: Listener, site: Site) -> anyhow::Result<()> {
    let stopped = site.stopping.clone().cancelled_owned();
    let routes = Router::new()
        .route("/", get(Html(INDEX)))
        .route("/api/v1/totals", get(api::totals))
        .route("/api/v1/pools", get(api::pools))
        .route("/api/v1/status", get(api::status))
        .route("/api/v1/check", get(api::check))
        .route("/metrics", get(metrics::scrape))
        .route("/-/healthy", get("healthy\n"))
        .route("/-/ready", get(ready))
        .with_state(site);
    Ok(axum::serve(listener, routes).with_graceful_shutdown(stopped).await?)
}

/// A lost pool or parent is a matter for alerts, never for a probe.
async fn ready(State(site): State<Site>) -> (StatusCode, &'static str) {
    if site.stopping.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
    } else {
        (StatusCode::OK, "ready\n")
    }
}

impl axum::serve::Listener for Listener {
    type Io = Connection;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Connection, SocketAddr) {
        let connection = self.next().await;
        let peer = connection.peer();
        (connection, peer)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok(self.address())
    }
}
