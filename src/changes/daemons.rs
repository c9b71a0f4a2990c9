//! Compares each schedd, negotiator and other daemon with what it was.

use std::collections::{HashMap, HashSet};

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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownDaemon {
    pub start: i64,
    /// When its ad went.
    pub gone: Option<i64>,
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

    pub fn lose_all_but(&mut self, present: &HashSet<[String; 2]>, now: i64) {
        for (key, known) in self.known.iter_mut().filter(|(key, known)| known.gone.is_none() && !present.contains(*key))
        {
            known.gone = Some(now);
            self.unsaved.note(key.clone());
        }
    }

    /// `daemon` is None if it has no ad.
    pub fn see(&mut self, role: String, name: String, daemon: Option<Daemon>, now: i64) -> Option<Change> {
        let key = [role, name];
        let before = self.known.get(&key).copied();
        let after = match (&daemon, before) {
            (None, before) => KnownDaemon { gone: before?.gone.or(Some(now)), start: before?.start },
            // An older ad may still come by another way.
            (Some(daemon), Some(before)) => KnownDaemon { start: daemon.start.max(before.start), gone: None },
            (Some(daemon), None) => {
                let is_forgotten = |known: &KnownDaemon| known.gone.is_some_and(|gone| now - gone >= REMEMBRANCE_MS);
                self.known.extract_if(|_, known| is_forgotten(known)).for_each(|(key, _)| self.unsaved.note(key));
                (self.known.len() < MAX_DAEMONS).then_some(KnownDaemon { start: daemon.start, gone: None })?
            }
        };
        if before != Some(after) {
            self.known.insert(key.clone(), after);
            self.unsaved.note(key.clone());
        }
        let (Daemon { start, slack, identity }, [role, name]) = (daemon?, key);
        (start.saturating_sub(before?.start) > slack)
            .then(|| Change { identity, ..Change::new(now, kind::DAEMON_RESTARTED, name, started(&role, start)) })
    }

    /// The names of those of one role whose ads have gone lately, and when they went.
    pub fn lost(&self, role: &str, now: i64) -> impl Iterator<Item = (&str, i64)> {
        let of_role = self.known.iter().filter(move |([own, _], _)| own == role);
        of_role.filter_map(move |([_, name], known)| {
            Some((&**name, known.gone.filter(|gone| now - gone < REMEMBRANCE_MS)?))
        })
    }
}
