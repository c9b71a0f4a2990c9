//! HTCondor's port, in either role.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use tokio::net::UdpSocket;
use tokio::task::JoinSet;

use super::threads::OwnThread;
use super::{Node, Process};
use crate::base::files;
use crate::cedar::{self, Collector, Policy, Server, SessionSeal};
use crate::net::{Budget, Door, Insecure, Listener, bind_udp};

const SECRET_FILE: &str = "condor-sessions.key";
const SECRET_BYTES: usize = 32;
/// Any free TCP port may have its UDP twin in use.
const PORT_TRIES: usize = 5;

pub struct Config {
    pub address: SocketAddr,
    pub policy: Policy,
    pub refuse_incomplete: bool,
    pub state_dir: Option<PathBuf>,
}

/// Without a collector, it only answers queries.
pub async fn start(
    config: Config,
    node: &Node,
    collector: Option<Arc<dyn Collector>>,
    process: &mut Process,
) -> anyhow::Result<()> {
    // A socket wakes the thread on which it was made.
    let thread = OwnThread::start()?;
    let binding = bind(config.address, collector.is_some(), process.budget.clone(), process.access.insecure);
    let (tcp, udp) = thread.handle.spawn(binding).await??;
    if collector.is_some() && !config.policy.takes_ads() {
        tracing::warn!(
            "HTCondor's port will take no ads, not even from this host; give the senders' addresses in --condor-allow, \
             or a key for their tokens in --condor-key"
        );
    }
    let secret = match &config.policy.key {
        // Replacing the key then ends all sessions that its tokens opened.
        Some(key) => key.secret_for("sessions").to_vec(),
        None => stored_secret(config.state_dir.as_deref()).or_else(|error| {
            tracing::warn!(%error, "cannot keep a secret in --state-dir, so a restart will cost senders a round of updates");
            cedar::random::<SECRET_BYTES>().map(Vec::from)
        })?,
    };
    let server = Arc::new(Server::new(
        config.policy,
        SessionSeal::new(&secret),
        node.desk.clone(),
        collector,
        config.refuse_incomplete,
        process.budget.clone(),
    )?);
    node.registry.register(Box::new(server.faults.clone()))?;
    tracing::info!(condor = %tcp.address(), "listening for HTCondor");
    let mut loops = JoinSet::new();
    if let Some(socket) = udp {
        loops.spawn_on(server.clone().serve_udp(socket), &thread.handle);
    }
    loops.spawn_on(server.serve_tcp(tcp), &thread.handle);
    process.pulse.threads.push(thread.handle.clone());
    process.spawn(async move {
        let _thread = thread;
        Ok(loops.join_next().await.transpose().map(drop)?)
    });
    Ok(())
}

async fn bind(
    address: SocketAddr,
    with_udp: bool,
    budget: Arc<Budget>,
    insecure: Insecure,
) -> anyhow::Result<(Listener, Option<UdpSocket>)> {
    let mut tries_left = if address.port() == 0 { PORT_TRIES } else { 1 };
    loop {
        let tcp = Listener::bind(address, Door::Condor, &budget, insecure)?;
        if !with_udp {
            return Ok((tcp, None));
        }
        tries_left -= 1;
        match bind_udp(tcp.address()) {
            Err(_) if tries_left > 0 => {}
            udp => {
                let udp = udp.with_context(|| {
                    format!("choose another address with --condor-listen, as UDP port {} fails", tcp.address())
                })?;
                return Ok((tcp, Some(udp)));
            }
        }
    }
}

fn stored_secret(directory: Option<&Path>) -> io::Result<Vec<u8>> {
    let path = directory.ok_or(io::ErrorKind::NotFound)?.join(SECRET_FILE);
    files::create_private(&path, &cedar::random::<SECRET_BYTES>()?)?;
    let secret = files::read_small(&path, 1 << 10)?;
    if secret.len() == SECRET_BYTES {
        Ok(secret)
    } else {
        Err(io::Error::other(format!("{} is damaged; remove it", path.display())))
    }
}
