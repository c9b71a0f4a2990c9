//! A packed ad as bytes for the disk. Its base and its layer go with the first ad that needs them in each generation.
//!
//! An ad is: whether its base follows, and whether its layer does; that base's number and lines; that layer's base, cost and
//! delta; its layer's number; and its own delta. A base or a layer is numbered by its address, so a number may come again
//! with a new meaning.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::fast::RandomState;
use prost::encoding::{decode_varint, encode_varint};

use super::PackedAd;
use super::base::Base;
use super::bases::Bases;
use super::layer::Layer;
use super::packer::kinship;
use super::stored_delta::{put_delta, read_delta};
use crate::classad::AdText;
use crate::leaf::store::AdKey;

const HAS_BASE: u8 = 1;
const HAS_LAYER: u8 = 2;

pub fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    encode_varint(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

pub fn take_bytes<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::try_from(decode_varint(rest).ok()?).ok()?;
    rest.split_off(..length)
}

fn put_number<T>(shared: &Arc<T>, out: &mut Vec<u8>) {
    out.extend((Arc::as_ptr(shared).addr() as u64).to_le_bytes());
}

fn take_number(rest: &mut &[u8]) -> Option<u64> {
    Some(u64::from_le_bytes(*rest.split_off(..8)?.first_chunk()?))
}

impl PackedAd {
    /// About what [`Self::write`] would give, but for a base.
    pub fn unwritten_bytes(&self, generation: u32) -> usize {
        let has_layer = self.layer.written_in.load(Relaxed) != generation;
        self.own.len() + if has_layer { self.layer.delta.len() } else { 0 }
    }

    /// Only one thread may do this at a time. `generation` is never 0.
    pub fn write(&self, generation: u32, out: &mut Vec<u8>) {
        let (layer, base) = (&self.layer, self.base());
        let has_layer = layer.written_in.load(Relaxed) != generation;
        let has_base = has_layer && base.written_in.load(Relaxed) != generation;
        out.push(if has_base { HAS_BASE } else { 0 } | if has_layer { HAS_LAYER } else { 0 });
        if has_base {
            base.written_in.store(generation, Relaxed);
            put_number(base, out);
            encode_varint(base.len() as u64, out);
            (0..base.len()).for_each(|index| put_bytes(base.line(index), out));
        }
        if has_layer {
            layer.written_in.store(generation, Relaxed);
            put_number(base, out);
            encode_varint(layer.cost.into(), out);
            put_delta(&layer.delta, out);
        }
        put_number(layer, out);
        put_delta(&self.own, out);
    }
}

/// Reads ads in the order in which they were written.
#[derive(Default)]
pub struct StoredAds {
    bases: HashMap<u64, Arc<Base>, RandomState>,
    layers: HashMap<u64, Arc<Layer>, RandomState>,
}

impl StoredAds {
    /// None if the bytes are not what [`PackedAd::write`] gives.
    pub fn read(&mut self, rest: &mut &[u8], key: &AdKey, bases: &Bases) -> Option<PackedAd> {
        let (flags, kinship) = (*rest.split_off_first()?, || kinship(key, bases));
        if flags & HAS_BASE != 0 {
            let (number, count) = (take_number(rest)?, decode_varint(rest).ok()?);
            let lines = (0..count).map(|_| take_bytes(rest)).collect::<Option<Vec<_>>>()?;
            let is_alike = |base: &Arc<Base>| lines.iter().copied().eq((0..base.len()).map(|index| base.line(index)));
            if !self.bases.get(&number).is_some_and(is_alike) {
                let text = AdText::from_lines(&lines).ok()?;
                // Deltas go by the numbers of lines, so none may have been dropped.
                self.bases.insert(number, bases.add(&text, bases.sketch(&text, kinship().0)).ok().filter(is_alike)?);
            }
        }
        let mut layer = None;
        if flags & HAS_LAYER != 0 {
            let (base, cost) = (self.bases.get(&take_number(rest)?)?, decode_varint(rest).ok()?);
            let delta = read_delta(take_bytes(rest)?, base.len())?;
            layer = Some(Layer::new(base.clone(), delta, kinship().1, u32::try_from(cost).ok()? as usize));
        }
        let number = take_number(rest)?;
        self.layers.extend(layer.map(|layer| (number, layer)));
        let layer = self.layers.get(&number)?.clone();
        let own = read_delta(take_bytes(rest)?, layer.base.len())?;
        // It agrees with no later version, whose facts are then read anew.
        Some(PackedAd::new(layer, own, fastrand::u64(..)))
    }
}
