//! Findings as people read them.

use std::collections::HashSet;

use itertools::Itertools;

use crate::base::units::things;
use crate::query::inquiry::Finding;

/// More machines of a pool than this, that are out for one reason, share a row.
const FEW: usize = 5;

fn reason_of(finding: &Finding) -> Option<Vec<u8>> {
    finding.values.iter().find(|(name, _)| name == Finding::REASON).map(|(_, text)| text.to_vec())
}

fn in_one_row(alike: &[Finding]) -> Finding {
    let (first, names) = (&alike[0], alike.iter().take(FEW).map(|own| &own.machine).join(", "));
    let detail =
        format!("{}, among them {names}. Of the first: {}", things(alike.len() as u64, "machine"), first.detail);
    Finding { pool: first.pool.clone(), ..Finding::new(&first.kind, detail, &[]) }
}

/// By name, with `n2` before `n10`. A long drain is told once, and many like outages are folded.
pub fn for_people(mut findings: Vec<Finding>) -> Vec<Finding> {
    let place = |own: &Finding| (own.pool.clone(), own.machine.clone());
    let drained: HashSet<_> = findings.iter().filter(|own| own.kind == Finding::DRAINED).map(place).collect();
    findings.retain(|own| own.kind != Finding::LONG_DRAINED || !drained.contains(&place(own)));
    findings.sort_by(|a, b| alphanumeric_sort::compare_str(&a.machine, &b.machine));
    let outages = findings.extract_if(.., |own| own.is_of_outage());
    let groups = outages.into_group_map_by(|own| (own.pool.clone(), own.kind.clone(), reason_of(own)));
    for (_, alike) in groups.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
        findings.extend(if alike.len() > FEW { vec![in_one_row(&alike)] } else { alike });
    }
    findings.sort_by(|a, b| alphanumeric_sort::compare_str(&a.machine, &b.machine));
    findings
}
