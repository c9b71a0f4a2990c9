//! The gRPC services, the uplink and the client. prost's types stop here.

mod admin;
pub mod client;
mod convert;
mod downlink;
mod federation;
mod gate;
pub(crate) mod handoff;
mod ingest;
pub(crate) mod questions;
mod recipient;
mod reconnection;
pub(crate) mod server;
pub(crate) mod stored;
pub(crate) mod uplink;

use std::error::Error;
use std::io;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use hyper_util::rt::TokioIo;
use tokio::sync::watch;
use tonic::Status;
use tonic::transport::{Channel, Endpoint};

use self::recipient::Recipient;
use self::reconnection::Reconnection;
use crate::net::trust::Credentials;
use crate::net::{Caller, Hold, PlainRoute, ServerAddress, dial};

pub mod proto {
    #![allow(clippy::large_enum_variant)]
    tonic::include_proto!("supercollector.v1");
}

/// Both ends ping a quiet connection this often, and give it up after as long without a reply.
const KEEPALIVE: Duration = Duration::from_secs(15);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Calls on one connection, replies included. A relay has a reply open for each pool in a listing.
const MAX_STREAMS: u32 = 16_000;
const HEARTBEAT_RANGE: [Duration; 2] = [Duration::from_millis(20), Duration::from_secs(600)];
const QUESTION_HEADER: &str = "question";

async fn connect(server: &ServerAddress, credentials: &Credentials) -> Result<Channel, Status> {
    connect_and_tell_route(server, credentials).await.map(|(channel, _)| channel)
}

async fn connect_and_tell_route(
    server: &ServerAddress,
    credentials: &Credentials,
) -> Result<(Channel, Option<PlainRoute>), Status> {
    let (address, credentials, (routes, route)) = (server.clone(), credentials.clone(), watch::channel(None));
    let connector = tower::service_fn(move |_| {
        let (address, credentials, routes) = (address.clone(), credentials.clone(), routes.clone());
        async move {
            let connection = dial(&address, &credentials).await?;
            routes.send_replace(connection.caller);
            io::Result::Ok(TokioIo::new(connection))
        }
    });
    let connecting = async {
        Endpoint::from_shared(format!("http://{server}"))?
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(KEEPALIVE)
            .keep_alive_timeout(KEEPALIVE)
            .keep_alive_while_idle(true)
            .connect_with_connector(connector)
            .await
    };
    let channel = connecting.await.map_err(|error| Status::unavailable(root_cause(&error)))?;
    Ok((channel, *route.borrow()))
}

fn caller<T>(request: &tonic::Request<T>) -> Option<&Caller> {
    request.extensions().get()
}

/// For the log.
fn who<T>(request: &tonic::Request<T>) -> String {
    caller(request).map(Caller::name).unwrap_or_default()
}

/// For calls that may be quiet for long and must not be cut to make room.
fn hold<T>(request: &tonic::Request<T>) -> Option<Hold> {
    caller(request).map(Caller::hold)
}

/// Keeps the hold for as long as a call streams.
fn holding<S: Stream>(hold: Option<Hold>, messages: S) -> impl Stream<Item = S::Item> {
    messages.inspect(move |_| _ = &hold)
}

/// The innermost cause says the most: the outer ones read "transport error".
fn root_cause(error: &(dyn Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
    root.downcast_ref::<Status>().map_or_else(|| root.to_string(), |status| status.message().to_owned())
}
