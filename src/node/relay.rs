//! A supercollector as its parent's child: it passes reports up and questions down, and merges nothing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::federation::News;
use crate::federation::children::{Asked, Children};
use crate::query::Answerer;
use crate::query::inquiry::Answer;
use crate::rpc::uplink::Reporter;

pub struct Relay {
    pub children: Arc<Children>,
    /// Which of the parents this is for.
    pub parent: usize,
}

impl Reporter for Relay {
    fn news(&self, revision: u64) -> News {
        self.children.with_table(|table| table.news(revision, Instant::now()))
    }

    fn subscribe(&self) -> watch::Receiver<()> {
        self.children.subscribe()
    }

    fn reply(&self, question: Asked) -> Answer {
        self.children.relay(question)
    }

    fn is_closed(&self) -> bool {
        self.children.is_closed()
    }

    /// Our own word refreshes nothing, so the leaves must speak as often as any parent wants.
    fn keep_pace(&self, heartbeat: Duration) {
        self.children.want_heartbeat(self.parent, heartbeat);
    }
}
