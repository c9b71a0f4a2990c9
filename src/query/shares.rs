//! What groups and users may have, have and want: the answer of `shares`.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use super::holders::{is_user_called, suggested_holder};
use super::inquiry::{Body, Inquiry};
use super::{Desk, PoolStatus, PoolView, QueryError, Question, Reach, is_complete};
use crate::base::units::{count, things};
use crate::model::cause::Cause;
use crate::model::summary::{Resource, Summary, facet};

/// The rest are only counted.
const MAX_ROWS: usize = 20_000;

#[derive(clap::ValueEnum, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ShareKey {
    #[default]
    Group,
    User,
}

#[derive(clap::Args, Clone, Debug, Default)]
pub struct SharesQuestion {
    /// One row for each pool and group, or for each user in those [default: group]
    #[arg(long, value_name = "KEY", ignore_case = true)]
    pub by: Option<ShareKey>,

    /// Only this group and its subgroups
    #[arg(long, value_name = "NAME")]
    pub group: Option<String>,

    /// Only this user; it implies --by user
    #[arg(long, value_name = "NAME")]
    pub user: Option<String>,

    #[command(flatten)]
    pub reach: Reach,
}

/// Amounts are in cores or, where a site sets `SLOT_WEIGHT`, in that. In an answer, a group's include those of its
/// subgroups. From a leaf they do not, and it leaves out what its summary says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Share {
    /// Filled in above the leaf.
    pub pool: String,
    pub group: String,
    /// The groups that it lies within, the outermost first.
    pub ancestors: Vec<String>,
    pub user: Option<String>,
    /// Of a user, the ceiling.
    pub quota: Option<f64>,
    /// The most that its own jobs may have.
    pub own_quota: Option<f64>,
    pub used: Option<f64>,
    /// What is in use, and what idle jobs ask for.
    pub requested: Option<f64>,
    /// Whether it may have what other groups leave.
    pub surplus: Option<bool>,
    pub priority: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Shares {
    pub complete: bool,
    /// By pool, and each group before its subgroups.
    pub rows: Vec<Share>,
    pub notes: Vec<String>,
    pub pools: Vec<PoolStatus>,
}

impl SharesQuestion {
    pub fn is_by_user(&self) -> bool {
        self.by == Some(ShareKey::User) || self.user.is_some()
    }

    fn of_no_rows(&self, pools: &[PoolView]) -> Option<String> {
        let (what, name) = match &self.user {
            Some(user) => (facet::USER, user),
            None => (facet::ACCOUNT, self.group.as_ref()?),
        };
        Some(format!("no share was found of {name}{}", suggested_holder(pools, what, name)))
    }

    fn is_about(&self, share: &Share) -> bool {
        let is_user = |wanted: &String| share.user.as_ref().is_some_and(|own| is_user_called(own, wanted));
        let is_group =
            |wanted: &String| share.ancestors.iter().chain([&share.group]).any(|own| own.eq_ignore_ascii_case(wanted));
        self.user.as_ref().is_none_or(is_user) && self.group.as_ref().is_none_or(is_group)
    }
}

const NO_ACCOUNTS: &str = "no quota or priority is known, since the leaf has no Accounting ads and no output of sshare";

/// Adds what the summary says of use and demand to what is `stated`, and rolls subgroups up.
fn with_use(stated: Vec<Share>, summary: &Summary, is_by_user: bool) -> Vec<Share> {
    let groups = stated.iter().filter(|share| share.user.is_none());
    let ancestors: HashMap<_, _> = groups.map(|share| (share.group.clone(), share.ancestors.clone())).collect();
    let wanted = stated.into_iter().filter(|share| share.user.is_some() == is_by_user);
    let mut shares: BTreeMap<_, _> = wanted.map(|share| ((share.group.clone(), share.user.clone()), share)).collect();
    let mut demands = BTreeMap::<_, [f64; 2]>::new();
    for (tags, load) in summary.usage_rows() {
        let key = (tags.value(facet::ACCOUNT).to_owned(), is_by_user.then(|| tags.value(facet::USER).to_owned()));
        let is_held = tags.get(facet::CAUSE) == Some(Cause::Held.as_str());
        let [used, pending] = demands.entry(key).or_default();
        *used += load.claimed.cpus as f64;
        *pending += if is_held { 0.0 } else { load.pending_cpus as f64 };
    }
    for (group, user) in demands.keys().cloned() {
        shares.entry((group.clone(), user.clone())).or_insert(Share { group, user, ..Share::default() });
    }
    let knows_use = !(summary.unknown | summary.unattributed()).hides_use(Resource::Cpus);
    for (key, share) in &mut shares {
        let [used, pending] = demands.get(key).copied().unwrap_or_default();
        share.used = share.used.or(knows_use.then_some(used));
        share.requested =
            share.requested.or((knows_use && summary.usage.pending_cpus.is_some()).then_some(used + pending));
        share.ancestors = ancestors.get(&share.group).cloned().unwrap_or_default();
    }
    for part in shares.values().filter(|_| !is_by_user).cloned().collect::<Vec<_>>() {
        for ancestor in part.ancestors {
            if let Some(whole) = shares.get_mut(&(ancestor, None)) {
                whole.used = whole.used.zip(part.used).map(|(sum, own)| sum + own);
                whole.requested = whole.requested.zip(part.requested).map(|(sum, own)| sum + own);
            }
        }
    }
    shares.into_values().collect()
}

impl Question for SharesQuestion {
    type Answer = Shares;

    async fn ask(&self, desk: &Desk) -> Result<Shares, QueryError> {
        let (inquiry, pools) = (Inquiry::Shares { by_user: self.is_by_user() }, desk.views_of(&self.reach.pools)?);
        let asked = pools.iter().map(|pool| (pool.status.clone(), Some(&inquiry))).collect();
        let (_turn, mut gathering) = desk.gather(asked, &self.reach).await?;
        let (mut stated, mut room, mut omitted) = (vec![Vec::new(); pools.len()], MAX_ROWS, 0);
        while let Some((pool, body)) = gathering.next().await {
            match body {
                Body::Share(share)
                    if share.user.iter().zip(&self.user).any(|(own, name)| !is_user_called(own, name)) => {}
                Body::Share(_) if room == 0 => omitted += 1,
                Body::Share(share) => {
                    stated[pool].push(*share);
                    room -= 1;
                }
                _ => {}
            }
        }
        let (mut statuses, mut rows) = (gathering.finish(), Vec::new());
        for ((pool, status), stated) in pools.iter().zip(&mut statuses).zip(stated) {
            let Some(summary) = pool.summary.as_deref().filter(|_| status.unanswered.is_none()) else { continue };
            status.notes.extend(stated.is_empty().then(|| NO_ACCOUNTS.into()));
            for share in with_use(stated, summary, self.is_by_user()).into_iter().filter(|own| self.is_about(own)) {
                match rows.len() < MAX_ROWS {
                    true => rows.push(Share { pool: status.name.clone(), ..share }),
                    false => omitted += 1,
                }
            }
        }
        rows.sort_by_cached_key(|row| {
            let path: Vec<_> = row.ancestors.iter().chain([&row.group]).map(|name| name.to_lowercase()).collect();
            (row.pool.clone(), path, row.user.clone())
        });
        let of_limit = (omitted > 0).then(|| {
            format!(
                "{} are over the limit of {}; name a pool or a user",
                things(omitted, "row"),
                count(MAX_ROWS as u64)
            )
        });
        let of_name = self.of_no_rows(&pools).filter(|_| rows.is_empty());
        let notes = of_limit.into_iter().chain(of_name).collect();
        Ok(Shares { complete: omitted == 0 && is_complete(&statuses), rows, notes, pools: statuses })
    }

    fn deadline(&self) -> Option<Duration> {
        self.reach.deadline
    }
}
