//! Keeps each change once, however many leaves and pools have seen it.

use std::collections::{BTreeSet, HashMap};

use rusqlite::{Connection, OptionalExtension, params};

use super::{History, HistoryError};
use crate::model::changes::{Change, ChangeSource, ChangesPage, PILOTS, kind};
use crate::query::PoolState;

/// For each pool. The oldest go, but for amendments.
pub const MAX_KEPT: i64 = 10_000;
const MAX_BOOKMARKS: i64 = 1024;
/// Two replicas notice one change within this time, even if one must wait for an ad to expire.
const SAME_CHANGE_MS: i64 = 20 * 60_000;
/// Counts of one kind are added up for this long.
const COUNT_MS: i64 = 3_600_000;

/// A page of a leaf's log.
pub struct FetchedChanges {
    pub source: ChangeSource,
    pub page: ChangesPage,
    /// When it came, in milliseconds since 1970.
    pub received: i64,
    /// The schedds that the pool knows to have another home, in lower case.
    pub visitors: Vec<String>,
}

/// How far the log of one run of a leaf has been read.
#[derive(Clone, Copy)]
pub struct ChangeBookmark {
    /// By our clock.
    pub started: i64,
    pub last_change: u64,
}

impl History {
    /// By pool and instance.
    pub fn change_bookmark(
        &self,
        sources: &[ChangeSource],
    ) -> Result<HashMap<(String, u64), ChangeBookmark>, HistoryError> {
        let entry = |source: &ChangeSource| {
            let found = change_bookmark(&self.database, source).transpose()?;
            Some(found.map(|found| ((source.pool.clone(), source.instance), found)))
        };
        Ok(sources.iter().filter_map(entry).collect::<Result<_, _>>()?)
    }

    /// The changes and how far they have been read are saved together, so reading a page twice changes nothing.
    pub fn keep_changes(&mut self, pages: &[FetchedChanges]) -> Result<(), HistoryError> {
        let batch = self.database.transaction()?;
        pages.iter().try_for_each(|fetched| keep_page(&batch, fetched))?;
        for pool in pages.iter().map(|fetched| &fetched.source.pool).collect::<BTreeSet<_>>() {
            trim(&batch, pool)?;
        }
        Ok(batch.commit()?)
    }

    /// The state that each pool was last noted to be in.
    pub fn last_pool_states(&self) -> Result<HashMap<String, PoolState>, HistoryError> {
        let mut select =
            self.database.prepare("SELECT pool, state, max(id) FROM changes WHERE state IS NOT NULL GROUP BY pool")?;
        let rows = select.query_map([], |row| {
            let stored: String = row.get(1)?;
            let state = PoolState::ALL.into_iter().find(|state| state.as_str() == stored);
            Ok((row.get(0)?, state.unwrap_or(PoolState::Missing)))
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Each is named for its pool.
    pub fn keep_pool_states(&mut self, changes: &[(Change, PoolState)]) -> Result<(), HistoryError> {
        let batch = self.database.transaction()?;
        for (change, state) in changes {
            insert(&batch, &change.name, change, "")?;
            batch
                .prepare_cached("UPDATE changes SET state = ? WHERE id = last_insert_rowid()")?
                .execute([state.as_str()])?;
        }
        for pool in changes.iter().map(|(change, _)| &change.name).collect::<BTreeSet<_>>() {
            trim(&batch, pool)?;
        }
        Ok(batch.commit()?)
    }
}

fn change_bookmark(database: &Connection, source: &ChangeSource) -> rusqlite::Result<Option<ChangeBookmark>> {
    let mut select =
        database.prepare_cached("SELECT started_ms, last_change FROM witnesses WHERE pool = ? AND instance = ?")?;
    let read = |row: &rusqlite::Row<'_>| {
        Ok(ChangeBookmark { started: row.get(0)?, last_change: row.get::<_, i64>(1)? as u64 })
    };
    let own = select.query_row(params![source.pool, source.instance as i64], read).optional()?;
    let (None, Some(resumption)) = (own, source.resumption) else { return Ok(own) };
    // A run goes on from the last that was read, but numbers anew what that one had not saved.
    let mut select = database.prepare_cached(
        "SELECT started_ms, min(last_change, ?) FROM witnesses WHERE pool = ? AND coalesce(origin, instance) = ?
            ORDER BY last_change DESC LIMIT 1",
    )?;
    select.query_row(params![resumption.last_change as i64, source.pool, resumption.origin as i64], read).optional()
}

fn keep_page(database: &Connection, fetched: &FetchedChanges) -> rusqlite::Result<()> {
    let FetchedChanges { source: source @ ChangeSource { pool, shard, .. }, page, received, .. } = fetched;
    let known = change_bookmark(database, source)?;
    let started = received.saturating_sub(page.now);
    let instance = source.instance as i64;
    let read = known.map_or(0, |known| known.last_change);
    let origin = source.origin() as i64;
    // A replica that takes over goes on from the last change that another has told of.
    let mut others = database.prepare_cached(
        "SELECT max(last_ms) FROM witnesses WHERE pool = ? AND shard = ? AND coalesce(origin, instance) != ?",
    )?;
    let told: Option<i64> = others.query_row(params![pool, shard, origin], |row| row.get(0))?;
    let first = started.saturating_add(page.changes.first().map_or(page.now, |first| first.time));
    if page.after > read && Some(first) > told {
        let detail = format!("its leaf had to let go of up to {} changes before they were read", page.after - read);
        insert(database, pool, &Change::new(first, kind::CHANGES_LOST, pool.clone(), detail), "")?;
    }
    let unread = page.changes.iter().skip(read.saturating_sub(page.after) as usize);
    let changes: Vec<_> = unread.map(|own| Change { time: started.saturating_add(own.time), ..own.clone() }).collect();
    for change in &changes {
        let is_later = Some(change.time) > told;
        // The other may have lagged, and told of an earlier change at a later time.
        let is_near = Some(change.time.saturating_add(SAME_CHANGE_MS)) > told;
        match change.count {
            Some(count) if is_later => keep_count(database, pool, change, count)?,
            None if is_later || (is_near && !has_the_like(database, pool, change)?) => {
                keep_named(database, fetched, change, started)?
            }
            _ => {}
        }
    }
    let mut note = database.prepare_cached(
        "INSERT INTO witnesses VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
            SET last_change = excluded.last_change, last_ms = coalesce(excluded.last_ms, last_ms)",
    )?;
    let last = page.after.saturating_add(page.changes.len() as u64).max(read);
    let latest = changes.iter().map(|change| change.time).max();
    note.execute(params![pool, instance, started, last as i64, shard, latest, origin]).map(drop)
}

/// Whether a change of its kind is kept from about its time, under its name or in a count.
fn has_the_like(database: &Connection, pool: &str, change: &Change) -> rusqlite::Result<bool> {
    let [since, until] = [-SAME_CHANGE_MS, SAME_CHANGE_MS].map(|offset| change.time.saturating_add(offset));
    let mut select = database.prepare_cached(
        "SELECT 1 FROM changes WHERE pool = ? AND time_ms >= ? AND first_ms <= ? AND kind = ?
            AND (name = ? OR (count > 0 AND name != ?))",
    )?;
    select.exists(params![pool, since, until, change.kind, change.name, PILOTS])
}

fn keep_named(database: &Connection, fetched: &FetchedChanges, change: &Change, started: i64) -> rusqlite::Result<()> {
    let pool = &fetched.source.pool;
    let mark = format!("{:016x} ", fetched.source.instance);
    if let Some(identity) = change.identity {
        let home = (!fetched.visitors.contains(&change.name.to_ascii_lowercase())).then_some(pool);
        let mut update = database.prepare_cached("UPDATE changes SET pool = coalesce(?, pool) WHERE identity = ?")?;
        let is_known = update.execute(params![home, identity as i64])? > 0;
        return if is_known { Ok(()) } else { insert(database, pool, change, "") };
    }
    // It is the first such change that this leaf was there to see and has not yet told of, unless that was undone since.
    let mut confirm = database.prepare_cached(
        "UPDATE changes SET witnesses = witnesses || ?1 WHERE id = (SELECT id FROM changes AS own WHERE pool = ?2
            AND time_ms BETWEEN ?3 AND ?4 AND kind = ?5 AND name = ?6 AND instr(witnesses, ?1) = 0
            AND (kind != ?9 OR detail = ?7) AND NOT EXISTS (SELECT * FROM changes WHERE pool = ?2
                AND time_ms > own.time_ms AND time_ms < ?8 AND name = ?6 AND kind GLOB 'machine_*' AND ?5 GLOB 'machine_*')
            ORDER BY time_ms LIMIT 1)",
    )?;
    let Change { time, kind, name, detail, .. } = change;
    let [since, until] = [-SAME_CHANGE_MS, SAME_CHANGE_MS].map(|offset| time.saturating_add(offset));
    let is_known = confirm.execute(params![
        mark,
        pool,
        since.max(started),
        until,
        kind,
        name,
        detail,
        time,
        kind::CAPACITY_CHANGED
    ])? > 0;
    if is_known { Ok(()) } else { insert(database, pool, change, &mark) }
}

fn keep_count(database: &Connection, pool: &str, change: &Change, count: u64) -> rusqlite::Result<()> {
    let mut add = database.prepare_cached(
        "UPDATE changes SET count = count + ?1, time_ms = max(time_ms, ?2) WHERE id = (SELECT max(id) FROM changes
            WHERE pool = ?3 AND time_ms > ?4 AND first_ms > ?4 AND first_ms <= ?2 AND kind = ?5 AND name = ?6 AND count > 0)",
    )?;
    let oldest = change.time.saturating_sub(COUNT_MS);
    let is_added = add.execute(params![count as i64, change.time, pool, oldest, change.kind, change.name])? > 0;
    if is_added { Ok(()) } else { insert(database, pool, change, "") }
}

pub(super) fn insert(database: &Connection, pool: &str, change: &Change, witnesses: &str) -> rusqlite::Result<()> {
    let Change { time, kind, name, detail, count, identity } = change;
    let [count, identity] = [count, identity].map(|number| number.map(|number| number as i64));
    let mut insert =
        database.prepare_cached("INSERT INTO changes VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?2, ?7, ?8, NULL)")?;
    insert.execute(params![pool, time, kind, name, detail, count, identity, witnesses]).map(drop)
}

fn trim(database: &Connection, pool: &str) -> rusqlite::Result<()> {
    let changes = "DELETE FROM changes WHERE id IN
        (SELECT id FROM changes WHERE pool = ?1 ORDER BY time_ms DESC, id DESC LIMIT -1 OFFSET ?2) AND kind != ?3";
    let bookmarks = "DELETE FROM witnesses WHERE pool = ?1 AND instance IN
        (SELECT instance FROM witnesses WHERE pool = ?1 ORDER BY started_ms DESC LIMIT -1 OFFSET ?2)";
    database.prepare_cached(changes)?.execute(params![pool, MAX_KEPT, kind::AMENDED])?;
    database.prepare_cached(bookmarks)?.execute(params![pool, MAX_BOOKMARKS]).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of a leaf that started at the time `instance`. Times are in seconds.
    fn tell(history: &mut History, instance: u64, after: u64, times: &[i64]) {
        tell_of(history, kind::MACHINE_GONE, instance, after, times);
    }

    fn tell_of(history: &mut History, kind: &str, instance: u64, after: u64, times: &[i64]) {
        let change = |time| Change::new(1000 * (time - instance as i64), kind, "a".into(), String::new());
        let page = ChangesPage {
            now: 1000 * (9000 - instance as i64),
            after,
            changes: times.iter().copied().map(change).collect(),
        };
        let source = ChangeSource { pool: "p".into(), shard: 0, instance, resumption: None, mark: Default::default() };
        history.keep_changes(&[FetchedChanges { source, page, received: 9_000_000, visitors: Vec::new() }]).unwrap();
    }

    fn kept(history: &History, kind: &str) -> Vec<i64> {
        let mut select =
            history.database.prepare("SELECT time_ms / 1000 FROM changes WHERE kind = ? ORDER BY 1").unwrap();
        select.query_map([kind], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    #[test]
    fn a_change_is_kept_once_however_often_and_by_whomever_it_is_told() {
        let mut history = History::in_memory().unwrap();
        tell(&mut history, 1, 0, &[100, 200]);
        tell(&mut history, 1, 1, &[200]);
        // A replica goes on after the first has been lost, and a third leaf starts after that.
        tell(&mut history, 2, 0, &[130, 230, 330]);
        tell(&mut history, 400, 0, &[430]);
        assert_eq!(
            [kind::MACHINE_GONE, kind::CHANGES_LOST].map(|kind| kept(&history, kind)),
            [vec![100, 200, 330, 430], vec![]]
        );
        tell(&mut history, 400, 9, &[5000]);
        assert_eq!(kept(&history, kind::CHANGES_LOST), [5000]);
    }

    #[test]
    fn a_replica_that_lagged_hides_nothing_that_it_had_yet_to_see() {
        let mut history = History::in_memory().unwrap();
        tell_of(&mut history, kind::DAEMON_RESTARTED, 2, 0, &[160]);
        tell_of(&mut history, kind::DAEMON_RESTARTED, 1, 0, &[100]);
        tell(&mut history, 1, 1, &[110]);
        tell(&mut history, 2, 1, &[170]);
        assert_eq!([kind::DAEMON_RESTARTED, kind::MACHINE_GONE].map(|kind| kept(&history, kind)), [[160], [110]]);
    }

    #[test]
    fn a_change_that_was_undone_is_not_taken_for_the_next_of_its_kind() {
        let mut history = History::in_memory().unwrap();
        tell(&mut history, 1, 0, &[100]);
        insert(&history.database, "p", &Change::new(110_000, kind::MACHINE_BACK, "a".into(), String::new()), "")
            .unwrap();
        tell(&mut history, 2, 0, &[120]);
        assert_eq!(kept(&history, kind::MACHINE_GONE), [100, 120]);
    }

    #[test]
    fn the_oldest_changes_of_a_pool_go() {
        let mut history = History::in_memory().unwrap();
        let states: Vec<_> = (0..MAX_KEPT + 2)
            .map(|time| (Change::new(1000 * time, "x", "p".into(), String::new()), PoolState::Stale))
            .collect();
        history.keep_pool_states(&states).unwrap();
        assert_eq!(kept(&history, "x"), (2..MAX_KEPT + 2).collect::<Vec<_>>());
        assert_eq!(history.last_pool_states().unwrap(), [("p".into(), PoolState::Stale)].into());
    }
}
