//! Which account of this host is on a connection, and whether it is one of ours.

use std::ffi::CString;
use std::io;
use std::net::SocketAddr;

use nix::unistd::{Gid, Group, Uid, User, getegid, geteuid, getgrouplist};
use tokio::net::TcpStream;

use crate::base::os::Account;

/// The one that the packages make.
const SERVICE_GROUP: &str = "supercollector";

/// What the holder of another account can do.
pub const HOW_TO_BE_TRUSTED: &str =
    "run this as root or as the server's own account, or have your account added to the group supercollector";

/// Tells the accounts behind the connections to one port.
#[derive(Debug)]
pub struct Accounts;

impl Accounts {
    pub fn at(_port: SocketAddr) -> io::Result<Self> {
        Ok(Self)
    }

    pub async fn of(&self, peer: SocketAddr, local: SocketAddr) -> io::Result<Account> {
        let id = Uid::from_raw(socket_owner(peer, local)?);
        if id.is_root() {
            return Ok(Account { name: "root".into(), is_trusted: true });
        }
        // The names may come from a server that is slow.
        Ok(tokio::task::spawn_blocking(move || look_up(id)).await?)
    }
}

/// The name of the account that has the socket at `peer`, if that is known to be on this host and not one of ours.
pub async fn outsider_at(peer: SocketAddr, local: SocketAddr) -> Option<String> {
    Accounts.of(peer, local).await.ok().filter(|account| !account.is_trusted).map(|account| account.name)
}

/// The server can ask the system, so there is nothing to tell it.
pub async fn prove_account(_connection: &TcpStream) {}

#[cfg(target_os = "linux")]
use super::socket_owner::socket_owner;

#[cfg(not(target_os = "linux"))]
fn socket_owner(_peer: SocketAddr, _local: SocketAddr) -> io::Result<u32> {
    Err(io::ErrorKind::Unsupported.into())
}

fn look_up(id: Uid) -> Account {
    let user = User::from_uid(id).ok().flatten();
    let is_member = |user: &User| {
        let groups = CString::new(user.name.as_str()).ok().and_then(|name| getgrouplist(&name, user.gid).ok());
        let is_in = |group: Gid| groups.iter().flatten().any(|own| *own == group);
        // A group in which accounts start out, as `nobody` does in `nogroup`, was given to no one for our sake.
        Group::from_name(SERVICE_GROUP).ok().flatten().is_some_and(|group| is_in(group.gid))
            || own_group().is_some_and(|group| is_in(group) && user.gid != group)
    };
    let is_trusted = id == geteuid() || user.as_ref().is_some_and(is_member);
    Account { name: user.map_or_else(|| format!("uid {id}"), |user| user.name), is_trusted }
}

/// The group under which the server runs, unless its account merely shares that with others.
fn own_group() -> Option<Gid> {
    let (user, group) = (User::from_uid(geteuid()).ok().flatten(), Group::from_gid(getegid()).ok()??);
    let is_login_group = user.is_some_and(|user| user.gid == group.gid && user.name != group.name);
    (!is_login_group && group.name != "users").then_some(group.gid)
}
