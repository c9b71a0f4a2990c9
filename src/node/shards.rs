//! What a leaf needs besides, to be one shard of its pool.

use std::sync::Arc;
use std::time::Duration;

use prometheus::{IntCounter, Registry};

use super::Process;
use super::leaf::Config;
use crate::federation::{PoolTable, Timing};
use crate::net::ServerAddress;
use crate::query::Answerer;
use crate::rpc::children::Children;
use crate::rpc::handoff::ShardService;
use crate::rpc::server::Role;
use crate::source::{Pushed, Sharding};
use crate::summary::Shard;

const PEER_TIMING: Timing = Timing { stale_after: Duration::from_secs(10), drop_after: Duration::from_secs(15 * 60) };

pub fn sharding(own: Shard, config: &Config, registry: &Registry) -> prometheus::Result<Arc<Sharding>> {
    let help = "Changes dropped because their shard was away and the queue for it was full.";
    let dropped = IntCounter::new("supercollector_shard_changes_dropped_total", help)?;
    registry.register(Box::new(dropped.clone()))?;
    Ok(Arc::new(Sharding::new(own, config.origins.len(), config.store.ad_lifetime, dropped)))
}

/// Every shard reports to every shard, itself included, just as to a parent. So each can answer for
/// the whole pool, with the code that a supercollector uses.
pub fn join(
    service: ShardService,
    peers: &[ServerAddress],
    from_grpc: Arc<Pushed>,
    process: &mut Process,
) -> (Role, Arc<dyn Answerer>) {
    let own = service.sharding.own;
    for (index, address) in (0..).zip(peers).filter(|(index, _)| *index != own.index) {
        process.spawn_loop(service.clone().supply(index, address.clone()));
    }
    let children = Arc::new(Children::new(PoolTable::of_peers(PEER_TIMING, &service.pool, own.count)));
    (Role::Shard(from_grpc, children.clone(), service), children)
}
