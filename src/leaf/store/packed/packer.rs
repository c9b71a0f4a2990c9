//! Chooses an ad's base and its layer.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::Arc;

use super::PackedAd;
use super::base::Base;
use super::bases::Bases;
use super::comparison::Comparison;
use super::delta::{ADDED, Delta, DeltaWriter, split_added};
use super::draft::{Draft, Fit, is_own};
use super::layer::Layer;
use crate::classad::{AdText, Flaw};
use crate::leaf::store::prefetch::prefetch;
use crate::leaf::store::{AdKey, AdKind};

/// About what is particular to one slot. More than that is probably shared with some other ads.
const GOOD_FIT_BYTES: usize = 1600;
/// A layer that saves an ad less is not worth a place in the register.
const LEAST_SAVING_BYTES: usize = 32;
/// Fewer bytes of values that no ad has any more are not worth a new layer.
const LEAST_OUTDATED_BYTES: usize = 96;
/// A name that the base lacks costs more than its bytes, since it is looked up in each update of each sibling.
const NAME_WEIGHT: usize = 8;
const MAX_PREFETCH_BYTES: usize = 8 << 10;

thread_local! {
    static PACKER: RefCell<Packer> = RefCell::default();
}

pub fn pack(ad: &AdText, key: &AdKey, previous: Option<&PackedAd>, bases: &Bases) -> Result<PackedAd, Flaw> {
    let (kind, family) = kinship(key, bases);
    PACKER.with_borrow_mut(|packer| {
        let packed = packer.pack(&Incoming { ad, previous, bases, kind, family });
        packer.drafted = None;
        packed
    })
}

/// Its kind and its family.
pub fn kinship(key: &AdKey, bases: &Bases) -> (u64, Option<u64>) {
    let [my_type, name, _] = key.parts();
    let (local, startd) = name.split_at(name.iter().take_while(|&&byte| byte != b'@').count());
    // A dynamic slot has other attributes than its parent.
    let is_slot = key.kind() == AdKind::Slot && !startd.is_empty();
    let kind = bases.seed.hash_one((my_type, is_slot && local.contains(&b'_')));
    (kind, is_slot.then(|| bases.seed.hash_one((kind, startd))))
}

struct Incoming<'a> {
    ad: &'a AdText,
    previous: Option<&'a PackedAd>,
    bases: &'a Bases,
    /// Ads of one kind may share a base, and those of one family a layer.
    kind: u64,
    family: Option<u64>,
}

/// Scratch space, kept between ads.
#[derive(Default)]
struct Packer {
    comparison: Comparison,
    writer: DeltaWriter,
    /// The layer over which the writer's edits lie, if any, and how that fits.
    drafted: Option<(Option<Arc<Layer>>, Fit)>,
}

impl Packer {
    fn pack(&mut self, incoming: &Incoming<'_>) -> Result<PackedAd, Flaw> {
        let Incoming { previous, bases, family, .. } = *incoming;
        let last = previous.map(|previous| &previous.layer);
        let (shared, sole) =
            if last.is_some_and(|last| Arc::strong_count(last) > 1) { (last, None) } else { (None, last) };
        let newest =
            || family.filter(|_| !last.is_some_and(Layer::is_newest)).and_then(|own| bases.register.layer_of(own));
        let of_sibling = if last.is_none() { newest() } else { None };
        let near = last.or(of_sibling.as_ref());
        near.inspect(|layer| prefetch(&layer.delta[..layer.delta.len().min(MAX_PREFETCH_BYTES)]));
        let (base, cost) = self.choose_base(incoming, near)?;

        let others = std::iter::once_with(|| of_sibling.or_else(newest)).flatten();
        for layer in shared.cloned().into_iter().chain(others).filter(|layer| Arc::ptr_eq(&layer.base, &base)) {
            let fit = self.draft(Some(&layer), &base, incoming)?;
            let least_saving = LEAST_SAVING_BYTES.max(layer.delta.len() / 5);
            if self.writer.edit_bytes() == 0 || fit.kept >= fit.undoing + least_saving {
                return Ok(self.finish(layer));
            }
        }
        if let Some(layer) = sole.filter(|layer| Arc::ptr_eq(&layer.base, &base)) {
            return self.pack_over_sole(layer, cost, incoming);
        }
        self.draft(None, &base, incoming)?;
        Ok(self.finish_with_new_layer(base, family, cost))
    }

    /// A layer that no other ad has is cut down to what does not change, and then stays.
    fn pack_over_sole(&mut self, layer: &Arc<Layer>, cost: usize, incoming: &Incoming<'_>) -> Result<PackedAd, Flaw> {
        let (beneath, fit) = (Delta::new(&layer.delta), self.draft(Some(layer), &layer.base, incoming)?);
        let most_outdated = LEAST_OUTDATED_BYTES.max(layer.delta.len() / 6);
        if beneath.edit_bytes() - fit.kept <= most_outdated && cost == layer.cost as usize {
            return Ok(self.finish(layer.clone()));
        }
        let own = self.writer.finish();
        let current: DeltaWriter =
            beneath.edits().filter(|&(key, text)| !Delta::new(&own).overrides(key, text)).collect();
        let layer = Layer::new(layer.base.clone(), current.finish(), incoming.family, cost);
        self.draft(Some(&layer), &layer.base, incoming)?;
        Ok(self.finish(layer))
    }

    /// The writer has all the ad's edits. Its lists of jobs will soon be outdated, so it keeps those for itself.
    fn finish_with_new_layer(&self, base: Arc<Base>, family: Option<u64>, cost: usize) -> PackedAd {
        let (mut shared, mut own) = (self.writer.finish(), Box::default());
        let lists_jobs = |&(key, text): &(u16, &[u8])| match key {
            ADDED.. => text.starts_with(b"Child"),
            _ => text.starts_with(b"{") && base.name(key.into()).starts_with(b"Child"),
        };
        if Delta::new(&shared).edits().any(|edit| lists_jobs(&edit)) {
            let (mut lists, mut rest) = (DeltaWriter::default(), DeltaWriter::default());
            for edit @ (key, text) in Delta::new(&shared).edits() {
                if lists_jobs(&edit) { &mut lists } else { &mut rest }.push(key, text);
            }
            (shared, own) = (rest.finish(), lists.finish());
        }
        PackedAd::new(Layer::new(base, shared, family, cost), own, self.comparison.fingerprint)
    }

    fn finish(&self, layer: Arc<Layer>) -> PackedAd {
        PackedAd::new(layer, self.writer.finish(), self.comparison.fingerprint)
    }

    /// Also returns how poorly it fitted when it was chosen. The comparison is left at that base.
    fn choose_base(&mut self, incoming: &Incoming<'_>, near: Option<&Arc<Layer>>) -> Result<(Arc<Base>, usize), Flaw> {
        let Incoming { ad, bases, kind, .. } = *incoming;
        let good_fit = (ad.size() / 6).min(GOOD_FIT_BYTES);
        if let Some(near) = near {
            self.compare(&near.base, incoming)?;
            if self.draft(Some(near), &near.base, incoming)?.misfit() <= good_fit + near.cost as usize {
                return Ok((near.base.clone(), near.cost as usize));
            }
        }
        let sketch = bases.sketch(ad, kind);
        if let Some(base) = bases.most_like(&sketch) {
            self.compare(&base, incoming)?;
            let misfit = self.draft(None, &base, incoming)?.misfit();
            if misfit <= good_fit || !self.wants_another(incoming, good_fit) {
                return Ok((base, misfit));
            }
        }
        let base = bases.add(ad, sketch)?;
        self.compare(&base, incoming)?;
        Ok((base, 0))
    }

    /// Than the base over which the last draft lies.
    fn wants_another(&self, incoming: &Incoming<'_>, good_fit: usize) -> bool {
        let Incoming { ad, bases, .. } = *incoming;
        let delta = self.writer.finish();
        let edits = || Delta::new(&delta).edits();
        if edits().filter(|(_, text)| !text.is_empty()).count() > ad.len() * 3 / 4 {
            return true;
        }
        let on_values = bases.recurring(edits().filter(|(_, text)| !is_own(text)));
        let on_names =
            bases.recurring(edits().filter(|(key, _)| *key >= ADDED).map(|(key, line)| (key, split_added(line).0)));
        // Some values recur by chance.
        bases.worth_another(on_values.saturating_sub(good_fit / 2) + NAME_WEIGHT * on_names, ad.size())
    }

    fn compare(&mut self, base: &Base, incoming: &Incoming<'_>) -> Result<(), Flaw> {
        self.drafted = None;
        self.comparison.compare(incoming.ad, base, incoming.bases)
    }

    /// Leaves the ad's edits over `beneath` in the writer. `base` is that of the last comparison.
    fn draft(&mut self, beneath: Option<&Arc<Layer>>, base: &Base, incoming: &Incoming<'_>) -> Result<Fit, Flaw> {
        if let Some((known, fit)) = &self.drafted
            && known.as_ref().map(Arc::as_ptr) == beneath.map(Arc::as_ptr)
        {
            return Ok(*fit);
        }
        let draft = Draft::new(incoming.ad, incoming.previous, base, &self.comparison, &mut self.writer);
        let fit = draft.write_over(beneath.map(|layer| Delta::new(&layer.delta)).unwrap_or_default())?;
        self.drafted = Some((beneath.cloned(), fit));
        Ok(fit)
    }
}
