//! HTCondor's SSL method, as its client: a TLS handshake inside messages, after which TLS is dropped.

use std::io::{ErrorKind, Read, Write};

use rustls::ClientConnection;

use super::Fault;
use super::stream::{Socket, Stream};
use crate::net::trust::PoolTls;

/// What each side says of itself in every message.
const OK: i64 = 0;
const SENDING: i64 = 1;
const RECEIVING: i64 = 2;
const QUITTING: i64 = 3;
const HOLDING: i64 = 4;

/// A handshake takes two or three.
const MAX_ROUNDS: usize = 16;
/// A collector that asks for our certificate lists every CA that it trusts.
const MAX_FLIGHT_BYTES: usize = 1 << 20;
const KEY_BYTES: usize = 256;

/// With a `scitoken` it is the method SCITOKENS. The token is sent only once the collector has proved itself.
pub async fn authenticate(
    stream: &mut Stream<impl Socket>,
    tls: &PoolTls,
    host: &str,
    scitoken: Option<&str>,
) -> Result<(), Fault> {
    let session = tls.connect(host).map_err(|error| Fault::Denied(error.to_string()))?;
    if stream.read(MAX_FLIGHT_BYTES).await?.int()? != OK {
        return Err(Fault::denied("it offers SSL but cannot start it; see its AUTH_SSL_SERVER_CERTFILE"));
    }
    stream.send(|writer| writer.int(OK)).await?;
    let mut tunnel = Tunnel { stream, session, tls };
    tunnel.shake_hands().await?;
    tunnel.await_key().await?;
    match scitoken {
        Some(token) => tunnel.present(token).await,
        None => Ok(()),
    }
}

struct Tunnel<'a, S> {
    stream: &'a mut Stream<S>,
    session: ClientConnection,
    tls: &'a PoolTls,
}

impl<S: Socket> Tunnel<'_, S> {
    /// The sides take turns, until each has said that it is holding.
    async fn shake_hands(&mut self) -> Result<(), Fault> {
        let mut theirs = RECEIVING;
        for _ in 0..MAX_ROUNDS {
            let ours = if self.session.is_handshaking() { RECEIVING } else { HOLDING };
            self.send(ours).await?;
            if [ours, theirs] != [HOLDING; 2] {
                theirs = self.receive().await?;
            }
            if [ours, theirs] == [HOLDING; 2] {
                return Ok(());
            }
        }
        Err(Fault::Malformed("the SSL handshake does not end"))
    }

    /// The key is for ciphers older than AES, so it is read and not kept.
    async fn await_key(&mut self) -> Result<(), Fault> {
        self.receive().await?;
        match self.session.reader().read_exact(&mut [0; KEY_BYTES]) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Err(Fault::Short),
            Err(error) => Err(error.into()),
            Ok(()) => self.send(HOLDING).await,
        }
    }

    async fn present(&mut self, token: &str) -> Result<(), Fault> {
        self.session.writer().write_all(&[&(token.len() as u32).to_be_bytes(), token.as_bytes()].concat())?;
        self.send(HOLDING).await?;
        for _ in 0..MAX_ROUNDS {
            match self.stream.read(MAX_FLIGHT_BYTES).await?.int()? {
                HOLDING => return Ok(()),
                OK | SENDING | RECEIVING => self.send(HOLDING).await?,
                _ => break,
            }
        }
        Err(Fault::denied(
            "it refused the SciToken; see that it has not expired, its audience, and the collector's map file",
        ))
    }

    async fn send(&mut self, status: i64) -> Result<(), Fault> {
        let mut records = Vec::new();
        while self.session.wants_write() {
            self.session.write_tls(&mut records)?;
        }
        self.stream.send(|writer| writer.int(status).blob(&records)).await
    }

    /// Returns the other side's status.
    async fn receive(&mut self) -> Result<i64, Fault> {
        let mut message = self.stream.read(MAX_FLIGHT_BYTES).await?;
        let (status, mut records) = (message.int()?, message.blob()?);
        while self.session.read_tls(&mut records)? > 0 {
            if let Err(error) = self.session.process_new_packets() {
                // So that its log has the cause too.
                let _ = self.send(QUITTING).await;
                return Err(Fault::Denied(self.tls.explain(&error)));
            }
            if records.is_empty() {
                break;
            }
        }
        match status {
            OK | SENDING | RECEIVING | HOLDING => Ok(status),
            _ => Err(Fault::denied(self.tls.why_refused())),
        }
    }
}
