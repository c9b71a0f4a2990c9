//! The JSON of Slurm and of PBS Pro, taken apart one node, queue or job at a time.

use std::fmt;
use std::io::Read;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::error::Category;

use super::document::{Document, ItemSize};
use super::pbs::{Entry, EntryKind};
use super::systems::Systems;
use super::{quoted, slurm};
use crate::classad::read::Input;

const REMEDY: &str = "PBS prints such JSON when a comment or a variable has a quote in it; \
                      use --pbs, or leave out -F json, which both read the text form";

pub fn read(input: &mut Input<impl Read>, systems: &mut Systems) -> Result<(), String> {
    let item_size = ItemSize::default();
    let mut reading = Reading { systems, item_size: &item_size, is_of_pbs: false, has_list: false, fault: None };
    let outcome = serde_json::Deserializer::from_reader(Document::new(input, &item_size)).deserialize_map(&mut reading);
    let Err(error) = outcome else {
        return reading.has_list.then_some(()).ok_or_else(|| "its JSON has no nodes, queues or jobs".into());
    };
    // The parser has taken the byte that it did not like, which may be a line end.
    let (line, described) = (input.line() - u64::from(error.column() == 0 && error.line() > 1), error.to_string());
    let cause = described.split(" at line ").next().unwrap_or_default();
    Err(reading.fault.unwrap_or_else(|| match error.classify() {
        Category::Eof => format!("cut short: its JSON ends at line {line}"),
        Category::Syntax if reading.is_of_pbs => format!("line {line} is not valid JSON ({cause}). {REMEDY}"),
        Category::Syntax => format!("line {line} is not valid JSON ({cause})"),
        Category::Data => format!("at line {line}, its JSON is not as Slurm or PBS prints it"),
        Category::Io => format!("at line {line}: {cause}"),
    }))
}

struct Reading<'a> {
    systems: &'a mut Systems,
    item_size: &'a ItemSize,
    is_of_pbs: bool,
    has_list: bool,
    /// What is wrong with the content. The parser would add a place of its own to it.
    fault: Option<String>,
}

impl Reading<'_> {
    fn took<E: de::Error>(&mut self, outcome: Result<(), String>) -> Result<(), E> {
        self.item_size.reset();
        outcome.map_err(|fault| E::custom(self.fault.insert(fault)))
    }
}

impl<'de> Visitor<'de> for &mut Reading<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut document: A) -> Result<(), A::Error> {
        while let Some(key) = document.next_key::<String>()? {
            let kind = match &*key {
                "nodes" => EntryKind::Node,
                "jobs" | "Jobs" => EntryKind::Job,
                "Queue" => EntryKind::Queue,
                "Server" => EntryKind::Server,
                "errors" => {
                    let error = document.next_value::<Value>()?.get(0).map(|error| quoted(&error["error"].to_string()));
                    self.took(error.map_or(Ok(()), |error| Err(format!("Slurm reports the error {error}"))))?;
                    continue;
                }
                _ => {
                    self.is_of_pbs |= key.starts_with("pbs_");
                    document.next_value::<IgnoredAny>()?;
                    continue;
                }
            };
            self.has_list = true;
            self.systems.has_node_list |= kind == EntryKind::Node;
            document.next_value_seed(List { reading: self, kind })?;
        }
        Ok(())
    }
}

/// Slurm's lists are arrays, and those of PBS are objects.
struct List<'r, 'a> {
    reading: &'r mut Reading<'a>,
    kind: EntryKind,
}

impl<'de> DeserializeSeed<'de> for List<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for List<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        if self.kind != EntryKind::Node {
            self.reading.systems.lists.slurm.jobs.get_or_insert_default();
        }
        while let Some(item) = items.next_element::<Value>()? {
            let outcome = match self.kind {
                EntryKind::Node => {
                    slurm::add_node(slurm_fields(&item), &mut self.reading.systems.harvest(|lists| &mut lists.slurm))
                }
                _ => add_slurm_job(&item, self.reading.systems),
            };
            self.reading.took(outcome)?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.reading.is_of_pbs = true;
        while let Some((name, item)) = items.next_entry::<String, Value>()? {
            let outcome =
                pbs_entry(self.kind, name, &item).add_to(&mut self.reading.systems.harvest(|lists| &mut lists.pbs));
            self.reading.took(outcome)?;
        }
        Ok(())
    }
}

/// As the text forms would give it. Later versions of Slurm wrap numbers.
pub fn flat(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        Value::Array(items) => Some(items.iter().filter_map(flat).collect::<Vec<_>>().join(",")),
        Value::Object(_) => flat(&value["number"]).filter(|_| value["set"] == true && value["infinite"] != true),
        other => Some(other.to_string()),
    }
}

fn pbs_entry(kind: EntryKind, name: String, item: &Value) -> Entry {
    let mut entry = Entry::new(kind, name);
    for (key, value) in item.as_object().into_iter().flatten() {
        let nested = value.as_object().into_iter().flatten().map(|(inner, value)| (format!("{key}.{inner}"), value));
        let pairs = nested.chain([(key.clone(), value)]);
        entry.fields.extend(pairs.filter_map(|(key, value)| Some((key.to_ascii_lowercase(), flat(value)?))));
    }
    entry
}

fn slurm_fields(node: &Value) -> slurm::Fields {
    let mut fields: slurm::Fields =
        slurm::KEYS.into_iter().filter_map(|(key, in_json)| Some((key, flat(&node[in_json])?))).collect();
    if let Some((state, flags)) = fields.get_mut("State").zip(flat(&node["state_flags"])) {
        *state += &format!(",{flags}");
    }
    fields
}

fn add_slurm_job(job: &Value, systems: &mut Systems) -> Result<(), String> {
    let field = |name: &str| flat(&job[name]).filter(|text| !text.is_empty());
    let (id, states) =
        field("job_id").zip(field("job_state")).ok_or("a job has no job_id or job_state; is it from squeue?")?;
    let reasons = [field("state_reason"), field("state_description")];
    let is_held = job["hold"] == true || reasons.iter().flatten().any(|reason| slurm::is_hold(reason));
    let job = slurm::Job {
        id: &id,
        cluster: &field("cluster").unwrap_or_default(),
        states: &states,
        partitions: &field("partition").unwrap_or_default(),
        user: &field("user_name").or_else(|| field("user_id")).unwrap_or_default(),
        account: &field("account").unwrap_or_default(),
        reason: reasons[0].as_deref().unwrap_or_default(),
        tres: &field("tres_alloc_str").or_else(|| field("tres_req_str")).unwrap_or_default(),
        nodes: &field("nodes").unwrap_or_default(),
        cpus: field("cpus").and_then(|cpus| cpus.parse().ok()),
        is_held: Some(is_held).filter(|&is_held| is_held || job.get("state_reason").is_some()),
        tasks: field("array_task_string").map_or(Some(1), |list| slurm::tasks_in(&list)),
        submitted: field("submit_time").and_then(|seconds| seconds.parse().ok()),
    };
    job.add_to(&mut systems.harvest(|lists| &mut lists.slurm))
}
