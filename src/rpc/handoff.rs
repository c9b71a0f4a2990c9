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

use super::proto::hand_request::{self, PollPart, handed};
use super::proto::{self, HandRequest, HandResponse, shard_client, shard_server};
use super::{Reconnection, connect, root_cause};
use crate::classad::{AdText, Syntax, parse};
use crate::net::ServerAddress;
use crate::source::{Handed, MAX_POLLED_SOURCES, Pushed, Sharding};
use crate::store::{AdKey, Poll, Record};

const PART_BYTES: usize = 512 << 10;
/// Changes wait this long for company.
const BATCH_WINDOW: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct ShardService {
    pub pool: String,
    pub sharding: Arc<Sharding>,
    pub source: Arc<Pushed>,
    pub stopping: CancellationToken,
}

#[tonic::async_trait]
impl shard_server::Shard for ShardService {
    type HandStream = BoxStream<'static, Result<HandResponse, Status>>;

    async fn hand(&self, request: Request<Streaming<HandRequest>>) -> Result<Response<Self::HandStream>, Status> {
        super::keep_caller(&request);
        let (service, mut unfinished) = (self.clone(), None);
        let responses = request
            .into_inner()
            .map(move |request| tokio::task::block_in_place(|| service.take(request?, &mut unfinished)));
        Ok(Response::new(responses.take_until(self.stopping.clone().cancelled_owned()).boxed()))
    }
}

impl ShardService {
    fn take(&self, request: HandRequest, unfinished: &mut Option<Poll>) -> Result<HandResponse, Status> {
        let (own, intake) = (self.sharding.own, &self.source.intake);
        if (&request.pool, request.receiver, request.shard_count) != (&self.pool, own.index, own.count)
            || request.sender >= own.count
        {
            return Err(Status::failed_precondition(format!(
                "it is shard {own} of pool {}, not {}/{}; give all shards the same --pool, N and --shard-peers",
                self.pool, request.receiver, request.shard_count
            )));
        }
        for change in request.changes.into_iter().filter_map(|change| decode(change.kind?)) {
            self.source.apply_here(&change);
        }
        if let Some(part) = request.poll.filter(|part| (part.source as usize) < MAX_POLLED_SOURCES) {
            // The sender has seen to the limit on the whole poll.
            let mut poll = unfinished.take().unwrap_or_else(|| intake.store.begin_poll(usize::MAX, Instant::now()));
            let mut text = AdText::default();
            for ad in part.ads {
                if let Err(flaw) = text.refill(&ad.attributes).and_then(|text| intake.store.stage(&mut poll, text)) {
                    self.source.skip(&flaw);
                }
            }
            if part.last {
                intake.store.commit(((request.sender + 1) * MAX_POLLED_SOURCES as u32 + part.source) as u16, poll);
            } else {
                *unfinished = Some(poll);
            }
        }
        self.sharding.heard_from.lock().extend(request.caught_up.then_some(request.sender));
        intake.changed.notify_one();
        Ok(HandResponse {})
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
            reconnection.pause().await;
        }
    }

    async fn keep_supplying(
        &self,
        peer: u32,
        address: &ServerAddress,
        unconfirmed: &mut Vec<Handed>,
        connected: &mut Option<Instant>,
    ) -> Result<Infallible, Status> {
        let (outbox, own) = (&self.sharding.outboxes[peer as usize], self.sharding.own);
        let channel = connect(address).await.map_err(|error| Status::unavailable(root_cause(&error)))?;
        let (requests, queued) = mpsc::channel(1);
        let responses = shard_client::ShardClient::new(channel).hand(ReceiverStream::new(queued)).await?.into_inner();
        let envelope = HandRequest {
            pool: self.pool.clone(),
            shard_count: own.count,
            sender: own.index,
            receiver: peer,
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

fn encode(change: &Handed) -> hand_request::Handed {
    let kind = match change {
        Handed::Update(ad) => handed::Kind::Update(ad.into()),
        Handed::Merge(ad) => handed::Kind::Merge(ad.into()),
        Handed::Invalidate(key) => handed::Kind::Invalidate(key.into()),
        Handed::InvalidateWhere(my_type, condition) => handed::Kind::InvalidateWhere(handed::Condition {
            my_type: my_type.clone(),
            requirements: condition.to_text(Syntax::Old).into(),
        }),
    };
    hand_request::Handed { kind: Some(kind) }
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
