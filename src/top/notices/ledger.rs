//! How long each trouble has lasted, and whether it has been told of.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::sighting::Sighting;
use super::{State, Subject};
use crate::base::units::count;

/// More troubles of a kind than this share one notice.
const FEW: usize = 5;
/// In times the wait for a notice. Older trouble, like a node that stays down, silences no new one.
const WAVE_LENGTH: u32 = 12;
const SHORTEST_WAVE: Duration = Duration::from_secs(10);
const MAX_TROUBLES: usize = 100_000;
/// Trouble that is back within this time is flapping.
const RELAPSE_TIME: Duration = Duration::from_hours(1);
/// By which each relapse lengthens the quiet that ends it.
const RELAPSE_FACTOR: u32 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Told {
    #[default]
    No,
    Alone,
    InGroup,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Entry {
    detail: String,
    told: Told,
    /// Without its breaks.
    lasted: Duration,
    /// None while it is in trouble.
    quiet: Option<Duration>,
    /// How often its end has lately been told of.
    endings: u32,
}

impl Entry {
    fn is_over(&self, after: Duration) -> bool {
        let needed = after.saturating_mul(RELAPSE_FACTOR.saturating_pow(self.endings)).min(after.max(RELAPSE_TIME));
        self.quiet.is_some_and(|quiet| quiet >= needed)
    }

    fn is_new(&self) -> bool {
        self.told == Told::No && self.quiet.is_none()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<(Subject, Entry)>", into = "Vec<(Subject, Entry)>")]
pub struct Ledger(BTreeMap<Subject, Entry>);

impl From<Vec<(Subject, Entry)>> for Ledger {
    fn from(entries: Vec<(Subject, Entry)>) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl From<Ledger> for Vec<(Subject, Entry)> {
    fn from(ledger: Ledger) -> Self {
        ledger.0.into_iter().collect()
    }
}

type Due = Vec<(Subject, State, String)>;

/// Machines go by their pool, and pools together.
fn group_of(Subject { kind, pool, name }: &Subject) -> Subject {
    Subject { kind: kind.clone(), pool: pool.clone().filter(|_| name.is_some()), name: None }
}

fn in_one_detail(members: &[(&Subject, &mut Entry)]) -> String {
    let example = |(subject, entry): &(&Subject, &mut Entry)| {
        format!("{}: {}", subject.name.as_deref().or(subject.pool.as_deref()).unwrap_or_default(), entry.detail)
    };
    format!("{} in all, such as {}", count(members.len() as u64), members.iter().take(3).map(example).join("; "))
}

impl Ledger {
    pub fn review(&mut self, sighting: Sighting, passed: Duration, after: Duration) -> Due {
        self.note(sighting, passed);
        let mut due = self.ended(after);
        due.extend(self.begun(after));
        due
    }

    fn note(&mut self, mut sighting: Sighting, passed: Duration) {
        for (subject, entry) in &mut self.0 {
            match sighting.troubles.remove(subject) {
                Some(detail) => {
                    entry.lasted += if entry.quiet.take().is_none() { passed } else { Duration::ZERO };
                    entry.detail = detail;
                }
                None if sighting.could_see(subject) => {
                    entry.quiet = Some(entry.quiet.map_or(Duration::ZERO, |own| own + passed))
                }
                None if entry.is_new() => entry.quiet = Some(Duration::ZERO),
                None => {}
            }
        }
        for (subject, detail) in sighting.troubles {
            // Those of whole pools are few, and must not be crowded out by machines.
            if subject.name.is_none() || subject.pool.is_none() || self.0.len() < MAX_TROUBLES {
                self.0.insert(subject, Entry { detail, ..Entry::default() });
            }
        }
    }

    fn open_groups(&self) -> BTreeSet<Subject> {
        self.0.iter().filter(|(_, entry)| entry.told == Told::InGroup).map(|(subject, _)| group_of(subject)).collect()
    }

    fn ended(&mut self, after: Duration) -> Due {
        let (groups, mut due) = (self.open_groups(), Due::new());
        for (subject, entry) in self.0.iter_mut().filter(|(_, entry)| entry.is_over(after)) {
            if entry.told == Told::Alone {
                due.push((subject.clone(), State::Resolved, format!("no longer reported: {}", entry.detail)));
            }
            entry.endings += u32::from(entry.told != Told::No);
            (entry.told, entry.lasted) = (Told::No, Duration::ZERO);
        }
        self.0.retain(|_, entry| {
            !entry.is_over(after) || (entry.endings > 0 && entry.quiet < Some(after + RELAPSE_TIME))
        });
        let open = self.open_groups();
        due.extend(
            groups.difference(&open).map(|group| (group.clone(), State::Resolved, "it is over for all of them".into())),
        );
        due
    }

    fn begun(&mut self, after: Duration) -> Due {
        // What was told lately counts too, so that a pool which falls slowly is not a thousand notices.
        let is_recent = |entry: &Entry| {
            entry.told != Told::No && entry.lasted < after.saturating_mul(WAVE_LENGTH).max(SHORTEST_WAVE)
        };
        let recent =
            self.0.iter().filter(|(_, entry)| is_recent(entry)).map(|(subject, entry)| (group_of(subject), entry.told));
        let (recent, mut due) = (recent.into_group_map(), Due::new());
        let new =
            self.0.iter_mut().filter(|(_, entry)| entry.is_new()).into_group_map_by(|(subject, _)| group_of(subject));
        for (group, mut members) in new.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
            let wave = recent.get(&group).map_or(&[][..], Vec::as_slice);
            if members.len() + wave.len() <= FEW {
                for (subject, entry) in members.into_iter().filter(|(_, entry)| entry.lasted >= after) {
                    entry.told = Told::Alone;
                    due.push((subject.clone(), State::Firing, entry.detail.clone()));
                }
            } else if members.iter().any(|(_, entry)| entry.lasted >= after) {
                due.extend((!wave.contains(&Told::InGroup)).then(|| (group, State::Firing, in_one_detail(&members))));
                members.iter_mut().for_each(|(_, entry)| entry.told = Told::InGroup);
            }
        }
        due
    }
}
