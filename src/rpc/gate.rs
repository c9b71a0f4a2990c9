//! What every gRPC call passes before its message is read: the caller's rights, and a limit on open calls.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use http_body_util::BodyExt;
use tokio::sync::OwnedSemaphorePermit;
use tonic::{Code, Status};
use tonic_health::pb::health_server;

use super::proto::{admin_server, federation_server, ingest_server, query_server, shard_server};
use crate::base::os::HOW_TO_BE_TRUSTED;
use crate::base::refusals::{Reason, Refusals};
use crate::net::trust::Identity;
use crate::net::{Caller, MAX_CALLS, MAX_PER_CERTIFICATE};
use crate::query::{CLOSED, Desk};

#[derive(Clone)]
pub struct Gate {
    /// None at a supercollector.
    pub own_pool: Option<Arc<str>>,
    pub desk: Desk,
    pub refusals: Refusals,
}

impl Gate {
    fn refusal_of_certificate(&self, service: &str, identity: &Identity) -> Option<String> {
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
        let subject = &identity.subject;
        (!allowed).then(|| format!("the certificate of {subject} does not allow this; it takes {wanted} certificate"))
    }

    /// For another account of this host, on a port without certificates.
    fn refusal_of_outsider(&self, service: &str, caller: &Caller) -> Option<String> {
        let is_reading = service == query_server::SERVICE_NAME || service.starts_with("grpc.");
        let cause = match service {
            health_server::SERVICE_NAME => return None,
            _ if is_reading && self.desk.is_closed() => format!("may not read here, since {CLOSED}"),
            _ if is_reading => return None,
            _ => "may not change or copy what this server keeps".into(),
        };
        Some(format!("{} {cause}; {HOW_TO_BE_TRUSTED}", caller.name()))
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
    let Some(caller) = request.extensions().get::<Caller>().cloned() else {
        return Status::internal("no caller").into_http();
    };
    let path = request.uri().path().to_owned();
    let (service, method) = path.trim_start_matches('/').split_once('/').unwrap_or_default();
    let is_outsider = caller.identity.is_none() && !caller.is_trusted().await;
    let refusal = || match &caller.identity {
        Some(identity) => gate.refusal_of_certificate(service, identity).map(|cause| (Reason::Rights, cause)),
        None if is_outsider => gate.refusal_of_outsider(service, &caller).map(|cause| (Reason::Account, cause)),
        None => None,
    };
    if let Some((reason, cause)) = refusal() {
        return gate.refuse(&caller, reason, Status::permission_denied(cause));
    }
    // A reply lives only as long as we want it, and a relay has one open for each of its pools.
    if (service, method) == (federation_server::SERVICE_NAME, "Reply") {
        return next.run(request).await;
    }
    let turn = match take_turn(&caller) {
        Ok(turn) => turn,
        Err(cause) => return gate.refuse(&caller, Reason::Calls, Status::resource_exhausted(cause)),
    };
    let response = next.run(request).await;
    // A closed pool may have joined meanwhile.
    if let Some((reason, cause)) = refusal() {
        return gate.refuse(&caller, reason, Status::permission_denied(cause));
    }
    Status::from_header_map(response.headers()).inspect(|status| gate.note_if_too_large(status));
    response.map(|body| {
        Body::new(body.map_frame(move |frame| {
            let _ = &turn;
            frame
        }))
    })
}

/// The permits of the connection and of its certificate.
fn take_turn(caller: &Caller) -> Result<(OwnedSemaphorePermit, Option<OwnedSemaphorePermit>), String> {
    let of_connection = caller.calls.clone().try_acquire_owned();
    let of_certificate = caller.admission.as_ref().map(|own| own.calls.clone().try_acquire_owned()).transpose();
    Ok((
        of_connection.map_err(|_| format!("the connection is at its limit of {MAX_CALLS} open calls"))?,
        of_certificate.map_err(|_| format!("the certificate is at its limit of {MAX_PER_CERTIFICATE} open calls"))?,
    ))
}
