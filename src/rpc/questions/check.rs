//! `check` on the wire.

use super::{Remote, reach};
use crate::query::{CheckQuestion, CheckReport, is_complete};
use crate::rpc::client::{ANY_ROLE, Client, ClientError};
use crate::rpc::convert::{all_into, millis};
use crate::rpc::proto;

impl Remote for CheckQuestion {
    async fn ask_server(&self, client: &Client) -> Result<CheckReport, ClientError> {
        let Self { rules, types, reach } = self.clone();
        let request = proto::CheckRequest { rules, types, pools: reach.pools, deadline_ms: reach.deadline.map(millis) };
        let proto::CheckResponse { findings, undefined, omitted, pools, edition, .. } =
            client.call(ANY_ROLE, client.query().check(request)).await?;
        client.check_edition(edition)?;
        Ok(CheckReport {
            findings: all_into(findings),
            undefined: all_into(undefined),
            omitted,
            pools: all_into(pools),
        })
    }
}

impl From<proto::CheckRequest> for CheckQuestion {
    fn from(proto::CheckRequest { rules, pools, deadline_ms, types }: proto::CheckRequest) -> Self {
        Self { rules, types, reach: reach(pools, deadline_ms) }
    }
}

impl From<CheckReport> for proto::CheckResponse {
    fn from(CheckReport { findings, undefined, omitted, pools }: CheckReport) -> Self {
        let complete = is_complete(&pools);
        Self {
            complete,
            findings: all_into(findings),
            undefined: all_into(undefined),
            omitted,
            pools: all_into(pools),
            edition: crate::model::summary::edition(),
        }
    }
}
