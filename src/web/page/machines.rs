//! The constraint box, and the slots that match it.

use maud::{Markup, html};

use super::link::Link;
use super::{Site, reach, table, trouble};
use crate::document;
use crate::query::inquiry::{AdsInquiry, ad_types};
use crate::query::{ListingPart, QueryError};
use crate::words::caveats;

const SHOWN: usize = 200;
const MAX_CELL_BYTES: usize = 200;
const ATTRIBUTES: [&str; 7] = ["Name", "OpSys", "State", "Activity", "Cpus", "Memory", "GPUs"];

pub async fn section(site: &Site, link: &Link) -> Markup {
    let found = match &link.constraint {
        Some(constraint) => matches(site, link, constraint).await.unwrap_or_else(|error| trouble(&error)),
        None => Markup::default(),
    };
    html! {
        section #machines {
            h2 { "Machines" }
            form action="./#machines" {
                @for (name, value) in link.place() { input type="hidden" name=(name) value=(value); }
                input name="constraint" value=[&link.constraint] aria-label="A ClassAd constraint" spellcheck="false"
                    autocapitalize="off" placeholder="Memory >= 8192 && State == \"Unclaimed\"";
                button { "List" }
            }
            (found)
        }
    }
}

async fn matches(site: &Site, link: &Link, constraint: &str) -> Result<Markup, QueryError> {
    let inquiry = AdsInquiry {
        types: ad_types(Vec::new()),
        constraint: Some(constraint.to_owned()).filter(|text| !text.trim().is_empty()),
        attributes: ATTRIBUTES.map(String::from).into(),
        limit: Some(SHOWN as u64 + 1),
        ..AdsInquiry::default()
    };
    let cell = |value: &bytes::Bytes| {
        let text = match document::expr(value).to_json() {
            serde_json::Value::String(text) => text,
            serde_json::Value::Null => String::new(),
            other => other.to_string(),
        };
        text[..text.floor_char_boundary(MAX_CELL_BYTES)].to_owned()
    };
    let (mut parts, mut rows, mut pools) =
        (site.desk.ads(inquiry, &reach(link)).await?, Vec::<Vec<_>>::new(), Vec::new());
    while let Some(part) = parts.recv().await {
        match part {
            ListingPart::Ads(ads) => rows
                .extend(ads.iter().map(|ad| [ad.pool.clone()].into_iter().chain(ad.parts.iter().map(cell)).collect())),
            ListingPart::Pools(all) => pools = all,
        }
    }
    let (header, found) = ([&["Pool"][..], &ATTRIBUTES].concat(), rows.len());
    Ok(html! {
        @for problem in caveats::problems(pools.iter().filter(|pool| pool.unanswered.is_some() || !pool.notes.is_empty())) { p.note { (problem) } }
        @if found == 0 { p.quiet { "No slot matches." } } @else { (table(&header, 5, rows.into_iter().take(SHOWN))) }
        @if found > SHOWN { p.quiet { "These are the first " (SHOWN) " slots. " code { "supercollector status" } " lists all." } }
    })
}
