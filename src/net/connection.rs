//! One accepted connection, and when it has to make room.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Sleep, sleep};

use super::batching::BatchingStream;
use super::budget::Room;
use super::{Caller, Door};

/// Longer than the default deadline of a question.
const HTTP_QUIET: Duration = Duration::from_secs(6);
const GRPC_QUIET: Duration = Duration::from_secs(2);
/// How long an HTTP client may take nothing of an answer, and of one that has a hold.
const HTTP_STALL: Duration = Duration::from_secs(20);
const HELD_HTTP_STALL: Duration = Duration::from_secs(600);
/// How long a gRPC sender that is never quiet keeps its place while others wait.
const SENDERS_TURN: Duration = Duration::from_secs(5);

type Turn = Option<BoxFuture<'static, ()>>;

/// Holds its room in the budget until dropped. An HTTP or gRPC connection that has to make room
/// reads as ended; HTCondor's protocol has a gentler way of its own.
pub struct Connection {
    stream: BatchingStream,
    pub caller: Caller,
    room: Room,
    pub(super) door: Door,
    /// Its turn to leave, counted from its last traffic.
    quiet: Turn,
    /// The same for a sender, counted from its start.
    overstay: Turn,
    evicted: bool,
    /// Runs while a write waits.
    stall: Option<Pin<Box<Sleep>>>,
}

impl Connection {
    pub(super) fn new(stream: TcpStream, caller: Caller, room: Room, door: Door) -> Self {
        // A relay sends its reports in bursts, for which rests would only add to the wakings.
        let stream = BatchingStream::new(stream, door == Door::Condor);
        Self { stream, caller, room, door, quiet: None, overstay: None, evicted: false, stall: None }
    }

    /// The clock is started here, since a write may be the last thing before a long silence.
    fn restart_quiet(&mut self, cx: &mut Context<'_>) {
        self.quiet = None;
        if !self.evicted && self.must_leave(cx) {
            cx.waker().wake_by_ref();
        }
    }

    fn must_leave(&mut self, cx: &mut Context<'_>) -> bool {
        if self.door == Door::Condor || self.caller.is_held() {
            (self.quiet, self.overstay) = (None, None);
        } else if !self.evicted {
            let mut has_come = |turn: &mut Turn, patience| {
                turn.get_or_insert_with(|| self.room.0.clone().turn_to_leave(patience).boxed())
                    .poll_unpin(cx)
                    .is_ready()
            };
            self.evicted = has_come(&mut self.quiet, if self.door == Door::Http { HTTP_QUIET } else { GRPC_QUIET })
                || (self.caller.is_sender() && has_come(&mut self.overstay, SENDERS_TURN));
            if self.evicted {
                self.room.0.count_eviction();
            }
        }
        self.evicted
    }
}

impl AsyncRead for Connection {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        match self.stream.poll_read(cx, buffer) {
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
        let outcome = self.stream.for_writing()?.poll_write(cx, bytes);
        if outcome.is_ready() || self.door != Door::Http {
            self.stall = None;
            return outcome;
        }
        let patience = if self.caller.is_held() { HELD_HTTP_STALL } else { HTTP_STALL };
        self.stall
            .get_or_insert_with(|| Box::pin(sleep(patience)))
            .poll_unpin(cx)
            .map(|()| Err(io::ErrorKind::TimedOut.into()))
    }

    /// A socket holds nothing back.
    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream.for_writing()?.poll_shutdown(cx)
    }
}
