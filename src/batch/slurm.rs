//! What Slurm's nodes mean, in whichever form they came.

use std::collections::{BTreeMap, HashMap};

use super::node::{Amount, Availability::*, Node, StateTable, add_nodes};
use super::{Ads, quoted};

/// What is read of a node, by its name in the text and in JSON.
pub const KEYS: [(&str, &str); 16] = [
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
];

pub type Fields = HashMap<&'static str, String>;

const STATES: StateTable = [
    (
        Unavailable,
        "down error unknown not_responding no_respond invalid_reg powered_down power powering_up powering_down reboot_issued",
    ),
    (Drained, "drain fail maintenance maint reboot_requested reboot"),
    (Claimed, "allocated"),
    (Owner, "reserved blocked completing"),
    (
        Unclaimed,
        "idle mixed planned cloud dynamic dynamic_norm dynamic_future power_down power_up power_drain resume undrain reboot_canceled external perfctrs",
    ),
];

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

fn states(text: &str) -> Vec<String> {
    let words = text
        .split(|letter: char| matches!(letter, '+' | ',' | '!' | '-') || SIGNS.iter().any(|(sign, _)| *sign == letter));
    let signs = SIGNS.into_iter().filter(|(sign, _)| text.contains(*sign)).map(|(_, word)| word);
    words.filter(|word| !word.is_empty()).chain(signs).map(str::to_uppercase).collect()
}

fn count(text: &str) -> Option<u64> {
    let shift = ['K', 'M', 'G'].iter().position(|suffix| text.ends_with(*suffix)).map_or(0, |power| 10 * (power + 1));
    text.trim_end_matches(['K', 'M', 'G']).parse::<u64>().ok()?.checked_mul(1 << shift)
}

/// From items like `gpu:a100:4(IDX:0,2-4)`. GPUs of no model are under the empty name.
fn gpus_by_model(gres: &str) -> Option<BTreeMap<String, u64>> {
    let outside_brackets: String =
        gres.split('(').map(|part| part.split_once(')').map_or(part, |(_, after)| after)).collect();
    let mut models = BTreeMap::<String, u64>::new();
    for item in outside_brackets.split(',') {
        let (model, number) = match item.split(':').filter(|part| *part != "no_consume").collect::<Vec<_>>()[..] {
            ["gpu"] => ("", 1),
            ["gpu", only] => count(only).map_or((only, 1), |number| ("", number)),
            ["gpu", model, number] => (model, count(number)?),
            ["gpu", ..] => return None,
            _ => continue,
        };
        let sum = models.entry(model.into()).or_default();
        *sum = sum.saturating_add(number);
    }
    Some(models)
}

fn node(mut fields: Fields) -> Result<Node, String> {
    let name = fields.remove("NodeName").ok_or("a node has no name")?;
    let fault = |key: &str| {
        format!("node {} has no readable {key}, so the listing is cut short or of another kind", quoted(&name))
    };
    let number = |key| fields.get(key).map(|text| text.parse::<u64>().map_err(|_| fault(key))).transpose();
    let need = |key| number(key)?.ok_or_else(|| fault(key));
    let gres = |key| fields.get(key).map(|text| gpus_by_model(text).ok_or_else(|| fault(key))).transpose();
    let sum = |models: &BTreeMap<String, u64>| models.values().fold(0, |sum: u64, number| sum.saturating_add(*number));
    let tracked_gpus = |key| fields.get(key)?.split(',').find_map(|item| count(item.strip_prefix("gres/gpu=")?));

    let (cpus_used, models, models_used) = (need("CPUAlloc")?, gres("Gres")?.unwrap_or_default(), gres("GresUsed")?);
    let cpus = number("CPUEfctv")?.filter(|&effective| effective >= cpus_used.max(1)).unwrap_or(need("CPUTot")?);
    let memory = need("RealMemory")?.saturating_sub(number("MemSpecLimit")?.unwrap_or_default());
    let gpus_used = models_used
        .as_ref()
        .map(sum)
        .or(tracked_gpus("CfgTRES").map(|_| tracked_gpus("AllocTRES").unwrap_or_default()));
    let of_model = |(model, &whole): (&String, &u64)| {
        let used = models_used
            .as_ref()
            .and_then(|used| used.get(model).copied())
            .or(gpus_used.filter(|&used| models.len() == 1 || used == 0));
        (model.clone(), Amount { whole: used.map(|_| whole), used })
    };
    let text = |key| fields.get(key).filter(|text| !matches!(text.as_str(), "" | "(null)")).cloned();
    Ok(Node {
        states: states(fields.get("State").ok_or_else(|| fault("State"))?),
        cpus: Amount { whole: Some(cpus), used: Some(cpus_used) },
        memory_mib: Amount { whole: Some(memory), used: number("AllocMem")? },
        gpus: Amount { whole: Some(sum(&models)), used: gpus_used },
        gpus_by_model: models.iter().filter(|(model, _)| !model.is_empty()).map(of_model).collect(),
        arch: text("Arch"),
        os: text("OS"),
        texts: [("Partitions", "Partitions"), ("Features", "AvailableFeatures")]
            .into_iter()
            .filter_map(|(name, key)| Some((name, text(key)?)))
            .collect(),
        host: None,
        name: name.clone(),
    })
}

pub fn add_node_fields(all: impl Iterator<Item = Result<Fields, String>>, ads: &mut Ads) -> Result<(), String> {
    let mut nodes = all.map(|fields| node(fields?)).collect::<Result<Vec<_>, _>>()?;
    nodes.retain(|node| !node.states.iter().any(|state| state == "FUTURE"));
    add_nodes("Slurm", &STATES, &nodes, ads)
}
