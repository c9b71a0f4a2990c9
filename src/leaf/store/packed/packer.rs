//! Chooses an ad's base and layer, and writes the rest. Only values that the store does not hold yet are checked.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::Arc;

use super::PackedAd;
use super::base::{Base, is_same};
use super::bases::Bases;
use super::comparison::{Comparison, Edit, checked_value, is_own};
use super::delta::{ADDED, AS_IN_BASE, Delta, DeltaWriter, EDIT_BYTES, split_added};
use super::layer::Layer;
use crate::classad::{AdText, Flaw, Name, check_value, is_plain_literal, starts_with_number};
use crate::leaf::store::prefetch::{prefetch, prefetch_one};
use crate::leaf::store::{AdKey, AdKind};

/// A value this long is looked for in the ad's last version before it is parsed.
const COSTLY_VALUE_BYTES: usize = 64;
/// About what is particular to one slot. More than that is probably shared with some other ads.
const GOOD_FIT_BYTES: usize = 1600;
/// A layer that saves an ad less is not worth a place in the register.
const LEAST_SAVING_BYTES: usize = 32;
/// Writing a smaller one anew costs no more than comparing with it.
const LARGE_LAYER_BYTES: usize = 4 << 10;
const MAX_PREFETCH_BYTES: usize = 8 << 10;

thread_local! {
    static PACKER: RefCell<Packer> = RefCell::default();
}

pub fn pack(ad: &AdText, key: &AdKey, previous: Option<&PackedAd>, bases: &Bases) -> Result<PackedAd, Flaw> {
    let (kind, family) = kinship(key, bases);
    PACKER.with_borrow_mut(|packer| packer.pack(&Incoming { ad, previous, bases, kind, family }))
}

/// Its kind and its family.
pub fn kinship(key: &AdKey, bases: &Bases) -> (u64, Option<u64>) {
    let [my_type, name, _] = key.parts();
    let (local, startd) = name.split_at(memchr::memchr(b'@', name).unwrap_or(name.len()));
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
}

impl Packer {
    fn pack(&mut self, incoming: &Incoming<'_>) -> Result<PackedAd, Flaw> {
        let Incoming { previous, bases, family, .. } = *incoming;
        let last = previous.map(|previous| &previous.layer);
        let newest = || family.and_then(|family| bases.register.layer_of(family));
        let of_sibling = if last.is_none() { newest() } else { None };
        let near = last.or(of_sibling.as_ref());
        near.inspect(|layer| prefetch(&layer.delta[..layer.delta.len().min(MAX_PREFETCH_BYTES)]));
        // Freeing it will write there.
        previous.and_then(|last| last.own.first()).inspect(|byte| prefetch_one(*byte));
        let (base, cost) = self.choose_base(incoming, near)?;
        let fingerprint = self.comparison.fingerprint;

        // A layer that only this ad has keeps values that no one has any more, so it stays only if those are few.
        let is_shared = last.is_some_and(|layer| Arc::strong_count(layer) > 1);
        if let Some(layer) = last.filter(|layer| is_shared || layer.delta.len() >= LARGE_LAYER_BYTES)
            && self.write_over(layer, &base, incoming)?
            && (is_shared || layer.is_mostly_current(self.writer.size()))
        {
            return Ok(PackedAd::new(layer.clone(), self.writer.finish(), fingerprint));
        }
        if let Some(layer) =
            of_sibling.or_else(newest).filter(|layer| last.is_none_or(|last| !Arc::ptr_eq(last, layer)))
            && self.write_over(&layer, &base, incoming)?
        {
            return Ok(PackedAd::new(layer, self.writer.finish(), fingerprint));
        }
        self.writer.clear();
        for &edit in &self.comparison.edits {
            incoming.write_checked(edit, &base, &mut self.writer)?;
        }
        let delta = self.writer.finish();
        let layer = last.filter(|last| Arc::ptr_eq(&last.base, &base) && last.delta == delta).cloned();
        Ok(PackedAd::new(layer.unwrap_or_else(|| Layer::new(base, delta, family, cost)), Box::default(), fingerprint))
    }

    /// Also returns how poorly it fitted when it was chosen. The comparison is left at that base.
    fn choose_base(&mut self, incoming: &Incoming<'_>, near: Option<&Arc<Layer>>) -> Result<(Arc<Base>, usize), Flaw> {
        let Incoming { ad, bases, kind, .. } = *incoming;
        let good_fit = (ad.size() / 6).min(GOOD_FIT_BYTES);
        if let Some(near) = near
            && self.comparison.compare(ad, &near.base, bases)?.bytes <= good_fit + near.cost as usize
        {
            return Ok((near.base.clone(), near.cost as usize));
        }
        let sketch = bases.sketch(ad, kind);
        if let Some(base) = bases.most_like(&sketch) {
            let misfit = self.comparison.compare(ad, &base, bases)?;
            let is_tolerable = misfit.lines <= ad.len() * 3 / 4;
            if misfit.bytes <= good_fit || (is_tolerable && !self.wants_another(incoming, good_fit)) {
                return Ok((base, misfit.bytes));
            }
        }
        let base = bases.add(ad, sketch)?;
        self.comparison.compare(ad, &base, bases)?;
        Ok((base, 0))
    }

    /// Than the base of the last comparison.
    fn wants_another(&self, incoming: &Incoming<'_>, good_fit: usize) -> bool {
        let Incoming { ad, bases, .. } = *incoming;
        let edits = self.comparison.edits.iter().map(|edit| (edit.key, edit.text(ad)));
        let wasted = bases.recurring(edits.filter(|(_, text)| !is_own(text)));
        // Some recur by chance.
        bases.worth_another(wasted.saturating_sub(good_fit / 2), ad.size())
    }

    /// Writes where the ad differs from `layer`, and returns whether that saves enough.
    fn write_over(&mut self, layer: &Layer, base: &Arc<Base>, incoming: &Incoming<'_>) -> Result<bool, Flaw> {
        if !Arc::ptr_eq(&layer.base, base) {
            return Ok(false);
        }
        let (Self { comparison, writer }, ad, shared) = (self, incoming.ad, Delta::new(&layer.delta));
        let (inherited, added) = comparison.edits.split_at(comparison.edits.partition_point(|edit| !edit.is_added()));
        let (mut next, mut whole) = (0, 0);
        let undo_before = |next: &mut usize, end: u16, writer: &mut DeltaWriter| {
            while let Some(key) = shared.key(*next).filter(|&key| key < end) {
                writer.push(key, AS_IN_BASE);
                *next += 1;
            }
        };
        writer.clear();
        for &edit in inherited {
            undo_before(&mut next, edit.key, writer);
            let (text, is_beneath) = (edit.text(ad), shared.key(next) == Some(edit.key));
            if !(is_beneath && is_same(shared.text(next), text)) {
                incoming.write_checked(edit, base, writer)?;
            }
            next += usize::from(is_beneath);
            whole += EDIT_BYTES + text.len();
        }
        undo_before(&mut next, ADDED, writer);

        let is_held = |key: u16, name: &[u8]| {
            let from_key = &added[added.partition_point(|edit| edit.key < key)..];
            let mut same_key = from_key.iter().take_while(|edit| edit.key == key);
            same_key.any(|edit| split_added(edit.text(ad)).0.eq_ignore_ascii_case(name))
        };
        let hide_unless_held = |(key, line): (u16, &[u8]), writer: &mut DeltaWriter| {
            let (name, _) = split_added(line);
            if !is_held(key, name) {
                writer.push(key, &[name, b"="].concat());
            }
        };
        let mut beneath = shared.starting_at(ADDED).peekable();
        for &edit in added {
            while let Some(other) = beneath.next_if(|(key, _)| *key < edit.key) {
                hide_unless_held(other, writer);
            }
            whole += EDIT_BYTES + edit.text(ad).len();
            if beneath.next_if_eq(&(edit.key, edit.text(ad))).is_none() {
                incoming.write_checked(edit, base, writer)?;
            }
        }
        beneath.for_each(|other| hide_unless_held(other, writer));
        Ok(writer.size() == 0 || writer.size() + LEAST_SAVING_BYTES.max(layer.delta.len() / 5) <= whole)
    }
}

impl Incoming<'_> {
    #[inline(always)]
    fn write_checked(&self, edit: Edit, base: &Base, writer: &mut DeltaWriter) -> Result<(), Flaw> {
        match edit.window(self.ad) {
            Some((window, length)) if starts_with_number(window, length) && !edit.is_added() => {
                writer.push_short(edit.key, window, length);
                Ok(())
            }
            _ => self.write_any_checked(edit, base, writer),
        }
    }

    fn write_any_checked(&self, edit: Edit, base: &Base, writer: &mut DeltaWriter) -> Result<(), Flaw> {
        let text = edit.text(self.ad);
        let value = if edit.is_added() { checked_value(self.ad, edit.line)? } else { text };
        let is_known = || {
            self.previous.is_some_and(|last| match edit.is_added() {
                true => last.get(&Name::new(split_added(text).0)) == Some(value),
                false => std::ptr::eq(&**last.base(), base) && last.value_of_line(edit.key.into()) == value,
            })
        };
        if value.is_empty()
            || is_plain_literal(value)
            || (value.len() >= COSTLY_VALUE_BYTES && value[0] != b'"' && is_known())
        {
            writer.push(edit.key, text);
            return Ok(());
        }
        match check_value(value).map_err(|error| self.ad.bad_value(edit.line.into(), &error))? {
            None => writer.push(edit.key, text),
            Some(mended) => writer.push(edit.key, &[&text[..text.len() - value.len()], &mended].concat()),
        }
        Ok(())
    }
}
