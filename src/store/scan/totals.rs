//! Totals of the slots that match a constraint. Each counts for what its own ad says it holds.

use std::collections::{BTreeSet, HashMap};

use super::doubts::{self, Use};
use super::judge::{Constraint, Judge};
use super::{in_parts, machines};
use crate::classad::{Expr, Name, Value};
use crate::query::inquiry::{Body, Item, Split};
use crate::store::census::Slots;
use crate::store::counting::{count_alone, labels_within, value_label};
use crate::store::view::Wanted;
use crate::store::{Record, Store};
use crate::summary::{Figures, OTHER, UNKNOWN, facet, label_value};

const MAX_ROWS: usize = 20_000;
const PARTITION: &str = "partition";
/// A node in more is counted in only so many.
const MAX_PARTITIONS: usize = 256;

enum Key {
    /// Its place among this leaf's labels, if it has it.
    Label(Option<usize>),
    Value(Expr),
    /// A node counts in each of its `Partitions`, unless its ad has an attribute of this very name.
    Partition(Expr),
}

#[derive(Default)]
struct Sum {
    figures: Figures,
    /// The number of the machine last counted, and whether as available.
    last_machine: Option<(usize, bool)>,
}

impl Sum {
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
}

/// The sums over some of the machines.
#[derive(Default)]
struct Sums {
    total: Sum,
    rows: HashMap<Vec<String>, Sum>,
    rows_overlap: bool,
}

impl Sums {
    fn of(part: &[Slots], source: Option<&String>, keys: &[Key], judge: &mut Judge) -> Result<Self, String> {
        let (mut sums, mut constraint) = (Self::default(), Constraint::new(source)?);
        for (number, machine) in machines(part).enumerate() {
            for record in machine {
                if !judge.accepts(&mut constraint, record)? {
                    continue;
                }
                let Some(slot) = record.facts.slot() else { continue };
                let count = |sum: &mut Sum| {
                    count_alone(&mut sum.figures, slot, slot.holds);
                    sum.count_machine(number, !slot.standing.unavailable);
                };
                count(&mut sums.total);
                if keys.is_empty() {
                    continue;
                }
                let own_rows = rows_of(record, keys, || &labels_within(machine, record, slot)[..], judge)?;
                sums.rows_overlap |= own_rows.len() > 1;
                own_rows.into_iter().for_each(|values| count(sums.row(values)));
            }
        }
        Ok(sums)
    }

    fn row(&mut self, mut values: Vec<String>) -> &mut Sum {
        if self.rows.len() >= MAX_ROWS && !self.rows.contains_key(&values) {
            values.fill(OTHER.into());
        }
        self.rows.entry(values).or_default()
    }

    fn joined(mut self, other: Self) -> Self {
        self.total.figures += other.total.figures;
        self.rows_overlap |= other.rows_overlap;
        for (values, sum) in other.rows {
            self.row(values).figures += sum.figures;
        }
        self
    }
}

pub fn scan(store: &Store, source: Option<&String>, by: &[Split], judge: &mut Judge) -> Result<Vec<Item>, String> {
    let constraint = Constraint::new(source)?;
    let label_names = store.labeller.names();
    let key = |split: &Split| match split {
        Split::Label(name) => Ok(Key::Label(label_names.iter().position(|known| known == name))),
        Split::Expression(source) if source.eq_ignore_ascii_case(PARTITION) => {
            crate::classad::compile(&format!("{PARTITION} ?: Partitions")).map(Key::Partition)
        }
        Split::Expression(source) => crate::classad::compile(source).map(Key::Value),
    };
    let keys: Vec<_> = by.iter().map(key).collect::<Result<_, _>>()?;
    let view = store.view(Wanted { filter: constraint.as_ref().map(|own| &own.filter), ..Wanted::SLOTS });
    let parts = in_parts(&view.machines, judge, |part, judge| Sums::of(part, source, &keys, judge))?;
    let Sums { total, rows, rows_overlap } = parts.into_iter().reduce(Sums::joined).unwrap_or_default();
    let splits = keys.iter().filter_map(|key| if let Key::Value(expr) = key { Some((expr, Use::Split)) } else { None });
    let partitions = Expr::Attribute(Name::new("Partitions"));
    let lacks_partitions = keys.iter().any(|key| matches!(key, Key::Partition(_)))
        && rows.keys().flatten().any(|value| value == UNKNOWN)
        && !view.records().any(|record| record.ad.entry(&Name::new(PARTITION)).is_some());
    let mut used: Vec<_> = constraint.iter().map(|own| (&own.expr, Use::Constraint)).chain(splits).collect();
    used.extend(lacks_partitions.then_some((&partitions, Use::Constraint)));
    let words: Vec<_> =
        ["pool", PARTITION].into_iter().chain(facet::ALL).chain(label_names.iter().map(String::as_str)).collect();
    let mut items = doubts::of_names(&used, &view, || store.view(Wanted::SLOTS), &words);
    items.extend(judge.doubt());
    let overlap = "a node counts in each of its partitions, so the rows add up to more than the total";
    items.extend(rows_overlap.then(|| Item::note(overlap)));
    let rows = rows.into_iter().chain([(Vec::new(), total)]);
    items.extend(rows.map(|(values, sum)| Item::unordered(Body::Row(values, Box::new(sum.figures)))));
    Ok(items)
}

/// The values of `keys` in each row where the slot counts.
fn rows_of<'a>(
    record: &Record,
    keys: &[Key],
    labels: impl Fn() -> &'a [String],
    judge: &mut Judge,
) -> Result<Vec<Vec<String>>, String> {
    let (mut values, mut several) = (Vec::new(), None);
    for (at, key) in keys.iter().enumerate() {
        values.push(match key {
            Key::Label(place) => place.map_or(UNKNOWN.to_owned(), |place| labels()[place].clone()),
            Key::Value(expr) => value_label(&judge.value(expr, record)?),
            Key::Partition(expr) => match judge.value(expr, record)? {
                Value::String(list) if record.ad.entry(&Name::new(PARTITION)).is_none() => {
                    several = Some((at, list));
                    String::new()
                }
                other => value_label(&other),
            },
        });
    }
    let Some((at, list)) = several else { return Ok(vec![values]) };
    let names: BTreeSet<_> = list.split(|&byte| byte == b',').take(MAX_PARTITIONS).map(label_value).collect();
    let row = |name| {
        values[at] = name;
        values.clone()
    };
    Ok(names.into_iter().map(row).collect())
}
