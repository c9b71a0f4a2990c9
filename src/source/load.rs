//! Reads a whole listing into a poll, off the async threads.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{OwnedMutexGuard, oneshot};
use tokio_util::sync::CancellationToken;

use super::Intake;
use crate::classad::read::{AdReader, ReadError};
use crate::classad::{Flaw, FlawKind};
use crate::store::Poll;

/// How many skipped ads of one poll are described.
const MAX_FLAWS: usize = 10;

/// One attempt to read a source.
pub struct Attempt {
    pub intake: Arc<Intake>,
    /// How many ads the last good poll brought.
    pub replacing: usize,
    /// A read that hangs keeps this, so that threads do not pile up behind it.
    pub turn: OwnedMutexGuard<()>,
}

pub struct Loaded {
    pub poll: Poll,
    pub ads: u64,
    pub skipped: u64,
    pub flaws: Vec<Flaw>,
    /// There was no ad, and no empty list either.
    pub blank: bool,
}

impl Attempt {
    /// Stops reading soon after the future is dropped.
    pub async fn read<R: Read>(self, open: impl FnOnce() -> io::Result<R> + Send + 'static) -> Result<Loaded, String> {
        let abandoned = CancellationToken::new();
        let _abandon_on_drop = abandoned.clone().drop_guard();
        let (done, outcome) = oneshot::channel();
        let work = move || {
            let Self { intake, replacing, turn: _turn } = self;
            let source = open().map(|source| Interruptible { source, abandoned });
            let _ = done.send(source.map_err(ReadError::from).and_then(|source| load(source, &intake, replacing)));
        };
        tokio::task::spawn_blocking(work);
        let loaded = outcome.await.map_err(|_| "reading stopped unexpectedly")?.map_err(|error| error.to_string())?;
        match loaded.flaws.first() {
            Some(flaw) if loaded.ads == 0 => Err(format!("no ad could be read; line {}: {flaw}", flaw.line)),
            _ => Ok(loaded),
        }
    }
}

fn load(source: impl Read, intake: &Intake, replacing: usize) -> Result<Loaded, ReadError> {
    let mut reader = AdReader::new(source)?;
    let poll = intake.store.begin_poll(replacing, Instant::now());
    let mut loaded = Loaded { poll, ads: 0, skipped: 0, flaws: Vec::new(), blank: !reader.has_brackets() };
    while let Some(item) = reader.next_ad()? {
        loaded.blank = false;
        match item.and_then(|ad| intake.store.stage(&mut loaded.poll, ad)) {
            Ok(()) => loaded.ads += 1,
            // Part of a pool would pass for all of it.
            Err(flaw) if flaw.kind == FlawKind::NoRoom => {
                intake.count_rejection(flaw.kind);
                return Err(io::Error::other(flaw).into());
            }
            Err(flaw) => {
                intake.count_rejection(flaw.kind);
                loaded.skipped += 1;
                loaded.flaws.extend((loaded.flaws.len() < MAX_FLAWS).then_some(flaw));
            }
        }
    }
    Ok(loaded)
}

struct Interruptible<R> {
    source: R,
    abandoned: CancellationToken,
}

impl<R: Read> Read for Interruptible<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.abandoned.is_cancelled() { Err(io::ErrorKind::TimedOut.into()) } else { self.source.read(buffer) }
    }
}
