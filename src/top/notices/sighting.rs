//! The troubles of one moment.

use std::collections::{BTreeMap, BTreeSet};

use super::Subject;
use crate::model::calendar::DAY;
use crate::query::inquiry::Finding;
use crate::query::{CheckReport, PoolState, PoolView, time_text};

const POOL_DOWN: &str = "pool_down";
const HISTORY_DOWN: &str = "history_down";
const CERTIFICATE_EXPIRING: &str = "certificate_expiring";
pub const MACHINES_DROPPED: &str = "machines_dropped";
/// The first two explain a total and need no mending, and the last has been told of as `drained`.
const UNTOLD: [&str; 3] = [Finding::STRANDED, Finding::CAPACITY_CHANGED, Finding::LONG_DRAINED];
const NOTICE_OF_EXPIRY: i64 = 21 * DAY;

pub struct Survey<'a> {
    /// In seconds since 1970, as the expiries are.
    pub now: i64,
    pub pools: &'a [PoolView],
    /// None if the pools could not be asked.
    pub report: Option<&'a CheckReport>,
    pub history_failure: Option<String>,
    pub expiries: Vec<(&'static str, i64)>,
}

#[derive(Default)]
pub struct Sighting {
    /// Each with its detail.
    pub troubles: BTreeMap<Subject, String>,
    /// The pools that are not live.
    unlive: BTreeSet<String>,
    /// Those whose findings are not all known.
    unchecked: BTreeSet<String>,
}

impl Subject {
    pub(super) fn new(kind: &str, pool: Option<&str>, name: Option<&str>) -> Self {
        Self { kind: kind.into(), pool: pool.map(String::from), name: name.map(String::from) }
    }
}

impl Sighting {
    /// Whether it would have been seen, were it still in trouble. A machine is not mended by its pool's fall.
    pub fn could_see(&self, subject: &Subject) -> bool {
        match (&*subject.kind, &subject.pool) {
            (POOL_DOWN, _) | (_, None) => true,
            (MACHINES_DROPPED, Some(pool)) => !self.unlive.contains(pool),
            (_, Some(pool)) => !self.unlive.contains(pool) && !self.unchecked.contains(pool),
        }
    }
}

/// Notices are stored and sent on, where `forget-user` cannot reach them.
fn impersonal<'a>(kind: &str, detail: &'a str) -> &'a str {
    match kind {
        Finding::NEVER_RUNS => "it has jobs that no machine would take, even when empty; `why` tells whose",
        Finding::MANY_HELD => "a user has many jobs on hold there; `why` tells who",
        Finding::REFUSING => "a slot takes no job at all; `check` shows the clause",
        _ => detail,
    }
}

impl Survey<'_> {
    pub(super) fn sighting(&self) -> Sighting {
        let mut sighting = Sighting::default();
        for PoolView { status, .. } in self.pools {
            if !status.state.is_up() {
                let cause = status.error.clone().unwrap_or_else(|| format!("it is {}", status.state.as_str()));
                sighting.troubles.insert(Subject::new(POOL_DOWN, Some(&status.name), None), cause);
            }
            sighting.unlive.extend((status.state != PoolState::Live).then(|| status.name.clone()));
            sighting.unchecked.insert(status.name.clone());
        }
        if let Some(report) = self.report {
            let answered =
                report.pools.iter().filter(|pool| pool.unanswered.is_none() && pool.state == PoolState::Live);
            for pool in answered.filter(|pool| !report.cut_short.contains(&pool.name)) {
                sighting.unchecked.remove(&pool.name);
            }
            let told = report.findings.iter().filter(|own| !UNTOLD.contains(&&*own.kind));
            for Finding { kind, pool, machine, detail, .. } in told.filter(|own| !sighting.unlive.contains(&own.pool)) {
                let name = Some(machine.as_str()).filter(|name| !name.is_empty());
                sighting
                    .troubles
                    .entry(Subject::new(kind, Some(pool), name))
                    .or_insert_with(|| impersonal(kind, detail).into());
            }
        }
        sighting
            .troubles
            .extend(self.history_failure.clone().map(|cause| (Subject::new(HISTORY_DOWN, None, None), cause)));
        for &(name, expiry) in self.expiries.iter().filter(|(_, expiry)| *expiry < self.now + NOTICE_OF_EXPIRY) {
            let detail = format!("the {name} certificate is valid only until {}", time_text(expiry));
            sighting.troubles.insert(Subject::new(CERTIFICATE_EXPIRING, None, Some(name)), detail);
        }
        sighting
    }
}
