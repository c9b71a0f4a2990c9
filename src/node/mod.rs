//! The two roles, wired together, started and stopped. Knows nothing of argument parsing.

mod change_fetcher;
pub mod condor;
mod finished_jobs;
mod history_readers;
mod history_service;
mod job_fetcher;
mod job_watcher;
mod journal_fetcher;
pub mod leaf;
mod metering;
pub mod notifier;
mod place;
mod publisher;
mod pulse;
mod relay;
mod reloading;
mod reviewer;
mod scanner;
mod schedd_reader;
mod settler;
pub mod shared_history;
pub mod state_keeping;
pub mod supercollector;
pub mod threads;
mod work_meter;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use prometheus::{IntGaugeVec, Opts, Registry};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

pub use self::place::Place;
use self::pulse::Pulse;
pub use self::reloading::Reloading;
use crate::base::refusals::Refusals;
use crate::net::trust::Credentials;
use crate::net::{Budget, Door, Insecure, Listener, ServerAddress, accept};
use crate::present::web::{self, OwnNames, Site};
use crate::query::{Answerer, Desk};
use crate::rpc::server::{self, ServerRole};
use crate::rpc::uplink::{Reporter, Uplink};

/// How long open calls get to finish once the process is told to stop.
const GRACE: Duration = Duration::from_secs(3);

/// Who is let in where no credentials are asked for.
#[derive(Clone, Default)]
pub struct Access {
    pub insecure: Insecure,
    /// The names under which HTTP answers, besides the host's own.
    pub http_hosts: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Addresses {
    pub grpc: SocketAddr,
    pub http: SocketAddr,
}

/// A node that is up.
pub struct Node {
    /// As really bound, so that port 0 can be asked for.
    pub addresses: Addresses,
    pub desk: Desk,
    registry: Registry,
    uplinks: IntGaugeVec,
}

/// All that runs in this process, and what it shares.
pub struct Process {
    budget: Arc<Budget>,
    pub credentials: Credentials,
    access: Access,
    pub pulse: Pulse,
    pub reloading: Reloading,
    /// Whether `/metrics` names users.
    pub user_metrics: bool,
    /// Its pools and their past are made up.
    pub is_simulated: bool,
    stopping: CancellationToken,
    tasks: JoinSet<anyhow::Result<()>>,
}

impl Process {
    pub fn new(max_connections: Option<usize>, credentials: Credentials, access: Access) -> anyhow::Result<Self> {
        let (reloading, reloaded) = (Reloading::new()?, credentials.clone());
        reloading.add("credentials", move || reloaded.reload());
        Ok(Self {
            reloading,
            budget: Budget::new(max_connections),
            credentials,
            access,
            pulse: Pulse::default(),
            user_metrics: false,
            is_simulated: false,
            stopping: CancellationToken::new(),
            tasks: JoinSet::new(),
        })
    }

    /// Runs `work` until the process stops. If it fails, the process ends.
    pub fn spawn(&mut self, work: impl Future<Output = anyhow::Result<()>> + Send + 'static) {
        let stopping = self.stopping.clone();
        self.tasks.spawn(async move {
            tokio::select! {
                biased;
                () = stopping.cancelled() => Ok(()),
                outcome = work => outcome,
            }
        });
    }

    fn spawn_loop(&mut self, work: impl Future<Output = ()> + Send + 'static) {
        self.spawn(async {
            work.await;
            Ok(())
        });
    }

    async fn listen(
        &mut self,
        wanted: Addresses,
        role: ServerRole,
        answerer: Arc<dyn Answerer>,
        registry: Registry,
    ) -> anyhow::Result<Node> {
        let grpc = Listener::bind(wanted.grpc, Door::Grpc, &self.budget, self.access.insecure)?;
        let http = Listener::bind(wanted.http, Door::Http, &self.budget, self.access.insecure)?;
        let addresses = Addresses { grpc: grpc.address(), http: http.address() };
        let refusals = Refusals::new(&registry)?;
        let uplinks = Opts::new("supercollector_upstream_up", "1 while the stream to this parent is open.");
        let uplinks = IntGaugeVec::new(uplinks, &["upstream"])?;
        registry.register(Box::new(uplinks.clone()))?;
        registry.register(Box::new(self.reloading.was_successful.clone()))?;
        let desk = Desk::new(answerer, refusals.clone());
        let [grpc, http] = [grpc, http].map(|listener| accept(listener, self.credentials.clone(), refusals.clone()));
        let site = Site {
            desk: desk.clone(),
            keeps_history: matches!(role, ServerRole::Supercollector(_)),
            user_metrics: self.user_metrics,
            is_simulated: self.is_simulated,
            registry: registry.clone(),
            budget: self.budget.clone(),
            credentials: self.credentials.clone(),
            own_names: Arc::new(OwnNames::new(&self.access.http_hosts)),
            refusals: refusals.clone(),
            stopping: self.stopping.clone(),
        };
        self.tasks.spawn(server::serve(grpc, role, desk.clone(), refusals, self.stopping.clone()));
        self.tasks.spawn(web::serve(http, site));
        Ok(Node { addresses, desk, registry, uplinks })
    }

    fn report(&mut self, node: &Node, parent: ServerAddress, reporter: Arc<dyn Reporter>) {
        let up = node.uplinks.with_label_values(&[parent.to_string()]);
        self.spawn_loop(Uplink { parent, credentials: self.credentials.clone(), reporter, up }.run());
    }

    /// Resolves only if something has gone wrong.
    pub async fn failure(&mut self) -> anyhow::Error {
        loop {
            match self.tasks.join_next().await {
                Some(Ok(Ok(()))) => {}
                Some(Ok(Err(error))) => return error,
                Some(Err(panic)) => return panic.into(),
                None => std::future::pending().await,
            }
        }
    }

    /// Turns unready, ends open streams, and waits a little for calls under way.
    pub async fn stop(mut self) {
        self.stopping.cancel();
        let drained = tokio::time::timeout(GRACE, async { while self.tasks.join_next().await.is_some() {} });
        if drained.await.is_err() {
            tracing::warn!("closing connections that did not end in time");
        }
    }
}
