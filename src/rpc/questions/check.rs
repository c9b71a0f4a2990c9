//! `check` on the wire.

use super::{Remote, reach};
use crate::model::summary::edition;
use crate::query::{CheckQuestion, CheckReport};
use crate::rpc::client::{ANY_ROLE, Client, ClientError};
use crate::rpc::convert::{all_into, millis};
use crate::rpc::proto::{CheckRequest, CheckResponse};

impl Remote for CheckQuestion {
    async fn ask_server(&self, client: &Client) -> Result<CheckReport, ClientError> {
        let Self { rules, types, reach } = self.clone();
        let request = CheckRequest { rules, types, pools: reach.pools, deadline_ms: reach.deadline.map(millis) };
        let answer = client.call(ANY_ROLE, client.query().check(request)).await?;
        client.check_edition(answer.edition)?;
        let [findings, undefined] = [answer.findings, answer.undefined].map(all_into);
        Ok(CheckReport {
            findings,
            undefined,
            omitted: answer.omitted,
            pools: all_into(answer.pools),
            ..CheckReport::default()
        })
    }
}

impl From<CheckRequest> for CheckQuestion {
    fn from(CheckRequest { rules, pools, deadline_ms, types }: CheckRequest) -> Self {
        Self { rules, types, reach: reach(pools, deadline_ms) }
    }
}

impl From<CheckReport> for CheckResponse {
    fn from(report: CheckReport) -> Self {
        let complete = report.is_complete();
        let CheckReport { findings, undefined, omitted, pools, .. } = report;
        let [findings, undefined] = [findings, undefined].map(all_into);
        Self { complete, findings, undefined, omitted, pools: all_into(pools), edition: edition() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::{PoolState, PoolStatus};

    #[test]
    fn a_check_that_omits_findings_is_not_complete() {
        let pools = vec![PoolStatus { state: PoolState::Live, ..PoolStatus::default() }];
        let sent = |omitted| CheckResponse::from(CheckReport { omitted, pools: pools.clone(), ..Default::default() });
        assert!(sent(0).complete && !sent(1).complete);
    }
}
