//! The bytes that say how an ad differs from its base.
//!
//! A count, that many edits sorted by key, then their texts back to back. An edit is a key and
//! the end of its text, each 16 bits. A key is either the number of a line of the base, whose
//! text is the new value (or empty, if the ad lacks the line), or `ADDED` with bits of the hash
//! of a name, whose text is a whole `Name=value`.

pub const ADDED: u16 = 1 << 15;
/// The text of an edit whose value is in the delta that the slots of a machine share. No value is a zero byte.
pub const SHARED: &[u8] = &[0];
pub const MAX_BYTES: usize = u16::MAX as usize;
pub const EDIT_BYTES: usize = 4;

pub fn added_key(name_hash: u64) -> u16 {
    ADDED | (name_hash >> 32) as u16
}

#[derive(Clone, Copy)]
pub struct Delta<'a> {
    edits: &'a [[u8; EDIT_BYTES]],
    texts: &'a [u8],
}

impl<'a> Delta<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        let Some((count, rest)) = bytes.split_first_chunk() else {
            return Self { edits: &[], texts: &[] };
        };
        let (edits, texts) = rest.split_at(usize::from(u16::from_ne_bytes(*count)) * EDIT_BYTES);
        Self { edits: edits.as_chunks().0, texts }
    }

    #[inline]
    fn text(self, index: usize) -> &'a [u8] {
        let end = |edit: [u8; EDIT_BYTES]| usize::from(u16::from_ne_bytes([edit[2], edit[3]]));
        let start = index.checked_sub(1).map_or(0, |before| end(self.edits[before]));
        &self.texts[start..end(self.edits[index])]
    }

    #[inline]
    pub fn get(self, key: u16) -> Option<&'a [u8]> {
        self.starting_at(key).next().filter(|(found, _)| *found == key).map(|(_, text)| text)
    }

    /// The keys and texts of the edits from key `first` on.
    #[inline]
    pub fn starting_at(self, first: u16) -> impl Iterator<Item = (u16, &'a [u8])> {
        let key = |edit: &[u8; EDIT_BYTES]| u16::from_ne_bytes([edit[0], edit[1]]);
        let start = self.edits.partition_point(|edit| key(edit) < first);
        (start..self.edits.len()).map(move |index| (key(&self.edits[index]), self.text(index)))
    }
}

/// Takes edits in the order of their keys.
#[derive(Default)]
pub struct DeltaWriter {
    edits: Vec<[u8; EDIT_BYTES]>,
    texts: Vec<u8>,
}

impl DeltaWriter {
    pub fn clear(&mut self) {
        self.edits.clear();
        self.texts.clear();
    }

    #[inline]
    pub fn push(&mut self, key: u16, parts: &[&[u8]]) {
        parts.iter().for_each(|part| self.texts.extend_from_slice(part));
        let ([k0, k1], [e0, e1]) = (key.to_ne_bytes(), (self.texts.len() as u16).to_ne_bytes());
        self.edits.push([k0, k1, e0, e1]);
    }

    /// None if the texts are too long for 16-bit offsets.
    pub fn finish(&self) -> Option<Box<[u8]>> {
        let count = (self.edits.len() as u16).to_ne_bytes();
        (self.texts.len() <= MAX_BYTES).then(|| [&count, self.edits.as_flattened(), &self.texts].concat().into())
    }
}
