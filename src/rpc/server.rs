//! Serves a role's gRPC services, with health and reflection.

use std::convert::Infallible;
use std::sync::Arc;

use futures_util::{Stream, StreamExt};
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;
use tonic::transport::Server;
use tonic::transport::server::Connected;
use tonic_health::ServingStatus;

use super::admin::AdminService;
use super::federation::FederationService;
use super::gate::{self, Gate};
use super::handoff::ShardService;
use super::ingest::IngestService;
use super::proto::{admin_server, federation_server, ingest_server, query_server, shard_server};
use super::questions::{QueryService, add_parts};
use super::{KEEPALIVE, MAX_STREAMS};
use crate::base::refusals::Refusals;
use crate::federation::children::Children;
use crate::leaf::source::Pushed;
use crate::net::{Caller, Secured};
use crate::query::Desk;
use crate::query::recharge::MAX_MAP_BYTES;

const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

const MAX_ADS_BYTES: usize = 4 << 20;
/// Above the largest summary, and above the largest ad in a reply.
const MAX_CHILD_BYTES: usize = 3 << 20;
const MAX_IMPORT_BYTES: usize = 64 << 20;
const MAX_QUESTION_BYTES: usize = (256 << 10) + MAX_MAP_BYTES;

/// How much of one stream may wait here, unread.
const STREAM_WINDOW: u32 = 128 << 10;
/// Even with every answer of a child held up, there is room for its reports.
const CONNECTION_WINDOW: u32 = MAX_STREAMS * STREAM_WINDOW;

/// What a process serves besides queries.
pub enum ServerRole {
    Leaf(String, Arc<Pushed>),
    /// It hears from its peers as a supercollector would, so that it can answer for the whole pool.
    Shard(Arc<Pushed>, Arc<Children>, ShardService),
    Supercollector(Arc<Children>),
}

impl Connected for Secured<Caller> {
    type ConnectInfo = Caller;

    fn connect_info(&self) -> Caller {
        self.caller.clone()
    }
}

pub async fn serve(
    connections: impl Stream<Item = Secured<Caller>>,
    role: ServerRole,
    desk: Desk,
    refusals: Refusals,
    stopping: CancellationToken,
) -> anyhow::Result<()> {
    let own_pool = match &role {
        ServerRole::Leaf(pool, _) | ServerRole::Shard(.., ShardService { pool, .. }) => Some(pool.as_str().into()),
        ServerRole::Supercollector(_) => None,
    };
    let gate = Gate { own_pool, desk: desk.clone(), refusals };
    let query = query_server::QueryServer::new(QueryService(desk.clone()));
    let mut routes = Routes::new(query.max_decoding_message_size(MAX_QUESTION_BYTES));
    let mut services = Vec::new();
    if let ServerRole::Leaf(_, source) | ServerRole::Shard(source, ..) = &role {
        let ingest = IngestService { source: source.clone(), gate: gate.clone(), stopping: stopping.clone() };
        routes = routes.add_service(ingest_server::IngestServer::new(ingest).max_decoding_message_size(MAX_ADS_BYTES));
        services.push(ingest_server::SERVICE_NAME);
    }
    if let ServerRole::Supercollector(children) | ServerRole::Shard(_, children, _) = &role {
        let service = FederationService {
            children: children.clone(),
            awaited: Default::default(),
            gate: gate.clone(),
            stopping: stopping.clone(),
        };
        let federation = federation_server::FederationServer::new(service);
        routes = routes.add_service(federation.max_decoding_message_size(MAX_CHILD_BYTES));
        let admin = admin_server::AdminServer::new(AdminService { children: children.clone(), desk });
        let (all, name) = match role {
            ServerRole::Shard(.., shard) => {
                (routes.add_service(shard_server::ShardServer::new(shard)), shard_server::SERVICE_NAME)
            }
            _ => (routes.add_service(admin.max_decoding_message_size(MAX_IMPORT_BYTES)), admin_server::SERVICE_NAME),
        };
        routes = all;
        services.extend([federation_server::SERVICE_NAME, name]);
    }
    services.extend([query_server::SERVICE_NAME, tonic_health::pb::health_server::SERVICE_NAME]);

    let reflection = || {
        let builder = tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET);
        services.iter().fold(builder, |builder, name| builder.with_service_name(*name))
    };
    let (health, health_service) = tonic_health::server::health_reporter();
    let routes = routes
        .add_service(health_service)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?)
        .into_axum_router()
        .layer(axum::middleware::map_response(add_parts))
        .layer(axum::middleware::from_fn_with_state(gate, gate::guard));
    let announce = async |status| {
        for name in services.iter().chain(&[""]) {
            health.set_service_status(*name, status).await;
        }
    };
    announce(ServingStatus::Serving).await;

    let stopped = async {
        stopping.cancelled().await;
        announce(ServingStatus::NotServing).await;
    };
    Server::builder()
        .http2_keepalive_interval(Some(KEEPALIVE))
        .http2_keepalive_timeout(Some(KEEPALIVE))
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_concurrent_streams(MAX_STREAMS)
        // Every reply that we cut short may count as one.
        .http2_max_local_error_reset_streams(None)
        .add_routes(routes.into())
        .serve_with_incoming_shutdown(connections.map(Ok::<_, Infallible>), stopped)
        .await?;
    Ok(())
}
