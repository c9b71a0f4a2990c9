//! Ads across pools.

use std::time::Duration;

use bytes::Bytes;
use tokio::sync::mpsc;

use super::gathering::Gathering;
use super::inquiry::{AdsInquiry, Body, ad_types};
use super::{PoolStatus, Reach, split_attributes, split_keys};

const BATCH_BYTES: usize = 64 << 10;
/// A reader that takes nothing for this long loses its turn.
const READER_PATIENCE: Duration = Duration::from_secs(600);

/// Its answer comes in parts, so it is no [`Question`](super::Question).
#[derive(clap::Args, Clone, Debug, Default)]
pub struct AdsQuestion {
    /// The ads' MyType, like Machine, Scheduler or Submitter, or any [default: Machine]
    #[arg(long = "type", value_name = "TYPE,...")]
    types: Vec<String>,

    /// List only the ads where this ClassAd expression is true
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    constraint: Option<String>,

    /// Show the values of these attributes or expressions; repeatable [default: a few columns, or in JSON whole ads]
    #[arg(long, value_name = "EXPR,...", allow_hyphen_values = true)]
    attr: Vec<String>,

    /// Sort by this, ascending; -Memory or -Name turns the order round; repeatable [default: by pool and name]
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    sort: Vec<String>,

    /// Stop after this many ads
    #[arg(long, value_name = "N")]
    limit: Option<u64>,

    #[command(flatten)]
    pub reach: Reach,
}

impl AdsQuestion {
    pub fn inquiry(&self) -> AdsInquiry {
        AdsInquiry {
            types: ad_types(split_keys(&self.types)),
            constraint: self.constraint.clone(),
            attributes: split_attributes(&self.attr),
            projection: Vec::new(),
            sort: self.sort.clone(),
            limit: self.limit,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ListedAd {
    pub pool: String,
    /// `Name = value` lines, or the values asked for.
    pub parts: Vec<Bytes>,
}

/// Dropping it stops the work.
pub struct Listing {
    pub parts: mpsc::Receiver<ListingPart>,
    /// As of its start. A pool may still fail.
    pub is_complete_so_far: bool,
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
