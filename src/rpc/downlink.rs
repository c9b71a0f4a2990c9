//! Puts a question to a child on its stream, and takes the reply from the call that it makes for that.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tonic::{Status, Streaming};

use super::convert::{all_into, cut};
use super::proto::reply_request::Cause;
use super::proto::{AttachResponse, Question, ReplyRequest, attach_response};
use crate::federation::children::{Asked, Downlink, NOT_CONNECTED};
use crate::query::Failure;
use crate::query::inquiry::{Answer, Body, Item};

const MAX_ITEMS: usize = 4096;

/// A child's reply, and what keeps its call open: dropping this tells the child to stop.
pub struct Reply {
    pub messages: Streaming<ReplyRequest>,
    pub _wanted: oneshot::Sender<()>,
}

/// Questions to which no reply has begun, by id.
pub type Awaited = Arc<Mutex<HashMap<u64, oneshot::Sender<Reply>>>>;

#[derive(Clone)]
pub struct ChildStream {
    pub down: mpsc::Sender<Result<AttachResponse, Status>>,
    pub awaited: Awaited,
}

impl Downlink for ChildStream {
    fn ask(&self, question: Asked) -> Answer {
        let sent = self.send(question);
        let batches = |reply| {
            stream::try_unfold(reply, async |mut reply: Reply| match reply.messages.message().await {
                Ok(Some(ReplyRequest { error: Some(error), cause, .. })) => Err(match Cause::try_from(cause) {
                    Ok(Cause::Busy) => Failure::Busy,
                    Ok(Cause::Withheld) => Failure::Withheld(cut(error)),
                    _ => Failure::Other(cut(error)),
                }),
                Ok(Some(ReplyRequest { done: true, .. })) => Ok(None),
                Ok(Some(message)) => Ok(Some((checked(message)?, reply))),
                Err(too_large) if too_large.code() == tonic::Code::OutOfRange => Err(too_large.message().into()),
                Ok(None) | Err(_) => Err("its answer broke off".into()),
            })
        };
        stream::once(async { sent?.await }).map_ok(batches).try_flatten().boxed()
    }
}

impl ChildStream {
    fn send(&self, question: Asked) -> Result<impl Future<Output = Result<Reply, Failure>> + use<>, Failure> {
        let (Asked { pool, instance, inquiry, relays }, downlink) = (question, self.down.clone());
        // Each RandomState has keys of its own, from the system's random source.
        let id = RandomState::new().hash_one(&pool);
        let (sender, reply) = oneshot::channel();
        self.awaited.lock().insert(id, sender);
        let awaiting = Awaiting { id, awaited: self.awaited.clone() };
        let question = Question { id, pool, inquiry: Some(inquiry.into()), instance, relays };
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

struct Awaiting {
    id: u64,
    awaited: Awaited,
}

impl Drop for Awaiting {
    fn drop(&mut self) {
        self.awaited.lock().remove(&self.id);
    }
}
