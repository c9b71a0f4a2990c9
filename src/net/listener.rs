//! Accepts connections within the budget.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpListener;

use super::caller::PortRules;
use super::sockets::{bind_tcp, make_room_for_batches};
use super::{Budget, Caller, Connection, Door};
use crate::base::os::Accounts;
use crate::base::throttle::Throttle;

/// When the system starts to ask whether a quiet peer is still there.
const KEEPALIVE: Duration = Duration::from_secs(600);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address}: {cause}; {} another address with {flag}", self.advice())]
pub struct BindError {
    address: SocketAddr,
    flag: &'static str,
    cause: io::Error,
}

impl BindError {
    fn advice(&self) -> &'static str {
        if self.cause.kind() == io::ErrorKind::AddrInUse { "stop the process that has it, or choose" } else { "choose" }
    }
}

/// Which ports `--insecure` opens to anyone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Insecure {
    #[default]
    None,
    /// Those that need it, to listen to other hosts.
    OffLoopback,
    All,
}

impl Insecure {
    pub fn opens(self, port: SocketAddr) -> bool {
        self == Self::All || (self == Self::OffLoopback && !port.ip().to_canonical().is_loopback())
    }
}

pub struct Listener {
    rules: Arc<PortRules>,
    socket: TcpListener,
    address: SocketAddr,
    budget: Arc<Budget>,
    door: Door,
    errors: Throttle,
}

impl Listener {
    pub fn bind(address: SocketAddr, door: Door, budget: &Arc<Budget>, insecure: Insecure) -> Result<Self, BindError> {
        let listen = || {
            let socket = bind_tcp(address)?;
            if door == Door::Condor {
                make_room_for_batches(&socket)?;
            }
            let address = socket.local_addr()?;
            let rules =
                Arc::new(PortRules { is_open_to_all: insecure.opens(address), accounts: Accounts::at(address)? });
            Ok(Self { rules, address, socket, budget: budget.clone(), door, errors: Throttle::default() })
        };
        let flag = match door {
            Door::Http => "--http",
            Door::Grpc => "--listen",
            Door::Condor => "--condor-listen",
        };
        listen().map_err(|cause| BindError { address, flag, cause })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Outlasts any error, such as running out of descriptors.
    pub async fn next(&self) -> Connection {
        loop {
            match self.socket.accept().await {
                Ok((stream, peer)) => {
                    // These fail only on a connection that is already dead.
                    let _ = stream.set_nodelay(true);
                    let _ = SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE));
                    let caller = Caller::new(peer, stream.local_addr().unwrap_or(self.address), self.rules.clone());
                    return Connection::new(stream, caller, self.budget.admit(self.door).await, self.door);
                }
                Err(error) => {
                    if self.errors.allows() {
                        tracing::warn!(address = %self.address, %error, "cannot accept a connection");
                    }
                    self.budget.make_room();
                    tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                }
            }
        }
    }
}
