//! The sums of finished jobs in one row of `sheets`, as bytes.
//!
//! All numbers are varints. A cell has how far its heading's id is from the last; a bit for each amount that is not 0;
//! those amounts; the number of its bins of waits; and for each, how far it is from the last, and its count.

use std::collections::BTreeMap;

use prost::encoding::{decode_varint, encode_varint};

use crate::model::finished::{JobSums, Waits};
use crate::top::history::HistoryError;

/// By the ids of their headings.
pub type Cells = BTreeMap<i64, JobSums>;

pub fn encode(cells: &Cells) -> Vec<u8> {
    let (mut bytes, mut last_id) = (Vec::new(), 0);
    let mut put = |number: u64| encode_varint(number, &mut bytes);
    for (&id, JobSums { amounts, waits }) in cells {
        put((id - std::mem::replace(&mut last_id, id)) as u64);
        put(amounts.iter().rfold(0, |bits, &amount| bits << 1 | u64::from(amount > 0)));
        amounts.iter().filter(|&&amount| amount > 0).for_each(|&amount| put(amount));
        put(waits.bins().len() as u64);
        let mut last_bin = 0;
        for &(bin, count) in waits.bins() {
            put((bin - std::mem::replace(&mut last_bin, bin)).into());
            put(count.into());
        }
    }
    bytes
}

fn take_cell(bytes: &mut &[u8], id: &mut i64, sums: &mut JobSums) -> Option<()> {
    let mut next = || decode_varint(bytes).ok();
    *id = id.checked_add_unsigned(next()?)?;
    let bits = next().filter(|bits| bits >> sums.amounts.len() == 0)?;
    for (place, amount) in sums.amounts.iter_mut().enumerate() {
        *amount = if bits >> place & 1 == 1 { next()? } else { 0 };
    }
    sums.waits.clear();
    let mut bin = 0_u64;
    for _ in 0..next()? {
        bin = bin.checked_add(next()?).filter(|&bin| Waits::is_bin(bin))?;
        sums.waits.add_to_bin(bin as u16, next()?.try_into().ok()?);
    }
    Some(())
}

pub fn decode(mut bytes: &[u8], mut take: impl FnMut(i64, &JobSums)) -> Result<(), HistoryError> {
    let (mut id, mut sums) = (0, JobSums::default());
    while !bytes.is_empty() {
        take_cell(&mut bytes, &mut id, &mut sums)
            .ok_or_else(|| HistoryError::Damaged("a row of finished jobs".into()))?;
        take(id, &sums);
    }
    Ok(())
}

pub fn add_stored(cells: &mut Cells, bytes: &[u8]) -> Result<(), HistoryError> {
    decode(bytes, |id, sums| *cells.entry(id).or_default() += sums)
}
