//! What a leaf says of the ways in which ads reach it.

use std::time::Duration;

use crate::model::changes::LogMark;
use crate::model::journal::{Mark, Resumption};
use crate::model::oddities::Oddities;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SourceState {
    /// The leaf has started lately, and may not have all of this source's ads yet.
    Filling,
    /// It had them all, but its collector has restarted or its feed was broken. Those that are not back yet stand.
    Refilling,
    #[default]
    Fresh,
    /// A feed of pushed ads has stopped. Its last ads stand.
    Silent,
    /// Its last good ads stand.
    Failing,
}

impl SourceState {
    pub const ALL: [Self; 5] = [Self::Filling, Self::Refilling, Self::Fresh, Self::Silent, Self::Failing];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Filling | Self::Refilling => "filling",
            Self::Fresh => "fresh",
            Self::Silent => "silent",
            Self::Failing => "failing",
        }
    }

    pub fn is_troubled(self) -> bool {
        matches!(self, Self::Silent | Self::Failing)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceStatus {
    pub name: String,
    pub state: SourceState,
    /// Since it last brought something good. None if it never has.
    pub age: Option<Duration>,
    /// How long it has been silent or failing. It stays zero for a trouble that must not make its pool missing.
    pub troubled_for: Duration,
    pub has_slots: bool,
    pub ads: u64,
    pub skipped: u64,
    pub skip_reason: Option<String>,
    pub oddities: Oddities,
    /// Why it is not fresh.
    pub error: Option<String>,
    /// Something to know that leaves it fresh.
    pub note: Option<String>,
}

impl SourceStatus {
    /// Whether the leaf has yet to get all of this source's ads for the first time.
    pub fn is_unfilled(&self) -> bool {
        self.state == SourceState::Filling || (self.state.is_troubled() && self.age.is_none())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LeafInfo {
    pub host: String,
    pub version: String,
    pub sources: Vec<SourceStatus>,
    /// Of its journal. None if it has no parent.
    pub mark: Option<Mark>,
    /// Of its log of changes. None if its parent cannot read that.
    pub log_mark: Option<LogMark>,
    /// None if it has started without any state.
    pub resumption: Option<Resumption>,
    /// It is still filling, though its totals are as large as before its start and so count as whole.
    pub lacks_ads: bool,
    /// Not every account may read its pool.
    pub is_closed: bool,
    /// The pool's own schedds whose ads have gone within a day, the latest first.
    pub gone_schedds: Vec<String>,
    /// The number of its last batch of finished jobs, or 0. None if it cannot be asked for them.
    pub last_job_batch: Option<u64>,
}

impl LeafInfo {
    pub const MAX_GONE_SCHEDDS: usize = 8;

    /// What is wrong with its sources, if anything.
    pub fn error(&self) -> Option<String> {
        let errors =
            self.sources.iter().filter_map(|source| Some(format!("{}: {}", source.name, source.error.as_ref()?)));
        Some(errors.collect::<Vec<_>>().join("; ")).filter(|errors| !errors.is_empty())
    }

    pub fn skipped(&self) -> u64 {
        self.sources.iter().fold(0, |sum, source| sum.saturating_add(source.skipped))
    }

    /// The same, said `time` later.
    pub fn aged(mut self, time: Duration) -> Self {
        for source in &mut self.sources {
            source.age = source.age.map(|age| age.saturating_add(time));
            if !source.troubled_for.is_zero() {
                source.troubled_for = source.troubled_for.saturating_add(time);
            }
        }
        self
    }
}
