//! Sockets that behave alike on every system.

use std::io;
use std::net::SocketAddr;

use socket2::{Domain, SockRef, Socket, Type};
use tokio::net::{TcpListener, UdpSocket};

/// Newcomers wait here, and cost no descriptor. The system may grant less.
/// Windows grants more than 200 only to a negative number, its `SOMAXCONN_HINT`.
const BACKLOG: i32 = if cfg!(windows) { -65_535 } else { 65_535 };
/// Datagrams that do not fit are lost. The system may grant less.
const UDP_BUFFER_BYTES: usize = 16 << 20;
const BATCH_BUFFER_BYTES: usize = 4 << 20;

pub fn bind_tcp(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = socket_for(address, Type::STREAM)?;
    // On Windows this would let two processes share the port.
    socket.set_reuse_address(cfg!(unix))?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    TcpListener::from_std(socket.into())
}

/// Gives the connections of `listener` room for a batch of ads. Asking for a size ends the system's own tuning, so
/// that is done only where it grants that much.
pub fn make_room_for_batches(listener: &TcpListener) -> io::Result<()> {
    let trial = socket_for(listener.local_addr()?, Type::STREAM)?;
    if trial.set_recv_buffer_size(BATCH_BUFFER_BYTES).is_ok() && trial.recv_buffer_size()? >= BATCH_BUFFER_BYTES {
        SockRef::from(listener).set_recv_buffer_size(BATCH_BUFFER_BYTES)?;
    }
    Ok(())
}

pub fn bind_udp(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = socket_for(address, Type::DGRAM)?;
    let _ = socket.set_recv_buffer_size(UDP_BUFFER_BYTES);
    socket.bind(&address.into())?;
    UdpSocket::from_std(socket.into())
}

fn socket_for(address: SocketAddr, kind: Type) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), kind, None)?;
    // On Windows, and on a Linux that is so configured, `[::]` would otherwise shut out IPv4.
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.set_nonblocking(true).map(|()| socket)
}
