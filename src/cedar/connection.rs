//! One inbound TCP connection, from its first byte to its last.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

use super::commands::{AUTHENTICATE, Action, MAX_HANDSHAKE_BYTES, MAX_MESSAGE_BYTES, NOTHING, SHARED_PORT};
use super::session::Session;
use super::stream::{Socket, Stream};
use super::{Collector, Fault, Peer, Rights, Server};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(20);
/// From a message's first byte to its last.
const MESSAGE_TIMEOUT: Duration = Duration::from_secs(60);

/// A daemon sends its ads in rounds. One that has been quiet this long is between two.
const QUIET: Duration = Duration::from_secs(2);
/// When room is short, a handshake or a message that has taken this long is given up.
const STALLED: Duration = Duration::from_secs(5);
/// Longer than a round trip.
const LINGER: Duration = Duration::from_millis(500);

/// Tells the collector for how long a forwarder's connection is open.
struct Presence<'a>(&'a dyn Collector, IpAddr);

impl<'a> Presence<'a> {
    fn new(collector: &'a dyn Collector, address: IpAddr) -> Self {
        collector.forwarder_connected(address, Instant::now());
        Self(collector, address)
    }
}

impl Drop for Presence<'_> {
    fn drop(&mut self) {
        self.0.forwarder_disconnected(self.1, Instant::now());
    }
}

impl Server {
    pub async fn converse(&self, socket: impl Socket, peer: Peer) -> Result<(), Fault> {
        let (mut stream, by_address) = (Stream::new(socket), self.rights_without_token(peer));
        // A probe that only connects is no fault.
        let mut leaving = false;
        if !timeout(HANDSHAKE_TIMEOUT, self.await_message(&mut stream, Some(&mut leaving))).await?? {
            return Ok(());
        }
        // Boxed, so that thousands of idle connections do not each keep room for a handshake.
        let (session, mut announced) =
            self.unless_stalled(HANDSHAKE_TIMEOUT, Box::pin(self.open(&mut stream, by_address))).await?;
        let rights = by_address.with(session.grant.rights);
        if rights == Rights::NONE {
            return Err(self.refusal(Rights::READ));
        }
        // Anyone can claim to be a forwarder, so it takes the right to send ads to be treated as one.
        let session = Session { forwarder: session.forwarder && rights != Rights::READ, ..session };
        let (forwarder, mut presence) = (session.forwarder.then(|| peer.address.ip().to_canonical()), None);
        loop {
            let mut payload = stream.reader();
            let number = announced.take().map_or_else(|| payload.int(), Ok)?;
            let admitted = (number != NOTHING).then(|| self.admit(number, by_address.with(session.grant.rights_now())));
            match admitted {
                None => {}
                Some(Ok(command)) if command.is_query() => {
                    // A closed pool may have joined since the connection was made.
                    if !self.rights_without_token(peer).with(session.grant.rights_now()).include(Rights::READ) {
                        return Err(self.refusal(Rights::READ));
                    }
                    let query = payload.fields()?;
                    return Box::pin(self.answer(&mut stream, command, query)).await;
                }
                Some(Ok(command)) => {
                    if let Some((collector, address)) = self.collector.as_deref().zip(forwarder) {
                        presence.get_or_insert_with(|| Presence::new(collector, address));
                    }
                    self.apply(command, payload, forwarder)?;
                    // A forwarder never reads the reply, and would take it for a hang-up.
                    if command.action == Action::UpdateOffline && !session.forwarder {
                        return Box::pin(stream.send(|writer| writer.int(1))).await;
                    }
                }
                // Closing would cost a forwarder its next update too.
                Some(Err(fault)) if session.forwarder && session.grant.rights_now() == session.grant.rights => {
                    self.note(peer.address, &fault)
                }
                Some(Err(fault)) => return Err(fault),
            }
            if !self.await_message(&mut stream, (!session.forwarder).then_some(&mut leaving)).await? {
                return Ok(());
            }
            let message = stream.read(MAX_MESSAGE_BYTES);
            match session.forwarder {
                true => timeout(MESSAGE_TIMEOUT, message).await??,
                false => self.unless_stalled(MESSAGE_TIMEOUT, message).await?,
            };
        }
    }

    async fn unless_stalled<T>(
        &self,
        most: Duration,
        step: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        tokio::select! {
            biased;
            outcome = step => outcome,
            evicted = async { timeout(most, self.budget.clone().turn_to_leave(STALLED)).await } => {
                evicted?;
                self.budget.count_eviction();
                Err(Fault::Timeout)
            }
        }
    }

    /// Returns false if there will be no more. `leaving` is None for a peer that is never evicted.
    ///
    /// A sender looks for the end of the stream before each write, and then reconnects. So closing
    /// our half loses nothing, as long as we still read what was on its way.
    async fn await_message(&self, stream: &mut Stream<impl Socket>, leaving: Option<&mut bool>) -> Result<bool, Fault> {
        let Some(leaving) = leaving else { return Ok(stream.has_more().await?) };
        if !*leaving {
            tokio::select! {
                biased;
                more = stream.has_more() => return Ok(more?),
                () = async { self.budget.clone().turn_to_leave(QUIET).await } => {}
            }
            *leaving = true;
            self.budget.count_eviction();
            stream.socket.shutdown().await?;
        }
        Ok(timeout(LINGER, stream.has_more()).await.unwrap_or(Ok(false))?)
    }

    /// Reads up to the first payload, and leaves that as the stream's message. A command that was
    /// named in the handshake is not repeated there.
    async fn open(
        &self,
        stream: &mut Stream<impl Socket>,
        by_address: Rights,
    ) -> Result<(Session, Option<i64>), Fault> {
        let limit = if by_address == Rights::NONE { MAX_HANDSHAKE_BYTES } else { MAX_MESSAGE_BYTES };
        if stream.read(limit).await?.int()? == SHARED_PORT {
            stream.restart_digests();
            stream.read(limit).await?;
        }
        let mut first = stream.reader();
        if first.int()? != AUTHENTICATE {
            return stream.settle(None).map(|()| (Session::RAW, None));
        }
        let request = first.fields()?;
        let (session, command) = self.accept(stream, request, by_address).await?;
        if let Some(number) = command.filter(|&number| number != NOTHING) {
            self.admit(number, by_address.with(session.grant.rights))?;
            stream.read(MAX_MESSAGE_BYTES).await?;
        }
        Ok((session, command.or(Some(NOTHING))))
    }
}
