//! Connections in both directions, under TLS where the credentials ask for it.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::{BoxFuture, pending};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use rustls::pki_types::{CertificateDer, ServerName};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::allowance::{Allowances, MAX_PER_CERTIFICATE};
use super::{Caller, Connection, Door, Listener, ServerAddress};
use crate::base::os;
use crate::base::refusals::{Reason, Refusals};
use crate::net::trust::{Credentials, InForce, in_plain_words};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a refused peer gets to read why, before a reset could wipe that out.
const LINGER: Duration = Duration::from_secs(1);
/// In case the clock is set forward.
const RECHECK_SECONDS: i64 = 3600;

trait Socket: AsyncRead + AsyncWrite + Send {}
impl<S: AsyncRead + AsyncWrite + Send> Socket for S {}

/// Reads fail once the peer's certificate has expired or been revoked.
pub struct Secured<C> {
    socket: Pin<Box<dyn Socket>>,
    /// None once it has lapsed.
    lapse: Option<BoxFuture<'static, io::Error>>,
    pub caller: C,
}

impl<C> Secured<C> {
    fn new(socket: impl Socket + 'static, lapse: impl Future<Output = io::Error> + Send + 'static, caller: C) -> Self {
        Self { socket: Box::pin(socket), lapse: Some(lapse.boxed()), caller }
    }
}

/// Resolves when a peer that passed the handshake would no longer.
async fn lapse(
    mut credentials: watch::Receiver<Arc<InForce>>,
    chain: Vec<CertificateDer<'static>>,
    name: Option<ServerName<'static>>,
) -> io::Error {
    loop {
        let in_force = credentials.borrow_and_update().clone();
        let expiry = match in_force.grpc.as_ref().map(|mutual| mutual.check(&chain, name.as_ref())) {
            Some(Ok((_, expiry))) => expiry,
            Some(Err(error)) => return in_plain_words(error),
            None => return pending().await,
        };
        let seconds_left = (expiry - jiff::Timestamp::now().as_second()).clamp(0, RECHECK_SECONDS);
        tokio::select! {
            Ok(()) = credentials.changed() => {}
            () = tokio::time::sleep(Duration::from_secs(seconds_left as u64 + 1)) => {}
        }
    }
}

/// The two ends of a connection that we have made without TLS.
#[derive(Clone, Copy)]
pub struct PlainRoute {
    pub local: SocketAddr,
    pub server: SocketAddr,
}

pub async fn dial(server: &ServerAddress, credentials: &Credentials) -> io::Result<Secured<Option<PlainRoute>>> {
    let socket = TcpStream::connect(server.to_string()).await?;
    socket.set_nodelay(true)?;
    let in_force = credentials.in_force();
    let Some(mutual) = &in_force.grpc else {
        os::prove_account(&socket).await;
        let route = PlainRoute { local: socket.local_addr()?, server: socket.peer_addr()? };
        return Ok(Secured::new(socket, pending(), Some(route)));
    };
    let name = ServerName::try_from(server.host().to_owned()).map_err(io::Error::other)?;
    let mut socket =
        TlsConnector::from(mutual.client.clone()).connect(name.clone(), socket).await.map_err(in_plain_words)?;
    // In TLS 1.3 the server judges our certificate after our handshake is over. It speaks first, so hear its verdict.
    timeout(LINGER, socket.fill_buf()).await.unwrap_or(Ok(&[])).map_err(in_plain_words)?;
    let chain = socket.get_ref().1.peer_certificates().unwrap_or_default().to_vec();
    if mutual.identity.must_shun(&mutual.check(&chain, Some(&name))?.0) {
        return Err(io::Error::other("it shows the certificate of another pool"));
    }
    Ok(Secured::new(socket, lapse(credentials.watch(), chain, Some(name)), None))
}

/// The connections that have passed any handshake. The budget bounds how many are in one.
pub fn accept(listener: Listener, credentials: Credentials, refusals: Refusals) -> BoxStream<'static, Secured<Caller>> {
    let arrivals = stream::unfold(listener, async |listener| Some((listener.next().await, listener)));
    let allowances = Allowances::default();
    let handshakes = arrivals.map(move |connection| {
        tokio::spawn(secure(connection, credentials.clone(), allowances.clone(), refusals.clone()))
    });
    handshakes.buffer_unordered(usize::MAX).filter_map(async |outcome| outcome.ok().flatten()).boxed()
}

async fn secure(
    connection: Connection,
    credentials: Credentials,
    allowances: Allowances,
    refusals: Refusals,
) -> Option<Secured<Caller>> {
    let (in_force, mut caller) = (credentials.in_force(), connection.caller.clone());
    let (config, mutual) = match connection.door {
        Door::Grpc => (in_force.grpc_server(), in_force.grpc.as_ref()),
        _ => (in_force.https.as_ref().map(|(config, _)| config), None),
    };
    let Some(config) = config else { return Some(Secured::new(connection, pending(), caller)) };
    let (peer, of_handshakes) = (caller.address, refusals.clone());
    let refuse = move |error: &io::Error| of_handshakes.note(Reason::Handshake, Some(peer.to_string()), error);
    let handshake = TlsAcceptor::from(config.clone()).accept(connection).into_fallible();
    let socket = match timeout(HANDSHAKE_TIMEOUT, handshake).await.ok()? {
        Ok(socket) => socket,
        // A probe that only connects is no refusal.
        Err((error, _)) if error.kind() != io::ErrorKind::InvalidData => return None,
        Err((error, mut connection)) => {
            refuse(&in_plain_words(error));
            let _ = connection.shutdown().await;
            let _ = timeout(LINGER, tokio::io::copy(&mut connection, &mut tokio::io::sink())).await;
            return None;
        }
    };
    let Some(mutual) = mutual else { return Some(Secured::new(socket, pending(), caller)) };
    let chain = socket.get_ref().1.peer_certificates().unwrap_or_default().to_vec();
    caller.identity = Some(Arc::new(mutual.check(&chain, None).inspect_err(&refuse).ok()?.0));
    let Some(admission) = allowances.admit(chain.first()?) else {
        let cause = format!("its certificate is at the limit of {MAX_PER_CERTIFICATE} connections");
        refusals.note(Reason::Connections, Some(format!("{} at {peer}", caller.name())), cause);
        return None;
    };
    caller.admission = Some(Arc::new(admission));
    Some(Secured::new(socket, lapse(credentials.watch(), chain, None).inspect(refuse), caller))
}

impl<C: Unpin> AsyncRead for Secured<C> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        match self.lapse.as_mut().map(|lapse| lapse.poll_unpin(cx)) {
            Some(Poll::Pending) => self.socket.as_mut().poll_read(cx, buffer).map_err(in_plain_words),
            Some(Poll::Ready(error)) => {
                self.lapse = None;
                Poll::Ready(Err(error))
            }
            None => Poll::Ready(Err(io::ErrorKind::ConnectionAborted.into())),
        }
    }
}

impl<C: Unpin> AsyncWrite for Secured<C> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.socket.as_mut().poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.as_mut().poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.as_mut().poll_shutdown(cx)
    }
}
