//! Ads across pools.

use std::time::Duration;

use bytes::Bytes;
use tokio::sync::mpsc;

use super::PoolStatus;
use super::gathering::Gathering;
use super::inquiry::Body;

const BATCH_BYTES: usize = 64 << 10;
/// A reader that takes nothing for this long loses its turn.
const READER_PATIENCE: Duration = Duration::from_secs(600);

#[derive(Clone, Debug)]
pub struct ListedAd {
    pub pool: String,
    /// `Name = value` lines, or the values asked for.
    pub parts: Vec<Bytes>,
}

/// A listing that ends without `Pools` was broken off.
#[derive(Debug)]
pub enum ListingPart {
    Ads(Vec<ListedAd>),
    Pools(Vec<PoolStatus>),
}

/// Takes from the pools only as fast as `reader` takes from it.
pub(super) async fn relay(
    mut gathering: Gathering,
    limit: Option<u64>,
    reader: &mpsc::Sender<ListingPart>,
) -> Option<()> {
    let send = async |part| reader.send_timeout(part, READER_PATIENCE).await.ok();
    let (mut batch, mut bytes, mut left) = (Vec::new(), 0, limit.unwrap_or(u64::MAX));
    while left > 0
        && let Some((pool, body)) = gathering.next().await
    {
        let Body::Ad(parts) = body else { continue };
        let pool = gathering.pool_name(pool).to_owned();
        bytes += pool.len() + parts.iter().map(|part| part.len() + size_of::<Bytes>()).sum::<usize>();
        batch.push(ListedAd { pool, parts });
        left -= 1;
        if bytes >= BATCH_BYTES {
            bytes = 0;
            send(ListingPart::Ads(std::mem::take(&mut batch))).await?;
        }
    }
    let pools = gathering.finish();
    send(ListingPart::Ads(batch)).await?;
    send(ListingPart::Pools(pools)).await
}
