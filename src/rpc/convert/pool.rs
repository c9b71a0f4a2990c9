//! What an answer says of a pool.

use std::sync::Arc;
use std::time::Duration;

use super::report::leaf_from_wire;
use super::{all_into, millis};
use crate::model::summary::PoolGaps;
use crate::query::{PoolState, PoolStatus, Replica};
use crate::rpc::proto;

fn to_wire(state: PoolState) -> i32 {
    i32::from(match state {
        PoolState::Live => proto::PoolState::Live,
        PoolState::Warming => proto::PoolState::Warming,
        PoolState::Stale => proto::PoolState::Stale,
        PoolState::Missing => proto::PoolState::Missing,
    })
}

fn from_wire(number: i32) -> PoolState {
    PoolState::ALL.into_iter().find(|&state| to_wire(state) == number).unwrap_or(PoolState::Missing)
}

impl From<PoolStatus> for proto::Pool {
    fn from(pool: PoolStatus) -> Self {
        Self {
            name: pool.name,
            state: to_wire(pool.state),
            age_ms: pool.age.map(millis),
            error: pool.error,
            leaf: pool.leaf.as_deref().map(Into::into),
            has_fresh_slots: pool.has_fresh_slots,
            lacks: pool.lacks.names(),
            unanswered: pool.unanswered.map(|failure| failure.to_string()),
            notes: [pool.notes, pool.doubts].concat(),
            leaves: all_into(pool.leaves),
            leaves_disagree: pool.leaves_disagree,
        }
    }
}

impl From<proto::Pool> for PoolStatus {
    fn from(pool: proto::Pool) -> Self {
        let state = from_wire(pool.state);
        Self {
            name: pool.name,
            state,
            age: pool.age_ms.map(Duration::from_millis),
            error: pool.error,
            leaf: pool.leaf.map(leaf_from_wire).map(Arc::new),
            has_fresh_slots: pool.has_fresh_slots,
            lacks: PoolGaps::named(&pool.lacks),
            unanswered: pool.unanswered.map(Into::into),
            notes: pool.notes,
            doubts: Vec::new(),
            leaves: all_into(pool.leaves),
            leaves_disagree: pool.leaves_disagree,
        }
    }
}

impl From<Replica> for proto::Replica {
    fn from(Replica { host, version, instance, shard, state, age, counted, machines, cpus }: Replica) -> Self {
        Self { host, version, instance, shard, state: to_wire(state), age_ms: millis(age), counted, machines, cpus }
    }
}

impl From<proto::Replica> for Replica {
    fn from(leaf: proto::Replica) -> Self {
        let proto::Replica { host, version, instance, shard, state, age_ms, counted, machines, cpus } = leaf;
        let (state, age) = (from_wire(state), Duration::from_millis(age_ms));
        Self { host, version, instance, shard, state, age, counted, machines, cpus }
    }
}
