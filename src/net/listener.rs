//! Accepts connections within the budget.

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::OwnedSemaphorePermit;

use super::Budget;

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

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    budget: Budget,
}

impl Listener {
    /// `flag` is the setting that chose the address.
    pub async fn bind(address: SocketAddr, flag: &'static str, budget: &Budget) -> Result<Self, BindError> {
        let failed = |cause| BindError { address, flag, cause };
        let socket = TcpListener::bind(address).await.map_err(failed)?;
        Ok(Self { address: socket.local_addr().map_err(failed)?, socket, budget: budget.clone() })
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
                    return Connection { stream, peer, _room: self.budget.admit().await };
                }
                Err(error) => {
                    tracing::warn!(address = %self.address, %error, "cannot accept a connection");
                    tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                }
            }
        }
    }
}

/// Holds its room in the budget until dropped.
pub struct Connection {
    stream: TcpStream,
    peer: SocketAddr,
    _room: Option<OwnedSemaphorePermit>,
}

impl Connection {
    pub fn peer(&self) -> SocketAddr {
        self.peer
    }
}

impl AsyncRead for Connection {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
