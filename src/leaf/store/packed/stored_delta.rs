//! A delta as bytes for the disk. A leaf's state holds these, so their format never changes.
//!
//! Their length as a varint, a count, that many keys in order, the end of each key's text, then the texts back to back.
//! Count and keys have 16 bits, with the lowest byte first. So have the ends, or 32 if the length is over 65,535. A delta
//! without edits has only its length of 0.

use prost::encoding::encode_varint;

use super::delta::{ADDED, Delta, DeltaWriter, added_key, split_added};
use super::ends::MAX_TEXT_BYTES;
use crate::classad::name_hash;

fn is_long(bytes: usize) -> bool {
    bytes > usize::from(u16::MAX)
}

pub fn put_delta(bytes: &[u8], out: &mut Vec<u8>) {
    let delta = Delta::new(bytes);
    if delta.len() == 0 {
        return out.push(0);
    }
    let short = 2 + 4 * delta.len() + delta.texts.len();
    encode_varint(if is_long(short) { short + 2 * delta.len() } else { short } as u64, out);
    out.extend((delta.len() as u16).to_le_bytes());
    delta.put_keys(out);
    match is_long(short) {
        true => put_full_ends::<4>(delta, out),
        false => put_full_ends::<2>(delta, out),
    }
    out.extend_from_slice(delta.texts);
}

fn put_full_ends<const WIDTH: usize>(delta: Delta<'_>, out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + WIDTH * delta.len(), 0);
    for (place, span) in out[start..].as_chunks_mut::<WIDTH>().0.iter_mut().zip(delta.ends.spans_from(0)) {
        place.copy_from_slice(&span.end.to_le_bytes()[..WIDTH]);
    }
}

/// `bytes` are those after the length. None if they are no delta over a base of so many lines.
pub fn read_delta(mut bytes: &[u8], base_lines: usize) -> Option<Box<[u8]>> {
    if bytes.is_empty() {
        return Some(Box::default());
    } else if bytes.len() > MAX_TEXT_BYTES {
        return None;
    }
    let width = if is_long(bytes.len()) { 4 } else { 2 };
    let count = number(bytes.split_off(..2)?);
    let (keys, ends) = (bytes.split_off(..2 * count)?, bytes.split_off(..width * count)?);
    let (mut edits, mut start) = (Vec::with_capacity(count), 0);
    for (key, end) in keys.chunks(2).map(number).zip(ends.chunks(width).map(number)) {
        let text = bytes.get(std::mem::replace(&mut start, end)..end)?;
        // The hashes of names in another process were not ours.
        let key = match key as u16 {
            ADDED.. => text.contains(&b'=').then(|| added_key(name_hash(split_added(text).0)))?,
            line => (key < base_lines && edits.last().is_none_or(|&(last, _)| last < line)).then_some(line)?,
        };
        edits.push((key, text));
    }
    edits.sort_by_key(|(key, _)| *key);
    Some(DeltaWriter::from_iter(edits).finish())
}

fn number(bytes: &[u8]) -> usize {
    bytes.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::leaf::store::packed::take_bytes;

    #[test]
    fn a_delta_that_is_too_long_to_be_held_is_refused() {
        let with_text = |length: u32| {
            let (count, key) = (1_u16.to_le_bytes(), 0_u16.to_le_bytes());
            [&count[..], &key, &length.to_le_bytes(), &vec![b'1'; length as usize]].concat()
        };
        assert_eq!([1 << 23, 1 << 24].map(|length| read_delta(&with_text(length), 1).is_some()), [true, false]);
    }

    /// The ends turn long among these lengths.
    #[test]
    fn a_delta_of_any_length_comes_back_as_it_was() {
        let added = (added_key(name_hash(b"Own")), &b"Own = 1"[..]);
        for (lines, length) in [1, 60].into_iter().flat_map(|lines| (65_000..65_600).map(move |own| (lines, own))) {
            let text = vec![b'1'; length];
            let edits = (0..lines).map(|line| (line, &b"2"[..])).chain([(100, &text[..]), added]);
            let (delta, mut stored) = (DeltaWriter::from_iter(edits).finish(), Vec::new());
            put_delta(&delta, &mut stored);
            let bytes = take_bytes(&mut &stored[..]).unwrap();
            assert!(read_delta(bytes, 101) == Some(delta) && read_delta(bytes, 100).is_none(), "{lines} {length}");
        }
    }
}
