//! The role that keeps totals across pools.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Addresses, Node, Process};
use crate::federation::{PoolTable, Timing};
use crate::query::{Answerer, PoolView};
use crate::rpc::server::Role;
use crate::web;

const WATCH_INTERVAL: Duration = Duration::from_secs(1);

pub struct Config {
    pub addresses: Addresses,
    pub timing: Timing,
    pub expected_pools: Vec<String>,
}

struct Supercollector {
    table: Arc<Mutex<PoolTable>>,
}

impl Answerer for Supercollector {
    fn pools(&self) -> Vec<PoolView> {
        self.table.lock().views(Instant::now())
    }
}

pub async fn start(config: Config, process: &mut Process) -> anyhow::Result<Node> {
    let table = Arc::new(Mutex::new(PoolTable::new(config.timing, config.expected_pools)));
    let supercollector = Arc::new(Supercollector { table: table.clone() });
    let registry = web::process_registry()?;
    let node = process.listen(config.addresses, Role::Supercollector(table), supercollector.clone(), registry).await?;
    tracing::info!(grpc = %node.addresses.grpc, http = %node.addresses.http, "supercollector is listening");
    process.spawn_loop(log_changes_of_state(supercollector));
    Ok(node)
}

async fn log_changes_of_state(supercollector: Arc<Supercollector>) {
    let mut known = HashMap::new();
    loop {
        let pools = supercollector.pools().into_iter().map(|pool| pool.status);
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
