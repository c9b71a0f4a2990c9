//! Shows `changes` the machines and the daemons whose ads have changed.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use foldhash::fast::RandomState;

use super::counting::{FactReader, Share, address_of, is_pilot, name, with_facts};
use super::{AdKey, AdKind, Record, Store};
use crate::model::changes::{
    Certainty, ChangesPage, Condition, Daemon, Daemons, Log, LogMark, LostDaemon, Machine, Machines, Rank, Size,
    WatchMemory,
};
use crate::model::summary::{SlotState, label_value, schedd_name, stable_hash};

/// A collector's start is worked out from two rounded times.
const ROUNDING_SECONDS: i64 = 5;
const MAX_REASON_BYTES: usize = 256;

/// What has changed since the last look.
#[derive(Default)]
pub struct Unseen {
    pub machines: HashSet<Arc<[u8]>, RandomState>,
    pub daemons: HashSet<AdKey, RandomState>,
}

#[derive(Default)]
pub struct Watch {
    machines: Machines,
    daemons: Daemons,
    log: Log,
    watching_since: Option<i64>,
    /// It knows machines and daemons from an earlier run, which may have gone since.
    has_absentees: bool,
}

/// A master or a startd restarts with the daemon or the machine that is named for it.
pub fn is_of_daemon(key: &AdKey) -> bool {
    matches!(key.kind(), AdKind::Scheduler | AdKind::Other)
        && ![&b"daemonmaster"[..], b"startd"].contains(&key.my_type())
}

/// Whether a slot's change may be one of its machine, which has so many slots. The coming and going of jobs is none.
pub fn may_be_news(old: Option<&Record>, new: Option<&Record>, slots: usize) -> bool {
    match [old, new].map(|record| record?.facts.slot()) {
        [Some(old), Some(new)] if old.is_same_machine(new) => false,
        _ => slots <= 1 || old.into_iter().chain(new).any(|slot| !slot.is_dynamic_slot()),
    }
}

/// Or draining.
pub fn is_drained(slot: &Record, state: SlotState) -> bool {
    state == SlotState::Drained || FactReader(&slot.ad).flag(name!("Draining"))
}

/// Why it is drained or unavailable, as its administrator or its system has put it.
pub fn reason_of(slot: &Record) -> Option<String> {
    let names = [name!("DrainReason"), name!("OfflineReason"), name!("Reason"), name!("NodeState")];
    let reason = names.into_iter().find_map(|name| FactReader(&slot.ad).text(name))?;
    let reason = String::from_utf8_lossy(&reason);
    Some(reason[..reason.floor_char_boundary(MAX_REASON_BYTES)].to_owned())
}

fn seconds(ad: &Record, name: &crate::classad::Name) -> Option<i64> {
    FactReader(&ad.ad).value(name).number().map(|seconds| seconds as i64)
}

fn machine(slots: &[Arc<Record>]) -> Option<Machine> {
    let own: Vec<_> = with_facts(slots).filter(|(slot, _)| !slot.is_dynamic_slot()).collect();
    let first = own.first().map(|(slot, _)| *slot).or(slots.first().map(|slot| &**slot))?;
    let figures = Share::of(slots).total();
    let mut available = own.iter().filter(|(_, facts)| !facts.standing.unavailable);
    let drained = available.find(|(slot, facts)| is_drained(slot, facts.standing.state));
    let (condition, reason) = match drained {
        _ if figures.machines == 0 => {
            let usual = if first.is_absent() { "it is absent" } else { "it is offline" };
            (Condition::Unavailable, reason_of(first).or(Some(usual.into())))
        }
        Some((slot, _)) => (Condition::Drained, reason_of(slot)),
        None => (Condition::Working, None),
    };
    let (mut whole, start) = (figures.whole(), seconds(first, name!("DaemonStartTime")));
    whole += figures.unavailable;
    // A node that is down often does not say what it has.
    let has_size = !own.is_empty() && condition != Condition::Unavailable;
    let uptime = FactReader(&first.ad).written().zip(start).map(|(now, start)| now.saturating_sub(start));
    let is_of_pilot = |slot: &Record| is_pilot(FactReader(&slot.ad), &slot.key);
    Some(Machine {
        condition,
        reason,
        size: has_size.then_some(Size { cpus: whole.cpus, memory_mib: whole.memory_mib, gpus: whole.gpus }),
        slots: own.len() as u32,
        start: start.map(|start| (stable_hash(first.key.name()), start)),
        uptime_ms: uptime.map(|seconds| seconds.saturating_mul(1000)),
        is_pilot: is_of_pilot(first) && own.iter().all(|(slot, _)| is_of_pilot(slot)),
    })
}

fn role_and_name(key: &AdKey) -> [String; 2] {
    [
        if key.kind() == AdKind::Scheduler { "schedd".into() } else { label_value(key.my_type()) },
        label_value(key.name()),
    ]
}

fn daemon(ad: &Record, visitors: &HashSet<String>) -> Option<Daemon> {
    // A collector's own ad has no `DaemonStartTime`.
    let worked_out =
        || Some(seconds(ad, name!("MonitorSelfTime"))?.saturating_sub(seconds(ad, name!("MonitorSelfAge"))?));
    let stated = seconds(ad, name!("DaemonStartTime"));
    let start = stated.or_else(worked_out).filter(|_| !ad.is_absent())?;
    let home = FactReader(&ad.ad).collector(name!("CollectorHost")).filter(|_| ad.key.kind() == AdKind::Scheduler);
    let identity = home.map(|home| stable_hash(format!("{home} {start} {}", label_value(ad.key.name())).as_bytes()));
    Some(Daemon {
        start,
        slack: if stated.is_some() && ad.key.my_type() != b"collector" { 0 } else { ROUNDING_SECONDS },
        identity,
        is_visitor: ad.key.kind() == AdKind::Scheduler && visitors.contains(&schedd_name(ad.key.name())),
        place: address_of(FactReader(&ad.ad))
            .filter(|_| ad.key.my_type() == b"collector")
            .map_or(0, |own| stable_hash(&own)),
    })
}

impl Store {
    /// Enters what has changed into the log. Returns false if a poll is being put in, of which half would be seen.
    pub fn look_for_changes(&self, certainty: Certainty, now: Instant) -> bool {
        let Some(_alone) = self.polls.try_lock() else { return false };
        let (unseen, now) = (self.census.take_unseen(), self.tick(now));
        let Watch { machines, daemons, log, watching_since, has_absentees } = &mut *self.watch.lock();
        let mut of_daemons = Vec::new();
        if certainty.has_all_ads && std::mem::take(has_absentees) {
            machines.lose_all_but(|name| self.census.slot_count(name) > 0, now);
            let others = self.census.others();
            of_daemons = daemons.lose_all_but(&others.iter().map(|ad| role_and_name(&ad.key)).collect(), now);
        }
        for name in unseen.machines {
            let machine = self.census.machine(&name).and_then(|slots| machine(&slots));
            machines.see((*name).into(), machine, certainty, now);
        }
        let mut changes = machines.take_changes(certainty, now);
        let has_schedds = unseen.daemons.iter().any(|key| key.kind() == AdKind::Scheduler);
        let visitors = if has_schedds { self.census.tally.lock().jobs.visitors() } else { HashSet::new() };
        for key in unseen.daemons {
            let [role, name] = role_and_name(&key);
            of_daemons.extend(daemons.see(role, name, self.get(&key).and_then(|ad| daemon(&ad, &visitors)), now));
        }
        changes.extend(of_daemons.into_iter().map(|change| (Rank::Daemon, change)));
        log.record(changes, now);
        *watching_since = watching_since.or(certainty.is_filled.then_some(now));
        true
    }

    /// All that is remembered or, with the number of the last change that was saved, what has changed since the last call.
    /// None if some of that has gone.
    pub fn watch_to_save(&self, saved_change: Option<u64>) -> Option<WatchMemory> {
        let Watch { machines, daemons, log, watching_since, .. } = &mut *self.watch.lock();
        Some(WatchMemory {
            changes: log.to_save(saved_change)?,
            machines: machines.take_unsaved(saved_change.is_none()),
            daemons: daemons.take_unsaved(saved_change.is_none()),
            last_change: log.last(),
            watching_since: *watching_since,
        })
    }

    /// For a leaf that is stopping.
    pub fn close_counts(&self, now: Instant) {
        let log = &mut self.watch.lock().log;
        log.close_counts();
        log.record(Vec::new(), self.tick(now));
    }

    /// Until all of it is saved again.
    pub fn stop_noting_watch(&self) {
        let mut watch = self.watch.lock();
        watch.machines.stop_noting();
        watch.daemons.stop_noting();
    }

    /// Unless the break was brief, something may have come and gone within it.
    pub fn restore_watch(&self, memory: WatchMemory, is_break_brief: bool) {
        *self.watch.lock() = Watch {
            machines: Machines::restored(memory.machines, memory.watching_since.is_some()),
            daemons: Daemons::restored(memory.daemons),
            log: Log::restored(memory.changes, memory.last_change),
            watching_since: memory.watching_since.filter(|_| is_break_brief),
            has_absentees: true,
        };
    }

    pub fn has_seen_machines(&self) -> bool {
        !self.watch.lock().machines.is_empty()
    }

    pub fn log_mark(&self) -> LogMark {
        let watch = self.watch.lock();
        LogMark { last: watch.log.last(), watching_since: watch.watching_since }
    }

    pub fn changes(&self, after: u64, now: Instant) -> ChangesPage {
        self.watch.lock().log.read(after, self.tick(now))
    }

    pub fn lost_daemons(&self, now: Instant) -> Vec<LostDaemon> {
        self.watch.lock().daemons.lost(self.tick(now))
    }
}
