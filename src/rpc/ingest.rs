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
use crate::source::{Handed, Pushed, Sender};
use crate::store::AdKey;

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
        let responses = requests
            .into_inner()
            .inspect_err(move |status| gate.note_if_too_large(status))
            .map(move |request| request.map(|request| tokio::task::block_in_place(|| apply(request, &source))));
        Ok(Response::new(responses.take_until(self.stopping.clone().cancelled_owned()).boxed()))
    }
}

fn apply(request: PushRequest, source: &Pushed) -> PushResponse {
    let mut response = PushResponse::default();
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
