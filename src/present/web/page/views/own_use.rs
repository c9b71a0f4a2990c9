//! A report of one user, group or the like alone.

use crate::model::summary::facet;
use crate::present::web::page::Visit;
use crate::present::web::page::link::Link;
use crate::query::{Delivery, Only, QueryError, Question, ReportQuestion, ReportRow, UsageReport};

/// Each is a parameter of the view, too.
pub const KEYS: [&str; 4] = [facet::USER, facet::GROUP, facet::ACCOUNT, facet::SCHEDD];

pub fn holder_of(link: &Link) -> Option<Only> {
    KEYS.into_iter().find_map(|key| Some(Only { key, name: link.get(key)?.trim().into() }))
}

/// Leads to the use of one holder, in the same period.
pub fn link_to(link: &Link, key: &str, name: &str) -> Link {
    link.without(&KEYS).without(&["by", "find", "sort", "page"]).with(key, name)
}

/// The answer has the keys of the question, and only the rows and the total of the link's holder, if it has one.
pub async fn ask(visit: &Visit, question: &ReportQuestion) -> Result<UsageReport, QueryError> {
    let Some(only) = holder_of(&visit.link) else { return question.ask(&visit.site.desk).await };
    let mut narrowed = ReportQuestion { only: Some(only.clone()), ..question.clone() };
    narrowed.by.retain(|key| !key.eq_ignore_ascii_case(only.key));
    let by = narrowed.by.clone();
    narrowed.by.insert(0, only.key.into());
    let mut whole = ReportQuestion { by: vec![only.key.into()], ..narrowed.clone() };
    whole.period.step = None;
    let (report, whole) = (narrowed.ask(&visit.site.desk).await?, whole.ask(&visit.site.desk).await?);
    let is_own = |row: &ReportRow| row.by[0] == only.name;
    let nothing = Delivery { coverage: report.total.coverage, ..Delivery::default() };
    let total = whole.rows.iter().find(is_own).map_or(nothing, |row| row.delivery);
    let rows: Vec<_> =
        report.rows.iter().filter(is_own).map(|row| ReportRow { by: row.by[1..].into(), ..row }).collect();
    Ok(UsageReport { by, total, rows: rows.into(), ..report })
}
