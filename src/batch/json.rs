//! The JSON of Slurm and of PBS Pro. One node at a time is taken apart, so memory follows the text.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use serde_json::value::RawValue;

use super::pbs::{Entry, add_node_entries, add_queue};
use super::{Ads, quoted, slurm};

type Object<'a> = BTreeMap<String, &'a RawValue>;

fn fault(error: serde_json::Error) -> String {
    if error.is_eof() {
        format!("cut short: its JSON ends at line {}", error.line())
    } else {
        format!("its JSON is not as expected: {error}")
    }
}

pub fn convert(text: &str, ads: &mut Ads) -> Result<(), String> {
    serde_json::Deserializer::from_str(text)
        .into_iter()
        .try_for_each(|document| convert_one(document.map_err(fault)?, ads))
}

fn convert_one(document: Object<'_>, ads: &mut Ads) -> Result<(), String> {
    if let Some(Ok(Value::Array(errors))) = document.get("errors").map(|errors| serde_json::from_str(errors.get()))
        && let Some(error) = errors.first()
    {
        return Err(format!("Slurm reports the error {}", quoted(&error["error"].to_string())));
    }
    match (document.get("nodes").map(|nodes| nodes.get()), document.get("Queue")) {
        (Some(nodes), _) if nodes.starts_with('[') => {
            let nodes: Vec<&RawValue> = serde_json::from_str(nodes).map_err(fault)?;
            slurm::add_node_fields(
                nodes.into_iter().map(|node| slurm_fields(&serde_json::from_str(node.get()).map_err(fault)?)),
                ads,
            )
        }
        (Some(nodes), _) => add_node_entries(&entries(nodes)?, ads),
        (None, Some(queues)) => entries(queues.get())?.iter().try_for_each(|queue| add_queue(queue, ads)),
        (None, None) => {
            Err("its JSON has neither nodes nor Queue; for Slurm's jobs, use squeue -o '%i|%T|%C|%P|%r'".into())
        }
    }
}

/// As the text forms would give it. Later versions of Slurm wrap numbers.
fn flat(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        Value::Array(items) => Some(items.iter().filter_map(flat).collect::<Vec<_>>().join(",")),
        Value::Object(_) => flat(&value["number"]).filter(|_| value["set"] == true && value["infinite"] != true),
        other => Some(other.to_string()),
    }
}

fn entries(object: &str) -> Result<Vec<Entry>, String> {
    let entry = |(name, raw): (String, &RawValue)| {
        let mut fields = HashMap::new();
        for (key, value) in serde_json::from_str::<BTreeMap<String, Value>>(raw.get()).map_err(fault)? {
            let nested =
                value.as_object().into_iter().flatten().map(|(inner, value)| (format!("{key}.{inner}"), value));
            fields.extend(
                nested
                    .chain([(key.clone(), &value)])
                    .filter_map(|(key, value)| Some((key.to_ascii_lowercase(), flat(value)?))),
            );
        }
        Ok(Entry { name, fields })
    };
    serde_json::from_str::<Object<'_>>(object).map_err(fault)?.into_iter().map(entry).collect()
}

fn slurm_fields(node: &Value) -> Result<slurm::Fields, String> {
    let mut fields: slurm::Fields =
        slurm::KEYS.into_iter().filter_map(|(key, in_json)| Some((key, flat(&node[in_json])?))).collect();
    if let Some((state, flags)) = fields.get_mut("State").zip(flat(&node["state_flags"])) {
        *state += &format!(",{flags}");
    }
    Ok(fields)
}
