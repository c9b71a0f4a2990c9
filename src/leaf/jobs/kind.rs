//! What is kept of some jobs that are alike.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;

use super::hold_reason::without_paths;
use crate::classad::{AdText, Dependency, Mentions, Name, attribute_value};
use crate::model::summary::{UNKNOWN, holder_name, label_value, schedd_name, stable_hash_of_words};
use crate::query::waiting::JobText;

/// The attributes that policies look for in jobs.
pub type Wanted = Arc<BTreeSet<String>>;

/// Jobs of one kind agree in these, in those that are wanted, and in all that any of them refers to.
const TELLING: &str = "JobStatus JobUniverse User AccountingGroup AcctGroup Requirements RequestCpus RequestMemory \
    RequestDisk RequestGPUs RequireGPUs ConcurrencyLimits MaxHosts Scheduler WantParallelScheduling HoldReasonCode \
    HoldReasonSubCode DeferralTime DeferralPrepTime JobCoolDownExpiration";
/// These are taken from any one job of a kind.
pub const OF_AN_EXAMPLE: &str =
    "ClusterId ProcId JobStatus EnteredCurrentStatus HoldReason LastRejMatchReason AutoClusterAttrs";
/// Arguments, environments and paths, even if a policy looks for them.
const NEVER_KEPT: &str = "Args Arguments Env Environment Cmd Iwd In Out Err UserLog DAGManNodesLog JobSubmitFile \
    TransferInput TransferOutput TransferOutputRemaps OutputDestination X509UserProxy ScitokensFile HoldReason";

pub const IDLE: i64 = 1;
pub const HELD: i64 = 5;
const PARALLEL_UNIVERSE: i64 = 11;
const GRID_UNIVERSE: i64 = 9;
const ON_THE_SCHEDDS_HOST: [i64; 2] = [7, 12];
const MAX_TEXT_BYTES: usize = 32 << 10;

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    /// With the reason.
    Held(Option<String>),
    /// They need a slot, from when they are `due` on, in seconds since 1970.
    Idle {
        job: JobText,
        due: Option<i64>,
    },
    InAnotherSystem,
    OnScheddsHost,
    /// With the cause.
    Unjudged(&'static str),
}

#[derive(Clone, Debug)]
pub struct Kind {
    pub id: u64,
    pub user: String,
    /// As the negotiator knows it, like `group_chem.alice@example.org`.
    pub submitter: String,
    pub state: State,
    /// The lowest cluster and process.
    pub example: Option<[u32; 2]>,
    pub jobs: u64,
    /// Cores, MiB and GPUs, for all of them together.
    pub amounts: [Option<u64>; 3],
    /// The earliest that is known, by the schedd's clock.
    pub since: Option<i64>,
    pub last_refusal: Option<String>,
}

pub fn number(ad: &AdText, name: &str) -> Option<i64> {
    attribute_value(ad, &Name::new(name)).number().map(|number| number.ceil() as i64)
}

fn text(ad: &AdText, name: &str) -> Option<String> {
    ad.string(name).filter(|text| !text.is_empty()).map(|text| String::from_utf8_lossy(&text).into_owned())
}

/// The attributes by which the schedd tells the job's kind to the negotiators of all pools that it reaches.
pub fn significant_in(ad: &AdText) -> Vec<String> {
    text(ad, "AutoClusterAttrs").iter().flat_map(|list| list.split([',', ' '])).map(String::from).collect()
}

pub fn schedd_of(job: &AdText) -> Option<String> {
    let global_id = job.string("GlobalJobId")?;
    global_id.split(|&byte| byte == b'#').next().map(schedd_name)
}

pub fn id_of(ad: &AdText) -> Option<[u32; 2]> {
    // A group of jobs lists its first and its last.
    let of_group = || {
        let ids = text(ad, "JobIds")?;
        let (cluster, process) = ids.split([' ', ',']).next()?.split_once('.')?;
        Some([cluster.parse().ok()?, process.parse().ok()?])
    };
    let own = |name| u32::try_from(number(ad, name)?).ok();
    of_group().or_else(|| Some([own("ClusterId")?, own("ProcId")?]))
}

/// Each once, and only those that can stand in a projection and may be kept.
pub fn telling_names<'a>(wanted: impl IntoIterator<Item = &'a String>) -> Vec<Name> {
    let is_word =
        |name: &&str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let mut names = Vec::new();
    for name in TELLING.split(' ').chain(wanted.into_iter().map(String::as_str)).filter(is_word).map(Name::new) {
        if may_be_kept(&name) && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

fn may_be_kept(name: &Name) -> bool {
    !NEVER_KEPT.split(' ').any(|own| name.matches(own))
}

/// In the order of the lines, and whether those refer to an attribute that is never kept.
fn text_of(ad: &AdText, names: &[Name], mentions: &mut Mentions) -> (Vec<Vec<u8>>, bool) {
    let (mut lines, mut is_short) = (Vec::new(), false);
    mentions.follow(ad, names, |name, dependency| match dependency {
        Dependency::Own(value) if may_be_kept(name) => lines.push([name.as_str().as_bytes(), b" = ", value].concat()),
        Dependency::Own(_) => is_short = true,
        Dependency::OfTarget => {}
    });
    lines.sort_by(|a, b| a.iter().map(u8::to_ascii_lowercase).cmp(b.iter().map(u8::to_ascii_lowercase)));
    (lines, is_short)
}

fn due(ad: &AdText) -> Option<i64> {
    let deferral =
        number(ad, "DeferralTime").map(|time| time.saturating_sub(number(ad, "DeferralPrepTime").unwrap_or(0)));
    deferral.max(number(ad, "JobCoolDownExpiration"))
}

impl Kind {
    /// Of one idle or held job. `names` are from [`telling_names`].
    pub fn of(ad: &AdText, schedd: &str, names: &[Name], mentions: &mut Mentions) -> Self {
        let user = text(ad, "User").or_else(|| text(ad, "Owner")).unwrap_or(UNKNOWN.into());
        let domain = user.find('@').map_or("", |sign| &user[sign..]);
        let submitter = text(ad, "AccountingGroup").map_or(user.clone(), |own| own + domain);
        let universe = number(ad, "JobUniverse").unwrap_or_default();
        let mut lines = Vec::new();
        let state = match universe {
            _ if number(ad, "JobStatus") == Some(HELD) => {
                lines.extend(
                    ["HoldReasonCode", "HoldReasonSubCode"].map(|name| ad.get(name).unwrap_or_default().to_vec()),
                );
                State::Held(None)
            }
            GRID_UNIVERSE => State::InAnotherSystem,
            _ if ON_THE_SCHEDDS_HOST.contains(&universe) => State::OnScheddsHost,
            _ => {
                let is_short;
                (lines, is_short) = text_of(ad, names, mentions);
                let mut all = Bytes::from(lines.concat());
                if is_short {
                    State::Unjudged("its requirements look at its arguments, environment or paths, which are not kept")
                } else if all.len() > MAX_TEXT_BYTES {
                    State::Unjudged("its requirements are too large to be judged")
                } else {
                    State::Idle { job: lines.iter().map(|line| all.split_to(line.len())).collect(), due: due(ad) }
                }
            }
        };
        let universe_text = universe.to_string();
        let heading = [schedd, &user, &submitter, &universe_text].map(str::as_bytes);
        let id = stable_hash_of_words(&heading.into_iter().chain(lines.iter().map(Vec::as_slice)).collect::<Vec<_>>());

        let nodes =
            number(ad, "MaxHosts").filter(|_| universe == PARALLEL_UNIVERSE).map_or(1, |nodes| nodes.max(1) as u64);
        let amount = |name, usual| {
            let each = if ad.get(name).is_some() { u64::try_from(number(ad, name)?).ok() } else { usual };
            Some(each?.min(1 << 30).saturating_mul(nodes))
        };
        let mut kind = Self {
            id,
            user: holder_name(&label_value(user.as_bytes())).to_owned(),
            submitter: label_value(submitter.as_bytes()),
            state,
            example: id_of(ad),
            jobs: 1,
            amounts: [amount("RequestCpus", Some(1)), amount("RequestMemory", None), amount("RequestGPUs", Some(0))],
            since: None,
            last_refusal: None,
        };
        kind.learn_from(ad);
        kind
    }

    /// For so many jobs like this one.
    pub fn times(self, jobs: i64) -> Self {
        let jobs = jobs.max(0) as u64;
        Self { jobs, amounts: self.amounts.map(|each| Some(each?.saturating_mul(jobs))), ..self }
    }

    /// `ad` is that of one of its jobs, which may have started since.
    pub fn learn_from(&mut self, ad: &AdText) {
        if matches!(number(ad, "JobStatus"), Some(IDLE | HELD)) {
            self.since = self.since.into_iter().chain(number(ad, "EnteredCurrentStatus")).min();
        }
        self.last_refusal = self.last_refusal.take().or_else(|| Some(without_paths(&text(ad, "LastRejMatchReason")?)));
        if let State::Held(reason @ None) = &mut self.state {
            *reason = text(ad, "HoldReason").map(|text| without_paths(&text));
        }
    }

    /// Adds more jobs of the same kind.
    pub fn add(&mut self, other: Self) {
        if other.example.is_some() && (self.example.is_none() || other.example < self.example) {
            (self.example, self.state) = (other.example, other.state);
        }
        self.jobs = self.jobs.saturating_add(other.jobs);
        for (sum, own) in self.amounts.iter_mut().zip(other.amounts) {
            *sum = sum.zip(own).map(|(sum, own)| sum.saturating_add(own));
        }
        self.since = self.since.into_iter().chain(other.since).min();
        self.last_refusal = self.last_refusal.take().or(other.last_refusal);
    }

    /// About how much memory it takes.
    pub fn size(&self) -> usize {
        let lines = if let State::Idle { job, .. } = &self.state { &job[..] } else { &[] };
        size_of::<Self>() + 512 + lines.iter().map(|line| size_of::<Bytes>() + line.len()).sum::<usize>()
    }
}
