//! Looks for trouble, and hands each notice to the administrator's command.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::{IntGauge, Registry};
use tokio::sync::Notify;
use tokio::task::block_in_place;
use tokio::time::{sleep, timeout};

use super::shared_history::SharedHistory;
use super::{Place, Process};
use crate::base::files;
use crate::leaf::source::feed_command;
use crate::net::trust::Credentials;
use crate::query::inquiry::CheckInquiry;
use crate::query::{Desk, Reach};
use crate::top::notices::{MAX_WAITING, Notice, Notices, Survey};

const FILE: &str = "notices.json";
const UNREAD_FILE: &str = "notices.unread.json";
const MAX_FILE_BYTES: u64 = 256 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(30);
const PAUSES_AFTER_FAILURE: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(300)];
const PAUSES_OF_SURVEYS: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(60)];
/// In times the length of a survey, which makes every leaf work.
const REST_FOR_WORK: u32 = 5;
const PAUSE_OF_SAVES: Duration = Duration::from_secs(60);

pub struct Config {
    pub command: String,
    pub after: Duration,
}

pub struct Notifier {
    config: Config,
    path: Option<PathBuf>,
    notices: Mutex<Notices>,
    has_news: Notify,
    waiting: IntGauge,
}

fn read(path: &Path) -> Result<Notices, String> {
    match files::read_small(path, MAX_FILE_BYTES) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Notices::default()),
        read => Notices::read(&read.map_err(|error| error.to_string())?),
    }
}

/// The notices in a directory, and where to save them. A file that cannot be read is never written over.
fn load(directory: &Path) -> (Notices, Option<PathBuf>) {
    let path = directory.join(FILE);
    let cause = match read(&path) {
        Ok(notices) => return (notices, Some(path)),
        Err(cause) => cause,
    };
    tracing::warn!(cause, "cannot read {FILE}, so troubles that go on will be told of again; it becomes {UNREAD_FILE}");
    let moved = std::fs::rename(&path, directory.join(UNREAD_FILE))
        .inspect_err(|error| tracing::warn!(%error, "cannot move {FILE} aside, so no notice will outlive a restart"));
    (Notices::default(), moved.ok().map(|()| path))
}

impl Notifier {
    pub fn new(config: Config, place: &Place, registry: &Registry) -> prometheus::Result<Arc<Self>> {
        let (notices, path) = match place {
            Place::Directory(Some(directory)) => load(directory),
            _ => (Notices::default(), None),
        };
        let waiting =
            IntGauge::new("supercollector_notices_waiting", "Notices that the command of --notify has not taken.")?;
        waiting.set(notices.waiting.len() as i64);
        registry.register(Box::new(waiting.clone()))?;
        Ok(Arc::new(Self { config, path, notices: notices.into(), has_news: Notify::new(), waiting }))
    }

    pub fn start(self: Arc<Self>, desk: Desk, history: Arc<SharedHistory>, process: &mut Process) {
        process.spawn_loop(self.clone().watch(desk, history, process.credentials.clone()));
        process.spawn_loop(self.deliver());
    }

    fn save(&self, notices: &Notices) {
        self.waiting.set(notices.waiting.len() as i64);
        let write = |path: &Path| files::replace(path, &serde_json::to_vec(notices)?, true);
        if let Some(Err(error)) = self.path.as_deref().map(write) {
            tracing::warn!(%error, "cannot write {FILE}, so a restart may repeat or lose notices");
        }
    }

    async fn watch(self: Arc<Self>, desk: Desk, history: Arc<SharedHistory>, credentials: Credentials) {
        let pause = (self.config.after / 5).clamp(PAUSES_OF_SURVEYS[0], PAUSES_OF_SURVEYS[1]);
        let (mut last, mut saved) = (Instant::now(), Instant::now());
        loop {
            let start = Instant::now();
            let (report, pools) = (desk.check(CheckInquiry::default(), &Reach::default()).await.ok(), desk.views());
            let survey = Survey {
                now: Timestamp::now().as_second(),
                pools: &pools,
                report: report.as_ref(),
                history_failure: history.failure(),
                expiries: credentials.in_force().expiries().collect(),
            };
            block_in_place(|| {
                let notices = &mut self.notices.lock();
                let [new, dropped] =
                    notices.review(&survey, start - std::mem::replace(&mut last, start), self.config.after);
                if dropped > 0 {
                    tracing::warn!(dropped, "over {MAX_WAITING} notices wait, so the oldest are dropped");
                }
                if new > 0 || saved.elapsed() >= PAUSE_OF_SAVES {
                    self.save(notices);
                    saved = Instant::now();
                }
                if new > 0 {
                    self.has_news.notify_one();
                }
            });
            sleep(pause.max(REST_FOR_WORK * start.elapsed()).min(PAUSES_OF_SURVEYS[1])).await;
        }
    }

    async fn hand_over(&self, notice: &Notice) -> Result<(), String> {
        let line = serde_json::to_string(notice).map_err(|error| error.to_string())? + "\n";
        let outcome = timeout(TIME_LIMIT, feed_command(&self.config.command, line.as_bytes())).await;
        outcome.unwrap_or_else(|_| Err(format!("it has not ended within {} seconds", TIME_LIMIT.as_secs())))?;
        block_in_place(|| {
            let notices = &mut self.notices.lock();
            // It may have had to make room meanwhile.
            if let Some(place) = notices.waiting.iter().position(|own| own == notice) {
                notices.waiting.remove(place);
            }
            self.save(notices);
        });
        Ok(())
    }

    /// A notice that fails holds up only the later ones of its own subject.
    async fn deliver(self: Arc<Self>) {
        let [shortest, longest] = PAUSES_AFTER_FAILURE;
        let mut pause = shortest;
        loop {
            let (waiting, mut failed) = (block_in_place(|| self.notices.lock().waiting.clone()), Vec::new());
            for notice in &waiting {
                if !failed.contains(&&notice.subject)
                    && let Err(cause) = self.hand_over(notice).await
                {
                    tracing::warn!(
                        kind = notice.subject.kind,
                        cause,
                        "the command of --notify has failed; will try again"
                    );
                    failed.push(&notice.subject);
                }
            }
            if failed.is_empty() {
                pause = shortest;
                self.has_news.notified().await;
            } else {
                sleep(pause).await;
                pause = longest.min(2 * pause);
            }
        }
    }
}
