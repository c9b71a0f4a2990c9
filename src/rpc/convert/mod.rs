//! Between prost's types and ours. What a peer sends is checked here, once.

mod changes;
mod correction;
mod figures;
mod finished;
mod fit;
mod inquiry;
mod journal;
mod metrics;
mod overlap;
mod pool;
mod report;
mod summary;
mod tags;
mod usage;
mod waiting;

use std::time::Duration;

use bytes::Bytes;

pub use self::summary::edition_of;
use super::proto;
use crate::classad::AdText;
use crate::leaf::store::AdKey;

const MAX_TEXT_BYTES: usize = 1024;

/// Bounds text that is only shown to people.
pub fn cut(text: String) -> String {
    text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned()
}

pub fn all_into<A: Into<B>, B>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(Into::into).collect()
}

pub fn each<A, B>(items: Vec<A>, convert: impl FnMut(A) -> B) -> Vec<B> {
    items.into_iter().map(convert).collect()
}

pub fn maybe<A: Into<B>, B>(item: Option<A>) -> Option<B> {
    item.map(Into::into)
}

/// Thousands of years, and so far below overflow that no sum of such times can reach it.
const MAX_LEAF_TIME_MS: u64 = 1 << 48;

pub fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

impl From<&AdText> for proto::Ad {
    fn from(ad: &AdText) -> Self {
        let mut text = Bytes::from(ad.lines().collect::<Vec<_>>().concat());
        Self { attributes: ad.lines().map(|line| text.split_to(line.len())).collect() }
    }
}

impl From<&AdKey> for proto::AdKey {
    fn from(key: &AdKey) -> Self {
        let [my_type, name, scope] = key.parts().map(Bytes::copy_from_slice);
        Self { my_type, name, scope }
    }
}
