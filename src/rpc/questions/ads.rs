//! `status` on the wire.

use tonic::Status;

use crate::query::inquiry::AdsInquiry;
use crate::query::{ListedAd, ListingPart, Reach, is_complete};
use crate::rpc::client::{ANY_ROLE, Client};
use crate::rpc::convert::{all_into, millis};
use crate::rpc::proto;
use crate::rpc::proto::list_ads_response;

impl Client {
    /// Hands over each part as it arrives, the pools last.
    pub(crate) async fn ads(
        &self,
        inquiry: AdsInquiry,
        reach: Reach,
        mut take: impl FnMut(ListingPart) -> std::io::Result<()>,
    ) -> anyhow::Result<()> {
        let deadline_ms = reach.deadline.map(millis);
        let request = proto::ListAdsRequest { inquiry: Some(inquiry.into()), pools: reach.pools, deadline_ms };
        let mut messages = self.call(ANY_ROLE, self.query().list_ads(request)).await?;
        let ad = |list_ads_response::Entry { pool, ad }| ListedAd { pool, parts: ad.unwrap_or_default().parts };
        loop {
            let next = async { messages.message().await?.ok_or_else(|| Status::unavailable("the listing broke off")) };
            let message = self.wait(ANY_ROLE, next).await?;
            take(ListingPart::Ads(message.ads.into_iter().map(ad).collect()))?;
            if let Some(end) = message.end {
                return Ok(take(ListingPart::Pools(all_into(end.pools)))?);
            }
        }
    }
}

impl From<ListingPart> for proto::ListAdsResponse {
    fn from(part: ListingPart) -> Self {
        let entry = |ListedAd { pool, parts }| list_ads_response::Entry { pool, ad: Some(proto::ListedAd { parts }) };
        match part {
            ListingPart::Ads(ads) => Self { ads: ads.into_iter().map(entry).collect(), end: None },
            ListingPart::Pools(pools) => {
                let end = list_ads_response::End { complete: is_complete(&pools), pools: all_into(pools) };
                Self { ads: Vec::new(), end: Some(end) }
            }
        }
    }
}
