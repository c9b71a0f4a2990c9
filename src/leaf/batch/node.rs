//! A node of any system as a partitionable slot, with one dynamic slot for all that is in use on it.

use std::collections::BTreeMap;

use super::draft::Draft;
use super::harvest::Room;
use super::quoted;
use crate::model::oddities::Oddities;
use crate::model::summary::{Gap, Gaps};

/// What a node costs besides its texts: itself, and its share of the store.
const NODE_BYTES: usize = 1024;
const MAX_REASON_BYTES: usize = 256;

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

impl Availability {
    fn slot_state(self) -> &'static str {
        match self {
            Self::Unclaimed => "Unclaimed",
            Self::Owner => "Owner",
            Self::Claimed => "Claimed",
            Self::Drained => "Drained",
            Self::Unavailable => "Unknown",
        }
    }
}

/// State words in lower case, separated by spaces, for each availability.
pub type StateTable = [(Availability, &'static str); 5];

/// None is unknown.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Amount {
    pub whole: Option<u64>,
    pub used: Option<u64>,
}

impl Amount {
    /// A node may run more than it is set up for.
    fn in_use(self) -> Option<u64> {
        self.used.map(|used| used.min(self.whole.unwrap_or(used)))
    }

    pub fn use_wholly(&mut self) {
        self.used = self.whole;
    }

    fn left(self) -> Option<u64> {
        self.whole.map(|whole| whole - self.in_use().unwrap_or_default())
    }
}

/// A kind of GPU, and how many of it a node has.
pub type Model = (String, Amount);

#[derive(Default, PartialEq)]
pub struct Node {
    pub name: String,
    /// If several nodes share a machine.
    pub host: Option<String>,
    /// The system's own words, with commas between them.
    pub states: String,
    pub availability: Availability,
    pub takes_no_jobs: bool,
    /// If it is closed now, that ends when its jobs do, or when a job has it woken.
    pub opens_later: bool,
    /// Set if its CPUs are threads, and a job is given whole cores.
    pub threads_per_core: Option<u64>,
    /// If its host has another name than it has.
    pub host_name: Option<String>,
    /// When it booted and when its daemon started, which tell it from a namesake in another pool.
    pub start_times: Option<String>,
    pub cpus: Amount,
    pub memory_mib: Amount,
    pub gpus: Amount,
    pub gpus_by_model: Vec<Model>,
    pub arch: Option<String>,
    pub os: Option<String>,
    pub partitions: Option<String>,
    pub features: Option<String>,
    /// What its administrator, or the system, has noted on it.
    pub reason: Option<String>,
    /// When that was, in seconds since 1970.
    pub reason_since: Option<u64>,
}

impl Node {
    fn standing_by(&self, table: &StateTable, oddities: &mut Oddities) -> Availability {
        let of_word = |word: &str| {
            let found = table.iter().find(|(_, words)| words.split(' ').any(|known| known.eq_ignore_ascii_case(word)));
            found.map(|(availability, _)| *availability).unwrap_or_else(|| {
                let (name, word) = (quoted(&self.name), quoted(word));
                oddities.note(format!("node {name} has the unknown state {word}, and counts as unavailable"));
                Availability::Unavailable
            })
        };
        self.states.split(',').map(of_word).max().unwrap_or(Availability::Unavailable)
    }

    pub fn is(&self, state: &str) -> bool {
        self.states.split(',').any(|own| own.eq_ignore_ascii_case(state))
    }

    pub fn machine(&self) -> &str {
        self.host.as_deref().unwrap_or(&self.name)
    }

    fn size(&self) -> usize {
        let texts = [
            &self.host,
            &self.host_name,
            &self.start_times,
            &self.arch,
            &self.os,
            &self.partitions,
            &self.features,
            &self.reason,
        ];
        let models = self.gpus_by_model.iter().map(|(model, _)| size_of::<Model>() + model.len());
        let texts = texts.into_iter().flatten().chain([&self.name, &self.name, &self.states]).map(String::capacity);
        NODE_BYTES + texts.chain(models).sum::<usize>()
    }

    fn drafts(&self, system: &str, common_gaps: Gaps) -> impl Iterator<Item = Draft> + use<> {
        let is_down = self.availability == Availability::Unavailable;
        let own_gaps = [
            (self.memory_mib.whole.is_none() && !is_down).then_some(Gap::Memory),
            (self.gpus.whole > Some(0) && self.gpus.used.is_none() && !is_down).then_some(Gap::GpusClaimed),
        ];
        let models: Vec<_> = self.gpus_by_model.iter().map(|(model, _)| model.as_str()).collect();
        let shared = self
            .platform(Draft::new(system))
            .text("MyType", "Machine")
            .text("Machine", self.machine())
            .text("NodeState", &*self.states)
            .text("Partitions", self.partitions.as_deref())
            .text("Features", self.features.as_deref())
            .text("Reason", self.reason.as_deref().map(|text| &text[..text.floor_char_boundary(MAX_REASON_BYTES)]))
            .text("GPUs_DeviceName", &*models.join(","))
            .flag("Absent", is_down)
            .lacking(common_gaps | own_gaps.into_iter().flatten().collect());
        let is_in_use = [self.cpus, self.memory_mib, self.gpus].iter().any(|amount| amount.used > Some(0));
        let claimed = is_in_use.then(|| {
            let claimed = shared.clone().text("Name", &*format!("slot1_1@{}", self.name)).flag("DynamicSlot", true);
            self.holding(claimed.text("State", "Claimed").text("Activity", "Busy"), Amount::in_use)
        });
        let rest = shared
            .text("Name", &*format!("slot1@{}", self.name))
            .flag("PartitionableSlot", true)
            .text("State", self.availability.slot_state())
            .text("Activity", "Idle")
            .expression("Start", self.takes_no_jobs.then_some("false"))
            .flag("SupercollectorOpensLater", self.opens_later && (is_down || self.availability == Availability::Owner))
            .text("NodeHostName", self.host_name.as_deref())
            .text("NodeStartTimes", self.start_times.as_deref())
            .number("EnteredCurrentState", self.reason_since)
            .number("CpusQuantum", self.threads_per_core)
            .number("NumDynamicSlots", u64::from(is_in_use))
            .number("TotalSlotCpus", self.cpus.whole)
            .number("TotalSlotMemory", self.memory_mib.whole)
            .number("TotalSlotGPUs", self.gpus.whole);
        claimed.into_iter().chain([self.holding(rest, Amount::left)])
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

/// One system's nodes, by name.
#[derive(Default)]
pub struct NodeList(pub BTreeMap<String, Node>);

impl NodeList {
    pub fn add(
        &mut self,
        node: Node,
        table: &StateTable,
        oddities: &mut Oddities,
        room: &mut Room,
    ) -> Result<(), String> {
        room.take(node.size())?;
        let node = Node { availability: node.standing_by(table, oddities), ..node };
        if self.0.get(&node.name).is_some_and(|earlier| *earlier != node) {
            oddities.note(format!("node {} is listed twice, with other values; the later counts", quoted(&node.name)));
        }
        self.0.insert(node.name.clone(), node);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What no node of a listing states, the system cannot give. Where some state GPUs, the others have none.
    fn common_gaps(&self) -> Gaps {
        let none_states = |part: fn(&Node) -> Option<u64>| self.0.values().all(|node| part(node).is_none());
        let (lacks_memory, lacks_gpus) =
            (none_states(|node| node.memory_mib.whole), none_states(|node| node.gpus.whole));
        let has_gpus = self.0.values().any(|node| node.gpus.whole > Some(0));
        let lacks_gpu_use = has_gpus && none_states(|node| node.gpus.used.filter(|_| node.gpus.whole > Some(0)));
        let gaps = [
            (Gap::Memory, lacks_memory),
            (Gap::MemoryClaimed, lacks_memory || none_states(|node| node.memory_mib.used)),
            (Gap::Gpus, lacks_gpus),
            (Gap::GpusClaimed, lacks_gpus || lacks_gpu_use),
        ];
        gaps.into_iter().filter_map(|(gap, is_gap)| is_gap.then_some(gap)).collect()
    }

    pub fn drafts(self, system: &'static str) -> impl Iterator<Item = Draft> {
        let common_gaps = self.common_gaps();
        self.0.into_values().flat_map(move |node| node.drafts(system, common_gaps))
    }
}
