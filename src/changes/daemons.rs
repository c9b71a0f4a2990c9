//! Compares each schedd, negotiator and other daemon with what it was.

use std::collections::HashMap;

use jiff::Timestamp;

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

struct Known {
    start: i64,
    /// When its ad went.
    gone: Option<i64>,
}

/// By their roles and names.
#[derive(Default)]
pub struct Daemons(HashMap<[String; 2], Known>);

pub fn started(role: &str, start: i64) -> String {
    format!("the {role} started at {}", Timestamp::from_second(start).unwrap_or_default())
}

impl Daemons {
    /// `daemon` is None if it has no ad.
    pub fn see(&mut self, role: String, name: String, daemon: Option<Daemon>, now: i64) -> Option<Change> {
        let key = [role, name];
        let Some(Daemon { start, slack, identity }) = daemon else {
            self.0.get_mut(&key)?.gone.get_or_insert(now);
            return None;
        };
        let Some(known) = self.0.get_mut(&key) else {
            self.0.retain(|_, known| known.gone.is_none_or(|gone| now - gone < REMEMBRANCE_MS));
            self.0.extend((self.0.len() < MAX_DAEMONS).then_some((key, Known { start, gone: None })));
            return None;
        };
        // An older ad may still come by another way.
        let has_restarted = start.saturating_sub(known.start) > slack;
        *known = Known { start: start.max(known.start), gone: None };
        let [role, name] = key;
        has_restarted
            .then(|| Change { identity, ..Change::new(now, kind::DAEMON_RESTARTED, name, started(&role, start)) })
    }

    /// The names of those of one role whose ads have gone lately, and when they went.
    pub fn lost(&self, role: &str, now: i64) -> impl Iterator<Item = (&str, i64)> {
        let of_role = self.0.iter().filter(move |([own, _], _)| own == role);
        of_role.filter_map(move |([_, name], known)| {
            Some((&**name, known.gone.filter(|gone| now - gone < REMEMBRANCE_MS)?))
        })
    }
}
