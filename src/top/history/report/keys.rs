//! What the rows of a report are split by.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rusqlite::Connection;

use crate::base::spelling::suggestion;
use crate::model::cause::Cause;
use crate::model::journal::Book;
use crate::model::summary::{BUILT_IN_LABELS, Homes, Links, OTHER, OUTSIDE, Relation, Tags, facet};
use crate::query::recharge::{NameMap, Rates};
use crate::query::{MAX_KEYS, Only, QueryError, summaries};
use crate::top::books::Heading;
use crate::top::history::{Present, headings};

pub struct Keys {
    pub book: Book,
    /// The names of tags.
    pub names: Vec<String>,
    /// Where the pool stands among the keys, if it is one.
    pub pool_at: Option<usize>,
    /// Its columns are keys too.
    map: Option<Arc<NameMap>>,
    pub rates: Rates,
    pub only: Option<Only>,
}

/// The row in which each heading counts.
#[derive(Default)]
pub struct Filing {
    /// By the id of a heading.
    pub places: Vec<Option<Filed>>,
    pub values: Vec<Tags>,
    pub links: IndexSet<Links>,
    pub models: IndexSet<String>,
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
    /// The same among the models.
    pub model: Option<u32>,
}

/// In lower case.
pub fn checked_keys(by: &[String]) -> Result<Vec<String>, QueryError> {
    let names: Vec<_> = by.iter().map(|key| key.to_lowercase()).collect();
    if names.len() > MAX_KEYS {
        return Err(QueryError::BadQuestion(format!("there can be at most {MAX_KEYS} keys")));
    }
    let repeat = crate::base::first_repeat(&names);
    repeat.map_or(Ok(names), |repeat| Err(QueryError::BadQuestion(format!("{:?} is named twice", by[repeat]))))
}

impl Keys {
    pub fn new(
        database: &Connection,
        by: &[String],
        map: Option<Arc<NameMap>>,
        present: &Present<'_>,
    ) -> Result<Self, QueryError> {
        let (all, bad) = (checked_keys(by)?, |text| Err(QueryError::BadQuestion(text)));
        let mut names = all.clone();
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
        let built_in = || facet::OF_CLAIMS.into_iter().chain([facet::CAUSE, facet::GPU_MODEL]);
        let is_taken = |key: &str| key == "pool" || labels.contains(key) || built_in().any(|own| own == key);
        map.as_ref().map(|map| map.check_use(&all, is_taken)).transpose().map_err(QueryError::BadQuestion)?;
        let facets = || built_in().chain(map.iter().flat_map(|map| &map.columns).map(String::as_str));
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
        let book = match [facet::CAUSE, facet::GPU_MODEL].map(|name| of_holders.iter().any(|own| *own == name)) {
            [true, true] => return bad("waiting jobs have no gpu_model; leave out that or cause".into()),
            [true, _] => Book::Waiting,
            [_, true] => Book::GpuUse,
            _ if of_holders.is_empty() => Book::Machines,
            _ => Book::Holders,
        };
        Ok(Self { book, names, pool_at, map, rates: Rates::default(), only: None })
    }

    pub fn priced(self, rates: Rates) -> Result<Self, QueryError> {
        let cause = match self.book {
            Book::Waiting if !rates.is_empty() => "waiting has no cost; leave out cause or the rates",
            Book::GpuUse if rates.has_cores() || rates.has_memory() => {
                "cores and memory are not kept by gpu_model; leave out that key, or give only rates of GPUs"
            }
            _ if rates.has_models() && !self.suit(Book::GpuUse) => {
                "the models of GPUs are kept by user, group and the like, and not by the labels of machines"
            }
            _ => return Ok(Self { rates, ..self }),
        };
        Err(QueryError::BadQuestion(cause.into()))
    }

    /// Whether the subjects of `book` can be split by them.
    pub fn suit(&self, book: Book) -> bool {
        let is_of_quota = |name: &String| [facet::GROUP, facet::ACCOUNT].contains(&name.as_str());
        match book {
            Book::Finished => false,
            _ if self.names.is_empty() => true,
            Book::Machines | Book::Holders => self.book == book,
            Book::Gpus => self.book == Book::Machines,
            Book::Waiting => matches!(self.book, Book::Holders | Book::Waiting),
            Book::Quotas => self.book == Book::Holders && self.names.iter().all(is_of_quota),
            Book::Busy => self.book == Book::Holders,
            Book::GpuUse => matches!(self.book, Book::Holders | Book::GpuUse),
        }
    }

    /// No peak is kept of such a key.
    pub fn has_map(&self) -> bool {
        self.map.is_some()
    }
}

impl Filing {
    /// Headings of different `books` that have the same values share a place.
    pub fn new(
        database: &Connection,
        books: &[Book],
        keys: Option<&Keys>,
        present: &Present<'_>,
    ) -> rusqlite::Result<Self> {
        let (names, map) = keys.map_or((&[][..], None), |keys| (&keys.names, keys.map.as_deref()));
        let names_users = names.iter().any(|name| name == facet::USER) || map.is_some_and(|map| map.key == facet::USER);
        let homes = Homes::new(summaries(present.pools));
        let mut filing = Self::default();
        let mut known = HashMap::<Tags, u32, RandomState>::default();
        let mut file = |id: i64, Heading { book, is_peak, tags }| {
            if (is_peak || book == Book::Quotas) && names.iter().any(|name| tags.get(name).is_none()) {
                return;
            }
            let value = |name| match tags.value(name) {
                _ if let Some((map, column)) = map.zip(map.and_then(|map| map.column(name))) => {
                    map.value(&tags, column)
                }
                // Its pool may have joined since.
                OUTSIDE if book.is_by_holder() && name == facet::HOME => {
                    tags.get(facet::SCHEDD).and_then(|schedd| homes.of_schedd(schedd)).unwrap_or(OUTSIDE)
                }
                value => Only::narrow(keys.and_then(|keys| keys.only.as_ref()), name, value),
            };
            let place =
                *known.entry(Tags::new(names.iter().map(|name| (&**name, value(name))))).or_insert_with_key(|own| {
                    filing.values.push(own.clone());
                    filing.values.len() as u32 - 1
                });
            let is_other = |name| tags.get(name) == Some(OTHER);
            let is_split = names_users || (is_other(facet::GROUP) && !names.is_empty());
            let is_folded = book == Book::Holders && !is_peak && is_other(facet::USER) && is_split;
            let links = Some(Links::in_tags(&tags)).filter(|links| !links.is_empty());
            let links = links.map(|links| filing.links.insert_full(links).0 as u32);
            let is_held = tags.get(facet::CAUSE) == Some(Cause::Held.as_str());
            let model = tags.get(facet::GPU_MODEL).filter(|_| book == Book::GpuUse);
            let model = model.map(|name| filing.models.insert_full(name.to_owned()).0 as u32);
            headings::file(&mut filing.places, id, Filed { place, is_peak, is_folded, links, is_held, model });
        };
        books.iter().try_for_each(|&book| headings::visit(database, book, &mut file))?;
        Ok(filing)
    }
}
