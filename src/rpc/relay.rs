//! A supercollector as its parent's child: it passes reports up and questions down, and merges nothing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::children::Children;
use super::uplink::{Asked, Reporter};
use crate::federation::News;
use crate::query::inquiry::Answer;

pub struct Relay {
    pub children: Arc<Children>,
    /// Which of the parents this is for.
    pub parent: usize,
}

impl Reporter for Relay {
    fn news(&self, revision: u64) -> News {
        self.children.table.lock().news(revision, Instant::now())
    }

    fn changes(&self) -> watch::Receiver<()> {
        self.children.changes.subscribe()
    }

    fn reply(&self, question: Asked) -> Answer {
        let target = self.children.table.lock().target(&question.pool, question.instance);
        self.children.ask_leaf(target, &question.pool, &question.inquiry, question.relays + 1)
    }

    /// Our own word refreshes nothing, so the leaves must speak as often as any parent wants.
    fn keep_pace(&self, heartbeat: Duration) {
        self.children
            .wanted_heartbeats
            .send_if_modified(|wanted| wanted.insert(self.parent, heartbeat) != Some(heartbeat));
    }
}
