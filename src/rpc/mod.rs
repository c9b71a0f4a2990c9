//! The gRPC services, the uplink and the client. prost's types stop here.

pub(crate) mod children;
pub mod client;
mod convert;
mod federation;
pub(crate) mod handoff;
mod ingest;
mod query;
mod reconnection;
pub(crate) mod server;
pub(crate) mod uplink;

use std::error::Error;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use tonic::transport::{Channel, Endpoint};

use self::reconnection::Reconnection;
use crate::net::{Caller, Hold, ServerAddress};

pub mod proto {
    #![allow(clippy::large_enum_variant)]
    tonic::include_proto!("supercollector.v1");
}

/// Both ends ping a quiet connection this often, and give it up after as long without a reply.
const KEEPALIVE: Duration = Duration::from_secs(15);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_REQUEST_BYTES: usize = 4 << 20;

async fn connect(server: &ServerAddress) -> Result<Channel, tonic::transport::Error> {
    Endpoint::from_shared(format!("http://{}", server.authority()))?
        .connect_timeout(CONNECT_TIMEOUT)
        .http2_keep_alive_interval(KEEPALIVE)
        .keep_alive_timeout(KEEPALIVE)
        .keep_alive_while_idle(true)
        .connect()
        .await
}

fn caller<T>(request: &tonic::Request<T>) -> Option<&Caller> {
    request.extensions().get()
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
    root.downcast_ref::<tonic::Status>().map_or_else(|| root.to_string(), |status| status.message().to_owned())
}
