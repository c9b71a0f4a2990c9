//! The cells of one row of `sheets`, as bytes.

use prost::Message;

use super::HistoryError;
use crate::model::summary::Resources;
use crate::top::books::Cell;

/// The numbers of a cell follow each other, in the order of [`encode`].
#[derive(Message)]
struct Stored {
    #[prost(uint64, repeated, tag = "1")]
    numbers: Vec<u64>,
}

/// `cells` are in the order of their headings' ids. `time` is the second at which their row starts.
pub fn encode(cells: impl IntoIterator<Item = (i64, Cell)>, time: i64) -> Vec<u8> {
    let mut numbers = Vec::new();
    let mut last = 0;
    for (id, Cell { claimed, capacity, peak, peak_time }) in cells {
        let skip = id - std::mem::replace(&mut last, id);
        let after = (peak_time / 1000 - time).max(0);
        let Resources { slots, cpus, memory_mib, gpus } = claimed;
        numbers.extend([skip as u64, slots, cpus, memory_mib, gpus, capacity, peak, after as u64]);
    }
    Stored { numbers }.encode_to_vec()
}

pub fn decode(bytes: &[u8], time: i64) -> Result<impl Iterator<Item = (i64, Cell)> + use<>, HistoryError> {
    let mut stored = Stored { numbers: Vec::with_capacity(bytes.len()) };
    stored.merge(bytes).map_err(|error| HistoryError::Damaged(format!("a row of hours: {error}")))?;
    let mut id = 0_i64;
    Ok((0..stored.numbers.len() / 8).map(move |at| {
        let [skip, slots, cpus, memory_mib, gpus, capacity, peak, after] = stored.numbers.as_chunks().0[at];
        id = id.saturating_add_unsigned(skip);
        let peak_time = time.saturating_add_unsigned(after).saturating_mul(1000);
        (id, Cell { claimed: Resources { slots, cpus, memory_mib, gpus }, capacity, peak, peak_time })
    }))
}
