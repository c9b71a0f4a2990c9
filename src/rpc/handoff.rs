//! Both ends of the stream over which one shard hands ads to another.

use std::collections::BTreeMap;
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
use super::proto::hand_request::{self, PollPart, handed};
use super::proto::{self, HandRequest, HandResponse, shard_client, shard_server};
use super::{Reconnection, connect, root_cause};
use crate::classad::{AdText, Syntax, parse};
use crate::net::ServerAddress;
use crate::source::{Handed, MAX_POLLED_SOURCES, Pushed, Sharding};
use crate::store::{AdKey, Poll, Record};
use crate::trust::Credentials;

const PART_BYTES: usize = 512 << 10;
/// Changes wait this long for company.
const BATCH_WINDOW: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct ShardService {
    pub pool: String,
    pub sharding: Arc<Sharding>,
    pub source: Arc<Pushed>,
    pub credentials: Credentials,
    pub stopping: CancellationToken,
}

#[tonic::async_trait]
impl shard_server::Shard for ShardService {
    type HandStream = BoxStream<'static, Result<HandResponse, Status>>;

    async fn hand(&self, request: Request<Streaming<HandRequest>>) -> Result<Response<Self::HandStream>, Status> {
        let (service, hold, mut inflow) = (self.clone(), super::hold(&request), Inflow::default());
        let responses = request
            .into_inner()
            .map(move |request| tokio::task::block_in_place(|| service.take(request?, &mut inflow)));
        Ok(Response::new(super::holding(hold, responses).take_until(self.stopping.clone().cancelled_owned()).boxed()))
    }
}

/// What is kept between the requests of one stream.
#[derive(Default)]
struct Inflow {
    unfinished: Option<Poll>,
    /// A slow request makes its changes seem later than they were, but one sender's must stay in order.
    last_arrival: Option<Instant>,
}

/// The store's number for a peer's source.
fn source_id(sender: u32, source: u32) -> u16 {
    ((sender + 1) * MAX_POLLED_SOURCES as u32 + source) as u16
}

impl ShardService {
    fn take(&self, request: HandRequest, inflow: &mut Inflow) -> Result<HandResponse, Status> {
        let (own, intake, now) = (self.sharding.own, &self.source.intake, Instant::now());
        if (&request.pool, request.receiver, request.shard_count) != (&self.pool, own.index, own.count)
            || request.sender >= own.count
        {
            return Err(Status::failed_precondition(format!(
                "it is shard {own} of pool {}, not {}/{}; give all shards the same --pool, N and --shard-peers",
                self.pool, request.receiver, request.shard_count
            )));
        }
        for hand_request::Handed { kind, age_ms } in request.changes {
            inflow.last_arrival = inflow.last_arrival.max(now.checked_sub(Duration::from_millis(age_ms)));
            if let Some(change) = kind.and_then(decode) {
                self.source.apply_late(&change, inflow.last_arrival.unwrap_or(now));
            }
        }
        if let Some(part) = request.poll.filter(|part| (part.source as usize) < MAX_POLLED_SOURCES) {
            self.take_poll(request.sender, part, inflow);
        }
        let is_retired = |&(sender, source): &(u32, u32)| sender == request.sender && source >= request.source_count;
        let retired: Vec<_> = self.sharding.held_polls.lock().extract_if(.., is_retired).collect();
        for (sender, source) in retired {
            intake.store.commit(source_id(sender, source), intake.store.begin_poll(0, now));
        }
        self.sharding.heard_from.lock().extend(request.caught_up.then_some(request.sender));
        intake.changed.notify_one();
        Ok(HandResponse {})
    }

    fn take_poll(&self, sender: u32, part: PollPart, inflow: &mut Inflow) {
        let store = &self.source.intake.store;
        // The sender has seen to the limit on the whole poll.
        let mut poll = inflow.unfinished.take().unwrap_or_else(|| store.begin_poll(usize::MAX, Instant::now()));
        let mut text = AdText::default();
        for ad in part.ads {
            if let Err(flaw) = text.refill(&ad.attributes).and_then(|text| store.stage(&mut poll, text)) {
                self.source.skip(&flaw);
            }
        }
        if part.last {
            store.commit(source_id(sender, part.source), poll);
            self.sharding.held_polls.lock().insert((sender, part.source));
        } else {
            inflow.unfinished = Some(poll);
        }
    }

    /// Hands `peer` its ads until dropped, reconnecting for ever.
    pub async fn supply(self, peer: u32, address: ServerAddress) {
        let (mut reconnection, mut unconfirmed) = (Reconnection::default(), Vec::new());
        loop {
            let mut connected = None;
            let Err(status) = self.keep_supplying(peer, &address, &mut unconfirmed, &mut connected).await;
            let cause = root_cause(&status);
            if reconnection.is_news(connected, &cause) {
                tracing::warn!(peer = %address, cause, "cannot hand ads to a shard; they wait, and we will keep trying");
            }
            self.sharding.outboxes[peer as usize].block(cause);
            self.source.intake.changed.notify_one();
            reconnection.pause().await;
        }
    }

    async fn keep_supplying(
        &self,
        peer: u32,
        address: &ServerAddress,
        unconfirmed: &mut Vec<(Handed, Instant)>,
        connected: &mut Option<Instant>,
    ) -> Result<Infallible, Status> {
        let (outbox, own) = (&self.sharding.outboxes[peer as usize], self.sharding.own);
        let channel = connect(address, &self.credentials).await?;
        let (requests, queued) = mpsc::channel(1);
        let responses = shard_client::ShardClient::new(channel).hand(ReceiverStream::new(queued)).await?.into_inner();
        let envelope = HandRequest {
            pool: self.pool.clone(),
            shard_count: own.count,
            sender: own.index,
            receiver: peer,
            source_count: self.sharding.source_count as u32,
            ..HandRequest::default()
        };
        let mut link = Link { requests, responses, envelope };
        let mut sent = BTreeMap::<u16, Arc<[Arc<Record>]>>::new();
        loop {
            let polls = outbox.polls.lock().clone();
            for (source, records) in polls {
                if sent.get(&source).is_none_or(|last| !Arc::ptr_eq(last, &records)) {
                    link.send_poll(source, &records).await?;
                    sent.insert(source, records);
                }
            }
            if unconfirmed.is_empty() {
                *unconfirmed = outbox.next_batch();
            }
            let (changes, caught_up) =
                (unconfirmed.iter().map(encode).collect(), sent.len() == self.sharding.source_count);
            link.send(HandRequest { changes, caught_up, ..link.envelope.clone() }).await?;
            connected.get_or_insert_with(Instant::now);
            if outbox.unblock() {
                self.source.intake.changed.notify_one();
            }
            if std::mem::take(unconfirmed).is_empty() {
                tokio::select! {
                    () = outbox.filled.notified() => tokio::time::sleep(BATCH_WINDOW).await,
                    ended = link.responses.message() => return Err(ended.err().unwrap_or_else(closed)),
                }
            }
        }
    }
}

struct Link {
    requests: mpsc::Sender<HandRequest>,
    responses: Streaming<HandResponse>,
    envelope: HandRequest,
}

fn closed() -> Status {
    Status::unavailable("it closed the stream")
}

impl Link {
    async fn send(&mut self, request: HandRequest) -> Result<(), Status> {
        // If the stream is broken, reading it says why.
        let _ = self.requests.send(request).await;
        self.responses.message().await?.map(drop).ok_or_else(closed)
    }

    async fn send_poll(&mut self, source: u16, mut records: &[Arc<Record>]) -> Result<(), Status> {
        loop {
            let (mut ads, mut bytes) = (Vec::new(), 0);
            while bytes < PART_BYTES
                && let Some(record) = records.split_off_first()
            {
                let attributes: Vec<bytes::Bytes> = record.ad.lines().map(Into::into).collect();
                bytes += attributes.iter().map(|line| line.len()).sum::<usize>();
                ads.push(proto::Ad { attributes });
            }
            let last = records.is_empty();
            self.send(HandRequest {
                poll: Some(PollPart { source: source.into(), ads, last }),
                ..self.envelope.clone()
            })
            .await?;
            if last {
                return Ok(());
            }
        }
    }
}

fn encode((change, arrival): &(Handed, Instant)) -> hand_request::Handed {
    let kind = match change {
        Handed::Update(ad) => handed::Kind::Update(ad.into()),
        Handed::Merge(ad) => handed::Kind::Merge(ad.into()),
        Handed::Invalidate(key) => handed::Kind::Invalidate(key.into()),
        Handed::InvalidateWhere(my_type, condition) => handed::Kind::InvalidateWhere(handed::Condition {
            my_type: my_type.clone(),
            requirements: condition.to_text(Syntax::Old).into(),
        }),
    };
    hand_request::Handed { kind: Some(kind), age_ms: millis(arrival.elapsed()) }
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
