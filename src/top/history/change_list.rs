//! The changes of a period, and what may be lacking in them.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::params;

use super::changes::MAX_KEPT;
use super::{History, Present};
use crate::base::spelling::suggestion;
use crate::base::units::{count, things};
use crate::model::changes::{Change, ChangeSource, kind};
use crate::query::caveats::in_pools;
use crate::query::{
    ChangeList, ChangesQuestion, DEFAULT_CHANGES, MAX_CHANGES, PoolStatus, QueryError, UsualStart, is_complete, time_in,
};

const SELECTION: &str =
    "FROM changes WHERE pool IN (SELECT value FROM json_each(?1)) AND time_ms >= ?2 AND time_ms < ?3
    AND kind NOT IN (SELECT value FROM json_each(?4)) AND instr(lower(name), lower(?5))
    AND (count > 0 OR instr(replace(lower(pool || ' ' || kind || ' ' || name || ' ' || detail), '_', ' '), replace(lower(?6), '_', ' ')))";

impl History {
    /// `sources` are the leaves whose changes can be read now.
    pub fn changes(
        &self,
        question: &ChangesQuestion,
        present: &Present<'_>,
        sources: &[ChangeSource],
    ) -> Result<ChangeList, QueryError> {
        let period = question.period.resolve(UsualStart::DayAgo, present.now, self.time_zone())?;
        let [since, until] =
            [Some(period.since), period.until].map(|time| time.map_or(i64::MAX, |time| time.saturating_mul(1000)));
        let names = self.pools_with_changes(question, present)?;
        let pools = serde_json::json!(names).to_string();
        let unwanted = serde_json::json!(unwanted_kinds(question)?).to_string();
        let name = question.name.as_deref().unwrap_or_default();
        let limit = question.limit.unwrap_or(DEFAULT_CHANGES).min(MAX_CHANGES);
        // SQLite knows the letter case only of ASCII, and the page looks at each row again.
        let find = question
            .find
            .as_deref()
            .unwrap_or_default()
            .split(|letter: char| !letter.is_ascii())
            .max_by_key(|part| part.len());
        let selection = params![pools, since, until, unwanted, name, find];

        let columns = "pool, time_ms, kind, name, detail, count, first_ms";
        let mut select = self
            .database
            .prepare(&format!("SELECT {columns} {SELECTION} ORDER BY time_ms DESC, id DESC LIMIT {limit}"))?;
        let changes = select.query_map(selection, |row| {
            let mut change = Change::new(row.get(1)?, &row.get::<_, String>(2)?, row.get(3)?, row.get(4)?);
            if let Some(number) = row.get::<_, Option<i64>>(5)?.map(|number| number as u64) {
                change.count = Some(number);
                change.detail =
                    format!("{} since {}", count(number), time_in(row.get::<_, i64>(6)? / 1000, &period.zone));
            }
            Ok((row.get(0)?, change))
        })?;
        let changes: Vec<(String, Change)> = changes.collect::<Result<_, _>>()?;
        let all: i64 = self.database.query_row(&format!("SELECT count(*) {SELECTION}"), selection, |row| row.get(0))?;
        let omitted = (all as u64).saturating_sub(changes.len() as u64);

        let asked = present.pools.iter().filter(|pool| names.contains(&pool.status.name));
        let mut pools: Vec<_> = asked.map(|pool| pool.status.clone()).collect();
        let mut notes = self.gaps(&mut pools, sources, since)?;
        notes.extend((omitted > 0).then(|| format!("the limit leaves out {}", things(omitted, "older change"))));
        let complete = is_complete(&pools) && notes.is_empty();
        Ok(ChangeList { complete, changes, omitted, zone: period.zone, pools, notes })
    }

    /// Those that are asked for. One that has been forgotten still has its past.
    fn pools_with_changes(
        &self,
        question: &ChangesQuestion,
        present: &Present<'_>,
    ) -> Result<BTreeSet<String>, QueryError> {
        let mut select = self.database.prepare("SELECT DISTINCT pool FROM changes")?;
        let mut names = select.query_map([], |row| row.get(0))?.collect::<Result<BTreeSet<String>, _>>()?;
        names.extend(present.pools.iter().map(|pool| pool.status.name.clone()));
        match question.pools.iter().find(|name| !names.contains(*name)) {
            Some(unknown) => Err(QueryError::UnknownPool(unknown.clone())),
            None if question.pools.is_empty() => Ok(names),
            None => Ok(question.pools.iter().cloned().collect()),
        }
    }

    /// Marks the pools whose latest changes are not here, and returns notes of earlier ones that are not.
    fn gaps(&self, pools: &mut [PoolStatus], sources: &[ChangeSource], since: i64) -> Result<Vec<String>, QueryError> {
        let read = self.change_bookmark(sources)?;
        let by_shard: BTreeMap<_, _> = sources.iter().map(|source| ((&*source.pool, source.shard), source)).collect();
        let mut is_short = self.database.prepare(
            "SELECT EXISTS (SELECT * FROM changes WHERE pool = ?1 AND time_ms >= ?2 AND kind = ?3)
                OR coalesce((SELECT time_ms > ?2 FROM changes WHERE pool = ?1 ORDER BY time_ms DESC LIMIT 1 OFFSET ?4), 0)",
        )?;
        let mut unwatched = Vec::new();
        let mut short = Vec::new();
        for PoolStatus { name, leaves, unanswered, .. } in pools {
            let own: Option<Vec<_>> = leaves.iter().map(|leaf| by_shard.get(&(&**name, leaf.shard))).collect();
            let mut is_watched = true;
            for ChangeSource { instance, mark, .. } in own.iter().flatten().map(|source| **source) {
                match read.get(&(name.clone(), *instance)).filter(|read| read.last_change >= mark.last) {
                    Some(read) => {
                        is_watched &= mark.watching_since.is_some_and(|time| read.started.saturating_add(time) <= since)
                    }
                    None => *unanswered = Some("its latest changes have not been read yet".into()),
                }
            }
            if own.is_none() {
                *unanswered = Some("its leaf is not connected, or shares only its totals".into());
            }
            unwatched.extend((!is_watched).then_some(name.as_str()));
            let has_lost_some: bool =
                is_short.query_row(params![*name, since, kind::CHANGES_LOST, MAX_KEPT - 1], |row| row.get(0))?;
            short.extend(has_lost_some.then_some(name.as_str()));
        }
        let notes = [
            (unwatched, "the leaf has started within this period, and may not know what changed before it had all ads"),
            (short, "some changes of this period were too many to keep"),
        ];
        let notes = notes.into_iter().filter(|(pools, _)| !pools.is_empty());
        Ok(notes.map(|(pools, text)| in_pools(&pools, text)).collect())
    }
}

fn unwanted_kinds(question: &ChangesQuestion) -> Result<Vec<&'static str>, QueryError> {
    if let Some(unknown) = question.kinds.iter().find(|given| !kind::ALL.contains(&given.as_str())) {
        let advice = Some(suggestion(unknown, kind::ALL)).filter(|advice| !advice.is_empty());
        let advice = advice.unwrap_or_else(|| format!("; use {}", kind::ALL.join(", ")));
        return Err(QueryError::BadQuestion(format!("there is no kind of change named {unknown:?}{advice}")));
    }
    let is_wanted = |own: &str| question.kinds.is_empty() || question.kinds.iter().any(|given| given == own);
    Ok(kind::ALL.into_iter().filter(|own| !is_wanted(own)).collect())
}
