//! Accepts connections within the budget.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpListener, TcpSocket};

use super::{Budget, Connection, Door};
use crate::throttle::Throttle;

/// When the system starts to ask whether a quiet peer is still there.
const KEEPALIVE: Duration = Duration::from_secs(600);
/// Newcomers wait here, and cost no descriptor. The system may grant less.
const BACKLOG: u32 = 65_535;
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

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    budget: Arc<Budget>,
    door: Door,
    errors: Throttle,
}

impl Listener {
    pub fn bind(address: SocketAddr, door: Door, budget: &Arc<Budget>) -> Result<Self, BindError> {
        let listen = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            // On Windows this would let two processes share the port.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(address)?;
            let (address, socket) = (socket.local_addr()?, socket.listen(BACKLOG)?);
            Ok(Self { address, socket, budget: budget.clone(), door, errors: Throttle::default() })
        };
        listen().map_err(|cause| BindError {
            address,
            flag: ["--http", "--listen", "--condor-listen"][door as usize],
            cause,
        })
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
                    return Connection::new(stream, peer, self.budget.admit(self.door).await, self.door);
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
