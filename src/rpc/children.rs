//! A supercollector's side of its children: the table of their pools, and the way to ask them.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot, watch};
use tonic::{Status, Streaming};

use super::convert::{all_into, cut};
use super::proto::{AttachResponse, Question, ReplyRequest, attach_response};
use crate::federation::{MAX_RELAYS, PoolTable, Route, Target};
use crate::query::inquiry::{Answer, Body, Inquiry, Item};
use crate::query::{Answerer, PoolView, merge_shards};

const MAX_ITEMS: usize = 4096;

pub(super) type Downlink = mpsc::Sender<Result<AttachResponse, Status>>;

/// A child's reply, and what keeps its call open: dropping this tells the child to stop.
pub(super) struct Reply {
    pub messages: Streaming<ReplyRequest>,
    pub _wanted: oneshot::Sender<()>,
}

pub struct Children {
    pub(super) table: Mutex<PoolTable>,
    pub(super) downlinks: Mutex<HashMap<Route, Downlink>>,
    /// Questions to which no reply has begun, by id.
    pub(super) awaited: Arc<Mutex<HashMap<u64, oneshot::Sender<Reply>>>>,
    /// Rung when the table may have changed.
    pub(super) changes: watch::Sender<()>,
    /// How often each parent wants news.
    pub(super) wanted_heartbeats: watch::Sender<BTreeMap<usize, Duration>>,
}

impl Children {
    pub fn new(table: PoolTable) -> Self {
        Self {
            table: Mutex::new(table),
            downlinks: Mutex::default(),
            awaited: Arc::default(),
            changes: watch::Sender::default(),
            wanted_heartbeats: watch::Sender::default(),
        }
    }

    pub fn with_table<T>(&self, read: impl FnOnce(&PoolTable) -> T) -> T {
        read(&self.table.lock())
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut PoolTable) -> T) -> T {
        let outcome = change(&mut self.table.lock());
        self.changes.send_replace(());
        outcome
    }

    pub(super) fn heartbeat(&self) -> Duration {
        let own = self.table.lock().timing().heartbeat();
        self.wanted_heartbeats.borrow().values().copied().fold(own, Duration::min)
    }

    pub(super) fn ask_leaf(&self, target: Option<Target>, pool: &str, inquiry: &Inquiry, relays: u32) -> Answer {
        let sent = self.send(target, pool, inquiry, relays);
        let batches = |reply| {
            stream::try_unfold(reply, async |mut reply: Reply| match reply.messages.message().await {
                Ok(Some(ReplyRequest { error: Some(error), .. })) => Err(cut(error)),
                Ok(Some(ReplyRequest { done: true, .. })) => Ok(None),
                Ok(Some(message)) => Ok(Some((checked(message)?, reply))),
                Err(too_large) if too_large.code() == tonic::Code::OutOfRange => Err(too_large.message().into()),
                Ok(None) | Err(_) => Err("its answer broke off".to_owned()),
            })
        };
        stream::once(async { sent?.await }).map_ok(batches).try_flatten().boxed()
    }

    fn send(
        &self,
        target: Option<Target>,
        pool: &str,
        inquiry: &Inquiry,
        relays: u32,
    ) -> Result<impl Future<Output = Result<Reply, String>> + use<>, String> {
        let Target { route, instance } = target.filter(|_| relays as usize <= MAX_RELAYS).ok_or(NOT_CONNECTED)?;
        let downlink = self.downlinks.lock().get(&route).cloned().ok_or(NOT_CONNECTED)?;
        // Each RandomState has keys of its own, from the system's random source.
        let id = RandomState::new().hash_one(pool);
        let (sender, reply) = oneshot::channel();
        self.awaited.lock().insert(id, sender);
        let awaiting = Awaiting { id, awaited: self.awaited.clone() };
        let question = Question { id, pool: pool.into(), inquiry: Some(inquiry.clone().into()), instance, relays };
        let message = AttachResponse { kind: Some(attach_response::Kind::Question(question)) };
        downlink.try_send(Ok(message)).map_err(|_| "its leaf is not reading questions")?;
        Ok(async move {
            let _awaiting = awaiting;
            tokio::select! {
                reply = reply => reply.map_err(|_| NOT_CONNECTED.into()),
                () = downlink.closed() => Err(NOT_CONNECTED.into()),
            }
        })
    }
}

fn checked(message: ReplyRequest) -> Result<Vec<Item>, String> {
    if message.items.len() > MAX_ITEMS {
        return Err(format!("a part of its answer is over the limit of {MAX_ITEMS} items"));
    }
    let items: Vec<Item> = all_into(message.items);
    let check = |item: &Item| if let Body::Row(_, figures) = &item.body { figures.check_size() } else { Ok(()) };
    items.iter().try_for_each(check).map(|()| items)
}

const NOT_CONNECTED: &str = "its leaf is not connected";

struct Awaiting {
    id: u64,
    awaited: Arc<Mutex<HashMap<u64, oneshot::Sender<Reply>>>>,
}

impl Drop for Awaiting {
    fn drop(&mut self) {
        self.awaited.lock().remove(&self.id);
    }
}

impl Answerer for Children {
    fn pools(&self) -> Vec<PoolView> {
        self.table.lock().views(Instant::now())
    }

    fn ask(&self, pool: &str, inquiry: &Inquiry) -> Answer {
        let targets = self.table.lock().targets(pool, Instant::now());
        merge_shards(targets.into_iter().map(|target| self.ask_leaf(target, pool, inquiry, 0)).collect())
    }
}
