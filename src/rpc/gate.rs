//! What every gRPC call passes before its message is read: the caller's rights, and a limit on open calls.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use http_body_util::BodyExt;
use tonic::{Code, Status};

use super::proto::{admin_server, federation_server, ingest_server, query_server, shard_server};
use crate::net::{Caller, MAX_CALLS};
use crate::refusals::{Reason, Refusals};
use crate::trust::Identity;

#[derive(Clone)]
pub struct Gate {
    /// None at a supercollector.
    pub own_pool: Option<Arc<str>>,
    pub refusals: Refusals,
}

impl Gate {
    /// Whose certificate the service takes, if this one will not do.
    fn wanted(&self, service: &str, identity: &Identity) -> Option<&'static str> {
        let is_own_pool = self.own_pool.as_ref().is_some_and(|pool| identity.is_pool(pool));
        let (allowed, wanted) = match service {
            query_server::SERVICE_NAME => (identity.may_read() || is_own_pool, "a reader's or an operator's"),
            admin_server::SERVICE_NAME => (identity.is_operator(), "an operator's"),
            federation_server::SERVICE_NAME if self.own_pool.is_none() => {
                (identity.may_report_any(), "a pool's or a relay's")
            }
            federation_server::SERVICE_NAME | ingest_server::SERVICE_NAME | shard_server::SERVICE_NAME => {
                (is_own_pool, "the pool's own")
            }
            _ => (service.starts_with("grpc."), "a newer server, not another"),
        };
        (!allowed).then_some(wanted)
    }

    fn refuse(&self, caller: &Caller, reason: Reason, status: Status) -> Response {
        self.refusals.note(reason, Some(caller.address.to_string()), status.message());
        status.into_http()
    }

    /// For an error in reading a caller's message.
    pub fn note_if_too_large(&self, status: &Status) {
        if status.code() == Code::OutOfRange {
            self.refusals.note(Reason::MessageSize, None, status.message());
        }
    }
}

pub async fn guard(State(gate): State<Gate>, request: Request, next: Next) -> Response {
    let Some(caller) = request.extensions().get::<Caller>() else { return Status::internal("no caller").into_http() };
    let (service, method) = request.uri().path().trim_start_matches('/').split_once('/').unwrap_or_default();
    if let Some(identity) = &caller.identity
        && let Some(wanted) = gate.wanted(service, identity)
    {
        let message =
            format!("the certificate of {} does not allow this; it takes {wanted} certificate", identity.subject);
        return gate.refuse(caller, Reason::Rights, Status::permission_denied(message));
    }
    // A reply lives only as long as we want it, and a relay has one open for each of its pools.
    if (service, method) == (federation_server::SERVICE_NAME, "Reply") {
        return next.run(request).await;
    }
    let Ok(turn) = caller.calls.clone().try_acquire_owned() else {
        let message = format!("the connection is at its limit of {MAX_CALLS} open calls");
        return gate.refuse(caller, Reason::Calls, Status::resource_exhausted(message));
    };
    let response = next.run(request).await;
    Status::from_header_map(response.headers()).inspect(|status| gate.note_if_too_large(status));
    response.map(|body| {
        Body::new(body.map_frame(move |frame| {
            let _ = &turn;
            frame
        }))
    })
}
