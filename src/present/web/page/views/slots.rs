//! The slots that match a constraint.

use maud::{Markup, html};

use crate::base::units::{count, memory, or_unknown, things};
use crate::model::summary::{Figure, SlotCounts};
use crate::present::web::page::link::{Link, View};
use crate::present::web::page::parts::form::{Field, form};
use crate::present::web::page::parts::table::{PAGE_ROWS, page_of, pager};
use crate::present::web::page::parts::{cores, listing, notices};
use crate::present::web::page::{Shown, Visit};
use crate::present::words::known;
use crate::query::inquiry::{AdsInquiry, compile_all};
use crate::query::{FigureValues, QueryError, Totals, TotalsQuestion, split_attributes};

const ANCHOR: &str = "machines";
const USUAL_COLUMNS: &str = "Cpus, Memory, GPUs, OpSys, Activity";
const MAX_COLUMNS: usize = 20;
/// Each page makes the leaves send all that come before it.
const MAX_PAGES: usize = 200;

fn constraint(link: &Link) -> Field {
    Field::text(link, "constraint", "Slots where", "Memory >= 8192 && SupercollectorUse == \"free\"")
}

/// For other views.
pub fn way_in(link: &Link) -> Markup {
    html! { section id=(ANCHOR) { h2 { "Slots" } (form(&link.to(View::Slots), "", &[constraint(link)], "List")) } }
}

pub async fn show(visit: &Visit) -> Shown {
    let (link, found) = (&visit.link, list(visit).await.unwrap_or_else(|error| notices::trouble(&error)));
    let fields =
        [constraint(link), Field::text(link, "columns", "Columns, as attributes or expressions", USUAL_COLUMNS)];
    Ok(html! { section id=(ANCHOR) { h2 { "Slots" } (form(link, "", &fields, "List")) (found) } })
}

async fn list(visit: &Visit) -> Shown {
    let (link, page) = (&visit.link, page_of(&visit.link));
    let columns = split_attributes(&[link.get("columns").unwrap_or(USUAL_COLUMNS).to_owned()]);
    if columns.len() > MAX_COLUMNS || page >= MAX_PAGES {
        let limits = format!(
            "the page has at most {MAX_COLUMNS} columns and {MAX_PAGES} pages; `supercollector status` has no such limits"
        );
        return Err(QueryError::BadQuestion(limits));
    }
    compile_all("a column", &columns).map_err(QueryError::BadQuestion)?;
    let sort = link.get("sort").unwrap_or("Name");
    let (sign, key) = sort.strip_prefix('-').map_or(("", sort), |key| ("-", key));
    let keys = match key {
        listing::USE => vec![listing::source_of(key)],
        // A machine's slots stay together.
        "Name" => [listing::MACHINE, "Name"].map(String::from).into(),
        _ => vec![key.to_owned()],
    };
    let inquiry = AdsInquiry {
        constraint: link.owned("constraint"),
        attributes: columns.clone(),
        sort: keys.iter().map(|key| format!("{sign}({key})")).collect(),
        limit: Some(((page + 1) * PAGE_ROWS + 1) as u64),
        ..AdsInquiry::default()
    };
    let (mut slots, pools) = listing::slots(visit, inquiry, page * PAGE_ROWS).await?;
    let constraint = Some(link.get("constraint").unwrap_or("true").to_owned());
    let totals = visit
        .site
        .desk
        .totals(&TotalsQuestion { constraint, reach: visit.reach(), ..TotalsQuestion::default() })
        .await?;
    let (has_more, all_answered) = (slots.len() > PAGE_ROWS, pools.iter().all(|pool| pool.unanswered.is_none()));
    slots.truncate(PAGE_ROWS);
    let unlisted = if all_answered { unlisted(visit, &totals.total).await? } else { None };
    let columns: Vec<_> = columns.iter().map(|column| [column.as_str(); 2]).collect();
    Ok(html! {
        (notices::of_pools("This list is", &pools))
        @if let Some(cpus) = unlisted { p.note {
            "Cores in use in dynamic slots that their pools do not forward: " (count(cpus)) ". They are among those cut from "
            a href=(link.to_slots("NumDynamicSlots > 0")) { "these partitionable slots" } "."
        } }
        @if !slots.is_empty() {
            (total(&totals))
            (listing::table(link, &columns, &slots).sorted_by(link, ANCHOR, sort, &slots))
            (pager(link, ANCHOR, page, slots.len(), has_more, None))
            (listing::legend(&slots))
        } @else if page > 0 {
            p { "There are not so many slots. " a href=(link.without(&["page"])) { "Go to the first" } }
        } @else if all_answered && !pools.is_empty() {
            p { "No slot matches." }
        } @else if pools.iter().any(|pool| pool.unanswered.is_none()) {
            p { "The pools that answered have no such slot." }
        }
        (notices::asked_at(visit))
    })
}

/// The cores that the overview counts as in use, and that its list of them lacks.
async fn unlisted(visit: &Visit, listed: &FigureValues) -> Result<Option<u64>, QueryError> {
    if visit.link.owned("constraint") != Some(cores::constraint("in use")) {
        return Ok(None);
    }
    let all =
        visit.site.desk.totals(&TotalsQuestion { reach: visit.reach(), ..TotalsQuestion::default() }).await?.total;
    let [all, listed] = [&all, listed].map(|own| own.get(Figure::CPUS_CLAIMED).unwrap_or_default());
    // The two are of different moments, so a small difference means nothing.
    Ok(Some(all.saturating_sub(listed)).filter(|&cpus| cpus > all / 20))
}

/// Slots that add no hardware have sentences of their own, since their cores are in no total.
fn total(Totals { total, pools, .. }: &Totals) -> Markup {
    let number = |figure| or_unknown(known(total, figure, pools), count);
    let SlotCounts { unavailable, backfill_claimed, unmeasured, .. } = total.figures.unwrap_or_default();
    html! { p #total {
        @if total.get(Figure::SLOTS) == Some(0) {
            @if unavailable.slots == 0 { "These slots share the hardware of others, so their cores are in no total. " }
        } @else {
            @if let Some((slots, machines)) = total.get(Figure::SLOTS).zip(total.get(Figure::Machines)) {
                strong { (things(slots, "slot")) } " on " (things(machines, "machine")) ". "
            }
            "Cores: " (number(Figure::CPUS)) ", with " (number(Figure::CPUS_CLAIMED)) " in use and " (number(Figure::CPUS_FREE)) " free"
            @if unmeasured.cpus > 0 { "; the use of " (count(unmeasured.cpus)) " is unknown" } ". "
            "Memory: " (or_unknown(known(total, Figure::MEMORY, pools), memory)) ". GPUs: " (number(Figure::GPUS)) ". "
        }
        @if unavailable.slots > 0 {
            strong { (things(unavailable.slots, "unavailable slot")) }
            @if unavailable.cpus > 0 { ", with " (things(unavailable.cpus, "known core")) } ", in no total. "
        }
        @if backfill_claimed.cpus > 0 { "Backfill jobs use " (things(backfill_claimed.cpus, "core")) "." }
    } }
}
