//! The quotas and priorities in a pool's Accounting ads.

use std::collections::{BTreeMap, HashMap};

use super::counting::{FactReader, NO_GROUP, name};
use super::{AdKind, Record, Store};
use crate::base::units::hundredths;
use crate::classad::{Attributes, Name};
use crate::model::foreign::is_foreign;
use crate::model::summary::{facet, holder_name, label_value};
use crate::query::Share;

const MAX_DEPTH: usize = 32;

#[derive(Default)]
struct Group {
    name: String,
    /// In lower case.
    parent: Option<String>,
    own_quota: Option<f64>,
    /// These two are without those of its subgroups.
    used: Option<f64>,
    requested: Option<f64>,
    quota: Option<f64>,
    takes_surplus: Option<bool>,
    /// With that of its subgroups.
    all_used: f64,
}

struct Ceiling {
    most: f64,
    used: f64,
}

pub struct Accounts {
    /// By their names in lower case.
    groups: BTreeMap<String, Group>,
    /// By the names of submitters.
    ceilings: HashMap<String, Ceiling>,
}

fn number(ad: &Record, name: &Name) -> Option<f64> {
    FactReader(&ad.ad).value(name).number().filter(|number| number.is_finite() && *number >= 0.0)
}

fn text(ad: &dyn Attributes, name: &Name) -> Option<String> {
    FactReader(ad).text(name).map(|text| label_value(&text))
}

fn account_of(job: &dyn Attributes) -> Option<String> {
    text(job, name!("AccountingGroup")).or_else(|| text(job, name!("AcctGroup")))
}

fn is_group(ad: &Record) -> bool {
    FactReader(&ad.ad).flag(name!("IsAccountingGroup"))
}

fn add(sum: &mut Option<f64>, amount: Option<f64>) {
    *sum = amount.map(|amount| amount + sum.unwrap_or_default()).or(*sum);
}

impl Accounts {
    /// Each negotiator has quotas of its own, for its part of the pool, so those are added up.
    pub fn of(store: &Store) -> Self {
        let ads = store.other_ads(|ad| ad.key.kind() == AdKind::Accounting && !ad.is_absent());
        let has_shares = ads.iter().any(|ad| is_foreign(&ad.ad));
        let cpus = if has_shares { store.cpus_of_pool() } else { None };
        let mut accounts = Self { groups: BTreeMap::new(), ceilings: HashMap::new() };
        for ad in &ads {
            let (name, used) = (label_value(ad.key.name()), number(ad, name!("WeightedResourcesUsed")));
            if !is_group(ad) {
                let ceiling = number(ad, name!("Ceiling")).zip(used).map(|(most, used)| (name, Ceiling { most, used }));
                accounts.ceilings.extend(ceiling);
                continue;
            }
            let quota = |in_cpus, as_share| number(ad, in_cpus).or_else(|| Some(number(ad, as_share)? * cpus? as f64));
            let own_quota = quota(name!("EffectiveQuota"), name!("EffectiveShare"));
            let group = accounts.groups.entry(name.to_lowercase()).or_default();
            // The root stands for the jobs of no group, as it does in totals.
            add(
                &mut group.quota,
                if name == NO_GROUP { own_quota } else { quota(name!("SubtreeQuota"), name!("SubtreeShare")) },
            );
            add(&mut group.own_quota, own_quota);
            add(&mut group.used, used);
            add(&mut group.requested, number(ad, name!("Requested")));
            group.parent =
                text(&ad.ad, name!("AccountingGroup")).filter(|own| own != NO_GROUP).map(|own| own.to_lowercase());
            group.takes_surplus = text(&ad.ad, name!("SurplusPolicy")).map(|policy| policy != "no" || name == NO_GROUP);
            group.name = name;
        }
        let uses: Vec<_> =
            accounts.groups.iter().map(|(key, own)| (key.clone(), own.used.unwrap_or_default())).collect();
        for (key, used) in uses {
            for key in accounts.lineage(&key).map(|group| group.name.to_lowercase()).collect::<Vec<_>>() {
                accounts.groups.entry(key).or_default().all_used += used;
            }
        }
        accounts
    }

    /// The group, and then those that it lies within.
    fn lineage(&self, key: &str) -> impl Iterator<Item = &Group> {
        std::iter::successors(self.groups.get(key), |group| self.groups.get(group.parent.as_ref()?)).take(MAX_DEPTH)
    }

    /// In words, if the job's group, or one that it lies within, has used up its quota.
    fn exhausted_group(&self, job: &dyn Attributes, takes_surplus: bool) -> Option<String> {
        let lower = account_of(job).unwrap_or_default().to_lowercase();
        let mut prefixes = [lower.len()].into_iter().chain(lower.rmatch_indices('.').map(|(dot, _)| dot));
        let own = prefixes.find(|&end| self.groups.contains_key(&lower[..end])).map_or(NO_GROUP, |end| &lower[..end]);
        self.lineage(own).filter(|group| group.takes_surplus == Some(takes_surplus)).find_map(|group| {
            let quota = group.quota.filter(|&quota| group.all_used >= quota - 0.01)?;
            Some(format!(
                "{} uses {} cores of its quota of {}",
                group.name,
                hundredths(group.all_used),
                hundredths(quota)
            ))
        })
    }

    /// In words, if the job can have only what other groups leave.
    pub fn need_of_surplus(&self, job: &dyn Attributes) -> Option<String> {
        self.exhausted_group(job, true).filter(|_| self.groups.len() > 1)
    }

    /// In words, if the negotiator would give the job nothing for that reason. A group below its quota may overshoot it.
    pub fn reached_quota(&self, job: &dyn Attributes) -> Option<String> {
        let (user, account) = (text(job, name!("User")), account_of(job));
        let of_group = self.exhausted_group(job, false).map(|words| words + ", and takes no surplus");
        of_group.or_else(|| {
            let user = user?;
            let submitter =
                account.map_or(Some(user.clone()), |own| Some(format!("{own}@{}", user.split_once('@')?.1)))?;
            let Ceiling { most, used } = self.ceilings.get(&submitter).filter(|own| own.used >= own.most)?;
            Some(format!("{submitter} uses {} cores of a ceiling of {most}", hundredths(*used)))
        })
    }

    fn shares(&self) -> impl Iterator<Item = Share> {
        self.groups.iter().map(|(key, group)| {
            let mut ancestors: Vec<_> =
                self.lineage(key).skip(1).map(|own| holder_name(&own.name).to_owned()).collect();
            ancestors.reverse();
            let Group { quota, own_quota, used, requested, takes_surplus: surplus, .. } = *group;
            let group = holder_name(&group.name).to_owned();
            Share { group, ancestors, quota, own_quota, used, requested, surplus, ..Share::default() }
        })
    }
}

impl Store {
    /// None in a shard, which has only some of the machines.
    fn cpus_of_pool(&self) -> Option<u64> {
        self.config.is_whole_pool.then(|| self.summary().total().whole().cpus)
    }

    /// What the ads state of groups and, if wanted, of users.
    pub fn shares(&self, with_users: bool) -> Vec<Share> {
        let mut shares: Vec<_> = Accounts::of(self).shares().collect();
        let users =
            self.other_ads(|ad| with_users && ad.key.kind() == AdKind::Accounting && !ad.is_absent() && !is_group(ad));
        self.with_attribution(|attribution| {
            shares.extend(users.iter().map(|ad| {
                let holder = attribution.holder_of(ad);
                let named = |attribute, facet| match is_foreign(&ad.ad) {
                    true => holder_name(&text(&ad.ad, attribute).unwrap_or_default()).to_owned(),
                    false => holder.value(facet).to_owned(),
                };
                Share {
                    group: named(name!("AccountingGroup"), facet::GROUP),
                    user: Some(named(name!("User"), facet::USER)),
                    quota: number(ad, name!("Ceiling")),
                    priority: number(ad, name!("Priority")),
                    ..Share::default()
                }
            }));
        });
        shares
    }
}
