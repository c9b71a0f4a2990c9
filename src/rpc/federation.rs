//! The service by which children attach to a supercollector's table of pools.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::{Code, Request, Response, Status, Streaming};

use super::convert::{cut, millis};
use super::downlink::{Awaited, ChildStream, Reply};
use super::gate::Gate;
use super::proto::{
    self, AttachRequest, AttachResponse, Pace, ReplyRequest, ReplyResponse, attach_request, attach_response,
    federation_server,
};
use super::{HEARTBEAT_RANGE, MAX_STREAMS, QUESTION_HEADER};
use crate::base::refusals::Reason;
use crate::federation::children::Children;
use crate::federation::{Inflow, LeafReport, Refusal, Route};
use crate::net::Caller;
use crate::query::check_pool_name;

#[derive(Clone)]
pub struct FederationService {
    pub children: Arc<Children>,
    pub awaited: Awaited,
    pub gate: Gate,
    pub stopping: CancellationToken,
}

#[tonic::async_trait]
impl federation_server::Federation for FederationService {
    type AttachStream = ReceiverStream<Result<AttachResponse, Status>>;

    async fn attach(&self, request: Request<Streaming<AttachRequest>>) -> Result<Response<Self::AttachStream>, Status> {
        let caller = super::caller(&request).ok_or_else(|| Status::internal("no caller"))?.clone();
        let (down, queued) = mpsc::channel(MAX_STREAMS as usize);
        let stream = ChildStream { down, awaited: self.awaited.clone() };
        let route = self.children.attach(Arc::new(stream.clone()));
        let child = Child { service: self.clone(), caller, route, inflow: Inflow::new(Instant::now()), stream };
        tokio::spawn(child.serve(request.into_inner()));
        Ok(Response::new(ReceiverStream::new(queued)))
    }

    async fn reply(&self, request: Request<Streaming<ReplyRequest>>) -> Result<Response<ReplyResponse>, Status> {
        let id = request.metadata().get(QUESTION_HEADER).and_then(|id| id.to_str().ok()?.parse().ok());
        if let Some(asker) = id.and_then(|id: u64| self.awaited.lock().remove(&id)) {
            let (wanted, unwanted) = oneshot::channel();
            // If the asker has gone, so has `wanted`, and the call ends at once.
            drop(asker.send(Reply { messages: request.into_inner(), _wanted: wanted }));
            self.stopping.run_until_cancelled(unwanted).await;
        }
        Ok(Response::new(ReplyResponse {}))
    }
}

/// One open stream.
struct Child {
    service: FederationService,
    caller: Caller,
    route: Route,
    inflow: Inflow,
    stream: ChildStream,
}

impl Child {
    async fn serve(self, requests: Streaming<AttachRequest>) {
        let (_hold, children) = (self.caller.hold(), &self.service.children);
        let outcome = tokio::select! {
            biased;
            () = self.service.stopping.cancelled() => Ok(()),
            never = self.set_pace() => match never {},
            outcome = self.listen(requests) => outcome,
        };
        children.detach(self.route);
        if let Err(refusal) = outcome {
            let _ = self.stream.down.try_send(Err(refusal));
        }
    }

    /// A child that has left, or does not read, is noticed by its connection.
    fn tell(&self, kind: attach_response::Kind) {
        let _ = self.stream.down.try_send(Ok(AttachResponse { kind: Some(kind) }));
    }

    async fn set_pace(&self) -> Infallible {
        let mut wishes = self.service.children.heartbeat_changes();
        loop {
            let (heartbeat, clock) = (self.service.children.heartbeat(), self.inflow.clock(Instant::now()));
            self.tell(attach_response::Kind::Pace(Pace { heartbeat_ms: millis(heartbeat), clock_ms: millis(clock) }));
            let _ =
                tokio::time::timeout(heartbeat.clamp(HEARTBEAT_RANGE[0], HEARTBEAT_RANGE[1]), wishes.changed()).await;
        }
    }

    /// Returns when the child has left, or with the reason to send it away.
    async fn listen(&self, mut requests: Streaming<AttachRequest>) -> Result<(), Status> {
        let mut pools = foldhash::HashSet::default();
        loop {
            let AttachRequest { kind, parent_clock_ms } = match requests.message().await {
                Ok(Some(request)) => request,
                Err(too_large) if too_large.code() == Code::OutOfRange => {
                    self.service.gate.note_if_too_large(&too_large);
                    return Err(too_large);
                }
                Ok(None) | Err(_) => return Ok(()),
            };
            // A heartbeat is never a pool's first word.
            let may_be_new = !matches!(&kind, Some(attach_request::Kind::Report(report)) if report.summary.is_none());
            let (pool, instance, is_relayed, outcome) = match kind {
                Some(attach_request::Kind::Report(report)) => (
                    cut(report.pool.clone()),
                    report.instance,
                    !report.via.is_empty(),
                    self.take(report, parent_clock_ms),
                ),
                Some(attach_request::Kind::ExpectedPool(pool)) => (cut(pool.clone()), 0, true, self.expect(&pool)),
                // The report before them has had its answer, and the pool's figures do not depend on them.
                Some(attach_request::Kind::Metrics(metrics)) => {
                    let whom = format!("pool {} at {}", cut(metrics.pool.clone()), self.caller.address);
                    if let Err((reason, status)) = self.take_metrics(metrics) {
                        self.service.gate.refusals.note(reason, Some(whom), status.message());
                    }
                    continue;
                }
                None => continue,
            };
            if outcome.is_ok() && may_be_new && !pools.contains(&pool) {
                pools.insert(pool.clone());
                tracing::info!(by = self.caller.name(), from = %self.caller.address, pool, "a pool is reported");
            }
            if let Err((reason, status)) = outcome {
                let whom = format!("pool {pool} at {}", self.caller.address);
                self.service.gate.refusals.note(reason, Some(whom), status.message());
                if !is_relayed {
                    return Err(status);
                }
                self.tell(attach_response::Kind::Refusal(proto::Refusal {
                    pool,
                    instance,
                    cause: status.message().into(),
                }));
            }
        }
    }

    fn take(&self, report: proto::Report, stamp: Option<u64>) -> Result<(), (Reason, Status)> {
        self.check_right_to(&report.pool)?;
        if report.summary.as_ref().is_some_and(|summary| super::convert::edition_of(summary) == 0) {
            let advice = "the leaf, or a relay on its way, is of version 0.1, which is no longer taken; upgrade it";
            return Err((Reason::Summary, Status::failed_precondition(advice)));
        }
        let report = LeafReport::try_from(report).map_err(senseless)?;
        let now = Instant::now();
        let report = self.inflow.arrived(report, stamp.map(Duration::from_millis), now);
        self.service.children.change(|table| table.receive(report, self.route, now)).map_err(refused)
    }

    fn take_metrics(&self, sent: proto::AdMetrics) -> Result<(), (Reason, Status)> {
        self.check_right_to(&sent.pool)?;
        let (pool, instance) = (sent.pool.clone(), sent.instance);
        let metrics = sent.try_into().map_err(senseless)?;
        self.service.children.change(|table| table.receive_metrics(&pool, instance, metrics));
        Ok(())
    }

    fn expect(&self, pool: &str) -> Result<(), (Reason, Status)> {
        self.check_right_to(pool)?;
        self.service.children.change(|table| table.expect(pool)).map_err(refused)
    }

    fn check_right_to(&self, pool: &str) -> Result<(), (Reason, Status)> {
        check_pool_name(pool).map_err(senseless)?;
        let Some(identity) = self.caller.identity.as_ref().filter(|identity| !identity.may_report(pool)) else {
            return Ok(());
        };
        let message = format!("the certificate of {} may not speak for pool {pool}", identity.subject);
        Err((Reason::Rights, Status::permission_denied(message)))
    }
}

fn senseless(cause: String) -> (Reason, Status) {
    (Reason::Summary, Status::invalid_argument(cause))
}

fn refused(refusal: Refusal) -> (Reason, Status) {
    let (reason, code) = match refusal {
        Refusal::NoSummary => (Reason::Summary, Code::Aborted),
        Refusal::TooManyPools(_) => (Reason::Pools, Code::ResourceExhausted),
        Refusal::TooManyLeaves => (Reason::Leaves, Code::ResourceExhausted),
        Refusal::ShardCount { .. } | Refusal::OtherPool => (Reason::Shards, Code::FailedPrecondition),
        Refusal::Loop | Refusal::TooManyRelays => (Reason::Loop, Code::FailedPrecondition),
    };
    (reason, Status::new(code, refusal.to_string()))
}
