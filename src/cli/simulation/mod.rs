//! A made-up pool that keeps its size while its use rises and falls.

mod finished;
mod past;
mod queue;

use std::f64::consts::TAU;

use fastrand::Rng;

pub use self::finished::finished_jobs;
pub use self::past::{LENGTH_OF_PAST, invent_past};
use self::queue::LICENSED;
use crate::classad::{AdText, Flaw};
use crate::model::summary::SlotState;

/// Groups, each with a user who is named for the work.
pub const SUBMITTERS: [(&str, &str); 6] = [
    ("group_bio", "folding"),
    ("group_chem", "dynamics"),
    ("group_physics", "lattice"),
    ("group_bio", "genomes"),
    ("group_physics", "plasma"),
    ("group_ml", "training"),
];
/// How many rounds the load takes to rise and fall once.
const ROUNDS_PER_CYCLE: f64 = 120.0;
const GPU_MODELS: [&str; 2] = ["NVIDIA A100-SXM4-80GB", "Tesla V100-PCIE-32GB"];
const MIB_PER_CORE: u64 = 4096;

#[derive(Clone, Debug)]
pub struct PoolShape {
    /// Ends every host name.
    pub domain: String,
    pub machines: usize,
    /// At least one for each machine.
    pub slots: usize,
    pub windows_share: f64,
    pub seed: u64,
    /// How many of [`SUBMITTERS`] it has.
    pub submitters: usize,
    /// The pool whose jobs flock to this one, and how many of them run here.
    pub visitor: Option<(String, usize)>,
    /// How many of its own jobs run elsewhere.
    pub flocked: usize,
    /// Its schedd runs as many jobs as it may.
    pub is_schedd_full: bool,
}

pub struct SimulatedPool {
    shape: PoolShape,
    machines: Vec<Machine>,
    rng: Rng,
    /// Where the load is in its cycle, from 0 to 1.
    phase: f64,
}

/// A desktop has static slots of one core. A server has a partitionable slot, and the others are
/// cut from it.
struct Machine {
    windows: bool,
    gpus: u64,
    slots: Vec<Slot>,
    /// It always runs the visitor's jobs, whose number so stays what their home says.
    is_lent: bool,
}

#[derive(Clone, Copy)]
struct Slot {
    state: SlotState,
    cpus: u64,
    submitter: usize,
}

impl Machine {
    const LARGEST_JOB: u64 = 4;

    fn is_partitioned(&self) -> bool {
        !self.windows && self.slots.len() > 1
    }

    fn redraw(&mut self, load: f64, submitters: usize, rng: &mut Rng) {
        let partitioned = self.is_partitioned();
        let owner_is_back = self.windows && rng.f64() < 0.15 && !self.is_lent;
        for slot in &mut self.slots {
            let busy = rng.f64() < load || self.is_lent;
            let (state, cpus) = match (partitioned, busy) {
                (true, _) => (SlotState::Claimed, if busy { Self::LARGEST_JOB } else { 1 }),
                _ if owner_is_back => (SlotState::Owner, 1),
                (false, true) => (SlotState::Claimed, 1),
                (false, false) => (SlotState::Unclaimed, 1),
            };
            *slot = Slot { state, cpus, submitter: rng.usize(..submitters) };
        }
        if partitioned {
            let children = &self.slots[1..];
            let cpus = children.iter().map(|child| Self::LARGEST_JOB - child.cpus).sum();
            self.slots[0] = Slot { state: SlotState::Unclaimed, cpus, submitter: 0 };
        }
    }
}

impl SimulatedPool {
    pub fn new(shape: &PoolShape) -> Self {
        let mut rng = Rng::with_seed(shape.seed);
        let mut sizes = vec![1; shape.machines];
        if !sizes.is_empty() {
            (shape.machines..shape.slots).for_each(|_| sizes[rng.usize(..shape.machines)] += 1);
        }
        let mut visiting = shape.visitor.as_ref().map_or(0, |(_, jobs)| *jobs);
        let machine = |size| {
            let windows = rng.f64() < shape.windows_share;
            let gpus = if !windows && rng.f64() < 0.2 { 2 } else { 0 };
            let is_lent = windows && size <= visiting;
            visiting -= if is_lent { size } else { 0 };
            Machine {
                windows,
                gpus,
                is_lent,
                slots: vec![Slot { state: SlotState::Unclaimed, cpus: 1, submitter: 0 }; size],
            }
        };
        let machines = sizes.into_iter().map(machine).collect();
        let mut pool = Self { shape: shape.clone(), machines, phase: rng.f64(), rng };
        let load = pool.load();
        pool.machines.iter_mut().for_each(|machine| machine.redraw(load, shape.submitters, &mut pool.rng));
        pool
    }

    fn load(&self) -> f64 {
        0.65 + 0.3 * (TAU * self.phase).sin()
    }

    /// Jobs end and start on a fifth of the machines.
    pub fn step(&mut self) {
        self.phase += 1.0 / ROUNDS_PER_CYCLE;
        let load = self.load();
        for machine in &mut self.machines {
            if self.rng.f64() < 0.2 {
                machine.redraw(load, self.shape.submitters, &mut self.rng);
            }
        }
    }

    pub fn ad_count(&self) -> u64 {
        (self.machines.iter().map(|machine| machine.slots.len()).sum::<usize>() + self.job_texts().len()) as u64
    }

    /// All that the pool's daemons would send.
    pub fn ads(&self) -> impl Iterator<Item = Result<AdText, Flaw>> {
        let slots = self.machines.iter().enumerate().flat_map(move |(number, machine)| {
            let host = format!("{}{number:04}.{}", if machine.windows { "desk" } else { "node" }, self.shape.domain);
            (0..machine.slots.len()).map(move |index| self.slot_text(&host, machine, index))
        });
        slots.chain(self.job_texts()).map(|text| AdText::from_lines(text.lines().chain(["Simulated = true"])))
    }

    fn slot_text(&self, host: &str, machine: &Machine, index: usize) -> String {
        let Slot { state, cpus, submitter } = machine.slots[index];
        let domain =
            self.shape.visitor.as_ref().filter(|_| machine.is_lent).map_or(&self.shape.domain, |(domain, _)| domain);
        let user = |submitter: usize| format!("\"{}@{domain}\"", SUBMITTERS[submitter].1);
        let charged =
            |submitter: usize| format!("\"{}.{}@{domain}\"", SUBMITTERS[submitter].0, SUBMITTERS[submitter].1);
        let total_cpus: u64 = machine.slots.iter().map(|slot| slot.cpus).sum();
        let children = &machine.slots[1..];
        // The first job on a server, if it is a large one, takes a GPU.
        let child_gpus = |child: usize| u64::from(child == 0 && machine.gpus > 0 && children[0].cpus > 1);
        let list = |item: &dyn Fn(usize) -> String| (0..children.len()).map(item).collect::<Vec<_>>().join(",");
        let (name, slot_type, gpus, mut extra) = match (machine.is_partitioned(), index) {
            (false, _) => (format!("slot{}", index + 1), "Static", machine.gpus, String::new()),
            (true, 1..) => (format!("slot1_{index}"), "Dynamic", child_gpus(index - 1), "DynamicSlot = true\n".into()),
            (true, 0) => {
                let rollup = format!(
                    "PartitionableSlot = true\nTotalSlotCpus = {total_cpus}\nTotalSlotMemory = {}\nTotalSlotGPUs = {}\n\
                     NumDynamicSlots = {}\nChildState = {{ {} }}\nChildCpus = {{ {} }}\nChildMemory = {{ {} }}\n\
                     ChildGPUs = {{ {} }}\nChildRemoteUser = {{ {} }}\nChildAccountingGroup = {{ {} }}\n",
                    total_cpus * MIB_PER_CORE,
                    machine.gpus,
                    children.len(),
                    list(&|_| "\"Claimed\"".into()),
                    list(&|child| children[child].cpus.to_string()),
                    list(&|child| (children[child].cpus * MIB_PER_CORE).to_string()),
                    list(&|child| child_gpus(child).to_string()),
                    list(&|child| user(children[child].submitter)),
                    list(&|child| charged(children[child].submitter)),
                );
                ("slot1".into(), "Partitionable", machine.gpus - child_gpus(0), rollup)
            }
        };
        let (state, activity) = match state {
            SlotState::Claimed => {
                let (user, charged) = (user(submitter), charged(submitter));
                extra += &format!(
                    "RemoteUser = {user}\nAccountingGroup = {charged}\nRemoteScheddName = \"submit.{domain}\"\n"
                );
                let [busy, used] = finished::shares_at_work(submitter);
                let used = (used * (cpus * MIB_PER_CORE) as f64).round();
                extra += &format!("CpusUsage = {:.2}\nMemoryUsage = {used}\n", busy * cpus as f64);
                if gpus > 0 {
                    extra += &format!("GPUsAverageUsage = {busy}\n");
                }
                if submitter == LICENSED {
                    extra += "ConcurrencyLimits = \"solver\"\n";
                }
                ("Claimed", "Busy")
            }
            SlotState::Owner => ("Owner", "Idle"),
            _ => ("Unclaimed", "Idle"),
        };
        if machine.gpus > 0 {
            extra += &format!("GPUs_DeviceName = \"{}\"\n", GPU_MODELS[machine.slots.len() % 2]);
        }
        format!(
            "MyType = \"Machine\"\nName = \"{name}@{host}\"\nMachine = \"{host}\"\nArch = \"X86_64\"\nOpSys = \"{}\"\n\
             SlotType = \"{slot_type}\"\nState = \"{state}\"\nActivity = \"{activity}\"\nCpus = {cpus}\nMemory = {}\n\
             GPUs = {gpus}\nTotalCpus = {total_cpus}.0\nTotalMemory = {}\n{extra}",
            if machine.windows { "WINDOWS" } else { "LINUX" },
            cpus * MIB_PER_CORE,
            total_cpus * MIB_PER_CORE,
        )
    }
}
