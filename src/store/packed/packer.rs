//! Works out how an incoming ad differs from a base. Bytes are compared before anything is
//! parsed, and only values that neither the base nor the ad's last version holds are checked.

use std::borrow::Cow;
use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::Arc;

use super::PackedAd;
use super::base::{Base, Bases};
use super::delta::{self, DeltaWriter, EDIT_BYTES, SHARED};
use crate::classad::{AdText, Flaw, Name, check_value, name_hash};

/// A value this long is looked for in the ad's last version before it is parsed.
const COSTLY_VALUE_BYTES: usize = 64;

/// About what is particular to one slot. More than that is probably shared with some other ads.
const GOOD_FIT_BYTES: usize = 1600;

thread_local! {
    static PACKER: RefCell<Packer> = RefCell::default();
}

pub fn pack(ad: &AdText, previous: Option<&PackedAd>, bases: &Bases) -> Result<PackedAd, Flaw> {
    PACKER.with_borrow_mut(|packer| packer.pack(ad, previous, bases))
}

/// What became of a line of the base. Numbers are those of the incoming ad's lines.
#[derive(Clone, Copy)]
enum Fate {
    Missing,
    Same,
    Changed { line: u16, value_start: u32 },
    Respelled { line: u16 },
}

/// Scratch space, kept between ads.
#[derive(Default)]
struct Packer {
    fates: Vec<Fate>,
    /// Key and line number of attributes that the base lacks.
    added: Vec<(u16, u16)>,
    writer: DeltaWriter,
    shared_writer: DeltaWriter,
    /// The slots of a machine arrive one after another.
    last_shared: Arc<[u8]>,
}

impl Packer {
    fn pack(&mut self, ad: &AdText, previous: Option<&PackedAd>, bases: &Bases) -> Result<PackedAd, Flaw> {
        let good_fit = (ad.size() / 6).min(GOOD_FIT_BYTES);
        if let Some(last) = previous
            && self.compare(ad, &last.base, bases)?
                <= good_fit.max(last.delta.len() + last.shared.len() + ad.size() / 32)
            && let Some(packed) = self.write(ad, &last.base, previous, bases)?
        {
            return Ok(packed);
        }
        let sketch = bases.sketch(ad);
        if let Some(base) = bases.most_like(&sketch) {
            let cost = self.compare(ad, &base, bases)?;
            let tolerable = cost <= ad.size() * 3 / 4;
            if (cost <= good_fit || (tolerable && !bases.worth_another(cost - good_fit, ad.size())))
                && let Some(packed) = self.write(ad, &base, previous, bases)?
            {
                return Ok(packed);
            }
        }
        Ok(PackedAd::new(bases.add(ad, sketch)?, Box::default(), Arc::default(), 0))
    }

    /// Returns about how many bytes the differences take.
    fn compare(&mut self, ad: &AdText, base: &Base, bases: &Bases) -> Result<usize, Flaw> {
        self.fates.clear();
        self.fates.resize(base.len(), Fate::Missing);
        self.added.clear();
        let (mut index, mut expected, mut matched, mut cost, mut in_order) = (0, 0, 0, 0, true);
        while index < ad.len() {
            // Ads from one kind of sender come in one order, so the next line is the best guess.
            let (same, value_start) = if in_order { base.shared_run(expected, ad, index) } else { (0, None) };
            if same > 0 {
                self.fates[expected..expected + same].fill(Fate::Same);
                (index, expected, matched) = (index + same, expected + same, matched + same);
                if value_start.is_none() {
                    continue;
                }
            }
            let (line, number) = (ad.line(index), index as u16);
            index += 1;
            let (found, fate) = if let Some(start) = value_start {
                cost += EDIT_BYTES + line.len() - start;
                (expected, Fate::Changed { line: number, value_start: start as u32 })
            } else if let Some(found) = base.find_same(line, bases) {
                (found, Fate::Same)
            } else {
                // A name that the base has is well formed, so only a new one needs a closer look.
                let (name, rest) = line.split_at(memchr::memchr(b'=', line).unwrap_or_default());
                let (name, value) = (name.trim_ascii_end(), rest.get(1..).unwrap_or_default().trim_ascii_start());
                let hash = name_hash(name);
                let Some(found) = base.find(name, hash) else {
                    self.added.push((delta::added_key(hash), number));
                    cost += EDIT_BYTES + line.len();
                    continue;
                };
                if base.name(found) != name {
                    cost += 2 * EDIT_BYTES + line.len();
                    (found, Fate::Respelled { line: number })
                } else if base.value(found) != value {
                    cost += EDIT_BYTES + value.len();
                    (found, Fate::Changed { line: number, value_start: (line.len() - value.len()) as u32 })
                } else {
                    (found, Fate::Same)
                }
            };
            // A few lines may be missing; a jump means another order.
            in_order = found.wrapping_sub(expected) < 4;
            if number == 0 && !in_order {
                base.prefetch();
            }
            self.fates[found] = fate;
            matched += 1;
            expected = found + 1;
        }
        Ok(cost + EDIT_BYTES * base.len().saturating_sub(matched))
    }

    /// Stores what [`Self::compare`] found, unless that is too long for a delta.
    fn write(
        &mut self,
        ad: &AdText,
        base: &Arc<Base>,
        previous: Option<&PackedAd>,
        bases: &Bases,
    ) -> Result<Option<PackedAd>, Flaw> {
        let check = |line: u16, name: &[u8], value: &[u8]| {
            let costly = value.len() >= COSTLY_VALUE_BYTES && value[0] != b'"';
            if costly && previous.and_then(|last| last.get(&Name::new(name))) == Some(value) {
                return Ok(None);
            }
            check_value(value).map_err(|error| ad.bad_value(line.into(), &error))
        };
        let mut fingerprint = 0_u64;
        let mut vouch =
            |name: &[u8], value: &[u8]| fingerprint = fingerprint.wrapping_add(bases.seed.hash_one((name, value)));
        self.writer.clear();
        self.shared_writer.clear();
        for (index, &fate) in self.fates.iter().enumerate() {
            let value = match fate {
                Fate::Same => continue,
                Fate::Missing => &[][..],
                Fate::Changed { line, value_start } => {
                    let value = ad.line(line.into())[value_start as usize..].trim_ascii_start();
                    &check(line, base.name(index), value)?.map_or(Cow::Borrowed(value), Cow::Owned)
                }
                Fate::Respelled { line } => {
                    self.added.push((delta::added_key(name_hash(base.name(index))), line));
                    &[]
                }
            };
            if base.is_machine_wide(index) {
                self.shared_writer.push(index as u16, &[value]);
                self.writer.push(index as u16, &[SHARED]);
            } else {
                self.writer.push(index as u16, &[value]);
            }
            if base.is_watched(index) {
                vouch(base.name(index), value);
            }
        }
        self.added.sort_unstable();
        for (position, &(key, line)) in self.added.iter().enumerate() {
            let (name, value) = ad.attribute(line.into())?;
            let mut same_key = self.added[position + 1..].iter().take_while(|(later, _)| *later == key);
            let overridden = same_key
                .any(|&(_, later)| ad.attribute(later.into()).is_ok_and(|(other, _)| other.eq_ignore_ascii_case(name)));
            if !overridden {
                let mended = check(line, name, value)?;
                if bases.watches(name_hash(name)) {
                    vouch(name, value);
                }
                self.writer.push(key, &[name, b"=", mended.as_deref().unwrap_or(value)]);
            }
        }
        let Some((delta, shared)) = self.writer.finish().zip(self.shared_writer.finish()) else { return Ok(None) };
        let known =
            previous.map(|last| &last.shared).into_iter().chain([&self.last_shared]).find(|known| ***known == *shared);
        self.last_shared = known.cloned().unwrap_or_else(|| shared.into());
        Ok(Some(PackedAd::new(base.clone(), delta, self.last_shared.clone(), fingerprint)))
    }
}
