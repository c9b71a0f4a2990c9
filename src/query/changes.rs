//! What has changed in a period.

use super::question::not_taken;
use super::{Desk, PeriodQuestion, PoolStatus, QueryError, Question, split_keys};
use jiff::tz::TimeZone;

use crate::model::changes::Change;

pub const DEFAULT_CHANGES: u32 = 10_000;
pub const MAX_CHANGES: u32 = 50_000;

#[derive(clap::Args, Clone, Debug, Default)]
#[command(mut_args(|flag| if ["month", "step"].contains(&flag.get_id().as_str()) { not_taken(flag) } else { flag }))]
pub struct ChangesQuestion {
    #[command(flatten)]
    pub period: PeriodQuestion,

    /// Only this pool; repeatable
    #[arg(long = "pool", value_name = "NAME")]
    pub pools: Vec<String>,

    /// Only these, like machine_gone or daemon_restarted
    #[arg(long = "kind", value_name = "KIND,...")]
    pub kinds: Vec<String>,

    /// Only the machines and daemons that have this in their names
    #[arg(long, value_name = "TEXT")]
    pub name: Option<String>,

    /// Only the newest so many [default: 10000]
    #[arg(long, value_name = "N")]
    pub limit: Option<u32>,

    /// Only those with this text in any column. Only the page has it.
    #[arg(skip)]
    pub find: Option<String>,
}

impl Question for ChangesQuestion {
    type Answer = ChangeList;

    async fn ask(&self, desk: &Desk) -> Result<ChangeList, QueryError> {
        let _turn = desk.turn()?;
        desk.archive()?.changes(self).await
    }

    fn tidied(self) -> Self {
        Self { kinds: split_keys(&self.kinds), ..self }
    }
}

#[derive(Clone, Debug)]
pub struct ChangeList {
    /// Every pool is live, and was watched throughout; and nothing is omitted.
    pub complete: bool,
    /// Each with its pool, and the newest first.
    pub changes: Vec<(String, Change)>,
    /// How many older ones were over the limit.
    pub omitted: u64,
    pub zone: TimeZone,
    pub pools: Vec<PoolStatus>,
    pub notes: Vec<String>,
}
