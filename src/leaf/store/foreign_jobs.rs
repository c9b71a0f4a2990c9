//! The waiting jobs of another batch system, from the ads that stand for its list of jobs. It gives its own reasons.

use std::time::Duration;

use super::counting::{FactReader, Facts, large_amount, name};
use super::{AdKind, Record, Store};
use crate::base::units::things;
use crate::classad::Name;
use crate::model::cause::Cause;
use crate::model::foreign::BATCH_SYSTEM;
use crate::model::summary::{Gap, facet, label_value};
use crate::query::waiting::{QueueNews, QueueState, WaitingInquiry, WaitingJobs};

#[derive(Default)]
pub struct ForeignJobs {
    pub rows: Vec<WaitingJobs>,
    pub news: Vec<QueueNews>,
}

fn news(state: QueueState, text: String) -> QueueNews {
    QueueNews { schedd: None, state, text }
}

fn ids_of(holder: &Record) -> String {
    String::from_utf8_lossy(&FactReader(&holder.ad).text(name!("JobIds")).unwrap_or_default()).into_owned()
}

/// `1234` also names the first task of an array, and a job whose id ends in its server's name.
fn is_called(id: &str, name: &str) -> bool {
    id.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.', '[', '+']))
}

/// None unless its jobs wait, and the listing says why. `wall` is in seconds since 1970.
fn row_of(record: &Record, wall: i64) -> Option<WaitingJobs> {
    let Facts::Holder(holder) = &*record.facts else { return None };
    let (ad, tags) = (FactReader(&record.ad), &holder.tags);
    let cause = Cause::named(tags.get(facet::CAUSE)?)?;
    let system = label_value(&ad.text(&Name::new(BATCH_SYSTEM))?);
    let reason = tags.get(facet::PENDING_REASON).map(|reason| format!("; {system} gives the reason {reason}"));
    let since = ad.value(name!("OldestSubmitTime")).number();
    Some(WaitingJobs {
        user: tags.value(facet::USER).into(),
        group: tags.value(facet::GROUP).into(),
        example: ids_of(record).split(' ').next().filter(|id| !id.is_empty()).map(String::from),
        jobs: holder.load.jobs.queued().saturating_add(large_amount(ad, name!("DeferredJobs")).unwrap_or_default()),
        cpus: large_amount(ad, name!("PendingCpus")),
        memory_mib: large_amount(ad, name!("PendingMemory")),
        gpus: large_amount(ad, name!("PendingGPUs")),
        oldest: since.map(|since| Duration::from_secs(wall.saturating_sub(since as i64).max(0) as u64)),
        cause,
        detail: format!("{}{}", cause.meaning(), reason.unwrap_or_default()),
        ..WaitingJobs::default()
    })
}

/// Shares are of accounts, so a group may be named by that too.
fn is_meant(inquiry: &WaitingInquiry, holder: &Record, row: &WaitingJobs) -> bool {
    let account = FactReader(&holder.ad).text(name!("Account")).map(|text| label_value(&text));
    inquiry.is_about(row) || account.is_some_and(|group| inquiry.is_about(&WaitingJobs { group, ..row.clone() }))
}

impl Store {
    pub fn foreign_jobs(&self, inquiry: &WaitingInquiry, wall: i64) -> ForeignJobs {
        let (waiting, lacks_jobs) = self.census.tally.lock().jobs.foreign_waiting_jobs();
        let holders = self.other_ads(|ad| ad.key.kind() == AdKind::Holder);
        let rows: Vec<_> = holders.iter().filter_map(|holder| Some((holder, row_of(holder, wall)?))).collect();
        let mut found = ForeignJobs::default();
        let explained: u64 = rows.iter().map(|(_, row)| row.jobs).sum();
        // A list of jobs and a count of them may be of different moments.
        if lacks_jobs.contains(Gap::JobsIdle) {
            found
                .news
                .push(news(QueueState::Unread, "the batch system does not tell the leaf of all waiting jobs".into()));
        } else if explained < waiting - waiting / 10 {
            let jobs = things(waiting - explained, "job");
            let text = format!(
                "no listing says why {jobs} wait; the leaf needs --slurm or --pbs, and the right to see all jobs"
            );
            found.news.push(news(QueueState::Unread, text));
        }
        let Some(job) = &inquiry.job else {
            let rows = rows.into_iter().filter(|(holder, row)| is_meant(inquiry, holder, row));
            return ForeignJobs { rows: rows.map(|(_, row)| row).collect(), ..found };
        };
        if job.schedd.is_some() {
            return ForeignJobs::default();
        }
        let id_in = |holder: &Record| ids_of(holder).split(' ').find(|id| is_called(id, &job.id)).map(String::from);
        match holders.iter().find_map(|holder| Some((holder, id_in(holder)?))) {
            Some((holder, id)) if let Some(row) = row_of(holder, wall) => found.rows.push(row.of_one(id, None)),
            Some((holder, id)) => {
                let is_running = FactReader(&holder.ad).amount(name!("RunningJobs")).is_some();
                let text =
                    format!("the job {id} {}", if is_running { "is running" } else { "waits, for no stated reason" });
                found.news.push(news(QueueState::HasJob, text));
            }
            None if holders.iter().any(|holder| FactReader(&holder.ad).flag(name!("HasMoreJobIds"))) => {
                found
                    .news
                    .push(news(QueueState::Unread, "some users have too many jobs to look one up; give --user".into()));
            }
            None if let Some((array, _)) = job.id.split_once('_')
                && holders
                    .iter()
                    .any(|holder| ids_of(holder).split(' ').any(|id| id.starts_with(&format!("{array}_[")))) =>
            {
                found.news.push(news(
                    QueueState::Unread,
                    format!("the tasks of {array} are not listed one by one; ask for {array}"),
                ));
            }
            None if holders.is_empty() || !found.news.is_empty() => {}
            None => {
                let text = format!("the job {job} neither waits nor runs: it has finished, or there never was one");
                found.news.push(news(QueueState::HadJob, text));
            }
        }
        found
    }
}
