//! A made-up pool that keeps its size while its use rises and falls.

use std::f64::consts::TAU;

use fastrand::Rng;

use crate::classad::{AdText, Flaw};
use crate::query::Measures;
use crate::summary::{Jobs, Resources, SlotState};

const GROUPS: [(&str, &str); 3] = [("group_bio", "folding"), ("group_chem", "dynamics"), ("group_physics", "lattice")];
/// How many rounds the load takes to rise and fall once.
const ROUNDS_PER_CYCLE: f64 = 120.0;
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
}

pub struct SimulatedPool {
    domain: String,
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
}

#[derive(Clone, Copy)]
struct Slot {
    state: SlotState,
    cpus: u64,
    group: usize,
}

impl Machine {
    const LARGEST_JOB: u64 = 4;

    fn is_partitioned(&self) -> bool {
        !self.windows && self.slots.len() > 1
    }

    fn redraw(&mut self, load: f64, rng: &mut Rng) {
        let partitioned = self.is_partitioned();
        let owner_is_back = self.windows && rng.f64() < 0.15;
        for slot in &mut self.slots {
            let busy = rng.f64() < load;
            let (state, cpus) = match (partitioned, busy) {
                (true, _) => (SlotState::Claimed, if busy { Self::LARGEST_JOB } else { 1 }),
                _ if owner_is_back => (SlotState::Owner, 1),
                (false, true) => (SlotState::Claimed, 1),
                (false, false) => (SlotState::Unclaimed, 1),
            };
            *slot = Slot { state, cpus, group: rng.usize(..GROUPS.len()) };
        }
        if partitioned {
            let children = &self.slots[1..];
            let cpus = children.iter().map(|child| Self::LARGEST_JOB - child.cpus).sum();
            self.slots[0] = Slot { state: SlotState::Unclaimed, cpus, group: 0 };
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
        let machine = |size| {
            let windows = rng.f64() < shape.windows_share;
            let gpus = if !windows && rng.f64() < 0.2 { 2 } else { 0 };
            Machine { windows, gpus, slots: vec![Slot { state: SlotState::Unclaimed, cpus: 1, group: 0 }; size] }
        };
        let machines = sizes.into_iter().map(machine).collect();
        let mut pool = Self { domain: shape.domain.clone(), machines, phase: rng.f64(), rng };
        let load = pool.load();
        pool.machines.iter_mut().for_each(|machine| machine.redraw(load, &mut pool.rng));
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
                machine.redraw(load, &mut self.rng);
            }
        }
    }

    pub fn ad_count(&self) -> u64 {
        (self.machines.iter().map(|machine| machine.slots.len()).sum::<usize>() + self.job_texts().len()) as u64
    }

    /// All that the pool's daemons would send.
    pub fn ads(&self) -> impl Iterator<Item = Result<AdText, Flaw>> {
        let slots = self.machines.iter().enumerate().flat_map(move |(number, machine)| {
            let host = format!("{}{number:04}.{}", if machine.windows { "desk" } else { "node" }, self.domain);
            (0..machine.slots.len()).map(move |index| self.slot_text(&host, machine, index))
        });
        slots.chain(self.job_texts()).map(|text| AdText::from_lines(text.lines().chain(["Simulated = true"])))
    }

    fn slot_text(&self, host: &str, machine: &Machine, index: usize) -> String {
        let Slot { state, cpus, group } = machine.slots[index];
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
                     ChildGPUs = {{ {} }}\n",
                    total_cpus * MIB_PER_CORE,
                    machine.gpus,
                    children.len(),
                    list(&|_| "\"Claimed\"".into()),
                    list(&|child| children[child].cpus.to_string()),
                    list(&|child| (children[child].cpus * MIB_PER_CORE).to_string()),
                    list(&|child| child_gpus(child).to_string()),
                );
                ("slot1".into(), "Partitionable", machine.gpus - child_gpus(0), rollup)
            }
        };
        let (state, activity) = match state {
            SlotState::Claimed => {
                extra += &format!("RemoteUser = \"{}@{}\"\n", GROUPS[group].1, self.domain);
                ("Claimed", "Busy")
            }
            SlotState::Owner => ("Owner", "Idle"),
            _ => ("Unclaimed", "Idle"),
        };
        format!(
            "MyType = \"Machine\"\nName = \"{name}@{host}\"\nMachine = \"{host}\"\nArch = \"X86_64\"\nOpSys = \"{}\"\n\
             SlotType = \"{slot_type}\"\nState = \"{state}\"\nActivity = \"{activity}\"\nCpus = {cpus}\nMemory = {}\n\
             GPUs = {gpus}\nTotalCpus = {total_cpus}.0\nTotalMemory = {}\n{extra}",
            if machine.windows { "WINDOWS" } else { "LINUX" },
            cpus * MIB_PER_CORE,
            total_cpus * MIB_PER_CORE,
        )
    }

    fn job_texts(&self) -> Vec<String> {
        let mut running = [0_u64; GROUPS.len()];
        let slots = self.machines.iter().flat_map(|machine| &machine.slots);
        slots.filter(|slot| slot.state == SlotState::Claimed).for_each(|slot| running[slot.group] += 1);
        // A queue builds up as the pool fills.
        let idle = running.map(|jobs| (jobs as f64 * (self.load() - 0.5).max(0.0)) as u64);
        let held = running.map(|jobs| jobs / 100);
        let domain = &self.domain;
        let [all_running, all_idle, all_held] = [running, idle, held].map(|jobs| jobs.iter().sum::<u64>());
        let scheduler = format!(
            "MyType = \"Scheduler\"\nName = \"submit.{domain}\"\nTotalRunningJobs = {all_running}\n\
             TotalIdleJobs = {all_idle}\nTotalHeldJobs = {all_held}\n"
        );
        let submitters = GROUPS.iter().enumerate().map(|(at, (group, user))| {
            format!(
                "MyType = \"Submitter\"\nName = \"{group}.{user}@{domain}\"\nScheddName = \"submit.{domain}\"\n\
                 RunningJobs = {}\nIdleJobs = {}\nHeldJobs = {}\n",
                running[at], idle[at], held[at]
            )
        });
        submitters.chain([scheduler]).collect()
    }
}

/// What a simulated pool that is like `now` might have been `seconds_ago`: busier by day and in term, and smaller long ago.
pub fn past(now: Measures, seconds_ago: i64, seed: u64) -> Measures {
    let (days, offset) = (seconds_ago as f64 / 86_400.0, seed as f64 / 7.0);
    let wave = |(period, height): (f64, f64)| height * ((TAU * (days / period + offset)).sin() - (TAU * offset).sin());
    let size = 1.0 - (days / 75.0 + offset.fract()).floor() * 0.04;
    let (Some(mut figures), Some(jobs)) = (now.figures, now.jobs) else { return now };
    let usable = figures.claimed.cpus + figures.free.cpus;
    let share = figures.claimed.cpus as f64 / usable.max(1) as f64;
    let change = [(0.031, 0.02), (0.17, 0.03), (1.0, 0.12), (7.0, 0.07), (122.0, 0.06)].map(wave).iter().sum::<f64>();
    let (then, scaled) =
        ((share + change).clamp(0.05, 0.99), |count: u64, factor: f64| (count as f64 * factor * size) as u64);
    let resized = |held: Resources, factor| Resources {
        slots: scaled(held.slots, factor),
        cpus: scaled(held.cpus, factor),
        memory_mib: scaled(held.memory_mib, factor),
        gpus: scaled(held.gpus, factor),
    };
    let (busier, freer) = (then / share.max(0.01), (1.0 - then) / (1.0 - share).max(0.01));
    figures.machines = scaled(figures.machines, 1.0);
    (figures.claimed, figures.free) = (resized(figures.claimed, busier), resized(figures.free, freer));
    figures.by_state = figures.by_state.map(|held| resized(held, 1.0));
    figures.by_state[SlotState::Claimed as usize] = figures.claimed;
    figures.by_state[SlotState::Unclaimed as usize] = figures.free;
    let idle = scaled(jobs.idle, 1.0).saturating_add_signed((jobs.running as f64 * change) as i64);
    Measures {
        unknown: now.unknown,
        figures: Some(figures),
        jobs: Some(Jobs { running: scaled(jobs.running, busier), idle, held: scaled(jobs.held, busier), ..jobs }),
    }
}
