//! `sacct --json`, taken apart one job at a time.

use std::fmt;
use std::io::Read;

use itertools::Itertools;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::record::{Record, Settler};
use super::values;
use crate::classad::read::Input;
use crate::leaf::batch::document::{Document, ItemSize};
use crate::leaf::batch::json::flat;

pub fn starts(head: &[u8]) -> bool {
    let first_member = head.strip_prefix(b"{").unwrap_or_default().trim_ascii_start();
    [&br#""meta""#[..], br#""jobs""#, br#""errors""#].iter().any(|name| first_member.starts_with(name))
}

fn text(value: &Value) -> String {
    flat(value).unwrap_or_default()
}

fn number(value: &Value) -> Option<f64> {
    values::number(&flat(value)?)
}

/// Each with a name like `gres/gpu`.
fn resources(list: &Value) -> impl Iterator<Item = (String, f64)> {
    list.as_array().into_iter().flatten().filter_map(|item| {
        let name = [text(&item["type"]), text(&item["name"])].into_iter().filter(|part| !part.is_empty()).join("/");
        Some((name, number(&item["count"])?))
    })
}

fn amount(list: &Value, wanted: &str) -> Option<f64> {
    resources(list).find(|(name, _)| name == wanted).map(|(_, count)| count)
}

/// Older versions give the tasks that have not started as the bits of a number.
fn task_list(text: &str) -> String {
    let Some(digits) = text.strip_prefix("0x") else { return text.into() };
    let digits = digits.chars().rev().map(|digit| digit.to_digit(16).unwrap_or_default());
    digits.flat_map(|digit| (0..4).map(move |bit| digit >> bit & 1 == 1)).positions(|is_set| is_set).join(",")
}

/// As the text form has it.
fn id_of(job: &Value) -> String {
    let positive = |value| number(value).filter(|own| *own > 0.0);
    match (positive(&job["array"]["job_id"]), positive(&job["het"]["job_id"]), flat(&job["array"]["task_id"])) {
        (Some(array), _, Some(task)) => format!("{array}_{task}"),
        (Some(array), ..) => format!("{array}_[{}]", task_list(&text(&job["array"]["task"]))),
        (_, Some(leader), _) => format!("{leader}+{}", text(&job["het"]["job_offset"])),
        _ => text(&job["job_id"]),
    }
}

fn cpu_seconds(own: &Value) -> f64 {
    let part = |name: &str| number(&own["time"]["total"][name]).unwrap_or_default();
    part("seconds") + part("microseconds") / 1e6
}

fn record_of(job: &Value) -> Record {
    let time = |name: &str| {
        number(&job["time"][name]).map(|own| own as i64).filter(|own| (1..u32::MAX as i64 - 1).contains(own))
    };
    let (given, asked) = (&job["tres"]["allocated"], &job["tres"]["requested"]);
    let steps = || job["steps"].as_array().into_iter().flatten();
    let (gpus, gpu_model) = values::gpus(resources(given));
    let used = steps().filter_map(|step| amount(&step["tres"]["requested"]["total"], "mem"));
    Record {
        line: 0,
        id: id_of(job),
        number: None,
        cluster: text(&job["cluster"]),
        user: text(&job["user"]),
        account: text(&job["account"]),
        partition: text(&job["partition"]),
        state: text(&job["state"]["current"]).split(',').next().unwrap_or_default().into(),
        submit: time("submission"),
        start: time("start"),
        end: time("end"),
        elapsed: number(&job["time"]["elapsed"]),
        has_allocation: amount(given, "cpu").is_some(),
        cpus: amount(given, "cpu").or(amount(asked, "cpu")),
        memory_mib: amount(given, "mem"),
        gpus,
        gpu_model,
        // Some versions leave the job's own at 0.
        cpu_seconds: Some(cpu_seconds(job).max(steps().map(cpu_seconds).sum())),
        used_memory_mib: used.reduce(f64::max).map(|bytes| bytes / f64::from(1 << 20)),
    }
}

struct Reading<'a, 'b> {
    settler: &'a mut Settler<'b>,
    item_size: &'a ItemSize,
    jobs: u64,
    fault: Option<String>,
}

/// Its one visitor is for the document, and for the list of jobs in it.
impl<'de> Visitor<'de> for &mut Reading<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the jobs of sacct")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(name) = members.next_key::<String>()? {
            match &*name {
                "jobs" => members.next_value_seed(&mut *self)?,
                "errors" => {
                    let errors: Value = members.next_value()?;
                    if errors.as_array().is_some_and(|errors| !errors.is_empty()) {
                        return Err(de::Error::custom("sacct has reported errors, so jobs may be lacking"));
                    }
                }
                _ => members.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut jobs: A) -> Result<(), A::Error> {
        while let Some(job) = jobs.next_element::<Value>()? {
            self.item_size.reset();
            self.jobs += 1;
            let outcome = self.settler.add(Record { line: self.jobs, ..record_of(&job) });
            outcome.map_err(|cause| de::Error::custom(self.fault.insert(cause)))?;
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Reading<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

pub fn read(input: &mut Input<impl Read>, settler: &mut Settler<'_>) -> Result<(), String> {
    let item_size = ItemSize::default();
    settler.unit = "job";
    let mut reading = Reading { settler, item_size: &item_size, jobs: 0, fault: None };
    let outcome = serde_json::Deserializer::from_reader(Document::new(input, &item_size)).deserialize_map(&mut reading);
    outcome.map_err(|error| match reading.fault {
        Some(fault) => fault,
        None if error.is_eof() => format!("cut short: its JSON ends at line {}", error.line()),
        None => format!("its JSON is not as sacct prints it: {error}"),
    })
}
