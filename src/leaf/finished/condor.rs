//! What the ad of an HTCondor job in a history says. `docs/finished-jobs.md` has the rules.

use itertools::Itertools;

use super::Entry;
use crate::cedar::client::collector_name;
use crate::classad::{AdText, Name, Value, attribute_value, plain_integer};
use crate::leaf::jobs::schedd_of;
use crate::leaf::store::{NO_GROUP, SubmitterNames};
use crate::model::finished::{FinishedJob, JobId, Outcome, Run, size_class};
use crate::model::summary::{Tags, facet, holder_name, label_value};

pub const READ: &str = "ClusterId ProcId GlobalJobId JobStatus JobUniverse User Owner AccountingGroup AcctGroup \
    AcctGroupUser QDate JobStartDate CompletionDate EnteredCurrentStatus ExitBySignal ExitCode RemoteWallClockTime \
    CommittedTime CpusProvisioned RequestCpus MemoryProvisioned RequestMemory GPUsProvisioned RequestGPUs MaxHosts \
    CumulativeRemoteUserCpu CumulativeRemoteSysCpu RemoteUserCpu RemoteSysCpu MemoryUsage RoutedToJobId LastRemotePool";

const REMOVED: f64 = 3.0;
const COMPLETED: f64 = 4.0;
const ON_THE_SCHEDDS_HOST: [f64; 2] = [7.0, 12.0];
const GRID_UNIVERSE: f64 = 9.0;
const PARALLEL_UNIVERSE: f64 = 11.0;
/// No real time or amount is larger.
const LARGEST: f64 = 1e11;

struct Job<'a>(&'a AdText);

impl Job<'_> {
    fn text(&self, name: &str) -> Option<String> {
        self.0.string(name).filter(|text| !text.is_empty()).map(|text| label_value(&text))
    }

    /// One that is there and is no number would count as nothing, unseen.
    fn number(&self, name: &str) -> Result<Option<f64>, String> {
        let Some(text) = self.0.get(name) else { return Ok(None) };
        let number = match plain_integer(text) {
            Some(whole) => Some(whole as f64),
            None => match attribute_value(self.0, &Name::new(name)) {
                Value::Undefined => return Ok(None),
                value => value.number().or_else(|| value.truth().map(f64::from)),
            },
        };
        number.filter(|own| own.abs() <= LARGEST).map(Some).ok_or_else(|| format!("its {name} is not a number"))
    }

    /// Clocks that disagree make some negative.
    fn amount(&self, name: &str) -> Result<Option<f64>, String> {
        Ok(self.number(name)?.map(|amount| amount.max(0.0)))
    }

    /// HTCondor has 0 for what has not happened, or has not been measured.
    fn positive(&self, name: &str) -> Result<Option<f64>, String> {
        Ok(self.number(name)?.filter(|own| *own > 0.0))
    }

    /// A request is the user's own expression, and may be anything.
    fn given(&self, provisioned: &str, request: &str) -> Result<Option<f64>, String> {
        Ok(self.amount(provisioned)?.or_else(|| self.amount(request).ok()?))
    }

    fn cpu_seconds(&self) -> Result<Option<f64>, String> {
        for [user, system] in [["CumulativeRemoteUserCpu", "CumulativeRemoteSysCpu"], ["RemoteUserCpu", "RemoteSysCpu"]]
        {
            if let Some(seconds) = self.amount(user)? {
                return Ok(Some(seconds + self.amount(system)?.unwrap_or_default()));
            }
        }
        Ok(None)
    }

    fn outcome(&self, status: f64) -> Result<Outcome, String> {
        let is_set = |name| Ok::<_, String>(self.number(name)?.is_some_and(|own| own != 0.0));
        Ok(match status {
            REMOVED => Outcome::Removed,
            _ if is_set("ExitBySignal")? || is_set("ExitCode")? => Outcome::Failed,
            _ => Outcome::Succeeded,
        })
    }

    fn run(&self, status: f64) -> Result<Run, String> {
        let (started, universe) = (self.positive("JobStartDate")?, self.number("JobUniverse")?.unwrap_or_default());
        let seconds = self.amount("RemoteWallClockTime")?.or((started.is_none() && status == REMOVED).then_some(0.0));
        let nodes = if universe == PARALLEL_UNIVERSE { self.positive("MaxHosts")?.unwrap_or(1.0) } else { 1.0 };
        let of_all_nodes = |amount: Option<f64>| amount.map(|each| each * nodes);
        // Only the first node of a parallel job tells what it has used, and few grid systems tell any of it.
        let is_told = |used: &f64| nodes == 1.0 && (universe != GRID_UNIVERSE || *used > 0.0);
        Ok(Run {
            outcome: Some(self.outcome(status)?),
            wait: started.zip(self.positive("QDate")?).map(|(start, submitted)| (start - submitted).max(0.0)),
            seconds: if ON_THE_SCHEDDS_HOST.contains(&universe) { Some(0.0) } else { seconds },
            cores: of_all_nodes(self.given("CpusProvisioned", "RequestCpus")?),
            memory_mib: of_all_nodes(self.given("MemoryProvisioned", "RequestMemory")?),
            gpus: of_all_nodes(self.given("GPUsProvisioned", "RequestGPUs")?).unwrap_or_default(),
            cpu_seconds: self.cpu_seconds()?.filter(is_told),
            used_memory_mib: self.positive("MemoryUsage")?.filter(is_told),
            lost_seconds: seconds.zip(self.amount("CommittedTime")?).map(|(all, kept)| (all - kept).max(0.0)),
        })
    }

    /// As its negotiator would cut it, if the pool's groups are known, and otherwise as the job says.
    fn group(&self, names: &SubmitterNames<'_>) -> String {
        let submitter = self.text("AccountingGroup");
        match (submitter, self.text("AcctGroup")) {
            (Some(submitter), _) if names.knows_groups() => names.group(&submitter).into(),
            (_, Some(stated)) => holder_name(&stated).into(),
            (Some(submitter), None) if self.text("AcctGroupUser").as_ref() != Some(&submitter) => {
                names.group(&submitter).into()
            }
            _ => NO_GROUP.into(),
        }
    }

    fn entry(&self, names: &SubmitterNames<'_>) -> Result<Entry, String> {
        let lacks = |what| format!("it has no {what}; list whole ads, with -long or -json");
        if !self.0.lines().filter(|line| line.starts_with(b"GlobalJobId ")).all_equal() {
            return Err("two jobs run together".into());
        }
        let status = self.number("JobStatus")?.ok_or_else(|| lacks("JobStatus"))?;
        if ![REMOVED, COMPLETED].contains(&status) {
            return Ok(Entry::Unfinished);
        } else if self.text("RoutedToJobId").is_some() {
            return Ok(Entry::Routed);
        }
        let id = id_of(self.0).ok_or_else(|| lacks("ClusterId and ProcId"))?;
        let completion = self.positive("CompletionDate")?.filter(|_| status == COMPLETED);
        let end = completion.or(self.positive("EnteredCurrentStatus")?).ok_or_else(|| lacks("time of its end"))?;
        let schedd = schedd_of(self.0);
        let (run, group) = (self.run(status)?, self.group(names));
        let user = self.text("User").or_else(|| self.text("Owner"));
        let collector = self.text("LastRemotePool").and_then(|name| collector_name(&name));
        let tags = [
            (facet::USER, user.as_deref().map(holder_name)),
            (facet::GROUP, Some(&group)),
            (facet::ACCOUNT, Some(&group)),
            (facet::SCHEDD, schedd.as_deref()),
            (facet::SIZE, Some(size_class(run.cores))),
            (facet::COLLECTOR, collector.as_deref()),
        ];
        let tags = Tags::new(tags.into_iter().filter_map(|(name, value)| Some((name, value?))));
        let job = FinishedJob { source: schedd.unwrap_or_default(), id, end: end as i64, tags, sums: run.into() };
        Ok(Entry::Job(job.into()))
    }
}

pub fn id_of(ad: &AdText) -> Option<JobId> {
    let part = |name| u32::try_from(plain_integer(ad.get(name)?)?).ok();
    Some([part("ClusterId")?, part("ProcId")?])
}

pub fn entry_of(ad: &AdText, names: &SubmitterNames<'_>) -> Entry {
    Job(ad).entry(names).unwrap_or_else(|cause| match id_of(ad) {
        Some([cluster, process]) => Entry::Bad(format!("the job {cluster}.{process} is left out, since {cause}")),
        None => Entry::Bad(format!("an ad is left out, since {cause}")),
    })
}
