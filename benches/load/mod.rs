//! A pool of any size, made of real ads (`slots.long`, 6 KB each) whose names, addresses, sizes and
//! drifting numbers vary as they do between live machines.

#![allow(dead_code, reason = "each benchmark uses its own part")]

pub mod churn;
pub mod federation;
pub mod process;
pub mod sending;

use std::sync::LazyLock;

use fastrand::Rng;

pub const SLOTS_PER_MACHINE: usize = 5;

const TEMPLATES: &str = include_str!("../slots.long");
const TEMPLATE_HOST: &str = "node19618.lab.example";
const DRIFTING: [&str; 11] = [
    "LoadAvg",
    "DutyCycle",
    "Idle",
    "MonitorSelf",
    "Usage",
    "ClockMin",
    "Size",
    "RunTime",
    "TotalTime",
    "CurrentTime",
    "Entered",
];

fn drifts(name: &str, value: &str) -> bool {
    DRIFTING.iter().any(|part| name.contains(part)) && value.parse::<f64>().is_ok()
}

/// The templates are from a collector, which has added these.
fn is_sent(line: &str) -> bool {
    !["LastHeardFrom", "Updates", "Authenticat"].iter().any(|start| line.starts_with(start))
}

struct TemplateLine {
    name: &'static str,
    value: &'static str,
    drifts: bool,
    names_the_host: bool,
}

/// Of a partitionable slot, and of a dynamic one.
static TEMPLATE_LINES: LazyLock<[Vec<TemplateLine>; 2]> = LazyLock::new(|| {
    let line = |line: &'static str| {
        let (name, value) = line.split_once(" = ").expect("an attribute");
        let names_the_host = value.contains(TEMPLATE_HOST) || value.contains("127.0.0.1");
        TemplateLine { name, value, drifts: drifts(name, value), names_the_host }
    };
    <[_; 2]>::from(TEMPLATES.trim().split_once("\n\n").expect("two templates"))
        .map(|ad| ad.lines().filter(|line| is_sent(line)).map(line).collect())
});

/// The lines of one machine's ads in one round: a partitionable slot, then its claimed children.
pub fn machine(number: usize, round: u64) -> Vec<Vec<String>> {
    let mut steady = Rng::with_seed(number as u64);
    let mut drift = Rng::with_seed((number as u64) << 20 | round);
    let host = format!("node{number:06}.pool.example");
    let address = format!("10.{}.{}.{}", number >> 16, number >> 8 & 255, number & 255);
    let sizes: Vec<u64> = (1..SLOTS_PER_MACHINE).map(|_| 1 << steady.u8(..4)).collect();
    let (used, left) = (sizes.iter().sum::<u64>(), 2 * steady.u64(..3));
    let list = |item: &dyn Fn(u64) -> String| {
        format!("{{ {} }}", sizes.iter().map(|&cpus| item(cpus)).collect::<Vec<_>>().join(","))
    };
    let ([parent, child], disk) = (&*TEMPLATE_LINES, steady.u64(50_000_000..900_000_000));
    let slot = |index: usize| {
        let (template, cpus, total) =
            if index == 0 { (parent, left, used + left) } else { (child, sizes[index - 1], sizes[index - 1]) };
        let line = |&TemplateLine { name, value, drifts, names_the_host }: &TemplateLine| {
            let value = match name {
                "Name" if index > 0 => format!("\"slot1_{index}@{host}\""),
                "OpSys" if number.is_multiple_of(5) => "\"WINDOWS\"".into(),
                "Cpus" => cpus.to_string(),
                "Memory" => (4096 * cpus).to_string(),
                "TotalSlotCpus" => total.to_string(),
                "TotalSlotMemory" => (4096 * total).to_string(),
                "NumDynamicSlots" => sizes.len().to_string(),
                "ChildState" => list(&|_| "\"Claimed\"".into()),
                "ChildCpus" => list(&|cpus| cpus.to_string()),
                "ChildMemory" => list(&|cpus| (4096 * cpus).to_string()),
                "UpdateSequenceNumber" => (round + 1).to_string(),
                "JobId" => format!("\"{}.0\"", steady.u32(..10_000_000)),
                "Disk" if index == 0 => (disk - drift.u64(..10_000_000)).to_string(),
                "TotalSlotDisk" if index == 0 => format!("{disk}.0"),
                _ if drifts && value.contains('.') => drift.f64().to_string(),
                _ if drifts => drift.u32(..1_000_000).to_string(),
                _ if names_the_host => value.replace(TEMPLATE_HOST, &host).replace("127.0.0.1", &address),
                _ => return [name, " = ", value].concat(),
            };
            [name, " = ", &value].concat()
        };
        template.iter().map(line).collect()
    };
    (0..SLOTS_PER_MACHINE).map(slot).collect()
}

/// What makes the ads of a large grid pool 21 KB: 400 more attributes, of which most are the same
/// everywhere, some are the site's, and a few are the machine's own or drift.
pub fn site_attributes(number: usize, round: u64) -> Vec<String> {
    let mut drift = Rng::with_seed((number as u64) << 20 | round);
    let line = |index: usize| {
        let mut shape = Rng::with_seed(index as u64);
        let name = format!("GLIDEIN_{}{index}", "Setting".repeat(shape.usize(..3)));
        let value = match shape.u8(..100) {
            0..3 => drift.u32(..).to_string(),
            3..6 => format!("\"/scratch/glide_{number:08}\""),
            6..26 => format!("\"site{}.example.org\"", number % 40),
            26..30 => format!("ifThenElse(TARGET.Want{index} =?= true,{},false)", ["MY.Memory > 2048"; 8].join(" && ")),
            30..70 => "true".into(),
            _ => format!("\"{}\"", "value ".repeat(shape.usize(1..6))),
        };
        format!("{name} = {value}")
    };
    (0..400).map(line).collect()
}
