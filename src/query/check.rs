//! Findings across pools.

use super::gathering::Gathering;
use super::inquiry::{Body, Finding};
use super::{PoolStatus, PoolView};

/// For each of the two lists.
const MAX_FINDINGS: usize = 10_000;
const MAX_STARTDS_PER_MACHINE: usize = 16_384;

#[derive(Clone, Debug, Default)]
pub struct CheckReport {
    /// Sorted by machine.
    pub findings: Vec<Finding>,
    /// Machines of which a rule says nothing.
    pub undefined: Vec<Finding>,
    /// How many did not fit.
    pub omitted: u64,
    pub pools: Vec<PoolStatus>,
}

impl CheckReport {
    /// What can be found without asking any leaf.
    pub(super) fn of_summaries(pools: &[PoolView]) -> Self {
        let mut report = Self::default();
        for pool in pools {
            for (schedd, other) in &pool.contested {
                report.add(Finding {
                    pool: pool.status.name.clone(),
                    machine: schedd.clone(),
                    kind: Finding::COUNTED_TWICE.into(),
                    detail: format!(
                        "pool {other} also claims to be the home of this schedd, so its jobs count in both"
                    ),
                    ..Finding::default()
                });
            }
        }
        report
    }

    /// Items come sorted by machine, so only one machine's startds are remembered at a time.
    pub(super) async fn gather(self, mut gathering: Gathering) -> Self {
        let mut report = self;
        let (mut current, mut first_seen_in) = (String::new(), std::collections::HashMap::new());
        while let Some((index, body)) = gathering.next().await {
            let pool = || gathering.pool_name(index).to_owned();
            match body {
                Body::Finding(finding) => report.add(Finding { pool: pool(), ..finding }),
                Body::Startd { machine, identity } => {
                    if machine != current || first_seen_in.len() > MAX_STARTDS_PER_MACHINE {
                        first_seen_in.clear();
                        current.clone_from(&machine);
                    }
                    let first = *first_seen_in.entry(identity).or_insert(index);
                    if first != index {
                        let detail = format!("the same startd also counts in pool {}", gathering.pool_name(first));
                        report.add(Finding {
                            pool: pool(),
                            machine,
                            kind: Finding::COUNTED_TWICE.into(),
                            detail,
                            ..Finding::default()
                        });
                    }
                }
                _ => {}
            }
        }
        report.findings.sort_by(|a, b| a.machine.cmp(&b.machine));
        Self { pools: gathering.finish(), ..report }
    }

    fn add(&mut self, finding: Finding) {
        let list = if finding.kind == Finding::RULE_UNDEFINED { &mut self.undefined } else { &mut self.findings };
        if list.len() < MAX_FINDINGS { list.push(finding) } else { self.omitted += 1 }
    }
}
