//! The bytes that say how an ad differs from what lies beneath it.
//!
//! A count, that many keys in order, the end of each key's text, then the texts back to back. A key is either the number
//! of a line of the base, whose text is the new value, or `ADDED` with bits of the hash of a name, whose text is a whole
//! `Name = value`. An empty value means that the ad lacks the attribute. Count and keys have 16 bits, and so have the
//! ends in all but very long deltas, with the lowest byte first. A leaf's state holds these bytes, so their format never changes.

use crate::classad::name_hash;

pub const ADDED: u16 = 1 << 15;
/// The text of an edit that undoes one beneath it. No value is a zero byte.
pub const AS_IN_BASE: &[u8] = &[0];
pub const EDIT_BYTES: usize = 4;

pub fn added_key(name_hash: u64) -> u16 {
    ADDED | (name_hash >> 32) as u16
}

/// The name and the value in the text of an added attribute.
pub fn split_added(line: &[u8]) -> (&[u8], &[u8]) {
    let (name, value) = line.split_at(memchr::memchr(b'=', line).unwrap_or_default());
    (name.trim_ascii_end(), value.get(1..).unwrap_or_default().trim_ascii_start())
}

#[inline]
pub fn has_added(bytes: &[u8]) -> bool {
    Delta::new(bytes).keys.last().is_some_and(|key| u16::from_le_bytes(*key) >= ADDED)
}

fn is_long(bytes: usize) -> bool {
    bytes > usize::from(u16::MAX)
}

/// Whether bytes from the disk can be read as a delta over a base of so many lines.
pub fn is_sound(bytes: &[u8], base_lines: usize) -> bool {
    let Some((count, rest)) = bytes.split_first_chunk() else { return bytes.is_empty() };
    if rest.len() < usize::from(u16::from_le_bytes(*count)) * if is_long(bytes.len()) { 6 } else { 4 } {
        return false;
    }
    let delta = Delta::new(bytes);
    let is_meant =
        |(key, text): (u16, &[u8])| if key < ADDED { usize::from(key) < base_lines } else { text.contains(&b'=') };
    (0..delta.keys.len()).map(|index| delta.end(index)).chain([delta.texts.len()]).is_sorted()
        && delta.keys.is_sorted_by_key(|key| u16::from_le_bytes(*key))
        && delta.starting_at(0).all(is_meant)
}

/// A sound delta of another process, whose hashes of names were not ours.
pub fn rekeyed(bytes: &[u8]) -> Box<[u8]> {
    let delta = Delta::new(bytes);
    if delta.starting_at(ADDED).next().is_none() {
        return bytes.into();
    }
    let own_key = |key, text| if key < ADDED { key } else { added_key(name_hash(split_added(text).0)) };
    let mut edits: Vec<_> = delta.starting_at(0).map(|(key, text)| (own_key(key, text), text)).collect();
    edits.sort_by_key(|(key, _)| *key);
    let mut writer = DeltaWriter::default();
    for (key, text) in edits {
        writer.push(key, text);
    }
    writer.finish()
}

#[derive(Clone, Copy, Default)]
pub struct Delta<'a> {
    keys: &'a [[u8; 2]],
    ends: &'a [u8],
    texts: &'a [u8],
    is_long: bool,
}

impl<'a> Delta<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        let Some((count, rest)) = bytes.split_first_chunk() else { return Self::default() };
        let (count, is_long) = (usize::from(u16::from_le_bytes(*count)), is_long(bytes.len()));
        let (keys, rest) = rest.split_at(2 * count);
        let (ends, texts) = rest.split_at(if is_long { 4 * count } else { 2 * count });
        Self { keys: keys.as_chunks().0, ends, texts, is_long }
    }

    #[inline]
    fn end(self, index: usize) -> usize {
        match self.is_long {
            true => u32::from_le_bytes(self.ends.as_chunks().0[index]) as usize,
            false => u16::from_le_bytes(self.ends.as_chunks().0[index]).into(),
        }
    }

    #[inline]
    pub fn keys(self) -> impl Iterator<Item = u16> {
        self.keys.iter().map(|key| u16::from_le_bytes(*key))
    }

    #[inline]
    pub fn key(self, index: usize) -> Option<u16> {
        self.keys.get(index).map(|key| u16::from_le_bytes(*key))
    }

    #[inline]
    pub fn text(self, index: usize) -> &'a [u8] {
        &self.texts[index.checked_sub(1).map_or(0, |before| self.end(before))..self.end(index)]
    }

    #[inline]
    pub fn get(self, key: u16) -> Option<&'a [u8]> {
        self.keys.binary_search_by_key(&key, |own| u16::from_le_bytes(*own)).ok().map(|index| self.text(index))
    }

    /// The keys and texts of the edits from key `first` on.
    #[inline]
    pub fn starting_at(self, first: u16) -> impl Iterator<Item = (u16, &'a [u8])> + Clone {
        let start = self.keys.partition_point(|own| u16::from_le_bytes(*own) < first);
        (start..self.keys.len()).map(move |index| (u16::from_le_bytes(self.keys[index]), self.text(index)))
    }

    /// The names and values of the added attributes with this key.
    pub fn added(self, key: u16) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        self.starting_at(key).take_while(move |(own, _)| *own == key).map(|(_, line)| split_added(line))
    }
}

/// Takes edits in the order of their keys.
#[derive(Default)]
pub struct DeltaWriter {
    keys: Vec<[u8; 2]>,
    ends: Vec<u32>,
    texts: Vec<u8>,
}

impl DeltaWriter {
    pub fn clear(&mut self) {
        self.keys.clear();
        self.ends.clear();
        self.texts.clear();
    }

    /// Of what [`Self::finish`] would give.
    pub fn size(&self) -> usize {
        let short = if self.keys.is_empty() { 0 } else { 2 + self.keys.len() * EDIT_BYTES + self.texts.len() };
        if is_long(short) { short + 2 * self.keys.len() } else { short }
    }

    #[inline]
    pub fn push(&mut self, key: u16, text: &[u8]) {
        self.texts.extend_from_slice(text);
        self.keys.push(key.to_le_bytes());
        self.ends.push(self.texts.len() as u32);
    }

    /// The same for a text that is the start of `window`. A copy of a fixed size needs no call.
    #[inline]
    pub fn push_short(&mut self, key: u16, window: &[u8; 16], length: usize) {
        let end = self.texts.len() + length;
        self.texts.extend_from_slice(window);
        self.texts.truncate(end);
        self.keys.push(key.to_le_bytes());
        self.ends.push(end as u32);
    }

    pub fn finish(&self) -> Box<[u8]> {
        if self.keys.is_empty() {
            return Box::default();
        }
        let (size, count) = (self.size(), self.keys.len());
        let mut bytes = Vec::with_capacity(size);
        bytes.extend((count as u16).to_le_bytes());
        bytes.extend_from_slice(self.keys.as_flattened());
        match is_long(size) {
            true => bytes.extend(self.ends.iter().flat_map(|end| end.to_le_bytes())),
            false => bytes.extend(self.ends.iter().flat_map(|&end| (end as u16).to_le_bytes())),
        }
        bytes.extend_from_slice(&self.texts);
        bytes.into()
    }
}
