//! Asks Linux who has made a TCP socket.

use std::io;
use std::net::SocketAddr;

use netlink_packet_core::{NLM_F_REQUEST, NetlinkHeader, NetlinkMessage, NetlinkPayload};
use netlink_packet_sock_diag::inet::{ExtensionFlags, InetRequest, SocketId, StateFlags};
use netlink_packet_sock_diag::{AF_INET, AF_INET6, IPPROTO_TCP, SockDiagMessage, TCP_LISTEN};
use netlink_sys::Socket;
use netlink_sys::protocols::NETLINK_SOCK_DIAG;

/// Any socket with these addresses will do.
const NO_COOKIE: [u8; 8] = [0xff; 8];

/// The user id of the socket at `peer` that is connected to `local`.
pub fn socket_owner(peer: SocketAddr, local: SocketAddr) -> io::Result<u32> {
    let socket_id = SocketId {
        source_address: peer.ip().to_canonical(),
        source_port: peer.port(),
        destination_address: local.ip().to_canonical(),
        destination_port: local.port(),
        interface_id: 0,
        cookie: NO_COOKIE,
    };
    let family = if socket_id.source_address.is_ipv4() { AF_INET } else { AF_INET6 };
    let (extensions, states) = (ExtensionFlags::empty(), StateFlags::all());
    match ask_kernel(InetRequest { family, protocol: IPPROTO_TCP, extensions, states, socket_id })? {
        // A socket that its process has closed has no inode, and passes for root's.
        NetlinkPayload::InnerMessage(SockDiagMessage::InetResponse(found))
            if found.header.inode != 0 && found.header.state != TCP_LISTEN =>
        {
            Ok(found.header.uid)
        }
        NetlinkPayload::Error(error) => Err(error.to_io()),
        _ => Err(io::Error::other("it has closed its socket")),
    }
}

/// The kernel answers before `send` returns, so this never waits.
fn ask_kernel(request: InetRequest) -> io::Result<NetlinkPayload<SockDiagMessage>> {
    let mut header = NetlinkHeader::default();
    header.flags = NLM_F_REQUEST;
    let mut message = NetlinkMessage::new(header, SockDiagMessage::InetRequest(request).into());
    message.finalize();
    let mut bytes = vec![0; message.buffer_len()];
    message.serialize(&mut bytes);

    let socket = Socket::new(NETLINK_SOCK_DIAG)?;
    socket.set_non_blocking(true)?;
    // Connected to the kernel, it takes no message from a process.
    socket.connect(&netlink_sys::SocketAddr::new(0, 0))?;
    socket.send(&bytes, 0)?;
    let (reply, _) = socket.recv_from_full()?;
    Ok(NetlinkMessage::deserialize(&reply).map_err(io::Error::other)?.payload)
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn a_socket_has_its_makers_id_only_while_it_is_open() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let local = listener.local_addr().unwrap();
        let client = TcpStream::connect(local).unwrap();
        let (_accepted, peer) = listener.accept().unwrap();
        assert_eq!(socket_owner(peer, local).unwrap(), nix::unistd::geteuid().as_raw());
        assert!(socket_owner(local, ([127, 0, 0, 1], 1).into()).is_err(), "the listener is no connection");
        drop(client);
        assert!(socket_owner(peer, local).is_err());
    }
}
