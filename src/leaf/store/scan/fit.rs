//! How a job fits a pool's machines.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::doubts::{self, Use};
use super::judge::Judge;
use super::{in_parts, machines, overlaps};
use crate::classad::{Expr, Name};
use crate::leaf::store::accounts::Accounts;
use crate::leaf::store::census::Slots;
use crate::leaf::store::counting::{Shape, name, with_facts};
use crate::leaf::store::view::Wanted;
use crate::leaf::store::{Record, Store};
use crate::model::summary::{Gap, OTHER, Relation, label_value};
use crate::query::inquiry::{Body, FitInquiry, Item, LeftOut, MAX_MACHINE_ROWS};
use crate::query::matching::{Fit, Job, MAX_OBSTACLES, Matcher, Slot};

#[derive(Default)]
struct Survey {
    total: Fit,
    by_machine: Vec<(String, Fit)>,
    /// The machines that are over the limit of rows.
    rest: Option<Fit>,
    /// How many machines do not say enough to tell, and why the first does not.
    unsure: Option<(usize, &'static str)>,
    has_unknown_memory_use: bool,
    assumed: BTreeSet<String>,
    lacking: BTreeSet<String>,
    unstated: BTreeSet<String>,
}

impl Survey {
    fn of(part: &[Slots], most_rows: usize, inquiry: &FitInquiry, judge: &mut Judge) -> Result<Self, String> {
        let (mut survey, mut matcher) = (Self::default(), Matcher::new(&inquiry.job));
        for slots in machines(part, |slot| !slot.is_dynamic_slot()) {
            judge.go_on()?;
            if let Some(cause) = why_unsure(slots, &inquiry.job) {
                survey.unsure.get_or_insert((0, cause)).0 += 1;
                continue;
            }
            let own = slots.iter().filter(|slot| !slot.is_dynamic_slot());
            survey.has_unknown_memory_use |=
                with_facts(slots).any(|(_, slot)| slot.standing.gaps.contains(Gap::MemoryClaimed));
            let own = own.filter_map(|slot| for_matching(slot));
            let so_far = if inquiry.by_machine { &Fit::default() } else { &survey.total };
            let mut fit = match matcher.machine(own, so_far) {
                Ok(fit) => fit,
                Err(limit) => judge.bear(limit).map(|()| Fit::default())?,
            };
            if inquiry.by_machine && survey.by_machine.len() == most_rows {
                survey.rest.get_or_insert_default().add(fit.clone());
            } else if inquiry.by_machine {
                fit.keep_obstacles(MAX_OBSTACLES);
                survey.by_machine.push((label_value(slots[0].machine().unwrap_or_default()), fit.clone()));
            }
            survey.total.add(fit);
        }
        Ok(Self { assumed: matcher.assumed, lacking: matcher.lacking, unstated: matcher.unstated, ..survey })
    }

    fn joined(mut self, other: Self) -> Self {
        self.total.add(other.total);
        self.by_machine.extend(other.by_machine);
        if let Some(rest) = other.rest {
            self.rest.get_or_insert_default().add(rest);
        }
        if let Some((count, cause)) = other.unsure {
            self.unsure.get_or_insert((0, cause)).0 += count;
        }
        self.has_unknown_memory_use |= other.has_unknown_memory_use;
        self.assumed.extend(other.assumed);
        self.lacking.extend(other.lacking);
        self.unstated.extend(other.unstated);
        self
    }
}

pub fn for_matching(record: &Record) -> Option<Slot<'_>> {
    record.facts.slot().map(|slot| Slot {
        ad: &record.ad,
        state: slot.standing.state,
        is_partitionable: slot.shape != Shape::Static,
        is_backfill: slot.standing.backfill,
        is_unavailable: slot.standing.unavailable,
    })
}

pub fn why_unsure(slots: &[Arc<Record>], job: &Job) -> Option<&'static str> {
    let (first, slot) = with_facts(slots).next()?;
    let lacks = |gap| slot.standing.gaps.contains(gap);
    let has_only_counted_gpus =
        || crate::model::foreign::is_foreign(&first.ad) && with_facts(slots).any(|(_, slot)| slot.holds.gpus > 0);
    // A startd always sends the two together.
    let is_cut_down = || {
        let names_limits = |policy| memchr::memmem::find(policy, b"WithinResourceLimits").is_some();
        first.ad.get(name!("WithinResourceLimits")).is_none()
            && first.ad.get(name!("Requirements")).is_some_and(names_limits)
    };
    if lacks(Gap::Machines) || lacks(Gap::Cpus) || lacks(Gap::CpusClaimed) {
        Some("its system tells only of whole clusters, not of machines")
    } else if job.wants("GPUs") && (lacks(Gap::Gpus) || lacks(Gap::GpusClaimed)) {
        Some("its system does not say which GPUs are free")
    } else if job.constrains("GPUs") && has_only_counted_gpus() {
        Some("its system does not give the properties of GPUs")
    } else if is_cut_down() {
        Some("the ads are not whole: they lack the WithinResourceLimits that their Requirements name")
    } else {
        None
    }
}

pub fn scan(store: &Store, inquiry: &FitInquiry, left_out: &LeftOut, judge: &mut Judge) -> Result<Vec<Item>, String> {
    let mut view = store.view(Wanted::SLOTS);
    overlaps::extract(store, &mut view, Relation::Twin, &left_out.twins);
    let pilots = overlaps::extract(store, &mut view, Relation::Pilot, &left_out.hosts);
    let share = |part: &[Slots]| (MAX_MACHINE_ROWS * part.len()).div_ceil(view.machines.len().max(1));
    let parts = in_parts(&view.machines, judge, |part, judge| Survey::of(part, share(part), inquiry, judge))?;
    let mut survey = parts.into_iter().reduce(Survey::joined).unwrap_or_default();
    // Room in a pilot is room, but on an empty host there would be no pilot.
    survey.total.now += Survey::of(&pilots, 0, inquiry, judge)?.total.now;
    // The rest may well not fit, but none is then not the answer.
    if let Some((_, cause)) = survey.unsure.filter(|_| survey.total.when_empty == 0) {
        return Err(cause.into());
    }
    // The properties of the device `GPU-1a` are in `GPUs_GPU_1a`.
    let lacks_properties = survey.lacking.extract_if(.., |name| name.starts_with("GPUs_GPU")).count() > 0;
    let lacking: Vec<_> = survey
        .lacking
        .iter()
        .filter(|_| survey.total.when_empty == 0)
        .map(|name| Expr::Attribute(Name::new(name)))
        .collect();
    let used: Vec<_> = lacking.iter().map(|expr| (expr, Use::Constraint)).collect();
    let mut items = doubts::of_names(&used, &view, || store.view(Wanted::SLOTS), &[]);
    let [assumed, unstated] =
        [&survey.assumed, &survey.unstated].map(|names| Vec::from_iter(names.iter().cloned()).join(", "));
    let notes = [
        Accounts::of(store)
            .reached_quota(&*inquiry.job)
            .map(|quota| format!("a quota would hold the job back: {quota}")),
        lacks_properties.then(|| "some GPUs state no properties, so they meet no demand for one".into()),
        (!unstated.is_empty())
            .then(|| format!("machines that refuse the job look for attributes that it lacks: {unstated}")),
        survey.unsure.map(|(count, cause)| format!("{count} of its machines are left out, since {cause}")),
        survey.has_unknown_memory_use.then(|| "the memory in use is not known, so fewer copies may start".into()),
        (!assumed.is_empty())
            .then(|| format!("nodes are taken to meet the clauses about what they do not state: {assumed}")),
    ];
    items.extend(notes.iter().flatten().map(|note| Item::note(note)));
    survey.total.keep_obstacles(MAX_OBSTACLES);
    survey.by_machine.extend(survey.rest.map(|mut rest| {
        rest.keep_obstacles(MAX_OBSTACLES);
        (OTHER.to_owned(), rest)
    }));
    let rows = survey.by_machine.into_iter().map(|(machine, fit)| (Some(machine), fit)).chain([(None, survey.total)]);
    items.extend(rows.map(|(machine, fit)| Item::unordered(Body::Fit(machine, fit))));
    Ok(items)
}
