//! Reads a whole listing into a poll, off the async threads.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use tokio_util::sync::CancellationToken;

use super::{Intake, skip_reason};
use crate::classad::read::ReadError;
use crate::classad::{AdText, Flaw, FlawKind};
use crate::leaf::batch::{Listing, MAX_SKIPPED_ADS};
use crate::leaf::jobs::{JobListing, Queue};
use crate::leaf::store::{Poll, Record};
use crate::model::oddities::Oddities;

/// How many skipped ads of one poll are described.
const MAX_FLAWS: usize = 10;

/// What the polls of a source have found out so far.
#[derive(Default)]
pub struct Privacy {
    /// To other accounts. None until that is known.
    pub is_closed: Option<bool>,
    /// From the leaf itself.
    pub hides_jobs: bool,
}

/// One attempt to read a source.
pub struct Attempt {
    pub intake: Arc<Intake>,
    /// How many ads the last good poll brought.
    pub replacing: usize,
    pub privacy: Arc<Mutex<Privacy>>,
    /// A read that hangs keeps this, so that threads do not pile up behind it.
    pub _turn: OwnedMutexGuard<()>,
}

/// What has become of an ad.
#[derive(Clone)]
pub enum Fate {
    Kept(Arc<Record>),
    LeftOut,
    /// The message names the ad too.
    Skipped(Box<Flaw>),
}

/// A poll as it is read.
pub struct Loaded {
    pub poll: Poll,
    /// By schedd, if there were ads of jobs.
    pub queues: BTreeMap<String, Queue>,
    pub ads: u64,
    pub skipped: u64,
    /// Where the first skipped ads were, and why.
    pub flaws: Vec<String>,
    pub oddities: Oddities,
    /// Something to know of the source.
    pub note: Option<String>,
    /// How many collectors failed before this one answered.
    pub fallbacks: usize,
    /// There was no ad, and no empty list either.
    pub blank: bool,
    /// What a place in this source is called: a line or an ad.
    unit: &'static str,
    /// The limit that it is over.
    excess: Option<String>,
}

impl Loaded {
    pub fn take(&mut self, intake: &Intake, ad: Result<&AdText, Flaw>) -> Fate {
        let text = ad.as_ref().ok().copied();
        match ad.and_then(|ad| intake.store.stage(&mut self.poll, ad)) {
            Ok(record) => {
                self.ads += 1;
                record.map_or(Fate::LeftOut, Fate::Kept)
            }
            Err(flaw) => {
                let named = Flaw { message: skip_reason(&flaw, text), ..flaw.clone() };
                self.skip(intake, &flaw, &named.message);
                Fate::Skipped(named.into())
            }
        }
    }

    /// For an ad that is as it was in the last poll.
    pub fn take_again(&mut self, intake: &Intake, fate: &Fate) {
        intake.unchanged.inc();
        let outcome = match fate {
            Fate::Kept(record) => intake.store.stage_again(&mut self.poll, record.clone()),
            Fate::LeftOut => Ok(()),
            Fate::Skipped(flaw) => Err(Flaw::clone(flaw)),
        };
        match outcome {
            Ok(()) => self.ads += 1,
            Err(flaw) => self.skip(intake, &flaw, &flaw.message),
        }
    }

    fn skip(&mut self, intake: &Intake, flaw: &Flaw, reason: &str) {
        intake.count_rejection(flaw.kind);
        self.skipped += 1;
        if self.flaws.len() < MAX_FLAWS {
            let place = if self.unit == LINE { flaw.line } else { self.ads + self.skipped };
            self.flaws.push(format!("{} {place}: {reason}", self.unit));
        }
        if flaw.kind == FlawKind::NoRoom {
            self.excess = Some(flaw.to_string());
        } else if self.skipped > MAX_SKIPPED_ADS {
            self.excess = Some(format!("it is over the limit of {MAX_SKIPPED_ADS} bad ads"));
        }
    }

    pub fn noting(self, note: &str) -> Self {
        Self { note: Some(note.into()), ..self }
    }

    pub fn is_full(&self) -> bool {
        self.excess.is_some()
    }

    /// Fails if what was read would pass for the whole pool and is not.
    pub fn finish(self) -> Result<Self, String> {
        match (&self.excess, self.flaws.first()) {
            (Some(excess), _) => Err(excess.clone()),
            (_, Some(flaw)) if self.ads == 0 => Err(format!("it is of no known kind, or no ad could be read; {flaw}")),
            _ => Ok(self),
        }
    }
}

pub const LINE: &str = "line";

impl Attempt {
    pub fn begin(&self, unit: &'static str) -> Loaded {
        let poll = self.intake.store.begin_poll(self.replacing, Instant::now());
        Loaded {
            poll,
            queues: BTreeMap::new(),
            ads: 0,
            skipped: 0,
            flaws: Vec::new(),
            oddities: Oddities::default(),
            note: None,
            fallbacks: 0,
            blank: false,
            unit,
            excess: None,
        }
    }

    /// Stops reading soon after the future is dropped.
    pub async fn read<R: Read>(self, open: impl FnOnce() -> io::Result<R> + Send + 'static) -> Result<Loaded, String> {
        let abandoned = CancellationToken::new();
        let _abandon_on_drop = abandoned.clone().drop_guard();
        let work = tokio::task::spawn_blocking(move || self.load(Interruptible { source: open()?, abandoned }));
        work.await.map_err(|_| "reading stopped unexpectedly")?.map_err(|error| error.to_string())?.finish()
    }

    fn load(self, source: impl Read) -> Result<Loaded, ReadError> {
        let now = jiff::Timestamp::now();
        let (mut reader, mut loaded) = (Listing::new(source, now)?, self.begin(LINE));
        let mut jobs = JobListing::new(self.intake.jobs.wanted(), Instant::now(), now.as_second());
        while !loaded.is_full()
            && let Some(ad) = reader.next_ad()?
        {
            match ad {
                Ok(job) if JobListing::is_of_job(job) => {
                    jobs.add(job).map_err(ReadError::Unusable)?;
                    loaded.ads += 1;
                }
                other => drop(loaded.take(&self.intake, other)),
            }
        }
        let blank = loaded.ads + loaded.skipped == 0 && !reader.is_definite();
        Ok(Loaded { blank, queues: jobs.queues, oddities: reader.oddities(), ..loaded })
    }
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
