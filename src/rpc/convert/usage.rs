//! Who uses a pool, who waits for it, and who may have how much of it.

use super::summary::checked;
use super::tags::{WordList, Words};
use crate::model::summary::table::summed;
use crate::model::summary::{Jobs, Load, MAX_QUEUES, MAX_USAGE_ROWS, Quota, Resources, Tags, Usage, Waiting, facet};
use crate::rpc::proto::{self, usage::Row};

impl From<&Usage> for proto::Usage {
    fn from(usage: &Usage) -> Self {
        let mut list = WordList::default();
        let rows = usage.rows.iter().map(|(tags, load)| Row {
            tags: list.places(tags),
            claimed: (load.claimed != Resources::default()).then(|| Box::new(load.claimed.into())),
            jobs: (load.jobs != Jobs::default()).then(|| Box::new(load.jobs.into())),
            pending_cpus: load.pending_cpus,
        });
        Self {
            rows: rows.collect(),
            words: list.words,
            local_schedds: usage.local_schedds.iter().cloned().collect(),
            pending_cpus: usage.pending_cpus,
        }
    }
}

impl TryFrom<proto::Usage> for Usage {
    type Error = String;

    fn try_from(sent: proto::Usage) -> Result<Self, String> {
        if sent.rows.len() > MAX_USAGE_ROWS || sent.local_schedds.len() > MAX_QUEUES {
            return Err(format!(
                "a summary is over the limit of {MAX_USAGE_ROWS} rows of users or {MAX_QUEUES} queues"
            ));
        }
        let tags = Words::new(sent.words)?.tags_in_one_block(sent.rows.iter().map(|row| &row.tags[..]))?;
        let load = |Row { claimed, jobs, pending_cpus, .. }| {
            let claimed = claimed.map(|own| (*own).into()).unwrap_or_default();
            Load { claimed, jobs: jobs.map(|own| (*own).into()).unwrap_or_default(), pending_cpus }
        };
        let mut rows: Vec<_> = tags.into_iter().zip(sent.rows.into_iter().map(load)).collect();
        if !rows.is_sorted_by(|(a, _), (b, _)| a < b) {
            rows = summed(rows).into_iter().collect();
        }
        rows.iter().map(|(_, load)| load.claimed).sum::<Resources>().check_size()?;
        rows.iter().map(|(_, load)| load.jobs).sum::<Jobs>().check_size()?;
        let local_schedds = sent.local_schedds.into_iter().map(checked).collect::<Result<_, _>>()?;
        Ok(Self { rows, local_schedds, pending_cpus: sent.pending_cpus })
    }
}

impl From<&Waiting> for proto::Waiting {
    fn from(Waiting { schedds, rows, digest }: &Waiting) -> Self {
        let usage = Usage { rows: rows.clone(), ..Usage::default() };
        Self { schedds: schedds.iter().cloned().collect(), usage: Some((&usage).into()), digest: *digest }
    }
}

impl TryFrom<proto::Waiting> for Waiting {
    type Error = String;

    fn try_from(proto::Waiting { schedds, usage, digest }: proto::Waiting) -> Result<Self, String> {
        let schedds = schedds.into_iter().map(checked).collect::<Result<_, _>>()?;
        Ok(Self { schedds, rows: Usage::try_from(usage.unwrap_or_default())?.rows, digest })
    }
}

impl From<&Quota> for proto::Quota {
    fn from(Quota { holder, centi_cpus }: &Quota) -> Self {
        let (account, is_group) = (holder.value(facet::ACCOUNT).into(), holder.get(facet::GROUP).is_some());
        Self { account, is_group, centi_cpus: *centi_cpus }
    }
}

impl TryFrom<proto::Quota> for Quota {
    type Error = String;

    fn try_from(proto::Quota { account, is_group, centi_cpus }: proto::Quota) -> Result<Self, String> {
        let account = checked(account)?;
        let names = [facet::ACCOUNT].into_iter().chain(is_group.then_some(facet::GROUP));
        Ok(Self { holder: Tags::new(names.map(|name| (name, account.as_str()))), centi_cpus })
    }
}
