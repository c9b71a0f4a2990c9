//! `import --jobs`: reads files of finished jobs on one thread, while the parts that it has read are sent.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use indicatif::ProgressBar;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

use super::{Exit, terminal};
use crate::base::files;
use crate::base::units::{count, things};
use crate::leaf::finished::{Entry, Reach, read_listing};
use crate::leaf::store::SubmitterNames;
use crate::model::finished::{Batch, Group};
use crate::query::{Imported, PeriodQuestion, UsualStart, time_in, zone_named};
use crate::rpc::client::Client;

const JOBS_IN_A_PART: usize = 20_000;
const MAX_SOURCES: usize = 10_000;
/// Of bad records, and of the times that the files have.
const MAX_NAMED: usize = 10;

#[derive(clap::Args)]
#[command(next_help_heading = "Finished jobs")]
pub struct JobFiles {
    /// History files of HTCondor's, or what condor_history -long or -json, or sacct -P or --json has printed
    #[arg(long, value_name = "FILE", num_args = 1..)]
    jobs: Vec<PathBuf>,

    /// The files have all jobs that ended from this month, date or time on [default: from their first]
    #[arg(long, value_name = "TIME", requires = "jobs")]
    since: Option<String>,

    /// And up to just before this one [default: to their last]
    #[arg(long, value_name = "TIME", requires = "jobs")]
    until: Option<String>,

    /// That of those two, and of the times that sacct has printed [default: this host's]
    #[arg(long, value_name = "NAME", requires = "jobs")]
    time_zone: Option<String>,
}

/// What the files have held.
#[derive(Default)]
struct Reading {
    /// By source, the jobs that have not been sent. Each has a group of its own, so that any may be known already.
    part: BTreeMap<String, Vec<Group>>,
    jobs: usize,
    unfinished: u64,
    routed: u64,
    bad: u64,
    reach: Reach,
    /// Why some files could not be read to their end.
    faults: Vec<String>,
}

struct Reader {
    zone: TimeZone,
    names: SubmitterNames<'static>,
    progress: ProgressBar,
    parts: mpsc::Sender<Vec<Batch>>,
}

impl Reader {
    fn send(&self, reading: &mut Reading) -> Result<(), String> {
        let part = std::mem::take(&mut reading.part).into_iter();
        let batches = part.map(|(source, groups)| Batch { source, groups, ..Batch::default() });
        self.parts.blocking_send(batches.collect()).map_err(|error| error.to_string())
    }

    fn take(&self, entry: Entry, path: &Path, reading: &mut Reading) -> Result<(), String> {
        match entry {
            Entry::Job(job) => {
                if reading.reach.note_job(&job) > MAX_SOURCES {
                    return Err(format!("the files are over the limit of {MAX_SOURCES} schedds"));
                }
                reading.part.entry(job.source.clone()).or_default().push((*job).into());
                reading.jobs += 1;
                if reading.jobs.is_multiple_of(JOBS_IN_A_PART) {
                    self.send(reading)?;
                }
            }
            Entry::Unfinished => reading.unfinished += 1,
            Entry::Routed => reading.routed += 1,
            Entry::Bad(cause) => {
                reading.bad += 1;
                reading.reach.note_loss();
                if reading.bad <= MAX_NAMED as u64 {
                    self.progress.suspend(|| terminal::note(format_args!("Warning: in {}, {cause}.", path.display())));
                }
            }
        }
        Ok(())
    }

    fn read_file(&self, path: &Path, reading: &mut Reading) -> Result<(), String> {
        let file = self.progress.wrap_read(File::open(path).map_err(|error| error.to_string())?);
        let take = &mut |entry| self.take(entry, path, reading);
        let passed_over = read_listing(files::unpacked(path, file), &self.zone, &self.names, take)?;
        if let Some(first) = passed_over.first_line {
            let (lines, path) = (things(passed_over.lines, "line"), path.display());
            let note = format!("Warning: in {path}, {lines} from line {first} on were no part of a listing.");
            self.progress.suspend(|| terminal::note(note));
        }
        Ok(())
    }

    fn read(self, paths: &[PathBuf]) -> Reading {
        let mut reading = Reading::default();
        for path in paths {
            if let Err(cause) = self.read_file(path, &mut reading) {
                reading.reach.note_loss();
                reading.faults.push(format!("cannot read all of {}: {cause}", path.display()));
            }
            reading.reach.end_file();
        }
        // The cause is known at the other end.
        let _ = self.send(&mut reading);
        reading
    }
}

impl JobFiles {
    fn stated_times(&self, zone: &TimeZone) -> Result<[Option<i64>; 2], Exit> {
        let since = self.since.clone().or(Some("1970-01-02".into()));
        let question = PeriodQuestion { since, until: self.until.clone(), ..PeriodQuestion::default() };
        let now = Timestamp::now().as_second();
        let period =
            question.resolve(UsualStart::DayAgo, now, zone.clone()).map_err(|own| Exit::Usage(own.to_string()))?;
        Ok([self.since.as_ref().map(|_| period.since), period.until.map(|until| until.min(now))])
    }

    pub async fn import(self, pool: &str, groups: Option<Vec<String>>, client: &Client) -> anyhow::Result<()> {
        let zone = self.time_zone.as_deref().map_or(Ok(TimeZone::system()), zone_named);
        let zone = zone.map_err(|error| Exit::Usage(error.to_string()))?;
        let stated = self.stated_times(&zone)?;
        let size = |path: &PathBuf| {
            path.metadata().map(|own| own.len()).with_context(|| format!("cannot read {}", path.display()))
        };
        let progress = terminal::progress_in_bytes(self.jobs.iter().map(size).sum::<Result<_, _>>()?);
        let (parts, mut ready) = mpsc::channel(1);
        let reader = Reader { zone: zone.clone(), names: SubmitterNames::new(groups, [].iter()), progress, parts };
        let reading = spawn_blocking(move || reader.read(&self.jobs));
        let mut all = Imported::default();
        while let Some(part) = ready.recv().await {
            let Imported { added, known, out_of_reach } = client.import_jobs(pool, &part).await?;
            all.added += added;
            all.known += known;
            all.out_of_reach += out_of_reach;
        }
        let mut reading = reading.await?;
        // A file that broke off does not have all that it was said to.
        let times =
            std::mem::take(&mut reading.reach).into_batches(if reading.faults.is_empty() { stated } else { [None; 2] });
        client.import_jobs(pool, &times).await?;
        if reading.jobs > 0 {
            io::stdout().write_all(summary(&reading, all, &times, (pool, &zone)).as_bytes())?;
        }
        ensure!(reading.faults.is_empty(), "{}", reading.faults.join("; "));
        ensure!(reading.jobs > 0, "the files have no finished job that can be read");
        Ok(())
    }
}

fn summary(reading: &Reading, all: Imported, times: &[Batch], (pool, zone): (&str, &TimeZone)) -> String {
    let (records, added) = (things(reading.jobs as u64, "record"), count(all.added));
    let mut lines =
        vec![format!("The files have {records} of finished jobs. Of those, {added} were new, and are in pool {pool}.")];
    let others = [
        (all.known, "Counted already"),
        (all.out_of_reach, "Ended in the future, or over ten years ago"),
        (reading.unfinished, "Not finished"),
        (reading.routed, "Routed, so that their copies count"),
        (reading.bad, "Bad records"),
    ];
    lines.extend(
        others.iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!("{what}: {}.", count(*number))),
    );
    let described = |batch: &Batch| {
        let [since, until] = [batch.read.first()?[0], batch.read.last()?[1]].map(|time| time_in(time, zone));
        let whose = if batch.source.is_empty() { "the pool" } else { &batch.source };
        let gaps = (batch.read.len() > 1).then(|| format!(", but for {}", things(batch.read.len() as u64 - 1, "gap")));
        Some(format!("They are taken to be all jobs of {whose} from {since} to {until}{}.", gaps.unwrap_or_default()))
    };
    lines.extend(times.iter().filter_map(described).take(MAX_NAMED));
    lines.iter().map(|line| crate::base::text::printable(line) + "\n").collect()
}
