//! Made-up leaves by the thousand. They report, and answer for their journals, as real ones do.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures_util::stream;
use supercollector::model::changes::{ChangesPage, LogMark};
use supercollector::model::journal::{Frame, Mark, Page, PageRequest, Quality, levels_of};
use supercollector::model::summary::{
    Area, Jobs, Load, Queue, Queues, Residence, Resources, Role, Sketch, SlotCounts, SlotState, Summary, Tags, Usage,
    count_once,
};
use supercollector::query::inquiry::{Body, Inquiry, Item};
use supercollector::query::{LeafInfo, SourceStatus};
use supercollector::rpc::proto::federation_client::FederationClient;
use supercollector::rpc::proto::{self, attach_request, attach_response};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::Channel;

const STREAMS: usize = 10;
const USERS: u64 = 10;
const TICK: Duration = Duration::from_millis(100);
const TICKS_IN_A_SECOND: usize = 10;
const TICKS_IN_A_HEARTBEAT: usize = 100;

struct Pool {
    /// It goes from one to the other.
    summaries: [Summary; 2],
    version: AtomicU64,
    last_change: AtomicU64,
}

pub struct Federation {
    pools: Vec<Pool>,
    started: Instant,
    /// Every pool then changes once a second.
    pub is_changing: AtomicBool,
}

/// Each pool has ten users. It has a schedd of its own or, if `flocking` schedds are given, sees all of those.
fn summary(pool: usize, pools: usize, flocking: usize, turn: u64) -> Summary {
    let schedds = if flocking == 0 { pool..pool + 1 } else { 0..flocking };
    let (mut usage, mut claimed) = (Usage::default(), Resources::default());
    let mut queue = |number: usize| {
        let (schedd, group) = (format!("ap{number}.example"), format!("group{}", number % 50));
        let (is_home, mut all) = (number % pools == pool, Jobs::default());
        for user in 0..if is_home { USERS } else { 1 } {
            let running = u64::from(is_home) * (5 + if user == 0 { turn } else { 0 });
            let jobs = Jobs { running, idle: 3, ..Jobs::default() };
            let own = Resources { slots: running, cpus: running, memory_mib: 2000 * running, gpus: 0 };
            let tags = Tags::new([("user", &*format!("u{user}@{schedd}")), ("group", &group), ("schedd", &schedd)]);
            usage.rows.push((tags, Load { claimed: own, jobs, pending_cpus: 0 }));
            (all, claimed) = ([all, jobs].into_iter().sum(), [claimed, own].into_iter().sum());
        }
        Queue {
            schedd,
            collector: Some((number % pools) as u64),
            residence: if is_home { Residence::Home } else { Residence::Visited },
            whole: Jobs { running: 5 * USERS + turn * u64::from(is_home), idle: 3 * USERS, ..Jobs::default() },
            has_scheduler_ad: true,
            groups: vec![(group, all)],
            ..Queue::default()
        }
    };
    let copies: Vec<_> = schedds.map(&mut queue).collect();
    usage.rows.sort_by(|(a, _), (b, _)| a.cmp(b));
    let mut figures = SlotCounts { machines: 10, claimed, ..SlotCounts::default() };
    figures.by_state[SlotState::Claimed as usize] = claimed;
    let mut summary = Summary {
        label_names: vec!["arch".into(), "os".into()],
        groups: [(vec!["X86_64".into(), "LINUX".into()], figures)].into(),
        usage: usage.into(),
        sketch: Some(Sketch::new([(Area { role: Role::Twin, place: 1 + pool as u32 }, 1)])),
        ..Summary::default()
    };
    summary.set_jobs(count_once(&[&copies]).remove(0).by_group);
    Summary { queues: Queues { copies, folded: 0 }.into(), ..summary }
}

impl Federation {
    /// They report for as long as the tasks are kept.
    pub async fn start(address: &str, pools: usize, flocking: usize) -> (Arc<Self>, JoinSet<()>) {
        let pool = |number| Pool {
            summaries: [0, 1].map(|turn| summary(number, pools, flocking, turn)),
            version: 0.into(),
            last_change: 0.into(),
        };
        let pools = (0..pools).map(pool).collect();
        let federation = Arc::new(Self { pools, started: Instant::now(), is_changing: false.into() });
        let mut tasks = JoinSet::new();
        for first in 0..STREAMS {
            let channel = Channel::from_shared(format!("http://{address}")).unwrap().connect().await.unwrap();
            let (mut client, (requests, queued)) = (FederationClient::new(channel), mpsc::channel(1));
            let mut responses = client.attach(ReceiverStream::new(queued)).await.unwrap().into_inner();
            tasks.spawn(federation.clone().report(first, requests));
            let federation = federation.clone();
            tasks.spawn(async move {
                while let Ok(Some(response)) = responses.message().await {
                    if let Some(attach_response::Kind::Question(question)) = response.kind {
                        tokio::spawn(federation.clone().reply(client.clone(), question));
                    }
                }
            });
        }
        (federation, tasks)
    }

    fn now(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    async fn report(self: Arc<Self>, first: usize, requests: mpsc::Sender<proto::AttachRequest>) {
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        for tick in 0.. {
            ticks.tick().await;
            let is_changing = self.is_changing.load(Relaxed);
            let period = if is_changing { TICKS_IN_A_SECOND } else { TICKS_IN_A_HEARTBEAT };
            let own = (first..self.pools.len()).step_by(STREAMS);
            for number in own.filter(|number| tick == 0 || (number / STREAMS) % period == tick % period) {
                let report = self.report_of(number, tick as u64 + 1, tick == 0 || is_changing);
                let request =
                    proto::AttachRequest { kind: Some(attach_request::Kind::Report(report)), parent_clock_ms: None };
                requests.send(request).await.unwrap();
            }
        }
    }

    fn report_of(&self, number: usize, sequence: u64, has_changed: bool) -> proto::Report {
        let (pool, now) = (&self.pools[number], self.now());
        if has_changed {
            pool.version.fetch_add(1, Relaxed);
            pool.last_change.store(now, Relaxed);
        }
        let source = SourceStatus { name: "condor".into(), has_slots: true, ..SourceStatus::default() };
        let leaf = LeafInfo {
            host: format!("cm{number}.example"),
            sources: vec![source],
            mark: Some(Mark { last_change: pool.last_change.load(Relaxed), horizon: now }),
            log_mark: Some(LogMark { last: 0, watching_since: Some(0) }),
            ..LeafInfo::default()
        };
        let summary_version = pool.version.load(Relaxed);
        proto::Report {
            pool: format!("pool{number}"),
            instance: 1 + number as u64,
            sequence,
            leaf: Some((&leaf).into()),
            summary_version,
            summary: has_changed.then(|| (&pool.summaries[summary_version as usize % 2]).into()),
            ..proto::Report::default()
        }
    }

    fn page(&self, pool: &Pool, request: PageRequest) -> Page {
        let (now, quality) = (self.now(), Some(Quality { is_whole: true, ..Quality::default() }));
        let levels = || levels_of(&pool.summaries[pool.version.load(Relaxed) as usize % 2]).into_iter();
        let (from, changed) = (request.from.unwrap_or(now), pool.last_change.load(Relaxed));
        let opening = (!request.has_levels).then(|| Frame { time: from, quality, changes: levels().collect() });
        let change = (changed > from).then(|| Frame { time: changed, quality, changes: levels().take(2).collect() });
        Page { now, has_more: false, opening, frames: Vec::from_iter(change), until: now }
    }

    async fn reply(self: Arc<Self>, mut client: FederationClient<Channel>, question: proto::Question) {
        let pool = &self.pools[question.instance as usize - 1];
        let body = match Inquiry::try_from(question.inquiry.unwrap()).unwrap() {
            Inquiry::Journal(request) => Some(Body::Page(self.page(pool, request).into())),
            Inquiry::Changes(_) => {
                Some(Body::Changes(ChangesPage { now: self.now() as i64, ..ChangesPage::default() }))
            }
            _ => None,
        };
        let items = body.into_iter().map(|body| Item::unordered(body).into()).collect();
        let messages = [
            proto::ReplyRequest { items, ..Default::default() },
            proto::ReplyRequest { done: true, ..Default::default() },
        ];
        let mut request = tonic::Request::new(stream::iter(messages));
        request.metadata_mut().insert("question", question.id.into());
        // The question may have been given up.
        let _ = client.reply(request).await;
    }
}
