//! Totals of the ads that match a constraint. Each slot counts for what its own ad says it holds.

use std::collections::HashMap;
use std::sync::Arc;

use super::constraint::Constraint;
use super::doubts::{self, Use};
use super::judge::Judge;
use super::rows::{Key, PARTITION, Splitter};
use super::{in_parts, machines, overlaps};
use crate::classad::{Expr, Name};
use crate::leaf::store::counting::{Attribution, count_alone};
use crate::leaf::store::view::View;
use crate::leaf::store::{AdKind, Record, Store};
use crate::model::summary::{OTHER, Outcome, SlotCounts, Sums, UNKNOWN, facet, schedd_name};
use crate::query::inquiry::{Body, Item, LeftOut, TotalsInquiry, ad_types, are_slots, compile_all};

const MAX_ROWS: usize = 20_000;
const LACKS_DYNAMIC_ADS: &str =
    "the leaf lacks the ads of many dynamic slots, so they are left out here; totals without a constraint have them";

#[derive(Default)]
struct Row {
    figures: SlotCounts,
    sums: Sums,
    /// The number of the machine last counted, and whether as available.
    last_machine: Option<(usize, bool)>,
}

impl Row {
    /// A machine counts once, as available if any matching slot is.
    fn count_machine(&mut self, number: usize, available: bool) {
        match self.last_machine {
            Some((last, was_available)) if last == number && (was_available || !available) => return,
            Some((last, _)) if last == number => self.figures.machines_unavailable -= 1,
            _ => {}
        }
        *(if available { &mut self.figures.machines } else { &mut self.figures.machines_unavailable }) += 1;
        self.last_machine = Some((number, available));
    }

    fn join(&mut self, other: &Self) {
        self.figures += other.figures;
        self.sums.add(other.sums.ads, &other.sums.outcomes);
    }
}

/// Of some of the ads.
#[derive(Default)]
struct Table {
    total: Row,
    rows: HashMap<Vec<String>, Row>,
    rows_overlap: bool,
    /// How many matching ads are left out of the sums for being absent.
    absent: u64,
}

impl Table {
    fn row(&mut self, mut values: Vec<String>) -> &mut Row {
        if self.rows.len() >= MAX_ROWS && !self.rows.contains_key(&values) {
            values.fill(OTHER.into());
        }
        self.rows.entry(values).or_default()
    }

    fn joined(mut self, other: Self) -> Self {
        self.total.join(&other.total);
        self.rows_overlap |= other.rows_overlap;
        self.absent += other.absent;
        other.rows.into_iter().for_each(|(values, row)| self.row(values).join(&row));
        self
    }
}

struct Counter<'a> {
    inquiry: &'a TotalsInquiry,
    splitter: Splitter<'a>,
    summed: Vec<Expr>,
    /// A collector shows absent ads only to those who ask about them.
    sums_absent_ads: bool,
}

impl Counter<'_> {
    /// Each of the `groups` is a machine's slots, or ads that are no slots.
    fn count<'r>(&self, groups: impl Iterator<Item = &'r [Arc<Record>]>, judge: &mut Judge) -> Result<Table, String> {
        let (mut table, mut constraint) = (Table::default(), Constraint::new(self.inquiry.constraint.as_ref())?);
        let mut outcomes = vec![Outcome::default(); self.summed.len()];
        for (number, group) in groups.enumerate() {
            for record in group {
                if !judge.accepts(&mut constraint, record)? {
                    continue;
                }
                let is_summed = self.inquiry.sums.is_some() && (self.sums_absent_ads || !record.is_absent());
                for (outcome, expr) in outcomes.iter_mut().zip(&self.summed).filter(|_| is_summed) {
                    *outcome = Outcome::of(judge.value(expr, record)?.number());
                }
                table.absent += u64::from(self.inquiry.sums.is_some() && !is_summed);
                let count = |row: &mut Row| {
                    if let Some(slot) = record.facts.slot() {
                        count_alone(&mut row.figures, slot, slot.holds);
                        row.count_machine(number, !slot.standing.unavailable);
                    }
                    if is_summed {
                        row.sums.add(1, &outcomes);
                    }
                };
                count(&mut table.total);
                if !self.splitter.keys.is_empty() {
                    let rows = self.splitter.rows_of(record, group, judge)?;
                    table.rows_overlap |= rows.len() > 1;
                    rows.into_iter().for_each(|values| count(table.row(values)));
                }
            }
        }
        Ok(table)
    }

    /// What it does with each expression but the constraint.
    fn uses(&self) -> impl Iterator<Item = (&Expr, Use)> {
        let keys = self.splitter.keys.iter();
        let splits =
            keys.filter_map(
                |key| if let Key::Value(expr) | Key::User(expr) = key { Some((expr, Use::Split)) } else { None },
            );
        splits.chain(self.summed.iter().map(|expr| (expr, Use::Constraint)))
    }
}

pub fn scan(
    store: &Store,
    inquiry: &TotalsInquiry,
    left_out: &LeftOut,
    judge: &mut Judge,
) -> Result<Vec<Item>, String> {
    let (constraint, label_names) = (Constraint::new(inquiry.constraint.as_ref())?, store.labeller.names());
    let keys: Vec<_> = inquiry.by.iter().map(|split| Key::new(split, &label_names)).collect::<Result<_, _>>()?;
    let mut words = String::new();
    let claimants = keys.iter().any(|key| matches!(key, Key::Holder(_))).then(|| store.census.claimants(&mut words));
    let attribution = claimants.as_ref().map(|claimants| {
        let jobs = store.census.tally.lock().jobs.clone();
        Attribution::new(&jobs, claimants)
    });
    let counter = Counter {
        inquiry,
        splitter: Splitter { keys, attribution },
        summed: compile_all("a sum or maximum", inquiry.summed_expressions())?,
        sums_absent_ads: constraint.iter().flat_map(|own| own.expr.references()).any(|name| name.matches("Absent")),
    };
    let types = inquiry.sums.as_ref().map_or_else(|| ad_types(Vec::new()), |sums| sums.types.clone());
    let mut view = store.view_of_types(&types, constraint.as_ref().map(|own| &own.filter));
    let mut items = inquiry.sums.iter().flat_map(|_| doubts::of_types(&types, &view, store)).collect::<Vec<_>>();
    overlaps::leave_out(store, &mut view, left_out, constraint.as_ref().map(|own| &own.expr), judge);
    let has_visitors = inquiry.sums.as_ref().is_some_and(|sums| leave_out_visitors(&mut view, &sums.visitors));
    judge.repeats = inquiry.sums.as_ref().map(|sums| sums.repeats.clone()).unwrap_or_default();
    let has_repeats = view.others.iter().any(|record| judge.is_repeat(record));

    let reads_ads = counter.uses().next().is_some() || constraint.as_ref().is_some_and(|own| !own.is_of_profile);
    let parts = in_parts(&view.machines, judge, |part, judge| counter.count(machines(part, |_| reads_ads), judge))?;
    let of_others = counter.count([&view.others[..]].into_iter(), judge)?;
    let Table { total, rows, rows_overlap, absent } =
        parts.into_iter().rev().fold(of_others, |all, own| own.joined(all));

    let partitions = Expr::Attribute(Name::new("Partitions"));
    let lacks_partitions = counter.splitter.keys.iter().any(|key| matches!(key, Key::Partition(_)))
        && rows.keys().flatten().any(|value| value == UNKNOWN)
        && !view.records().any(|record| record.ad.entry(&Name::new(PARTITION)).is_some());
    let mut used: Vec<_> = constraint.iter().map(|own| (&own.expr, Use::Constraint)).chain(counter.uses()).collect();
    used.extend(lacks_partitions.then_some((&partitions, Use::Constraint)));
    let words: Vec<_> =
        ["pool", PARTITION].into_iter().chain(facet::ALL).chain(label_names.iter().map(String::as_str)).collect();
    items.extend(doubts::of_names(&used, &view, || store.view_of_types(&types, None), &words));
    items.extend(judge.doubt());
    items.extend(
        doubts::of_wrong_type(&counter.summed, &view, store).filter(|_| are_slots(&types) && !view.is_narrowed),
    );
    let notes = [
        rows_overlap.then_some("a node counts in each of its partitions, so the rows add up to more than the total"),
        (absent > 0).then_some("absent ads are in no sum, unless the constraint mentions Absent"),
        has_visitors.then_some("schedds that flock here count only in their home"),
        has_repeats.then_some("the idle and held jobs of schedds that flock here are summed only in their home"),
        (are_slots(&types) && store.census.tally.lock().lacks_dynamic_ads()).then_some(LACKS_DYNAMIC_ADS),
    ];
    items.extend(notes.into_iter().flatten().map(Item::note));
    for (values, Row { figures, sums, .. }) in rows.into_iter().chain([(Vec::new(), total)]) {
        let figures = are_slots(&types).then(|| Body::Row(values.clone(), Box::new(figures)));
        let sums = (inquiry.sums.is_some() && (sums.ads > 0 || values.is_empty())).then_some(Body::Sums(values, sums));
        items.extend(figures.into_iter().chain(sums).map(Item::unordered));
    }
    Ok(items)
}

/// Returns whether there were any.
fn leave_out_visitors(view: &mut View, visitors: &[String]) -> bool {
    let is_visitor = |record: &mut Arc<Record>| {
        record.key.kind() == AdKind::Scheduler && visitors.contains(&schedd_name(record.key.name()))
    };
    let has_visitors = view.others.extract_if(.., is_visitor).count() > 0;
    view.is_narrowed |= has_visitors;
    has_visitors
}
