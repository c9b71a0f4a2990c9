//! An ad as it is kept: a base that similar ads share, a layer that its startd's slots share, and what is its own.

mod base;
mod bases;
mod comparison;
mod delta;
mod draft;
mod ends;
mod fate;
mod layer;
mod lines;
mod observed;
mod packer;
mod stored;
mod stored_delta;
mod watchlist;
mod window;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use self::base::Base;
pub use self::bases::Bases;
use self::delta::{ADDED, AS_IN_BASE, Delta, split_added};
use self::layer::{Layer, allocated};
pub use self::observed::Observed;
pub use self::packer::pack;
pub use self::stored::{StoredAds, put_bytes, take_bytes};
use crate::classad::{Attributes, Name};
use crate::leaf::store::prefetch::{prefetch, prefetch_one};

/// What the store spends on an ad besides its text.
const OVERHEAD_BYTES: usize = 520;
/// Numbers change their length, and a job brings a few attributes.
const USUAL_GROWTH_BYTES: usize = 1024;

/// Every value in it is known to parse.
#[derive(Debug)]
pub struct PackedAd {
    layer: Arc<Layer>,
    own: Box<[u8]>,
    /// Of the edits to watched attributes.
    fingerprint: u64,
}

impl Drop for PackedAd {
    fn drop(&mut self) {
        self.base().register.ad_bytes.fetch_sub(self.weight(), Relaxed);
    }
}

/// A name that is looked up in many ads, with its place in the bases that were seen last.
pub struct BoundName {
    name: Name,
    places: [(Option<Arc<Base>>, Option<usize>); 64],
}

impl BoundName {
    pub fn new(name: Name) -> Self {
        Self { name, places: std::array::from_fn(|_| (None, None)) }
    }

    #[inline]
    pub fn value_in<'a>(&mut self, ad: &'a PackedAd) -> Option<&'a [u8]> {
        let base = ad.base();
        let (known, place) = &mut self.places[Arc::as_ptr(base).addr() / size_of::<Base>() % self.places.len()];
        if !known.as_ref().is_some_and(|known| Arc::ptr_eq(known, base)) {
            (*known, *place) = (Some(base.clone()), base.find(self.name.as_str().as_bytes(), self.name.hash()));
        }
        let inherited = place.map(|index| ad.value_of_line(index)).filter(|value| !value.is_empty());
        inherited.or_else(|| ad.added(&self.name).map(|(_, value)| value))
    }
}

impl PackedAd {
    fn new(layer: Arc<Layer>, own: Box<[u8]>, fingerprint: u64) -> Self {
        let ad = Self { layer, own, fingerprint };
        ad.base().register.ad_bytes.fetch_add(ad.weight(), Relaxed);
        ad
    }

    #[inline]
    fn base(&self) -> &Arc<Base> {
        &self.layer.base
    }

    fn weight(&self) -> usize {
        OVERHEAD_BYTES + allocated(self.own.len())
    }

    /// Whether it takes about the memory of the version that it replaces.
    pub fn fits_in(&self, previous: &Self) -> bool {
        let [ours, theirs] = [self, previous].map(|ad| ad.weight() + ad.layer.weight());
        let has_old_base = Arc::ptr_eq(self.base(), previous.base()) || Arc::strong_count(self.base()) > 1;
        has_old_base && ours <= theirs + USUAL_GROWTH_BYTES
    }

    /// The text of an attribute's value, in the old syntax.
    pub fn get(&self, name: &Name) -> Option<&[u8]> {
        self.entry(name).map(|(_, value)| value)
    }

    /// The name as the ad spells it, and the value.
    #[inline]
    pub fn entry(&self, name: &Name) -> Option<(&[u8], &[u8])> {
        let line = self.base().find(name.as_str().as_bytes(), name.hash());
        let inherited = line.map(|index| (self.base().name(index), self.value_of_line(index)));
        inherited.filter(|(_, value)| !value.is_empty()).or_else(|| self.added(name))
    }

    /// Empty if the ad lacks that line of the base.
    #[inline]
    fn value_of_line(&self, index: usize) -> &[u8] {
        let edit = Delta::new(&self.own).get(index).or_else(|| Delta::new(&self.layer.delta).get(index));
        self.edited(index, edit)
    }

    #[inline]
    fn edited<'a>(&'a self, index: usize, edit: Option<&'a [u8]>) -> &'a [u8] {
        match edit {
            None | Some(AS_IN_BASE) => self.base().value(index),
            Some(value) => value,
        }
    }

    #[inline]
    fn added(&self, name: &Name) -> Option<(&[u8], &[u8])> {
        (delta::has_added(&self.own) || delta::has_added(&self.layer.delta)).then(|| self.find_added(name))?
    }

    fn find_added(&self, name: &Name) -> Option<(&[u8], &[u8])> {
        let key = delta::added_key(name.hash());
        let find = |delta| Delta::new(delta).added(key).find(|(own, _)| name.matches(own));
        find(&self.own).or_else(|| find(&self.layer.delta)).filter(|(_, value)| !value.is_empty())
    }

    /// If true, the two agree in all the attributes that their [`Bases`] watch.
    pub fn agrees_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.base(), other.base()) && self.fingerprint == other.fingerprint
    }

    /// Starts to fetch what replacing or dropping it will touch first.
    #[inline]
    pub fn prefetch_parts(&self) {
        prefetch_one(&*self.layer);
        prefetch(&self.own[..self.own.len().min(1)]);
    }

    /// Starts to fetch the edits from memory, so that a scan can wait for many ads at once.
    #[inline]
    pub fn prefetch(&self) -> u8 {
        let edits = if self.own.is_empty() { &self.layer.delta } else { &self.own };
        edits.iter().step_by(64).take(6).chain(self.layer.delta.first()).fold(0, |all, byte| all ^ byte)
    }

    pub fn lines(&self) -> impl Iterator<Item = Vec<u8>> {
        self.attributes().map(|(name, value)| [name, b" = ", value].concat())
    }

    /// Names and values, in no particular order.
    pub fn attributes(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        let (own, shared) = (Delta::new(&self.own), Delta::new(&self.layer.delta));
        let mut edits = [own, shared].map(|delta| delta.edits().peekable());
        let inherited = (0..self.base().len()).map(move |index| {
            let [own, shared] = edits.each_mut().map(|edits| edits.next_if(|(key, _)| usize::from(*key) == index));
            (self.base().name(index), self.edited(index, own.or(shared).map(|(_, value)| value)))
        });
        let shared = shared.added_from(ADDED).filter(move |&(key, line)| !own.overrides(key, line));
        let added = shared.chain(own.added_from(ADDED)).map(|(_, line)| split_added(line));
        inherited.chain(added).filter(|(_, value)| !value.is_empty())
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
        let shares_alike = || Arc::ptr_eq(&self.layer, &other.layer) || self.layer.delta == other.layer.delta;
        self.agrees_with(other) && self.own == other.own && shares_alike()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::cedar::codec::{Reader, Writer};
    use crate::classad::{AdText, Flaw};
    use crate::leaf::store::AdKey;

    fn pack(ad: &AdText, previous: Option<&PackedAd>, bases: &Bases) -> Result<PackedAd, Flaw> {
        super::pack(ad, &AdKey::new(b"Machine", b"slot1@host", b""), previous, bases)
    }

    fn ad_with(own_lines: impl IntoIterator<Item = String>) -> AdText {
        let common = (0..40).map(|number| format!("Common{number} = \"the same in every ad\""));
        AdText::from_lines(common.chain(own_lines)).unwrap()
    }

    #[test]
    fn similar_ads_share_a_base_that_goes_with_the_last_of_them() {
        let bases = Bases::default();
        let pack_slot = |number| pack(&ad_with([format!("SlotID = {number}")]), None, &bases).unwrap();
        let ads: Vec<_> = (0..100).map(pack_slot).collect();
        let base = Arc::downgrade(ads[0].base());
        assert!(
            ads.iter().all(|ad| Arc::ptr_eq(ad.base(), ads[0].base()) && ad.own.len() + ad.layer.delta.len() <= 19)
        );
        drop(ads);
        assert_eq!((base.strong_count(), bases.bytes_in_use(), bases.register.layers.len()), (0, 0, 0));
    }

    #[test]
    fn another_base_is_made_for_what_ads_share_and_not_for_their_statistics() {
        for (is_shared, expected) in [(true, 2), (false, 1)] {
            let bases = Bases::default();
            let pack_slot = |number: usize| {
                let value = if is_shared { number.min(1) } else { number };
                let text = ad_with((0..30).map(|line| format!("Figure{line} = {}", 1_000_000_000 + value)));
                super::pack(&text, &AdKey::new(b"Machine", format!("slot1@{number}").as_bytes(), b""), None, &bases)
                    .unwrap()
            };
            let ads: Vec<_> = (0..200).map(pack_slot).collect();
            let distinct: BTreeSet<_> = ads.iter().map(|ad| Arc::as_ptr(ad.base())).collect();
            assert_eq!(distinct.len(), expected);
        }
    }

    #[test]
    fn an_ad_finds_the_base_that_has_its_names_though_no_value_is_alike() {
        let bases = Bases::default();
        let of_site = |site: &str, value: u32| {
            AdText::from_lines((0..300).map(|line| format!("{site}{line} = {value}"))).unwrap()
        };
        let sites = ["North", "South"].map(|site| {
            let ad = of_site(site, 1);
            (site, bases.add(&ad, bases.sketch(&ad, 0)).unwrap())
        });
        for (site, base) in &sites {
            let found = bases.most_like(&bases.sketch(&of_site(site, 2), 0));
            assert!(found.is_some_and(|found| Arc::ptr_eq(&found, base)), "{site}");
        }
    }

    #[test]
    fn the_slots_of_a_machine_share_its_address() {
        let bases = Bases::default();
        let slot = |host: &str, number| {
            ad_with([format!("MyAddress = \"{}\"", host.repeat(150)), format!("SlotID = {number}")])
        };
        let [_, first, second] =
            [("a", 1), ("b", 1), ("b", 2)].map(|(host, id)| pack(&slot(host, id), None, &bases).unwrap());
        assert!(Arc::ptr_eq(&first.layer, &second.layer));
        assert_eq!(second.get(&Name::new("myaddress")).unwrap(), format!("\"{}\"", "b".repeat(150)).as_bytes());
    }

    #[test]
    fn the_layer_of_a_single_ad_keeps_only_what_does_not_change() {
        let bases = Bases::default();
        let version = |site: &str, jobs: &str| {
            let padding = format!("Pad = \"{}\"", "p".repeat(50_000));
            let jobs = jobs.repeat(2000);
            ad_with([padding, format!("Site = \"{}\"", site.repeat(5000)), format!("Jobs = \"{jobs}\"")])
        };
        let _of_base = pack(&version("a", ""), None, &bases).unwrap();
        let first = pack(&version("b", "1"), None, &bases).unwrap();
        let second = pack(&version("b", "2"), Some(&first), &bases).unwrap();
        assert!(second.fits_in(&first) && (5000..5100).contains(&second.layer.delta.len()));
        drop(first);
        let third = pack(&version("b", "3"), Some(&second), &bases).unwrap();
        assert!(Arc::ptr_eq(&second.layer, &third.layer) && third.fits_in(&second));
        assert_eq!(third.get(&Name::new("Jobs")).unwrap(), format!("\"{}\"", "3".repeat(2000)).as_bytes());
    }

    #[test]
    fn a_bad_line_is_found_with_or_without_a_base() {
        let bases = Bases::default();
        let mut good_ads = Vec::new();
        for _ in 0..2 {
            for line in ["Cpus = = 4", "Other = \"open", "Cpus =", "Other =", "no attribute", "", "a b = 1", "= 1"] {
                assert_eq!(pack(&ad_with([line.into()]), None, &bases).unwrap_err().line, 41, "{line}");
            }
            good_ads.push(pack(&ad_with(["Cpus = 4".into()]), None, &bases));
        }
    }

    #[test]
    fn a_delta_may_be_as_long_as_an_ad() {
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
            let (bases, mut earlier) = (Bases::watching(&["A", "ab", "Common2", "absent"].map(Name::new)), Vec::new());
            for (lines, framing) in ads.into_iter().zip(framings) {
                // This makes a layer worth sharing.
                let address = (!earlier.is_empty()).then(|| format!("Address = \"{}\"", "a".repeat(140)));
                let text = ad_with(lines.iter().map(|(name, equals, value)| format!("{name}{equals}{value}")).chain(address));
                let text = reframed(&text, framing);
                let written: BTreeMap<_, _> = (0..text.len())
                    .map(|index| text.attribute(index).unwrap())
                    .map(|attribute| (attribute.0.to_ascii_lowercase(), attribute))
                    .collect();
                let packed = pack(&text, earlier.last().filter(|_| lines.len() % 2 == 0), &bases).unwrap();
                let mut read: Vec<_> = packed.attributes().collect();
                read.sort_by_key(|(name, _)| name.to_ascii_lowercase());
                prop_assert_eq!(read, written.values().copied().collect::<Vec<_>>());
                let observed = Observed::new(&packed, &bases);
                for name in ["a", "AB", "bb", "common2", "machine", "absent"] {
                    let expected = written.get(name.to_lowercase().as_bytes()).map(|(_, value)| *value);
                    prop_assert_eq!(packed.get(&Name::new(name)), expected);
                    prop_assert_eq!(observed.get(&Name::new(name)), expected);
                    prop_assert_eq!(BoundName::new(Name::new(name)).value_in(&packed), expected);
                }
                earlier.push(packed);
            }
        }
    }
}
