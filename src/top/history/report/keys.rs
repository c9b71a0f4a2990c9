//! What the rows of a report are split by.

use std::collections::{BTreeSet, HashMap};

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rusqlite::Connection;

use crate::base::spelling::suggestion;
use crate::model::cause::Cause;
use crate::model::journal::Book;
use crate::model::summary::{BUILT_IN_LABELS, Homes, Links, OTHER, OUTSIDE, Relation, Tags, facet};
use crate::query::{MAX_KEYS, QueryError, summaries};
use crate::top::books::Heading;
use crate::top::history::{Present, headings};

pub struct Keys {
    pub book: Book,
    /// The names of tags.
    pub names: Vec<String>,
    /// Where the pool stands among the keys, if it is one.
    pub pool_at: Option<usize>,
}

/// The row in which each heading counts.
#[derive(Default)]
pub struct Filing {
    /// By the id of a heading.
    pub places: Vec<Option<Filed>>,
    pub values: Vec<Tags>,
    pub links: IndexSet<Links>,
}

#[derive(Clone, Copy)]
pub struct Filed {
    /// In the values of its [`Filing`].
    pub place: u32,
    /// It has only a peak.
    pub is_peak: bool,
    /// It stands for holders that were too many to name, and the keys would have told them apart.
    pub is_folded: bool,
    /// It is of held jobs.
    pub is_held: bool,
    /// Its place among the links of its [`Filing`], if it has any.
    pub links: Option<u32>,
}

impl Keys {
    pub fn new(database: &Connection, by: &[String], present: &Present<'_>) -> Result<Self, QueryError> {
        let mut names: Vec<_> = by.iter().map(|key| key.to_lowercase()).collect();
        let bad = |text| Err(QueryError::BadQuestion(text));
        if names.len() > MAX_KEYS {
            return bad(format!("there can be at most {MAX_KEYS} keys"));
        } else if let Some(repeat) = crate::base::first_repeat(&names) {
            return bad(format!("{:?} is named twice", by[repeat]));
        }
        let pool_at = names.iter().position(|name| name == "pool");
        names.retain(|name| name != "pool");

        let current = summaries(present.pools).flat_map(|(_, summary)| &summary.label_names).map(String::as_str);
        let mut labels: BTreeSet<_> = current.chain(BUILT_IN_LABELS).map(String::from).collect();
        headings::visit(database, Book::Machines, |_, heading| {
            labels.extend(
                heading.tags.iter().filter(|(name, _)| Relation::of_tag(name).is_none()).map(|(name, _)| name.into()),
            )
        })?;
        let (of_machines, of_holders): (Vec<_>, Vec<_>) = names.iter().partition(|name| labels.contains(*name));
        let facets = || facet::OF_CLAIMS.into_iter().chain([facet::CAUSE]);
        let known = || ["pool"].into_iter().chain(facets()).chain(labels.iter().map(String::as_str));
        if let Some(name) = of_holders.iter().find(|name| facets().all(|own| own != name.as_str())) {
            let all = known().collect::<Vec<_>>().join(", ");
            let advice = suggestion(name, known());
            return bad(format!("hours are kept by {all}, and not by {name}{advice}"));
        } else if let Some((label, holder)) = of_machines.first().zip(of_holders.first()) {
            return bad(format!(
                "hours by {label} are kept apart from those by {holder}; combine either only with pool"
            ));
        }
        let book = match of_holders.iter().any(|name| *name == facet::CAUSE) {
            true => Book::Waiting,
            false if of_holders.is_empty() => Book::Machines,
            false => Book::Holders,
        };
        Ok(Self { book, names, pool_at })
    }

    /// Whether the subjects of `book` can be split by them.
    pub fn suit(&self, book: Book) -> bool {
        let is_of_quota = |name: &String| [facet::GROUP, facet::ACCOUNT].contains(&name.as_str());
        match book {
            _ if self.names.is_empty() => true,
            Book::Machines | Book::Holders => self.book == book,
            Book::Waiting => self.book.is_by_holder(),
            Book::Quotas => self.book == Book::Holders && self.names.iter().all(is_of_quota),
        }
    }
}

impl Filing {
    /// Headings of different `books` that have the same values share a place.
    pub fn new(
        database: &Connection,
        books: &[Book],
        names: &[String],
        present: &Present<'_>,
    ) -> rusqlite::Result<Self> {
        let homes = Homes::new(summaries(present.pools));
        let mut filing = Self::default();
        let mut known = HashMap::<Tags, u32, RandomState>::default();
        let mut file = |id: i64, Heading { book, is_peak, tags }| {
            if (is_peak || book == Book::Quotas) && names.iter().any(|name| tags.get(name).is_none()) {
                return;
            }
            let value = |name| match tags.value(name) {
                // Its pool may have joined since.
                OUTSIDE if book.is_by_holder() && name == facet::HOME => {
                    tags.get(facet::SCHEDD).and_then(|schedd| homes.of_schedd(schedd)).unwrap_or(OUTSIDE)
                }
                value => value,
            };
            let place =
                *known.entry(Tags::new(names.iter().map(|name| (&**name, value(name))))).or_insert_with_key(|own| {
                    filing.values.push(own.clone());
                    filing.values.len() as u32 - 1
                });
            // Ids are given out in order, so a very large one is from a damaged file.
            if let Some(id) = usize::try_from(id).ok().filter(|&id| id < 1 << 22) {
                filing.places.resize(filing.places.len().max(id + 1), None);
                let is_other = |name| tags.get(name) == Some(OTHER);
                let is_split =
                    names.iter().any(|name| name == facet::USER) || (is_other(facet::GROUP) && !names.is_empty());
                let is_folded = book == Book::Holders && !is_peak && is_other(facet::USER) && is_split;
                let links = Some(Links::in_tags(&tags)).filter(|links| !links.is_empty());
                let links = links.map(|links| filing.links.insert_full(links).0 as u32);
                let is_held = tags.get(facet::CAUSE) == Some(Cause::Held.as_str());
                filing.places[id] = Some(Filed { place, is_peak, is_folded, links, is_held });
            }
        };
        books.iter().try_for_each(|&book| headings::visit(database, book, &mut file))?;
        Ok(filing)
    }
}
