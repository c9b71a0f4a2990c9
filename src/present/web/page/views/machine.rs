//! One machine or daemon: its slots and who holds them, its findings and changes, and a whole ad.

use maud::html;

use crate::base::text::printable;
use crate::present::web::page::parts::findings::Subject;
use crate::present::web::page::parts::listing::{self, MACHINE, Slot, quoted};
use crate::present::web::page::parts::table::{PAGE_ROWS, page_of, pager};
use crate::present::web::page::parts::{findings, notices};
use crate::present::web::page::{Shown, Visit};
use crate::query::caveats::as_notes;
use crate::query::inquiry::AdsInquiry;
use crate::query::{ChangesQuestion, Failure, PeriodQuestion, PoolStatus, QueryError, Question, is_complete};

const COLUMNS: [[&str; 2]; 8] = [
    ["Cores", "Cpus"],
    ["Memory", "Memory"],
    ["GPUs", "GPUs"],
    ["Activity", "Activity ?: undefined"],
    ["User", "RemoteUser ?: undefined"],
    ["Group", "AccountingGroup ?: undefined"],
    ["Job", "JobId ?: undefined"],
    // For pools that forward only partitionable slots.
    ["Users of the slots cut from it", r#"join(", ", ChildRemoteUser ?: {})"#],
];
/// How many of those name no person.
const IMPERSONAL: usize = 4;

pub async fn show(visit: &Visit) -> Shown {
    let (link, machine) = (&visit.link, visit.link.get("machine").unwrap_or_default());
    let Some(pool) = visit.pools()?.pop().filter(|_| link.has("pool")) else {
        return Err(QueryError::BadQuestion("give the machine's pool too".into()));
    };
    let (mut columns, page) = (&COLUMNS[..], page_of(link));
    let (mut slots, mut pools) = slots_of(visit, machine, columns).await?;
    // A pool that withholds its users still gives the rest.
    if pools.iter().any(|pool| matches!(pool.unanswered, Some(Failure::Withheld(_)))) {
        columns = &COLUMNS[..IMPERSONAL];
        (slots, pools) = slots_of(visit, machine, columns).await?;
    }
    if slots.iter().any(|slot| slot.usage == "in use") {
        columns = &columns[..columns.len().min(COLUMNS.len() - 1)];
    }
    // Those would be about the page's own columns.
    pools.iter_mut().for_each(|pool| pool.doubts.clear());
    let has_more = slots.len() > PAGE_ROWS;
    slots.truncate(PAGE_ROWS);
    let name = link.get("slot").or(slots.first().map(|slot| &*slot.name)).unwrap_or(machine);
    let (ad, findings, changes) = tokio::join!(
        whole_ad(visit, name),
        findings::section(visit, &pool, Subject::Machine { name: machine, has_slots: !slots.is_empty() }),
        changes(visit, machine)
    );
    Ok(html! {
        section #slots {
            h2 { "Slots" }
            (notices::of_pools("This list is", &pools))
            @if !slots.is_empty() {
                (listing::table(link, columns, &slots).plain(&slots))
                (pager(link, "slots", page, slots.len(), has_more, None))
                (listing::legend(&slots))
            } @else if pools.iter().all(|pool| pool.unanswered.is_none()) {
                p { "The pool has no slot on a machine of this name." }
            }
        }
        (findings)
        @if visit.site.keeps_history { section #changes { h2 { "Changes in the last 30 days" } (changes.unwrap_or_else(|error| notices::trouble(&error))) } }
        (ad.unwrap_or_else(|error| notices::trouble(&error)))
    })
}

async fn slots_of(
    visit: &Visit,
    machine: &str,
    columns: &[[&str; 2]],
) -> Result<(Vec<Slot>, Vec<PoolStatus>), QueryError> {
    let first = page_of(&visit.link) * PAGE_ROWS;
    let inquiry = AdsInquiry {
        constraint: Some(format!("{MACHINE} == {}", quoted(machine))),
        attributes: columns.iter().map(|&[_, source]| source.into()).collect(),
        sort: vec!["Name".into()],
        limit: Some((first + PAGE_ROWS + 1) as u64),
        ..AdsInquiry::default()
    };
    listing::slots(visit, inquiry, first).await
}

async fn changes(visit: &Visit, machine: &str) -> Shown {
    let period = PeriodQuestion {
        since: Some("30d".into()),
        time_zone: visit.link.owned("time_zone"),
        ..PeriodQuestion::default()
    };
    let question = ChangesQuestion {
        period,
        pools: visit.reach().pools,
        name: Some(machine.into()),
        ..ChangesQuestion::default()
    };
    let mut list = question.ask(&visit.site.desk).await?;
    list.changes.retain(|(_, change)| change.name.eq_ignore_ascii_case(machine));
    Ok(html! {
        (notices::of_pools("This list is", &list.pools))
        @if !list.changes.is_empty() { (super::changes::table(visit).plain(&list.changes)) }
        @else if is_complete(&list.pools) { p.quiet { "None were seen." } }
        @for note in as_notes(&list.notes) { p.quiet { (note) } }
    })
}

/// Several daemons of a host may have its name.
async fn whole_ad(visit: &Visit, name: &str) -> Shown {
    let inquiry =
        AdsInquiry { constraint: Some(format!("Name == {}", quoted(name))), limit: Some(8), ..AdsInquiry::default() };
    let (ads, pools) = listing::ads(visit, inquiry, 0).await?;
    let unanswered = pools.iter().find_map(|pool| pool.unanswered.as_ref());
    Ok(html! { section #ad {
        h2 { "The whole ad of " bdi { (name) } }
        @for ad in &ads { pre.scroll tabindex="0" { @for line in &ad.parts { (printable(&String::from_utf8_lossy(line))) "\n" } } }
        @if let Some(cause) = unanswered { p.note { "The pool did not give it: " (cause) "." } }
        @else if ads.is_empty() { p { "No ad has this name now." } }
    } })
}
