//! The role that keeps totals across pools.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::{Addresses, Node, Process, condor};
use crate::federation::{PoolTable, Timing};
use crate::net::ServerAddress;
use crate::query::Answerer;
use crate::rpc::children::Children;
use crate::rpc::relay::Relay;
use crate::rpc::server::Role;
use crate::web;

const WATCH_INTERVAL: Duration = Duration::from_secs(1);

pub struct Config {
    pub addresses: Addresses,
    pub condor: Option<condor::Config>,
    pub upstreams: Vec<ServerAddress>,
    pub timing: Timing,
    pub max_pools: usize,
    pub expected_pools: Vec<String>,
}

pub async fn start(config: Config, process: &mut Process) -> anyhow::Result<Node> {
    let children = Arc::new(Children::new(PoolTable::new(config.timing, config.max_pools, config.expected_pools)));
    let registry = web::process_registry()?;
    let node =
        process.listen(config.addresses, Role::Supercollector(children.clone()), children.clone(), registry).await?;
    if let Some(condor) = config.condor {
        condor::start(condor, &node, None, process).await?;
    }
    tracing::info!(grpc = %node.addresses.grpc, http = %node.addresses.http, "supercollector is listening");
    for (parent, address) in config.upstreams.into_iter().enumerate() {
        process.report(&node, address, Arc::new(Relay { children: children.clone(), parent }));
    }
    process.spawn_loop(log_changes_of_state(children));
    Ok(node)
}

async fn log_changes_of_state(children: Arc<Children>) {
    let mut known = HashMap::new();
    loop {
        let pools = children.pools().into_iter().map(|pool| pool.status);
        let states = pools.map(|status| {
            let (pool, state) = (status.name.as_str(), status.state.as_str());
            match known.get(pool) {
                Some(&before) if before == status.state => {}
                _ if status.state.is_up() => tracing::info!(pool, state, "a pool changed state"),
                _ => tracing::warn!(pool, state, cause = status.error, "a pool changed state"),
            }
            (status.name, status.state)
        });
        known = states.collect();
        tokio::time::sleep(WATCH_INTERVAL).await;
    }
}
