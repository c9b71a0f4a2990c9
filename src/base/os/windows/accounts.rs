//! Whether a connection comes from one of our accounts.
//!
//! A service may not look at the processes of other accounts. But only its own account, the system and the administrators
//! may write to a named pipe that it has made. So a command writes the address of its connection there.

#![expect(clippy::disallowed_methods, reason = "a proof expires")]

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::net::windows::named_pipe::{ClientOptions, NamedPipeServer, ServerOptions};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::base::os::Account;

pub const HOW_TO_BE_TRUSTED: &str = "run a supercollector command as administrator or as the server's own account, \
                                     or give the server credentials for other programs";

/// A proof that no call has used by then is void, since its address may go to another.
const PROOF_LIFETIME: Duration = Duration::from_secs(30);
const MAX_PROOFS: usize = 4096;
const MAX_LINE_BYTES: u64 = 64;
const PATIENCE: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(10);
const ERROR_PIPE_BUSY: i32 = 231;

type Proofs = Arc<Mutex<VecDeque<(SocketAddr, Instant)>>>;

/// Tells the accounts behind the connections to one port.
#[derive(Debug)]
pub struct Accounts {
    proofs: Proofs,
    _listening: AbortOnDropHandle<()>,
}

fn pipe_of(port: SocketAddr) -> String {
    format!(r"\\.\pipe\supercollector-{port}")
}

impl Accounts {
    pub fn at(port: SocketAddr) -> io::Result<Self> {
        // Whoever made the first would decide who may write.
        let pipe = ServerOptions::new().first_pipe_instance(true).create(pipe_of(port))?;
        let proofs = Proofs::default();
        Ok(Self { _listening: AbortOnDropHandle::new(tokio::spawn(listen(port, pipe, proofs.clone()))), proofs })
    }

    pub async fn of(&self, peer: SocketAddr, _local: SocketAddr) -> io::Result<Account> {
        let mut proofs = self.proofs.lock();
        let place = proofs.iter().position(|(address, time)| *address == peer && time.elapsed() < PROOF_LIFETIME);
        let is_trusted = place.and_then(|place| proofs.remove(place)).is_some();
        let name = if is_trusted { "an administrator or the server's own account" } else { "this account or program" };
        Ok(Account { name: name.into(), is_trusted })
    }
}

async fn listen(port: SocketAddr, mut pipe: NamedPipeServer, proofs: Proofs) {
    loop {
        // After a failure, reading fails too.
        let _ = pipe.connect().await;
        // The next is made while this one is open, so that the name is never free.
        let next = loop {
            match ServerOptions::new().create(pipe_of(port)) {
                Ok(next) => break next,
                Err(_) => sleep(PATIENCE).await,
            }
        };
        tokio::spawn(timeout(PATIENCE, take_proof(std::mem::replace(&mut pipe, next), proofs.clone())));
    }
}

async fn take_proof(mut pipe: NamedPipeServer, proofs: Proofs) -> io::Result<()> {
    let mut line = String::new();
    BufReader::new((&mut pipe).take(MAX_LINE_BYTES)).read_line(&mut line).await?;
    let address = line.trim().parse().map_err(io::Error::other)?;
    {
        let mut proofs = proofs.lock();
        if proofs.len() >= MAX_PROOFS {
            proofs.pop_front();
        }
        proofs.push_back((address, Instant::now()));
    }
    pipe.write_all(b"\n").await?;
    // Closing first could lose that reply.
    pipe.read_u8().await.map(drop)
}

/// The system does not tell a service who runs a server.
pub async fn outsider_at(_peer: SocketAddr, _local: SocketAddr) -> Option<String> {
    None
}

/// If this fails, the server takes us for another account, and says so where that matters.
pub async fn prove_account(connection: &TcpStream) {
    let _ = timeout(PATIENCE, send_proof(connection)).await;
}

async fn send_proof(connection: &TcpStream) -> io::Result<()> {
    let mut pipe = loop {
        match ClientOptions::new().open(pipe_of(connection.peer_addr()?)) {
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY) => sleep(PAUSE).await,
            outcome => break outcome?,
        }
    };
    pipe.write_all(format!("{}\n", connection.local_addr()?).as_bytes()).await?;
    pipe.read_u8().await.map(drop)
}
