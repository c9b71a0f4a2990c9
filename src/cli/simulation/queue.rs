//! A simulated pool's jobs, and the ads of the daemons that manage them.

use std::collections::BTreeMap;

use super::{MIB_PER_CORE, PoolShape, SUBMITTERS, SimulatedPool};
use crate::classad::{AdText, Flaw};
use crate::model::calendar::DAY;
use crate::model::summary::SlotState;

/// The place among the submitters of the one whose jobs need a licence.
pub const LICENSED: usize = 2;
/// Each group's share of the cores, and whether it takes surplus.
const QUOTAS: [(&str, f64, bool); 4] =
    [("group_bio", 0.4, true), ("group_chem", 0.03, false), ("group_ml", 0.17, true), ("group_physics", 0.4, true)];

/// For each submitter, the cores of an idle job and what else its ad says. Each waits for another cause.
const REQUESTS: [(u64, &str); 6] = [
    (1, ""),
    (1, ""),
    (1, "ConcurrencyLimits = \"solver\""),
    (1, "DeferralTime = TOMORROW"),
    (20, "Requirements = TARGET.OpSys == \"LINUX\" && TARGET.Cpus >= RequestCpus"),
    (1, "RequestGPUs = 8\nRequirements = TARGET.Cpus >= RequestCpus && TARGET.GPUs >= RequestGPUs"),
];

impl SimulatedPool {
    /// The jobs and the cores of each submitter.
    fn running(&self, are_visitors: bool) -> Vec<[u64; 2]> {
        let mut running = vec![[0; 2]; self.shape.submitters];
        let slots =
            self.machines.iter().filter(|machine| machine.is_lent == are_visitors).flat_map(|machine| &machine.slots);
        for slot in slots.filter(|slot| slot.state == SlotState::Claimed) {
            let [jobs, cpus] = &mut running[slot.submitter];
            (*jobs, *cpus) = (*jobs + 1, *cpus + slot.cpus);
        }
        running
    }

    /// The idle and the held jobs of each submitter. A queue builds up as the pool fills.
    fn waiting(&self) -> Vec<[u64; 2]> {
        let waiting =
            |[jobs, _]: [u64; 2]| [jobs.div_ceil(50) + (jobs as f64 * (self.load() - 0.5).max(0.0)) as u64, jobs / 100];
        self.running(false).into_iter().map(waiting).collect()
    }

    /// One job of each kind, with their number. `now` is in seconds since 1970.
    pub fn waiting_jobs(&self, now: i64) -> impl Iterator<Item = (Result<AdText, Flaw>, u64)> {
        let of_submitter = move |(at, [idle, held]): (usize, [u64; 2])| {
            let ((group, user), (cpus, rest), domain) = (SUBMITTERS[at], REQUESTS[at], &self.shape.domain);
            let rest = rest.replace("TOMORROW", &(now - now % DAY + DAY).to_string());
            let hold = "JobStatus = 5\nHoldReason = \"Job has gone over its memory limit\"";
            let kinds = [(idle, "JobStatus = 1"), (held, hold)].into_iter().zip(0..).filter(|((jobs, _), _)| *jobs > 0);
            kinds.map(move |((jobs, status), place)| {
                let (cluster, since) = (100 + 10 * at + place, now - now % 3600 - 1700 * at as i64);
                let text = format!(
                    "MyType = \"Job\"\nGlobalJobId = \"submit.{domain}#{cluster}.0#{since}\"\nClusterId = {cluster}\nProcId = 0\n\
                     {status}\nJobUniverse = 5\nUser = \"{user}@{domain}\"\nAccountingGroup = \"{group}.{user}\"\n\
                     EnteredCurrentStatus = {since}\nRequestCpus = {cpus}\nRequestMemory = {}\n\
                     Requirements = TARGET.Cpus >= RequestCpus && TARGET.Memory >= RequestMemory\n{rest}",
                    cpus * MIB_PER_CORE
                );
                (AdText::from_lines(text.lines()), jobs)
            })
        };
        self.waiting().into_iter().enumerate().flat_map(of_submitter)
    }

    pub(super) fn job_texts(&self) -> Vec<String> {
        let (PoolShape { domain, visitor, flocked, .. }, running, waiting) =
            (&self.shape, self.running(false), self.waiting());
        let [all_idle, all_held] = [0, 1].map(|status| waiting.iter().map(|own| own[status]).sum::<u64>());
        let all_running = running.iter().map(|[jobs, _]| jobs).sum::<u64>() + *flocked as u64;
        let scheduler = |domain: &str, jobs: String| {
            format!("MyType = \"Scheduler\"\nName = \"submit.{domain}\"\nCollectorHost = \"cm.{domain}\"\n{jobs}")
        };
        let submitter = |domain: &str, tag: &str, at: usize, running: u64, [idle, held]: [u64; 2]| {
            let ((group, user), wanted) = (SUBMITTERS[at], idle * REQUESTS[at].0);
            format!(
                "MyType = \"Submitter\"\nName = \"{group}.{user}@{domain}\"\nScheddName = \"submit.{domain}\"\n\
                 SubmitterTag = \"{tag}\"\nRunningJobs = {running}\nIdleJobs = {idle}\nHeldJobs = {held}\nWeightedIdleJobs = {wanted}\n"
            )
        };
        let mut texts: Vec<_> =
            (0..running.len()).map(|at| submitter(domain, "", at, running[at][0], waiting[at])).collect();
        let own = format!(
            "TotalRunningJobs = {all_running}\nTotalIdleJobs = {all_idle}\nTotalHeldJobs = {all_held}\nTotalFlockedJobs = {flocked}\n"
        );
        let (duty_cycle, waiting_transfers) = (0.6 * self.load(), all_idle / 100);
        let most = if self.shape.is_schedd_full { all_running } else { 10_000.max(2 * all_running) };
        let health = format!(
            "MaxJobsRunning = {most}\nRecentDaemonCoreDutyCycle = {duty_cycle:.3}\n\
             TransferQueueNumWaitingToUpload = {waiting_transfers}\nTransferQueueNumWaitingToDownload = 0\n"
        );
        texts.push(scheduler(domain, own + &health));
        texts.push(format!(
            "MyType = \"Negotiator\"\nName = \"cm.{domain}\"\nLastNegotiationCycleEnd0 = time() - time() % 60\n\
             MyCurrentTime = time()\nLastNegotiationCycleDuration0 = {}\n",
            1 + all_idle / 50
        ));
        if let Some((home, jobs)) = visitor {
            let visiting = self.running(true).into_iter().enumerate();
            texts.extend(visiting.map(|(at, [jobs, _])| submitter(home, domain, at, jobs, [0; 2])));
            texts.push(scheduler(home, format!("TotalRunningJobs = {jobs}\n")));
        }
        texts.extend(self.accounting_texts());
        texts
    }

    fn accounting_texts(&self) -> Vec<String> {
        let (own, visiting, waiting) = (self.running(false), self.running(true), self.waiting());
        let (mut by_group, mut texts) = (BTreeMap::<_, [u64; 2]>::new(), Vec::new());
        for (at, (group, user)) in SUBMITTERS.into_iter().enumerate().take(own.len()) {
            let [used, idle] = by_group.entry(group).or_default();
            *used += own[at][1] + visiting[at][1];
            *idle += waiting[at][0] * REQUESTS[at].0;
            texts.push(format!(
                "MyType = \"Accounting\"\nName = \"{group}.{user}@{}\"\nAccountingGroup = \"{group}\"\nPriority = {}\n",
                self.shape.domain,
                500 + 1000 * own[at][1]
            ));
        }
        let cpus: u64 = self.machines.iter().flat_map(|machine| &machine.slots).map(|slot| slot.cpus).sum();
        texts.extend(QUOTAS.map(|(group, share, takes_surplus)| {
            let ([used, idle], quota) =
                (by_group.get(group).copied().unwrap_or_default(), (share * cpus as f64).round());
            format!(
                "MyType = \"Accounting\"\nName = \"{group}\"\nIsAccountingGroup = true\nEffectiveQuota = {quota}\n\
                 SubtreeQuota = {quota}\nWeightedResourcesUsed = {used}\nRequested = {}\nSurplusPolicy = \"{}\"\n",
                used + idle,
                if takes_surplus { "byquota" } else { "no" }
            )
        }));
        texts
    }
}
