//! What an answer says of a pool.

use std::sync::Arc;
use std::time::Duration;

use super::{all_into, millis};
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
        let PoolStatus { name, state, age, error, leaf, lacks, unanswered, notes, leaves, leaves_disagree } = pool;
        let (state, age_ms, leaf) = (to_wire(state), age.map(millis), leaf.as_deref().map(Into::into));
        Self { name, state, age_ms, error, leaf, lacks, unanswered, notes, leaves: all_into(leaves), leaves_disagree }
    }
}

impl From<proto::Pool> for PoolStatus {
    fn from(pool: proto::Pool) -> Self {
        let proto::Pool { name, state, age_ms, error, leaf, lacks, unanswered, notes, leaves, leaves_disagree } = pool;
        let (age, leaf) = (age_ms.map(Duration::from_millis), leaf.map(|leaf| Arc::new(leaf.into())));
        let (state, leaves) = (from_wire(state), all_into(leaves));
        Self { name, state, age, error, leaf, lacks, unanswered, notes, leaves, leaves_disagree }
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
