//! Reads a stream of small messages in batches. Waking a thread, and warming its caches, costs more than most messages do.

#![expect(clippy::disallowed_methods, reason = "it times real sockets")]

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use socket2::SockRef;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Sleep, sleep};

/// How long a message is left unread for the sake of a batch. A peer that is too quick for one gets the next, or none.
const RESTS: [Duration; 3] = [Duration::from_millis(20), Duration::from_millis(10), Duration::from_millis(5)];
/// A peer streams once it has sent so many times without a reply, and without a long pause.
const STREAM_ARRIVALS: u32 = 16;
const LONG_PAUSE: Duration = Duration::from_millis(500);
/// A rest that has filled this share of the system's buffer may have held up the peer.
const FULL_SHARE: usize = 4;
const TIME_UNTIL_A_LONGER_REST: Duration = Duration::from_secs(1);

/// Decides when to rest, and for how long.
#[derive(Default)]
struct Rhythm {
    /// Read since the socket was last empty.
    bytes: usize,
    arrivals: u32,
    last_arrival: Option<Instant>,
    /// The place in [`RESTS`], which may be just past the last.
    haste: usize,
    last_change: Option<Instant>,
}

impl Rhythm {
    /// The socket has been read empty. `room` gives the size of its buffer.
    fn rest(&mut self, room: impl FnOnce() -> usize, now: Instant) -> Option<Duration> {
        let bytes = std::mem::take(&mut self.bytes);
        if bytes == 0 {
            return None;
        }
        let follows_closely = self.last_arrival.replace(now).is_some_and(|last| now - last < LONG_PAUSE);
        self.arrivals = if follows_closely { self.arrivals.saturating_add(1) } else { 1 };
        if self.arrivals < STREAM_ARRIVALS {
            return None;
        }
        if self.haste < RESTS.len() && bytes >= room() / FULL_SHARE {
            (self.haste, self.last_change) = (self.haste + 1, Some(now));
        } else if self.haste > 0 && self.last_change.is_some_and(|last| now - last >= TIME_UNTIL_A_LONGER_REST) {
            (self.haste, self.last_change) = (self.haste - 1, Some(now));
        }
        RESTS.get(self.haste).copied()
    }
}

enum State {
    Watched(TcpStream),
    /// The runtime has let go of the socket, or each packet would still wake a thread.
    Resting(std::net::TcpStream, Pin<Box<Sleep>>),
    /// The system has refused one of those changes.
    Lost,
}

impl State {
    fn room(&self) -> usize {
        let Self::Watched(stream) = self else { return 0 };
        SockRef::from(stream).recv_buffer_size().unwrap_or(0)
    }
}

pub struct BatchingStream {
    state: State,
    /// None if it never rests.
    rhythm: Option<Rhythm>,
}

impl BatchingStream {
    pub fn new(stream: TcpStream, may_rest: bool) -> Self {
        Self { state: State::Watched(stream), rhythm: may_rest.then(Rhythm::default) }
    }

    /// A peer that is written to may well answer, so its messages are then read at once.
    pub fn for_writing(&mut self) -> io::Result<Pin<&mut TcpStream>> {
        self.rhythm.iter_mut().for_each(|rhythm| *rhythm = Rhythm::default());
        self.watched()
    }

    /// Ends a rest.
    fn watched(&mut self) -> io::Result<Pin<&mut TcpStream>> {
        if matches!(self.state, State::Resting(..))
            && let State::Resting(stream, _) = std::mem::replace(&mut self.state, State::Lost)
        {
            self.state = State::Watched(TcpStream::from_std(stream)?);
        }
        match &mut self.state {
            State::Watched(stream) => Ok(Pin::new(stream)),
            _ => Err(io::ErrorKind::NotConnected.into()),
        }
    }

    fn rest(&mut self, time: Duration) -> io::Result<()> {
        if let State::Watched(stream) = std::mem::replace(&mut self.state, State::Lost) {
            self.state = State::Resting(stream.into_std()?, Box::pin(sleep(time)));
        }
        Ok(())
    }

    pub fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        loop {
            if let State::Resting(_, end) = &mut self.state {
                ready!(end.poll_unpin(cx));
            }
            let before = buffer.filled().len();
            let outcome = self.watched()?.poll_read(cx, buffer);
            let Some(rhythm) = &mut self.rhythm else { return outcome };
            rhythm.bytes += buffer.filled().len() - before;
            // A task that has used up its turn is told to wait too, though there is more to read.
            let is_empty = outcome.is_pending() && tokio::task::coop::has_budget_remaining();
            match is_empty.then(|| rhythm.rest(|| self.state.room(), Instant::now())).flatten() {
                Some(time) => self.rest(time)?,
                None => return outcome,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROOM: usize = 4000;

    /// The rests after these arrivals, in milliseconds. Each is a pause in milliseconds, and a number of bytes.
    fn rests(arrivals: impl IntoIterator<Item = (u64, usize)>) -> Vec<u128> {
        let (mut rhythm, mut now) = (Rhythm::default(), Instant::now());
        let rest = |(pause, bytes)| {
            (now, rhythm.bytes) = (now + Duration::from_millis(pause), bytes);
            rhythm.rest(|| ROOM, now)
        };
        arrivals.into_iter().filter_map(rest).map(|rest| rest.as_millis()).collect()
    }

    #[test]
    fn only_a_stream_is_read_in_batches() {
        assert_eq!(rests([(20, 100); 20]), [20; 5]);
        assert!(rests([(1000, 100); 20]).is_empty());
        assert_eq!(rests([(20, 100); 16].into_iter().chain([(20, 0); 4])), [20]);
    }

    #[test]
    fn rests_shorten_and_end_while_a_peer_may_be_held_up_and_then_grow_again() {
        let flood = [(20, ROOM / 4); 30];
        assert_eq!(rests(flood), [10, 5]);
        assert_eq!(rests(flood.into_iter().chain([(400, 100); 9])), [10, 5, 5, 5, 5, 10, 10, 10, 20, 20]);
    }

    #[tokio::test]
    async fn nothing_is_lost_or_left_unanswered_around_rests() {
        use tokio::io::{AsyncReadExt, AsyncWriteExt};

        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut peer = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let mut stream = BatchingStream::new(listener.accept().await.unwrap().0, true);
        peer.set_nodelay(true).unwrap();
        let read = |stream: &mut BatchingStream, cx: &mut Context<'_>| {
            let mut byte = [0];
            stream.poll_read(cx, &mut ReadBuf::new(&mut byte)).map_ok(|()| byte[0])
        };
        let mut rests = 0;
        for number in 1..=u8::MAX {
            peer.write_u8(number).await.unwrap();
            assert_eq!(std::future::poll_fn(|cx| read(&mut stream, cx)).await.unwrap(), number);
            assert!(std::future::poll_fn(|cx| Poll::Ready(read(&mut stream, cx))).await.is_pending());
            rests += usize::from(matches!(stream.state, State::Resting(..)));
            if rests == 3 {
                break;
            }
        }
        assert_eq!(rests, 3);
        stream.for_writing().unwrap().write_u8(7).await.unwrap();
        assert_eq!(peer.read_u8().await.unwrap(), 7);
    }
}
