//! The bytes that say how an ad differs from what lies beneath it.
//!
//! Each edit has a key and a text. A key is either the number of a line of the base, whose text is the new value, or
//! `ADDED` with bits of the hash of a name, whose text is a whole `Name = value`. An empty value means that the ad lacks the
//! attribute.
//!
//! The bytes are a header, a bit for each line that is edited, the added keys in order, the end of each text, and then
//! the texts back to back.

use super::ends::{Ends, carries_for, put_ends};
use super::lines::{WORD_BITS, lines_in, place};

pub const ADDED: u16 = 1 << 15;
/// The text of an edit that undoes one beneath it. No value is a zero byte.
pub const AS_IN_BASE: &[u8] = &[0];
/// About what an edit takes besides its text.
pub const EDIT_BYTES: usize = 4;
/// The numbers of words of bits, of edited lines, of added keys and of the ends' carries.
const HEADER_BYTES: usize = 8;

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
    bytes.first_chunk::<HEADER_BYTES>().is_some_and(|header| header[4..6] != [0, 0])
}

#[derive(Clone, Copy, Default)]
pub struct Delta<'a> {
    words: &'a [[u8; 8]],
    /// How many bits those have set.
    lines: usize,
    added_keys: &'a [[u8; 2]],
    pub ends: Ends<'a>,
    pub texts: &'a [u8],
}

impl<'a> Delta<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        let Some((header, rest)) = bytes.split_first_chunk::<HEADER_BYTES>() else { return Self::default() };
        let number = |at: usize| usize::from(u16::from_le_bytes([header[at], header[at + 1]]));
        let (lines, added) = (number(2), number(4));
        let (words, rest) = rest.split_at(8 * number(0));
        let (added_keys, rest) = rest.split_at(2 * added);
        let (carries, rest) = rest.split_at(2 * number(6));
        let (lowest_bytes, texts) = rest.split_at(lines + added);
        let ends = Ends { carries: carries.as_chunks().0, lowest_bytes };
        Self { words: words.as_chunks().0, lines, added_keys: added_keys.as_chunks().0, ends, texts }
    }

    pub fn len(self) -> usize {
        self.lines + self.added_keys.len()
    }

    /// With [`EDIT_BYTES`] for each edit.
    pub fn edit_bytes(self) -> usize {
        self.len() * EDIT_BYTES + self.texts.len()
    }

    #[inline(always)]
    fn text(self, index: usize) -> &'a [u8] {
        &self.texts[self.ends.span(index)]
    }

    /// The bits of some of the lines that are edited.
    #[inline(always)]
    pub fn word(self, number: usize) -> u64 {
        self.words.get(number).map_or(0, |word| u64::from_le_bytes(*word))
    }

    #[inline(always)]
    pub fn get(self, line: usize) -> Option<&'a [u8]> {
        let (number, bit) = place(line);
        let word = self.word(number);
        if word & bit == 0 {
            return None;
        }
        let mut earlier = (word & (bit - 1)).count_ones();
        for word in &self.words[..number] {
            earlier += u64::from_le_bytes(*word).count_ones();
        }
        Some(self.text(earlier as usize))
    }

    /// Adds all keys to `out`, each with its lowest byte first.
    pub fn put_keys(self, out: &mut Vec<u8>) {
        let start = out.len();
        out.resize(start + 2 * self.lines, 0);
        let mut places = out[start..].as_chunks_mut().0.iter_mut();
        for number in 0..self.words.len() {
            for (line, place) in lines_in(number, self.word(number)).zip(&mut places) {
                *place = (line as u16).to_le_bytes();
            }
        }
        out.extend_from_slice(self.added_keys.as_flattened());
    }

    fn keys(self) -> impl Iterator<Item = u16> {
        let lines = (0..self.words.len()).flat_map(move |number| lines_in(number, self.word(number)));
        lines.map(|line| line as u16).chain(self.added_keys.iter().map(|key| u16::from_le_bytes(*key)))
    }

    /// All keys in order, with their texts.
    pub fn edits(self) -> impl Iterator<Item = (u16, &'a [u8])> {
        self.keys().zip(self.ends.spans_from(0)).map(move |(key, span)| (key, &self.texts[span]))
    }

    /// The keys and lines of the added attributes, from key `first` on.
    #[inline]
    pub fn added_from(self, first: u16) -> impl Iterator<Item = (u16, &'a [u8])> {
        let start = self.added_keys.partition_point(|own| u16::from_le_bytes(*own) < first);
        let edits = self.added_keys[start..].iter().zip(self.ends.spans_from(self.lines + start));
        edits.map(move |(key, span)| (u16::from_le_bytes(*key), &self.texts[span]))
    }

    /// The names and values of the added attributes with this key.
    pub fn added(self, key: u16) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        self.added_from(key).take_while(move |(own, _)| *own == key).map(|(_, line)| split_added(line))
    }

    /// Whether it has an edit of its own in place of that one.
    pub fn overrides(self, key: u16, text: &[u8]) -> bool {
        match key {
            ..ADDED => self.get(key.into()).is_some(),
            _ => self.added(key).any(|(own, _)| own.eq_ignore_ascii_case(split_added(text).0)),
        }
    }
}

/// Takes edits in the order of their keys.
#[derive(Default)]
pub struct DeltaWriter {
    words: Vec<u64>,
    added_keys: Vec<[u8; 2]>,
    ends: Vec<u32>,
    texts: Vec<u8>,
}

impl<'a> FromIterator<(u16, &'a [u8])> for DeltaWriter {
    fn from_iter<I: IntoIterator<Item = (u16, &'a [u8])>>(edits: I) -> Self {
        let mut writer = Self::default();
        edits.into_iter().for_each(|(key, text)| writer.push(key, text));
        writer
    }
}

impl DeltaWriter {
    pub fn clear(&mut self) {
        self.words.clear();
        self.added_keys.clear();
        self.ends.clear();
        self.texts.clear();
    }

    /// As [`Delta::edit_bytes`].
    pub fn edit_bytes(&self) -> usize {
        self.ends.len() * EDIT_BYTES + self.texts.len()
    }

    pub fn push(&mut self, key: u16, text: &[u8]) {
        if key >= ADDED {
            self.added_keys.push(key.to_le_bytes());
        } else {
            self.words.resize(usize::from(key) / WORD_BITS + 1, 0);
            let (word, bit) = place(key.into());
            self.words[word] |= bit;
        }
        self.push_text(text);
    }

    /// The bits of the next lines. Their texts are to follow.
    #[inline(always)]
    pub fn push_word(&mut self, word: u64) {
        self.words.push(word);
    }

    #[inline(always)]
    pub fn push_text(&mut self, text: &[u8]) {
        self.texts.extend_from_slice(text);
        self.ends.push(self.texts.len() as u32);
    }

    /// The same for a text that is the start of `window`. A copy of a fixed size needs no call.
    #[inline(always)]
    pub fn push_short_text(&mut self, window: &[u8; 16], length: usize) {
        let end = self.texts.len() + length;
        self.texts.extend_from_slice(window);
        self.texts.truncate(end);
        self.ends.push(end as u32);
    }

    pub fn finish(&self) -> Box<[u8]> {
        let Self { words, added_keys, ends, texts } = self;
        if ends.is_empty() {
            return Box::default();
        }
        let words = &words[..words.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1)];
        let carries = carries_for(texts.len());
        let length = HEADER_BYTES + 8 * words.len() + 2 * added_keys.len() + 2 * carries + ends.len() + texts.len();
        let mut bytes = Vec::with_capacity(length);
        let header = [words.len(), ends.len() - added_keys.len(), added_keys.len(), carries];
        bytes.extend_from_slice(header.map(|number| (number as u16).to_le_bytes()).as_flattened());
        bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        bytes.extend_from_slice(added_keys.as_flattened());
        put_ends(ends, &mut bytes);
        bytes.extend_from_slice(texts);
        bytes.into()
    }
}
