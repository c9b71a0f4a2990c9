//! Compares each schedd, negotiator and other daemon with what it was.

use std::collections::{HashMap, HashSet};

use std::time::Duration;

use jiff::Timestamp;

use super::memory::Unsaved;
use super::{Change, REMEMBRANCE_MS, kind};

const MAX_DAEMONS: usize = 10_000;

#[derive(Clone, Debug)]
pub struct Daemon {
    /// In seconds since 1970, by its own clock.
    pub start: i64,
    /// By how much that may be off.
    pub slack: i64,
    pub identity: Option<u64>,
    /// A schedd of another pool. Its ad comes and goes with its flocking.
    pub is_visitor: bool,
    /// Of a collector, a hash of its address. Two collectors of one pool may have one name.
    pub place: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LostDaemon {
    pub role: String,
    pub name: String,
    /// Since its ad went.
    pub age: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownDaemon {
    pub start: i64,
    /// When its ad went.
    pub gone: Option<i64>,
    pub is_visitor: bool,
    pub place: u64,
}

impl Daemon {
    fn as_known(&self) -> KnownDaemon {
        KnownDaemon { start: self.start, gone: None, is_visitor: self.is_visitor, place: self.place }
    }
}

#[derive(Default)]
pub struct Daemons {
    /// By their roles and names.
    known: HashMap<[String; 2], KnownDaemon>,
    unsaved: Unsaved<[String; 2]>,
}

pub fn started(role: &str, start: i64) -> String {
    format!("the {role} started at {}", Timestamp::from_second(start).unwrap_or_default())
}

fn gone([role, name]: &[String; 2], known: &KnownDaemon, now: i64) -> Option<Change> {
    (!known.is_visitor).then(|| Change::new(now, kind::DAEMON_GONE, name.clone(), format!("the {role}'s ad has gone")))
}

impl Daemons {
    /// A later entry of a name replaces an earlier.
    pub fn restored(entries: Vec<([String; 2], Option<KnownDaemon>)>) -> Self {
        let latest: HashMap<_, _> = entries.into_iter().collect();
        Self { known: latest.into_iter().filter_map(|(key, known)| Some((key, known?))).collect(), ..Self::default() }
    }

    /// Those that have changed since the last call, or `all`.
    pub fn take_unsaved(&mut self, all: bool) -> Vec<([String; 2], Option<KnownDaemon>)> {
        let changed = self.unsaved.take();
        let keys = if all { self.known.keys().collect::<Vec<_>>() } else { changed.iter().collect() };
        keys.into_iter().map(|key| (key.clone(), self.known.get(key).copied())).collect()
    }

    pub fn stop_noting(&mut self) {
        self.unsaved.stop();
    }

    pub fn lose_all_but(&mut self, present: &HashSet<[String; 2]>, now: i64) -> Vec<Change> {
        let mut changes = Vec::new();
        for (key, known) in self.known.iter_mut().filter(|(key, known)| known.gone.is_none() && !present.contains(*key))
        {
            known.gone = Some(now);
            self.unsaved.note(key.clone());
            changes.extend(gone(key, known, now));
        }
        changes
    }

    /// `daemon` is None if it has no ad.
    pub fn see(&mut self, role: String, name: String, daemon: Option<Daemon>, now: i64) -> Option<Change> {
        let key = [role, name];
        let before = self.known.get(&key).copied();
        let after = match (&daemon, before) {
            (None, before) => KnownDaemon { gone: before?.gone.or(Some(now)), ..before? },
            // An older ad may still come by another way.
            (Some(daemon), Some(before)) if daemon.place == before.place => {
                KnownDaemon { start: daemon.start.max(before.start), ..daemon.as_known() }
            }
            (Some(daemon), Some(_)) => daemon.as_known(),
            (Some(daemon), None) => {
                let is_forgotten = |known: &KnownDaemon| known.gone.is_some_and(|gone| now - gone >= REMEMBRANCE_MS);
                self.known.extract_if(|_, known| is_forgotten(known)).for_each(|(key, _)| self.unsaved.note(key));
                (self.known.len() < MAX_DAEMONS).then_some(daemon.as_known())?
            }
        };
        if before != Some(after) {
            self.known.insert(key.clone(), after);
            self.unsaved.note(key.clone());
        }
        let before = before?;
        let Some(Daemon { start, slack, identity, place, is_visitor }) = daemon else {
            return before.gone.is_none().then(|| gone(&key, &before, now)).flatten();
        };
        let [role, name] = key;
        if place == before.place && start.saturating_sub(before.start) > slack {
            Some(Change { identity, ..Change::new(now, kind::DAEMON_RESTARTED, name, started(&role, start)) })
        } else {
            let is_back = before.gone.is_some() && !before.is_visitor && !is_visitor;
            is_back.then(|| Change::new(now, kind::DAEMON_BACK, name, format!("the {role}'s ad is back")))
        }
    }

    /// The pool's own daemons whose ads have gone lately, the latest first.
    pub fn lost(&self, now: i64) -> Vec<LostDaemon> {
        let lost = self.known.iter().filter(|(_, known)| !known.is_visitor).filter_map(|([role, name], known)| {
            let age = known.gone.map(|gone| (now - gone).max(0)).filter(|&age| age < REMEMBRANCE_MS)?;
            Some(LostDaemon { role: role.clone(), name: name.clone(), age: Duration::from_millis(age as u64) })
        });
        let mut lost: Vec<_> = lost.collect();
        lost.sort_by(|a, b| (a.age, &a.name).cmp(&(b.age, &b.name)));
        lost
    }
}
