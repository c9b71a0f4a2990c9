//! What is wrong with a startd, a schedd or a negotiator. `docs/troubles.md` has the rules.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Unit};

use super::judge::Judge;
use super::rules;
use crate::base::units::{percent, things};
use crate::classad::Name;
use crate::leaf::store::busy::{gpu_use, is_idle};
use crate::leaf::store::counting::{FactReader, refusing_clause, with_facts};
use crate::leaf::store::schedds::SATURATED_DUTY_CYCLE;
use crate::leaf::store::sightings::reason_of;
use crate::leaf::store::view::Wanted;
use crate::leaf::store::{AdKind, Record, Store};
use crate::model::changes::LostDaemon;
use crate::model::summary::{SlotState, label_value};
use crate::query::inquiry::Finding;

const LONG_SECONDS: i64 = 24 * 60 * 60;
const LONG_IDLE_GPU_SECONDS: i64 = 60 * 60;
const LITTLE_GPU_USE: f64 = 0.05;
const LONG_TRANSFER_WAIT_SECONDS: f64 = 15.0 * 60.0;
/// A negotiator's ad may be five minutes old, and its last cycle a few more.
const LONG_PAUSE_SECONDS: i64 = 15 * 60;
/// The pool's time is taken from about this many machines.
const SAMPLE: usize = 100;

fn number(ad: &Record, attribute: &str) -> Option<f64> {
    FactReader(&ad.ad).value(&Name::new(attribute)).number()
}

fn length(seconds: i64) -> String {
    let rounded = SignedDuration::from_secs(seconds).round(if seconds < 7200 { Unit::Minute } else { Unit::Hour });
    match seconds / LONG_SECONDS {
        days @ 2.. => format!("{days} days"),
        _ => format!("{:#}", rounded.unwrap_or_default()),
    }
}

/// The time in the pool, by the median of its machines. Our own clock would make all ads of a saved listing look old.
pub fn clock_of(store: &Store) -> Option<i64> {
    let machines = store.view(Wanted::SLOTS).machines;
    let sample = machines.iter().step_by(machines.len() / SAMPLE + 1).map(|slots| &slots[0]);
    let mut times: Vec<_> =
        sample.filter(|slot| !slot.is_absent()).filter_map(|slot| FactReader(&slot.ad).written()).collect();
    times.sort_unstable();
    times.get(times.len() / 2).copied()
}

/// `slots` are its available ones.
pub fn of_startd(slots: &[Arc<Record>], clock: Option<i64>, judge: &mut Judge) -> Result<Vec<Finding>, String> {
    let states = [(SlotState::Owner, Finding::LONG_IN_OWNER), (SlotState::Drained, Finding::LONG_DRAINED)];
    let mut findings = Vec::new();
    for (state, kind) in states {
        for (slot, _) in with_facts(slots).filter(|(_, slot)| slot.standing.state == state) {
            if let Some(finding) = long_in(state, kind, slot, clock, judge)? {
                findings.push(finding);
                break;
            }
        }
    }
    let mut refusing = with_facts(slots).filter(|(_, slot)| slot.standing.refuses_jobs).peekable();
    if let Some(&(slot, _)) = refusing.peek() {
        let (cpus, name) = (refusing.map(|(_, slot)| slot.holds.cpus).sum(), label_value(slot.key.name()));
        let clause = refusing_clause(&slot.ad);
        let text = clause.as_ref().map_or("its policy".into(), |clause| clause.to_plain_text());
        let detail = format!("{name} takes no job, since {} cannot be true", rules::shortened(&text));
        let mut finding = Finding::new(Finding::REFUSING, detail, &[("CpusRefusing", cpus)]);
        finding
            .values
            .extend(clause.map(|clause| rules::values_in(&clause, slot, judge)).transpose()?.into_iter().flatten());
        findings.push(finding);
    }
    findings.extend(idle_gpus(slots, clock));
    Ok(findings)
}

/// Of the slots whose GPUs have long been claimed and idle, it names the first.
fn idle_gpus(slots: &[Arc<Record>], clock: Option<i64>) -> Option<Finding> {
    let claimed = with_facts(slots).filter(|(_, slot)| slot.own.gpus > 0 && slot.standing.state.holds_a_claim());
    let mut idle = claimed.filter_map(|(record, slot)| {
        let (since, what) = match gpu_use(record) {
            _ if is_idle(record) => (number(record, "EnteredCurrentActivity")?, "has had no job".into()),
            Some(used) if used < LITTLE_GPU_USE * slot.own.gpus as f64 => {
                let share = percent(used / slot.own.gpus as f64);
                (number(record, "JobStart")?, format!("has had a job that uses {share} of them"))
            }
            _ => return None,
        };
        let seconds = FactReader(&record.ad).written().or(clock)?.saturating_sub(since as i64);
        (seconds >= LONG_IDLE_GPU_SECONDS).then_some((record, slot.own.gpus, what, seconds))
    });
    let (record, gpus, what, seconds): (_, _, String, _) = idle.next()?;
    let detail =
        format!("{} holds {}, and {what} for {}", label_value(record.key.name()), things(gpus, "GPU"), length(seconds));
    let all = gpus + idle.map(|(_, gpus, ..)| gpus).sum::<u64>();
    Some(Finding::new(Finding::IDLE_GPUS, detail, &[("GPUsIdle", all), ("Seconds", seconds as u64)]))
}

fn long_in(
    state: SlotState,
    kind: &str,
    slot: &Record,
    clock: Option<i64>,
    judge: &mut Judge,
) -> Result<Option<Finding>, String> {
    let (name, title) = (label_value(slot.key.name()), if state == SlotState::Owner { "in Owner" } else { "drained" });
    let reason = reason_of(slot).map(|reason| format!(": {reason}")).unwrap_or_default();
    let Some(since) = number(slot, "EnteredCurrentState") else {
        let detail = format!("{name} is {title}, and does not say since when{reason}");
        return Ok((state == SlotState::Drained).then(|| Finding::new(kind, detail, &[])));
    };
    let now = match FactReader(&slot.ad).written().or(clock) {
        Some(now) => now,
        None => judge.time(slot)?,
    };
    let seconds = now.saturating_sub(since as i64);
    let detail = format!("{name} has been {title} for {}{reason}", length(seconds));
    Ok((seconds >= LONG_SECONDS).then(|| Finding::new(kind, detail, &[("Seconds", seconds as u64)])))
}

pub fn of_daemon(ad: &Record, clock: Option<i64>) -> Option<Finding> {
    match ad.key.kind() {
        AdKind::Scheduler => saturation(ad),
        _ if ad.key.my_type() == b"negotiator" => pause(ad, clock),
        _ => None,
    }
}

fn saturation(schedd: &Record) -> Option<Finding> {
    let number = |attribute| number(schedd, attribute);
    let busy = number("RecentDaemonCoreDutyCycle").filter(|&share| share >= SATURATED_DUTY_CYCLE);
    let full = number("MaxJobsRunning").filter(|&most| most > 0.0 && number("TotalRunningJobs") >= Some(most));
    let wait = ["TransferQueueUploadWaitTime", "TransferQueueDownloadWaitTime"].into_iter().filter_map(number);
    let wait = wait.reduce(f64::max).filter(|&seconds| seconds >= LONG_TRANSFER_WAIT_SECONDS);
    let causes = [
        busy.map(|share| format!("it is busy {:.0}% of the time", 100.0 * share)),
        full.map(|most| format!("it runs as many jobs as MAX_JOBS_RUNNING allows ({most})")),
        wait.map(|seconds| format!("a file transfer has waited for {}", length(seconds as i64))),
    ];
    let causes: Vec<_> = causes.into_iter().flatten().collect();
    (!causes.is_empty()).then(|| Finding::new(Finding::SCHEDD_SATURATED, causes.join(", and "), &[]))
}

/// By the newest ad of any negotiator, and the pool's clock.
pub fn since_negotiation(store: &Store) -> Option<Duration> {
    let (negotiators, clock) = (store.other_ads(|ad| ad.key.my_type() == b"negotiator"), clock_of(store));
    let since = |ad: &Arc<Record>| {
        Some(FactReader(&ad.ad).written().max(clock)?.saturating_sub(number(ad, "LastNegotiationCycleEnd0")? as i64))
    };
    negotiators.iter().filter_map(since).min().map(|seconds| Duration::from_secs(seconds.max(0) as u64))
}

fn pause(negotiator: &Record, clock: Option<i64>) -> Option<Finding> {
    let seconds = |attribute| number(negotiator, attribute).map(|seconds| seconds as i64);
    let last = seconds("LastNegotiationCycleEnd0").or_else(|| seconds("LastNegotiationCycleTime0"));
    let pause =
        FactReader(&negotiator.ad).written().max(clock)?.saturating_sub(last.or_else(|| seconds("DaemonStartTime"))?);
    // A large pool's cycle may itself take long.
    let usual = seconds("LastNegotiationCycleDuration0").unwrap_or_default().saturating_mul(2);
    let detail = format!("it has ended no cycle for {}", length(pause));
    (pause >= LONG_PAUSE_SECONDS.saturating_add(usual))
        .then(|| Finding::new(Finding::NEGOTIATOR_STOPPED, detail, &[("Seconds", pause.max(0) as u64)]))
}

/// Those of these `types`, of which none means all. A negotiator that is gone is no trouble if another has taken over.
pub fn of_lost_daemons(store: &Store, types: &[String], others: &[Arc<Record>], now: Instant) -> Vec<Finding> {
    let has_negotiator = others.iter().any(|ad| ad.key.my_type() == b"negotiator" && !ad.is_absent());
    let finding = |LostDaemon { role, name, age }| {
        let (my_type, kind, detail) = match &*role {
            "negotiator" if has_negotiator => return None,
            "negotiator" => (&*role, Finding::NEGOTIATOR_STOPPED, "its ad has gone".into()),
            "schedd" => (
                "Scheduler",
                Finding::DAEMON_GONE,
                "the schedd's ad has gone, so its jobs are left out or out of date".into(),
            ),
            _ => (&*role, Finding::DAEMON_GONE, format!("the {role}'s ad has gone")),
        };
        let is_wanted = types.is_empty() || types.iter().any(|own| own.eq_ignore_ascii_case(my_type));
        is_wanted.then(|| Finding { machine: name, age: Some(age), ..Finding::new(kind, detail, &[]) })
    };
    store.lost_daemons(now).into_iter().filter_map(finding).collect()
}
