//! The service that takes ads.

use std::sync::Arc;
use std::time::Instant;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status, Streaming};

use super::gate::Gate;
use super::proto::change::Kind;
use super::proto::push_response::Rejection;
use super::proto::{PushRequest, PushResponse, ingest_server};
use crate::classad::AdText;
use crate::leaf::source::{Handed, Pushed, Sender};
use crate::leaf::store::AdKey;

const MAX_REJECTIONS: usize = 10;

pub struct IngestService {
    pub source: Arc<Pushed>,
    pub gate: Gate,
    pub stopping: CancellationToken,
}

#[tonic::async_trait]
impl ingest_server::Ingest for IngestService {
    type PushStream = BoxStream<'static, Result<PushResponse, Status>>;

    /// A request is read only when the last has been answered, so there is no queue.
    async fn push(&self, requests: Request<Streaming<PushRequest>>) -> Result<Response<Self::PushStream>, Status> {
        super::caller(&requests).inspect(|caller| caller.mark_as_sender());
        let (source, gate) = (self.source.clone(), self.gate.clone());
        let mut log = SenderLog { by: super::who(&requests), updated: 0, invalidated: 0, has_spoken: false };
        let responses = requests
            .into_inner()
            .inspect_err(move |status| gate.note_if_too_large(status))
            .map_ok(move |request| tokio::task::block_in_place(|| apply(request, &source)))
            .inspect_ok(move |response| log.note(response));
        Ok(Response::new(responses.take_until(self.stopping.clone().cancelled_owned()).boxed()))
    }
}

/// Logs the first changes of a stream at once, and the rest when it ends.
struct SenderLog {
    by: String,
    updated: u64,
    invalidated: u64,
    has_spoken: bool,
}

impl SenderLog {
    fn note(&mut self, response: &PushResponse) {
        self.updated += u64::from(response.updated);
        self.invalidated += u64::from(response.invalidated);
        if !self.has_spoken {
            self.speak();
        }
    }

    fn speak(&mut self) {
        if self.updated + self.invalidated > 0 {
            tracing::info!(by = self.by, updated = self.updated, invalidated = self.invalidated, "ads were sent");
            (self.updated, self.invalidated, self.has_spoken) = (0, 0, true);
        }
    }
}

impl Drop for SenderLog {
    fn drop(&mut self) {
        self.speak();
    }
}

fn apply(request: PushRequest, source: &Pushed) -> PushResponse {
    let shards = u64::from(source.intake.router.own.count);
    let most_ads = source.intake.store.most_ads().map(|of_shard| of_shard.saturating_mul(shards));
    let mut response = PushResponse { most_ads, ..PushResponse::default() };
    let mut text = AdText::default();
    for (change, index) in request.changes.into_iter().zip(0..) {
        match change.kind {
            Some(Kind::Update(ad)) => match source.update(text.refill(&ad.attributes), Sender::Grpc, Instant::now()) {
                Ok(()) => response.updated += 1,
                Err(flaw) => {
                    response.rejected += 1;
                    let rejection = Rejection { index, reason: flaw.kind.as_str().into(), message: flaw.message };
                    response.rejections.extend((response.rejections.len() < MAX_REJECTIONS).then_some(rejection));
                }
            },
            Some(Kind::Invalidate(key)) => {
                let change = Handed::Invalidate(AdKey::new(&key.my_type, &key.name, &key.scope));
                response.invalidated += u32::from(source.apply(&change, Sender::Grpc, Instant::now()));
            }
            None => {}
        }
    }
    // A pusher may never say again what it was told had arrived, so it is saved at once.
    source.intake.store.log.wake();
    response
}
