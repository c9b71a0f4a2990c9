//! Keeps a leaf's findings about its waiting jobs current, and answers questions from them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt, stream};
use itertools::Itertools;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::task::block_in_place;
use tokio::time::{sleep, timeout};

use super::schedd_reader::ScheddReader;
use crate::leaf::jobs::{Findings, Queue, Sighting, Source, explain, status_in_words};
use crate::leaf::source::Intake;
use crate::leaf::store::OwnSchedd;
use crate::query::inquiry::{Answer, Body, Item};
use crate::query::waiting::{JobName, QueueNews, QueueState, WaitingInquiry, WaitingJobs};

/// In times the length of the work.
const REST_FOR_WORK: u32 = 10;
const SHORTEST_REST: Duration = Duration::from_millis(100);
/// One ad of a job has at most 32 KiB.
const ITEMS_IN_A_BATCH: usize = 32;
/// So many are asked for a job whose schedd is not named.
const MAX_SEARCHED_SCHEDDS: usize = 32;

pub struct JobWatcher {
    pub pool: String,
    pub intake: Arc<Intake>,
    /// None unless the leaf is to ask the schedds.
    pub reader: Option<Arc<ScheddReader>>,
    /// With when they were made.
    findings: Mutex<(Instant, Arc<Findings>)>,
}

fn news(schedd: &str, state: QueueState, text: String) -> Body {
    Body::Queue(QueueNews { schedd: Some(schedd.to_owned()), state, text })
}

fn status_of(schedd: &str, job: &JobName, state: QueueState, status: i64) -> Body {
    let [cluster, process] = job.numbers().unwrap_or_default();
    news(schedd, state, format!("the job {schedd}#{cluster}.{process} {}", status_in_words(status)))
}

fn row(jobs: WaitingJobs) -> Body {
    Body::Waiting(jobs.into())
}

impl JobWatcher {
    pub fn new(pool: String, intake: Arc<Intake>, reader: Option<Arc<ScheddReader>>) -> Arc<Self> {
        Arc::new(Self { pool, intake, reader, findings: Mutex::new((Instant::now(), Arc::default())) })
    }

    /// Machines change too, so it looks again after an `interval` even if no queue was read.
    pub async fn run(self: Arc<Self>, interval: Duration) {
        loop {
            let _ = timeout(interval, self.intake.jobs.changed.notified()).await;
            let (Intake { store, jobs, changed, .. }, start) = (&*self.intake, Instant::now());
            if !jobs.readings().is_empty() || !self.findings.lock().1.shortfalls.is_empty() {
                let mut findings = block_in_place(|| Findings::of(&self.pool, store, jobs, start));
                store.set_waiting(std::mem::take(&mut findings.sums));
                *self.findings.lock() = (start, findings.into());
                changed.notify_one();
            }
            sleep(SHORTEST_REST.max(REST_FOR_WORK * start.elapsed())).await;
        }
    }

    pub fn answer(self: Arc<Self>, inquiry: WaitingInquiry) -> Answer {
        let bodies = async move {
            let foreign = block_in_place(|| self.intake.store.foreign_jobs(&inquiry, Timestamp::now().as_second()));
            let mut bodies = match &inquiry.job {
                Some(job) => self.of_job(job).await,
                None => block_in_place(|| self.of_all()),
            };
            bodies.retain(|body| !matches!(body, Body::Waiting(jobs) if !inquiry.is_about(jobs)));
            bodies.extend(foreign.rows.into_iter().map(row).chain(foreign.news.into_iter().map(Body::Queue)));
            let item =
                |body| Item::of_size(if let Body::Waiting(own) = &body { own.jobs as f64 } else { f64::MAX }, body);
            let items = bodies.into_iter().map(item).sorted_by(|a, b| a.order.cmp(&b.order));
            stream::iter(items).chunks(ITEMS_IN_A_BATCH).map(Ok)
        };
        bodies.flatten_stream().boxed()
    }

    fn of_all(&self) -> Vec<Body> {
        let (made, findings) = self.findings.lock().clone();
        let aged =
            |own: &WaitingJobs| WaitingJobs { oldest: own.oldest.map(|age| age + made.elapsed()), ..own.clone() };
        findings.rows.iter().map(aged).map(row).chain(self.of_unread_queues(&findings, |_| true)).collect()
    }

    fn of_unread_queues(&self, findings: &Findings, is_meant: impl Fn(&str) -> bool) -> Vec<Body> {
        let mut texts: Vec<_> =
            findings.shortfalls.iter().filter_map(|(name, own)| Some((name.clone(), own.clone()?))).collect();
        let readings = self.intake.jobs.readings();
        let unjudged = readings.keys().filter(|name| !findings.shortfalls.contains_key(*name));
        texts.extend(unjudged.map(|name| (name.clone(), format!("the queue of {name} has not been judged yet"))));
        for OwnSchedd { name, waiting_jobs, .. } in self.intake.store.own_schedds() {
            let text = match (readings.get(&name), &self.reader) {
                (Some(_), _) => continue,
                (None, Some(_)) => format!("the queue of {name} has not been read yet"),
                (None, None) if waiting_jobs > 0 => {
                    format!("the queue of {name} is not read; start the pool's leaf with --condor-jobs")
                }
                (None, None) => continue,
            };
            texts.push((name, text));
        }
        texts
            .into_iter()
            .filter(|(name, _)| is_meant(name))
            .map(|(name, text)| news(&name, QueueState::Unread, text))
            .collect()
    }

    async fn of_job(&self, job: &JobName) -> Vec<Body> {
        let Some(id) = job.numbers() else { return Vec::new() };
        let (findings, mut asked) = (self.findings.lock().1.clone(), self.intake.store.own_schedds());
        let mut listed = self.intake.jobs.readings();
        listed.retain(|name, (source, _)| *source != Source::Schedd && job.may_be_in(name));
        asked.retain(|own| self.reader.is_some() && job.may_be_in(&own.name) && !listed.contains_key(&own.name));
        let mut bodies =
            self.of_unread_queues(&findings, |name| job.may_be_in(name) && asked.iter().all(|own| own.name != name));
        for (schedd, queue) in listed.iter().filter_map(|(name, (_, reading))| Some((name, reading.queue.as_deref()?)))
        {
            bodies.extend(in_listing(schedd, queue, job, &findings));
        }
        match &self.reader {
            Some(_) if asked.len() > MAX_SEARCHED_SCHEDDS => {
                let text =
                    format!("there are too many schedds to search; name one, as in {}#{}", asked[0].name, job.id);
                bodies.push(news(&asked[0].name, QueueState::Unread, text));
            }
            Some(reader) => bodies.extend(self.in_schedds(reader, &asked, job, id).await),
            None => {}
        }
        bodies
    }

    async fn in_schedds(&self, reader: &ScheddReader, schedds: &[OwnSchedd], job: &JobName, id: [u32; 2]) -> Vec<Body> {
        let (mut bodies, Intake { store, jobs, .. }) = (Vec::new(), &*self.intake);
        let outcomes = join_all(schedds.iter().map(|own| reader.job(own, id))).await;
        for (OwnSchedd { name, .. }, outcome) in schedds.iter().zip(outcomes) {
            match outcome {
                Ok(Some((queue, status))) if queue.kinds.is_empty() => {
                    bodies.push(status_of(name, job, QueueState::HasJob, status))
                }
                Ok(Some((queue, _))) => {
                    let rows = block_in_place(|| explain(&self.pool, store, jobs, &[(name, &queue)], Instant::now()));
                    bodies.extend(rows.into_iter().map(row));
                }
                Ok(None) => {}
                Err(fault) => {
                    bodies.push(news(name, QueueState::Unread, format!("the queue of {name} cannot be read: {fault}")))
                }
            }
        }
        if bodies.is_empty() {
            let statuses = join_all(schedds.iter().map(|own| reader.last_status(own, id))).await;
            // A schedd may keep no history, and its queue has said all that matters.
            let known = schedds.iter().zip(statuses).filter_map(|(own, status)| Some((&own.name, status.ok()??)));
            bodies.extend(known.map(|(name, status)| status_of(name, job, QueueState::HadJob, status)));
        }
        bodies
    }
}

fn in_listing(schedd: &str, queue: &Queue, job: &JobName, findings: &Findings) -> Option<Body> {
    let id @ [cluster, process] = job.numbers()?;
    Some(match *queue.sightings.get(&id)? {
        Sighting::Other(status) => status_of(schedd, job, QueueState::HasJob, status),
        Sighting::Waiting { kind, since } => match findings.rows.iter().find(|row| row.kind == kind) {
            Some(all) => {
                row(all.clone().of_one(format!("{cluster}.{process}"), queue.time_since(since, Instant::now())))
            }
            None => news(
                schedd,
                QueueState::Unread,
                format!("the job {schedd}#{} waits, but has not been judged yet", job.id),
            ),
        },
    })
}
