//! A busy pool. Every core runs a job; jobs end and start, and whole machines retire and come back under new names.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use fastrand::Rng;
use supercollector::cedar::codec::Writer;

use super::{TEMPLATE_HOST, TEMPLATES, drifts, is_sent};

const UPDATE: i64 = 0;
const INVALIDATE: i64 = 13;
/// Of the events. The others send a slot's ad again.
const SHARE_OF_JOB_ENDS: f64 = 0.25;
const JOBS_IN_A_CORES_LIFE: f64 = 10.0;
const SITES: u64 = 32;
const LISTED: &str = "AccountingGroup Activity Cpus CurrentRank Disk DSlotId EnteredCurrentState Memory Name RemoteOwner \
                      RemoteUser RetirementTimeRemaining State";

type Values = BTreeMap<String, String>;
pub type Message = Vec<u8>;

/// In the order of a hash table, as a daemon sends them. With each is whether it drifts.
struct Layout(Vec<(String, String, bool)>);

struct Machine {
    startd: String,
    own: Values,
    /// Of its partitionable slot, and of its dynamic ones.
    layouts: [Layout; 2],
    jobs: Vec<Values>,
    started: u64,
}

pub struct BusyPool {
    rng: Rng,
    cores: usize,
    is_large: bool,
    is_sealed: bool,
    machines: Vec<Machine>,
    made: u64,
}

fn values<const N: usize>(pairs: [(&str, String); N]) -> Values {
    pairs.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

/// What makes a grid pool's ads 22 KB. Sites differ in which attributes they have, and a third are each machine's own.
fn grid_attributes(site: u64, rng: &mut Rng) -> impl Iterator<Item = (String, String)> {
    (0..420_u64).filter(move |index| index % 7 > 0 || Rng::with_seed(index << 8 | site).bool()).map(move |index| {
        let mut shape = Rng::with_seed(index);
        let name = format!("GLIDEIN_{}{index}", "Setting".repeat(shape.usize(..3)));
        let value = match shape.u8(..100) {
            0..14 => rng.u32(..).to_string(),
            14..32 => format!("\"/scratch/glide_{:08}/client\"", rng.u32(..100_000_000)),
            32..42 => format!("\"site{site}.example.org\""),
            42..46 => format!("ifThenElse(TARGET.Want{index} =?= true,{},false)", ["MY.Memory > 2048"; 8].join(" && ")),
            46..76 => "true".into(),
            _ => format!("\"{}\"", "value ".repeat(shape.usize(1..6))),
        };
        (name, value)
    })
}

impl BusyPool {
    /// Large ads are like those of a grid pool. Sealed ones are framed as under AES.
    pub fn new(cores: usize, is_large: bool, is_sealed: bool) -> Self {
        Self { rng: Rng::with_seed(1), cores, is_large, is_sealed, machines: Vec::new(), made: 0 }
    }

    pub fn slots(&self) -> usize {
        self.machines.len() * (self.cores + 1)
    }

    pub fn add_machine(&mut self) -> Vec<Message> {
        self.made += 1;
        let (number, site) = (self.made, self.rng.u64(..SITES));
        let (host, address) = (
            format!("n{number}.pool.example"),
            format!("127.{}.{}.{}", 1 + (number >> 16), number >> 8 & 255, number & 255),
        );
        let grid: Vec<_> = grid_attributes(site, &mut self.rng).filter(|_| self.is_large).collect();
        let (parent, child) = TEMPLATES.trim().split_once("\n\n").expect("two templates");
        let layouts = [parent, child].map(|template| {
            let own = template.lines().filter(|line| is_sent(line)).filter_map(|line| line.split_once(" = "));
            let own = own.map(|(name, value)| {
                (name.to_owned(), value.replace(TEMPLATE_HOST, &host).replace("127.0.0.1", &address))
            });
            let line = |(name, value): (String, String)| (name.clone(), value.clone(), drifts(&name, &value));
            let mut lines: Vec<_> = own.chain(grid.iter().cloned()).map(line).collect();
            lines.sort_by_cached_key(|(name, ..)| BuildHasherDefault::<DefaultHasher>::new().hash_one(name));
            Layout(lines)
        });
        let mut own =
            values([("TotalCpus", format!("{}.0", self.cores)), ("TotalMemory", (4096 * self.cores).to_string())]);
        for name in ["DaemonStartTime", "KFlops", "Mips", "TotalDisk", "TotalSlotDisk"] {
            own.insert(name.into(), self.rng.u32(100_000_000..1_700_000_000).to_string());
        }
        let startd = format!("glidein_{}@{host}", self.rng.u32(..1_000_000));
        self.machines.push(Machine { startd, own, layouts, jobs: Vec::new(), started: 0 });
        let at = self.machines.len() - 1;
        let children: Vec<_> = (0..self.cores).map(|_| self.start_job(at)).collect();
        [self.parent(at)].into_iter().chain(children).collect()
    }

    pub fn event(&mut self) -> Vec<Message> {
        let (at, job, chance) = (self.rng.usize(..self.machines.len()), self.rng.usize(..self.cores), self.rng.f64());
        if chance < SHARE_OF_JOB_ENDS / self.cores as f64 / JOBS_IN_A_CORES_LIFE {
            let old = self.machines.swap_remove(at);
            let names = old.jobs.iter().map(|job| job["Name"].clone()).chain([format!("\"slot1@{}\"", old.startd)]);
            let goodbyes: Vec<_> = names.map(|name| self.invalidation(&old, &name)).collect();
            [goodbyes, self.add_machine()].concat()
        } else if chance < SHARE_OF_JOB_ENDS {
            let ended = self.machines[at].jobs.remove(job);
            let (goodbye, freed) = (self.invalidation(&self.machines[at], &ended["Name"]), self.parent(at));
            let child = self.start_job(at);
            vec![goodbye, freed, self.parent(at), child]
        } else if self.rng.usize(..=self.cores) == 0 {
            vec![self.parent(at)]
        } else {
            vec![self.update(at, 1, &self.machines[at].jobs[job].clone())]
        }
    }

    fn start_job(&mut self, at: usize) -> Message {
        let (rng, machine) = (&mut self.rng, &mut self.machines[at]);
        machine.started += 1;
        let (user, memory) = (format!("user{:03}@submit.example", rng.u32(..300)), (1024 * rng.u32(1..4)).to_string());
        let job = values([
            ("Name", format!("\"slot1_{}@{}\"", machine.started, machine.startd)),
            ("DSlotId", machine.started.to_string()),
            ("State", "\"Claimed\"".into()),
            ("Activity", "\"Busy\"".into()),
            ("Cpus", "1".into()),
            ("TotalSlotCpus", "1".into()),
            ("Memory", memory.clone()),
            ("TotalSlotMemory", memory),
            ("Disk", rng.u32(..10_000_000).to_string()),
            ("EnteredCurrentState", rng.u32(1_798_000_000..1_798_100_000).to_string()),
            ("JobId", format!("\"{}.0\"", rng.u32(..10_000_000))),
            ("JobStart", rng.u32(1_798_000_000..1_798_100_000).to_string()),
            ("CurrentRank", "0.0".into()),
            ("RetirementTimeRemaining", "0".into()),
            ("GlobalJobId", format!("\"submit.example#{}.0#{}\"", rng.u32(..10_000_000), rng.u32(..))),
            ("AccountingGroup", format!("\"group_project{:02}.{user}\"", rng.u32(..50))),
            ("RemoteOwner", format!("\"{user}\"")),
            ("RemoteUser", format!("\"{user}\"")),
        ]);
        machine.jobs.push(job.clone());
        self.update(at, 1, &job)
    }

    fn parent(&mut self, at: usize) -> Message {
        let Machine { startd, jobs, .. } = &self.machines[at];
        let used: usize = jobs.iter().map(|job| job["Memory"].parse::<usize>().expect("a number")).sum();
        let mut own = values([
            ("Name", format!("\"slot1@{startd}\"")),
            ("NumDynamicSlots", jobs.len().to_string()),
            ("TotalSlotCpus", self.cores.to_string()),
            ("Cpus", (self.cores - jobs.len()).to_string()),
            ("TotalSlotMemory", (4096 * self.cores).to_string()),
            ("Memory", (4096 * self.cores - used).to_string()),
        ]);
        for name in LISTED.split(' ') {
            let items: Vec<_> = jobs.iter().map(|job| job[name].as_str()).collect();
            own.insert(format!("Child{name}"), format!("{{ {} }}", items.join(",")));
        }
        self.update(at, 0, &own)
    }

    fn update(&mut self, at: usize, layout: usize, own: &Values) -> Message {
        let (rng, machine) = (&mut self.rng, &self.machines[at]);
        let line = |(name, value, drifts): &(String, String, bool)| match own.get(name).or(machine.own.get(name)) {
            Some(value) => format!("{name} = {value}"),
            None if *drifts && value.contains('.') => format!("{name} = {:.6}", 8.0 * rng.f64()),
            None if *drifts => format!("{name} = {}", rng.u32(..1_000_000)),
            None => format!("{name} = {value}"),
        };
        let lines: Vec<_> = machine.layouts[layout].0.iter().map(line).collect();
        let private: Vec<_> =
            lines.iter().filter(|line| line.starts_with("Name =") || line.starts_with("MyAddress =")).collect();
        let mut writer = Writer::new(self.is_sealed);
        writer.int(UPDATE).ad(&lines).ad(&private);
        writer.bytes
    }

    fn invalidation(&self, machine: &Machine, name: &str) -> Message {
        let (_, address, _) = machine.layouts[0].0.iter().find(|(name, ..)| name == "MyAddress").expect("an address");
        let mut writer = Writer::new(self.is_sealed);
        writer.int(INVALIDATE).ad(&[
            "MyType = \"Query\"".into(),
            "TargetType = \"Machine\"".into(),
            format!("Requirements = TARGET.Name == {name}"),
            format!("Name = {name}"),
            format!("MyAddress = {address}"),
        ]);
        writer.bytes
    }
}
