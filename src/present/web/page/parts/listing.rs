//! Slots as the rows of a table.

use maud::{Markup, html};
use serde_json::Value;

use super::table::{Column, Table};
use crate::base::units::{NO_FIGURE, memory};
use crate::classad::{Expr, Syntax};
use crate::present::web::page::Visit;
use crate::present::web::page::link::Link;
use crate::query::inquiry::{AdsInquiry, POOL_ATTRIBUTE, USE_ATTRIBUTE, ad_types};
use crate::query::{ListedAd, ListingPart, PoolStatus, QueryError};

pub const MACHINE: &str = "(Machine ?: splitSlotName(Name)[1])";
/// The column that says what a slot counts as.
pub const USE: &str = "Use";
const MAX_CELL_BYTES: usize = 200;
/// Each with what an ad lacks if it cannot say how much of that is free.
const RESOURCES: [(&str, &str); 3] =
    [("Cpus", "cpus_claimed"), ("Memory", "memory_claimed_mib"), ("GPUs", "gpus_claimed")];
/// Each with how many of its units make a MiB.
const SIZES: [(&str, u64); 6] = [
    ("Memory", 1),
    ("TotalMemory", 1),
    ("TotalSlotMemory", 1),
    ("Disk", 1024),
    ("TotalDisk", 1024),
    ("TotalSlotDisk", 1024),
];

pub struct Slot {
    pub pool: String,
    pub name: String,
    machine: String,
    pub usage: String,
    /// One for each column that was asked for.
    values: Vec<Value>,
}

impl Slot {
    fn is_uncounted(&self) -> bool {
        ["absent", "offline", "backfill slot"].contains(&&*self.usage)
    }
}

pub fn quoted(text: &str) -> String {
    String::from_utf8_lossy(&Expr::string(text).to_text(Syntax::Old)).into_owned()
}

/// What to ask a leaf for a column.
pub fn source_of(column: &str) -> String {
    match RESOURCES.iter().find(|(name, _)| name.eq_ignore_ascii_case(column)) {
        _ if column.eq_ignore_ascii_case(USE) => USE_ATTRIBUTE.into(),
        Some((name, lack)) => {
            format!(r#"stringListMember("{lack}", SupercollectorLacks ?: "") ? "unknown" : {name} ?: 0"#)
        }
        None => column.to_owned(),
    }
}

fn text(value: &Value) -> String {
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Null => NO_FIGURE.into(),
        other => other.to_string(),
    };
    if text.len() > MAX_CELL_BYTES { format!("{}…", &text[..text.floor_char_boundary(MAX_CELL_BYTES)]) } else { text }
}

/// The ads from the one numbered `first` on.
pub async fn ads(
    visit: &Visit,
    inquiry: AdsInquiry,
    first: usize,
) -> Result<(Vec<ListedAd>, Vec<PoolStatus>), QueryError> {
    let (mut parts, mut kept, mut skipped) = (visit.site.desk.ads(inquiry, &visit.reach()).await?.parts, Vec::new(), 0);
    while let Some(part) = parts.recv().await {
        match part {
            ListingPart::Ads(ads) => {
                let unwanted = ads.len().min(first - skipped);
                skipped += unwanted;
                kept.extend(ads.into_iter().skip(unwanted));
            }
            ListingPart::Pools(pools) => return Ok((kept, pools)),
        }
    }
    Err(QueryError::Busy)
}

/// `inquiry` has the columns as its attributes.
pub async fn slots(
    visit: &Visit,
    inquiry: AdsInquiry,
    first: usize,
) -> Result<(Vec<Slot>, Vec<PoolStatus>), QueryError> {
    let columns = ["Name", MACHINE, USE].into_iter().chain(inquiry.attributes.iter().map(String::as_str));
    let inquiry = AdsInquiry { types: ad_types(Vec::new()), attributes: columns.map(source_of).collect(), ..inquiry };
    let (ads, pools) = ads(visit, inquiry, first).await?;
    let slot = |ListedAd { pool, parts }| {
        let mut values = parts.iter().map(|part| crate::present::answers::ads::expr(part).to_json());
        let [name, machine, usage] =
            [(); 3].map(|()| values.next().as_ref().and_then(Value::as_str).unwrap_or_default().to_owned());
        Slot { pool, name, machine, usage, values: values.collect() }
    };
    Ok((ads.into_iter().map(slot).collect(), pools))
}

/// The amounts of a slot that adds no hardware stand in brackets.
fn cell(slot: &Slot, column: &str, value: &Value) -> Markup {
    let size = SIZES.iter().find(|(name, _)| name.eq_ignore_ascii_case(column)).zip(value.as_f64());
    let text = size.map_or_else(|| text(value), |((_, units), amount)| memory(amount as u64 / units));
    html! { @if slot.is_uncounted() && RESOURCES.iter().any(|(name, _)| name.eq_ignore_ascii_case(column)) { span.quiet { "(" (text) ")" } } @else { (text) } }
}

/// Each of the `columns` is a title, and what was asked for.
pub fn table<'a>(link: &'a Link, columns: &'a [[&str; 2]], slots: &[Slot]) -> Table<'a, Slot> {
    let pool = Column::markup("Pool", |slot: &Slot| html! { a href=(link.to_pool(&slot.pool)) { (slot.pool) } });
    let name = Column::markup("Name", |slot: &Slot| {
        html! { a href=(link.to_machine(&slot.pool, &slot.machine).with("slot", &slot.name)) { (text(&slot.name.as_str().into())) } }
    });
    let usage = Column::markup(USE, |slot: &Slot| html! { (slot.usage) });
    let own = columns.iter().enumerate().map(|(at, &[title, source])| {
        let value = move |slot: &Slot| slot.values.get(at).map(|value| cell(slot, source, value)).unwrap_or_default();
        let column = Column::markup(title, value).keyed(source);
        if slots.iter().any(|slot| slot.values.get(at).is_some_and(Value::is_number)) {
            column.classed("number")
        } else {
            column
        }
    });
    let pool = (!link.has("pool")).then(|| pool.keyed(POOL_ATTRIBUTE));
    Table::new(pool.into_iter().chain([name.keyed("Name"), usage.keyed(USE)]).chain(own))
}

pub fn legend(slots: &[Slot]) -> Markup {
    html! { p.quiet {
        "A partitionable slot shows what it has left. Slots that a pool does not forward are not here."
        @if slots.iter().any(|slot| slot.is_uncounted()) {
            " Amounts in brackets are in no total, since the slot is unavailable or shares the hardware of others."
        }
    } }
}
