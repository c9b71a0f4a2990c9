//! What `qstat -f` says of whose a job is, what it has or wants, and why it waits.

use itertools::Itertools;

use super::Entry;
use super::nodes::{mib, number};
use crate::leaf::batch::harvest::Room;
use crate::leaf::batch::holders::{Holders, ListedJob, Request, Wait, Whereabouts};
use crate::model::cause::Cause;
use crate::model::summary::{Jobs, Load, Resources};

/// Parts of the scheduler's comments, in lower case and without spaces, since folding puts those anywhere. The first counts.
const COMMENTS: [(&str, Cause); 15] = [
    ("canneverrun", Cause::NoMachineFits),
    ("queuenot", Cause::NoMachineFits),
    ("doesnotexist", Cause::NoMachineFits),
    ("primetime", Cause::NotDue),
    ("dedicatedtime", Cause::NotDue),
    ("amountofqueueresource", Cause::ConcurrencyLimit),
    ("amountofserverresource", Cause::ConcurrencyLimit),
    ("nodehasreached", Cause::MachinesBusy),
    ("serverjoblimithasbeen", Cause::ScheddLimit),
    ("limit", Cause::GroupQuota),
    ("zeroshares", Cause::GroupQuota),
    ("resource", Cause::MachinesBusy),
    ("node", Cause::MachinesBusy),
    ("topjob", Cause::MachinesBusy),
    ("strictsorted", Cause::MachinesBusy),
];

fn amount(entry: &Entry, resource: &str, parse: fn(&str) -> Option<u64>) -> Option<u64> {
    entry.get(&format!("resource_list.{resource}")).and_then(parse)
}

/// Torque does not add them up.
pub fn cpus_of(entry: &Entry) -> Option<u64> {
    amount(entry, "ncpus", number)
}

/// Without what changes from one round to the next, such as `(R: 4 A: 2 T: 8)`.
fn comment_of(entry: &Entry) -> &str {
    let comment = entry.get("comment").unwrap_or_default();
    comment.split('(').next().unwrap_or_default().trim()
}

fn cause_of(entry: &Entry, state: &str) -> Cause {
    // The system holds a job until those that it depends on have ended.
    let depends = entry.get("depend").is_some_and(|own| own.contains("after")) && entry.get("hold_types") == Some("s");
    let comment = comment_of(entry).split_whitespace().collect::<String>().to_lowercase();
    match state {
        "W" => Cause::NotDue,
        "H" if depends => Cause::NotDue,
        "H" => Cause::Held,
        _ if !comment.starts_with("notrunning") && !comment.starts_with("cannever") => Cause::NotYetMatched,
        _ => COMMENTS.iter().find(|(part, _)| comment.contains(part)).map_or(Cause::NotYetMatched, |&(_, cause)| cause),
    }
}

/// From `(n1:ncpus=2)+(n2:ncpus=2)`. Brackets in a name would read as a range.
fn nodes_of(entry: &Entry) -> String {
    let chunks = entry.get("exec_vnode").filter(|own| !own.contains('[')).unwrap_or_default().split('+');
    chunks.filter_map(|chunk| chunk.trim_start_matches('(').split(':').next()).unique().join(",")
}

/// The text is in the zone of whoever ran `qstat`, which is taken to be the leaf's.
fn queued_since(entry: &Entry) -> Option<u64> {
    let text = entry.get("qtime")?;
    number(text).or_else(|| {
        let local = jiff::civil::DateTime::strptime("%a %b %e %T %Y", text).ok()?;
        local.to_zoned_datetime(jiff::tz::TimeZone::system()).ok()?.timestamp().as_second().try_into().ok()
    })
}

/// `jobs` are those that the entry stands for.
pub fn add_to(holders: &mut Holders, entry: &Entry, state: &str, jobs: Jobs, room: &mut Room) -> Result<(), String> {
    let owner = entry.get("job_owner").and_then(|owner| owner.split('@').next());
    let job = || ListedJob {
        id: &entry.name,
        user: entry.get("euser").or(owner).unwrap_or_default(),
        group: entry.get("queue").unwrap_or_default(),
        account: entry.get("account_name").unwrap_or_default(),
        ..ListedJob::default()
    };
    let (cpus, memory_mib) = (cpus_of(entry), amount(entry, "mem", mib));
    let gpus = cpus.map(|_| amount(entry, "ngpus", number).unwrap_or_default());
    let times = |count: u64| [cpus, memory_mib, gpus].map(|each| Some(each?.saturating_mul(count)));
    if jobs.running > 0 {
        let [cpus, memory_mib, gpus] = times(jobs.running).map(Option::unwrap_or_default);
        let claimed = Resources { slots: 0, cpus, memory_mib, gpus };
        let load = Load { claimed, jobs: Jobs { running: jobs.running, ..Jobs::default() }, pending_cpus: 0 };
        let place = Whereabouts { nodes: nodes_of(entry), is_starting: false };
        holders.add(ListedJob { load, place, ..job() }, room)?;
    }
    let (counted, deferred) = (jobs.idle + jobs.held, jobs.unmaterialized + u64::from(state == "W"));
    if counted + deferred > 0 {
        let [pending_cpus, memory_mib, gpus] = times(counted + deferred);
        let (jobs, pending_cpus) = (Jobs { running: 0, ..jobs }, pending_cpus.unwrap_or_default());
        let (cause, request) = (Some(cause_of(entry, state)), Request { memory_mib, gpus });
        let reason = if state == "B" { "" } else { comment_of(entry) };
        let wait = Wait { cause, reason, request, deferred, since: queued_since(entry) };
        let load = Load { jobs, pending_cpus, ..Load::default() };
        holders.add(ListedJob { load, wait: Some(wait), ..job() }, room)?;
    }
    Ok(())
}
