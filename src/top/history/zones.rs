//! The site's time zones. Rows that have been written keep their days, so a new zone holds from the end of the last.

use jiff::tz::TimeZone;
use rusqlite::{Connection, params};

use super::{History, HistoryError};
use crate::model::calendar::{DAY, Days};
use crate::top::books::Tiers;

pub fn days(database: &Connection) -> Result<Days, HistoryError> {
    let mut select = database.prepare("SELECT since, name FROM time_zones ORDER BY since")?;
    let stored: Vec<(i64, String)> = select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
    let unknown = |name| {
        HistoryError::Failed(format!("its days are those of {name:?}, which this host does not know; install tzdata"))
    };
    let era = |(since, name): (i64, String)| Ok((since, TimeZone::get(&name).map_err(|_| unknown(name))?));
    stored.into_iter().map(era).collect::<Result<_, _>>().map(Days::new)
}

impl History {
    /// That of questions which name none.
    pub fn time_zone(&self) -> TimeZone {
        self.days.zone()
    }

    /// Comes before the books are read. `zone` must have a name.
    pub fn set_time_zone(&mut self, zone: &TimeZone, now: i64) -> Result<(), HistoryError> {
        if zone.iana_name() == self.time_zone().iana_name() {
            return Ok(());
        }
        let change = self.database.transaction()?;
        // The books are those of machines, of holders and of finished jobs.
        let latest = "SELECT max(time) FROM (SELECT max(time) AS time FROM sheets WHERE book IN (0, 1, 7) AND step = ?1
            UNION ALL SELECT max(time) FROM samples WHERE step = ?1 UNION ALL SELECT max(time) FROM recent)";
        let latest: Option<i64> = change.query_row(latest, [DAY], |row| row.get(0))?;
        let since = latest.map_or(i64::MIN, |latest| self.days.at(latest.max(now))[1]);
        change.execute("DELETE FROM time_zones WHERE since >= ?", [since])?;
        change.execute("INSERT INTO time_zones VALUES (?, ?)", params![since, zone.iana_name()])?;
        change.commit()?;
        self.days = days(&self.database)?;
        Ok(())
    }

    pub(super) fn hour_tiers(&self) -> Tiers {
        Tiers::of_hours(self.days.clone())
    }

    pub(super) fn sample_tiers(&self) -> Tiers {
        Tiers::of_samples(self.days.clone())
    }
}
