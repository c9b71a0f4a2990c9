//! What Slurm's nodes mean, in whichever form they came.

use std::collections::HashMap;

use jiff::tz::TimeZone;

use super::{Lists, SYSTEM, gres};
use crate::leaf::batch::draft::Draft;
use crate::leaf::batch::harvest::Harvest;
use crate::leaf::batch::node::{Amount, Availability::*, Model, Node, NodeList, StateTable};
use crate::leaf::batch::quoted;

/// What is read of a node, by its name in the text and in JSON.
pub const KEYS: [(&str, &str); 26] = [
    ("NodeName", "name"),
    ("State", "state"),
    ("CPUTot", "cpus"),
    ("CPUEfctv", "effective_cpus"),
    ("CPUAlloc", "alloc_cpus"),
    ("RealMemory", "real_memory"),
    ("MemSpecLimit", "specialized_memory"),
    ("AllocMem", "alloc_memory"),
    ("Gres", "gres"),
    ("GresUsed", "gres_used"),
    ("CfgTRES", "tres"),
    ("AllocTRES", "tres_used"),
    ("Arch", "architecture"),
    ("OS", "operating_system"),
    ("Partitions", "partitions"),
    ("AvailableFeatures", "features"),
    ("Reason", "reason"),
    ("ReasonTime", "reason_changed_at"),
    ("Sockets", "sockets"),
    ("CoresPerSocket", "cores"),
    ("ThreadsPerCore", "threads"),
    ("Owner", "owner"),
    ("MCS_label", "mcs_label"),
    ("NodeHostName", "hostname"),
    ("BootTime", "boot_time"),
    ("SlurmdStartTime", "slurmd_start_time"),
];

pub type Fields = HashMap<&'static str, String>;

const STATES: StateTable = [
    (
        Unavailable,
        "down error unknown not_responding no_respond invalid_reg powered_down power powering_up powering_down reboot_issued",
    ),
    (Drained, "drain fail maintenance maint reboot_requested reboot"),
    (Claimed, "allocated"),
    (Owner, "reserved blocked completing owned"),
    (
        Unclaimed,
        "idle mixed planned cloud dynamic dynamic_norm dynamic_future power_down power_up power_drain resume undrain reboot_canceled external perfctrs",
    ),
];

/// A node that has no other states than these takes jobs once it is empty, or Slurm has woken it.
const PASSING: &str = "idle mixed allocated completing owned planned cloud dynamic dynamic_norm power powered_down power_down \
                       powering_down power_up powering_up";
const ASLEEP: [&str; 4] = ["POWER", "POWERED_DOWN", "POWERING_DOWN", "POWERING_UP"];
/// `RealMemory` where no one has set it. Memory is then not scheduled.
const UNSET_MEMORY: u64 = 1;

/// Older versions write some flags as a sign after the base state.
const SIGNS: [(char, &str); 7] = [
    ('*', "NOT_RESPONDING"),
    ('~', "POWERED_DOWN"),
    ('#', "POWERING_UP"),
    ('%', "POWERING_DOWN"),
    ('$', "MAINTENANCE"),
    ('@', "REBOOT_REQUESTED"),
    ('^', "REBOOT_ISSUED"),
];

fn states(text: &str) -> String {
    let words = text
        .split(|letter: char| matches!(letter, '+' | ',' | '!' | '-') || SIGNS.iter().any(|(sign, _)| *sign == letter));
    let signs = SIGNS.into_iter().filter(|(sign, _)| text.contains(*sign)).map(|(_, word)| word);
    words.filter(|word| !word.is_empty()).chain(signs).collect::<Vec<_>>().join(",").to_uppercase()
}

/// All of a node's GPUs, and those of each model.
fn gpus(fields: &Fields, is_idle: bool) -> Result<(Amount, Vec<Model>), &'static str> {
    let field = |key| fields.get(key).map_or("", String::as_str);
    let models = gres::installed(field("Gres")).ok_or("Gres")?;
    let models_used = fields.get("GresUsed").map(|text| gres::used(text, &models).ok_or("GresUsed")).transpose()?;
    let used = match &models_used {
        Some(models_used) => gres::total(models_used),
        None if !is_idle && gres::has_untracked_shares(field("Gres"), field("CfgTRES")) => None,
        None => gres::used_by_tres(field("CfgTRES"), field("AllocTRES"), &models),
    };
    let of_model = |(model, &whole): (&String, &Option<u64>)| {
        let stated = models_used.as_ref().filter(|used| !used.contains_key("")).and_then(|used| *used.get(model)?);
        let used = stated.or(used.filter(|&used| models.len() == 1 || used == 0));
        (model.clone(), Amount { whole: used.and(whole), used })
    };
    let by_model = models.iter().filter(|(model, _)| !model.is_empty()).map(of_model).collect();
    Ok((Amount { whole: gres::total(&models), used }, by_model))
}

fn opens_later(states: &str) -> bool {
    let is_asleep = states.split(',').any(|state| ASLEEP.contains(&state));
    let is_passing = |state: &str| PASSING.split(' ').any(|own| own.eq_ignore_ascii_case(state));
    states.split(',').all(|state| is_passing(state) || (is_asleep && ["NOT_RESPONDING", "NO_RESPOND"].contains(&state)))
}

/// How many of its CPUs make one core, if they are threads. Slurm gives no two jobs the same core.
fn threads_per_core(fields: &Fields) -> Option<u64> {
    let [cpus, sockets, cores, threads] =
        ["CPUTot", "Sockets", "CoresPerSocket", "ThreadsPerCore"].map(|key| fields.get(key)?.parse::<u64>().ok());
    threads.filter(|&threads| {
        threads > 1 && sockets.zip(cores).is_none_or(|(sockets, cores)| cpus > sockets.checked_mul(cores))
    })
}

/// JSON has seconds since 1970, and text the time of the host on which it was printed.
fn seconds(time: &str) -> Option<i64> {
    let of_text = || Some(TimeZone::system().to_timestamp(time.parse().ok()?).ok()?.as_second());
    time.parse().ok().or_else(of_text).filter(|&seconds| seconds > 0)
}

fn node(mut fields: Fields) -> Result<Node, String> {
    let name = fields.remove("NodeName").ok_or("a node has no name")?;
    let fault = |key: &str| {
        format!("node {} has no readable {key}, so the listing is cut short or of another kind", quoted(&name))
    };
    let number = |key| fields.get(key).map(|text| text.parse::<u64>().map_err(|_| fault(key))).transpose();
    let need = |key| number(key)?.ok_or_else(|| fault(key));

    let cpus_used = need("CPUAlloc")?;
    let cpus = number("CPUEfctv")?.filter(|&effective| effective >= cpus_used.max(1)).unwrap_or(need("CPUTot")?);
    let memory_mib = match need("RealMemory")? {
        UNSET_MEMORY => Amount::default(),
        whole => Amount {
            whole: Some(whole.saturating_sub(number("MemSpecLimit")?.unwrap_or_default())),
            used: number("AllocMem")?,
        },
    };
    let (gpus, gpus_by_model) = gpus(&fields, cpus_used == 0).map_err(fault)?;
    let text = |key| fields.get(key).filter(|text| !matches!(text.as_str(), "" | "(null)" | "N/A")).cloned();
    let time = |key| seconds(fields.get(key)?);
    let mut states = states(fields.get("State").ok_or_else(|| fault("State"))?);
    // Under `--exclusive=user` or `=mcs`, no one else's job starts there.
    if cpus_used > 0 && text("Owner").or_else(|| text("MCS_label")).is_some() {
        states += ",OWNED";
    }
    Ok(Node {
        opens_later: opens_later(&states),
        states,
        threads_per_core: threads_per_core(&fields),
        host_name: text("NodeHostName").filter(|host| *host != name),
        start_times: time("BootTime")
            .zip(time("SlurmdStartTime"))
            .map(|(booted, started)| format!("{booted} {started}")),
        takes_no_jobs: fields.contains_key("Partitions") && text("Partitions").is_none(),
        cpus: Amount { whole: Some(cpus), used: Some(cpus_used) },
        memory_mib,
        gpus,
        gpus_by_model,
        arch: text("Arch"),
        os: text("OS"),
        partitions: text("Partitions"),
        features: text("AvailableFeatures"),
        reason: text("Reason"),
        reason_since: text("Reason").and(time("ReasonTime")).map(|seconds| seconds as u64),
        name: name.clone(),
        ..Node::default()
    })
}

pub fn add_node(fields: Fields, harvest: &mut Harvest<'_, Lists>) -> Result<(), String> {
    let node = node(fields)?;
    *harvest.has_node_list = true;
    if node.is("FUTURE") {
        return Ok(());
    }
    harvest.lists.nodes.add(node, &STATES, harvest.oddities, harvest.room)
}

/// Where some nodes name their partitions, one that names none is in none.
pub fn node_drafts(mut nodes: NodeList) -> impl Iterator<Item = Draft> {
    if nodes.0.values().any(|node| node.partitions.is_some()) {
        nodes.0.values_mut().for_each(|node| node.takes_no_jobs = node.partitions.is_none());
    }
    // A node that is down has no times, and is known by the node of its cluster that has been up for longest.
    let oldest =
        nodes.0.values().filter_map(|node| Some(format!("{} {}", node.start_times.as_ref()?, node.name))).min();
    nodes
        .0
        .values_mut()
        .filter(|node| node.start_times.is_none())
        .for_each(|node| node.start_times.clone_from(&oldest));
    nodes.drafts(SYSTEM)
}
