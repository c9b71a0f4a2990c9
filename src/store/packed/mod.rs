//! An ad as it is kept: text shared with similar ads, plus what is particular to it.

mod base;
mod delta;
mod packer;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use self::base::Base;
pub use self::base::Bases;
use self::delta::{ADDED, Delta, SHARED};
pub use self::packer::pack;
use crate::classad::{Attributes, Name};

/// What the store spends on an ad besides its text.
const OVERHEAD_BYTES: usize = 500;
/// Numbers change their length, and a job brings a few attributes.
const USUAL_GROWTH_BYTES: usize = 1024;

/// Every value in it is known to parse.
#[derive(Debug)]
pub struct PackedAd {
    base: Arc<Base>,
    delta: Box<[u8]>,
    /// The edits that it has in common with the other slots of its machine.
    shared: Arc<[u8]>,
    /// Of the edits to watched attributes.
    fingerprint: u64,
}

impl Drop for PackedAd {
    fn drop(&mut self) {
        self.base.meter.fetch_sub(self.weight(), Relaxed);
    }
}

impl PackedAd {
    fn new(base: Arc<Base>, delta: Box<[u8]>, shared: Arc<[u8]>, fingerprint: u64) -> Self {
        let ad = Self { base, delta, shared, fingerprint };
        ad.base.meter.fetch_add(ad.weight(), Relaxed);
        ad
    }

    fn weight(&self) -> usize {
        OVERHEAD_BYTES + self.delta.len() + self.shared.len()
    }

    /// Whether it takes about the memory of the version that it replaces.
    pub fn fits_in(&self, previous: &Self) -> bool {
        Arc::strong_count(&self.base) > 1 && self.weight() <= previous.weight() + USUAL_GROWTH_BYTES
    }

    /// The text of an attribute's value, in the old syntax.
    pub fn get(&self, name: &Name) -> Option<&[u8]> {
        self.entry(name).map(|(_, value)| value)
    }

    /// The name as the ad spells it, and the value.
    #[inline]
    pub fn entry(&self, name: &Name) -> Option<(&[u8], &[u8])> {
        let delta = Delta::new(&self.delta);
        if let Some(index) = self.base.find(name.as_str().as_bytes(), name.hash()) {
            let value = self.edited(index, delta.get(index as u16));
            if !value.is_empty() {
                return Some((self.base.name(index), value));
            }
        }
        let key = delta::added_key(name.hash());
        let same_key = delta.starting_at(key).take_while(|(found, _)| *found == key);
        same_key.map(|(_, line)| split_added(line)).find(|(found, _)| name.matches(found))
    }

    /// The value of a line of the base. Empty if the ad lacks it.
    #[inline]
    fn edited<'a>(&'a self, index: usize, edit: Option<&'a [u8]>) -> &'a [u8] {
        match edit {
            None => self.base.value(index),
            Some(SHARED) => Delta::new(&self.shared).get(index as u16).unwrap_or_default(),
            Some(value) => value,
        }
    }

    /// If true, the two agree in all the attributes that their [`Bases`] watch.
    pub fn agrees_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.base, &other.base) && self.fingerprint == other.fingerprint
    }

    /// Starts to fetch the edits from memory, so that a scan can wait for many ads at once.
    pub fn prefetch(&self) -> u8 {
        self.delta.iter().step_by(64).take(4).fold(0, |all, byte| all ^ byte)
    }

    pub fn lines(&self) -> impl Iterator<Item = Vec<u8>> {
        self.attributes().map(|(name, value)| [name, b" = ", value].concat())
    }

    /// Names and values, in no particular order.
    pub fn attributes(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        let delta = Delta::new(&self.delta);
        let mut edits = delta.starting_at(0).peekable();
        let inherited = (0..self.base.len()).filter_map(move |index| {
            let edit = edits.next_if(|(key, _)| usize::from(*key) == index);
            let value = self.edited(index, edit.map(|(_, value)| value));
            (!value.is_empty()).then(|| (self.base.name(index), value))
        });
        inherited.chain(delta.starting_at(ADDED).map(|(_, line)| split_added(line)))
    }
}

impl Attributes for PackedAd {
    fn get(&self, name: &Name) -> Option<&[u8]> {
        self.get(name)
    }

    fn count(&self) -> usize {
        self.attributes().count()
    }
}

impl PartialEq for PackedAd {
    /// Compares the stored form, so equal ads on different bases differ.
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.base, &other.base) && self.delta == other.delta && self.shared == other.shared
    }
}

fn split_added(line: &[u8]) -> (&[u8], &[u8]) {
    let (name, value) = line.split_at(memchr::memchr(b'=', line).unwrap_or_default());
    (name, &value[1..])
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::cedar::codec::{Reader, Writer};
    use crate::classad::AdText;

    fn ad_with(own_lines: impl IntoIterator<Item = String>) -> AdText {
        let common = (0..40).map(|number| format!("Common{number} = \"the same in every ad\""));
        AdText::from_lines(common.chain(own_lines)).unwrap()
    }

    #[test]
    fn similar_ads_share_a_base_that_goes_with_the_last_of_them() {
        let bases = Bases::default();
        let pack_slot = |number| pack(&ad_with([format!("SlotID = {number}")]), None, &bases).unwrap();
        let ads: Vec<_> = (0..100).map(pack_slot).collect();
        let base = Arc::downgrade(&ads[0].base);
        assert_eq!(base.strong_count(), 100);
        assert!(ads.iter().all(|ad| ad.delta.len() <= 8));
        drop(ads);
        assert_eq!((base.strong_count(), bases.bytes_in_use()), (0, 0));
    }

    #[test]
    fn the_slots_of_a_machine_share_its_address() {
        let bases = Bases::default();
        let slot = |host, number| ad_with([format!("MyAddress = \"{host}\""), format!("SlotID = {number}")]);
        let [_, first, second] =
            [("a", 1), ("b", 1), ("b", 2)].map(|(host, id)| pack(&slot(host, id), None, &bases).unwrap());
        assert!(Arc::ptr_eq(&first.shared, &second.shared));
        assert_eq!(second.get(&Name::new("myaddress")).unwrap(), b"\"b\"");
    }

    #[test]
    fn a_bad_line_is_found_with_or_without_a_base() {
        let bases = Bases::default();
        let mut good_ads = Vec::new();
        for _ in 0..2 {
            for line in ["Cpus = = 4", "Other = \"open", "Cpus =", "no attribute"] {
                assert_eq!(pack(&ad_with([line.into()]), None, &bases).unwrap_err().line, 41, "{line}");
            }
            good_ads.push(pack(&ad_with(["Cpus = 4".into()]), None, &bases));
        }
    }

    #[test]
    fn differences_too_long_for_a_delta_are_kept_whole() {
        let bases = Bases::default();
        let padded = |letter: &str| {
            ad_with([format!("Pad = \"{}\"", "p".repeat(900_000)), format!("Own = \"{}\"", letter.repeat(70_000))])
        };
        let first = pack(&padded("a"), None, &bases).unwrap();
        let second = pack(&padded("b"), Some(&first), &bases).unwrap();
        assert_eq!(second.get(&Name::new("own")).unwrap(), format!("\"{}\"", "b".repeat(70_000)).as_bytes());
    }

    /// As it would come over the wire.
    fn reframed(ad: &AdText, encrypted: bool) -> AdText {
        let (mut writer, mut received) = (Writer::new(encrypted), AdText::default());
        writer.ad(&ad.lines().collect::<Vec<_>>());
        Reader { rest: &writer.bytes, encrypted }.ad(&mut received).unwrap().unwrap();
        received
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), ..ProptestConfig::default() })]

        #[test]
        fn an_ad_reads_back_as_written(
            ads in prop::collection::vec(prop::collection::vec(("[abAB]{1,2}|Common[1-3]|[Mm]achine", " ?= ?", "[1-3]"), 0..12), 1..8),
            framings: [bool; 8],
        ) {
            let (bases, mut previous) = (Bases::default(), None);
            for (lines, framing) in ads.into_iter().zip(framings) {
                let text = ad_with(lines.iter().map(|(name, equals, value)| format!("{name}{equals}{value}")));
                let text = reframed(&text, framing);
                let written: BTreeMap<_, _> = (0..text.len())
                    .map(|index| text.attribute(index).unwrap())
                    .map(|attribute| (attribute.0.to_ascii_lowercase(), attribute))
                    .collect();
                let packed = pack(&text, previous.as_ref(), &bases).unwrap();
                let mut read: Vec<_> = packed.attributes().collect();
                read.sort_by_key(|(name, _)| name.to_ascii_lowercase());
                prop_assert_eq!(read, written.values().copied().collect::<Vec<_>>());
                for name in ["a", "AB", "bb", "common2", "machine", "absent"] {
                    let expected = written.get(name.to_lowercase().as_bytes()).map(|(_, value)| *value);
                    prop_assert_eq!(packed.get(&Name::new(name)), expected);
                }
                previous = Some(packed);
            }
        }
    }
}
