//! A body that is written as fast as it is read.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use axum::body::Body;
use futures_util::StreamExt;
use futures_util::future::ready;
use futures_util::stream::once;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio_stream::wrappers::ReceiverStream;

use crate::net::Caller;

const CHUNK_BYTES: usize = 64 << 10;
/// How long a caller may leave a chunk unread, and so keep a thread and an answer.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Chunks(mpsc::Sender<Vec<u8>>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = Handle::current().block_on(self.0.send_timeout(bytes.to_vec(), PATIENCE));
        sent.map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// If `write` does not get to its end, the body breaks off, and so cannot pass for a whole one.
pub fn body(caller: &Caller, write: impl FnOnce(&mut BufWriter<Chunks>) -> io::Result<()> + Send + 'static) -> Body {
    let ((chunks, written), hold) = (mpsc::channel(2), caller.hold());
    let writer = spawn_blocking(move || {
        let (_hold, mut out) = (hold, BufWriter::with_capacity(CHUNK_BYTES, Chunks(chunks)));
        write(&mut out).and_then(|()| out.flush())
    });
    let failure = once(writer).filter_map(|end| ready(end.unwrap_or_else(|panic| Err(panic.into())).err().map(Err)));
    Body::from_stream(ReceiverStream::new(written).map(Ok).chain(failure))
}
