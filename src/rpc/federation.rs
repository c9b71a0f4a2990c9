//! The services of a supercollector's table of pools: children attach, and operators forget.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status, Streaming};

use super::children::{Children, Reply};
use super::convert::millis;
use super::proto::{
    AttachRequest, AttachResponse, ForgetPoolRequest, ForgetPoolResponse, ReplyRequest, ReplyResponse, Welcome,
    admin_server, attach_request, attach_response, federation_server,
};
use crate::federation::{Forgetting, Refusal, Report, Route};
use crate::query::{MAX_INQUIRIES, QueryError};

/// Messages on their way down to one child.
const DOWNLINK_QUEUE: usize = 2 * MAX_INQUIRIES;

#[derive(Clone)]
pub struct FederationService {
    pub children: Arc<Children>,
    pub stopping: CancellationToken,
}

#[tonic::async_trait]
impl federation_server::Federation for FederationService {
    type AttachStream = ReceiverStream<Result<AttachResponse, Status>>;

    async fn attach(&self, request: Request<Streaming<AttachRequest>>) -> Result<Response<Self::AttachStream>, Status> {
        let (hold, peer) = (super::hold(&request), super::caller(&request).map(|caller| caller.address.to_string()));
        let (down, queued) = mpsc::channel(DOWNLINK_QUEUE);
        let service = self.clone();
        tokio::spawn(async move {
            let (route, timing) = {
                let mut table = service.children.table.lock();
                (table.open(), table.timing())
            };
            let welcome = attach_response::Kind::Welcome(Welcome { heartbeat_ms: millis(timing.heartbeat()) });
            // A child that has left already is noticed when its stream is read.
            let _ = down.try_send(Ok(AttachResponse { kind: Some(welcome) }));
            service.children.downlinks.lock().insert(route, down.clone());
            let outcome = service.stopping.run_until_cancelled(service.listen(request.into_inner(), route)).await;
            drop(hold);
            service.children.table.lock().close(route);
            service.children.downlinks.lock().remove(&route);
            if let Some(Err(refusal)) = outcome {
                tracing::warn!(peer, cause = refusal.message(), "refused a report");
                let _ = down.try_send(Err(refusal));
            }
        });
        Ok(Response::new(ReceiverStream::new(queued)))
    }

    async fn reply(&self, request: Request<Streaming<ReplyRequest>>) -> Result<Response<ReplyResponse>, Status> {
        let mut messages = request.into_inner();
        let first = messages.message().await?;
        let (wanted, unwanted) = oneshot::channel();
        // If the asker has gone, so has `wanted`, and the call ends at once.
        let asker = first.and_then(|first| self.children.awaited.lock().remove(&first.id));
        let reply = Reply { messages, _wanted: wanted };
        match asker {
            Some(asker) => drop(asker.send(reply)),
            None => drop(reply),
        }
        self.stopping.run_until_cancelled(unwanted).await;
        Ok(Response::new(ReplyResponse {}))
    }
}

impl FederationService {
    /// Returns when the child has left, or with the reason to send it away.
    async fn listen(&self, mut requests: Streaming<AttachRequest>, route: Route) -> Result<(), Status> {
        loop {
            let request = match requests.message().await {
                Ok(Some(request)) => request,
                Err(too_large) if too_large.code() == tonic::Code::OutOfRange => return Err(too_large),
                Ok(None) | Err(_) => return Ok(()),
            };
            if let Some(attach_request::Kind::Report(report)) = request.kind {
                let report = Report::try_from(report).map_err(Status::invalid_argument)?;
                self.children.table.lock().receive(report, route, Instant::now()).map_err(|refusal| match refusal {
                    Refusal::NoSummary => Status::aborted(refusal.to_string()),
                    _ => Status::resource_exhausted(refusal.to_string()),
                })?;
            }
        }
    }
}

#[tonic::async_trait]
impl admin_server::Admin for FederationService {
    async fn forget_pool(&self, request: Request<ForgetPoolRequest>) -> Result<Response<ForgetPoolResponse>, Status> {
        let pool = request.into_inner().pool;
        let outcome = self.children.table.lock().forget(&pool, Instant::now());
        match outcome {
            Forgetting::Forgotten { expected } => {
                tracing::info!(pool, "forgot a pool");
                Ok(Response::new(ForgetPoolResponse { expected }))
            }
            Forgetting::Unknown => Err(QueryError::UnknownPool(pool).into()),
            Forgetting::StillReporting => {
                Err(Status::failed_precondition(format!("pool {pool:?} still reports; stop its leaf first")))
            }
        }
    }
}
