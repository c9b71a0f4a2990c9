//! Totals of the slots that match a constraint. Each counts for what its own ad says it holds.

use std::collections::HashMap;

use super::{Judge, machines};
use crate::classad::Expr;
use crate::query::inquiry::{Body, Item, Split, compile_all};
use crate::store::Store;
use crate::store::counting::{count_alone, labels_within, value_label};
use crate::summary::{Figures, OTHER, UNKNOWN};

const MAX_ROWS: usize = 20_000;

enum Key {
    /// Its place among this leaf's labels, if it has it.
    Label(Option<usize>),
    Value(Expr),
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

pub fn scan(store: &Store, constraint: Option<&String>, by: &[Split], judge: &mut Judge) -> Result<Vec<Item>, String> {
    let constraint = compile_all("the constraint", constraint)?;
    let label_names = store.labeller.names();
    let key = |split: &Split| match split {
        Split::Label(name) => Ok(Key::Label(label_names.iter().position(|known| known == name))),
        Split::Expression(source) => crate::classad::compile(source).map(Key::Value),
    };
    let keys: Vec<_> = by.iter().map(key).collect::<Result<_, _>>()?;
    let (mut total, mut rows) = (Sum::default(), HashMap::<Vec<String>, Sum>::new());
    for (number, machine) in machines(&store.slots()).enumerate() {
        for record in machine {
            let Some(slot) = record.facts.slot() else { continue };
            if !judge.accepts(&constraint, record)? {
                continue;
            }
            let value = |key: &Key| match key {
                Key::Label(place) => {
                    Ok(place.map_or(UNKNOWN.to_owned(), |place| labels_within(machine, record, slot)[place].clone()))
                }
                Key::Value(expr) => judge.value(expr, record).map(|value| value_label(&value)),
            };
            let mut values: Vec<_> = keys.iter().map(value).collect::<Result<_, _>>()?;
            if rows.len() >= MAX_ROWS && !rows.contains_key(&values) {
                values.fill(OTHER.into());
            }
            let row = (!keys.is_empty()).then(|| rows.entry(values).or_default());
            for sum in [&mut total].into_iter().chain(row) {
                count_alone(&mut sum.figures, slot, slot.holds);
                sum.count_machine(number, !slot.standing.unavailable);
            }
        }
    }
    let rows = rows.into_iter().chain([(Vec::new(), total)]);
    Ok(rows.map(|(values, sum)| Item::unordered(Body::Row(values, Box::new(sum.figures)))).collect())
}
