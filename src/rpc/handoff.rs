//! Carries the parcels that one shard hands to another.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status, Streaming};

use super::convert::millis;
use super::proto::hand_request::{self, handed};
use super::proto::{self, HandRequest, HandResponse, shard_client, shard_server};
use super::{Recipient, Reconnection, connect_and_tell_route, root_cause};
use crate::classad::{AdText, Syntax, parse};
use crate::leaf::source::handoff::{Giver, Parcel, PollPart, Taker};
use crate::leaf::source::{Handed, Outbox, Pushed};
use crate::leaf::store::AdKey;
use crate::net::ServerAddress;
use crate::net::trust::Credentials;

/// Changes wait this long for company.
const BATCH_WINDOW: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct ShardService {
    pub pool: String,
    pub source: Arc<Pushed>,
    pub credentials: Credentials,
    pub stopping: CancellationToken,
}

#[tonic::async_trait]
impl shard_server::Shard for ShardService {
    type HandStream = BoxStream<'static, Result<HandResponse, Status>>;

    async fn hand(&self, request: Request<Streaming<HandRequest>>) -> Result<Response<Self::HandStream>, Status> {
        let (service, hold, mut taker) = (self.clone(), super::hold(&request), Taker::new(self.source.clone()));
        let responses =
            request.into_inner().map(move |request| tokio::task::block_in_place(|| service.take(request?, &mut taker)));
        Ok(Response::new(super::holding(hold, responses).take_until(self.stopping.clone().cancelled_owned()).boxed()))
    }
}

impl ShardService {
    fn take(&self, request: HandRequest, taker: &mut Taker) -> Result<HandResponse, Status> {
        let (own, meant) = (self.source.intake.router.own, (request.receiver, request.shard_count));
        let is_for_us = request.pool == self.pool && meant == (own.index, own.count);
        if is_for_us && taker.take(request.sender, unpack(request), Instant::now()) {
            return Ok(HandResponse {});
        }
        Err(Status::failed_precondition(format!(
            "it is shard {own} of pool {}, not {}/{}; give all shards the same --pool, N and --shard-peers",
            self.pool, meant.0, meant.1
        )))
    }

    /// Hands `peer` its ads until dropped, reconnecting for ever.
    pub async fn supply(self, peer: u32, address: ServerAddress, is_closed: impl Fn() -> bool) {
        let router = &self.source.intake.router;
        let Some(outbox) = router.peer(peer).map(|peer| &peer.outbox) else { return };
        let (mut reconnection, mut giver) = (Reconnection::default(), Giver::new(router.source_count));
        loop {
            let mut connected = None;
            let Err(status) = self.keep_supplying(peer, &address, outbox, &mut giver, &mut connected, &is_closed).await;
            let cause = root_cause(&status);
            if reconnection.is_news(connected, &cause) {
                tracing::warn!(peer = %address, cause, "cannot hand ads to a shard; they wait, and we will keep trying");
            }
            giver.fail(outbox, cause, Instant::now());
            self.source.intake.changed.notify_one();
            reconnection.pause().await;
        }
    }

    async fn keep_supplying(
        &self,
        peer: u32,
        address: &ServerAddress,
        outbox: &Outbox,
        giver: &mut Giver,
        connected: &mut Option<Instant>,
        is_closed: &impl Fn() -> bool,
    ) -> Result<Infallible, Status> {
        let closed = || Status::unavailable("it closed the stream");
        let (channel, route) = connect_and_tell_route(address, &self.credentials).await?;
        let (requests, queued) = mpsc::channel(1);
        let mut responses =
            shard_client::ShardClient::new(channel).hand(ReceiverStream::new(queued)).await?.into_inner();
        let recipient = Recipient::at(route).await;
        loop {
            let parcel = giver.next(outbox, Instant::now());
            recipient.check_may_read(is_closed())?;
            // If the stream is broken, reading it says why.
            let _ = requests.send(self.pack(peer, parcel)).await;
            responses.message().await?.ok_or_else(closed)?;
            connected.get_or_insert_with(Instant::now);
            if giver.confirm(outbox) {
                tokio::select! {
                    () = outbox.filled.notified() => tokio::time::sleep(BATCH_WINDOW).await,
                    ended = responses.message() => return Err(ended.err().unwrap_or_else(closed)),
                }
            }
        }
    }

    fn pack(&self, peer: u32, Parcel { changes, poll, caught_up, source_count }: Parcel) -> HandRequest {
        let own = self.source.intake.router.own;
        let part = |PollPart { source, ads, is_last }| hand_request::PollPart {
            source: source.into(),
            ads: ads.into_iter().map(|attributes| proto::Ad { attributes }).collect(),
            last: is_last,
        };
        HandRequest {
            pool: self.pool.clone(),
            shard_count: own.count,
            sender: own.index,
            receiver: peer,
            changes: changes.iter().map(encode).collect(),
            poll: poll.map(part),
            caught_up,
            source_count: source_count as u32,
        }
    }
}

fn unpack(request: HandRequest) -> Parcel {
    let change = |hand_request::Handed { kind, age_ms }| Some((decode(kind?)?, Duration::from_millis(age_ms)));
    let part = |hand_request::PollPart { source, ads, last }| {
        let ads = ads.into_iter().map(|ad| ad.attributes).collect();
        Some(PollPart { source: source.try_into().ok()?, ads, is_last: last })
    };
    Parcel {
        changes: request.changes.into_iter().filter_map(change).collect(),
        poll: request.poll.and_then(part),
        caught_up: request.caught_up,
        source_count: request.source_count as usize,
    }
}

fn encode((change, waited): &(Handed, Duration)) -> hand_request::Handed {
    let kind = match change {
        Handed::Update(ad) => handed::Kind::Update(ad.into()),
        Handed::Merge(ad) => handed::Kind::Merge(ad.into()),
        Handed::Invalidate(key) => handed::Kind::Invalidate(key.into()),
        Handed::InvalidateWhere(my_type, condition) => handed::Kind::InvalidateWhere(handed::Condition {
            my_type: my_type.clone(),
            requirements: condition.to_text(Syntax::Old).into(),
        }),
    };
    hand_request::Handed { kind: Some(kind), age_ms: millis(*waited) }
}

/// The sender has held these to the same limits, so nothing that a shard sends is lost here.
fn decode(kind: handed::Kind) -> Option<Handed> {
    Some(match kind {
        handed::Kind::Update(ad) => Handed::Update(AdText::from_lines(ad.attributes).ok()?),
        handed::Kind::Merge(ad) => Handed::Merge(AdText::from_lines(ad.attributes).ok()?),
        handed::Kind::Invalidate(key) => Handed::Invalidate(AdKey::new(&key.my_type, &key.name, &key.scope)),
        handed::Kind::InvalidateWhere(condition) => {
            Handed::InvalidateWhere(condition.my_type, parse(&condition.requirements, Syntax::Old).ok()?)
        }
    })
}
