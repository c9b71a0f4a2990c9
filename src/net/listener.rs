//! Accepts connections within the budget.

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use super::budget::Room;
use super::{Budget, Door};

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
}

impl Listener {
    pub fn bind(address: SocketAddr, door: Door, budget: &Arc<Budget>) -> Result<Self, BindError> {
        let listen = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            // On Windows this would let two processes share the port.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(address)?;
            Ok(Self { address: socket.local_addr()?, socket: socket.listen(BACKLOG)?, budget: budget.clone(), door })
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
                    let caller = Caller { address: peer, needed: Arc::default() };
                    return Connection {
                        stream,
                        caller,
                        room: self.budget.admit(self.door).await,
                        door: self.door,
                        quiet: None,
                    };
                }
                Err(error) => {
                    tracing::warn!(address = %self.address, %error, "cannot accept a connection");
                    self.budget.make_room();
                    tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                }
            }
        }
    }
}

/// Who is on a connection.
#[derive(Clone, Debug)]
pub struct Caller {
    pub address: SocketAddr,
    needed: Arc<AtomicBool>,
}

impl Caller {
    /// From now on the connection is never closed to make room.
    pub fn keep(&self) {
        self.needed.store(true, Relaxed);
    }
}

/// Holds its room in the budget until dropped. A quiet HTTP or gRPC connection whose room is wanted
/// reads as ended; HTCondor's protocol has a gentler way of its own.
pub struct Connection {
    stream: TcpStream,
    pub caller: Caller,
    room: Room,
    door: Door,
    quiet: Option<BoxFuture<'static, ()>>,
}

impl Connection {
    pub fn peer(&self) -> SocketAddr {
        self.caller.address
    }

    /// The clock is started here, since a write may be the last thing before a long silence.
    fn restart_quiet(&mut self, cx: &mut Context<'_>) {
        self.quiet = None;
        self.must_leave(cx);
    }

    fn must_leave(&mut self, cx: &mut Context<'_>) -> bool {
        let patience = match self.door {
            // Longer than the default deadline of a question.
            Door::Http => Duration::from_secs(6),
            Door::Grpc if !self.caller.needed.load(Relaxed) => Duration::from_secs(2),
            _ => {
                self.quiet = None;
                return false;
            }
        };
        let turn = self.quiet.get_or_insert_with(|| self.room.0.clone().turn_to_leave(patience).boxed());
        let must = turn.poll_unpin(cx).is_ready();
        if must {
            self.quiet = None;
            self.room.0.count_eviction();
        }
        must
    }
}

impl AsyncRead for Connection {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        match Pin::new(&mut self.stream).poll_read(cx, buffer) {
            Poll::Pending if self.must_leave(cx) => Poll::Ready(Err(io::ErrorKind::ConnectionAborted.into())),
            Poll::Pending => Poll::Pending,
            ready => {
                self.quiet = None;
                ready
            }
        }
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.restart_quiet(cx);
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.restart_quiet(cx);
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
