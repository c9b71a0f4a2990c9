//! A supercollector's side of its children: the table of their pools, and the way to ask them.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Instant;

use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tonic::{Status, Streaming};

use super::convert::{all_into, cut};
use super::proto::{AttachResponse, Question, ReplyRequest, attach_response};
use crate::federation::{PoolTable, Route};
use crate::query::inquiry::{Answer, Inquiry};
use crate::query::{Answerer, PoolView, merge_shards};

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
}

impl Children {
    pub fn new(table: PoolTable) -> Self {
        Self { table: Mutex::new(table), downlinks: Mutex::default(), awaited: Arc::default() }
    }

    fn ask_by(&self, route: Option<Route>, pool: &str, inquiry: &Inquiry) -> Answer {
        let sent = self.send(route, pool, inquiry);
        let batches = |reply| {
            stream::try_unfold(reply, async |mut reply: Reply| match reply.messages.message().await {
                Ok(Some(ReplyRequest { error: Some(error), .. })) => Err(cut(error)),
                Ok(Some(ReplyRequest { done: true, .. })) => Ok(None),
                Ok(Some(message)) => Ok(Some((all_into(message.items), reply))),
                Ok(None) | Err(_) => Err("its answer broke off".to_owned()),
            })
        };
        stream::once(async { sent?.await }).map_ok(batches).try_flatten().boxed()
    }

    fn send(
        &self,
        route: Option<Route>,
        pool: &str,
        inquiry: &Inquiry,
    ) -> Result<impl Future<Output = Result<Reply, String>> + use<>, String> {
        let downlink = route.and_then(|route| self.downlinks.lock().get(&route).cloned()).ok_or(NOT_CONNECTED)?;
        // Each RandomState has keys of its own, from the system's random source.
        let id = RandomState::new().hash_one(pool);
        let (sender, reply) = oneshot::channel();
        self.awaited.lock().insert(id, sender);
        let awaiting = Awaiting { id, awaited: self.awaited.clone() };
        let question = Question { id, pool: pool.into(), inquiry: Some(inquiry.clone().into()) };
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
        let routes = self.table.lock().routes(pool, Instant::now());
        merge_shards(routes.into_iter().map(|route| self.ask_by(route, pool, inquiry)).collect())
    }
}
