//! Each group's own part of a pool, so that the parts can be added up.

use std::collections::HashMap;

use super::queue_ads::Entitlement;
use super::submitters::NO_GROUP;
use crate::model::summary::table::summed;
use crate::model::summary::{MAX_QUOTAS, OTHER, Quota, Tags, facet, holder_name};

/// Each negotiator states quotas of its own, for its part of the pool. `cpus` are all that the pool has.
///
/// HTCondor's `EffectiveQuota` will not do, since by default it includes what the subgroups have.
pub fn of(stated: impl Iterator<Item = (String, Entitlement)>, cpus: u64) -> Vec<Quota> {
    let in_hundredths = |(name, quota): (String, Entitlement)| {
        ((name, matches!(quota, Entitlement::Cpus(_))), (100.0 * quota.cpus(cpus)).round() as u64)
    };
    let wholes = summed(stated.filter(|(name, _)| name != NO_GROUP).map(in_hundredths));
    let mut of_subgroups = HashMap::<_, u64>::new();
    for ((name, _), whole) in wholes.iter().filter(|((_, is_group), _)| *is_group) {
        if let Some((parent, _)) = name.rsplit_once('.') {
            *of_subgroups.entry(parent.to_lowercase()).or_default() += whole;
        }
    }
    let own = |((name, is_group), whole): ((String, bool), u64)| {
        let group = is_group.then_some((facet::GROUP, holder_name(&name)));
        let holder = Tags::new(group.into_iter().chain([(facet::ACCOUNT, holder_name(&name))]));
        Quota { holder, centi_cpus: whole.saturating_sub(of_subgroups.get(&name.to_lowercase()).copied().unwrap_or(0)) }
    };
    let mut quotas: Vec<_> = wholes.into_iter().map(own).collect();
    if quotas.len() > MAX_QUOTAS {
        let rest = quotas.split_off(MAX_QUOTAS - 1);
        let holder = Tags::new(rest[0].holder.iter().map(|(name, _)| (name, OTHER)));
        quotas.push(Quota { holder, centi_cpus: rest.iter().map(|own| own.centi_cpus).fold(0, u64::saturating_add) });
    }
    quotas
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotas_past_the_limit_are_still_in_the_total() {
        let found = of((0..2 * MAX_QUOTAS).map(|number| (format!("g{number}"), Entitlement::Cpus(1.0))), 9);
        assert_eq!(found.len(), MAX_QUOTAS);
        assert_eq!(found.iter().map(|quota| quota.centi_cpus).sum::<u64>(), 200 * MAX_QUOTAS as u64);
    }

    #[test]
    fn no_core_is_promised_twice() {
        let stated = [("<none>", 9.0), ("A", 5.0), ("a.x", 2.0), ("a.x", 1.0), ("a.x.y", 0.5)];
        let found = of(stated.into_iter().map(|(name, cpus)| (name.into(), Entitlement::Cpus(cpus))), 9);
        assert_eq!(found.iter().map(|quota| quota.centi_cpus).collect::<Vec<_>>(), [200, 250, 50]);
    }
}
