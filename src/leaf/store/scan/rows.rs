//! The rows of a total in which an ad counts.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::judge::Judge;
use crate::classad::{Expr, Name, Value, compile};
use crate::leaf::store::Record;
use crate::leaf::store::counting::{Attribution, labels_within, value_label};
use crate::model::summary::{UNKNOWN, holder_name, label_value};
use crate::query::inquiry::Split;

pub const PARTITION: &str = "partition";
/// A node in more is counted in only so many.
const MAX_PARTITIONS: usize = 256;

pub enum Key {
    /// Its place among this leaf's labels, if it has it.
    Label(Option<usize>),
    Value(Expr),
    User(Expr),
    /// A node counts in each of its `Partitions`, unless its ad has an attribute of this very name.
    Partition(Expr),
    Holder(String),
}

impl Key {
    pub fn new(split: &Split, label_names: &[String]) -> Result<Self, String> {
        match split {
            Split::Label(name) => Ok(Self::Label(label_names.iter().position(|known| known == name))),
            Split::Holder(facet) => Ok(Self::Holder(facet.clone())),
            Split::Expression(source) if source.eq_ignore_ascii_case(PARTITION) => {
                compile(&format!("{PARTITION} ?: Partitions")).map(Self::Partition)
            }
            Split::Expression(source) if source.eq_ignore_ascii_case("RemoteUser") => compile(source).map(Self::User),
            Split::Expression(source) => compile(source).map(Self::Value),
        }
    }
}

pub struct Splitter<'a> {
    pub keys: Vec<Key>,
    /// Only if a key needs it.
    pub attribution: Option<Attribution<'a>>,
}

impl Splitter<'_> {
    /// The values of the keys in each row where the ad counts. `machine` has its siblings, if it is a slot.
    pub fn rows_of(
        &self,
        record: &Record,
        machine: &[Arc<Record>],
        judge: &mut Judge,
    ) -> Result<Vec<Vec<String>>, String> {
        let holder = self.attribution.as_ref().map(|attribution| attribution.holder_of(record));
        let label = |place: usize| Some(&labels_within(machine, record, record.facts.slot()?)[place]);
        let (mut values, mut several) = (Vec::new(), None);
        for (at, key) in self.keys.iter().enumerate() {
            values.push(match key {
                Key::Label(place) => place.and_then(label).map_or(UNKNOWN, String::as_str).to_owned(),
                Key::Holder(facet) => holder.as_ref().map_or(UNKNOWN, |holder| holder.value(facet)).to_owned(),
                Key::Value(expr) => value_label(&judge.value(expr, record)?),
                Key::User(expr) => match judge.value(expr, record)? {
                    Value::String(name) if !name.is_empty() => holder_name(&label_value(&name)).to_owned(),
                    other => value_label(&other),
                },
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
}
