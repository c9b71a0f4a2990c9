//! The ad that `condor_submit` would make of a few settings.

use super::job::Job;
use super::resource::resource_of;
use crate::classad::{Expr, Name, Syntax, compile};

/// As people write them. All but the first four are repeatable.
#[derive(clap::Args, Clone, Debug, Default, PartialEq)]
pub struct JobRequest {
    /// The job's cores [default: 1]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    pub cpus: Option<String>,

    /// Its memory, like 64GiB, or a number of MiB [default: 128]
    #[arg(long, value_name = "SIZE", allow_hyphen_values = true)]
    pub memory: Option<String>,

    /// Its disk, like 20GiB, or a number of KiB [default: 1024]
    #[arg(long, value_name = "SIZE", allow_hyphen_values = true)]
    pub disk: Option<String>,

    /// Its GPUs
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    pub gpus: Option<String>,

    /// What a slot must meet, like 'OpSys == "LINUX"'; repeatable
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub require: Vec<String>,

    /// What each GPU must meet, like 'Capability >= 8'; repeatable
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub require_gpus: Vec<String>,

    /// A node must be in one of these partitions or queues
    #[arg(long = "partition", value_name = "NAME,...")]
    pub partitions: Vec<String>,

    /// A node must have all these features or properties
    #[arg(long = "feature", value_name = "NAME,...")]
    pub features: Vec<String>,

    /// One more attribute of the job, like 'AcctGroup="group_ml"' or RequestLicenses=1; repeatable
    #[arg(long, value_name = "NAME=EXPR")]
    pub set: Vec<String>,
}

const KIB: f64 = 1024.0;
const USUAL: [&str; 6] = [
    "JobUniverse = 5",
    "JobStatus = 1",
    "NumJobStarts = 0",
    "RequestCpus = 1",
    "RequestMemory = 128",
    "RequestDisk = 1024",
];

fn count(what: &str, text: &str) -> Result<u32, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|&count| count > 0)
        .ok_or_else(|| format!("{what} must be a whole number above 0, not {text:?}"))
}

/// In `unit`s. As in a submit file, G and GB mean what GiB does.
fn size(what: &str, text: &str, unit: f64) -> Result<u64, String> {
    let (number, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = ["k", "m", "g", "t"].iter().position(|prefix| {
        ["", "b", "ib"].iter().any(|ending| suffix.trim().eq_ignore_ascii_case(&format!("{prefix}{ending}")))
    });
    let scale = if suffix.is_empty() { Some(1.0) } else { power.map(|power| KIB.powi(1 + power as i32) / unit) };
    let amount = number.trim().parse::<f64>().ok().zip(scale).map(|(number, scale)| (number * scale).ceil());
    let amount = amount.filter(|amount| (1.0..1e15).contains(amount));
    amount.map(|amount| amount as u64).ok_or_else(|| format!("{what} must be a size above 0, like 64GiB, not {text:?}"))
}

fn compile_each(what: &str, sources: &[String]) -> Result<Vec<Expr>, String> {
    sources.iter().map(|source| compile(source).map_err(|cause| format!("in {what}: {cause}"))).collect()
}

fn text(expr: &Expr) -> String {
    String::from_utf8_lossy(&expr.to_text(Syntax::Old)).into_owned()
}

fn all_of(clauses: impl IntoIterator<Item = String>) -> String {
    clauses.into_iter().map(|clause| format!("({clause})")).collect::<Vec<_>>().join(" && ")
}

/// This host's `Arch` and `OpSys`, as HTCondor spells them.
fn platform() -> [(&'static str, String); 2] {
    let arch = match std::env::consts::ARCH {
        "x86_64" => "X86_64",
        "powerpc64" => "ppc64le",
        other => other,
    };
    [("Arch", arch.into()), ("OpSys", std::env::consts::OS.to_uppercase())]
}

impl JobRequest {
    pub fn job(&self) -> Result<Job, String> {
        let mut lines = USUAL.map(String::from).to_vec();
        let amounts = [
            ("Cpus", self.cpus.as_deref().map(|text| count("cpus", text).map(u64::from))),
            ("Memory", self.memory.as_deref().map(|text| size("memory", text, KIB * KIB))),
            ("Disk", self.disk.as_deref().map(|text| size("disk", text, KIB))),
            ("GPUs", self.gpus.as_deref().map(|text| count("gpus", text).map(u64::from))),
        ];
        for (resource, amount) in amounts {
            lines.extend(amount.transpose()?.map(|amount| format!("Request{resource} = {amount}")));
        }
        if !self.require_gpus.is_empty() {
            lines.extend(self.gpus.is_none().then(|| "RequestGPUs = 1".into()));
            lines.push(format!(
                "RequireGPUs = {}",
                all_of(compile_each("require-gpus", &self.require_gpus)?.iter().map(text))
            ));
        }
        let mut required = compile_each("require", &self.require)?;
        let mut has_disk = self.disk.is_some();
        for setting in &self.set {
            let (name, source) =
                setting.split_once('=').ok_or("write set as NAME=EXPR, like AcctGroup=\"group_ml\"")?;
            let name = Name::new(name.trim().trim_start_matches('+'));
            let expr = compile(source).map_err(|cause| format!("in {name}: {cause}"))?;
            has_disk |= name.matches("RequestDisk");
            if name.matches("Requirements") {
                required.push(expr);
            } else if let Expr::Attribute(word) = &expr
                && !word.as_str().starts_with("Request")
            {
                return Err(format!(
                    "in {name}: write text in quotes, like {name}=\"{word}\"; in a shell, put all that in single quotes"
                ));
            } else if resource_of(&name).is_some()
                && expr.evaluate(&Vec::new()).is_ok_and(|value| value.number() == Some(0.0) || value.bytes().is_some())
            {
                return Err(format!("{name} must be a number above 0, but is {}", text(&expr)));
            } else {
                lines.push(format!("{name} = {}", text(&expr)));
            }
        }
        let draft = Job::from_lines(lines.iter().map(String::as_str).chain(["Requirements = true"]))?;
        lines.push(format!("Requirements = {}", all_of(self.clauses(&required, &draft, has_disk))));
        Job::from_lines(lines)
    }

    /// As with `condor_submit`, what the user's own requirements mention gets no clause besides, but for memory and disk.
    fn clauses(&self, required: &[Expr], draft: &Job, has_disk: bool) -> Vec<String> {
        let mut mentioned = Vec::new();
        for expr in required {
            expr.visit(&mut |part| match part {
                Expr::Attribute(name) | Expr::Select(_, name) => mentioned.push(name.as_str().to_lowercase()),
                _ => {}
            });
        }
        // `OpSysAndVer` stands for `OpSys` too.
        let is_open = |name: &str| {
            !mentioned.iter().any(|own| own.eq_ignore_ascii_case(name) || (name == "OpSys" && own.starts_with("opsys")))
        };
        let quoted = |name: &String| text(&Expr::string(name));
        let mut clauses: Vec<_> = required.iter().map(text).collect();
        clauses.extend(
            self.partitions
                .iter()
                .map(|name| format!("stringListMember({},TARGET.Partitions)", quoted(name)))
                .reduce(|a, b| format!("{a} || {b}")),
        );
        clauses.extend(self.features.iter().map(|name| format!("stringListMember({},TARGET.Features)", quoted(name))));
        clauses.extend(
            platform()
                .iter()
                .filter(|(name, _)| is_open(name))
                .map(|(name, own)| format!("TARGET.{name} == {}", quoted(own))),
        );
        for request in draft.requests.iter().filter(|request| has_disk || !request.resource.matches("Disk")) {
            let (resource, attribute) = (&request.resource, &request.attribute);
            clauses.extend(match &request.constraint {
                Some(constraint) => {
                    Some(format!("countMatches(MY.{constraint},TARGET.{}) >= {attribute}", request.available))
                }
                None => (resource.matches("Memory") || resource.matches("Disk") || is_open(resource.as_str()))
                    .then(|| format!("TARGET.{resource} >= {attribute}")),
            });
        }
        clauses
    }
}
