//! `/metrics`. Pools' series are made from one snapshot for each scrape, so that what is gone leaves nothing behind.
//! They are written as they are read, since a large federation has millions.

mod family;
mod of_ads;
mod overall;
mod pools;
mod usage;
mod work;

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use prometheus::{IntCounter, IntGauge, IntGaugeVec, Opts, Registry, TEXT_FORMAT, TextEncoder};

use super::Site;
use crate::query::{Archive, PoolView};

/// The metrics that every process has.
pub fn process_registry(role: &str) -> prometheus::Result<Registry> {
    let registry = Registry::new();
    let build = Opts::new("supercollector_build_info", "Always 1; the labels say which build this is.")
        .const_label("version", crate::VERSION)
        .const_label("revision", env!("REVISION"))
        .const_label("rustversion", env!("RUST_VERSION"));
    let role = Opts::new("supercollector_info", "Always 1; the label tells a leaf from a supercollector.")
        .const_label("role", role);
    for constant in [build, role] {
        let constant = IntGauge::with_opts(constant)?;
        constant.set(1);
        registry.register(Box::new(constant))?;
    }
    crate::base::os::register_process_metrics(&registry)?;
    Ok(registry)
}

pub async fn scrape(State(site): State<Site>) -> Response {
    let views: Arc<[_]> = site.desk.views().into();
    let own = match without_pool_label(&site, &views) {
        Ok(own) => own,
        Err(error) => return (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    };
    let (counters, mut families) = (site.desk.archive().map(Archive::counters).unwrap_or_default(), pools::families());
    let counters = Arc::new(counters);
    families.extend(work::families(&counters));
    families.extend(usage::families(counters, site.user_metrics));
    families.push(of_ads::refused());
    families.sort_by(|a, b| a.name.cmp(&b.name));
    let chunks = family::chunks(families.into_iter().chain(of_ads::families(views.clone())), views);
    let body = stream::iter(chunks.chain([own])).then(async |chunk| {
        tokio::task::yield_now().await;
        Ok::<_, Infallible>(chunk)
    });
    ([(header::CONTENT_TYPE, TEXT_FORMAT)], Body::from_stream(body)).into_response()
}

fn without_pool_label(site: &Site, pools: &[PoolView]) -> prometheus::Result<String> {
    let registry = Registry::new_custom(Some("supercollector".into()), None)?;
    if site.keeps_history {
        overall::register(&registry, pools)?;
    }
    for (name, help, value) in [
        ("connections", "Open inbound connections.", site.budget.in_use() as i64),
        ("connections_limit", "The most inbound connections at one time.", site.budget.limit() as i64),
    ] {
        let gauge = IntGauge::new(name, help)?;
        gauge.set(value);
        registry.register(Box::new(gauge))?;
    }
    for (name, help, count) in [
        ("connection_evictions_total", "Quiet connections closed to make room.", &site.budget.evictions),
        ("connection_waits_total", "Times that a newcomer had to wait for room.", &site.budget.waits),
    ] {
        let counter = IntCounter::new(name, help)?;
        counter.inc_by(count.load(Ordering::Relaxed));
        registry.register(Box::new(counter))?;
    }
    let expiries = Opts::new("certificate_expiry_timestamp_seconds", "When a certificate in force expires.");
    let expiries = IntGaugeVec::new(expiries, &["certificate"])?;
    for (certificate, expiry) in site.credentials.in_force().expiries() {
        expiries.with_label_values(&[certificate]).set(expiry);
    }
    registry.register(Box::new(expiries))?;
    TextEncoder::new().encode_to_string(&[registry.gather(), site.registry.gather()].concat())
}
