//! The ads that match a constraint, in order, each put into words only when it is wanted.

use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;
use smallvec::SmallVec;

use super::constraint::Constraint;
use super::doubts::{self, Use};
use super::judge::Judge;
use super::{in_parts, machines, overlaps};
use crate::classad::{
    Expr, MAX_AD_BYTES, MAX_ATTRIBUTES, Name, Syntax, UnaryOp, Value, compare_ignoring_case, is_plain_literal, parse,
};
use crate::leaf::store::{AdKey, Record, Store};
use crate::query::inquiry::{AdsInquiry, Body, Item, LeftOut, SortKey, compile_all};

type Order = SmallVec<[SortKey; 1]>;

pub struct Matches {
    /// The last comes first.
    matches: Vec<(Order, Match)>,
    constraint: Option<Constraint>,
    attributes: Vec<Expr>,
    projection: Vec<Name>,
    judge: Judge,
    /// How many ads have gone, or stopped matching, since they were let go of.
    lost: u64,
}

enum Match {
    Held(Arc<Record>),
    Loose(AdKey),
}

/// Also returns the notes that come before the ads.
pub fn scan(
    store: &Store,
    inquiry: &AdsInquiry,
    left_out: &LeftOut,
    mut judge: Judge,
) -> Result<(Vec<Item>, Matches), String> {
    let mut constraint = Constraint::new(inquiry.constraint.as_ref())?;
    let attributes = compile_all("an attribute", &inquiry.attributes)?;
    let sort = compile_all("a sort key", &inquiry.sort)?;
    let mut view = store.view_of_types(&inquiry.types, constraint.as_ref().map(|own| &own.filter));
    overlaps::leave_out(store, &mut view, left_out, constraint.as_ref().map(|own| &own.expr), &judge);
    let limit = inquiry.limit.map_or(usize::MAX, |limit| limit.try_into().unwrap_or(usize::MAX));

    let new_best = || Best { limit, keys: &sort, kept: Vec::new(), is_cut: false, has_unsortable: false };
    let parts = in_parts(&view.machines, &mut judge, |part, judge| {
        let (mut best, mut constraint) = (new_best(), Constraint::new(inquiry.constraint.as_ref())?);
        let reads_ads = !sort.is_empty() || constraint.as_ref().is_some_and(|own| !own.is_of_profile);
        best.look_through(machines(part, |_| reads_ads).flatten(), &mut constraint, judge).map(|()| best)
    })?;
    let mut best = new_best();
    best.look_through(view.others.iter(), &mut constraint, &mut judge)?;
    for part in parts {
        best.has_unsortable |= part.has_unsortable;
        part.kept.into_iter().for_each(|candidate| best.offer(candidate));
    }
    let unsortable = best.has_unsortable;
    let matches = best.finish().into_iter().rev().map(|(order, record)| (order, Match::Held(record.clone()))).collect();

    let values_used = attributes.iter().chain(&sort).map(|expr| (expr, Use::Value));
    let used: Vec<_> = constraint.iter().map(|own| (&own.expr, Use::Constraint)).chain(values_used).collect();
    let mut notes = doubts::of_names(&used, &view, || store.view_of_types(&inquiry.types, None), &[]);
    notes.splice(..0, doubts::of_types(&inquiry.types, &view, store));
    let advice = "a sort key gave error, and those ads come last";
    notes.extend([judge.doubt(), judge.note(), unsortable.then(|| Item::note(advice))].into_iter().flatten());
    let projection = inquiry.projection.iter().take(MAX_ATTRIBUTES).map(Name::new).collect();
    Ok((notes, Matches { matches, constraint, attributes, projection, judge, lost: 0 }))
}

/// None for an error. A minus in front turns the order of text too.
fn sort_key(key: &Expr, record: &Record, judge: &mut Judge) -> Result<Option<SortKey>, String> {
    Ok(match (judge.value(key, record)?, key) {
        (Value::Error, Expr::Unary(UnaryOp::Minus, operand)) => {
            judge.value(operand, record)?.bytes().map(SortKey::text_downwards)
        }
        (Value::Error, _) => None,
        (value, _) => Some(SortKey::of(&value)),
    })
}

type Candidate<'a> = (Order, &'a Arc<Record>);

/// The first few of many, without sorting the rest.
struct Best<'a> {
    limit: usize,
    keys: &'a [Expr],
    kept: Vec<Candidate<'a>>,
    /// The one at `limit` is then known to be too late.
    is_cut: bool,
    has_unsortable: bool,
}

fn compare(a: &Candidate<'_>, b: &Candidate<'_>) -> std::cmp::Ordering {
    a.0.cmp(&b.0).then_with(|| a.1.key.cmp(&b.1.key))
}

impl<'a> Best<'a> {
    fn look_through(
        &mut self,
        records: impl Iterator<Item = &'a Arc<Record>>,
        constraint: &mut Option<Constraint>,
        judge: &mut Judge,
    ) -> Result<(), String> {
        for record in records {
            if judge.accepts(constraint, record)?
                && let Some(order) = self.order_of(record, judge)?
            {
                self.offer((order, record));
            }
        }
        Ok(())
    }

    /// None as soon as its first keys show that it comes too late.
    fn order_of(&mut self, record: &Record, judge: &mut Judge) -> Result<Option<Order>, String> {
        let mut order = Order::new();
        for key in self.keys {
            let key = sort_key(key, record, judge)?;
            self.has_unsortable |= key.is_none();
            order.push(key.unwrap_or(SortKey::Other));
            if self.is_cut && order[..] > self.kept[self.limit].0[..order.len()] {
                return Ok(None);
            }
        }
        Ok(Some(order))
    }

    fn offer(&mut self, candidate: Candidate<'a>) {
        if self.is_cut && compare(&candidate, &self.kept[self.limit]).is_gt() {
            return;
        }
        self.kept.push(candidate);
        if self.kept.len() > self.limit.saturating_mul(2).saturating_add(64) {
            self.kept.select_nth_unstable_by(self.limit, compare);
            self.kept.truncate(self.limit + 1);
            self.is_cut = true;
        }
    }

    fn finish(mut self) -> Vec<Candidate<'a>> {
        self.kept.sort_unstable_by(compare);
        self.kept.truncate(self.limit);
        self.kept
    }
}

impl Matches {
    pub fn next(&mut self, store: &Store) -> Result<Option<Item>, String> {
        while let Some((order, found)) = self.matches.pop() {
            let record = match found {
                Match::Held(record) => record,
                Match::Loose(key) => match store.get(&key) {
                    Some(record) if self.judge.accepts(&mut self.constraint, &record)? => record,
                    _ => {
                        self.lost += 1;
                        continue;
                    }
                },
            };
            let parts = match self.attributes.is_empty() {
                true => lines(&record, &self.projection),
                false => values(&self.attributes, &record, &mut self.judge)?,
            };
            return Ok(Some(Item { order: order.into_vec(), tie_break: record.key.to_bytes(), body: Body::Ad(parts) }));
        }
        Ok(self.judge.note().or_else(|| {
            let lost = Some(std::mem::take(&mut self.lost)).filter(|&lost| lost > 0)?;
            Some(Item::note(&format!("the listing was read slowly, and leaves out {lost} that had gone by their turn")))
        }))
    }

    pub fn loosen(&mut self) {
        for (_, found) in &mut self.matches {
            if let Match::Held(record) = found {
                *found = Match::Loose(record.key.clone());
            }
        }
    }
}

/// Sorted by name, as `condor_status -long` prints them.
fn lines(record: &Record, projection: &[Name]) -> Vec<Bytes> {
    let mut attributes: Vec<_> =
        if projection.is_empty() { record.ad.attributes().collect() } else { projected(record, projection) };
    attributes.sort_by(|(a, _), (b, _)| compare_ignoring_case(a, b));
    let parts: Vec<_> = attributes.iter().flat_map(|&(name, value)| [name, b" = ", value]).collect();
    let mut text = Bytes::from(parts.concat());
    parts.chunks(3).map(|line| text.split_to(line.iter().map(|part| part.len()).sum())).collect()
}

fn projected<'a>(record: &'a Record, projection: &[Name]) -> Vec<(&'a [u8], &'a [u8])> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let mut waiting: Vec<_> = projection.iter().filter_map(|name| record.ad.entry(name)).collect();
    while let Some((name, value)) = waiting.pop() {
        if seen.insert(name.as_ptr()) {
            found.push((name, value));
            let expr = (!is_plain_literal(value)).then(|| parse(value, Syntax::Old).ok()).flatten();
            waiting.extend(expr.iter().flat_map(Expr::references).filter_map(|name| record.ad.entry(name)));
        }
    }
    found
}

fn values(attributes: &[Expr], record: &Record, judge: &mut Judge) -> Result<Vec<Bytes>, String> {
    let mut size = 0;
    let text = |expr| {
        let text = judge.value(expr, record)?.to_expr().to_text(Syntax::Old);
        size += text.len();
        if size > MAX_AD_BYTES {
            return Err(format!("the values for one ad are over the limit of {} KiB", MAX_AD_BYTES >> 10));
        }
        Ok(text.into())
    };
    attributes.iter().map(text).collect()
}
