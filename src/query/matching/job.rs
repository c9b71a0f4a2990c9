//! A job's ad, checked.

use std::collections::HashMap;
use std::io::Read;

use foldhash::fast::RandomState;

use super::resource::{ResourceRequest, resource_of};
use crate::classad::read::AdReader;
use crate::classad::{
    AdText, Attributes, Expr, Literal, Name, Syntax, Value, attribute_value, check_functions, parse, split_line,
};

/// Of a file. The attributes that are sent on may take half of it.
pub const MAX_JOB_BYTES: usize = 256 << 10;
const MAX_REQUESTS: usize = 32;
/// No policy reads these, and they often hold secrets.
const UNSENT: [&str; 4] = ["Env", "Environment", "Args", "Arguments"];

const WITHOUT_SLOTS: [(f64, &str); 3] = [(7.0, "scheduler"), (9.0, "grid"), (12.0, "local")];
const PARALLEL_UNIVERSE: f64 = 11.0;
const HELD: f64 = 5.0;
const DEDICATED: &str = "DedicatedScheduler";
const ADVICE: &str = "give what `condor_q -long` or `condor_submit -dry-run` prints";

#[derive(Clone, Debug)]
pub struct Job {
    lines: Vec<Vec<u8>>,
    /// By the hashes of their names.
    values: HashMap<u64, (Name, Vec<u8>), RandomState>,
    pub(super) requests: Vec<ResourceRequest>,
}

impl Attributes for Job {
    fn get(&self, name: &Name) -> Option<&[u8]> {
        self.values.get(&name.hash()).filter(|(own, _)| own == name).map(|(_, value)| &**value)
    }

    fn count(&self) -> usize {
        self.values.len()
    }
}

/// What `condor_submit -dry-run` and `condor_q` print around ads.
fn is_chatter(line: &str) -> bool {
    let line = line.trim();
    line == "." || line.starts_with("Dry-Run job") || line.starts_with("-- ") || line.contains(" job(s) dry-run to ")
}

impl Job {
    /// The first ad of a file, in any form that HTCondor prints.
    pub fn read(source: impl Read) -> Result<Self, String> {
        let mut bytes = Vec::new();
        source.take(MAX_JOB_BYTES as u64).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
        let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
        // The lines keep their numbers.
        let text: String = text.split_inclusive('\n').map(|line| if is_chatter(line) { "\n" } else { line }).collect();
        let is_cut = bytes.len() == MAX_JOB_BYTES && !text.trim_start().contains("\n\n");
        // An ad that was typed or pasted need not end with a line end.
        let text = text + "\n\n";
        let mut reader = AdReader::new(text.as_bytes()).map_err(|error| error.to_string())?;
        if is_cut {
            return Err(format!("it is over the limit of {} KiB", MAX_JOB_BYTES >> 10));
        }
        let first = reader.next_ad().map_err(|error| error.to_string())?.ok_or("it holds no ad")?;
        let job = Self::new(first.map_err(|flaw| format!("line {}: {flaw}", flaw.line))?)?;
        if !["JobUniverse", "RequestCpus", "RequestMemory"].iter().any(|name| job.get(&Name::new(name)).is_some()) {
            return Err(format!("it asks for no cores and no memory, so it is no job's ad; {ADVICE}"));
        }
        while let Ok(Some(Ok(other))) = reader.next_ad() {
            if other.get("ClusterId").is_some_and(|cluster| Some(cluster) != job.get(&Name::new("ClusterId"))) {
                return Err("it holds jobs of several clusters; name one, as in `condor_q -long 12.0`".into());
            }
        }
        Ok(job)
    }

    pub fn from_lines<L: AsRef<[u8]>>(lines: impl IntoIterator<Item = L>) -> Result<Self, String> {
        Self::new(&AdText::from_lines(lines).map_err(|flaw| flaw.to_string())?)
    }

    /// An [`AdText`] has no private attributes.
    fn new(ad: &AdText) -> Result<Self, String> {
        ad.check().map_err(|flaw| format!("line {}: {flaw}", flaw.line))?;
        let mut job = Self { lines: Vec::new(), values: HashMap::default(), requests: Vec::new() };
        for (name, value) in ad.lines().filter_map(split_line) {
            let name = Name::new(name);
            if !UNSENT.iter().any(|unsent| name.matches(unsent)) {
                job.lines.push([name.as_str().as_bytes(), b" = ", value].concat());
                job.values.insert(name.hash(), (name, value.to_vec()));
            }
        }
        if job.lines.iter().map(Vec::len).sum::<usize>() > MAX_JOB_BYTES / 2 {
            return Err(format!("the job's ad is over the limit of {} KiB", MAX_JOB_BYTES >> 11));
        }
        if let Some(other) = job.get(&Name::new("MyType")).filter(|named| !named.eq_ignore_ascii_case(b"\"Job\"")) {
            return Err(format!("the ad is no job's, since its MyType is {:.40}", String::from_utf8_lossy(other)));
        }
        let requirements = job.expr(&Name::new("Requirements"));
        let requirements =
            requirements.ok_or_else(|| format!("the ad has no Requirements, so it is no job's; {ADVICE}"))?;
        let universe = attribute_value(&job, &Name::new("JobUniverse")).number();
        if let Some((_, name)) = WITHOUT_SLOTS.iter().find(|(number, _)| Some(*number) == universe) {
            return Err(format!("a job of the {name} universe takes no slot in a pool"));
        }
        check_functions(&requirements).map_err(|cause| format!("in Requirements: {cause}"))?;
        job.requests = job.read_requests()?;
        if job.is_parallel() && !requirements.to_plain_text().contains(DEDICATED) {
            job.require_dedicated_slots();
        }
        Ok(job)
    }

    fn is_parallel(&self) -> bool {
        attribute_value(self, &Name::new("JobUniverse")).number() == Some(PARALLEL_UNIVERSE)
            || attribute_value(self, &Name::new("WantParallelScheduling")).truth() == Some(true)
    }

    /// The dedicated scheduler adds this itself, so it is in no job's ad.
    fn require_dedicated_slots(&mut self) {
        let name = Name::new("Requirements");
        let wanted = if self.get(&Name::new("Scheduler")).is_some() { "== MY.Scheduler" } else { "=!= undefined" };
        let value =
            [b"(", self.get(&name).unwrap_or_default(), format!(") && (TARGET.{DEDICATED} {wanted})").as_bytes()]
                .concat();
        self.lines.retain(|line| split_line(line).is_none_or(|(own, _)| !name.matches(own)));
        self.lines.push([b"Requirements = ", &value[..]].concat());
        self.values.insert(name.hash(), (name, value));
    }

    /// How many slots one copy needs at once.
    pub fn nodes(&self) -> u64 {
        let hosts =
            ["MaxHosts", "MinHosts"].into_iter().find_map(|name| attribute_value(self, &Name::new(name)).number());
        hosts.filter(|_| self.is_parallel()).map_or(1, |hosts| (hosts as u64).max(1))
    }

    /// What the asker should know of the job, whatever the pool.
    pub fn remarks(&self) -> Vec<String> {
        let is_held = attribute_value(self, &Name::new("JobStatus")).number() == Some(HELD);
        let held = is_held.then(|| {
            let reason = attribute_value(self, &Name::new("HoldReason"));
            let reason =
                reason.bytes().map(|reason| format!(" ({:.200})", String::from_utf8_lossy(reason))).unwrap_or_default();
            format!("the job is held{reason}, and starts nowhere until it is released")
        });
        let nodes = self.nodes();
        held.into_iter()
            .chain(
                (nodes > 1).then(|| format!("each copy needs {nodes} nodes at once, and a machine's row counts nodes")),
            )
            .collect()
    }

    pub fn lines(&self) -> &[Vec<u8>] {
        &self.lines
    }

    /// How much of it one node asks for, unless that depends on the slot.
    pub fn amount_of(&self, resource: &str) -> Option<f64> {
        match self.requests.iter().find(|request| request.resource.matches(resource)) {
            Some(request) => request.amount.evaluate(self).ok()?.number(),
            None => Some(0.0),
        }
    }

    /// The attributes in which a slot offers what it asks for.
    pub fn names_of_supplies(&self) -> impl Iterator<Item = &Name> {
        self.requests.iter().flat_map(|own| {
            [&own.resource, &own.total, &own.available, &own.assigned, &own.consumption].into_iter().chain(&own.quantum)
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.values.values().map(|(name, _)| name)
    }

    pub fn wants(&self, resource: &str) -> bool {
        self.requests.iter().any(|request| request.resource.matches(resource))
    }

    pub fn constrains(&self, resource: &str) -> bool {
        self.requests.iter().any(|request| request.resource.matches(resource) && request.constraint.is_some())
    }

    fn expr(&self, name: &Name) -> Option<Expr> {
        parse(self.get(name)?, Syntax::Old).ok()
    }

    fn read_requests(&self) -> Result<Vec<ResourceRequest>, String> {
        let mut resources: Vec<_> = self.values.values().filter_map(|(name, _)| resource_of(name)).collect();
        resources.extend((self.get(&Name::new("RequestCpus")).is_none()).then_some("Cpus"));
        resources.sort_unstable();
        if resources.len() > MAX_REQUESTS {
            return Err(format!("the job asks for more than {MAX_REQUESTS} kinds of resource"));
        }
        resources.into_iter().filter_map(|resource| self.request(resource).transpose()).collect()
    }

    /// None if it asks for none of it.
    fn request(&self, resource: &str) -> Result<Option<ResourceRequest>, String> {
        let usual = ResourceRequest::of(resource);
        let attribute = &usual.attribute;
        let stated = self.expr(attribute);
        let amount = stated.as_ref().map_or(Expr::Literal(Literal::Integer(1)), |_| usual.amount.clone());
        let is_basic = ["Cpus", "Memory", "Disk"].iter().any(|basic| resource.eq_ignore_ascii_case(basic));
        let value = amount.evaluate(self).unwrap_or(Value::Error);
        match (value.number(), &value) {
            (Some(number), _) if number > 0.0 && number.is_finite() => {}
            // It may depend on the slot.
            (_, Value::Undefined) if stated.as_ref().is_some_and(reads_the_slot) => {}
            (Some(0.0), _) | (_, Value::Undefined) if !is_basic => return Ok(None),
            (None, Value::String(_)) if !is_basic && !resource.eq_ignore_ascii_case("GPUs") => return Ok(None),
            _ => {
                return Err(format!(
                    "{attribute} must be a number above 0, but is {}",
                    value.to_expr().to_plain_text()
                ));
            }
        }
        let constraint = Some(Name::new(format!("Require{resource}"))).filter(|name| self.get(name).is_some());
        Ok(Some(ResourceRequest { amount, constraint, ..usual }))
    }
}

fn reads_the_slot(expr: &Expr) -> bool {
    let mut has_names = false;
    expr.visit(&mut |part| has_names |= matches!(part, Expr::Attribute(_)));
    has_names
}
