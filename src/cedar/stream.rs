//! Messages over TCP: each is one or more packets, in the clear or sealed.

use std::cell::Cell;
use std::io;
use std::pin::Pin;
use std::time::Duration;

use sha2::{Digest, Sha256};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;
use tokio_util::io::poll_read_buf;

use super::cipher::{Channel, Key};
use super::codec::{Reader, Writer};
use super::{Fault, random};

const HEADER_BYTES: usize = 5;
const MAX_PACKET_BYTES: usize = 1 << 20;
const CHUNK_BYTES: usize = 64 << 10;
const LEAST_READ_BYTES: usize = 16 << 10;
const MOST_READ_BYTES: usize = 64 << 10;
const MAX_SPARE_BYTES: usize = 256 << 10;
/// How long a peer may leave what we write unread.
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);

pub trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}
impl<S: AsyncRead + AsyncWrite + Unpin + Send> Socket for S {}

pub struct Stream<S> {
    pub socket: S,
    /// Bytes from the socket, of which `used` have been taken.
    inbox: Vec<u8>,
    used: usize,
    /// The payload of the message being read.
    pub message: Vec<u8>,
    security: Security,
}

enum Security {
    /// Digests of what was sent and received, while a key may still follow.
    Undecided(Box<[Option<Sha256>; 2]>),
    Clear,
    Sealed(Box<Channel>),
}

impl<S: Socket> Stream<S> {
    pub fn new(socket: S) -> Self {
        Self { socket, inbox: Vec::new(), used: 0, message: Vec::new(), security: Security::Undecided(Box::default()) }
    }

    /// What has passed so far is no part of the handshake.
    pub fn restart_digests(&mut self) {
        self.security = Security::Undecided(Box::default());
    }

    /// Ends the handshake. With a key, all that follows is sealed.
    pub fn settle(&mut self, key: Option<&Key>) -> Result<(), Fault> {
        if let (Security::Undecided(digests), Some(key)) = (std::mem::replace(&mut self.security, Security::Clear), key)
        {
            let [sent, received] = digests.map(|digest| digest.map_or([0; 32], |digest| digest.finalize().into()));
            self.security = Security::Sealed(Box::new(Channel::new(key, random()?, sent, received)));
        }
        Ok(())
    }

    fn is_sealed(&self) -> bool {
        matches!(self.security, Security::Sealed(_))
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader { rest: &self.message, encrypted: self.is_sealed() }
    }

    pub fn writer(&self) -> Writer {
        Writer::new(self.is_sealed())
    }

    /// Returns false at the end of the stream. A connection that waits for a message holds no buffer.
    async fn fill(&mut self, between_messages: bool) -> io::Result<bool> {
        thread_local! {
            /// New memory would have to come from the system page by page.
            static SPARE: Cell<[Vec<u8>; 2]> = const { Cell::new([Vec::new(), Vec::new()]) };
        }
        // Only a peer that has filled its room gets more.
        let is_full = self.inbox.len() == self.inbox.capacity();
        let room = if is_full { 2 * self.inbox.len() } else { 0 }.clamp(LEAST_READ_BYTES, MOST_READ_BYTES);
        self.inbox.drain(..std::mem::take(&mut self.used));
        std::future::poll_fn(|context| {
            if between_messages && self.inbox.capacity() == 0 {
                [self.inbox, self.message] = SPARE.take();
            }
            self.inbox.reserve_exact(room.saturating_sub(self.inbox.len()));
            self.inbox.reserve(LEAST_READ_BYTES / 2);
            let outcome = poll_read_buf(Pin::new(&mut self.socket), context, &mut self.inbox);
            if outcome.is_pending() && between_messages {
                self.message.clear();
                let buffers = [&mut self.inbox, &mut self.message].map(std::mem::take);
                SPARE.set(buffers.map(|own| if own.capacity() > MAX_SPARE_BYTES { Vec::new() } else { own }));
            }
            outcome.map_ok(|length| length > 0)
        })
        .await
    }

    /// Waits for the first byte of a message. Returns false if the peer has closed instead.
    pub async fn has_more(&mut self) -> io::Result<bool> {
        Ok(self.used < self.inbox.len() || self.fill(true).await?)
    }

    /// Moves one packet's payload to `message`, if all of it has arrived, and says if it was the last.
    fn take_packet(&mut self, limit: usize) -> Result<Option<bool>, Fault> {
        let Some((header, rest)) = self.inbox[self.used..].split_first_chunk_mut::<HEADER_BYTES>() else {
            return Ok(None);
        };
        let [last, length @ ..] = *header;
        let length = u32::from_be_bytes(length) as usize;
        if last > 1 || length == 0 {
            return Err(Fault::Malformed("this is not HTCondor's protocol"));
        } else if length > MAX_PACKET_BYTES || self.message.len() + length > limit {
            return Err(Fault::TooLarge);
        }
        let Some(body) = rest.get_mut(..length) else { return Ok(None) };
        let payload = match &mut self.security {
            Security::Sealed(channel) => channel.open(header, body)?,
            Security::Clear => body,
            Security::Undecided(digests) => {
                [&header[..], body].into_iter().for_each(|part| digests[1].get_or_insert_default().update(part));
                body
            }
        };
        self.message.extend_from_slice(payload);
        self.used += HEADER_BYTES + length;
        Ok(Some(last == 1))
    }

    /// Adds a packet to `message`, which may grow to `limit`, and says if it was the last.
    pub async fn read_packet(&mut self, limit: usize) -> Result<bool, Fault> {
        loop {
            match self.take_packet(limit)? {
                Some(last) => return Ok(last),
                None if self.fill(false).await? => {}
                None => {
                    return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the peer closed the connection").into());
                }
            }
        }
    }

    pub async fn read(&mut self, limit: usize) -> Result<Reader<'_>, Fault> {
        self.message.clear();
        while !self.read_packet(limit).await? {}
        Ok(self.reader())
    }

    /// Sends what `writer` holds and empties it. Peers refuse an empty packet, so the `last` part
    /// of a message must hold something.
    pub async fn flush(&mut self, writer: &mut Writer, last: bool) -> Result<(), Fault> {
        let mut chunks = writer.bytes.chunks(CHUNK_BYTES).peekable();
        while let Some(payload) = chunks.next() {
            let is_last = last && chunks.peek().is_none();
            let header = |length: usize| {
                let [a, b, c, d] = (length as u32).to_be_bytes();
                [is_last.into(), a, b, c, d]
            };
            let packet = match &mut self.security {
                Security::Sealed(channel) => channel.seal(header, payload)?,
                _ => [&header(payload.len()), payload].concat(),
            };
            if let Security::Undecided(digests) = &mut self.security {
                digests[0].get_or_insert_default().update(&packet);
            }
            timeout(WRITE_TIMEOUT, self.socket.write_all(&packet)).await??;
        }
        writer.bytes.clear();
        Ok(())
    }

    pub async fn send(&mut self, compose: impl FnOnce(&mut Writer) -> &mut Writer) -> Result<(), Fault> {
        let mut writer = self.writer();
        compose(&mut writer);
        self.flush(&mut writer, true).await
    }
}
