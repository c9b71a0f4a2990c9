//! A node of any system as a partitionable slot, with one dynamic slot for all that is in use on it.

use super::ads::{Ads, Draft};
use super::quoted;
use crate::summary::{Gap, Gaps};

/// What a node's unallocated cores are. Of several, the last here wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Availability {
    #[default]
    Unclaimed,
    Owner,
    Claimed,
    Drained,
    Unavailable,
}

/// State words in lower case, separated by spaces, for each standing.
pub type StateTable = [(Availability, &'static str); 5];

/// None is unknown.
#[derive(Clone, Copy, Default)]
pub struct Amount {
    pub whole: Option<u64>,
    pub used: Option<u64>,
}

impl Amount {
    /// A node may run more than it is set up for.
    fn in_use(self) -> Option<u64> {
        self.used.map(|used| used.min(self.whole.unwrap_or(used)))
    }

    fn left(self) -> Option<u64> {
        self.whole.map(|whole| whole - self.in_use().unwrap_or_default())
    }
}

#[derive(Default)]
pub struct Node {
    pub name: String,
    /// If several nodes share a machine.
    pub host: Option<String>,
    pub states: Vec<String>,
    pub cpus: Amount,
    pub memory_mib: Amount,
    pub gpus: Amount,
    pub gpus_by_model: Vec<(String, Amount)>,
    pub arch: Option<String>,
    pub os: Option<String>,
    /// Further attributes.
    pub texts: Vec<(&'static str, String)>,
}

impl Node {
    fn standing(&self, table: &StateTable, ads: &mut Ads) -> Availability {
        let of_word = |word: &String| {
            let found = table.iter().find(|(_, words)| words.split(' ').any(|known| known.eq_ignore_ascii_case(word)));
            found.map(|(standing, _)| *standing).unwrap_or_else(|| {
                ads.note(format!(
                    "node {} has the unknown state {}, and counts as unavailable",
                    quoted(&self.name),
                    quoted(word)
                ));
                Availability::Unavailable
            })
        };
        self.states.iter().map(of_word).max().unwrap_or(Availability::Unavailable)
    }

    /// As HTCondor spells them, so that rows by arch and os meet.
    fn platform(&self, draft: Draft) -> Draft {
        let arch = self.arch.as_deref().map(|arch| match arch {
            "x86_64" | "amd64" => "X86_64",
            "i386" | "i586" | "i686" => "INTEL",
            other => other,
        });
        let os = self.os.as_deref().and_then(|os| os.split_whitespace().next()).map(str::to_uppercase);
        draft.text("Arch", arch).text("OpSys", os.as_deref())
    }

    fn holding(&self, draft: Draft, part: fn(Amount) -> Option<u64>) -> Draft {
        let draft = draft
            .number("Cpus", part(self.cpus))
            .number("Memory", part(self.memory_mib))
            .number("GPUs", part(self.gpus));
        self.gpus_by_model.iter().fold(draft, |draft, (model, amount)| {
            let model: String = model
                .chars()
                .take(64)
                .map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' })
                .collect();
            draft.number(&format!("GPUs_{model}"), part(*amount))
        })
    }
}

/// What no node of a listing states, the system cannot give. Where some state GPUs, the others have none.
fn common_gaps(nodes: &[Node]) -> Gaps {
    let none_states = |part: fn(&Node) -> Option<u64>| nodes.iter().all(|node| part(node).is_none());
    let has_gpus = || nodes.iter().filter(|node| node.gpus.whole > Some(0));
    let (lacks_memory, lacks_gpus) = (none_states(|node| node.memory_mib.whole), none_states(|node| node.gpus.whole));
    let gaps = [
        (Gap::Memory, lacks_memory),
        (Gap::MemoryClaimed, lacks_memory || none_states(|node| node.memory_mib.used)),
        (Gap::Gpus, lacks_gpus),
        (Gap::GpusClaimed, lacks_gpus || has_gpus().any(|node| node.gpus.used.is_none())),
    ];
    gaps.into_iter().filter_map(|(gap, is_gap)| is_gap.then_some(gap)).collect()
}

pub fn add_nodes(system: &str, table: &StateTable, nodes: &[Node], ads: &mut Ads) -> Result<(), String> {
    let common_gaps = common_gaps(nodes);
    for node in nodes {
        let standing = node.standing(table, ads);
        let is_down = standing == Availability::Unavailable;
        let own_gaps = Gaps::from_iter((node.memory_mib.whole.is_none() && !is_down).then_some(Gap::Memory));
        let models: Vec<_> = node.gpus_by_model.iter().map(|(model, _)| model.as_str()).collect();
        let shared =
            node.texts.iter().fold(node.platform(Draft::new(system)), |draft, (name, text)| draft.text(name, &**text));
        let shared = shared
            .text("MyType", "Machine")
            .text("Machine", node.host.as_deref().unwrap_or(&node.name))
            .text("NodeState", &*node.states.join(","))
            .text("GPUs_DeviceName", &*models.join(","))
            .flag("Absent", is_down)
            .lacking(common_gaps | own_gaps);
        let is_in_use = [node.cpus, node.memory_mib, node.gpus].iter().any(|amount| amount.used > Some(0));
        if is_in_use {
            let claimed = shared.clone().text("Name", &*format!("slot1_1@{}", node.name)).flag("DynamicSlot", true);
            ads.add(node.holding(claimed.text("State", "Claimed").text("Activity", "Busy"), Amount::in_use))?;
        }
        let state = ["Unclaimed", "Owner", "Claimed", "Drained", "Unknown"][standing as usize];
        let rest = shared
            .text("Name", &*format!("slot1@{}", node.name))
            .flag("PartitionableSlot", true)
            .text("State", state)
            .text("Activity", "Idle")
            .number("NumDynamicSlots", u64::from(is_in_use))
            .number("TotalSlotCpus", node.cpus.whole)
            .number("TotalSlotMemory", node.memory_mib.whole)
            .number("TotalSlotGPUs", node.gpus.whole);
        ads.add(node.holding(rest, Amount::left))?;
    }
    Ok(())
}
