//! A list of jobs, added up by whose they are, where they run and why they wait.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::draft::Draft;
use super::harvest::Room;
use crate::model::cause::Cause;
use crate::model::summary::{Load, Tags, facet};

/// What a holder costs besides its texts.
const HOLDER_BYTES: usize = 1024;
/// Of one holder. Its further jobs count, but cannot be looked up.
const MAX_ID_BYTES: usize = 16 << 10;
/// A job with a longer list of nodes is placed by its partition.
const MAX_LIST_BYTES: usize = 64 << 10;

/// Where the jobs of a holder run.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Whereabouts {
    /// Like `n[1-3]`. Empty if the listing does not say.
    pub nodes: String,
    /// They wait for their nodes to boot.
    pub is_starting: bool,
}

/// A job, or those tasks of an array that are in one state. A text is empty if the listing lacks it.
#[derive(Default)]
pub struct ListedJob<'a> {
    pub id: &'a str,
    pub user: &'a str,
    pub group: &'a str,
    pub account: &'a str,
    pub place: Whereabouts,
    pub load: Load,
    pub wait: Option<Wait<'a>>,
}

#[derive(Default)]
pub struct Wait<'a> {
    /// None if the listing has no reasons.
    pub cause: Option<Cause>,
    pub reason: &'a str,
    pub request: Request,
    /// The jobs that the system counts as neither idle nor held.
    pub deferred: u64,
    /// In seconds since 1970.
    pub since: Option<u64>,
}

/// Besides cores. None is unknown.
#[derive(Clone, Copy, Default)]
pub struct Request {
    pub memory_mib: Option<u64>,
    pub gpus: Option<u64>,
}

#[derive(Default)]
struct Holder {
    load: Load,
    request: Option<Request>,
    deferred: u64,
    oldest: Option<u64>,
    /// Each is followed by a space.
    ids: String,
    has_more_ids: bool,
}

#[derive(Default)]
pub struct Holders(BTreeMap<(Tags, Whereabouts), Holder>);

impl Holders {
    pub fn add(&mut self, mut job: ListedJob<'_>, room: &mut Room) -> Result<(), String> {
        if job.load.claimed.cpus == 0 || job.place.nodes.len() > MAX_LIST_BYTES {
            job.place.nodes.clear();
        }
        let group = job.group.replace('@', "_");
        let tags = [
            (facet::USER, job.user),
            (facet::GROUP, &group),
            (facet::ACCOUNT, job.account),
            (facet::PENDING_REASON, job.wait.as_ref().map_or("", |wait| wait.reason)),
            (facet::CAUSE, job.wait.as_ref().and_then(|wait| wait.cause).map_or("", Cause::as_str)),
        ];
        let key = (Tags::new(tags.into_iter().filter(|(_, value)| !["", "(null)"].contains(value))), job.place);
        if !self.0.contains_key(&key) {
            room.take(HOLDER_BYTES + key.0.as_str().len() + key.1.nodes.len())?;
        }
        let holder = self.0.entry(key).or_default();
        holder.load += job.load;
        if holder.ids.len() + job.id.len() < MAX_ID_BYTES {
            room.take(job.id.len())?;
            holder.ids.extend([job.id, " "]);
        } else {
            holder.has_more_ids = true;
        }
        if let Some(Wait { request, deferred, since, .. }) = job.wait {
            let sum = |ours: Option<u64>, more: Option<u64>| Some(ours?.saturating_add(more?));
            holder.request = Some(holder.request.map_or(request, |ours| Request {
                memory_mib: sum(ours.memory_mib, request.memory_mib),
                gpus: sum(ours.gpus, request.gpus),
            }));
            holder.deferred = holder.deferred.saturating_add(deferred);
            holder.oldest = holder.oldest.into_iter().chain(since).min();
        }
        Ok(())
    }

    pub fn pending_cpus(&self) -> u64 {
        self.0.values().fold(0, |sum, holder| sum.saturating_add(holder.load.pending_cpus))
    }

    pub fn drafts(self, system: &'static str, scheduler: String) -> impl Iterator<Item = Draft> {
        self.0.into_iter().map(move |((tags, place), holder)| {
            // The whole of its tags may be too long for a name.
            let name = format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one((&tags, &place)));
            let draft =
                Draft::new(system).text("MyType", "Holder").text("Name", &*name).text("ScheddName", &*scheduler);
            holder
                .written_to(with_tags(draft, &tags).text("NodeList", &*place.nodes).flag("Starting", place.is_starting))
        })
    }
}

fn with_tags(draft: Draft, tags: &Tags) -> Draft {
    let names = [
        ("User", facet::USER),
        ("Group", facet::GROUP),
        ("Account", facet::ACCOUNT),
        ("PendingReason", facet::PENDING_REASON),
        ("PendingCause", facet::CAUSE),
    ];
    names.into_iter().fold(draft, |draft, (name, tag)| draft.text(name, tags.get(tag)))
}

impl Holder {
    fn written_to(self, draft: Draft) -> Draft {
        let (Load { claimed, jobs, pending_cpus }, request) = (self.load, self.request.unwrap_or_default());
        let counts = [
            ("RunningJobs", jobs.running),
            ("IdleJobs", jobs.idle),
            ("HeldJobs", jobs.held),
            ("DeferredJobs", self.deferred),
            ("PendingCpus", pending_cpus),
            ("RunningCpus", claimed.cpus),
            ("RunningMemory", claimed.memory_mib),
            ("RunningGPUs", claimed.gpus),
        ];
        let counts = counts.into_iter().filter(|(_, number)| *number > 0);
        counts
            .fold(draft, |draft, (name, number)| draft.number(name, number))
            .number("PendingMemory", request.memory_mib)
            .number("PendingGPUs", request.gpus)
            .number("OldestSubmitTime", self.oldest)
            .text("JobIds", self.ids.trim_end())
            .flag("HasMoreJobIds", self.has_more_ids)
    }
}
