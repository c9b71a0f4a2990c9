//! What readers see of the store, which is never half a poll.

use std::sync::Arc;

use super::census::Slots;
use super::{AdKey, AdKind, Record, Store};
use crate::classad::Filter;
use crate::model::summary::{Summary, facet};

/// The store as it was before the poll that is being put in.
pub struct Frozen {
    machines: Vec<Slots>,
    others: Vec<Arc<Record>>,
    summary: Summary,
}

/// The ads that a scan works on, without any lock.
#[derive(Default)]
pub struct View {
    /// None is empty.
    pub machines: Vec<Slots>,
    pub others: Vec<Arc<Record>>,
    /// It leaves out ads that the constraint could not match.
    pub is_narrowed: bool,
}

impl View {
    pub fn records(&self) -> impl Iterator<Item = &Arc<Record>> + Clone {
        self.machines.iter().flat_map(|slots| slots.iter()).chain(&self.others)
    }
}

/// Which ads a scan needs.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub slots: bool,
    pub others: bool,
    pub filter: Option<&'a Filter>,
}

impl Wanted<'_> {
    pub const SLOTS: Self = Self { slots: true, others: false, filter: None };
    pub const ALL: Self = Self { others: true, ..Self::SLOTS };
}

impl Store {
    /// Reads no ads but those of the machines that have changed since the last.
    pub fn summary(&self) -> Summary {
        self.frozen.read().as_ref().map_or_else(|| self.live_summary(), |frozen| frozen.summary.clone())
    }

    pub fn slot_ads(&self, is_wanted: impl Fn(&Record) -> bool) -> Vec<Arc<Record>> {
        self.view(Wanted::SLOTS).records().filter(|slot| is_wanted(slot)).cloned().collect()
    }

    /// Those that are no slots.
    pub fn other_ads(&self, is_wanted: impl Fn(&Record) -> bool) -> Vec<Arc<Record>> {
        self.view(Wanted { slots: false, ..Wanted::ALL }).others.into_iter().filter(|ad| is_wanted(ad)).collect()
    }

    fn live_summary(&self) -> Summary {
        let mut summary = self.census.summary(self.labeller.names());
        summary.waiting = self.waiting.lock().clone();
        if !self.config.is_whole_pool {
            // Slurm's shares are of all the pool's cores.
            summary.quotas =
                summary.quotas.iter().filter(|own| own.holder.get(facet::GROUP).is_some()).cloned().collect();
        }
        summary
    }

    pub(super) fn view(&self, wanted: Wanted<'_>) -> View {
        let (frozen, mut view) = (self.frozen.read(), View::default());
        if wanted.slots {
            let found = wanted.filter.filter(|_| frozen.is_none()).and_then(|filter| self.look_up(filter));
            view.is_narrowed = found.is_some();
            let all = || frozen.as_ref().map_or_else(|| self.census.machines(), |frozen| frozen.machines.clone());
            view.machines = found.unwrap_or_else(all);
            view.machines.retain(|slots| !slots.is_empty());
        }
        if wanted.others {
            view.others = frozen.as_ref().map_or_else(|| self.census.others(), |frozen| frozen.others.clone());
        }
        view
    }

    /// No `types` mean all.
    pub(super) fn view_of_types(&self, types: &[String], filter: Option<&Filter>) -> View {
        let types: Vec<_> = types.iter().map(|name| AdKey::of_type(name)).collect();
        let any = |is_wanted: &dyn Fn(&AdKey) -> bool| types.is_empty() || types.iter().any(is_wanted);
        let [slots, others] = [true, false].map(|is_slot| any(&|wanted| (wanted.kind() == AdKind::Slot) == is_slot));
        let mut view = self.view(Wanted { slots, others, filter });
        view.others.retain(|record| any(&|wanted| wanted.my_type() == record.key.my_type()));
        view
    }

    /// The machines that can match, if the constraint names them or their slots.
    fn look_up(&self, filter: &Filter) -> Option<Vec<Slots>> {
        let machines_of = |name: &[u8]| {
            let slots = self.ads.in_any_case(&AdKey::new(b"Machine", name, b""));
            slots.into_iter().filter_map(|slot| slot.machine().map(Vec::from))
        };
        let mut names: Vec<_> = match filter.required_values("Name") {
            Some(names) => names.into_iter().flat_map(machines_of).collect(),
            None => filter.required_values("Machine")?.into_iter().map(<[u8]>::to_ascii_lowercase).collect(),
        };
        names.sort_unstable();
        names.dedup();
        // A slot whose `Machine` is empty is kept under its host's name.
        (!names.iter().any(Vec::is_empty)).then(|| names.iter().filter_map(|name| self.census.machine(name)).collect())
    }

    pub(super) fn while_frozen(&self, work: impl FnOnce()) {
        let before =
            Frozen { machines: self.census.machines(), others: self.census.others(), summary: self.live_summary() };
        *self.frozen.write() = Some(before);
        work();
        // Its claims are read now, so that no reader has to.
        self.live_summary();
        // Freeing the old ads takes long, so the lock goes first.
        let before = self.frozen.write().take();
        drop(before);
    }
}
