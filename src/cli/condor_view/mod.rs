//! The history of a CondorView server, as HTCondor 23 and earlier write it. It counts slots and jobs, and no cores.

mod data_set;

use std::collections::BTreeSet;
use std::path::Path;

use self::data_set::{DataSet, Means};
use crate::leaf::store::SubmitterNames;
use crate::model::calendar::{DAY, start_of};
use crate::model::journal::{Book, Level, Levels};
use crate::model::summary::table::{summed, trim};
use crate::model::summary::{
    BUILT_IN_LABELS, Gap, Gaps, Jobs, Resources, SlotCounts, SlotState, Tags, facet, label_value,
};
use crate::query::{FigureValues, Past};

const TOTAL: &str = "Total";
/// In the order of its columns. Old versions have only the first five.
const STATES: [SlotState; 9] = {
    use SlotState::*;
    [Unclaimed, Matched, Claimed, Preempting, Owner, Unknown, Unknown, Backfill, Drained]
};

pub struct ViewHistory {
    /// Running and idle jobs by `submitter/host`, slots in each state by `arch/os`, and jobs by submitter.
    submitters: DataSet,
    slots: DataSet,
    jobs: DataSet,
    names: SubmitterNames<'static>,
}

impl ViewHistory {
    pub fn read(directory: &Path, groups: Option<Vec<String>>) -> anyhow::Result<Self> {
        directory.read_dir()?;
        let [submitters, slots, jobs] =
            [(0, 2), (2, 5), (3, 2)].map(|(set, columns)| DataSet::read(directory, set, columns));
        let names = SubmitterNames::new(groups, [].into_iter());
        let history = Self { submitters: submitters?, slots: slots?, jobs: jobs?, names };
        anyhow::ensure!(
            !history.slots.rows.is_empty(),
            "it has no file like viewhist2.0.new; is it a POOL_HISTORY_DIR?"
        );
        for set in [&history.slots, &history.jobs] {
            if let Some((time, _)) = set.rows.iter().find(|(_, (_, means))| !means.contains_key(TOTAL)) {
                anyhow::bail!("the lines of the time {time} have none named {TOTAL}, which CondorView always writes");
            }
        }
        Ok(history)
    }

    /// Its start and its end, in seconds since 1970.
    pub fn reach(&self) -> [i64; 2] {
        let (first, last) = (self.slots.rows.first_key_value(), self.slots.rows.last_key_value());
        first.zip(last).map(|((_, (start, _)), (end, _))| [*start, *end]).unwrap_or_default()
    }

    /// Each is of one day in UTC.
    pub fn days(&self) -> impl Iterator<Item = Vec<Past>> {
        let [since, until] = self.reach();
        let mut bounds: BTreeSet<_> = (start_of(since, DAY)..until + DAY).step_by(DAY as usize).collect();
        for set in [&self.submitters, &self.slots, &self.jobs] {
            bounds.extend(set.rows.iter().flat_map(|(end, (start, _))| [*start, *end]));
        }
        let of_day = move |day| {
            let bounds: Vec<_> = bounds.range(day..=day + DAY).copied().collect();
            bounds.array_windows().filter_map(|&[since, until]| self.past(since, until)).collect::<Vec<_>>()
        };
        (start_of(since, DAY)..until).step_by(DAY as usize).map(of_day).filter(|day| !day.is_empty())
    }

    fn past(&self, since: i64, until: i64) -> Option<Past> {
        let slots = self.slots.at(since)?;
        let figures = figures_of(slots.get(TOTAL)?);
        let jobs = self.jobs.at(since).and_then(|jobs| jobs.get(TOTAL));
        let jobs = jobs.map(|means| Jobs { running: means[0], idle: means[1], ..Jobs::default() });
        let known = Gaps::of(&[Gap::Machines, Gap::JobsRunning, Gap::JobsIdle]);
        let measures = FigureValues::new(Some(figures), jobs, Gap::ALL.into_iter().collect::<Gaps>() - known);
        let of_machines = slots.iter().filter_map(|(name, means)| {
            let labels = <[_; 2]>::from(name.split_once('/')?).map(|value| label_value(value.as_bytes()));
            Some((
                Tags::new(BUILT_IN_LABELS.into_iter().zip(labels.iter().map(String::as_str))),
                figures_of(means).claimed.slots,
            ))
        });
        let of_holders = self.submitters.at(since).map(|submitters| self.holders(submitters)).unwrap_or_default();
        let claimed = figures.claimed.slots;
        let levels: Levels = summed(fitted(Book::Machines, of_machines.collect(), claimed).chain(fitted(
            Book::Holders,
            of_holders,
            claimed,
        )));
        Some(Past { since, until, measures, levels })
    }

    /// Each running job has one slot.
    fn holders(&self, submitters: &Means) -> Vec<(Tags, u64)> {
        let holder = |(name, means): (&String, &Vec<u64>)| {
            let (submitter, host) = name.rsplit_once('/')?;
            let [submitter, host] = [submitter, &host.to_ascii_lowercase()].map(|text| label_value(text.as_bytes()));
            let [user, group] = self.names.cautiously(&submitter);
            Some((
                Tags::new([
                    (facet::USER, user),
                    (facet::GROUP, group),
                    (facet::ACCOUNT, group),
                    (facet::SCHEDD, &host),
                ]),
                means[0],
            ))
        };
        submitters.iter().filter_map(holder).collect()
    }
}

fn figures_of(means: &[u64]) -> SlotCounts {
    let mut figures = SlotCounts::default();
    for (state, &slots) in STATES.into_iter().zip(means) {
        figures.by_state[state as usize].slots += slots;
        figures.claimed.slots += if state.holds_a_claim() { slots } else { 0 };
    }
    figures
}

/// Each mean was rounded by itself, so the parts are made to add up to the `whole`.
fn fitted(book: Book, mut parts: Vec<(Tags, u64)>, whole: u64) -> impl Iterator<Item = ((Book, Tags), Level)> {
    let rest = whole - trim(parts.iter_mut().map(|(_, slots)| slots), whole);
    let level = |slots| Level { claimed: Resources { slots, ..Resources::default() }, capacity: 0 };
    let parts = parts.into_iter().chain([(Tags::default(), rest)]).filter(|(_, slots)| *slots > 0);
    parts.map(move |(tags, slots)| ((book, tags), level(slots)))
}
